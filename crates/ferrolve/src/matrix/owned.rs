//! A matrix that owns its memory.

use ferrolve_core::HostMatrix;
use ferrolve_core::kernels::Buffer;
use ferrolve_cuda::DeviceMatrix;

use super::{Exclusive, MatrixMut, MatrixRef, Shared};
use crate::{Order, Result, Scalar};

#[derive(Debug)]
pub(crate) enum Storage<T> {
    Host(HostMatrix<T>),
    Cuda(DeviceMatrix<T>),
}

/// A dense, contiguous matrix on the host or on a GPU. A vector is a matrix with one column.
///
/// ```
/// use ferrolve::{Matrix, Order};
///
/// let a = Matrix::from_vec(vec![1.0, 2.0, 3.0, 4.0], 2, 2, Order::RowMajor)?;
/// assert_eq!(a.get(0, 1)?, 2.0);
/// assert_eq!(a.to_vec()?, [1.0, 3.0, 2.0, 4.0]);
/// assert_eq!(Matrix::from_fn(2, 2, |i, j| (2 * i + j + 1) as f64)?.to_vec()?, a.to_vec()?);
/// assert_eq!(Matrix::<f64>::zeros(2, 1)?.to_vec()?, [0.0; 2]);
/// # Ok::<(), ferrolve::Error>(())
/// ```
#[derive(Debug)]
pub struct Matrix<T>(pub(crate) Storage<T>);

impl<T: Scalar> Matrix<T> {
    pub(crate) fn on_host(matrix: HostMatrix<T>) -> Self {
        Self(Storage::Host(matrix))
    }

    /// A column-major host matrix of zeros. A size that cannot fit in memory is an error.
    pub fn zeros(rows: usize, cols: usize) -> Result<Self> {
        HostMatrix::zeros(rows, cols, Order::ColumnMajor).map(Self::on_host)
    }

    /// A column-major host matrix whose entry (i, j) is `entry(i, j)`.
    pub fn from_fn(rows: usize, cols: usize, entry: impl FnMut(usize, usize) -> T) -> Result<Self> {
        HostMatrix::from_fn(rows, cols, entry).map(Self::on_host)
    }

    /// A host matrix that takes over `rows * cols` values.
    pub fn from_vec(values: Vec<T>, rows: usize, cols: usize, order: Order) -> Result<Self> {
        HostMatrix::from_vec(values, rows, cols, order).map(Self::on_host)
    }

    /// A shared view.
    pub fn view(&self) -> MatrixRef<'_, T> {
        MatrixRef(match &self.0 {
            Storage::Host(matrix) => Shared::Host(matrix.view()),
            Storage::Cuda(matrix) => Shared::Cuda(matrix.gpu(), matrix.view()),
        })
    }

    /// An exclusive view.
    pub fn view_mut(&mut self) -> MatrixMut<'_, T> {
        MatrixMut(match &mut self.0 {
            Storage::Host(matrix) => Exclusive::Host(matrix.view_mut()),
            Storage::Cuda(matrix) => Exclusive::Cuda(matrix.gpu(), matrix.view_mut()),
        })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.view().rows()
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        self.view().cols()
    }

    /// The order of the values in memory.
    pub fn order(&self) -> Order {
        self.view().layout().order()
    }

    /// The values in [`order`](Self::order), if they are on the host.
    pub fn as_slice(&self) -> Option<&[T]> {
        match &self.0 {
            Storage::Host(matrix) => Some(matrix.as_slice()),
            Storage::Cuda(_) => None,
        }
    }

    /// The same, to change.
    pub fn as_mut_slice(&mut self) -> Option<&mut [T]> {
        match &mut self.0 {
            Storage::Host(matrix) => Some(matrix.as_mut_slice()),
            Storage::Cuda(_) => None,
        }
    }

    /// One entry. On a GPU this waits for the stream.
    pub fn get(&self, row: usize, col: usize) -> Result<T> {
        self.view().get(row, col)
    }

    /// A host copy of the values, column after column.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.view().to_vec()
    }

    /// A column-major host copy.
    pub fn to_host(&self) -> Result<Self> {
        self.view().to_host()
    }
}

impl<T: Scalar> MatrixRef<'_, T> {
    /// A column-major host copy.
    pub fn to_host(self) -> Result<Matrix<T>> {
        self.download().map(Matrix::on_host)
    }
}
