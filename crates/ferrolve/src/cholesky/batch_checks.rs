//! The checks of a batch: those of a single matrix, on the host, with threads over the items.

use std::time::Instant;

use ferrolve_core::{Arrangement, Items, Layout, View};
use ferrolve_cpu::Cpu;
use ferrolve_dense::accuracy::{self, Quality, Roundoff};
use ferrolve_dense::cholesky::{self, Scaling};
use ferrolve_dense::hermitian;
use rayon::prelude::*;

use super::batch::Cut;
use crate::matrix::on_host;
use crate::{
    BatchOptions, CholeskyBatch, Device, Error, Matrix, MatrixRef, Precision, Report, Result, Scalar, c64,
};

/// The checked solutions of a batch. Items are counted from 0.
#[derive(Debug)]
#[non_exhaustive]
pub struct BatchSolution<T> {
    /// Every X, arranged as B was and where B was. That of a failed item is NaN.
    pub x: Matrix<T>,
    /// The natural logarithm of each item's determinant; NaN if it is not positive definite.
    pub logdet: Vec<f64>,
    /// The items that are not positive definite, or whose solution failed its check, in order.
    pub failures: Vec<(usize, Error)>,
    /// The items whose solution may have no correct digit. The report's warning is about the worst.
    pub doubtful: Vec<usize>,
    /// Its backward error is the largest of the items that did not fail.
    pub report: Report,
}

/// What `work` gives for each item, or the error of the first item that has one.
fn each<R: Send>(count: usize, work: impl Fn(usize) -> Result<R> + Sync) -> Result<Vec<R>> {
    let named = |item| work(item).map_err(|error| error.during(format_args!("item {item}")));
    (0..count).into_par_iter().map(named).collect::<Vec<_>>().into_iter().collect()
}

/// The scaled condition of L Lᴴ, if a cheap bound on it gives cause to estimate it.
fn condition<T: Scalar>(l: View<'_, T>, magnification: f64, roundoff: Roundoff) -> Result<Option<f64>> {
    let n = l.rows();
    // A may be overwritten, but the bound reads only its diagonal.
    let square = |row| T::from_f64((0..=row).map(|col| l.at(row, col).magnitude().powi(2)).sum());
    let diagonal: Vec<T> = (0..n).map(square).collect();
    let a = View::new(&diagonal, Layout { rows: n, cols: n, row_stride: 1, col_stride: 0 })?;
    let doubts = roundoff.doubts(cholesky::condition_bound(&Cpu, a, l)?, magnification, n);
    doubts.then(|| cholesky::condition(&Cpu, l, Scaling::UnitDiagonal)).transpose()
}

impl Cut {
    /// Refuses, if the batch is to be checked, the first item that is not finite and Hermitian.
    pub(super) fn check<T: Scalar>(self, a: MatrixRef<'_, T>) -> Result<Self> {
        if self.checked {
            on_host(a, |a| {
                each(self.count, |item| {
                    hermitian::check(&Cpu, Items::new(a, self.count, self.arrangement).item(item))
                })
            })?;
        }
        Ok(self)
    }
}

impl<T: Scalar> CholeskyBatch<'_, T> {
    /// The items of a [checked](BatchOptions::checked) batch that are too ill-conditioned for their type. The
    /// report's warning is about the worst.
    ///
    /// ```
    /// use ferrolve::{BatchOptions, Device, Triangle};
    ///
    /// let mut side_by_side = [[4.0, 2.0, 1.0, 1.0], [2.0, 10.0, 1.0, 1.0 + f64::EPSILON]];
    /// let options = BatchOptions::new().triangle(Triangle::Upper).checked();
    /// assert_eq!(Device::auto().cholesky_batch_in_place(&mut side_by_side, &options)?.doubtful(), [1]);
    /// # Ok::<(), ferrolve::Error>(())
    /// ```
    pub fn doubtful(&self) -> &[usize] {
        &self.doubtful
    }

    /// Judges the factors, if the batch is to be checked.
    pub(super) fn check(mut self) -> Result<Self> {
        if self.cut.checked {
            let failures = self.failures()?;
            self.judge(|item| (!has(&failures, item)).then_some(1.0))
                .map_err(|error| error.during("cholesky"))?;
        }
        Ok(self)
    }

    /// Finds the doubtful items, among those that have a [`Quality::magnification`].
    fn judge(&mut self, magnification: impl Fn(usize) -> Option<f64> + Sync) -> Result<()> {
        let (cut, roundoff) = (self.cut, Roundoff::new(T::DTYPE, Precision::Full));
        let estimates = on_host(self.stored.view(), |l| {
            each(cut.count, |item| {
                let Some(magnification) = magnification(item) else { return Ok(None) };
                let condition = condition(cut.lower(l).item(item), magnification, roundoff)?;
                Ok(condition.map(|condition| (item, condition, magnification)))
            })
        })?;
        let loss = |&(_, condition, magnification): &(usize, f64, f64)| condition * magnification;
        let doubtful =
            estimates.into_iter().flatten().filter(|found| roundoff.is_overwhelmed_by(loss(found)));
        self.doubtful = doubtful.clone().map(|(item, ..)| item).collect();
        if let Some((_, condition, magnification)) = doubtful.max_by(|a, b| loss(a).total_cmp(&loss(b))) {
            self.report.judge(T::DTYPE, condition, magnification);
        }
        Ok(())
    }
}

fn has(failures: &[(usize, Error)], item: usize) -> bool {
    failures.binary_search_by_key(&item, |failure| failure.0).is_ok()
}

impl Device {
    /// Solves A X = B for each item of a [batch](CholeskyBatch), with the checks of [`solve`](Self::solve).
    /// They run on the host, and for small items take much longer than the solve.
    ///
    /// An item that is not finite and Hermitian is an error. One that is not positive definite, or whose
    /// answer fails its check, is listed, and does not affect the others.
    ///
    /// ```
    /// let stacked = [[4.0, 2.0], [2.0, 10.0], /* the second item: */ [1.0, 1.0], [1.0, 1.0]];
    /// let solution = ferrolve::Device::auto().solve_batch(&stacked, &[8.0, 22.0, 1.0, 1.0])?;
    /// assert_eq!(solution.x.to_vec()?[..2], [1.0, 2.0]);
    /// assert_eq!(solution.failures[0].0, 1);
    /// # Ok::<(), ferrolve::Error>(())
    /// ```
    pub fn solve_batch<'a, 'b, T: Scalar>(
        &self,
        a: impl Into<MatrixRef<'a, T>>,
        b: impl Into<MatrixRef<'b, T>>,
    ) -> Result<BatchSolution<T>> {
        let (a, b, started) = (a.into(), b.into(), Instant::now());
        let named = |error: Error| error.during("solve");
        let Cut { n, count, arrangement, .. } = Cut::of(a, &BatchOptions::new().checked()).map_err(named)?;
        let mut batch = self.cholesky_batch(a)?;
        batch.cut.checked = true;
        let (mut x, mut failures) = (batch.solve(b)?, batch.failures()?);

        let sides = if b.rows() == n * count { Arrangement::Stacked } else { Arrangement::SideBySide };
        let measure = |a: View<'_, T>, x: View<'_, T>, b: View<'_, T>| {
            each(count, |item| {
                let a = Items::new(a, count, arrangement).item(item);
                let (x, b) = (Items::new(x, count, sides).item(item), Items::new(b, count, sides).item(item));
                (!has(&failures, item)).then(|| accuracy::measure(&Cpu, a, x, b)).transpose()
            })
        };
        let mut qualities: Vec<Option<Quality>> =
            on_host(a, |a| on_host(x.view(), |x| on_host(b, |b| measure(a, x, b)))).map_err(named)?;
        let roundoff = Roundoff::new(T::DTYPE, Precision::Full);
        for (item, quality) in qualities.iter_mut().enumerate() {
            if let Some(Err(error)) = quality.map(|quality| roundoff.accept(quality.backward_error, n)) {
                failures.push((item, error.during(format_args!("solve: item {item}"))));
                *quality = None;
                let cols = if sides == Arrangement::Stacked { x.cols() } else { x.cols() / count };
                let (top, left) =
                    if sides == Arrangement::Stacked { (item * n, 0) } else { (0, item * cols) };
                let blank = Matrix::from_fn(n, cols, |_, _| T::from_c64(c64::new(f64::NAN, f64::NAN)))?;
                x.view_mut().block(top..top + n, left..left + cols)?.copy_from(&blank)?;
            }
        }
        failures.sort_by_key(|failure| failure.0);
        batch.judge(|item| qualities[item].map(|quality| quality.magnification)).map_err(named)?;

        let backward_error =
            qualities.iter().flatten().map(|quality| quality.backward_error).reduce(f64::max);
        let logdet = batch.logdet()?;
        let report = Report { backward_error, time: started.elapsed(), ..batch.report };
        Ok(BatchSolution { x, logdet, failures, doubtful: batch.doubtful, report })
    }
}
