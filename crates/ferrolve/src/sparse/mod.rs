//! Sparse matrices: products that tune themselves, and direct solvers.
//!
//! Make a [`SparseMatrix`], and from it an [`Operator`], which converts it to the [`Format`] that should be
//! the fastest on the device. [`inspect()`] shows how that choice comes about. [Tuning](crate::tuning) is
//! the optional step that fits it to this machine.
//!
//! [`Device::sparse_solve`](crate::Device::sparse_solve) solves a system and checks the answer. To solve many, keep a
//! [`SparseCholesky`], [`SparseLu`] or [`SparseQr`]; the first two take new values on the same pattern. Where factors would
//! be too large, there are the [iterative](crate::iterative) solvers.

mod apply;
mod direct;
mod import;
mod inspect;
mod matrix;
mod operator;
mod options;
mod placement;

pub(crate) use apply::in_columns;
pub use direct::{
    CholeskyAnalysis, Eigenpair, EigenpairOptions, LuAnalysis, Pivots, QrAnalysis, SparseCholesky,
    SparseCholeskyOptions, SparseLeastSquares, SparseLeastSquaresOptions, SparseLu, SparseLuBatch,
    SparseLuOptions, SparseQr, SparseQrOptions,
};
pub(crate) use direct::{Task, beside, check_rows};
pub use ferrolve_sparse::direct::Fill;
pub use ferrolve_sparse::lu::Refactorization;
pub use ferrolve_sparse::ordering::Ordering;
pub use ferrolve_sparse::{DiagonalFeatures, Features, Format, Reason};
pub use import::SparseIndex;
pub use inspect::{Estimate, Inspection, inspect};
pub use matrix::SparseMatrix;
pub use operator::Operator;
pub use options::{OperatorOptions, OperatorReport};

pub use crate::sparse_solve::SparseSolveOptions;
