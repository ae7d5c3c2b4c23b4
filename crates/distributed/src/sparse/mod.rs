//! A sparse matrix whose rows are dealt out in one run to each rank, and the iterative solvers' team.

mod crew;
mod halo;
mod measure;
mod split;

pub use crew::Crew;
pub use halo::Halo;
pub use measure::{backward_error, check_finite, check_hermitian, row_norms};
pub use split::{Border, Split, even_rows};
