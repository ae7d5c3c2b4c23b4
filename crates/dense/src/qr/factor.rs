//! Householder QR: panels with look-ahead, each of which is factored by recursion (Elmroth and Gustavson 2000).

use ferrolve_core::kernels::{Buffer, QrKernels};
use ferrolve_core::{Order, Result, Scalar, ViewMut};

use super::reflectors;
use crate::general::blocks;
use crate::triangular::{Form, middle};

/// Factors a panel that is at least as tall as it is wide, and fills in its V and T, which start as zeros.
pub fn factor_panel<K: QrKernels, T: Scalar>(
    kernels: &K,
    [a, v, t]: [ViewMut<'_, T, K::Space>; 3],
) -> Result<()> {
    let (rows, leaf) = (a.rows(), kernels.qr_sizes(T::DTYPE, a.rows(), a.cols()).leaf);
    if a.cols() <= leaf {
        return kernels.factor_qr_leaf(a, v, t);
    }
    let half = middle(a.cols(), leaf);
    let ((left, mut right), (mut v1, v2), (t1, t2)) =
        (a.split_cols(half), v.split_cols(half), t.split_cols(half));
    let (mut v2, mut t11, (t12, mut t22)) =
        (v2.split_rows(half).1, t1.split_rows(half).0, t2.split_rows(half));
    factor_panel(kernels, [left, v1.reborrow(), t11.reborrow()])?;
    reflectors::apply(kernels, [v1.view(), t11.view()], Form::Adjoint, right.reborrow())?;
    factor_panel(kernels, [right.split_rows(half).1, v2.reborrow(), t22.reborrow()])?;
    // T12 = −T11 (V1ᴴ V2) T22
    let overlap = blocks::product(kernels, v1.view().block(half..rows, 0..half).adjoint(), v2.view())?;
    blocks::subtract(kernels, t12, blocks::product(kernels, t11.view(), overlap.view())?.view(), t22.view())
}

/// Overwrites contiguous columns as LAPACK's `geqrf` does, and gives the T of each panel, side by side. It waits for
/// nothing.
pub fn factor<K: QrKernels, T: Scalar>(kernels: &K, mut a: ViewMut<'_, T, K::Space>) -> Result<K::Buffer<T>> {
    let (rows, count) = (a.rows(), a.rows().min(a.cols()));
    let width = kernels.qr_sizes(T::DTYPE, rows, a.cols()).panel.min(count);
    let mut ts = kernels.zeros(width, count, Order::ColumnMajor)?;
    if count == 0 {
        return Ok(ts);
    }
    let mut v = kernels.zeros(rows, width, Order::ColumnMajor)?;
    factor_panel(
        kernels,
        [a.reborrow().split_cols(width).0, v.view_mut(), ts.view_mut().split_cols(width).0],
    )?;
    for start in (0..count).step_by(width) {
        let (own, ahead) = (width.min(count - start), width.min(count.saturating_sub(start + width)));
        let (mut next, rest) = a.reborrow().split_rows(start).1.split_cols(start + own).1.split_cols(ahead);
        let (t, later) = ts.view_mut().split_cols(start).1.split_cols(own);
        let q = [v.view(), t.view().block(0..own, 0..own)];
        let update_the_rest = |kernels: &K| reflectors::apply(kernels, q, Form::Adjoint, rest);
        if ahead == 0 {
            update_the_rest(kernels)?;
            break;
        }
        // The next panel is bound by latency, and the update by arithmetic, so one hides the other.
        let mut next_v = kernels.zeros(rows - start - own, ahead, Order::ColumnMajor)?;
        let factor_the_next = |kernels: &K| {
            reflectors::apply(kernels, q, Form::Adjoint, next.reborrow())?;
            factor_panel(
                kernels,
                [next.split_rows(own).1, next_v.view_mut(), later.block(0..ahead, 0..ahead)],
            )
        };
        kernels.alongside(factor_the_next, update_the_rest)?;
        v = next_v;
    }
    Ok(ts)
}
