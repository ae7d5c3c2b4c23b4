//! Tries a decomposition on one vector without structure, which costs a few passes over its matrices.

use ferrolve_core::kernels::{Buffer, QrKernels};
use ferrolve_core::{Error, ErrorKind, Part, Result, Scalar, View};

use super::normalize;
use crate::general::scaling::shifted;
use crate::general::{blocks, largest};
use crate::norm::chirp;

/// How far it is from true that A V = U diag(values), relative to A's Frobenius norm, and that U and V have orthonormal
/// columns.
///
/// It is refused above `tolerance` plus what rounding could account for.
pub fn probe<K: QrKernels, T: Scalar>(
    kernels: &K,
    mut a: K::Buffer<T>,
    values: &[f64],
    [u, v]: [View<'_, T, K::Space>; 2],
    tolerance: f64,
) -> Result<f64> {
    if values.is_empty() {
        return Ok(0.0);
    }
    let power = normalize(kernels, a.view_mut())?;
    let (a, values) = (a.view(), values.iter().map(|&value| shifted(value.into(), power).re));
    let column = |entries: Vec<_>| {
        kernels.upload(View::column(&entries.into_iter().map(T::from_c64).collect::<Vec<_>>()), Part::All)
    };
    let x = column(chirp(values.len()))?;
    let stretched =
        column(chirp(values.len()).into_iter().zip(values).map(|(x, value)| x * value).collect())?;
    // The length of b − M N x, over that of x.
    let miss = |b: View<'_, T, K::Space>, m, n| -> Result<f64> {
        let r = blocks::residual(kernels, m, blocks::product(kernels, n, x.view())?.view(), b)?;
        Ok(kernels.column_lengths(r.view())?[0] / kernels.column_lengths(x.view())?[0])
    };
    let norm = kernels.column_lengths(a)?.into_iter().fold(f64::MIN_POSITIVE, f64::hypot);
    let error = largest([
        miss(blocks::product(kernels, u, stretched.view())?.view(), a, v)? / norm,
        miss(x.view(), u.adjoint(), u)?,
        miss(x.view(), v.adjoint(), v)?,
    ]);
    let limit = tolerance + 50.0 * (a.rows().max(a.cols()) as f64).sqrt() * T::DTYPE.epsilon();
    if error <= limit {
        return Ok(error);
    }
    let message = format!(
        "the decomposition failed its check (backward error {error:.1e}, limit {limit:.1e}); if the matrix is too \
         small for the type, scale it"
    );
    Err(Error::new(ErrorKind::Inaccurate, message))
}
