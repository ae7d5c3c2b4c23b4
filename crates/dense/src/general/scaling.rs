//! Equilibration by powers of two, which rounds nothing.

use ferrolve_core::kernels::{GeneralKernels, Held, Norm};
use ferrolve_core::{Error, ErrorKind, HostMatrix, Result, Scalar, View, c64};

use super::{blocks, finite_norms, largest};

/// ⌊log₂ size⌋, where a subnormal number counts as the least normal one.
pub fn exponent(size: f64) -> i32 {
    ((size.to_bits() >> (f64::MANTISSA_DIGITS - 1)) as i32).clamp(1, 2 * f64::MAX_EXP - 3)
        - (f64::MAX_EXP - 1)
}

/// z 2ᵖᵒʷᵉʳ, for a power that may itself be out of range.
pub fn shifted(z: c64, power: i32) -> c64 {
    let third = 2f64.powi(power / 3);
    z * third * third * 2f64.powi(power - power / 3 * 2)
}

/// The power of two that brings a size to between 1 and 2, or 1 for a zero.
pub fn normalizer(size: f64) -> f64 {
    if size == 0.0 { 1.0 } else { 2f64.powi(-exponent(size)) }
}

/// The matrix with the length of each column brought to between 1 and 2, and the powers of two that do so.
pub(crate) fn normalized<K: GeneralKernels, T: Scalar>(
    kernels: &K,
    a: Held<'_, T, K>,
    what: &str,
) -> Result<(K::Buffer<T>, Vec<f64>)> {
    let a = blocks::in_columns(kernels, a)?;
    let lengths = kernels.column_lengths(a.view())?;
    if !lengths.iter().all(|length| length.is_finite()) {
        finite_norms(kernels, a.view(), Norm::Max, what)?;
        let message = format!("a column of {what} is too long for {}; scale it down", T::DTYPE);
        return Err(Error::new(ErrorKind::Inaccurate, message));
    }
    let scales: Vec<f64> = lengths.into_iter().map(normalizer).collect();
    Ok((blocks::scaled(kernels, a, None, Some(&scales))?, scales))
}

/// The first columns of a scaled solution, each entry shifted by its power, unless the type cannot hold them.
pub fn restore<T: Scalar>(
    y: &HostMatrix<T>,
    cols: usize,
    power: impl Fn(usize, usize) -> i32,
) -> Result<HostMatrix<T>> {
    let (n, y) = (y.view().rows(), |row, col| y.view().at(row, col).to_c64());
    let x = HostMatrix::from_fn(n, cols, |row, col| T::from_c64(shifted(y(row, col), power(row, col))))?;
    for col in 0..cols {
        let lost = |row| (shifted(x.view().at(row, col).to_c64(), -power(row, col)) - y(row, col)).l1_norm();
        let allowed = 4.0 * T::DTYPE.epsilon() * largest((0..n).map(|row| y(row, col).l1_norm()));
        if largest((0..n).map(lost)) > allowed {
            let message =
                format!("the solution is too large or too small for {}; scale the system", T::DTYPE);
            return Err(Error::new(ErrorKind::Inaccurate, message));
        }
    }
    Ok(x)
}

/// The diagonals of R and C, in R A C.
#[derive(Clone, Debug)]
pub struct Scales {
    /// R.
    pub rows: Vec<f64>,
    /// C.
    pub cols: Vec<f64>,
}

impl Scales {
    /// Those that bring the largest entry of each row near 1, and then that of each column.
    pub fn general<K: GeneralKernels, T: Scalar>(kernels: &K, a: View<'_, T, K::Space>) -> Result<Self> {
        let sizes = kernels.column_norms(a.transposed(), None, Norm::Max)?;
        if !largest(sizes.iter().copied()).is_finite() {
            finite_norms(kernels, a, Norm::Max, "the matrix")?;
        }
        let normalizers = |sizes: Vec<f64>| sizes.into_iter().map(normalizer).collect::<Vec<_>>();
        let rows = normalizers(sizes);
        Ok(Self { cols: normalizers(kernels.column_norms(a, Some(&rows), Norm::Max)?), rows })
    }

    /// The same with R = C, by Ruiz's iteration, each pass of which halves the exponents that are left.
    pub fn symmetric<K: GeneralKernels, T: Scalar>(kernels: &K, a: View<'_, T, K::Space>) -> Result<Self> {
        const MOST_PASSES: usize = 12;
        let (mut scales, mut sizes) =
            (vec![1.0; a.rows()], finite_norms(kernels, a, Norm::Max, "the matrix")?);
        for _ in 0..MOST_PASSES {
            let step = |(&size, &scale): (&f64, &f64)| {
                if size == 0.0 { scale } else { scale * 2f64.powi(-exponent(size * scale) / 2) }
            };
            let next: Vec<f64> = sizes.iter().zip(&scales).map(step).collect();
            if next == scales || !largest(next.iter().copied()).is_finite() {
                break;
            }
            (sizes, scales) = (kernels.column_norms(a, Some(&next), Norm::Max)?, next);
        }
        Ok(Self { rows: scales.clone(), cols: scales })
    }

    /// Whether products with A itself, in double precision, stay far from both ends of the range.
    pub(crate) fn are_moderate(&self) -> bool {
        self.rows.iter().chain(&self.cols).all(|&scale| exponent(scale).abs() <= 128)
    }

    /// ‖R A C‖₁.
    pub fn norm<K: GeneralKernels, T: Scalar>(&self, kernels: &K, a: View<'_, T, K::Space>) -> Result<f64> {
        let norms = kernels.column_norms(a, Some(&self.rows), Norm::One)?;
        Ok(largest(norms.iter().zip(&self.cols).map(|(norm, scale)| norm * scale)))
    }
}
