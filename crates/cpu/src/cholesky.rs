//! Cholesky on the CPU: the whole matrix is one tile, and faer factors it.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{LltError, cholesky_in_place, cholesky_in_place_scratch};
use ferrolve_core::kernels::{Breakdown, CholeskyKernels, CholeskyPlan, Precision, Status, Tiles};
use ferrolve_core::{Result, Scalar, ViewMut};

use crate::Cpu;
use crate::bridge::{exclusive, instantiated, parallelism};

instantiated! {
    /// Returns the column of the first failing pivot.
    fn factor(a: ViewMut;) -> Option<usize> {
        let n = a.rows();
        let par = parallelism(n.saturating_pow(3) / 6);
        let mut scratch = MemBuffer::new(cholesky_in_place_scratch::<T>(n, par, Default::default()));
        let outcome = cholesky_in_place(exclusive(a), Default::default(), par, MemStack::new(&mut scratch), Default::default());
        outcome.err().map(|LltError::NonPositivePivot { index }| index)
    }
}

/// Runs `work`, and then puts back what was above the diagonal in each of faer's leaf blocks.
///
/// Its SIMD kernel updates whole columns of a block, though it never uses their upper parts.
fn keeping_upper<T: Scalar, R>(a: &mut ViewMut<'_, T>, work: impl FnOnce(ViewMut<'_, T>) -> R) -> R {
    const LEAF: usize = 64;
    let (n, above) = (a.rows(), |col: usize| col - col % LEAF..col);
    let mut kept = Vec::with_capacity(n * n.min(LEAF) / 2);
    (0..n).for_each(|col| kept.extend(above(col).map(|row| a[(row, col)])));
    let outcome = work(a.reborrow());
    let mut kept = kept.into_iter();
    (0..n).for_each(|col| above(col).zip(&mut kept).for_each(|(row, value)| a[(row, col)] = value));
    outcome
}

struct Plan<'a, T> {
    a: ViewMut<'a, T>,
    breakdown: Option<Breakdown>,
}

impl<'w, T: Scalar> CholeskyPlan<'w> for Plan<'_, T> {
    fn tiles(&self) -> usize {
        self.a.rows().min(1)
    }

    fn panel_tiles(&self) -> usize {
        1
    }

    fn precision(&self) -> Precision {
        Precision::Full
    }

    fn kernels(&self) -> &'static str {
        "faer, SIMD"
    }

    fn factor_panel(&mut self, _: Tiles) -> Result<()> {
        let a = &mut self.a;
        let diagonal: Vec<f64> = (0..a.rows()).map(|i| a[(i, i)].to_c64().re).collect();
        // LAPACK neither reads the diagonal's imaginary parts nor leaves any; faer carries them along.
        let make_real = |a: &mut ViewMut<'_, T>| {
            (0..a.rows()).for_each(|i| a[(i, i)] = T::from_f64(a[(i, i)].to_c64().re))
        };
        make_real(a);
        let failed = keeping_upper(a, factor);
        make_real(a);
        // faer reports only the column, but that row of L is final, so the pivot can be formed again.
        self.breakdown = failed.map(|column| {
            let value =
                diagonal[column] - (0..column).map(|k| a[(column, k)].to_c64().norm_sqr()).sum::<f64>();
            Breakdown { column, value: if value.is_finite() { value.min(0.0) } else { value } }
        });
        Ok(())
    }

    fn subtract(&mut self, _: Tiles, _: Tiles) -> Result<()> {
        unreachable!("one tile has nothing to its left")
    }

    fn into_status(self) -> Box<dyn Status + 'w> {
        Box::new(self.breakdown)
    }
}

impl CholeskyKernels for Cpu {
    fn plan_cholesky<'w, T: Scalar>(
        &self,
        a: ViewMut<'_, T>,
        _: Precision,
        _: Option<ViewMut<'w, f64>>,
    ) -> Result<impl CholeskyPlan<'w>> {
        Ok(Plan { a, breakdown: None })
    }
}
