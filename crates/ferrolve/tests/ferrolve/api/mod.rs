//! The public API, used as a caller would use it.

mod checked_solve;
mod collection;
mod device;
mod factor;
mod interop;
mod matrix;
pub mod support;
