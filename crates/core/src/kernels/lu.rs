//! LU with partial pivoting.

use super::GeneralKernels;
use crate::{Result, Scalar, ViewMut};

/// A back end that can factor P A = L U.
pub trait LuKernels: GeneralKernels {
    /// Overwrites a square matrix as LAPACK's `getrf` does, and gives the row of A that each row of P A is.
    /// What follows the first zero on the diagonal is unspecified.
    fn factor_lu<T: Scalar>(&self, a: ViewMut<'_, T, Self::Space>) -> Result<Vec<usize>>;
}
