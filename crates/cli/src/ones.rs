//! The system whose solution is all ones, for when no right-hand side is given.

use ferrolve::{Error, ErrorKind, Matrix, Order, Result, Scalar, SparseMatrix, c64};
use rayon::prelude::*;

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
    rounded(rows, &|row| sums[row], values)
}

/// The same for a sparse one.
pub fn sparse_right_hand_side<T: Scalar>(a: &SparseMatrix<T>) -> Result<Matrix<T>> {
    let ends = a.row_offsets();
    rounded(
        a.rows(),
        &|row| a.values()[ends[row]..ends[row + 1]].iter().map(|a| a.to_c64()).sum(),
        a.values(),
    )
}

fn rounded<T: Scalar>(rows: usize, sum: &dyn Fn(usize) -> c64, values: &[T]) -> Result<Matrix<T>> {
    // A matrix that is not finite itself is left to the solver, which names the entry.
    if let Some(row) = (0..rows).find(|&row| !T::from_c64(sum(row)).to_c64().is_finite())
        && values.par_iter().all(|a| a.to_c64().is_finite())
    {
        let (row, dtype) = (row + 1, T::DTYPE);
        let message = format!(
            "the default right-hand side A·1 overflows {dtype} in row {row}; give a right-hand side, or scale the matrix"
        );
        return Err(Error::new(ErrorKind::NotFinite, message));
    }
    Matrix::from_fn(rows, 1, |row, _| T::from_c64(sum(row)))
}

/// The largest |xᵢ − 1|. The NaN of a batch's failed item does not count.
pub fn error<T: Scalar>(x: &Matrix<T>) -> Result<f64> {
    Ok(x.to_vec()?.iter().map(|x| (x.to_c64() - 1.0).norm()).fold(0.0, f64::max))
}
