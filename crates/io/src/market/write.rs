//! Writing Matrix Market files.

use std::io::{self, Write};

use ferrolve_core::{Csr, Scalar, View};

use crate::text::write_parallel;

pub fn write_array<T: Scalar>(out: &mut dyn Write, matrix: View<'_, T>) -> io::Result<()> {
    let (rows, cols) = (matrix.rows(), matrix.cols());
    writeln!(out, "%%MatrixMarket matrix array {} general\n{rows} {cols}", field::<T>())?;
    write_parallel(out, rows * cols, &|mut run, text| {
        run.try_for_each(|entry| end_line(text, matrix.at(entry % rows, entry / rows)))
    })
}

pub fn write_coordinate<T: Scalar>(out: &mut dyn Write, matrix: &Csr<T>) -> io::Result<()> {
    let (rows, cols, nnz) = (matrix.rows(), matrix.cols(), matrix.nnz());
    writeln!(out, "%%MatrixMarket matrix coordinate {} general\n{rows} {cols} {nnz}", field::<T>())?;
    write_parallel(out, nnz, &|mut run, text| {
        run.try_for_each(|entry| {
            let row = matrix.row_offsets().partition_point(|&offset| offset <= entry);
            write!(text, "{row} {} ", matrix.columns()[entry] + 1)?;
            end_line(text, matrix.values()[entry])
        })
    })
}

fn field<T: Scalar>() -> &'static str {
    if T::DTYPE.is_complex() { "complex" } else { "real" }
}

/// An `f32` is spelled as the `f64` that it equals, since readers parse to `f64` and must not round twice.
fn end_line<T: Scalar>(text: &mut Vec<u8>, value: T) -> io::Result<()> {
    let value = value.to_c64();
    if T::DTYPE.is_complex() {
        writeln!(text, "{:?} {:?}", value.re, value.im)
    } else {
        writeln!(text, "{:?}", value.re)
    }
}
