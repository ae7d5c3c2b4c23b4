//! The back ends behind one face: bringing a user's matrix to one, and its results back.

use ferrolve_core::kernels::{Backend, BatchKernels, Buffer, DenseKernels};
use ferrolve_core::{Host, HostMatrix, Part, View, ViewMut};
use ferrolve_cpu::Cpu;
use ferrolve_cuda::{DeviceMatrix, Gpu, OnGpu};

use crate::matrix::{Exclusive, Shared, Storage};
use crate::tuning::Profile;
use crate::{Dtype, Error, Matrix, MatrixMut, MatrixRef, Order, Result, Scalar};

/// Where one operation runs.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Place {
    Cpu,
    Cuda(Gpu),
}

/// Evaluates the body with the back end of a `Place`.
macro_rules! with_kernels {
    ($place:expr, |$kernels:ident| $body:expr) => {
        match $place {
            $crate::place::Place::Cpu => {
                let $kernels = ferrolve_cpu::Cpu;
                $body
            }
            $crate::place::Place::Cuda($kernels) => $body,
        }
    };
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

pub(crate) use {with_kernels, with_view};

/// Where a matrix is, as a back end sees it.
pub(crate) enum Found<Here, Away> {
    Here(Here),
    OnHost(Away),
}

type FoundShared<'a, T, S> = Found<View<'a, T, S>, View<'a, T>>;
type FoundExclusive<'a, T, S> = Found<ViewMut<'a, T, S>, ViewMut<'a, T>>;

/// A matrix that a back end can read: the user's own, or an uploaded copy.
pub(crate) enum Staged<'a, T: Scalar, K: Backend> {
    Borrowed(View<'a, T, K::Space>),
    Uploaded(K::Buffer<T>),
}

impl<T: Scalar, K: Backend> Staged<'_, T, K> {
    pub fn view(&self) -> View<'_, T, K::Space> {
        match self {
            Self::Borrowed(view) => *view,
            Self::Uploaded(buffer) => buffer.view(),
        }
    }
}

/// A back end, as the public API uses it.
pub(crate) trait Home: DenseKernels + BatchKernels + Sized {
    /// Its name in reports.
    fn name(&self) -> String;

    /// The same back end, with the block sizes that the user's profile has for this order.
    fn tuned(&self, dtype: Dtype, n: usize) -> Self;

    /// Refuses a matrix that is on a GPU or stream other than this one.
    fn find<'a, T: Scalar>(&self, matrix: MatrixRef<'a, T>) -> Result<FoundShared<'a, T, Self::Space>>;

    fn find_mut<'a, T: Scalar>(&self, matrix: MatrixMut<'a, T>)
    -> Result<FoundExclusive<'a, T, Self::Space>>;

    fn own<T: Scalar>(buffer: Self::Buffer<T>) -> Matrix<T>;

    /// `part` of the matrix, with no copy if it is here already.
    fn stage<'a, T: Scalar>(&self, matrix: MatrixRef<'a, T>, part: Part) -> Result<Staged<'a, T, Self>> {
        Ok(match self.find(matrix)? {
            Found::Here(view) => Staged::Borrowed(view),
            Found::OnHost(view) => Staged::Uploaded(self.upload(view, part)?),
        })
    }

    /// A copy of `part` of the matrix, to overwrite.
    fn working_copy<T: Scalar>(&self, matrix: MatrixRef<'_, T>, part: Part) -> Result<Self::Buffer<T>> {
        match self.find(matrix)? {
            Found::Here(view) => self.duplicate(view, part, Order::ColumnMajor),
            Found::OnHost(view) => self.upload(view, part),
        }
    }

    /// A result, moved to where the input was.
    fn deliver<T: Scalar>(&self, result: Self::Buffer<T>, input: MatrixRef<'_, T>) -> Result<Matrix<T>> {
        self.hand_over(result, input.is_on_host())
    }

    /// A result, moved to the host or left here.
    fn hand_over<T: Scalar>(&self, result: Self::Buffer<T>, to_host: bool) -> Result<Matrix<T>> {
        let result = Self::own(result);
        if !to_host || result.view().is_on_host() {
            return Ok(result);
        }
        result.to_host()
    }

    /// Works on a matrix in place, by way of a copy if it is not here.
    fn change<T: Scalar>(
        &self,
        matrix: MatrixMut<'_, T>,
        work: impl FnOnce(ViewMut<'_, T, Self::Space>) -> Result<()>,
    ) -> Result<()> {
        match self.find_mut(matrix)? {
            Found::Here(view) => work(view),
            Found::OnHost(view) => {
                let mut copy = self.upload(view.view(), Part::All)?;
                work(copy.view_mut())?;
                self.download(copy.view(), view, Part::All)
            }
        }
    }
}

fn elsewhere(matrix: Gpu, work: &str) -> Error {
    Error::invalid(format!(
        "the matrix is on {matrix:?}, but the work is on {work}; use the device and stream that it was made on, \
         or go through `to_host`"
    ))
}

impl Home for Cpu {
    fn name(&self) -> String {
        "cpu".into()
    }

    fn tuned(&self, _: Dtype, _: usize) -> Self {
        Self
    }

    fn find<'a, T: Scalar>(&self, matrix: MatrixRef<'a, T>) -> Result<FoundShared<'a, T, Host>> {
        match matrix.0 {
            Shared::Host(view) => Ok(Found::Here(view)),
            Shared::Cuda(gpu, _) => Err(elsewhere(gpu, "the cpu")),
        }
    }

    fn find_mut<'a, T: Scalar>(&self, matrix: MatrixMut<'a, T>) -> Result<FoundExclusive<'a, T, Host>> {
        match matrix.0 {
            Exclusive::Host(view) => Ok(Found::Here(view)),
            Exclusive::Cuda(gpu, _) => Err(elsewhere(gpu, "the cpu")),
        }
    }

    fn own<T: Scalar>(buffer: HostMatrix<T>) -> Matrix<T> {
        Matrix::on_host(buffer)
    }
}

impl Home for Gpu {
    fn name(&self) -> String {
        format!("{self:?}")
    }

    fn tuned(&self, dtype: Dtype, n: usize) -> Self {
        let mut gpu = *self;
        if let Some(sizes) = Profile::user().blocks(self).and_then(|blocks| blocks.near(dtype, n)) {
            gpu.profile.set_panel(dtype, sizes.panel);
            (gpu.profile.leaf_rows, gpu.profile.block_columns) = (sizes.leaf, Some(sizes.block));
        }
        gpu
    }

    fn find<'a, T: Scalar>(&self, matrix: MatrixRef<'a, T>) -> Result<FoundShared<'a, T, OnGpu>> {
        match matrix.0 {
            Shared::Host(view) => Ok(Found::OnHost(view)),
            Shared::Cuda(gpu, view) if self.shares_stream_with(&gpu) => Ok(Found::Here(view)),
            Shared::Cuda(gpu, _) => Err(elsewhere(gpu, "another GPU or stream")),
        }
    }

    fn find_mut<'a, T: Scalar>(&self, matrix: MatrixMut<'a, T>) -> Result<FoundExclusive<'a, T, OnGpu>> {
        self.find(matrix.view())?;
        Ok(match matrix.0 {
            Exclusive::Host(view) => Found::OnHost(view),
            Exclusive::Cuda(_, view) => Found::Here(view),
        })
    }

    fn own<T: Scalar>(buffer: DeviceMatrix<T>) -> Matrix<T> {
        Matrix(Storage::Cuda(buffer))
    }
}
