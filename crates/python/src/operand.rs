//! What the methods of a handle are given.

use ferrolve::{Device, MatrixMut, MatrixRef, Result, Scalar};

use crate::array::Array;
use crate::sparse_matrix::Sparse;

/// An array, and the device whose work is joined with it.
#[derive(Clone, Copy)]
pub struct Operand<'a>(pub &'a Array, pub &'a Device);

impl<'a> Operand<'a> {
    pub fn view<T: Scalar>(self) -> Result<MatrixRef<'a, T>> {
        self.0.view(self.1)
    }

    pub fn view_mut<T: Scalar>(self) -> Result<MatrixMut<'a, T>> {
        self.0.view_mut(self.1)
    }

    /// Overwrites it with a copy of `other`, and gives that to be changed further.
    pub fn holding<T: Scalar>(self, other: Self) -> Result<MatrixMut<'a, T>> {
        let mut copy = self.view_mut()?;
        copy.copy_from(other.view()?).map(|()| copy)
    }
}

/// New values for an analyzed pattern.
#[derive(Clone, Copy)]
pub enum Update<'a> {
    Matrix(&'a Sparse),
    Values(Operand<'a>),
}
