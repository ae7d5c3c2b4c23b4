//! The system whose solution is all ones, for when no right-hand side is given.

use std::ops::Range;

use rayon::prelude::*;

use crate::{Error, ErrorKind, Matrix, Order, Result, Scalar, SparseMatrix, c64};

/// Rows summed at a time: enough to stream a column-major matrix, few enough for their sums to stay in cache.
const BAND: usize = 512;

/// A·1 for a host matrix. It is summed in double precision, so single precision rounds it only once.
pub fn right_hand_side<T: Scalar>(a: &Matrix<T>) -> Result<Matrix<T>> {
    let (values, rows, cols) = (a.as_slice().expect("inputs are read to the host"), a.rows(), a.cols());
    let mut sums = vec![c64::ZERO; rows];
    if a.order() == Order::RowMajor {
        let rows = values.par_chunks(cols.max(1));
        sums.par_iter_mut().zip(rows).for_each(|(sum, row)| *sum = row.iter().map(|a| a.to_c64()).sum());
    } else {
        sums.par_chunks_mut(BAND).enumerate().for_each(|(band, sums)| {
            for column in values.chunks(rows) {
                sums.iter_mut().zip(&column[band * BAND..]).for_each(|(sum, a)| *sum += a.to_c64());
            }
        });
    }
    rounded(0..rows, &|row| sums[row], &|| are_finite(values))
}

/// The same for a sparse one, or for its rows from `first` on.
pub fn sparse_right_hand_side<T: Scalar>(a: &SparseMatrix<T>, first: usize) -> Result<Matrix<T>> {
    let ends = a.row_offsets();
    let sum =
        |row: usize| a.values()[ends[row - first]..ends[row - first + 1]].iter().map(|a| a.to_c64()).sum();
    rounded(first..first + a.rows(), &sum, &|| are_finite(a.values()))
}

fn are_finite<T: Scalar>(values: &[T]) -> bool {
    values.par_iter().all(|a| a.to_c64().is_finite())
}

/// The sums of these rows. A matrix that is not finite itself is left to the solver, which names the entry.
pub fn rounded<T: Scalar>(
    rows: Range<usize>,
    sum: &dyn Fn(usize) -> c64,
    is_finite: &dyn Fn() -> bool,
) -> Result<Matrix<T>> {
    if let Some(row) = rows.clone().find(|&row| !T::from_c64(sum(row)).to_c64().is_finite())
        && is_finite()
    {
        let (row, dtype) = (row + 1, T::DTYPE);
        let message = format!(
            "the default right-hand side A·1 overflows {dtype} in row {row}; give a right-hand side, or scale the matrix"
        );
        return Err(Error::new(ErrorKind::NotFinite, message));
    }
    Matrix::from_fn(rows.len(), 1, |row, _| T::from_c64(sum(rows.start + row)))
}

/// The largest |xᵢ − 1|. The NaN of a batch's failed item does not count.
pub fn error<T: Scalar>(x: &Matrix<T>) -> Result<f64> {
    Ok(x.to_vec()?.iter().map(|x| (x.to_c64() - 1.0).norm()).fold(0.0, f64::max))
}
