//! A sparse matrix in host memory, and the ways to make one.

use std::fmt::{self, Debug};
use std::sync::Arc;

use ferrolve_core::Csr;
use ferrolve_sparse::cholesky::Given;
use ferrolve_sparse::direct::{Entries, check_finite};

use super::import::{self, SparseIndex};
use crate::{Device, Matrix, Result, Scalar, Triangle};

/// A sparse matrix in host memory, in compressed sparse rows (CSR).
///
/// However it was given, the columns of each row increase, and entries at one position have been added
/// up. A stored zero stays part of the pattern. Clones share their arrays.
///
/// ```
/// use ferrolve::SparseMatrix;
///
/// let a = SparseMatrix::from_csr((2, 3), &[0, 2, 3], &[2, 0, 1], &[5.0, 4.0, 6.0])?;
/// assert_eq!(a.columns(), [0, 2, 1]);
/// assert_eq!(a.to_dense()?.get(0, 2)?, 5.0);
/// # Ok::<(), ferrolve::Error>(())
/// ```
#[derive(Clone)]
pub struct SparseMatrix<T> {
    pub(crate) csr: Arc<Csr<T>>,
    /// The GPU that it was downloaded from, where its vectors will be too.
    pub(super) origin: Option<Device>,
}

impl<T: Scalar> SparseMatrix<T> {
    pub(crate) fn new(csr: Csr<T>) -> Self {
        Self { csr: Arc::new(csr), origin: None }
    }

    /// Copies CSR arrays, counted from 0, in which row `i` is the range `row_offsets[i]..row_offsets[i + 1]`.
    ///
    /// A row may list its columns in any order, and more than once. Anything else that is amiss is an
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) that names the place.
    pub fn from_csr<P: SparseIndex, I: SparseIndex>(
        shape: (usize, usize),
        row_offsets: &[P],
        columns: &[I],
        values: &[T],
    ) -> Result<Self> {
        import::from_host(shape, row_offsets, columns, values)
            .map(Self::new)
            .map_err(|error| error.during("from_csr"))
    }

    /// Downloads CSR arrays from a GPU, and treats them as [`from_csr`](Self::from_csr) does. It waits for
    /// `device`'s stream. [`Device::auto`] keeps the operators of this matrix on that GPU and stream.
    ///
    /// ```no_run
    /// use ferrolve::{Device, SparseMatrix, sparse::Pivots};
    ///
    /// # let (n, nnz, values) = (0, 0, std::ptr::null::<f64>());
    /// # let [offsets, columns, p, q] = [std::ptr::null::<i32>(); 4];
    /// let device = Device::cuda(0)?;
    /// // SAFETY: the arrays are of GPU 0, have these lengths, and were written on its default stream.
    /// let a = unsafe { SparseMatrix::from_device_csr(&device, (n, n), nnz, offsets, columns, values) }?;
    /// let pivots = unsafe { Pivots::from_device_ptr(&device, n, p, q) }?;
    /// let lu = device.sparse_lu_from_pivots(&a, &pivots, &Default::default())?;
    /// # Ok::<(), ferrolve::Error>(())
    /// ```
    ///
    /// # Safety
    /// `shape.0 + 1` offsets, `nnz` columns and `nnz` values must lie at these addresses in memory of
    /// `device`'s GPU, and writes to them must be ordered before this call on `device`'s stream.
    pub unsafe fn from_device_csr<P: SparseIndex, I: SparseIndex>(
        device: &Device,
        shape: (usize, usize),
        nnz: usize,
        row_offsets: *const P,
        columns: *const I,
        values: *const T,
    ) -> Result<Self> {
        // SAFETY: the caller vouches for the memory.
        let csr = unsafe { import::from_device(device, shape, nnz, row_offsets, columns, values) };
        let csr = csr.map_err(|error| error.during("from_device_csr"))?;
        Ok(Self { origin: Some(device.clone()), ..Self::new(csr) })
    }

    /// Collects (row, column, value) triplets, counted from 0, in any order. Those at one position add up.
    ///
    /// ```
    /// let a = ferrolve::SparseMatrix::from_triplets((2, 2), [(1, 0, 3.0), (0, 0, 1.0), (1, 0, 4.0)])?;
    /// assert_eq!(a.values(), [1.0, 7.0]);
    /// # Ok::<(), ferrolve::Error>(())
    /// ```
    #[doc(alias = "coo")]
    pub fn from_triplets(
        shape: (usize, usize),
        triplets: impl IntoIterator<Item = (usize, usize, T)>,
    ) -> Result<Self> {
        Csr::from_triplets(shape.0, shape.1, triplets)
            .map(Self::new)
            .map_err(|error| error.during("from_triplets"))
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.csr.rows()
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        self.csr.cols()
    }

    /// The number of stored entries.
    pub fn nnz(&self) -> usize {
        self.csr.nnz()
    }

    /// Where each row starts in [`columns`](Self::columns) and [`values`](Self::values), and where the last ends.
    pub fn row_offsets(&self) -> &[usize] {
        self.csr.row_offsets()
    }

    /// The column of each stored entry.
    pub fn columns(&self) -> &[u32] {
        self.csr.columns()
    }

    /// The value of each stored entry.
    pub fn values(&self) -> &[T] {
        self.csr.values()
    }

    /// The values, to change. If a clone or an operator shares the arrays, they are copied first, and it
    /// keeps the old values.
    pub fn values_mut(&mut self) -> &mut [T] {
        Arc::make_mut(&mut self.csr).values_mut()
    }

    /// The stored entries as (row, column, value), row after row.
    pub fn triplets(&self) -> impl Iterator<Item = (usize, usize, T)> + Clone {
        self.csr.triplets()
    }

    /// The Hermitian matrix that one triangle of a square matrix stands for, with the real part of its diagonal. A NaN or
    /// an infinity in that triangle is an error.
    pub fn to_hermitian(&self, triangle: Triangle) -> Result<Self> {
        let given = Given::named(triangle);
        let whole = Entries::square(&self.csr)
            .and_then(|a| check_finite(a, given.part()).and_then(|()| given.completed(a)));
        Ok(Self {
            origin: self.origin.clone(),
            ..Self::new(whole.map_err(|error| error.during("to_hermitian"))?)
        })
    }

    /// The same matrix, dense. A size that cannot fit in memory is an error.
    pub fn to_dense(&self) -> Result<Matrix<T>> {
        self.csr.to_dense().map(Matrix::on_host)
    }
}

impl<T: Scalar> Debug for SparseMatrix<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SparseMatrix({} x {} {}, {} entries)", self.rows(), self.cols(), T::DTYPE, self.nnz())
    }
}
