//! `--triangle`: the Hermitian matrix that one triangle stands for.

use ferrolve::{ErrorKind, Matrix, Order, Scalar};

use crate::args::Triangle;
use crate::failure::{Failure, Result};

/// The side of the squares that stay in cache while they are transposed.
const SQUARE: usize = 32;

/// Overwrites the rest of a square host matrix, or of each in a stack, with the mirror image of `triangle`, and
/// makes its diagonal real. A·1 and the checks then all see the same matrix.
pub fn complete<T: Scalar>(a: &mut Matrix<T>, triangle: Triangle) -> Result<()> {
    let (rows, n, by_rows) = (a.rows(), a.cols(), a.order() == Order::RowMajor);
    let values = a.as_mut_slice().expect("inputs are read to the host");
    let strips = |top| (0..n).step_by(SQUARE).map(move |left| (top, left));
    for (top, left) in (0..rows).step_by(n.max(1)).flat_map(strips) {
        let at =
            |row: usize, col: usize| if by_rows { (top + row) * n + col } else { col * rows + top + row };
        for i in left..n {
            for j in left..(i + 1).min(left + SQUARE) {
                let (row, col) = if triangle == Triangle::Lower { (i, j) } else { (j, i) };
                let value = values[at(row, col)];
                let value = if row == col { T::from_f64(value.to_c64().re) } else { value };
                // Afterwards an error might name the mirror image, which the file does not hold.
                if !value.to_c64().is_finite() {
                    let item = if rows > n { format!("item {}: ", top / n) } else { String::new() };
                    let message =
                        format!("{item}the matrix is not finite at row {}, column {}", row + 1, col + 1);
                    return Err(Failure::new(ErrorKind::NotFinite, message));
                }
                values[at(col, row)] = value.conjugate();
            }
        }
    }
    Ok(())
}
