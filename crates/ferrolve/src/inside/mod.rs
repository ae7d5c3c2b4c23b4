//! What the command and the MPI front end need beyond the public API.
//!
//! This module is internal and changes without notice.

pub mod ones;
mod triangle;

use std::ops::Range;
use std::sync::Arc;

use ferrolve_core::kernels::{Backend, Held};
use ferrolve_core::{Part, View, ViewMut};
use ferrolve_cpu::Cpu;
use ferrolve_cuda::Gpu;
use ferrolve_dense::accuracy::Quality;

pub use self::triangle::make_hermitian;
use crate::iterative::{Iterates, Team};
use crate::place::Home;
use crate::sparse::SparseSolveOptions;
pub use crate::sparse_solve::Subject;
use crate::{
    Device, Dtype, Matrix, MatrixMut, MatrixRef, Method, OperatorOptions, Precision, Report, Result, Scalar,
    Solution, SolveOptions, SparseMatrix, Triangle,
};

/// A back end, and the way between its views and the public ones.
pub trait Bridge: Backend + Sized {
    /// The matrix with contiguous columns, and with no copy if it is here and has them.
    fn columns<'a, T: Scalar>(&self, matrix: MatrixRef<'a, T>) -> Result<Held<'a, T, Self>>;
    /// The same, however it is laid out.
    fn held<'a, T: Scalar>(&self, matrix: MatrixRef<'a, T>) -> Result<Held<'a, T, Self>>;
    /// The view of a matrix that has to be here.
    fn view_of<'a, T: Scalar>(&self, matrix: MatrixMut<'a, T>) -> Result<ViewMut<'a, T, Self::Space>>;
    /// Views, as users see them.
    fn public<'a, T: Scalar>(&self, view: View<'a, T, Self::Space>) -> MatrixRef<'a, T>;
    /// The same for an exclusive one.
    fn public_mut<'a, T: Scalar>(&self, view: ViewMut<'a, T, Self::Space>) -> MatrixMut<'a, T>;
    /// The same for a buffer.
    fn owned<T: Scalar>(buffer: Self::Buffer<T>) -> Matrix<T>;
}

macro_rules! bridges {
    ($($kernels:ty),+) => {$(
        impl Bridge for $kernels {
            fn columns<'a, T: Scalar>(&self, matrix: MatrixRef<'a, T>) -> Result<Held<'a, T, Self>> {
                crate::sparse::in_columns(self, matrix)
            }

            fn held<'a, T: Scalar>(&self, matrix: MatrixRef<'a, T>) -> Result<Held<'a, T, Self>> {
                self.stage(matrix, Part::All)
            }

            fn view_of<'a, T: Scalar>(&self, matrix: MatrixMut<'a, T>) -> Result<ViewMut<'a, T, Self::Space>> {
                self.here(matrix)
            }

            fn public<'a, T: Scalar>(&self, view: View<'a, T, Self::Space>) -> MatrixRef<'a, T> {
                self.lend(view)
            }

            fn public_mut<'a, T: Scalar>(&self, view: ViewMut<'a, T, Self::Space>) -> MatrixMut<'a, T> {
                self.lend_mut(view)
            }

            fn owned<T: Scalar>(buffer: Self::Buffer<T>) -> Matrix<T> {
                Self::own(buffer)
            }
        }
    )+};
}
bridges!(Cpu, Gpu);

/// The GPU that was asked for, if one was.
pub fn gpu_of(device: &Device) -> Option<Gpu> {
    device.gpu()
}

/// What a file's reader knows of it.
pub fn source_of(source: crate::io::Source) -> ferrolve_io::Source {
    source.0
}

/// Whether a part of it can be read without the rest.
pub fn reads_in_parts(source: &crate::io::Source) -> bool {
    source.0.reads_in_parts()
}

/// The arrays of a sparse matrix.
pub fn csr_of<T: Scalar>(matrix: &SparseMatrix<T>) -> &ferrolve_core::Csr<T> {
    &matrix.csr
}

/// The way back.
pub fn sparse_matrix<T: Scalar>(csr: ferrolve_core::Csr<T>) -> SparseMatrix<T> {
    SparseMatrix::new(csr)
}

/// Some rows of a sparse matrix.
pub fn rows_of<T: Scalar>(matrix: SparseMatrix<T>, rows: Range<usize>) -> Result<SparseMatrix<T>> {
    ferrolve_io::cut_rows(Arc::unwrap_or_clone(matrix.csr), rows).map(SparseMatrix::new)
}

/// A team, as an operator hands it to the solvers.
pub fn team(team: &dyn ferrolve_sparse::krylov::Team) -> Team<'_> {
    Team(team)
}

/// The method, the triangle, and whether to add jitter.
pub fn choices_of(options: &SolveOptions) -> (Option<Method>, Option<Triangle>, bool) {
    (options.method, options.triangle, options.jitter)
}

/// That of a checked solve by Cholesky, with this scaled condition.
pub fn report(device: &Device, dtype: Dtype, quality: Quality, condition: f64) -> Report {
    let kernels = device.gpu().map_or(Cpu::KERNELS, |gpu| gpu.product_kernels(dtype));
    let mut report = Report::new(device.to_string(), Precision::Full, kernels);
    report.backward_error = Some(quality.backward_error);
    report.judge(dtype, condition, quality.magnification);
    report
}

/// Both together.
pub fn solution<T>(x: Matrix<T>, report: Report) -> Solution<T> {
    Solution { x, report }
}

/// Whether the operator is to be Aᴴ.
pub fn is_adjoint(options: &OperatorOptions) -> bool {
    options.adjoint
}

/// The method that is insisted on, if any.
pub fn method_of(options: &SparseSolveOptions) -> Option<Method> {
    options.method
}

/// All that decides what an iterative solve tries.
pub fn describe(options: &SparseSolveOptions) -> String {
    format!("{:?}", (options.method, options.preconditioner, options.limits))
}
