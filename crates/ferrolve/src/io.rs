//! Matrix files, and the gallery of generated matrices.
//!
//! The extension names the format: `.mtx`, `.mtx.gz`, `.npy`, SciPy's sparse `.npz`, or `.csv`. An output
//! appears whole or not at all, and a failed write leaves an older file as it was.
//!
//! ```
//! use ferrolve::io::{self, Source};
//!
//! let a = Source::open("gallery:matern:50")?.dense::<f32>()?;
//! let path = std::env::temp_dir().join(format!("matern-{}.mtx.gz", std::process::id()));
//! io::write(&path, &a)?;
//! assert_eq!(Source::open(&path)?.dense::<f32>()?.to_vec()?, a.to_vec()?);
//! # std::fs::remove_file(path).unwrap();
//! # Ok::<(), ferrolve::Error>(())
//! ```

use std::path::Path;

use ferrolve_core::View;
use ferrolve_io::Array;

use crate::matrix::Shared;
use crate::{Cholesky, Dtype, Matrix, MatrixRef, Result, Scalar, SparseMatrix, Triangle};

/// A file, or a generated matrix, whose shape is known and whose values are still to be read.
pub struct Source(ferrolve_io::Source);

impl Source {
    /// Opens a file, or names a generated matrix such as `gallery:matern:8192`. An error gives the name,
    /// the line and the cause.
    pub fn open(name: impl AsRef<Path>) -> Result<Self> {
        ferrolve_io::Source::open(name).map(Self)
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.0.rows()
    }

    /// The number of columns; 1 for a vector.
    pub fn cols(&self) -> usize {
        self.0.cols()
    }

    /// The type that the values come in. Text, integers and the gallery count as double precision.
    pub fn dtype(&self) -> Dtype {
        self.0.dtype()
    }

    /// Whether it lists only the entries of a pattern.
    pub fn is_sparse(&self) -> bool {
        self.0.is_sparse()
    }

    /// Whether it is a 1-D npy array, a Matrix Market `vector` or a single CSV column.
    pub fn is_vector(&self) -> bool {
        self.0.is_vector()
    }

    /// Doubts about how the file was understood, which its user should see.
    pub fn warnings(&self) -> &[String] {
        self.0.warnings()
    }

    /// Reads every entry into a host matrix. A size that cannot fit is refused before allocating. So is a
    /// value too large for `T`, or an imaginary part that `T` would drop.
    pub fn dense<T: Scalar>(self) -> Result<Matrix<T>> {
        self.0.dense().map(Matrix::on_host)
    }

    /// Reads it as a sparse matrix, with the same refusals. The zeros of a dense source are left out.
    pub fn sparse<T: Scalar>(self) -> Result<SparseMatrix<T>> {
        self.0.sparse().map(SparseMatrix::new)
    }

    /// Writes it to another file, as values of `T`. It stays sparse, or a vector, where that format can.
    pub fn convert<T: Scalar>(self, path: impl AsRef<Path>) -> Result<()> {
        match (self.is_vector(), self.is_sparse()) {
            (true, _) => write_vector(path, &self.dense::<T>()?),
            (false, true) => write_sparse(path, &self.sparse::<T>()?),
            (false, false) => write(path, &self.dense::<T>()?),
        }
    }
}

impl std::fmt::Debug for Source {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Source({} x {} {})", self.rows(), self.cols(), self.dtype())
    }
}

fn on_host<T: Scalar>(matrix: MatrixRef<'_, T>, work: impl FnOnce(View<'_, T>) -> Result<()>) -> Result<()> {
    match matrix.0 {
        Shared::Host(view) => work(view),
        Shared::Cuda(..) => work(matrix.download()?.view()),
    }
}

/// Writes a matrix from the host or a GPU. Every value reads back to the same bits.
pub fn write<'a, T: Scalar>(path: impl AsRef<Path>, matrix: impl Into<MatrixRef<'a, T>>) -> Result<()> {
    on_host(matrix.into(), |view| ferrolve_io::write_dense(path, view))
}

/// Writes one column: as a 1-D array in `.npy`, and otherwise as [`write()`] does.
pub fn write_vector<'a, T: Scalar>(
    path: impl AsRef<Path>,
    vector: impl Into<MatrixRef<'a, T>>,
) -> Result<()> {
    on_host(vector.into(), |view| ferrolve_io::write_vector(path, view))
}

/// Writes a sparse matrix. `.npy` and `.csv` get every entry, zero or not.
pub fn write_sparse<T: Scalar>(path: impl AsRef<Path>, matrix: &SparseMatrix<T>) -> Result<()> {
    ferrolve_io::write_sparse(path, &matrix.csr)
}

/// Writes a factor to an `.npz` file for `numpy.load`, with the entries `L`, `method` and `ferrolve_format`.
pub fn write_cholesky<T: Scalar>(path: impl AsRef<Path>, factor: &Cholesky<'_, T>) -> Result<()> {
    on_host(factor.lower(), |l| {
        ferrolve_io::write_arrays(path, "cholesky", &[("L", Array::Triangular(l, Triangle::Lower))])
    })
}

/// Checks, ahead of long work, that a matrix could be written to `path`. Nothing is left behind.
pub fn check_output(path: impl AsRef<Path>) -> Result<()> {
    ferrolve_io::check_output(path)
}

#[doc(hidden)]
pub use ferrolve_io::{check_bytes_output, write_bytes};

/// The same for a factor.
pub fn check_factor_output(path: impl AsRef<Path>) -> Result<()> {
    ferrolve_io::check_arrays_output(path)
}
