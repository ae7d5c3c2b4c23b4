//! The checks that stand between a computed solution and the user.

use ferrolve_core::kernels::{Buffer, DenseKernels, Precision};
use ferrolve_core::{Dtype, Error, ErrorKind, HostMatrix, Part, Result, Scalar, View, not_finite_at};

use rayon::prelude::*;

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

    /// Whether a cheap lower bound on the condition gives cause to estimate it, for a solution with this
    /// [`Quality::magnification`]. The bound often falls short by a factor of the order of n.
    pub fn doubts(self, bound: f64, magnification: f64, n: usize) -> bool {
        bound * magnification * n as f64 * self.0 >= Self::NO_DIGIT / 100.0
    }

    /// Whether a result whose error is this many times the roundoff deserves a warning.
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
             if it, or a row of the matrix, is too large or too small for the type, scale the system"
        );
        Err(Error::new(ErrorKind::Inaccurate, message))
    }
}

/// What the residuals of a solve show, each at its worst over the columns. D is the root of A's diagonal.
#[derive(Clone, Copy, Debug)]
pub struct Quality {
    /// ‖D⁻¹ r‖₁ / (‖D⁻¹ A D⁻¹‖₁ ‖D x‖₁ + ‖D⁻¹ b‖₁), from above. It is infinite when x is not finite.
    pub backward_error: f64,
    /// ‖D x‖∞ / (min dᵢ ‖x‖∞): how much larger the relative error of x can be than that of D x.
    pub magnification: f64,
}

/// A backward error, in units of ε, that is not worth sharpening with an estimate of the matrix's norm.
const NEGLIGIBLE: f64 = 4.0;

/// Fewer entries than this are not worth a thread.
const TASK_ENTRIES: usize = 1 << 15;

/// Measures X as a solution of A X = B, for the positive definite A with the lower triangle of `a`.
/// A B that is not finite is an error.
pub fn measure<K: DenseKernels, T: Scalar>(
    kernels: &K,
    a: View<'_, T, K::Space>,
    x: View<'_, T, K::Space>,
    b: View<'_, T, K::Space>,
) -> Result<Quality> {
    if b.layout().is_empty() {
        return Ok(Quality { backward_error: 0.0, magnification: 1.0 });
    }
    let diagonal = kernels.to_host(a.diagonal())?;
    let d: Vec<f64> = diagonal.as_slice().iter().map(|a| a.to_c64().re.sqrt()).collect();
    let residual = |x: &HostMatrix<T>, b: &HostMatrix<T>| {
        let mut r = kernels.upload(b.view(), Part::All)?;
        hermitian::subtract_product(kernels, a, kernels.upload(x.view(), Part::All)?.view(), r.view_mut())?;
        kernels.to_host(r.view())
    };
    measure_by([kernels.to_host(x)?, kernels.to_host(b)?], &d, residual, || {
        hermitian::scaled_norm(kernels, a, &d)
    })
}

/// The same for column-major X and B with entries, and an A that is known by `d`, by the `residual` B − A X, and by
/// ‖D⁻¹ A D⁻¹‖₁.
pub fn measure_by<T: Scalar>(
    [mut x, mut b]: [HostMatrix<T>; 2],
    d: &[f64],
    residual: impl FnOnce(&HostMatrix<T>, &HostMatrix<T>) -> Result<HostMatrix<T>>,
    scaled_norm: impl FnOnce() -> Result<f64>,
) -> Result<Quality> {
    let (n, columns) = (d.len(), TASK_ENTRIES.div_ceil(d.len()));
    let first_not_finite = |values: &[T]| {
        values.par_iter().with_min_len(TASK_ENTRIES).position_first(|value| !value.to_c64().is_finite())
    };
    if let Some(at) = first_not_finite(b.as_slice()) {
        return Err(not_finite_at("the right-hand side", at % n, at / n));
    }
    if first_not_finite(x.as_slice()).is_some() {
        return Ok(Quality { backward_error: f64::INFINITY, magnification: 1.0 });
    }

    let reciprocals: Vec<f64> = d.iter().map(|d| d.recip()).collect();
    let pairs = x.as_mut_slice().par_chunks_mut(n).zip(b.as_mut_slice().par_chunks_mut(n));
    pairs.with_min_len(columns).for_each(|(x, b)| normalize(x, b, d));
    let r = residual(&x, &b)?;

    let norms = |m: &HostMatrix<T>, scales: &[f64]| -> Vec<f64> {
        m.as_slice()
            .par_chunks(n)
            .with_min_len(columns)
            .map(|column| magnitudes(column, scales).sum())
            .collect()
    };
    let (r_norms, x_norms, b_norms) = (norms(&r, &reciprocals), norms(&x, d), norms(&b, &reciprocals));
    let error_given = |a_norm: f64| {
        let errors = r_norms.iter().enumerate().map(|(j, &r)| match r {
            0.0 => 0.0,
            r if r.is_finite() => r / (a_norm * x_norms[j] + b_norms[j]),
            _ => f64::INFINITY,
        });
        errors.fold(0.0, f64::max)
    };
    let mut backward_error = error_given(1.0);
    if backward_error > NEGLIGIBLE * T::DTYPE.epsilon() {
        backward_error = error_given(scaled_norm()?);
    }
    let magnification = x
        .as_slice()
        .par_chunks(n)
        .with_min_len(columns)
        .map(|x| magnification(x, d))
        .reduce(|| 1.0, f64::max);
    Ok(Quality { backward_error, magnification })
}

/// |sᵢ vᵢ|.
fn magnitudes<T: Scalar>(values: &[T], scales: &[f64]) -> impl Iterator<Item = f64> {
    values.iter().zip(scales).map(|(value, scale)| value.magnitude() * scale)
}

/// ‖D x‖∞ / (min dᵢ ‖x‖∞).
pub fn magnification<T: Scalar>(x: &[T], d: &[f64]) -> f64 {
    let largest = x.iter().map(|x| x.magnitude()).fold(0.0, f64::max);
    let least = d.iter().copied().fold(f64::INFINITY, f64::min);
    if largest == 0.0 { 1.0 } else { magnitudes(x, d).fold(0.0, f64::max) / largest / least }
}

/// Scales x and b by the one power of two that brings the largest entry of D x and D⁻¹ b near 1.
///
/// That leaves the backward error alone. Each term of row i of b − A x is then at most about dᵢ, which as
/// a root lies mid-range: nothing overflows, and what underflows is far below the rounding error.
fn normalize<T: Scalar>(x: &mut [T], b: &mut [T], d: &[f64]) {
    // Exponents are added, because dᵢ xᵢ and bᵢ / dᵢ may themselves be out of range.
    let exponent = |size: f64| (size.to_bits() >> (f64::MANTISSA_DIGITS - 1)) as i32 - (f64::MAX_EXP - 1);
    let top = |values: &[T], power: i32| {
        let sizes = values.iter().map(|value| value.to_c64()).map(|z| z.re.abs().max(z.im.abs()));
        let nonzero = sizes.zip(d).filter(|(size, _)| *size > 0.0);
        nonzero.map(|(size, &d)| exponent(size) + power * exponent(d)).max()
    };
    let shift = -top(x, 1).max(top(b, -1)).unwrap_or(0);
    // So may the power, but not its halves.
    let (half, rest) = (2f64.powi(shift / 2), 2f64.powi(shift - shift / 2));
    x.iter_mut().chain(b).for_each(|value| *value = T::from_c64(value.to_c64() * half * rest));
}
