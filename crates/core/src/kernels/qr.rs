//! The leaves of Householder QR.

use super::GeneralKernels;
use crate::{Dtype, Result, Scalar, ViewMut};

/// How a QR factorization is cut up.
#[derive(Clone, Copy, Debug)]
pub struct QrSizes {
    /// The most columns of a leaf.
    pub leaf: usize,
    /// The columns whose reflectors are applied together.
    pub panel: usize,
    /// The most rows of a slab, when a tall matrix is reduced to its triangle. At least twice the columns.
    pub slab: usize,
    /// Whether that triangle is sooner found from Cholesky factors, where they are as accurate.
    pub prefers_cholesky: bool,
}

/// A back end that can factor A = Q R.
pub trait QrKernels: GeneralKernels {
    /// The sizes that suit this shape.
    fn qr_sizes(&self, dtype: Dtype, rows: usize, cols: usize) -> QrSizes;

    /// Overwrites a few contiguous columns with R and the reflectors V, as LAPACK's `geqrf` does. Two matrices of
    /// zeros get V with its ones, and the upper triangle T for which Q = I − V T Vᴴ.
    fn factor_qr_leaf<T: Scalar>(
        &self,
        a: ViewMut<'_, T, Self::Space>,
        v: ViewMut<'_, T, Self::Space>,
        t: ViewMut<'_, T, Self::Space>,
    ) -> Result<()>;
}
