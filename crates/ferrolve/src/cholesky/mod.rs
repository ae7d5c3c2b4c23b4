//! The Cholesky factorization.

mod batch;
mod batch_checks;
mod factor;
mod factorize;
mod from_host;
mod jitter;
mod options;
mod queue;

pub(crate) use batch::Cut;
pub use batch::{BatchOptions, CholeskyBatch};
pub use batch_checks::BatchSolution;
pub use factor::Cholesky;
pub use factorize::PendingCholesky;
pub(crate) use factorize::{lower_of, order_of};
pub(crate) use from_host::factor_from_host;
pub(crate) use jitter::with_jitter;
pub use options::CholeskyOptions;
pub(crate) use queue::{Queued, factor_lower};
