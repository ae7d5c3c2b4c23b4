//! Writing npy arrays and npz archives.

use std::io::{self, BufWriter, Seek, Write};

use ferrolve_core::{Csr, Order, Part, Scalar, View};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::header;

/// An npz archive that is being written. It is not compressed: the digits of a double are mostly noise.
pub struct Archive<W: Write + Seek>(BufWriter<ZipWriter<W>>);

impl<W: Write + Seek> Archive<W> {
    pub fn new(out: W) -> Self {
        Self(BufWriter::new(ZipWriter::new(out)))
    }

    /// Starts the next array, and returns the place to write it.
    pub fn entry(&mut self, name: &str) -> io::Result<&mut dyn Write> {
        let options =
            SimpleFileOptions::default().compression_method(CompressionMethod::Stored).large_file(true);
        self.0.flush()?;
        self.0.get_mut().start_file(format!("{name}.npy"), options)?;
        Ok(&mut self.0)
    }

    /// Writes the shape and the three arrays of a sparse matrix, under SciPy's names after a prefix.
    pub fn compressed_rows<T: Scalar>(&mut self, prefix: &str, matrix: &Csr<T>) -> io::Result<()> {
        let (rows, cols, nnz) = (matrix.rows(), matrix.cols(), matrix.nnz());
        let [shape, indptr, indices, data] =
            ["shape", "indptr", "indices", "data"].map(|name| format!("{prefix}{name}"));
        write_integers(self.entry(&shape)?, &[2], [rows as i64, cols as i64])?;
        // SciPy keeps the index type that it loads, and some of its solvers take only 32 bits.
        let narrow = i32::try_from(nnz.max(rows).max(cols)).is_ok();
        write_indices(
            self.entry(&indptr)?,
            narrow,
            matrix.row_offsets().iter().map(|&offset| offset as i64),
        )?;
        write_indices(self.entry(&indices)?, narrow, matrix.columns().iter().map(|&col| col.into()))?;
        write_vector(self.entry(&data)?, View::column(matrix.values()))
    }

    pub fn finish(self) -> io::Result<()> {
        self.0.into_inner().map_err(io::IntoInnerError::into_error)?.finish()?;
        Ok(())
    }
}

/// Writes `part` of a matrix, and zeros for the rest, in the order in which it is stored.
pub fn write_matrix<T: Scalar>(out: &mut dyn Write, matrix: View<'_, T>, part: Part) -> io::Result<()> {
    let order = matrix.layout().order();
    header::write(out, &element::<T>(), order, &[matrix.rows(), matrix.cols()])?;
    match order {
        Order::ColumnMajor => write_columns(out, matrix, part),
        Order::RowMajor => write_columns(out, matrix.transposed(), part.transposed()),
    }
}

/// Writes the entries, row after row, as a C array of this shape.
pub fn write_shaped<T: Scalar>(out: &mut dyn Write, matrix: View<'_, T>, shape: &[usize]) -> io::Result<()> {
    if shape.iter().try_fold(1usize, |len, &side| len.checked_mul(side))
        != Some(matrix.rows() * matrix.cols())
    {
        return Err(io::Error::other(format!("the shape {shape:?} does not hold {}", matrix.layout())));
    }
    header::write(out, &element::<T>(), Order::RowMajor, shape)?;
    write_columns(out, matrix.transposed(), Part::All)
}

pub fn write_vector<T: Scalar>(out: &mut dyn Write, vector: View<'_, T>) -> io::Result<()> {
    header::write(out, &element::<T>(), Order::RowMajor, &[vector.rows()])?;
    write_columns(out, vector, Part::All)
}

pub fn write_integers(
    out: &mut dyn Write,
    shape: &[usize],
    integers: impl IntoIterator<Item = i64>,
) -> io::Result<()> {
    header::write(out, "i8", Order::RowMajor, shape)?;
    integers.into_iter().try_for_each(|integer| out.write_all(&integer.to_ne_bytes()))
}

/// Writes an array of no dimensions that holds a Python `str`.
pub fn write_string(out: &mut dyn Write, string: &str) -> io::Result<()> {
    let code_points: Vec<u32> = string.chars().map(u32::from).collect();
    header::write(out, &format!("U{}", code_points.len()), Order::RowMajor, &[])?;
    out.write_all(bytemuck::cast_slice(&code_points))
}

/// Writes the archive that `scipy.sparse.load_npz` reads as a `csr_array`.
pub fn write_csr<T: Scalar>(out: impl Write + Seek, matrix: &Csr<T>) -> io::Result<()> {
    let mut archive = Archive::new(out);
    write_string(archive.entry("format")?, "csr")?;
    write_integers(archive.entry("_is_array")?, &[], [1])?;
    archive.compressed_rows("", matrix)?;
    archive.finish()
}

fn write_indices(
    out: &mut dyn Write,
    narrow: bool,
    mut indices: impl ExactSizeIterator<Item = i64>,
) -> io::Result<()> {
    if !narrow {
        return write_integers(out, &[indices.len()], indices);
    }
    header::write(out, "i4", Order::RowMajor, &[indices.len()])?;
    indices.try_for_each(|index| out.write_all(&(index as i32).to_ne_bytes()))
}

fn element<T: Scalar>() -> String {
    format!("{}{}", if T::DTYPE.is_complex() { 'c' } else { 'f' }, size_of::<T>())
}

fn write_columns<T: Scalar>(out: &mut dyn Write, matrix: View<'_, T>, part: Part) -> io::Result<()> {
    let (rows, mut gathered) = (matrix.rows(), Vec::new());
    for col in (0..matrix.cols()).take_while(|_| rows > 0) {
        let kept = part.rows_of(col, rows);
        let column = matrix.column_slice(0..rows, col).filter(|_| kept.len() == rows).unwrap_or_else(|| {
            gathered.clear();
            gathered.resize(kept.start, T::default());
            gathered.extend(kept.map(|row| matrix.at(row, col)));
            gathered.resize(rows, T::default());
            &gathered
        });
        out.write_all(bytemuck::cast_slice(column))?;
    }
    Ok(())
}
