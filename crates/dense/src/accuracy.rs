//! The checks that stand between a computed solution and the user.

use ferrolve_core::kernels::{Buffer, Precision, TriangularKernels};
use ferrolve_core::{Dtype, Error, ErrorKind, Order, Part, Result, Scalar, View};

use crate::hermitian;

/// The unit roundoff that a result was computed with, and the judgements that follow from it.
#[derive(Clone, Copy, Debug)]
pub struct Roundoff(f64);

impl Roundoff {
    /// Condition number times roundoff at which the error bound no longer promises one digit.
    const NO_DIGIT: f64 = 0.1;

    /// That of the type, or of FP16.
    pub fn new(dtype: Dtype, precision: Precision) -> Self {
        Self(if precision == Precision::Half { 0.5f64.powi(11) } else { dtype.epsilon() })
    }

    /// Whether a cheap lower bound gives cause to estimate the condition. It often falls short by a
    /// factor of the order of n.
    pub fn doubts(self, bound: f64, n: usize) -> bool {
        bound * n as f64 * self.0 >= Self::NO_DIGIT / 100.0
    }

    /// Whether a system with this scaled condition number deserves a warning.
    pub fn is_overwhelmed_by(self, condition: f64) -> bool {
        condition * self.0 >= Self::NO_DIGIT
    }

    /// Refuses a backward error that no working solver leaves. Rounding makes it grow like √n, in the
    /// solve and in the residual that measures it.
    pub fn accept(self, backward_error: f64, n: usize) -> Result<()> {
        let limit = (30.0 * (n as f64).sqrt() * self.0).min(Self::NO_DIGIT);
        if backward_error <= limit {
            return Ok(());
        }
        let message = format!(
            "the solution failed its check (backward error {backward_error:.1e}, limit {limit:.1e}); \
             if it is too large or too small for the type, scale the system"
        );
        Err(Error::new(ErrorKind::Inaccurate, message))
    }
}

/// The largest ‖b − A x‖₁ / (‖A‖₁ ‖x‖₁ + ‖b‖₁) over the columns, for the Hermitian A with the lower
/// triangle of `a`. It is infinite when the solution is not finite, and an error when B is not.
pub fn backward_error<K: TriangularKernels, T: Scalar>(
    kernels: &K,
    a: View<'_, T, K::Space>,
    x: View<'_, T, K::Space>,
    b: View<'_, T, K::Space>,
) -> Result<f64> {
    let n = a.rows().max(1);
    let host_b = kernels.to_host(b)?;
    if let Some(at) = host_b.as_slice().iter().position(|b| !b.to_c64().is_finite()) {
        let message =
            format!("the right-hand side is not finite at row {}, column {}", at % n + 1, at / n + 1);
        return Err(Error::new(ErrorKind::NotFinite, message));
    }
    let mut residual = kernels.duplicate(b, Part::All, Order::ColumnMajor)?;
    hermitian::subtract_product(kernels, a, x, residual.view_mut())?;

    let norms = |values: &[T]| {
        values.chunks(n).map(|column| column.iter().map(|v| v.magnitude()).sum()).collect::<Vec<f64>>()
    };
    let (a, b) = (hermitian::norm(kernels, a)?, norms(host_b.as_slice()));
    let (x, r) = (norms(kernels.to_host(x)?.as_slice()), norms(kernels.to_host(residual.view())?.as_slice()));
    let errors = (0..b.len()).map(|j| match r[j] {
        0.0 => 0.0,
        r if r.is_finite() && x[j].is_finite() => r / (a * x[j] + b[j]),
        _ => f64::INFINITY,
    });
    Ok(errors.fold(0.0, f64::max))
}
