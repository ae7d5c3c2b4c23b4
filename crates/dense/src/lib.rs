//! Ferrolve's dense algorithms, each written once over the kernel traits.
//!
//! This crate is internal and changes without notice. Depend on `ferrolve`.
#![forbid(unsafe_code)]

pub mod accuracy;
pub mod cholesky;
pub mod hermitian;
mod norm;
pub mod refine;
pub mod triangular;
