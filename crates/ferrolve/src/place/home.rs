//! The back ends behind one face: bringing a user's matrix to one, and its results back.

use ferrolve_core::kernels::{
    Backend, Buffer, FrontKernels, Held, JacobiKernels, KrylovKernels, LapackKernels, RefactorKernels,
};
use ferrolve_core::{Host, HostMatrix, Part, View, ViewMut};
use ferrolve_cpu::Cpu;
use ferrolve_cuda::{DeviceMatrix, Gpu, Leaf, OnGpu};
use ferrolve_dense::eigen::{Eigensolver, TwoStage};

use super::eigensolver::ByFaer;
use crate::matrix::{Exclusive, Shared, Storage, with_view};
use crate::profile::Profile;
use crate::{Dtype, Error, Matrix, MatrixMut, MatrixRef, Method, Order, Result, Scalar};

/// Where a matrix is, as a back end sees it.
pub(crate) enum Found<Here, Away> {
    Here(Here),
    OnHost(Away),
}

type FoundShared<'a, T, S> = Found<View<'a, T, S>, View<'a, T>>;
type FoundExclusive<'a, T, S> = Found<ViewMut<'a, T, S>, ViewMut<'a, T>>;

/// A back end, as the public API uses it.
pub(crate) trait Home:
    LapackKernels + JacobiKernels + FrontKernels + RefactorKernels + KrylovKernels + Sized
{
    /// How it finds eigenvalues and singular values.
    type Eigensolver: Eigensolver<Self>;

    /// Its name in reports.
    fn name(&self) -> String;

    /// The same back end, with the block sizes that the user's profile has for this order.
    fn tuned(&self, dtype: Dtype, n: usize) -> Self;

    /// Gets ready for any method but Cholesky, and says in words what will do its arithmetic.
    fn prepare(&self, method: Method, dtype: Dtype) -> Result<&'static str>;

    /// The order from which an LU in single precision saves more than refining a few columns costs.
    fn refines_lu_from(&self) -> usize;

    /// Refuses a matrix that is on a GPU or stream other than this one.
    fn find<'a, T: Scalar>(&self, matrix: MatrixRef<'a, T>) -> Result<FoundShared<'a, T, Self::Space>>;

    fn find_mut<'a, T: Scalar>(&self, matrix: MatrixMut<'a, T>)
    -> Result<FoundExclusive<'a, T, Self::Space>>;

    fn own<T: Scalar>(buffer: Self::Buffer<T>) -> Matrix<T>;

    /// Copies a matrix over a whole buffer of this back end, and allocates nothing.
    fn receive<T: Scalar>(&self, from: MatrixRef<'_, T>, to: &mut Self::Buffer<T>) -> Result<()>;

    /// `part` of the matrix, with no copy if it is here already.
    fn stage<'a, T: Scalar>(&self, matrix: MatrixRef<'a, T>, part: Part) -> Result<Held<'a, T, Self>> {
        Ok(match self.find(matrix)? {
            Found::Here(view) => Held::Borrowed(view),
            Found::OnHost(view) => Held::Owned(self.upload(view, part)?),
        })
    }

    /// The view of a matrix that has to be here.
    fn here<'a, T: Scalar>(&self, matrix: MatrixMut<'a, T>) -> Result<ViewMut<'a, T, Self::Space>> {
        match self.find_mut(matrix)? {
            Found::Here(view) => Ok(view),
            Found::OnHost(_) => Err(Error::invalid(format!("the matrix is not on {}", self.name()))),
        }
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

    /// A result that is on the host, moved to where the input was.
    fn return_to<T: Scalar>(&self, result: HostMatrix<T>, input: MatrixRef<'_, T>) -> Result<Matrix<T>> {
        if input.is_on_host() {
            Ok(Matrix::on_host(result))
        } else {
            self.upload(result.view(), Part::All).map(Self::own)
        }
    }

    /// Copies a matrix of this back end over one of the user's.
    fn write_back<T: Scalar>(&self, from: View<'_, T, Self::Space>, to: MatrixMut<'_, T>) -> Result<()> {
        match self.find_mut(to)? {
            Found::Here(to) => self.copy(from, to, Part::All),
            Found::OnHost(to) => self.download(from, to, Part::All),
        }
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
    type Eigensolver = ByFaer;

    fn name(&self) -> String {
        "cpu".into()
    }

    fn tuned(&self, _: Dtype, _: usize) -> Self {
        Self
    }

    fn prepare(&self, method: Method, _: Dtype) -> Result<&'static str> {
        Ok(match method {
            Method::Ldl | Method::Qr => "panels on faer's products, SIMD",
            Method::Jacobi => "rotations, SIMD",
            _ => Self::KERNELS,
        })
    }

    fn refines_lu_from(&self) -> usize {
        2048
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

    fn receive<T: Scalar>(&self, from: MatrixRef<'_, T>, to: &mut HostMatrix<T>) -> Result<()> {
        MatrixMut(Exclusive::Host(to.view_mut())).copy_part(from, Part::All)
    }
}

impl Home for Gpu {
    type Eigensolver = TwoStage;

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

    fn prepare(&self, method: Method, dtype: Dtype) -> Result<&'static str> {
        let leaf = match method {
            Method::Lu => Leaf::Lu,
            Method::Ldl => Leaf::Ldl,
            Method::Jacobi => return Ok("rotations"),
            Method::Tridiagonal | Method::Svd => self.prepare_eigen(dtype).map(|()| Leaf::Qr)?,
            _ => Leaf::Qr,
        };
        self.prepare_general(leaf, dtype).map(|()| self.product_kernels(dtype))
    }

    /// The panels take as long in either type, so with fast FP64 the products have to outweigh them.
    fn refines_lu_from(&self) -> usize {
        if self.properties().fp64_slowdown <= 2 { 6144 } else { 2048 }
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

    fn receive<T: Scalar>(&self, from: MatrixRef<'_, T>, to: &mut DeviceMatrix<T>) -> Result<()> {
        match self.find(from)? {
            Found::Here(from) => self.copy(from, to.view_mut(), Part::All),
            Found::OnHost(from) => self.upload_into(from, to.view_mut(), Part::All),
        }
    }
}

impl<T: Scalar> MatrixMut<'_, T> {
    /// Copies a matrix of the same shape, from and to the host or a GPU.
    pub fn copy_from<'b>(&mut self, from: impl Into<MatrixRef<'b, T>>) -> Result<()> {
        let from = from.into();
        let [to_shape, from_shape] = [self.view(), from].map(|matrix| (matrix.rows(), matrix.cols()));
        if to_shape != from_shape {
            return Err(Error::invalid(format!(
                "copy_from: the shapes differ: {from_shape:?} into {to_shape:?}"
            )));
        }
        self.copy_part(from, Part::All)
    }

    pub(crate) fn copy_part(&mut self, from: MatrixRef<'_, T>, part: Part) -> Result<()> {
        match self.view_mut().0 {
            Exclusive::Host(to) => with_view!(from, |kernels, from| kernels.download(from, to, part)),
            Exclusive::Cuda(gpu, to) => gpu.copy(gpu.stage(from, part)?.view(), to, part),
        }
    }
}
