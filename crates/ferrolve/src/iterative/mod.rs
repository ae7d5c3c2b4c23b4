//! Iterative solvers: [`cg`], [`bicgstab`] and [`gmres`].
//!
//! They take an [`Operator`](crate::Operator), or any [`LinearOperator`] of your own, and run on its device. A
//! [`Preconditioner`] is set up once and serves any number of solves.
//!
//! ```
//! use ferrolve::iterative::{IterativeOptions, Preconditioner, cg};
//! use ferrolve::{Device, Operator, io::Source};
//!
//! let a = Operator::tuned(&Device::auto(), &Source::open("gallery:poisson2d:100")?.sparse::<f64>()?)?;
//! let multigrid = Preconditioner::multigrid(&a)?;
//! let outcome = cg(&a, &vec![1.0; a.rows()], &IterativeOptions::new().preconditioner(&multigrid))?;
//! assert!(outcome.convergence().iterations < 20);
//! let x = outcome.into_solution()?; // an error unless it converged
//! # Ok::<(), ferrolve::Error>(())
//! ```
//!
//! [`Device::sparse_solve_with`](crate::Device::sparse_solve_with) does all that in one call, and checks its input.

mod bridge;
mod linear;
mod native;
mod options;
mod outcome;
mod preconditioner;
mod solve;

pub(crate) use bridge::Iterates;
pub use ferrolve_sparse::krylov::{Convergence, Progress, Stop};
pub use ferrolve_sparse::precondition::LevelSize;
pub use linear::{Capturable, LinearOperator, Team, from_fn};
pub(crate) use native::Native;
pub use options::IterativeOptions;
pub(crate) use options::Limits;
pub use outcome::Outcome;
pub use preconditioner::Preconditioner;
pub(crate) use solve::iterate;
pub use solve::{bicgstab, cg, gmres};

pub use crate::report::{PreconditionerReport, Preconditioning};
