//! The public API, used as a caller would use it.

mod batch;
mod checked_solve;
mod collection;
mod device;
mod factor;
mod interop;
mod matrix;
mod options;
pub mod support;
mod traits;
