//! What the readers and the gallery hand over, and how a stored triangle becomes a whole matrix.

use ferrolve_core::{Csr, Dtype, HostMatrix, Part, Scalar, View, ViewMut};

/// What is known of a matrix before its entries are read.
#[derive(Clone, Copy, Debug)]
pub struct Description {
    pub rows: usize,
    pub cols: usize,
    pub dtype: Dtype,
    pub sparse: bool,
    pub vector: bool,
}

/// A matrix in the form that its source has it.
pub enum Matrix<T> {
    Dense(HostMatrix<T>),
    Sparse(Csr<T>),
}

/// Overwrites the strict upper triangle of a square matrix with `reflect` of the strict lower one.
pub fn mirror<T: Scalar>(matrix: ViewMut<'_, T>, reflect: fn(View<'_, T>) -> View<'_, T>) {
    let n = matrix.rows();
    if n < 2 {
        return;
    }
    let half = n / 2;
    let (mut top, bottom) = matrix.split_rows(half);
    let below = bottom.view().block(0..n - half, 0..half);
    top.reborrow().block(0..half, half..n).copy_from(reflect(below), Part::All);
    mirror(top.block(0..half, 0..half), reflect);
    mirror(bottom.block(0..n - half, half..n), reflect);
}
