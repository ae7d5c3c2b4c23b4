//! The triangle of a tall matrix without its Q, in one of two ways.
//!
//! A tree of slabs (TSQR; Demmel, Grigori, Hoemmen and Langou 2012) factors each in cache. The matrix is read once, and no
//! sum is longer than a slab. Two rounds of Cholesky (Yamamoto, Nakatsukasa, Yanagisawa and Fukaya 2015) are all products.

use ferrolve_core::kernels::{Buffer, Norm, QrKernels};
use ferrolve_core::{Part, Result, Scalar, View};

use super::Qr;
use crate::general::{blocks, gram, largest};
use crate::triangular::{self, Form};

/// The rows of Qᴴ [A B] in which A is not zero.
pub struct Reduced<K: QrKernels, T: Scalar> {
    /// R, with zeros below its diagonal.
    pub r: K::Buffer<T>,
    /// Those of Qᴴ B.
    pub c: K::Buffer<T>,
}

/// ‖G − I‖₁, for a Hermitian G that is given by its lower triangle.
pub fn distance_from_identity<K: QrKernels, T: Scalar>(kernels: &K, g: View<'_, T, K::Space>) -> Result<f64> {
    let mut whole = blocks::copy(kernels, g)?;
    kernels.mirror_lower(whole.view_mut())?;
    let sums = kernels.column_norms(whole.view(), None, Norm::One)?;
    let diagonal = blocks::entries(kernels, g.diagonal())?;
    Ok(largest(sums.iter().zip(diagonal).map(|(sum, own)| sum - own.re + (own.re - 1.0).abs())))
}

/// Gives up unless that is as accurate as reflections are.
///
/// Substitution makes A = Q₁ L₁ᴴ hold to rounding, whatever L₁ is. The second round squares the condition of Q₁ alone,
/// which is measured to be at most √3. That holds up to a condition of A near 1 / √ε.
fn by_cholesky<K: QrKernels, T: Scalar>(
    kernels: &K,
    a: View<'_, T, K::Space>,
    b: View<'_, T, K::Space>,
) -> Result<Option<Reduced<K, T>>> {
    let Some(l1) = gram::factored(kernels, gram::of(kernels, a)?)? else { return Ok(None) };
    let mut q1 = blocks::copy(kernels, a)?;
    triangular::solve(kernels, l1.view().conjugated(), Form::Plain, q1.view_mut().transposed())?; // Q₁ = A L₁⁻ᴴ
    let g = gram::of(kernels, q1.view())?;
    let mut c = blocks::product(kernels, q1.view().adjoint(), b)?;
    if distance_from_identity(kernels, g.view())? > 0.5 {
        return Ok(None);
    }
    let Some(l2) = gram::factored(kernels, g)? else { return Ok(None) };
    triangular::solve(kernels, l2.view(), Form::Plain, c.view_mut())?; //              C = L₂⁻¹ Q₁ᴴ B
    let r = blocks::product(kernels, l2.view().adjoint(), l1.view().adjoint())?; // R = L₂ᴴ L₁ᴴ
    Ok(Some(Reduced { r, c }))
}

/// Reduces a finite A, and applies the same reflections to B.
pub fn reduce<K: QrKernels, T: Scalar>(
    kernels: &K,
    a: View<'_, T, K::Space>,
    b: View<'_, T, K::Space>,
) -> Result<Reduced<K, T>> {
    let (rows, cols) = (a.rows(), a.cols());
    let sizes = kernels.qr_sizes(T::DTYPE, rows, cols);
    if let Some(reduced) = sizes.prefers_cholesky.then(|| by_cholesky(kernels, a, b)).transpose()?.flatten() {
        return Ok(reduced);
    }
    let (a, mut b) = if rows <= sizes.slab {
        (blocks::copy(kernels, a)?, blocks::copy(kernels, b)?)
    } else {
        let half = |rows: std::ops::Range<usize>| {
            reduce(kernels, a.block(rows.clone(), 0..cols), b.block(rows, 0..b.cols()))
        };
        let (top, bottom) = rayon::join(|| half(0..rows / 2), || half(rows / 2..rows));
        let halves = [top?, bottom?];
        (
            blocks::stacked(kernels, halves.each_ref().map(|half| half.r.view()))?,
            blocks::stacked(kernels, halves.each_ref().map(|half| half.c.view()))?,
        )
    };
    let qr = Qr::new(kernels, a)?;
    qr.apply(kernels, Form::Adjoint, b.view_mut())?;
    let c = blocks::copy(kernels, b.view().block(0..qr.count(), 0..b.view().cols()))?;
    Ok(Reduced { r: blocks::triangle(kernels, qr.upper(), Part::Upper)?, c })
}
