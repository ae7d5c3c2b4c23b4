//! Ferrolve's sparse formats, and the choice among them, written once over the kernel traits.
//!
//! This crate is internal and changes without notice. Depend on `ferrolve`.
#![forbid(unsafe_code)]

mod analysis;
mod builders;
mod candidate;
mod features;
mod format;
mod model;
mod repeats;
mod symmetry;

pub use analysis::{Analysis, Depth};
pub use candidate::{Candidate, Footprint};
pub use features::{DiagonalFeatures, Features};
pub use format::Format;
pub use model::{has_model, predict};
