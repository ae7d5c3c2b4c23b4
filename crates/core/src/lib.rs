//! Scalars, strided views, errors and the kernel traits that Ferrolve's back ends implement.
//!
//! This crate is internal and changes without notice. Depend on `ferrolve`.

mod csr;
mod error;
mod host;
mod items;
pub mod kernels;
mod layout;
pub mod memory;
mod scalar;
mod segments;
mod view;

pub use csr::Csr;
pub use error::{Error, ErrorKind, Result};
pub use host::HostMatrix;
pub use items::{Arrangement, Items, ItemsMut};
pub use layout::{Layout, Order, Part, Triangle};
pub use scalar::{Dtype, Scalar, c32, c64, reciprocal};
pub use segments::{Dictionary, HACK, Patterns, Remainder, Segments};
pub use view::{Host, View, ViewMut};
