//! Least squares by the Cholesky factor of Âᴴ Â, for half the work of QR.

use ferrolve_core::kernels::{Buffer, QrKernels};
use ferrolve_core::{Error, ErrorKind, HostMatrix, Order, Part, Result, Scalar, View};

use super::{Found, Inverse};
use crate::cholesky;
use crate::general::spectrum::estimate;
use crate::general::{blocks, gram, largest};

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
    let l = gram::factored(kernels, gram::of(kernels, a)?)?;
    let l = l.ok_or_else(|| refusal("the columns are dependent, or nearly so"))?;
    let r = blocks::triangle(kernels, l.view().adjoint(), Part::Upper)?;
    let spectrum = estimate(kernels, r.view())?;
    let loss = spectrum.condition.powi(2) * T::DTYPE.epsilon();
    if loss > MOST_LOSS {
        let most = (MOST_LOSS / T::DTYPE.epsilon()).sqrt();
        return Err(refusal(&format!(
            "the condition after scaling is {:.1e}, above {most:.1e}",
            spectrum.condition
        )));
    }

    // Steps on the true residual bring the error down to QR's κ ε. Each leaves κ² ε of it, or more if the sums of
    // Âᴴ Â were long, so their rate is measured. B's columns have lengths near 1.
    let (mut y, mut last) = (HostMatrix::<T>::zeros(n, b.cols(), Order::ColumnMajor)?, None);
    loop {
        let r = blocks::residual(kernels, a, kernels.upload(y.view(), Part::All)?.view(), b)?;
        let mut step = blocks::product(kernels, a.adjoint(), r.view())?;
        cholesky::solve(kernels, l.view(), step.view_mut())?;
        let size = largest(kernels.column_lengths(step.view())?);
        let step = kernels.to_host(step.view())?.into_vec();
        y.as_mut_slice().iter_mut().zip(step).for_each(|(y, step)| *y += step);
        let scale = 1.0 + largest(y.as_slice().iter().map(|y| y.magnitude()));
        let rate = last.replace(size).map(|last| size / last);
        match rate {
            _ if !size.is_finite() => return Err(refusal("refinement diverges")),
            _ if size * rate.unwrap_or(1.0).min(1.0) <= spectrum.condition * T::DTYPE.epsilon() * scale => {
                break;
            }
            Some(0.5..) if size > 10.0 * MOST_LOSS * scale => {
                return Err(refusal("refinement does not converge"));
            }
            Some(0.5..) => break,
            _ => {}
        }
    }
    Ok((Inverse::of_triangle(r, scales), spectrum, kernels.upload(y.view(), Part::All)?))
}
