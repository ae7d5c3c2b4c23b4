//! Scalars, strided views, errors and the kernel traits that Ferrolve's back ends implement.
//!
//! This crate is internal and changes without notice. Depend on `ferrolve`.

mod csr;
mod error;
mod foreign;
mod fronts;
mod host;
mod items;
pub mod kernels;
mod layout;
mod lu_pattern;
mod lu_schedule;
pub mod memory;
pub mod pass;
mod scalar;
mod segments;
mod view;

pub use csr::Csr;
pub use error::{Error, ErrorKind, Result, not_finite_at};
pub use foreign::{Integers, Scattered};
pub use fronts::{Front, Fronts, Levels, Target};
pub use host::HostMatrix;
pub use items::{Arrangement, Items, ItemsMut};
pub use layout::{Layout, Order, Part, Triangle, pieces};
pub use lu_pattern::{LuColumn, LuInput, LuPattern, Witness};
pub use lu_schedule::{Step, Substitution, Term};
pub use scalar::{Dtype, Scalar, c32, c64, cheap_size, quotient, reciprocal};
pub use segments::{Dictionary, HACK, Patterns, Remainder, Segments};
pub use view::{Host, View, ViewMut};
