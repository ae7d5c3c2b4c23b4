//! Linear solvers for NVIDIA GPUs and CPUs.
//!
//! Building needs no CUDA toolkit, and one binary runs with or without a GPU. Start from a [`Device`]:
//!
//! ```
//! use ferrolve::Device;
//!
//! let a = [[4.0, 2.0], [2.0, 10.0]];
//! let factor = Device::auto().cholesky(&a)?;
//! assert_eq!(factor.solve(&[8.0, 22.0])?.to_vec()?, [1.0, 2.0]);
//! assert!((factor.logdet()? - 36f64.ln()).abs() < 1e-14);
//! # Ok::<(), ferrolve::Error>(())
//! ```
//!
//! There are two tiers. [`Device::solve`] checks its input and its answer, and returns a [`Report`]. The
//! methods of a factor such as [`Cholesky`] are lean: on a GPU they only queue work.
//!
//! Matrices go in as anything that converts to a [`MatrixRef`]: a [`Matrix`], a slice, an array of rows, a
//! faer 0.24 matrix, or borrowed device memory. None of these conversions copies. Results come back where the
//! input was, on the host or on the device.
//!
//! A [`SparseMatrix`] becomes an [`Operator`], which picks the fastest way to multiply by it.
//! [`Device::sparse_solve`] solves with one, the [`sparse`] module has its factors, and [`iterative`] has CG,
//! BiCGStab, GMRES and their preconditioners.
//!
//! A method such as [`Device::lu`] has a twin, [`lu_with`](Device::lu_with), that takes options. Every failure is an
//! [`Error`], with a [kind](ErrorKind) to match on. Items that this documentation hides are no part of the API.

mod cholesky;
#[doc(hidden)]
pub mod compat;
mod cost;
mod device;
mod environment;
mod foreign;
mod general;
#[doc(hidden)]
pub mod inside;
pub mod io;
pub mod iterative;
mod matrix;
mod place;
mod profile;
mod refine;
mod report;
mod solution;
mod solve;
pub mod sparse;
mod sparse_solve;
mod spectral;
pub mod tuning;
mod workspace;

pub use cholesky::{BatchOptions, BatchSolution, Cholesky, CholeskyBatch, CholeskyOptions, PendingCholesky};
pub use device::Device;
pub use environment::{Environment, GpuInfo, NvrtcInfo};
pub use ferrolve_core::kernels::{Precision, Symmetry};
pub use ferrolve_core::{Dtype, Error, ErrorKind, Order, Result, Scalar, Triangle, c32, c64};
pub use ferrolve_dense::eigen::jacobi::JacobiConvergence;
pub use ferrolve_dense::general::Determinant;
pub use ferrolve_dense::ldl::Inertia;
pub use general::{
    Fit, FitOptions, Ldl, LdlOptions, LeastSquares, LeastSquaresOptions, Lu, LuOptions, Qr, QrOptions,
};
pub use matrix::{Matrix, MatrixMut, MatrixRef};
pub use refine::Refine;
pub use report::{CheapFactor, Method, Refinement, Report, Schedule, Warning};
pub use solution::Solution;
pub use solve::SolveOptions;
pub use sparse::{Operator, OperatorOptions, SparseCholesky, SparseLu, SparseMatrix, SparseQr};
pub use spectral::{Eigh, EighBatch, EighOptions, JacobiOptions, Svd, SvdOptions};
pub use workspace::Workspace;

/// The manual's snippets run as doctests.
#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
struct Readme;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/sparse.md")]
struct SparseManual;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/sparse-direct.md")]
struct SparseDirectManual;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/iterative.md")]
struct IterativeManual;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/general.md")]
struct GeneralManual;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/eigen.md")]
struct EigenManual;
