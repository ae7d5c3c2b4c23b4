//! The triangle of a tall matrix without its Q, by a tree of slabs (TSQR; Demmel, Grigori, Hoemmen and Langou 2012).
//!
//! Each slab is factored in cache, the matrix is read once, and no sum is longer than a slab.

use ferrolve_core::kernels::{Buffer, QrKernels};
use ferrolve_core::{Part, Result, Scalar, View};

use super::Qr;
use crate::general::blocks;
use crate::triangular::Form;

/// The rows of Qᴴ [A B] in which A is not zero.
pub struct Reduced<K: QrKernels, T: Scalar> {
    /// R, with zeros below its diagonal.
    pub r: K::Buffer<T>,
    /// Those of Qᴴ B.
    pub c: K::Buffer<T>,
}

/// Reduces a finite A, and applies the same reflections to B.
pub fn reduce<K: QrKernels, T: Scalar>(
    kernels: &K,
    a: View<'_, T, K::Space>,
    b: View<'_, T, K::Space>,
) -> Result<Reduced<K, T>> {
    let (rows, cols) = (a.rows(), a.cols());
    let (a, mut b) = if rows <= kernels.qr_sizes(T::DTYPE, rows, cols).slab {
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
