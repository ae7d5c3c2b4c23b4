//! Which preconditioner was set up, and how.

use std::fmt::{self, Display};
use std::time::Duration;

use ferrolve_sparse::precondition::LevelSize;

/// A kind of [`Preconditioner`](crate::iterative::Preconditioner).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Preconditioning {
    /// [`Preconditioner::jacobi`](crate::iterative::Preconditioner::jacobi).
    Jacobi,
    /// [`Preconditioner::ilu`](crate::iterative::Preconditioner::ilu).
    Ilu,
    /// [`Preconditioner::ic`](crate::iterative::Preconditioner::ic).
    Ic,
    /// [`Preconditioner::multigrid`](crate::iterative::Preconditioner::multigrid).
    Multigrid,
}

impl Display for Preconditioning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Jacobi => "jacobi",
            Self::Ilu => "ilu",
            Self::Ic => "ic",
            Self::Multigrid => "amg",
        })
    }
}

/// How a preconditioner was set up.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PreconditionerReport {
    /// What it is.
    pub kind: Preconditioning,
    /// From the call until it was ready, with any transfers and compiling.
    pub time: Duration,
    /// For IC(0), the share by which the diagonal was raised to keep the pivots positive.
    pub shift: f64,
    /// For multigrid, its levels, finest first.
    pub levels: Vec<LevelSize>,
}
