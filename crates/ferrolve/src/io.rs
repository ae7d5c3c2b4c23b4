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

use ferrolve_io::Array;

use crate::matrix::on_host;
use crate::{
    Cholesky, Dtype, Ldl, Lu, Matrix, MatrixRef, Qr, Result, Scalar, SparseCholesky, SparseLu, SparseMatrix,
    SparseQr, Triangle,
};

/// A file, or a generated matrix, whose shape is known and whose values are still to be read.
pub struct Source(pub(crate) ferrolve_io::Source);

impl Source {
    /// Opens a file, or names a generated matrix such as `gallery:matern:8192`. An error gives the name,
    /// the line and the cause.
    pub fn open(name: impl AsRef<Path>) -> Result<Self> {
        ferrolve_io::Source::open(name).map(Self)
    }

    /// The same, but a 3-D `.npy` array is read too: shape `(count, rows, cols)`, in C or Fortran order, gives the
    /// items stacked in a matrix of `count * rows` rows, as a [batch](crate::CholeskyBatch) has them.
    ///
    /// ```
    /// use ferrolve::io::{self, Source};
    ///
    /// let path = std::env::temp_dir().join(format!("batch-{}.npy", std::process::id()));
    /// io::write_batch(&path, &[[1.0, 2.0], [3.0, 4.0]], [2, 1, 2])?;
    /// assert_eq!(Source::open_batch(&path)?.batch_shape(), Some([2, 1, 2]));
    /// # std::fs::remove_file(path).unwrap();
    /// # Ok::<(), ferrolve::Error>(())
    /// ```
    pub fn open_batch(name: impl AsRef<Path>) -> Result<Self> {
        ferrolve_io::Source::open_batch(name).map(Self)
    }

    /// The count, rows and columns of the items, if it is a 3-D array.
    pub fn batch_shape(&self) -> Option<[usize; 3]> {
        self.0.batch_shape()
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

    /// Writes it to another file, as values of `T`. It stays sparse, a vector or 3-D where that format can.
    pub fn convert<T: Scalar>(self, path: impl AsRef<Path>) -> Result<()> {
        if let Some(shape) = self.batch_shape() {
            return write_batch(path, &self.dense::<T>()?, shape);
        }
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

/// A table of observations in delimited text, such as CSV. Its columns are counted from 0, as they stand in
/// the file, and only those that are read have to hold numbers.
///
/// ```
/// let path = std::env::temp_dir().join(format!("table-{}.csv", std::process::id()));
/// std::fs::write(&path, "depth,site,salinity\n5,north,35.1\n20,south,34.8\n").unwrap();
/// let table = ferrolve::io::Table::open(&path)?;
/// assert_eq!(table.column::<f64>(table.position("salinity")?)?, [35.1, 34.8]);
/// assert!(table.name(1) == Some("site") && table.column::<f64>(1).is_err());
/// # std::fs::remove_file(path).unwrap();
/// # Ok::<(), ferrolve::Error>(())
/// ```
pub struct Table(ferrolve_io::Columns);

impl Table {
    /// Reads the whole file, whatever its extension.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        ferrolve_io::Columns::open(path).map(Self)
    }

    /// The number of observations.
    pub fn rows(&self) -> usize {
        self.0.rows()
    }

    /// The number of columns, of numbers or not.
    pub fn cols(&self) -> usize {
        self.0.cols()
    }

    /// The name of a column, if it has one.
    pub fn name(&self, col: usize) -> Option<&str> {
        self.0.name(col)
    }

    /// The one column with this name, or failing that with this name in another letter case. The error lists
    /// the names.
    pub fn position(&self, name: &str) -> Result<usize> {
        self.0.position(name)
    }

    /// The numbers of a column. Text or a missing value in it is an error that gives the line.
    pub fn column<T: Scalar>(&self, col: usize) -> Result<Vec<T>> {
        self.0.column(col)
    }

    /// The same, with `None` for a cell that is empty, or that has the `NA` or `NaN` which R and NumPy write for one.
    pub fn column_with_gaps<T: Scalar>(&self, col: usize) -> Result<Vec<Option<T>>> {
        self.0.column_with_gaps(col)
    }

    /// Whether a column has numbers in at least half of the cells that are filled, and in one at least.
    pub fn is_numeric(&self, col: usize) -> bool {
        self.0.is_numeric(col)
    }

    /// The line of the file that a row came from, counted from 1.
    pub fn line(&self, row: usize) -> Option<usize> {
        self.0.line(row)
    }

    /// Doubts about how the file was understood, such as a header that is a name short. Its user should see them.
    pub fn warnings(&self) -> &[String] {
        self.0.warnings()
    }
}

impl std::fmt::Debug for Table {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Table({} x {})", self.rows(), self.cols())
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

/// Writes stacked items: in `.npy` as a 3-D array of shape `[count, rows, cols]`, and otherwise as [`write()`] does.
pub fn write_batch<'a, T: Scalar>(
    path: impl AsRef<Path>,
    stacked: impl Into<MatrixRef<'a, T>>,
    shape: [usize; 3],
) -> Result<()> {
    on_host(stacked.into(), |view| ferrolve_io::write_batch(path, view, shape))
}

/// Writes a sparse matrix. `.npy` and `.csv` get every entry, zero or not.
pub fn write_sparse<T: Scalar>(path: impl AsRef<Path>, matrix: &SparseMatrix<T>) -> Result<()> {
    ferrolve_io::write_sparse(path, &matrix.csr)
}

/// Writes a factor to an `.npz` file for `numpy.load`, with the entries `L`, `method` and `ferrolve_format`.
///
/// ```
/// let path = std::env::temp_dir().join(format!("factor-{}.npz", std::process::id()));
/// ferrolve::io::check_factor_output(&path)?; // before the long work
/// ferrolve::io::write_cholesky(&path, &ferrolve::Device::auto().cholesky(&[[4.0, 2.0], [2.0, 10.0]])?)?;
/// # std::fs::remove_file(path).unwrap();
/// # Ok::<(), ferrolve::Error>(())
/// ```
pub fn write_cholesky<T: Scalar>(path: impl AsRef<Path>, factor: &Cholesky<'_, T>) -> Result<()> {
    on_host(factor.lower(), |l| {
        ferrolve_io::write_arrays(path, "cholesky", &[("L", Array::Triangular(l, Triangle::Lower))])
    })
}

/// Writes whole matrices, and a permutation if there is one.
fn write_factors<T: Scalar>(
    path: &Path,
    method: &str,
    matrices: [(&str, Matrix<T>); 2],
    order: Option<&[usize]>,
) -> Result<()> {
    let [(first, a), (second, b)] = &matrices;
    on_host(a.view(), |a| {
        on_host(b.view(), |b| {
            let mut arrays = vec![(*first, Array::Matrix(a)), (*second, Array::Matrix(b))];
            arrays.extend(order.map(|order| ("perm", Array::Indices(order))));
            ferrolve_io::write_arrays(path, method, &arrays)
        })
    })
}

/// As [`write_cholesky`], with `L`, `U` and `perm`, for which `A[perm]` is L U.
pub fn write_lu<T: Scalar>(path: impl AsRef<Path>, lu: &Lu<'_, T>) -> Result<()> {
    write_factors(path.as_ref(), "lu", [("L", lu.l()?), ("U", lu.u()?)], Some(lu.permutation()))
}

/// As [`write_cholesky`], with `L`, `D` and `perm`, for which `A[perm][:, perm]` is L D Lᴴ, or L D Lᵀ.
pub fn write_ldl<T: Scalar>(path: impl AsRef<Path>, ldl: &Ldl<'_, T>) -> Result<()> {
    write_factors(path.as_ref(), "ldl", [("L", ldl.l()?), ("D", ldl.d()?)], Some(ldl.permutation()))
}

/// As [`write_cholesky`], with the thin `Q` and `R`.
pub fn write_qr<T: Scalar>(path: impl AsRef<Path>, qr: &Qr<'_, T>) -> Result<()> {
    write_factors(path.as_ref(), "qr", [("Q", qr.q()?), ("R", qr.r()?)], None)
}

/// Writes sparse matrices, and the orders of A's rows and columns.
fn write_sparse_factors<T: Scalar>(
    path: &Path,
    method: &str,
    matrices: &[(&str, SparseMatrix<T>)],
    orders: &[(&str, Vec<usize>)],
) -> Result<()> {
    let matrices = matrices.iter().map(|(name, matrix)| (*name, Array::Sparse(&matrix.csr)));
    let arrays: Vec<_> =
        matrices.chain(orders.iter().map(|(name, order)| (*name, Array::Indices(order)))).collect();
    ferrolve_io::write_arrays(path, method, &arrays)
}

/// Writes a sparse factor with `perm`, for which `A[perm][:, perm]` is L Lᴴ. L is in the entries `L_data`, `L_indices`,
/// `L_indptr` and `L_shape`, which are the arguments of SciPy's `csr_array`.
pub fn write_sparse_cholesky<T: Scalar>(path: impl AsRef<Path>, factor: &SparseCholesky<T>) -> Result<()> {
    write_sparse_factors(
        path.as_ref(),
        "sparse-cholesky",
        &[("L", factor.l()?)],
        &[("perm", factor.permutation())],
    )
}

/// As [`write_sparse_cholesky`], with L, U, `perm` and `col_perm`, for which `A[perm][:, col_perm]` is L U.
pub fn write_sparse_lu<T: Scalar>(path: impl AsRef<Path>, lu: &SparseLu<T>) -> Result<()> {
    let ((l, u), pivots) = (lu.factors()?, lu.pivots());
    let orders = [("perm", pivots.rows()), ("col_perm", pivots.cols())];
    write_sparse_factors(path.as_ref(), "sparse-lu", &[("L", l), ("U", u)], &orders)
}

/// As [`write_sparse_cholesky`], with R and `col_perm`, for which `A[:, col_perm]` is Q R.
/// Q, which is seldom sparse, is left out.
pub fn write_sparse_qr<T: Scalar>(path: impl AsRef<Path>, qr: &SparseQr<T>) -> Result<()> {
    write_sparse_factors(path.as_ref(), "sparse-qr", &[("R", qr.r()?)], &[("col_perm", qr.permutation())])
}

/// Writes the stacked [factors of a batch](crate::CholeskyBatch::l) as the `L` of a Cholesky factor's file, in an
/// array of this shape, such as `[count, n, n]`.
#[doc(hidden)]
pub fn write_cholesky_batch<T: Scalar>(path: impl AsRef<Path>, l: &Matrix<T>, shape: &[usize]) -> Result<()> {
    on_host(l.view(), |l| ferrolve_io::write_arrays(path, "cholesky", &[("L", Array::Shaped(l, shape))]))
}

/// Checks, ahead of long work, that a matrix could be written to `path`. Nothing is left behind.
pub fn check_output(path: impl AsRef<Path>) -> Result<()> {
    ferrolve_io::check_output(path)
}

#[doc(hidden)]
pub use ferrolve_io::{check_bytes_output, write_bytes};

/// As [`check_output`], for a factor's file.
pub fn check_factor_output(path: impl AsRef<Path>) -> Result<()> {
    ferrolve_io::check_arrays_output(path)
}
