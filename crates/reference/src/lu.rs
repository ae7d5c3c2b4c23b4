//! The twins of LU's kernels.

use ferrolve_core::kernels::{LuKernels, LuSizes};
use ferrolve_core::{Dtype, Result, Scalar, View, ViewMut, reciprocal};

use crate::Reference;

/// The row, of those given, whose entry is largest by LAPACK's measure; of equal ones the first. It comes with that size.
pub fn largest<T: Scalar>(
    a: View<'_, T>,
    rows: impl Iterator<Item = usize>,
    col: usize,
) -> Option<(usize, f64)> {
    rows.map(|row| (row, a.at(row, col).to_c64().l1_norm())).min_by(|x, y| y.1.total_cmp(&x.1))
}

pub fn exchange<T: Scalar>(a: &mut ViewMut<'_, T>, one: usize, other: usize) {
    (0..a.cols()).for_each(|j| (a[(one, j)], a[(other, j)]) = (a[(other, j)], a[(one, j)]));
}

impl LuKernels for Reference {
    fn lu_sizes(&self, _: Dtype, _: usize) -> LuSizes {
        LuSizes { leaf: self.tile / 2, panel: self.tile * self.panel_tiles }
    }

    fn factor_lu_leaf<T: Scalar>(
        &self,
        mut a: ViewMut<'_, T>,
        mut exchanges: ViewMut<'_, f64>,
    ) -> Result<()> {
        for k in 0..a.cols() {
            let (pivot, size) = largest(a.view(), k..a.rows(), k).expect("a leaf is not wide");
            exchange(&mut a, k, pivot);
            exchanges[(k, 0)] = (pivot - k) as f64;
            for i in (k + 1..a.rows()).filter(|_| size != 0.0) {
                a[(i, k)] = T::from_c64(a[(i, k)].to_c64() * reciprocal(a[(k, k)].to_c64()));
                (k + 1..a.cols()).for_each(|j| a[(i, j)] = a[(i, j)] - a[(i, k)] * a[(k, j)]);
            }
        }
        Ok(())
    }

    fn exchange_rows<T: Scalar>(&self, exchanges: View<'_, f64>, mut a: ViewMut<'_, T>) -> Result<()> {
        (0..exchanges.rows()).for_each(|k| exchange(&mut a, k, k + exchanges.at(k, 0) as usize));
        Ok(())
    }
}
