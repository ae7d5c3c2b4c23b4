//! Ferrolve's sparse formats, the choice among them, and its direct and iterative solvers, written once over the kernel traits.
//!
//! This crate is internal and changes without notice. Depend on `ferrolve`.
#![forbid(unsafe_code)]

mod analysis;
mod builders;
mod candidate;
pub mod cholesky;
pub mod direct;
mod features;
mod format;
pub mod krylov;
pub mod lu;
mod model;
pub mod nearest;
pub mod ordering;
pub mod precondition;
mod profile;
pub mod qr;
mod repeats;
mod selection;
mod stopwatch;
mod symmetry;
mod tally;
mod trees;
mod tuning;

pub use analysis::{Analysis, Depth};
pub use candidate::{Candidate, Footprint, Offer, Offers};
pub use features::{DiagonalFeatures, Features};
pub use format::Format;
pub use model::{has_model, inputs, moving_seconds, predict};
pub use profile::{KernelEntry, MatrixEntry, Tuned};
pub use selection::{Reason, Request, Selection, Selector, Survey};
pub use stopwatch::Stopwatch;
pub use tuning::{Race, samples};
