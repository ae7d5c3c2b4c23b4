//! Kernels on matrices of no special structure, which LU, LDL, QR and least squares share.

use super::DenseKernels;
use crate::{Result, Scalar, View, ViewMut};

/// What a triangle has on its diagonal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Diagonal {
    /// Ones, whatever is stored there.
    Unit,
    /// The stored entries, which may be complex.
    Stored,
}

/// A norm of a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Norm {
    /// The sum of the magnitudes.
    One,
    /// The largest magnitude.
    Max,
}

/// Solves, permutations, scalings and reductions.
pub trait GeneralKernels: DenseKernels + Sync {
    /// X = L⁻¹ X. Upper triangles come as reversed views.
    fn solve_triangle<T: Scalar>(
        &self,
        l: View<'_, T, Self::Space>,
        diagonal: Diagonal,
        x: ViewMut<'_, T, Self::Space>,
    ) -> Result<()>;

    /// The column-major matrix whose row i is row `order[i]` of A.
    fn gather_rows<T: Scalar>(&self, a: View<'_, T, Self::Space>, order: &[usize])
    -> Result<Self::Buffer<T>>;

    /// aᵢⱼ = (rᵢ aᵢⱼ) cⱼ, rounded to its type once. Scales that are left out are ones.
    fn scale<T: Scalar>(
        &self,
        a: ViewMut<'_, T, Self::Space>,
        rows: Option<&[f64]>,
        cols: Option<&[f64]>,
    ) -> Result<()>;

    /// The norm of each column once its rows are scaled. It is not finite if the column is not.
    fn column_norms<T: Scalar>(
        &self,
        a: View<'_, T, Self::Space>,
        rows: Option<&[f64]>,
        norm: Norm,
    ) -> Result<Vec<f64>>;

    /// The 2-norm of each column, without needless overflow or underflow.
    fn column_lengths<T: Scalar>(&self, a: View<'_, T, Self::Space>) -> Result<Vec<f64>>;

    /// The copy of A in the type `U`.
    fn convert<T: Scalar, U: Scalar>(&self, a: View<'_, T, Self::Space>) -> Result<Self::Buffer<U>>;

    /// Whether A is exactly its own transpose.
    fn is_symmetric<T: Scalar>(&self, a: View<'_, T, Self::Space>) -> Result<bool>;
}
