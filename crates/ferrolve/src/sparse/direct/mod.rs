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
mod site;
mod task;

pub use batch::SparseLuBatch;
pub use cholesky::{CholeskyAnalysis, SparseCholesky, SparseCholeskyOptions};
pub use least_squares::{SparseLeastSquares, SparseLeastSquaresOptions};
pub use lu::{LuAnalysis, SparseLuOptions};
pub use lu_factors::SparseLu;
pub use nearest::{Eigenpair, EigenpairOptions};
pub(crate) use operands::{beside, check_rows};
pub use pivots::Pivots;
pub use qr::{QrAnalysis, SparseQr, SparseQrOptions};
pub(crate) use task::Task;
