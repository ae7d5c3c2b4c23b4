//! Views of matrices that someone else owns.

use std::ops::Range;

use ferrolve_core::kernels::Backend;
use ferrolve_core::{HostMatrix, Layout, View, ViewMut};
use ferrolve_cuda::{Gpu, OnGpu};

use crate::{Error, Order, Result, Scalar};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Shared<'a, T> {
    Host(View<'a, T>),
    Cuda(Gpu, View<'a, T, OnGpu>),
}

#[derive(Debug)]
pub(crate) enum Exclusive<'a, T> {
    Host(ViewMut<'a, T>),
    Cuda(Gpu, ViewMut<'a, T, OnGpu>),
}

/// Evaluates the body with the back end that a `MatrixRef` lives on, and its view there.
macro_rules! with_view {
    ($matrix:expr, |$kernels:pat_param, $view:ident| $body:expr) => {
        match $matrix.0 {
            $crate::matrix::Shared::Host($view) => {
                let $kernels = ferrolve_cpu::Cpu;
                $body
            }
            $crate::matrix::Shared::Cuda($kernels, $view) => $body,
        }
    };
}

pub(crate) use with_view;

/// A shared view of a matrix on the host or on a GPU, with any strides.
///
/// ```
/// use ferrolve::MatrixRef;
///
/// // The top 2 x 2 of a column-major array with a leading dimension of 3.
/// let a = MatrixRef::from_strided(&[1.0, 2.0, 0.0, 3.0, 4.0, 0.0], (2, 2), (1, 3))?;
/// assert_eq!(a.transposed().to_vec()?, [1.0, 3.0, 2.0, 4.0]);
/// # Ok::<(), ferrolve::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct MatrixRef<'a, T>(pub(crate) Shared<'a, T>);

/// An exclusive view of a matrix on the host or on a GPU, with any strides.
///
/// ```
/// use ferrolve::{MatrixMut, Order};
///
/// let mut values = [0.0; 4];
/// let a = MatrixMut::from_slice(&mut values, 2, 2, Order::RowMajor)?;
/// assert_eq!((a.rows(), a.cols()), (2, 2));
/// a.block(0..2, 1..2)?.copy_from(&[1.0, 2.0])?;
/// assert_eq!(values, [0.0, 1.0, 0.0, 2.0]);
/// # Ok::<(), ferrolve::Error>(())
/// ```
#[derive(Debug)]
pub struct MatrixMut<'a, T>(pub(crate) Exclusive<'a, T>);

pub(crate) fn layout((rows, cols): (usize, usize), (row_stride, col_stride): (isize, isize)) -> Layout {
    Layout { rows, cols, row_stride, col_stride }
}

fn check_block(layout: Layout, rows: &Range<usize>, cols: &Range<usize>) -> Result<()> {
    if rows.start <= rows.end && rows.end <= layout.rows && cols.start <= cols.end && cols.end <= layout.cols
    {
        return Ok(());
    }
    Err(Error::invalid(format!("rows {rows:?} and columns {cols:?} are not inside {layout}")))
}

/// Applies the same relabelling to either kind of view.
macro_rules! relabel {
    ($kind:ident, $from:expr, $view:ident => $new:expr) => {
        match $from {
            $kind::Host($view) => $kind::Host($new),
            $kind::Cuda(gpu, $view) => $kind::Cuda(gpu.to_owned(), $new),
        }
    };
}

impl<'a, T: Scalar> MatrixRef<'a, T> {
    /// The leading `rows * cols` values of a slice.
    pub fn from_slice(values: &'a [T], rows: usize, cols: usize, order: Order) -> Result<Self> {
        Ok(Self(Shared::Host(View::new(values, Layout::contiguous(rows, cols, order))?)))
    }

    /// The matrix of this shape whose entry (i, j) is `values[i * strides.0 + j * strides.1]`.
    pub fn from_strided(values: &'a [T], shape: (usize, usize), strides: (isize, isize)) -> Result<Self> {
        Ok(Self(Shared::Host(View::new(values, layout(shape, strides))?)))
    }

    pub(crate) fn layout(self) -> Layout {
        with_view!(self, |_, view| view.layout())
    }

    /// The number of rows.
    pub fn rows(self) -> usize {
        self.layout().rows
    }

    /// The number of columns.
    pub fn cols(self) -> usize {
        self.layout().cols
    }

    /// Elements from one row to the next, and from one column to the next.
    pub fn strides(self) -> (isize, isize) {
        (self.layout().row_stride, self.layout().col_stride)
    }

    /// Whether the entries are in host memory.
    pub fn is_on_host(self) -> bool {
        self.gpu().is_none()
    }

    pub(crate) fn gpu(self) -> Option<Gpu> {
        match self.0 {
            Shared::Host(_) => None,
            Shared::Cuda(gpu, _) => Some(gpu),
        }
    }

    /// The address of entry (0, 0), which is a device address on a GPU.
    pub fn as_ptr(self) -> *const T {
        with_view!(self, |_, view| view.origin())
    }

    /// The entries, if this is one contiguous column on the host.
    pub fn as_slice(self) -> Option<&'a [T]> {
        match self.0 {
            Shared::Host(view) if view.is_column_of(view.rows()) => Some(view.into_slice()),
            _ => None,
        }
    }

    /// The transpose, without a copy.
    pub fn transposed(self) -> Self {
        Self(relabel!(Shared, self.0, view => view.transposed()))
    }

    /// Public views are never conjugated: this one must not reach the user.
    pub(crate) fn adjoint(self) -> Self {
        Self(relabel!(Shared, self.0, view => view.adjoint()))
    }

    pub(crate) fn diagonal(self) -> Self {
        Self(relabel!(Shared, self.0, view => view.diagonal()))
    }

    /// A submatrix, without a copy.
    pub fn block(self, rows: Range<usize>, cols: Range<usize>) -> Result<Self> {
        check_block(self.layout(), &rows, &cols)?;
        Ok(Self(relabel!(Shared, self.0, view => view.block(rows, cols))))
    }

    /// One entry. On a GPU this waits for the stream.
    pub fn get(self, row: usize, col: usize) -> Result<T> {
        match self.block(row..row.saturating_add(1), col..col.saturating_add(1))? {
            Self(Shared::Host(entry)) if !entry.layout().is_empty() => Ok(entry.at(0, 0)),
            entry => entry
                .to_vec()?
                .pop()
                .ok_or_else(|| Error::invalid(format!("there is no entry ({row}, {col})"))),
        }
    }

    pub(crate) fn download(self) -> Result<HostMatrix<T>> {
        with_view!(self, |kernels, view| kernels.to_host(view))
    }

    /// A host copy of the values, column after column.
    pub fn to_vec(self) -> Result<Vec<T>> {
        self.download().map(HostMatrix::into_vec)
    }
}

impl<'a, T: Scalar> MatrixMut<'a, T> {
    /// The leading `rows * cols` values of a slice.
    pub fn from_slice(values: &'a mut [T], rows: usize, cols: usize, order: Order) -> Result<Self> {
        Ok(Self(Exclusive::Host(ViewMut::new(values, Layout::contiguous(rows, cols, order))?)))
    }

    /// The matrix of this shape whose entry (i, j) is `values[i * strides.0 + j * strides.1]`.
    pub fn from_strided(values: &'a mut [T], shape: (usize, usize), strides: (isize, isize)) -> Result<Self> {
        Ok(Self(Exclusive::Host(ViewMut::new(values, layout(shape, strides))?)))
    }

    /// A shared view, for as long as this one is borrowed.
    pub fn view(&self) -> MatrixRef<'_, T> {
        MatrixRef(match &self.0 {
            Exclusive::Host(view) => Shared::Host(view.view()),
            Exclusive::Cuda(gpu, view) => Shared::Cuda(*gpu, view.view()),
        })
    }

    pub(crate) fn into_view(self) -> MatrixRef<'a, T> {
        MatrixRef(match self.0 {
            Exclusive::Host(view) => Shared::Host(view.into_view()),
            Exclusive::Cuda(gpu, view) => Shared::Cuda(gpu, view.into_view()),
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

    /// The same view, for a shorter time.
    pub fn view_mut(&mut self) -> MatrixMut<'_, T> {
        MatrixMut(relabel!(Exclusive, &mut self.0, view => view.reborrow()))
    }

    /// The address of entry (0, 0), which is a device address on a GPU.
    pub fn as_mut_ptr(&mut self) -> *mut T {
        self.view().as_ptr().cast_mut()
    }

    /// The entries, if this is one contiguous column on the host.
    pub fn as_mut_slice(&mut self) -> Option<&mut [T]> {
        match &mut self.0 {
            Exclusive::Host(view) if view.view().is_column_of(view.rows()) => {
                Some(view.reborrow().into_slice())
            }
            _ => None,
        }
    }

    /// The transpose, without a copy.
    pub fn transposed(self) -> Self {
        Self(relabel!(Exclusive, self.0, view => view.transposed()))
    }

    /// A submatrix, without a copy.
    pub fn block(self, rows: Range<usize>, cols: Range<usize>) -> Result<Self> {
        check_block(self.view().layout(), &rows, &cols)?;
        Ok(Self(relabel!(Exclusive, self.0, view => view.block(rows, cols))))
    }

    pub(crate) fn diagonal(self) -> Self {
        Self(relabel!(Exclusive, self.0, view => view.diagonal()))
    }
}

/// Works on the matrix itself if it is on the host, and otherwise on a copy.
pub(crate) fn on_host<T: Scalar, R>(
    matrix: MatrixRef<'_, T>,
    work: impl FnOnce(View<'_, T>) -> Result<R>,
) -> Result<R> {
    match matrix.0 {
        Shared::Host(view) => work(view),
        Shared::Cuda(..) => work(matrix.download()?.view()),
    }
}
