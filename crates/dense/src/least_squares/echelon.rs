//! The echelon form of a wide matrix whose rows are independent.

use ferrolve_core::kernels::{Buffer, QrKernels};
use ferrolve_core::{Order, Part, Result, Scalar, View};

use crate::general::blocks;
use crate::qr::Qr;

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

/// M P = Q R.
pub struct Echelon<K: QrKernels, T: Scalar> {
    /// What holds Q.
    pub qr: Qr<'static, K, T>,
    /// Where that is safe, a column that depends on those before it in M has exact zeros in the rows that they
    /// leave empty.
    pub r: K::Buffer<T>,
    /// The column of M that each one of R is. Those that are independent come first.
    pub order: Vec<usize>,
}

impl<K: QrKernels, T: Scalar> Echelon<K, T> {
    /// Columns count as dependent up to `noise`.
    pub fn new(kernels: &K, m: View<'_, T, K::Space>, noise: f64) -> Result<Self> {
        let in_order = |order: Vec<usize>| {
            let columns = kernels.gather_rows(m.transposed(), &order)?;
            let qr = Qr::new(kernels, blocks::copy(kernels, columns.view().transposed())?)?;
            Result::<_>::Ok(Self { r: blocks::triangle(kernels, qr.upper(), Part::Upper)?, qr, order })
        };
        let plain = in_order((0..m.cols()).collect())?;
        if blocks::entries(kernels, plain.r.view().diagonal())?.iter().all(|pivot| pivot.norm() > noise) {
            return Ok(plain);
        }
        let (rows, pivots) = (m.rows(), independent(kernels, m, noise)?);
        if pivots.len() < rows {
            return Ok(plain);
        }
        let others = (0..m.cols()).filter(|col| pivots.binary_search(col).is_err());
        let mut echelon = in_order(pivots.iter().copied().chain(others).collect())?;
        let zeros = kernels.zeros(rows, 1, Order::ColumnMajor)?;
        for col in rows..m.cols() {
            let empty = pivots.partition_point(|&pivot| pivot < echelon.order[col])..rows;
            let to = echelon.r.view_mut().block(empty.clone(), col..col + 1);
            // After pivots that are themselves nearly dependent, reflectors can leave more than projections did.
            if !empty.is_empty() && kernels.column_lengths(to.view())?[0] > noise {
                return Ok(plain);
            }
            kernels.copy(zeros.view().block(empty, 0..1), to, Part::All)?;
        }
        Ok(echelon)
    }
}
