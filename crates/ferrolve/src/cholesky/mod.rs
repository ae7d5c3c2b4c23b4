//! The Cholesky factorization.

mod factor;
mod factorize;

pub use factor::Cholesky;
pub use factorize::{CholeskyOptions, PendingCholesky};
pub(crate) use factorize::{factor_lower, lower_of, order_of};
