//! Writing matrices in the format that the output's extension names.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use ferrolve_core::{Csr, Error, Part, Result, Scalar, Triangle, View};
use flate2::Compression;
use flate2::write::GzEncoder;

use crate::atomic::Draft;
use crate::format::Format;
use crate::numpy::{self, Archive};
use crate::{bad, market, table};

/// The `ferrolve_format` entry of an archive. It rises when an entry changes its meaning.
const ARCHIVE_VERSION: i64 = 1;

/// An entry for [`write_arrays`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Array<'a, T> {
    /// A 2-D array.
    Matrix(View<'a, T>),
    /// A 2-D array of which only this triangle is read; zeros are written in the other.
    Triangular(View<'a, T>, Triangle),
    /// One column, as a 1-D array.
    Vector(View<'a, T>),
    /// The entries, row after row, as an array of this shape.
    Shaped(View<'a, T>, &'a [usize]),
    /// Whole numbers, as a 1-D array.
    Indices(&'a [usize]),
    /// Compressed rows, as four entries whose names end in `_shape`, `_indptr`, `_indices` and `_data`.
    Sparse(&'a Csr<T>),
}

/// Checks, ahead of long work, that a matrix could be written to `path`. Nothing is left behind.
pub fn check_output(path: impl AsRef<Path>) -> Result<()> {
    named(path.as_ref(), |path| Format::of(path).map(drop)).and_then(|()| check_bytes_output(path))
}

/// Like [`check_output`], for [`write_bytes`].
pub fn check_bytes_output(path: impl AsRef<Path>) -> Result<()> {
    named(path.as_ref(), |path| Draft::create(path).map(drop).map_err(bad))
}

/// Writes any file, whole or not at all.
pub fn write_bytes(path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> Result<()> {
    named(path.as_ref(), |path| save(path, |out| out.write_all(bytes.as_ref())))
}

/// Like [`check_output`], for [`write_arrays`].
pub fn check_arrays_output(path: impl AsRef<Path>) -> Result<()> {
    named(path.as_ref(), require_npz).and_then(|()| check_output(path))
}

/// Writes a matrix in the format of the extension. In `.npz`, which is sparse, zeros are left out.
///
/// Like every output, the file appears whole or not at all, and a failure leaves an older one as it was.
pub fn write_dense<T: Scalar>(path: impl AsRef<Path>, matrix: View<'_, T>) -> Result<()> {
    named(path.as_ref(), |path| dense(path, matrix))
}

/// Writes one column: as a 1-D array in `.npy`, and otherwise as [`write_dense`] does.
pub fn write_vector<T: Scalar>(path: impl AsRef<Path>, vector: View<'_, T>) -> Result<()> {
    named(path.as_ref(), |path| {
        require_column(vector)?;
        match Format::of(path)? {
            Format::Npy => save(path, |out| numpy::write_vector(out, vector)),
            _ => dense(path, vector),
        }
    })
}

/// Writes stacked items: as a 3-D array of this shape in `.npy`, and otherwise as [`write_dense`] does.
pub fn write_batch<T: Scalar>(path: impl AsRef<Path>, stacked: View<'_, T>, shape: [usize; 3]) -> Result<()> {
    named(path.as_ref(), |path| {
        let [count, rows, cols] = shape;
        if (count.checked_mul(rows), cols) != (Some(stacked.rows()), stacked.cols()) {
            return Err(Error::invalid(format!("{} is no stack of shape {shape:?}", stacked.layout())));
        }
        match Format::of(path)? {
            Format::Npy => save(path, |out| numpy::write_shaped(out, stacked, &shape)),
            _ => dense(path, stacked),
        }
    })
}

/// Writes a sparse matrix in the format of the extension. `.npy` and CSV get every entry.
pub fn write_sparse<T: Scalar>(path: impl AsRef<Path>, matrix: &Csr<T>) -> Result<()> {
    named(path.as_ref(), |path| sparse(path, matrix))
}

/// Writes named arrays to an `.npz` file for `numpy.load`, beside the entries `ferrolve_format` and `method`.
pub fn write_arrays<T: Scalar>(
    path: impl AsRef<Path>,
    method: &str,
    arrays: &[(&str, Array<'_, T>)],
) -> Result<()> {
    named(path.as_ref(), |path| {
        require_npz(path)?;
        for (_, array) in arrays {
            if let Array::Vector(vector) = array {
                require_column(*vector)?;
            }
        }
        save(path, |out| {
            let mut archive = Archive::new(out);
            numpy::write_integers(archive.entry("ferrolve_format")?, &[], [ARCHIVE_VERSION])?;
            numpy::write_string(archive.entry("method")?, method)?;
            for &(name, array) in arrays {
                match array {
                    Array::Matrix(view) => numpy::write_matrix(archive.entry(name)?, view, Part::All),
                    Array::Triangular(view, Triangle::Lower) => {
                        numpy::write_matrix(archive.entry(name)?, view, Part::Lower)
                    }
                    Array::Triangular(view, Triangle::Upper) => {
                        numpy::write_matrix(archive.entry(name)?, view, Part::Upper)
                    }
                    Array::Vector(view) => numpy::write_vector(archive.entry(name)?, view),
                    Array::Shaped(view, shape) => numpy::write_shaped(archive.entry(name)?, view, shape),
                    Array::Indices(indices) => numpy::write_integers(
                        archive.entry(name)?,
                        &[indices.len()],
                        indices.iter().map(|&i| i as i64),
                    ),
                    Array::Sparse(matrix) => archive.compressed_rows(&format!("{name}_"), matrix),
                }?;
            }
            archive.finish()
        })
    })
}

fn dense<T: Scalar>(path: &Path, matrix: View<'_, T>) -> Result<()> {
    match Format::of(path)? {
        Format::Market { gzip } => save_text(path, gzip, |out| market::write_array(out, matrix)),
        Format::Npy => save(path, |out| numpy::write_matrix(out, matrix, Part::All)),
        Format::Npz => sparse(path, &Csr::from_dense(matrix)?),
        Format::Table { delimiter } => save(path, |out| table::write(out, matrix, delimiter)),
    }
}

fn sparse<T: Scalar>(path: &Path, matrix: &Csr<T>) -> Result<()> {
    match Format::of(path)? {
        Format::Market { gzip } => save_text(path, gzip, |out| market::write_coordinate(out, matrix)),
        Format::Npz => save(path, |out| numpy::write_csr(out, matrix)),
        Format::Npy | Format::Table { .. } => dense(path, matrix.to_dense()?.view()),
    }
}

fn save(path: &Path, fill: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>) -> Result<()> {
    Draft::create(path).and_then(|draft| draft.commit(fill)).map_err(bad)
}

fn save_text(path: &Path, gzip: bool, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    save(path, |out| {
        if !gzip {
            return fill(out);
        }
        // Level 1 has only fixed Huffman codes, which suit digits badly; the higher ones gain little.
        let mut encoder = GzEncoder::new(out, Compression::new(2));
        fill(&mut encoder)?;
        encoder.try_finish()
    })
}

fn named(path: &Path, action: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    action(path).map_err(|error| error.during(path.display()))
}

fn require_npz(path: &Path) -> Result<()> {
    match Format::of(path) {
        Ok(Format::Npz) => Ok(()),
        _ => Err(bad("named arrays need the extension .npz")),
    }
}

fn require_column<T: Scalar>(vector: View<'_, T>) -> Result<()> {
    match vector.cols() {
        1 => Ok(()),
        cols => Err(Error::invalid(format!("a vector has one column, not {cols}"))),
    }
}
