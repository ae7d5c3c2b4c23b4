//! What a back end offers to the algorithms: one small trait per family.
//!
//! Operations are ordered as they are called, but need not be over when they return. Only those that
//! hand data to the host wait. Shapes are the caller's to check: a mismatch is a bug, and may panic.

mod backend;
mod cholesky;
mod spmv;
mod triangular;

pub use backend::{Backend, Buffer};
pub use cholesky::{Breakdown, CholeskyKernels, CholeskyPlan, Precision, Status, Tiles};
pub use spmv::{Hardware, Mirror, Product, SpmvKernels, Storage, Values};
pub use triangular::{Measure, TriangularKernels, Update};
