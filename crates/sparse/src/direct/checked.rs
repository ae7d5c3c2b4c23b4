//! The checked solve of a sparse system: refine on the host until each equation's residual is rounding error.

use ferrolve_core::{HostMatrix, Order, Result, Scalar, View, ViewMut, c64, not_finite_at};
use ferrolve_dense::accuracy::{Quality, magnification};
use ferrolve_dense::general::largest;
use ferrolve_dense::general::scaling::{Scales, exponent, restore, shifted};
use ferrolve_dense::norm::{chirp, estimate_general_norm};
use ferrolve_dense::triangular::Form;
use rayon::prelude::*;

use super::{Entries, Powers};

/// X = A⁻¹ X or A⁻ᴴ X, by some factors.
pub type Solver<'a, T> = &'a dyn Fn(Form, ViewMut<'_, T>) -> Result<()>;

/// Rows to a task.
const TASK: usize = 1 << 13;

/// A finite matrix, with the scales R and C under which its errors are judged.
pub struct System<'a, T> {
    a: Entries<'a, T>,
    scales: Scales,
    /// Those of |A| C.
    row_sums: Vec<f64>,
}

/// A solution, and what its residuals show, each at its worst over the columns.
pub struct Solved<T> {
    /// X.
    pub x: HostMatrix<T>,
    /// Its backward error is the largest |rᵢ| / ((|A| C 1)ᵢ ‖C⁻¹ x‖∞ + |bᵢ|).
    pub quality: Quality,
    /// The largest |rᵢ| / (|A| |x| + |b|)ᵢ.
    pub componentwise_error: f64,
    /// A lower bound on the condition of R A C.
    pub condition_bound: f64,
}

#[derive(Clone, Copy)]
struct Errors {
    normwise: f64,
    componentwise: f64,
}

/// How the refinement of one column stands.
#[derive(Clone, Copy)]
struct Progress {
    best: Errors,
    stalls: usize,
}

impl Progress {
    const START: Self =
        Self { best: Errors { normwise: f64::INFINITY, componentwise: f64::INFINITY }, stalls: 0 };

    /// Says whether these errors are the best so far. `goal` is what rounding alone leaves.
    fn record(&mut self, new: Errors, goal: f64) -> bool {
        let rank = |errors: Errors| (errors.normwise.max(goal), errors.componentwise);
        let (old, has_halved) = (self.best, |new: f64, old: f64| old > goal && new < old / 2.0);
        let has_gained =
            has_halved(new.normwise, old.normwise) || has_halved(new.componentwise, old.componentwise);
        self.stalls = if has_gained { 0 } else { self.stalls + 1 };
        let is_best = rank(new) <= rank(old);
        self.best = if is_best { new } else { old };
        is_best
    }

    /// The error of an ill-conditioned system falls unevenly, so one that is far from the goal may stall twice.
    fn is_over(&self, goal: f64) -> bool {
        let patience = if self.best.componentwise > 8.0 * goal { 2 } else { 0 };
        self.best.componentwise <= goal || self.stalls > patience
    }
}

/// a x, in double precision.
#[inline(always)]
fn wide_product<T: Scalar>(a: T, x: T) -> c64 {
    let (a, x) = (a.to_c64(), x.to_c64());
    if T::DTYPE.is_complex() { a * x } else { (a.re * x.re).into() }
}

#[inline(always)]
fn size<T: Scalar>(z: c64) -> f64 {
    if T::DTYPE.is_complex() { z.norm() } else { z.re.abs() }
}

impl<'a, T: Scalar> System<'a, T> {
    /// Scaled to rows and columns whose largest entries are near 1.
    pub fn general(a: Entries<'a, T>) -> Self {
        Self::new(a, Powers::general(a).scales())
    }

    /// Scaled to a unit diagonal.
    pub fn positive_definite(a: Entries<'a, T>) -> Self {
        let scales: Vec<f64> = (0..a.order()).map(|row| a.at(row, row).to_c64().re.sqrt().recip()).collect();
        Self::new(a, Scales { rows: scales.clone(), cols: scales })
    }

    fn new(a: Entries<'a, T>, scales: Scales) -> Self {
        let row_sum = |row| a.row(row).map(|(col, value)| value.magnitude() * scales.cols[col]).sum();
        Self { a, row_sums: (0..a.order()).map(row_sum).collect(), scales }
    }

    /// r = b − A x.
    fn residual(&self, x: &[T], b: &[T], r: &mut [T]) -> Errors {
        let x_norm = largest(x.iter().zip(&self.scales.cols).map(|(x, scale)| x.magnitude() / scale));
        let ratio = |r: f64, size: f64| if r == 0.0 { r } else { r / size };
        let of_task = |(task, r): (usize, &mut [T])| {
            let mut worst = [0.0; 2];
            for (row, r) in (task * TASK..).zip(r) {
                let (mut sum, mut sizes) = (b[row].to_c64(), b[row].magnitude());
                for term in self.a.row(row).map(|(col, value)| wide_product(value, x[col])) {
                    (sum, sizes) = (sum - term, sizes + size::<T>(term));
                }
                *r = T::from_c64(sum);
                let bounds = [self.row_sums[row] * x_norm + b[row].magnitude(), sizes];
                worst = [0, 1].map(|kind| largest([worst[kind], ratio(size::<T>(sum), bounds[kind])]));
            }
            worst
        };
        let worst: Vec<[f64; 2]> = r.par_chunks_mut(TASK).enumerate().map(of_task).collect();
        let [normwise, componentwise] = [0, 1].map(|kind| largest(worst.iter().map(|task| task[kind])));
        Errors { normwise, componentwise }
    }

    /// A right-hand side whose solution, once scaled, is about 1 in size and has no structure.
    pub fn trial(&self) -> Vec<T> {
        let entry =
            |(wave, scale): (c64, &f64)| T::from_f64((wave.re / 2.0 + 1f64.copysign(wave.re)) * scale);
        let x: Vec<T> = chirp(self.a.order()).into_iter().zip(&self.scales.cols).map(entry).collect();
        let mut b = vec![T::default(); x.len()];
        self.residual(&x, &b.clone(), &mut b);
        b
    }

    /// That of [`Solved::quality`], for one column.
    pub fn backward_error(&self, x: &[T], b: &[T]) -> f64 {
        self.residual(x, b, &mut vec![T::default(); x.len()]).normwise
    }

    /// ‖R A C‖₁.
    fn norm(&self) -> f64 {
        let mut sums = vec![0.0; self.a.order()];
        self.a
            .triplets()
            .for_each(|(row, col, value)| sums[col] += value.magnitude() * self.scales.rows[row]);
        largest(sums.iter().zip(&self.scales.cols).map(|(sum, scale)| sum * scale))
    }

    /// Estimates the 1-norm condition number of R A C, from below.
    pub fn condition(&self, solver: Solver<'_, T>) -> Result<f64> {
        let Scales { rows, cols } = &self.scales;
        let inverse_norm = estimate_general_norm(rows.len(), |form, x| {
            let (first, last) = if form == Form::Plain { (rows, cols) } else { (cols, rows) };
            let mut y: Vec<T> = x.iter().zip(first).map(|(x, scale)| T::from_c64(x / scale)).collect();
            solver(form, ViewMut::column(&mut y))?;
            Ok(y.iter().zip(last).map(|(y, scale)| y.to_c64() / scale).collect())
        })?;
        Ok(if rows.is_empty() { 1.0 } else { (self.norm() * inverse_norm).max(1.0) })
    }

    /// B with each column of R B brought near 1, then R⁻¹ times a chirp; and the powers of two that did that.
    fn right_hand_sides(&self, b: View<'_, T>) -> Result<(HostMatrix<T>, Vec<i32>)> {
        let (n, rows, chirp) = (b.rows(), &self.scales.rows, chirp(b.rows()));
        let power = |col: usize| {
            if let Some(row) = (0..n).find(|&row| !b.at(row, col).to_c64().is_finite()) {
                return Err(not_finite_at("the right-hand side", row, col));
            }
            let sizes = (0..n).filter_map(|row| Some(Powers::of(b.at(row, col))? + exponent(rows[row])));
            Ok(-sizes.max().unwrap_or(0))
        };
        let powers = (0..b.cols()).map(power).collect::<Result<Vec<_>>>()?;
        let entry = |row: usize, col: usize| match powers.get(col) {
            Some(&power) => shifted(b.at(row, col).to_c64(), power),
            None => chirp[row] / rows[row],
        };
        Ok((HostMatrix::from_fn(n, b.cols() + 1, |row, col| T::from_c64(entry(row, col)))?, powers))
    }

    /// Improves the first columns of X, and leaves the best that each has been.
    fn refine(&self, solver: Solver<'_, T>, best: &mut [T], b: &[T]) -> Result<Vec<Progress>> {
        const MOST_STEPS: usize = 20;
        let (n, goal) = (self.a.order(), 4.0 * T::DTYPE.epsilon());
        let (mut x, mut r) = (best.to_vec(), HostMatrix::zeros(n, best.len() / n, Order::ColumnMajor)?);
        let (mut progress, mut open) = (vec![Progress::START; x.len() / n], Vec::from_iter(0..x.len() / n));
        for step in 0..=MOST_STEPS {
            let mut kept = 0;
            open.retain(|&col| {
                let (own, room) = (col * n..(col + 1) * n, &mut r.as_mut_slice()[kept * n..][..n]);
                if progress[col].record(self.residual(&x[own.clone()], &b[own.clone()], room), goal) {
                    best[own.clone()].copy_from_slice(&x[own]);
                }
                let goes_on = step < MOST_STEPS && !progress[col].is_over(goal);
                kept += usize::from(goes_on);
                goes_on
            });
            if open.is_empty() {
                break;
            }
            solver(Form::Plain, r.view_mut().block(0..n, 0..kept))?; // x += A⁻¹ r
            for (&col, correction) in open.iter().zip(r.as_slice().chunks(n)) {
                x[col * n..].iter_mut().zip(correction).for_each(|(x, &correction)| *x += correction);
            }
        }
        Ok(progress)
    }

    /// Solves for B, which has as many rows as A, and refines each column for as long as that pays.
    pub fn solve(&self, solver: Solver<'_, T>, b: View<'_, T>) -> Result<Solved<T>> {
        let (n, cols) = (b.rows(), b.cols());
        if n == 0 {
            let (x, quality) = (
                HostMatrix::copy_of(b, Order::ColumnMajor)?,
                Quality { backward_error: 0.0, magnification: 1.0 },
            );
            return Ok(Solved { x, quality, componentwise_error: 0.0, condition_bound: 1.0 });
        }
        let (b, powers) = self.right_hand_sides(b)?;
        let mut y = b.clone();
        solver(Form::Plain, y.view_mut())?;
        let progress = self.refine(solver, &mut y.as_mut_slice()[..n * cols], b.as_slice())?;

        let d: Vec<f64> = self.scales.cols.iter().map(|scale| scale.recip()).collect();
        let last_norm = |m: &HostMatrix<T>, scales: &[f64]| {
            m.as_slice()[n * cols..].iter().zip(scales).map(|(v, scale)| v.magnitude() * scale).sum::<f64>()
        };
        let quality = Quality {
            backward_error: largest(progress.iter().map(|column| column.best.normwise)),
            magnification: y
                .as_slice()
                .chunks(n)
                .take(cols)
                .map(|y| magnification(y, &d))
                .fold(1.0, f64::max),
        };
        Ok(Solved {
            x: restore(&y, cols, |_, col| -powers[col])?,
            quality,
            componentwise_error: largest(progress.iter().map(|column| column.best.componentwise)),
            condition_bound: largest([self.norm() * last_norm(&y, &d) / last_norm(&b, &self.scales.rows)]),
        })
    }
}
