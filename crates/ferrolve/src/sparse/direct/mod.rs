//! The sparse direct solvers.

mod batch;
mod cholesky;
mod least_squares;
mod lu;
mod lu_factors;
mod nearest;
mod operands;
mod pivots;
mod qr;
mod solve;

pub use batch::SparseLuBatch;
pub use cholesky::{CholeskyAnalysis, SparseCholesky, SparseCholeskyOptions};
use ferrolve_cuda::Gpu;
pub use least_squares::{SparseLeastSquares, SparseLeastSquaresOptions};
pub use lu::{LuAnalysis, SparseLuOptions};
pub use lu_factors::SparseLu;
pub use nearest::{Eigenpair, EigenpairOptions};
pub use pivots::Pivots;
pub use qr::{QrAnalysis, SparseQr, SparseQrOptions};
pub use solve::SparseSolveOptions;

use super::{Fill, SparseMatrix};
use crate::place::{Home, Place, with_kernels};
use crate::{Device, Method, Precision, Report};

/// `Device::auto()` keeps a sparse factorization on the CPU, unless the matrix or an `operand` came from a GPU.
fn place<T>(device: &Device, a: &SparseMatrix<T>, operand: Option<Gpu>) -> Place {
    device.place_or_cpu(a.origin.as_ref().and_then(Device::gpu).or(operand))
}

/// Begins the report of sparse factors.
fn begin(place: Place, method: Method, fill: Fill) -> Report {
    let kernels = match (method, place) {
        (Method::Lu, Place::Cpu) => "sparse columns",
        (Method::Lu, Place::Cuda(_)) => "sparse columns, with pivots chosen on the host",
        (_, Place::Cpu) => "sparse fronts, SIMD",
        (_, Place::Cuda(_)) => "sparse fronts, batched by level",
    };
    let device = with_kernels!(place, |kernels| kernels.name());
    Report { method, fill: Some(fill), ..Report::new(device, Precision::Full, kernels) }
}
