//! Queuing the factorization of a matrix that is where its kernels are.

use ferrolve_core::ViewMut;
use ferrolve_core::kernels::{CholeskyPlan, Status};
use ferrolve_dense::cholesky::{self, Schedule};

use crate::place::Home;
use crate::{Matrix, Precision, Report, Result, Scalar};

/// A factorization that has been queued. Without a copy, the factor is in the caller's matrix.
pub(crate) struct Queued<'w, T> {
    pub copy: Option<Matrix<T>>,
    pub status: Box<dyn Status + 'w>,
    pub report: Report,
}

/// Queues the factorization of a lower triangle in place.
pub(crate) fn factor_lower<'w, K: Home, T: Scalar>(
    kernels: &K,
    a: ViewMut<'_, T, K::Space>,
    precision: Precision,
    workspace: Option<ViewMut<'w, f64, K::Space>>,
) -> Result<(Box<dyn Status + 'w>, Report)> {
    let kernels = kernels.tuned(T::DTYPE, a.rows());
    let mut plan = kernels.plan_cholesky(a, precision, workspace)?;
    cholesky::factor(&mut plan, Schedule::Recursive)?;
    let report = Report::new(kernels.name(), plan.precision(), plan.kernels());
    let report = Report { fallback: plan.fallback().map(String::from), ..report };
    Ok((plan.into_status(), report))
}
