//! A = L Lᴴ for a Hermitian positive definite A, and what is done with L.

mod condition;
mod factor;
mod solve;

pub use condition::{Scaling, condition, condition_bound};
pub use factor::{Schedule, check, factor};
pub use solve::{logdet, solve};
