//! Kernels on the lower triangle of a square view. Nothing above the diagonal is touched.

use super::Backend;
use crate::{Result, Scalar, View, ViewMut};

/// What a product does with its output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Update {
    /// Y = L X, without reading Y.
    Overwrite,
    /// Y -= L X.
    Subtract,
}

/// What a triangle has on its diagonal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Diagonal {
    /// The stored entries, which are real, as in a Cholesky factor.
    Real,
    /// Ones, whatever is stored there.
    Unit,
    /// The stored entries, which may be complex.
    Stored,
}

/// What each entry adds to its row's sum.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    /// |x|
    Magnitude,
    /// |x|²
    Square,
}

/// Solves, products and reductions with a triangle. Upper triangles come as reversed views.
pub trait TriangularKernels: Backend {
    /// X = L⁻¹ X.
    fn solve_lower<T: Scalar>(
        &self,
        l: View<'_, T, Self::Space>,
        diagonal: Diagonal,
        x: ViewMut<'_, T, Self::Space>,
    ) -> Result<()>;

    /// Y = L X, or Y -= L X. X is not a conjugated view.
    fn multiply_lower<T: Scalar>(
        &self,
        l: View<'_, T, Self::Space>,
        x: View<'_, T, Self::Space>,
        y: ViewMut<'_, T, Self::Space>,
        update: Update,
    ) -> Result<()>;

    /// The sum along each row of L.
    fn lower_row_sums<T: Scalar>(&self, l: View<'_, T, Self::Space>, measure: Measure) -> Result<Vec<f64>>;

    /// The first (i, j) with i ≥ j, column by column, at which [`mirrors`] does not hold. This one reads both
    /// triangles.
    fn first_asymmetry<T: Scalar>(
        &self,
        a: View<'_, T, Self::Space>,
        tolerance: f64,
    ) -> Result<Option<(usize, usize)>>;
}

/// Whether aᵢⱼ is the conjugate of aⱼᵢ but for rounding, given √|aᵢᵢ| and √|aⱼⱼ|.
///
/// Rounding leaves a gap in proportion to the roots' product, or to the entries. But a huge diagonal entry, such as a
/// penalty, must not excuse a whole entry of the other row, so half of the digits have to agree without its help.
#[inline]
pub fn mirrors<T: Scalar>([lower, upper]: [T; 2], [left, right]: [f64; 2], tolerance: f64) -> bool {
    let gap = (lower - upper.conjugate()).magnitude();
    gap == 0.0 || {
        let size = lower.magnitude().min(upper.magnitude());
        gap <= tolerance * size.max(left * right)
            && gap <= tolerance.sqrt() * size.max(left.min(right).powi(2))
    }
}
