//! What to ask of an eigendecomposition.

use std::ops::Range;

use ferrolve_dense::eigen::{Subset, Wanted};

use crate::{Error, Result, Triangle};

/// When Jacobi's method stops.
///
/// ```
/// use ferrolve::{Device, EighOptions, JacobiOptions};
///
/// let options = EighOptions::new().jacobi(JacobiOptions::new().tolerance(1e-6).max_sweeps(10));
/// let found = Device::auto().eigh_with(&[[2.0, 1.0], [1.0, 2.0]], &options)?;
/// assert!(found.convergence.unwrap().residual <= 1e-6);
/// # Ok::<(), ferrolve::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct JacobiOptions {
    pub(super) tolerance: Option<f64>,
    pub(super) max_sweeps: usize,
    pub(super) may_stop_short: bool,
}

impl Default for JacobiOptions {
    fn default() -> Self {
        Self { tolerance: None, max_sweeps: 100, may_stop_short: false }
    }
}

impl JacobiOptions {
    /// The defaults: the unit roundoff of the type, and 100 sweeps.
    pub fn new() -> Self {
        Self::default()
    }

    /// The [residual](crate::JacobiConvergence::residual) that is small enough.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance: Some(tolerance), ..self }
    }

    /// The most sweeps. Needing more is a [`NotConverged`](crate::ErrorKind::NotConverged) error.
    pub fn max_sweeps(self, max_sweeps: usize) -> Self {
        Self { max_sweeps, ..self }
    }

    /// Gives what it has when the sweeps run out, as cuSOLVER does. The caller has to judge the residual.
    #[doc(hidden)]
    pub fn may_stop_short(self) -> Self {
        Self { may_stop_short: true, ..self }
    }
}

/// How to find an [`Eigh`](crate::Eigh). By default that is all eigenvalues and their vectors, from the lower triangle.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct EighOptions {
    pub(super) triangle: Triangle,
    pub(super) checked: bool,
    pub(super) values_only: bool,
    pub(super) subset: Subset,
    pub(super) jacobi: Option<JacobiOptions>,
}

impl EighOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The triangle that holds the matrix. The imaginary parts of its diagonal are ignored.
    pub fn triangle(self, triangle: Triangle) -> Self {
        Self { triangle, ..self }
    }

    /// Reads both triangles, which must agree to rounding. If there are vectors, it also measures their
    /// [backward error](crate::Report::backward_error) and refuses one that is too large, which takes a copy of the matrix.
    pub fn checked(self) -> Self {
        Self { checked: true, ..self }
    }

    /// Leaves out the eigenvectors.
    pub fn values_only(self) -> Self {
        Self { values_only: true, ..self }
    }

    /// Finds only these eigenvalues, counted from 0 and from the least. It replaces any [`interval`](Self::interval).
    pub fn indices(self, indices: Range<usize>) -> Self {
        Self { subset: Subset::Indices(indices), ..self }
    }

    /// Finds only the eigenvalues λ with `low` < λ ≤ `high`, as LAPACK does. Either bound may be infinite. An eigenvalue
    /// within rounding error of a bound may fall on either side. It replaces any [`indices`](Self::indices).
    pub fn interval(self, low: f64, high: f64) -> Self {
        Self { subset: Subset::Interval(low, high), ..self }
    }

    /// Uses Jacobi's method. It is slower unless the matrix is nearly diagonal, or a rough answer will do.
    #[doc(alias = "syevj", alias = "heevj")]
    pub fn jacobi(self, jacobi: JacobiOptions) -> Self {
        Self { jacobi: Some(jacobi), ..self }
    }

    /// What they ask of a matrix of this order, unless that makes no sense.
    pub(super) fn wanted(&self, n: usize) -> Result<Wanted> {
        let tolerance = self.jacobi.as_ref().and_then(|jacobi| jacobi.tolerance);
        let fault = match self.subset {
            Subset::Indices(Range { start, end }) if start > end || end > n => {
                format!(
                    "the indices from {start} up to {end} must ascend, and lie within the {n} eigenvalues"
                )
            }
            Subset::Interval(low, high) if low.is_nan() || high.is_nan() || low > high => {
                format!("the bounds {low} and {high} make no interval; the lower one comes first")
            }
            _ if tolerance.is_some_and(|tolerance| !(tolerance > 0.0 && tolerance < 1.0)) => {
                format!("the tolerance must lie between 0 and 1, and is {}", tolerance.unwrap_or_default())
            }
            _ => return Ok(Wanted { subset: self.subset.clone(), has_vectors: !self.values_only }),
        };
        Err(Error::invalid(fault))
    }
}
