//! Making columns orthonormal, each against those before it.

use ferrolve_core::kernels::{Buffer, QrKernels};
use ferrolve_core::{Result, Scalar};

use super::Qr;
use super::tall::distance_from_identity;
use crate::general::{blocks, gram};
use crate::triangular::{self, Form};

/// The Q of X = Q R whose R has no negative diagonal entry, for a column-major X that is not wide.
///
/// If X is nearly orthonormal already, Cholesky is as accurate as reflections are, and much quicker.
pub fn orthonormalized<K: QrKernels, T: Scalar>(kernels: &K, mut x: K::Buffer<T>) -> Result<K::Buffer<T>> {
    if x.view().cols() == 0 {
        return Ok(x);
    }
    let g = gram::of(kernels, x.view())?;
    if distance_from_identity(kernels, g.view())? <= 0.5
        && let Some(l) = gram::factored(kernels, g)?
    {
        // Q = X L⁻ᴴ
        return triangular::solve(kernels, l.view().conjugated(), Form::Plain, x.view_mut().transposed())
            .map(|()| x);
    }
    let qr = Qr::new(kernels, x)?;
    let signs: Vec<f64> =
        blocks::entries(kernels, qr.upper().diagonal())?.iter().map(|r| 1f64.copysign(r.re)).collect();
    let mut q = qr.q(kernels, qr.count())?;
    kernels.scale(q.view_mut(), None, Some(&signs)).map(|()| q)
}
