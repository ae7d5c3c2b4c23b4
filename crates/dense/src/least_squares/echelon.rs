//! The echelon form of a wide matrix whose rows are independent, with its columns left in their order.

use ferrolve_core::kernels::{Buffer, QrKernels};
use ferrolve_core::{Order, Part, Result, Scalar, View};

use crate::general::blocks;
use crate::qr::Qr;
use crate::triangular::Form;

/// The first columns that each add more than `noise` to the span of those before them, up to one for each row.
fn independent<K: QrKernels, T: Scalar>(
    kernels: &K,
    m: View<'_, T, K::Space>,
    noise: f64,
) -> Result<Vec<usize>> {
    let (rows, mut found) = (m.rows(), Vec::new());
    let mut basis = kernels.zeros(rows, rows, Order::ColumnMajor)?;
    for col in 0..m.cols() {
        if found.len() == rows {
            break;
        }
        let (q, mut rest) = (
            basis.view().block(0..rows, 0..found.len()),
            blocks::copy(kernels, m.block(0..rows, col..col + 1))?,
        );
        // Gram and Schmidt's projection is orthogonal to rounding once it is repeated.
        for _ in 0..2 {
            let shares = blocks::product(kernels, q.adjoint(), rest.view())?;
            blocks::subtract(kernels, rest.view_mut(), q, shares.view())?;
        }
        let length = kernels.column_lengths(rest.view())?[0];
        if length > noise {
            kernels.scale(rest.view_mut(), None, Some(&[length.recip()]))?;
            kernels.copy(
                rest.view(),
                basis.view_mut().block(0..rows, found.len()..found.len() + 1),
                Part::All,
            )?;
            found.push(col);
        }
    }
    Ok(found)
}

/// M = Q R, as the factors that hold Q, and R. A column that depends on those before it, up to `noise`, has exact
/// zeros in the rows that they leave empty.
pub fn factor<K: QrKernels, T: Scalar>(
    kernels: &K,
    m: View<'_, T, K::Space>,
    noise: f64,
) -> Result<(Qr<K, T>, K::Buffer<T>)> {
    let plain = Qr::new(kernels, blocks::copy(kernels, m)?)?;
    let has_gaps =
        blocks::entries(kernels, plain.upper().diagonal())?.iter().any(|pivot| pivot.norm() <= noise);
    let pivots = if has_gaps { independent(kernels, m, noise)? } else { Vec::new() };
    if pivots.len() < m.rows() || !has_gaps {
        let r = blocks::triangle(kernels, plain.upper(), Part::Upper)?;
        return Ok((plain, r));
    }
    let basis = kernels.gather_rows(m.transposed(), &pivots)?;
    let (qr, mut r) =
        (Qr::new(kernels, blocks::copy(kernels, basis.view().transposed())?)?, blocks::copy(kernels, m)?);
    qr.apply(kernels, Form::Adjoint, r.view_mut())?;
    let zeros = kernels.zeros(1, m.cols(), Order::ColumnMajor)?;
    for (row, &pivot) in pivots.iter().enumerate() {
        kernels.copy(
            zeros.view().block(0..1, 0..pivot),
            r.view_mut().block(row..row + 1, 0..pivot),
            Part::All,
        )?;
    }
    Ok((qr, r))
}
