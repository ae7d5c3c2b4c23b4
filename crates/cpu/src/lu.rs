//! LU on the CPU: the whole matrix is one leaf, which faer factors.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::lu::partial_pivoting::factor::{lu_in_place, lu_in_place_scratch};
use ferrolve_core::kernels::{LuKernels, LuSizes, exchanges_to};
use ferrolve_core::{Dtype, Result, Scalar, View, ViewMut};

use crate::Cpu;
use crate::bridge::{exclusive, factoring_parallelism, instantiated};
use crate::general::each_column;

instantiated! {
    fn factor(a: ViewMut;) -> Vec<usize> {
        let (m, n) = (a.rows(), a.cols());
        // Its narrow leaves wake the threads often, so it breaks even no sooner than Cholesky does.
        let par = factoring_parallelism::<T>(m.saturating_mul(n * n) / 8);
        let (mut order, mut inverse) = (vec![0; m], vec![0; m]);
        let mut scratch = MemBuffer::new(lu_in_place_scratch::<usize, T>(m, n, par, Default::default()));
        lu_in_place(exclusive(a), &mut order, &mut inverse, par, MemStack::new(&mut scratch), Default::default());
        order
    }
}

impl LuKernels for Cpu {
    fn lu_sizes(&self, _: Dtype, rows: usize) -> LuSizes {
        LuSizes { leaf: rows, panel: rows }
    }

    fn factor_lu_leaf<T: Scalar>(&self, a: ViewMut<'_, T>, mut exchanges: ViewMut<'_, f64>) -> Result<()> {
        let partners = exchanges_to(&factor(a));
        (0..exchanges.rows()).for_each(|row| exchanges[(row, 0)] = (partners[row] - row) as f64);
        Ok(())
    }

    fn exchange_rows<T: Scalar>(&self, exchanges: View<'_, f64>, a: ViewMut<'_, T>) -> Result<()> {
        each_column(a, |_, mut a| {
            for row in 0..exchanges.rows() {
                let other = row + exchanges.at(row, 0) as usize;
                (a[(row, 0)], a[(other, 0)]) = (a[(other, 0)], a[(row, 0)]);
            }
        });
        Ok(())
    }
}
