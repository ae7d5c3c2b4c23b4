//! A = L Lᴴ for a Hermitian positive definite A, and what is done with L.

mod condition;
mod factor;
mod solve;

pub use condition::{Scaling, condition, condition_bound};
pub use factor::{Schedule, check, check_against, check_finite_matrix, factor};
pub use solve::{logdet, solve};
