//! Everything that can stand for a matrix. None of these conversions copies.

use ferrolve_core::{Layout, View, ViewMut};

use super::{Exclusive, Matrix, MatrixMut, MatrixRef, Shared};
use crate::{Order, Scalar};

impl<'a, T: Scalar> From<&'a Matrix<T>> for MatrixRef<'a, T> {
    fn from(matrix: &'a Matrix<T>) -> Self {
        matrix.view()
    }
}

impl<'a, T: Scalar> From<&'a mut Matrix<T>> for MatrixMut<'a, T> {
    fn from(matrix: &'a mut Matrix<T>) -> Self {
        matrix.view_mut()
    }
}

/// Implements both conversions for a type that is a slice of scalars: one column.
macro_rules! column {
    ($type:ty $(, $length:ident)?) => {
        /// One column.
        impl<'a, T: Scalar $(, const $length: usize)?> From<&'a $type> for MatrixRef<'a, T> {
            fn from(values: &'a $type) -> Self {
                Self(Shared::Host(View::column(values)))
            }
        }

        /// One column.
        impl<'a, T: Scalar $(, const $length: usize)?> From<&'a mut $type> for MatrixMut<'a, T> {
            fn from(values: &'a mut $type) -> Self {
                Self(Exclusive::Host(ViewMut::column(values)))
            }
        }
    };
}

column!([T]);
column!(Vec<T>);
column!([T; N], N);

/// An array of rows.
impl<'a, T: Scalar, const ROWS: usize, const COLS: usize> From<&'a [[T; COLS]; ROWS]> for MatrixRef<'a, T> {
    fn from(rows: &'a [[T; COLS]; ROWS]) -> Self {
        Self::from_slice(rows.as_flattened(), ROWS, COLS, Order::RowMajor)
            .expect("an array fills its own shape")
    }
}

/// An array of rows.
impl<'a, T: Scalar, const ROWS: usize, const COLS: usize> From<&'a mut [[T; COLS]; ROWS]>
    for MatrixMut<'a, T>
{
    fn from(rows: &'a mut [[T; COLS]; ROWS]) -> Self {
        Self::from_slice(rows.as_flattened_mut(), ROWS, COLS, Order::RowMajor)
            .expect("an array fills its own shape")
    }
}

fn layout_of<T>(matrix: faer::MatRef<'_, T>) -> Layout {
    Layout {
        rows: matrix.nrows(),
        cols: matrix.ncols(),
        row_stride: matrix.row_stride(),
        col_stride: matrix.col_stride(),
    }
}

impl<'a, T: Scalar> From<faer::MatRef<'a, T>> for MatrixRef<'a, T> {
    fn from(matrix: faer::MatRef<'a, T>) -> Self {
        // SAFETY: faer's view makes the same promises about the same entries.
        Self(Shared::Host(unsafe { View::from_raw(matrix.as_ptr(), layout_of(matrix)) }))
    }
}

impl<'a, T: Scalar> From<faer::MatMut<'a, T>> for MatrixMut<'a, T> {
    fn from(matrix: faer::MatMut<'a, T>) -> Self {
        // SAFETY: faer's exclusive view makes the same promises about the same entries.
        Self(Exclusive::Host(unsafe { ViewMut::from_raw(matrix.as_ptr_mut(), layout_of(matrix.as_ref())) }))
    }
}

impl<'a, T: Scalar> From<&'a faer::Mat<T>> for MatrixRef<'a, T> {
    fn from(matrix: &'a faer::Mat<T>) -> Self {
        matrix.as_ref().into()
    }
}

impl<'a, T: Scalar> From<&'a mut faer::Mat<T>> for MatrixMut<'a, T> {
    fn from(matrix: &'a mut faer::Mat<T>) -> Self {
        matrix.as_mut().into()
    }
}

impl<'a, T: Scalar> From<&'a faer::Col<T>> for MatrixRef<'a, T> {
    fn from(column: &'a faer::Col<T>) -> Self {
        column.as_mat().into()
    }
}
