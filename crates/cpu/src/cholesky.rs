//! Cholesky on the CPU, in faer's own order and on its kernels. To a plan the whole matrix is one tile.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{LltError, cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::matmul::triangular::BlockStructure::{Rectangular, TriangularLower};
use faer::linalg::matmul::triangular::matmul;
use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::{Accum, Par};
use ferrolve_core::kernels::{Breakdown, CholeskyKernels, CholeskyPlan, Precision, Status, Tiles};
use ferrolve_core::{Result, Scalar, ViewMut};

use crate::Cpu;
use crate::bridge::{column, exclusive, factoring_parallelism, instantiated, shared};
use crate::underflow::Sweeper;

/// The columns that are subtracted together. Wider panels, and recursion, are slower on faer's products.
const PANEL: usize = 128;

instantiated! {
    /// Returns the column of the first failing pivot.
    fn factor(a: ViewMut; diagonal: &[f64]) -> Option<usize> {
        let (n, mut rest, mut sweeper) = (a.rows(), a, Sweeper::new(diagonal));
        let par = factoring_parallelism::<T>(n.saturating_pow(3) / 6);
        let mut scratch = MemBuffer::new(cholesky_in_place_scratch::<T>(n.min(PANEL), Par::Seq, Default::default()));
        for first in (0..n).step_by(PANEL) {
            let width = PANEL.min(n - first);
            let (panel, right) = rest.split_cols(width);
            let (mut top, mut below) = panel.split_rows(width);
            rest = right.split_rows(width).1;

            // A11 = L11 L11ᴴ
            let (square, stack) = (exclusive(top.reborrow()), MemStack::new(&mut scratch));
            let outcome = cholesky_in_place(square, Default::default(), Par::Seq, stack, Default::default());
            if let Err(LltError::NonPositivePivot { index }) = outcome {
                return Some(first + index);
            }
            if below.rows() == 0 {
                break;
            }
            // L21 = A21 L11⁻ᴴ
            sweeper.before_substitution(below.reborrow(), first + width, first);
            let (l, x) = (shared(top.view()).0.conjugate(), exclusive(below.reborrow()).transpose_mut());
            solve_lower_triangular_in_place(l, x, par);
            sweeper.after_substitution(below.reborrow(), first + width);
            // A22 -= L21 L21ᴴ
            let (c, l, sign) = (exclusive(rest.reborrow()), shared(below.view()).0, <T as Scalar>::from_f64(-1.0));
            matmul(c, TriangularLower, Accum::Add, l, Rectangular, l.adjoint(), Rectangular, sign, par);
        }
        None
    }
}

/// Runs `work`, and then puts back what faer overwrites above the diagonal.
///
/// On contiguous columns its SIMD kernel updates the whole of each diagonal block of four vectors' height,
/// though it never uses the upper part. In other layouts its products spill a little past the diagonal.
fn keeping_upper<T: Scalar, R>(a: &mut ViewMut<'_, T>, work: impl FnOnce(ViewMut<'_, T>) -> R) -> R {
    const WIDEST_VECTOR_BYTES: usize = 64;
    let (n, block) = (a.rows(), 4 * WIDEST_VECTOR_BYTES / size_of::<T>());
    if a.layout().row_stride != 1 {
        let band = || (0..n).flat_map(|row| (row + 1..n.min(row + block)).map(move |col| (row, col)));
        let kept: Vec<T> = band().map(|place| a[place]).collect();
        let outcome = work(a.reborrow());
        band().zip(kept).for_each(|(place, value)| a[place] = value);
        return outcome;
    }
    let above = |col: usize| col - col % block..col;
    let mut kept = Vec::with_capacity(n * n.min(block) / 2);
    (0..n).for_each(|col| kept.extend_from_slice(&column(a, col)[above(col)]));
    let outcome = work(a.reborrow());
    let mut rest = &kept[..];
    for col in 0..n {
        let run;
        (run, rest) = rest.split_at(above(col).len());
        column(a, col)[above(col)].copy_from_slice(run);
    }
    outcome
}

/// LAPACK neither reads the diagonal's imaginary parts nor leaves any; faer carries them along.
fn make_diagonal_real<T: Scalar>(a: &mut ViewMut<'_, T>) {
    if T::DTYPE.is_complex() {
        (0..a.rows()).for_each(|i| a[(i, i)] = T::from_f64(a[(i, i)].to_c64().re));
    }
}

/// Overwrites the lower triangle with L.
pub fn factor_whole<T: Scalar>(a: &mut ViewMut<'_, T>) -> Option<Breakdown> {
    let diagonal: Vec<f64> = (0..a.rows()).map(|i| a[(i, i)].to_c64().re).collect();
    make_diagonal_real(a);
    let failed = keeping_upper(a, |a| factor(a, &diagonal));
    make_diagonal_real(a);
    // faer reports only the column, but that row of L is final, so the pivot can be formed again.
    failed.map(|column| {
        let value = diagonal[column] - (0..column).map(|k| a[(column, k)].to_c64().norm_sqr()).sum::<f64>();
        Breakdown { column, value: if value.is_finite() { value.min(0.0) } else { value } }
    })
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
        self.breakdown = factor_whole(&mut self.a);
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
