//! Kernels on matrices of no special structure, which LU, LDL, QR and least squares share.

use super::DenseKernels;
use crate::{Result, Scalar, View, ViewMut};

/// A norm of a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Norm {
    /// The sum of the magnitudes.
    One,
    /// The largest magnitude.
    Max,
}

/// Permutations, scalings and reductions.
pub trait GeneralKernels: DenseKernels + Sync {
    /// Does two jobs that share nothing which either writes. A back end may overlap them, and then favours the
    /// `urgent` one. Each gets the back end to use, and keeps nothing that it allocates.
    fn alongside(
        &self,
        urgent: impl FnOnce(&Self) -> Result<()>,
        other: impl FnOnce(&Self) -> Result<()>,
    ) -> Result<()> {
        other(self)?;
        urgent(self)
    }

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

    /// The same into a column-major copy, whose type `U` is `T` or `T::Single`.
    fn convert<T: Scalar, U: Scalar>(
        &self,
        a: View<'_, T, Self::Space>,
        rows: Option<&[f64]>,
        cols: Option<&[f64]>,
    ) -> Result<Self::Buffer<U>>;

    /// The norm of each column once its rows are scaled. It is not finite if the column is not.
    fn column_norms<T: Scalar>(
        &self,
        a: View<'_, T, Self::Space>,
        rows: Option<&[f64]>,
        norm: Norm,
    ) -> Result<Vec<f64>>;

    /// The 2-norm of each column, without needless overflow or underflow.
    fn column_lengths<T: Scalar>(&self, a: View<'_, T, Self::Space>) -> Result<Vec<f64>>;

    /// Whether A is exactly its own transpose.
    fn is_symmetric<T: Scalar>(&self, a: View<'_, T, Self::Space>) -> Result<bool>;
}
