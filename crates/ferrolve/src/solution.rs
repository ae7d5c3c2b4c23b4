//! What every checked solve gives.

use crate::{Matrix, Report};

/// A checked solution.
#[derive(Debug)]
#[non_exhaustive]
pub struct Solution<T> {
    /// X, where B was.
    pub x: Matrix<T>,
    /// How it was found, and how good it is.
    pub report: Report,
}
