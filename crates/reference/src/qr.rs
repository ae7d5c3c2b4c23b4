//! The twin of QR's leaf. Sums are kept in the widest type.

use ferrolve_core::kernels::{QrKernels, QrSizes};
use ferrolve_core::{Dtype, Result, Scalar, View, ViewMut, c64, reciprocal};

use crate::Reference;

/// Column i of X, conjugated, times column j of Y.
fn overlap<T: Scalar>(x: View<'_, T>, i: usize, y: View<'_, T>, j: usize) -> c64 {
    (0..x.rows()).map(|row| x.at(row, i).to_c64().conj() * y.at(row, j).to_c64()).sum()
}

/// The 2-norm, by halves, so that its error does not grow with the number of entries.
fn length(sizes: &[f64]) -> f64 {
    match sizes.split_at(sizes.len() / 2) {
        ([], rest) => rest.first().copied().unwrap_or(0.0),
        (first, second) => length(first).hypot(length(second)),
    }
}

impl QrKernels for Reference {
    fn qr_sizes(&self, _: Dtype, rows: usize, cols: usize) -> QrSizes {
        let prefers_cholesky = cols > 0 && rows >= 4 * cols;
        QrSizes {
            leaf: self.tile / 2,
            panel: self.tile * self.panel_tiles,
            slab: usize::MAX,
            prefers_cholesky,
        }
    }

    fn factor_qr_leaf<T: Scalar>(
        &self,
        mut a: ViewMut<'_, T>,
        mut v: ViewMut<'_, T>,
        mut t: ViewMut<'_, T>,
    ) -> Result<()> {
        for k in 0..a.cols() {
            // A subnormal length would have too few digits, and no reciprocal.
            let lift =
                if (k..a.rows()).all(|i| a[(i, k)].magnitude() < 1e-200) { 2f64.powi(600) } else { 1.0 };
            let (alpha, below) = (a[(k, k)].to_c64() * lift, k + 1..a.rows());
            let tail = length(&below.clone().map(|i| (a[(i, k)].to_c64() * lift).norm()).collect::<Vec<_>>());
            v[(k, k)] = T::from_f64(1.0);
            if tail == 0.0 && alpha.im == 0.0 {
                continue;
            }
            let beta = -alpha.norm().hypot(tail).copysign(alpha.re);
            let tau = (beta - alpha) / beta;
            for i in below {
                a[(i, k)] = T::from_c64(a[(i, k)].to_c64() * lift * reciprocal(alpha - beta));
                v[(i, k)] = a[(i, k)];
            }
            (a[(k, k)], t[(k, k)]) = (T::from_f64(beta / lift), T::from_c64(tau));
            for j in k + 1..a.cols() {
                let weight = tau.conj() * overlap(v.view(), k, a.view(), j);
                (k..a.rows()).for_each(|i| a[(i, j)] -= T::from_c64(v[(i, k)].to_c64() * weight));
            }
            // The new column of T is −τ T Vᴴ v.
            for i in 0..k {
                let sum: c64 = (i..k).map(|j| t[(i, j)].to_c64() * overlap(v.view(), j, v.view(), k)).sum();
                t[(i, k)] = T::from_c64(-tau * sum);
            }
        }
        Ok(())
    }
}
