//! Sparse matrices, and products with them that tune themselves.
//!
//! Make a [`SparseMatrix`], and from it an [`Operator`], which converts it to the [`Format`] that should be
//! the fastest on the device. [`inspect()`] shows how that choice comes about. [Tuning](crate::tuning) is
//! the optional step that fits it to this machine.

mod apply;
mod import;
mod inspect;
mod matrix;
mod operator;
mod options;
mod placement;

pub use ferrolve_sparse::{DiagonalFeatures, Features, Format, Reason};
pub use import::SparseIndex;
pub use inspect::{Estimate, Inspection, inspect};
pub use matrix::SparseMatrix;
pub use operator::Operator;
pub use options::{OperatorOptions, OperatorReport};
