//! What is solved, how we solve it, and how an answer is judged.

use clap::ValueEnum;
use faer::Mat;
use ferrolve::{Device, LeastSquaresOptions, Matrix, MatrixRef, Method, Refine, Scalar, SolveOptions, c64};
use rayon::prelude::*;

use crate::Result;
use crate::contest::{Match, Score, noise};
use crate::timing::medians;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Task {
    Lu,
    Ldl,
    Qr,
    System,
    Refined,
    Lstsq,
    Normal,
}

impl Task {
    /// Whether the solve is timed too, and not only the factorization.
    pub fn solves(self) -> bool {
        !matches!(self, Self::Lu | Self::Ldl | Self::Qr)
    }
}

/// The seconds of one run, and the solution that comes of it.
pub type Run<T> = (f64, Vec<T>);

/// A system without structure, Hermitian if the task needs that, which has an exact solution but for rounding.
pub struct Problem<T> {
    pub task: Task,
    pub a: Mat<T>,
    pub b: Vec<T>,
}

/// B − A X, by compensated sums. A plain sum of thousands of terms would be less accurate than the solutions are.
fn residual<T: Scalar>(a: &Mat<T>, x: &[T], b: &[T]) -> Vec<c64> {
    const ROWS: usize = 1024;
    let mut r: Vec<c64> = b.iter().map(|b| b.to_c64()).collect();
    r.par_chunks_mut(ROWS).enumerate().for_each(|(chunk, sums)| {
        let mut lost = [c64::ZERO; ROWS];
        for (j, x) in x.iter().enumerate() {
            for ((sum, lost), a) in sums.iter_mut().zip(&mut lost).zip(&a.col_as_slice(j)[chunk * ROWS..]) {
                let term = *lost - a.to_c64() * x.to_c64();
                let next = *sum + term;
                (*lost, *sum) = (term - (next - *sum), next);
            }
        }
    });
    r
}

impl<T: Scalar> Problem<T> {
    pub fn new(task: Task, rows: usize, cols: usize) -> Self
    where
        T: faer::traits::ComplexField,
    {
        let mut a = Mat::zeros(rows, cols);
        a.par_col_iter_mut().enumerate().for_each(|(j, column)| {
            let entry = |i| if task == Task::Ldl { noise(i, j) + noise(j, i).conj() } else { noise(i, j) };
            column.iter_mut().enumerate().for_each(|(i, a)| *a = T::from_c64(entry(i)));
        });
        let exact: Vec<T> = (0..cols).map(|j| T::from_c64(-noise(j, 0))).collect();
        let b = residual(&a, &exact, &vec![T::default(); rows]).into_iter().map(T::from_c64).collect();
        Self { task, a, b }
    }

    /// ‖b − A x‖ / (‖A‖ ‖x‖), in the 2-norm and Frobenius's.
    fn error(&self, x: &[T]) -> f64 {
        let squares = |column: &[T]| column.iter().map(|entry| entry.to_c64().norm_sqr()).sum::<f64>();
        let a: f64 = (0..self.a.ncols()).into_par_iter().map(|j| squares(self.a.col_as_slice(j))).sum();
        (residual(&self.a, x, &self.b).iter().map(c64::norm_sqr).sum::<f64>() / a / squares(x)).sqrt()
    }

    /// Does the task through the public API, on these copies of A and B.
    pub fn ours(&self, device: &Device, a: MatrixRef<'_, T>, b: MatrixRef<'_, T>) -> Result<Run<T>> {
        let system = |refine| device.solve_with(a, b, &SolveOptions::new().method(Method::Lu).refine(refine));
        let least = |options| device.least_squares_with(a, b, &options).map(|found| (found.report, found.x));
        let (report, x): (_, Matrix<T>) = match self.task {
            Task::Lu => device.lu(a).and_then(|lu| Ok((lu.report().clone(), lu.solve(b)?)))?,
            Task::Ldl => device.ldl(a).and_then(|ldl| Ok((ldl.report().clone(), ldl.solve(b)?)))?,
            Task::Qr => device.qr(a).and_then(|qr| Ok((qr.report().clone(), qr.solve(b)?)))?,
            Task::System => system(Refine::Auto).map(|found| (found.report, found.x))?,
            Task::Refined => system(Refine::Always).map(|found| (found.report, found.x))?,
            Task::Lstsq => least(LeastSquaresOptions::new())?,
            Task::Normal => least(LeastSquaresOptions::new().normal_equations())?,
        };
        report.fallback.map_or(Ok(()), Err)?;
        Ok((report.time.as_secs_f64(), x.to_vec()?))
    }

    /// Times both sides in turns, and judges the last answer of each.
    pub fn contest(
        &self,
        against: &'static str,
        budget: f64,
        mut ours: impl FnMut() -> Result<Run<T>>,
        mut peer: impl FnMut() -> Result<Run<T>>,
    ) -> Result<Match> {
        let [mut our_x, mut peer_x] = [Vec::new(), Vec::new()];
        let keep = |kept: &mut Vec<T>, (seconds, x)| {
            *kept = x;
            seconds
        };
        let times =
            medians(budget, [&mut || Ok(keep(&mut our_x, ours()?)), &mut || Ok(keep(&mut peer_x, peer()?))])?;
        let score = |seconds, x: &[T]| Score { seconds, error: self.error(x) };
        Ok(Match { against, ours: score(times[0], &our_x), peer: score(times[1], &peer_x) })
    }
}
