//! Kernels on a Hermitian matrix that is given by its lower triangle.

use super::TriangularKernels;
use crate::{Result, Scalar, View, ViewMut};

/// What refinement and inversion ask of a back end. The diagonal's imaginary parts are never read.
pub trait HermitianKernels: TriangularKernels {
    /// Puts S A S into the lower triangle of `to`, with its diagonal multiplied by 1 + `shift`. S is the
    /// diagonal matrix of the column `scales`.
    fn narrow<T: Scalar>(
        &self,
        a: View<'_, T, Self::Space>,
        scales: View<'_, f64, Self::Space>,
        shift: f64,
        to: ViewMut<'_, T::Single, Self::Space>,
    ) -> Result<()>;

    /// R -= A X, for up to [`FEW_COLUMNS`] of them, in as few passes over A as can be.
    fn subtract_hermitian<T: Scalar>(
        &self,
        a: View<'_, T, Self::Space>,
        x: View<'_, T, Self::Space>,
        r: ViewMut<'_, T, Self::Space>,
    ) -> Result<()>;

    /// Fills in the other triangle, and makes the diagonal real.
    fn mirror_lower<T: Scalar>(&self, a: ViewMut<'_, T, Self::Space>) -> Result<()>;
}

/// Up to this many columns, a product is bound by reading the matrix.
pub const FEW_COLUMNS: usize = 8;
