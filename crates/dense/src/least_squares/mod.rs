//! min ‖B − A X‖, and among those solutions the one of least norm.
//!
//! The work is on Â = A C, whose columns have lengths near 1, so that the rank does not depend on their units.

mod echelon;
mod inverse;
mod normal;
mod rank;

use std::ops::Range;

use ferrolve_core::kernels::{Backend, Buffer, Held, Norm, Precision, QrKernels};
use ferrolve_core::{Error, ErrorKind, HostMatrix, Result, Scalar, View};
pub use inverse::Inverse;
pub use rank::{LeftSingular, default_tolerance};

use crate::accuracy::Roundoff;
use crate::general::scaling::{exponent, normalized, normalizer, restore};
pub use crate::general::spectrum::Spectrum;
use crate::general::spectrum::estimate;
use crate::general::{blocks, finite_norms, largest, permutation};
use crate::qr::{self, Reduced};

/// How to go about it.
#[derive(Clone, Copy, Debug)]
pub struct Settings<T> {
    /// The share of Â's largest singular value up to which one counts as zero.
    pub tolerance: f64,
    /// Whether to factor Âᴴ Â instead of Â.
    pub normal_equations: bool,
    /// What decides a rank that is in doubt.
    pub left_singular: LeftSingular<T>,
}

/// A checked solution.
pub struct Solved<K: QrKernels, T: Scalar> {
    /// X.
    pub x: HostMatrix<T>,
    /// The length of each column of B − A X.
    pub residual_norms: Vec<f64>,
    /// That of Â.
    pub spectrum: Spectrum,
    /// The largest ‖Âᴴ r‖ / (‖Â‖ (‖Â‖ ‖y‖ + ‖b‖)), where x = C y.
    pub backward_error: f64,
    /// How much a backward error can grow in y: κ, and κ² times the residual's share.
    pub sensitivity: f64,
    /// How much larger the relative error of x can be than that of y, if the columns are independent.
    pub magnification: f64,
    /// What the covariance comes from.
    pub inverse: Inverse<K, T>,
}

/// A and B, with each row times the root of its weight, and all times the power of two that is also returned.
fn weighted<'a, K: QrKernels, T: Scalar>(
    kernels: &K,
    [a, b]: [Held<'a, T, K>; 2],
    weights: Option<&[f64]>,
) -> Result<([Held<'a, T, K>; 2], f64)> {
    let Some(weights) = weights else { return Ok(([a, b], 1.0)) };
    // Reflectors keep light rows accurate if the heavy ones come first.
    let order = permutation::descending(weights);
    let unit = normalizer(2.0 * largest(weights.iter().copied()).sqrt());
    let roots: Vec<f64> = order.iter().map(|&row| weights[row].sqrt() * unit).collect();
    let copy = |m, what| {
        finite_norms(kernels, m, Norm::Max, what)?;
        let mut copy = kernels.gather_rows(m, &order)?;
        kernels.scale(copy.view_mut(), Some(&roots), None).map(|()| Held::Owned(copy))
    };
    Ok(([copy(a.view(), "the matrix")?, copy(b.view(), "the right-hand side")?], unit))
}

/// The right inverse, the spectrum, and the solution Y of the scaled problem.
type Found<K, T> = (Inverse<K, T>, Spectrum, <K as Backend>::Buffer<T>);

fn reduce_rows<K: QrKernels, T: Scalar>(kernels: &K, a: View<'_, T, K::Space>) -> Result<Reduced<K, T>> {
    qr::reduce(kernels, a.adjoint(), a.adjoint().block(0..a.cols(), 0..0))
}

/// The inverse of a wide Â of full rank. Its equations can all be met, so their units do not affect x. They do affect the
/// rounding, and are evened out if that lowers the condition.
fn of_independent_rows<K: QrKernels, T: Scalar>(
    kernels: &K,
    a: View<'_, T, K::Space>,
    scales: Vec<f64>,
    noise: f64,
    spectrum: &mut Spectrum,
) -> Result<Inverse<K, T>> {
    /// The ratios of rows that are worth evening out, and that every type has the range for.
    const UNEVEN: Range<f64> = 8.0..1e18;
    let least = scales.iter().copied().fold(f64::INFINITY, f64::min);
    let units: Vec<f64> = scales.iter().map(|scale| least / scale).collect();
    let sizes = kernels.column_norms(a.transposed(), Some(&units), Norm::Max)?;
    let top = largest(sizes.iter().copied());
    let rows: Vec<f64> =
        sizes.iter().map(|size| if *size > 0.0 { normalizer(size / top) } else { f64::INFINITY }).collect();
    if UNEVEN.contains(&largest(rows.iter().copied())) {
        let (even, cols) =
            normalized(kernels, Held::Owned(kernels.convert::<T, T>(a, Some(&rows), None)?), "the matrix")?;
        let condition = estimate(kernels, reduce_rows(kernels, even.view())?.r.view())?.condition;
        if condition < spectrum.condition {
            spectrum.condition = condition;
            let both = scales.iter().zip(&cols).map(|(scale, col)| scale * col).collect();
            return Ok(Inverse::of_rows(kernels, even.view(), both, noise)?.unscaled(rows, cols, scales));
        }
    }
    Inverse::of_rows(kernels, a, scales, noise)
}

fn by_qr<K: QrKernels, T: Scalar>(
    kernels: &K,
    [a, b]: [View<'_, T, K::Space>; 2],
    scales: Vec<f64>,
    Settings { tolerance, left_singular, .. }: Settings<T>,
) -> Result<Found<K, T>> {
    // A square triangle T has the singular values of Â: Â = Q T if it is tall, and Tᴴ Qᴴ if it is wide.
    let is_tall = a.rows() >= a.cols();
    let Reduced { r, c } = if is_tall { qr::reduce(kernels, a, b)? } else { reduce_rows(kernels, a)? };
    let (mut spectrum, range) = rank::decide(kernels, r.view(), is_tall, tolerance, left_singular)?;
    let (rows, rhs) = if is_tall { (r.view(), c.view()) } else { (a, b) };
    let noise = tolerance.min(default_tolerance(T::DTYPE, a.rows(), a.cols()));
    let (inverse, rhs) = match range {
        None if is_tall => (Inverse::of_triangle(r, scales), c),
        None => (of_independent_rows(kernels, a, scales, noise, &mut spectrum)?, blocks::copy(kernels, b)?),
        // Only the equations along the leading left singular vectors are kept.
        Some(u) => {
            let kept = |m| blocks::product(kernels, u.view().adjoint(), m);
            (Inverse::of_rows(kernels, kept(rows)?.view(), scales, noise)?, kept(rhs)?)
        }
    };
    let y = inverse.apply(kernels, rhs.view())?;
    Ok((inverse, spectrum, y))
}

/// Solves, and checks the answer.
pub fn solve<K: QrKernels, T: Scalar>(
    kernels: &K,
    given: [Held<'_, T, K>; 2],
    weights: Option<&[f64]>,
    settings: Settings<T>,
) -> Result<Solved<K, T>> {
    let ([a, b], unit) = weighted(kernels, given, weights)?;
    let (a, mut scales) = normalized(kernels, a, "the matrix")?;
    let (b, mut lifts) = normalized(kernels, b, "the right-hand side")?;
    scales.iter_mut().chain(&mut lifts).for_each(|scale| *scale *= unit);
    if !scales.iter().chain(&lifts).all(|scale| scale.is_normal()) {
        let message = "the weighted problem is too large or too small for f64; scale the weights";
        return Err(Error::new(ErrorKind::Inaccurate, message));
    }
    let problem @ [a, b] = [a.view(), b.view()];
    let (inverse, spectrum, y) = if settings.normal_equations {
        normal::solve(kernels, problem, scales)?
    } else {
        by_qr(kernels, problem, scales, settings)?
    };

    let r = blocks::residual(kernels, a, y.view(), b)?;
    let gradient = blocks::product(kernels, a.adjoint(), r.view())?;
    let [y_norms, b_norms, r_norms, gradient_norms] =
        [y.view(), b, r.view(), gradient.view()].map(|m| kernels.column_lengths(m));
    let sizes: Vec<f64> = y_norms?.iter().zip(b_norms?).map(|(y, b)| spectrum.largest * y + b).collect();
    let share = |norms: &[f64]| {
        largest(norms.iter().zip(&sizes).map(|(&norm, size)| if norm == 0.0 { 0.0 } else { norm / size }))
    };
    let (r_norms, backward_error) = (r_norms?, share(&gradient_norms?) / spectrum.largest.max(1.0));
    // What was cut off with the small singular values is no fault.
    Roundoff::new(T::DTYPE, Precision::Full)
        .accept(backward_error - spectrum.dropped, a.rows().max(a.cols()))?;

    let y = kernels.to_host(y.view())?;
    let power = |row: usize, col: usize| exponent(inverse.scales()[row]) - exponent(lifts[col]);
    let x = restore(&y, b.cols(), power)?;
    let residual_norms = r_norms.iter().zip(&lifts).map(|(norm, lift)| norm / lift).collect();
    let sensitivity = spectrum.condition * (1.0 + spectrum.condition * share(&r_norms));
    let magnification = inverse.triangle().map_or(1.0, |_| magnification(y.view(), inverse.scales()));
    Ok(Solved { x, residual_norms, spectrum, backward_error, sensitivity, magnification, inverse })
}

/// The largest ‖y‖∞ max cᵢ / ‖C y‖∞ over the columns of Y.
fn magnification<T: Scalar>(y: View<'_, T>, scales: &[f64]) -> f64 {
    let top = largest(scales.iter().copied());
    let of_column = |col| {
        let entries = || (0..y.rows()).map(move |row| y.at(row, col).magnitude());
        let size = largest(entries());
        if size == 0.0 {
            1.0
        } else {
            size / largest(entries().zip(scales).map(|(y, scale)| y * (scale / top)))
        }
    };
    largest((0..y.cols()).map(of_column))
}
