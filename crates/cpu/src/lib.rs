//! Ferrolve's kernel traits on the CPU, on faer's dense kernels and on pulp.
//!
//! This crate is internal and changes without notice. Depend on `ferrolve`.

mod batch;
mod bridge;
mod cholesky;
mod eigen;
mod fronts;
mod general;
mod hermitian;
mod jacobi;
mod krylov;
mod lanes;
mod lapack;
mod ldl;
mod lu;
mod product;
mod qr;
mod refactor;
mod simd;
mod singular;
mod spmv;
mod strips;
mod triangular;
mod underflow;

pub use eigen::{Reflectors, tridiagonal_pairs};
use ferrolve_core::kernels::{Backend, ParcelKernels};
use ferrolve_core::{Host, HostMatrix, Order, Part, Result, Scalar, View, ViewMut};
pub use general::is_surely_finite;
pub use singular::{Singular, left_singular};

/// The CPU, with the threads of the current rayon pool.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cpu;

impl Cpu {
    /// What does the arithmetic of most dense work, in words.
    pub const KERNELS: &str = "faer, SIMD";

    /// How many threads a large job uses.
    pub fn threads(self) -> usize {
        rayon::current_num_threads()
    }
}

impl Backend for Cpu {
    type Space = Host;
    type Buffer<T: Scalar> = HostMatrix<T>;

    fn allocate<T: Scalar>(&self, rows: usize, cols: usize, order: Order) -> Result<HostMatrix<T>> {
        HostMatrix::zeros(rows, cols, order)
    }

    fn zeros<T: Scalar>(&self, rows: usize, cols: usize, order: Order) -> Result<HostMatrix<T>> {
        HostMatrix::zeros(rows, cols, order)
    }

    fn copy<T: Scalar>(&self, from: View<'_, T>, mut to: ViewMut<'_, T>, part: Part) -> Result<()> {
        to.copy_from(from, part);
        Ok(())
    }

    fn upload<T: Scalar>(&self, from: View<'_, T>, part: Part) -> Result<HostMatrix<T>> {
        self.duplicate(from, part, from.layout().order())
    }

    fn download<T: Scalar>(&self, from: View<'_, T>, to: ViewMut<'_, T>, part: Part) -> Result<()> {
        self.copy(from, to, part)
    }
}

impl ParcelKernels for Cpu {
    type Parcel<T: Scalar> = HostMatrix<T>;

    fn parcel<T: Scalar>(&self, len: usize, _: bool) -> Result<HostMatrix<T>> {
        self.allocate(len, 1, Order::ColumnMajor)
    }
}
