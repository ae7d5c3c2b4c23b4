//! A = L Lᴴ for a Hermitian positive definite A, and what is done with L.

mod batch;
mod blocks;
mod breakdown;
mod condition;
mod factor;
mod hybrid;
mod inverse;
mod jitter;
mod solve;
mod streamed;

pub use batch::{factor_items, solve_items};
pub use blocks::{BlockStatuses, solve_below, subtract};
pub use breakdown::{check, check_against, check_finite_matrix, explain};
pub use condition::{Scaling, condition, condition_bound};
pub(crate) use factor::overwrite;
pub use factor::{Schedule, factor};
pub use hybrid::{Hybrid, Step, Team};
pub use inverse::{inverse, inverse_diagonal};
pub use jitter::raise_diagonal;
pub use solve::{logdet, logdet_of_diagonal, solve};
pub use streamed::{OnHost, Rooms, out_of_core, streamed};
