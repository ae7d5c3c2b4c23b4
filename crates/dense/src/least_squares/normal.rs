//! Least squares by the Cholesky factor of Âᴴ Â, for half the work of QR.

use ferrolve_core::kernels::{Buffer, CholeskyPlan, Factors, Operand, Precision, QrKernels, Update};
use ferrolve_core::{Error, ErrorKind, HostMatrix, Order, Part, Result, Scalar, View};

use super::{Found, Inverse, rank};
use crate::cholesky::{self, Schedule};
use crate::general::blocks;

/// The most that κ² ε may be. That is the relative error of the first solution, and what each step leaves of it.
const MOST_LOSS: f64 = 1e-3;

fn refusal(cause: &str) -> Error {
    Error::new(
        ErrorKind::Inaccurate,
        format!("the normal equations would lose the answer, because {cause}; use qr"),
    )
}

pub fn solve<K: QrKernels, T: Scalar>(
    kernels: &K,
    [a, b]: [View<'_, T, K::Space>; 2],
    scales: Vec<f64>,
) -> Result<Found<K, T>> {
    let n = a.cols();
    if a.rows() < n {
        return Err(refusal("there are fewer rows than columns"));
    }
    let mut l = kernels.zeros(n, n, Order::ColumnMajor)?;
    if n > 0 {
        let columns = || Operand::all(a.adjoint());
        kernels.multiply(Factors::new(columns(), columns()), l.view_mut(), Part::Lower, Update::Overwrite)?;
    }
    let mut plan = kernels.plan_cholesky(l.view_mut(), Precision::Full, None)?;
    cholesky::factor(&mut plan, Schedule::Recursive)?;
    if plan.into_status().read()?.is_some() {
        return Err(refusal("the columns are dependent, or nearly so"));
    }
    let r = blocks::triangle(kernels, l.view().adjoint(), Part::Upper)?;
    let spectrum = rank::estimate(kernels, r.view())?;
    let loss = spectrum.condition.powi(2) * T::DTYPE.epsilon();
    if loss > MOST_LOSS {
        let most = (MOST_LOSS / T::DTYPE.epsilon()).sqrt();
        return Err(refusal(&format!(
            "the condition after scaling is {:.1e}, above {most:.1e}",
            spectrum.condition
        )));
    }

    // Steps on the true residual bring the error from κ² ε down to QR's κ ε.
    let steps = (spectrum.condition.ln() / -(10.0 * loss).ln()).ceil() as usize;
    let mut y = HostMatrix::<T>::zeros(n, b.cols(), Order::ColumnMajor)?;
    for _ in 0..=steps {
        let r = blocks::residual(kernels, a, kernels.upload(y.view(), Part::All)?.view(), b)?;
        let mut step = blocks::product(kernels, a.adjoint(), r.view())?;
        cholesky::solve(kernels, l.view(), step.view_mut())?;
        y.as_mut_slice()
            .iter_mut()
            .zip(kernels.to_host(step.view())?.into_vec())
            .for_each(|(y, step)| *y += step);
    }
    Ok((Inverse::of_triangle(r, scales), spectrum, kernels.upload(y.view(), Part::All)?))
}
