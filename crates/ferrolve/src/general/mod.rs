//! Matrices that are not positive definite: LU, LDL, QR, least squares and regression.

mod factors;
mod fit;
mod ldl;
mod least_squares;
mod lu;
mod qr;

use ferrolve_core::kernels::Norm;
use ferrolve_dense::general;
pub use fit::{Fit, FitOptions};
pub use ldl::{Ldl, LdlOptions};
pub(crate) use ldl::{completed, part_of};
pub use least_squares::{LeastSquares, LeastSquaresOptions};
pub(crate) use least_squares::{check_tolerance, count_observations};
pub use lu::{Lu, LuOptions};
pub use qr::{Qr, QrOptions};

use crate::device::Job;
use crate::matrix::{Shared, with_view};
use crate::place::Home;
use crate::{Dtype, MatrixRef, Method, Precision, Report, Result, Scalar};

/// Gets a back end ready for a method, and begins its report.
pub(crate) fn begin<K: Home>(kernels: &K, method: Method, dtype: Dtype) -> Result<Report> {
    Ok(Report { method, ..Report::new(kernels.name(), Precision::Full, kernels.prepare(method, dtype)?) })
}

/// Factoring a matrix, and solving for this many columns.
pub(crate) fn job<T: Scalar>(method: Method, a: MatrixRef<'_, T>, columns: usize) -> Job {
    let (long, short) = (a.rows().max(a.cols()) as f64, a.rows().min(a.cols()) as f64);
    let elimination = short * short * (long - short / 3.0) / 2.0;
    let factor = match method {
        Method::Lu => elimination,
        Method::Qr => 2.0 * elimination,
        _ => elimination / 2.0,
    };
    let columns = columns as f64;
    Job {
        dtype: T::DTYPE,
        products: factor + 3.0 * long * short * columns,
        traffic: long * (short + 6.0 * columns),
    }
}

/// Refuses a NaN or an infinity in `what`, wherever that is kept, and names its place.
pub(crate) fn check_finite<T: Scalar>(a: MatrixRef<'_, T>, what: &str) -> Result<()> {
    if matches!(a.0, Shared::Host(a) if ferrolve_cpu::is_surely_finite(a)) {
        return Ok(());
    }
    with_view!(a, |kernels, a| general::finite_norms(&kernels, a, Norm::Max, what).map(drop))
}

/// What is not finite in A reaches its factors, so it is looked for only once those are refused.
pub(crate) fn blaming<T: Scalar, R>(a: MatrixRef<'_, T>, outcome: Result<R>) -> Result<R> {
    outcome.or_else(|error| check_finite(a, "the matrix").and(Err(error)))
}
