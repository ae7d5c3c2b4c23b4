//! Kernels on a Hermitian matrix that is given by its lower triangle, on rayon.

use ferrolve_core::kernels::HermitianKernels;
use ferrolve_core::{Order, Part, Result, Scalar, View, ViewMut};
use rayon::prelude::*;

use crate::Cpu;

/// Columns to a task.
const STRIP: usize = 64;

/// Calls `visit(first, strip)` on all threads, with the columns of `a` from `first` on.
fn in_strips<T: Scalar>(a: ViewMut<'_, T>, first: usize, visit: &(impl Fn(usize, ViewMut<'_, T>) + Sync)) {
    if a.cols() <= STRIP {
        return visit(first, a);
    }
    let middle = a.cols() / 2;
    let (left, right) = a.split_cols(middle);
    rayon::join(|| in_strips(left, first, visit), || in_strips(right, first + middle, visit));
}

/// Adds a run of a column times `factor` to `sums`, and gives the run's inner product with `x`.
#[inline(always)]
fn both_ways<T: Scalar>(run: &[T], factor: T, x: &[T], sums: &mut [T]) -> T {
    const LANES: usize = 16;
    let mut inner = [T::default(); LANES];
    let mut step = |run: &[T], x: &[T], sums: &mut [T]| {
        for (((&a, &x), sum), inner) in run.iter().zip(x).zip(sums).zip(&mut inner) {
            *sum += a * factor;
            *inner += a.conjugate() * x;
        }
    };
    let ((runs, run), (xs, x), (chunks, sums)) =
        (run.as_chunks::<LANES>(), x.as_chunks::<LANES>(), sums.as_chunks_mut::<LANES>());
    runs.iter().zip(xs).zip(chunks).for_each(|((run, x), sums)| step(run, x, sums));
    step(run, x, sums);
    inner.into_iter().fold(T::default(), |total, lane| total + lane)
}

/// What the strip from column `first` adds to A X, where `part` of `a` is stored.
fn strip_product<T: Scalar>(a: View<'_, T>, part: Part, first: usize, x: &[T], sums: &mut [T]) {
    let (n, mut gathered) = (a.rows(), Vec::new());
    for col in first..n.min(first + STRIP) {
        let rows = if part == Part::Lower { col + 1..n } else { 0..col };
        let run = a.column_slice(rows.clone(), col).unwrap_or_else(|| {
            gathered.clear();
            gathered.extend(rows.clone().map(|row| a.at(row, col)));
            &gathered
        });
        let diagonal = T::from_f64(a.at(col, col).to_c64().re);
        for (x, sums) in x.chunks(n).zip(sums.chunks_mut(n)) {
            let inner = both_ways(run, x[col], &x[rows.clone()], &mut sums[rows.clone()]);
            sums[col] += inner + diagonal * x[col];
        }
    }
}

impl HermitianKernels for Cpu {
    fn narrow<T: Scalar>(
        &self,
        a: View<'_, T>,
        scales: View<'_, f64>,
        shift: f64,
        to: ViewMut<'_, T::Single>,
    ) -> Result<()> {
        let n = a.rows();
        let scales: Vec<f64> = (0..n).map(|i| scales.at(i, 0)).collect();
        let scaled = |value: T, i: usize, j: usize| value.to_c64() * scales[i] * scales[j];
        let (a, to, part) = match a.layout().order() {
            Order::ColumnMajor => (a, to, Part::Lower),
            Order::RowMajor => (a.transposed(), to.transposed(), Part::Upper),
        };
        in_strips(to, 0, &|first, mut to| {
            for (col, j) in (first..first + to.cols()).enumerate() {
                part.rows_of(j, n).for_each(|i| to[(i, col)] = Scalar::from_c64(scaled(a.at(i, j), i, j)));
                to[(j, col)] = Scalar::from_f64(scaled(a.at(j, j), j, j).re * (1.0 + shift));
            }
        });
        Ok(())
    }

    fn subtract_hermitian<T: Scalar>(
        &self,
        a: View<'_, T>,
        x: View<'_, T>,
        mut r: ViewMut<'_, T>,
    ) -> Result<()> {
        let (n, cols) = (x.rows(), x.cols());
        // Rows are walked as the columns of the transpose, which is the upper triangle of conj(A).
        let by_rows = a.layout().order() == Order::RowMajor;
        let (a, part) = if by_rows { (a.transposed(), Part::Upper) } else { (a, Part::Lower) };
        let flips = by_rows != a.is_conjugated();
        let a = if a.is_conjugated() { a.conjugated() } else { a };
        let flip = |value: T| if flips { value.conjugate() } else { value };
        let x: Vec<T> = (0..n * cols).map(|at| flip(x.at(at % n, at / n))).collect();

        // Strips are dealt out in turn, so the order of every sum depends on the number of threads alone.
        let tasks = rayon::current_num_threads().min(n.div_ceil(4 * STRIP));
        let task = |task: usize| {
            let (mut total, mut sums) = (vec![T::default(); x.len()], vec![T::default(); x.len()]);
            for first in (task * STRIP..n).step_by(tasks * STRIP) {
                strip_product(a, part, first, &x, &mut sums);
                total.iter_mut().zip(&mut sums).for_each(|(total, sum)| *total += std::mem::take(sum));
            }
            total
        };
        let totals: Vec<Vec<T>> = (0..tasks).into_par_iter().map(task).collect();
        for at in 0..x.len() {
            r[(at % n, at / n)] -= flip(totals.iter().fold(T::default(), |sum, total| sum + total[at]));
        }
        Ok(())
    }

    fn mirror_lower<T: Scalar>(&self, mut a: ViewMut<'_, T>) -> Result<()> {
        let n = a.rows();
        if n <= STRIP {
            for j in 0..n {
                a[(j, j)] = T::from_f64(a[(j, j)].to_c64().re);
                (j + 1..n).for_each(|i| a[(j, i)] = a[(i, j)].conjugate());
            }
            return Ok(());
        }
        let (top, bottom) = a.split_rows(n / 2);
        let ((first, mut above), (below, second)) = (top.split_cols(n / 2), bottom.split_cols(n / 2));
        above.copy_from(below.view().adjoint(), Part::All);
        let (first, second) = rayon::join(|| self.mirror_lower(first), || self.mirror_lower(second));
        first.and(second)
    }
}
