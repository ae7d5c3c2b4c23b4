//! The leaves of Householder QR, and what decides a rank.

use super::GeneralKernels;
use crate::{Dtype, Result, Scalar, View, ViewMut};

/// How a QR factorization is cut up.
#[derive(Clone, Copy, Debug)]
pub struct QrSizes {
    /// The most columns of a leaf.
    pub leaf: usize,
    /// The columns whose reflectors are applied together.
    pub panel: usize,
    /// The most rows of a slab, when a tall matrix is reduced to its triangle. At least twice the columns.
    pub slab: usize,
}

/// A back end that can factor A = Q R.
pub trait QrKernels: GeneralKernels {
    /// The sizes that suit this shape.
    fn qr_sizes(&self, dtype: Dtype, rows: usize, cols: usize) -> QrSizes;

    /// Overwrites a few columns with R and the reflectors V, as LAPACK's `geqrf` does, and a matrix of zeros
    /// with the upper triangle T for which Q = I − V T Vᴴ.
    fn factor_qr_leaf<T: Scalar>(
        &self,
        a: ViewMut<'_, T, Self::Space>,
        t: ViewMut<'_, T, Self::Space>,
    ) -> Result<()>;

    /// The singular values of a square matrix, largest first, and its left singular vectors.
    fn left_singular<T: Scalar>(&self, a: View<'_, T, Self::Space>) -> Result<(Vec<f64>, Self::Buffer<T>)>;
}
