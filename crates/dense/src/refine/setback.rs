//! The ways in which refinement fails.

use std::fmt::{self, Display};

/// Why refinement was given up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Setback {
    /// The cheap factorization failed at this pivot, counted from 1.
    Breakdown(usize),
    /// The residual shrank too slowly, or not at all, in this many steps.
    Stagnation(usize),
    /// The system holds a value that scaling cannot bring into range.
    Range,
}

impl Display for Setback {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Breakdown(pivot) => write!(f, "the single-precision factor broke down at pivot {pivot}"),
            Self::Stagnation(steps) => write!(f, "refinement stagnated after {steps} steps"),
            Self::Range => write!(f, "the system is at the edge of its type's range"),
        }
    }
}
