//! Preconditioned conjugate gradients on the scaled system, for all columns in step.
//!
//! A step reads the matrix once and the cheap factor twice. The vectors, which are n times smaller, stay on the
//! host, where the decisions are taken anyway.

use ferrolve_core::kernels::DenseKernels;
use ferrolve_core::{HostMatrix, Order, Result, Scalar, View};

use super::Setback;
use super::system::System;
use crate::accuracy::{Quality, magnification};
use crate::norm::chirp;

/// LAPACK's solve ratio ‖r‖₁ / (‖Â‖₁ ‖x‖₁ ε) that the updated residual has to reach, and then the true one.
const UPDATED_RATIO: f64 = 0.25;
const TRUE_RATIO: f64 = 1.0;
/// A true residual that no longer shrinks is accepted up to this ratio, since its own rounding is that large.
const FLOOR_RATIO: f64 = 4.0;
/// The length that the probe's residual has to reach.
const PROBE_RESIDUAL: f64 = 1e-4;
/// The first steps say little about the rate of convergence.
const PATIENCE: usize = 3;

/// Re xᴴ y.
fn inner<T: Scalar>(x: &[T], y: &[T]) -> f64 {
    sum_over(x, y, |x, y| (x.conjugate() * y).to_c64().re)
}

fn one_norm<T: Scalar>(x: &[T]) -> f64 {
    // Scaling has put the squares in range.
    sum_over(x, x, |x, _| if T::DTYPE.is_complex() { x.to_c64().norm_sqr().sqrt() } else { x.magnitude() })
}

/// In lanes, which lets the loop be vectorized.
fn sum_over<T: Scalar>(x: &[T], y: &[T], term: impl Fn(T, T) -> f64) -> f64 {
    let ((xs, x), (ys, y), mut lanes) = (x.as_chunks::<8>(), y.as_chunks::<8>(), [0.0; 8]);
    for (x, y) in xs.iter().zip(ys) {
        (0..8).for_each(|lane| lanes[lane] += term(x[lane], y[lane]));
    }
    lanes.into_iter().chain(x.iter().zip(y).map(|(&x, &y)| term(x, y))).sum()
}

fn times<T: Scalar>(value: T, factor: f64) -> T {
    T::from_c64(value.to_c64() * factor)
}

/// The iteration for one right-hand side.
struct Column<T> {
    b: Vec<T>,
    x: Vec<T>,
    r: Vec<T>,
    p: Vec<T>,
    /// rᴴ z of the last step, or infinity when the next one starts afresh.
    rho: f64,
    is_probe: bool,
    /// The residual over what it has to reach: now, after the first step, and at its least.
    excess: f64,
    first_excess: f64,
    least_excess: f64,
    /// The solve ratio of the last true residual.
    true_ratio: f64,
}

impl<T: Scalar> Column<T> {
    fn new(b: Vec<T>, is_probe: bool) -> Self {
        let (zeros, unknown) = (vec![T::default(); b.len()], f64::INFINITY);
        let excess = if b == zeros { 0.0 } else { unknown };
        let (x, r, p) = (zeros.clone(), b.clone(), zeros);
        Self {
            b,
            x,
            r,
            p,
            rho: unknown,
            is_probe,
            excess,
            first_excess: unknown,
            least_excess: unknown,
            true_ratio: excess,
        }
    }

    fn is_open(&self) -> bool {
        self.excess > 1.0
    }

    /// p = z + β p.
    fn turn(&mut self, z: &[T]) {
        let rho = inner(&self.r, z);
        let beta = rho / std::mem::replace(&mut self.rho, rho);
        self.p.iter_mut().zip(z).for_each(|(p, &z)| *p = z + times(*p, beta));
    }

    /// x += α p and r -= α q, with q = Â p. False if Â is not positive along p, or anything is not finite.
    fn advance(&mut self, q: &[T], norm: f64) -> bool {
        let alpha = self.rho / inner(&self.p, q);
        self.x.iter_mut().zip(&self.p).for_each(|(x, &p)| *x += times(p, alpha));
        self.r.iter_mut().zip(q).for_each(|(r, &q)| *r -= times(q, alpha));
        self.excess = match self.is_probe {
            true => inner(&self.r, &self.r).sqrt() / PROBE_RESIDUAL,
            false => self.ratio(norm) / UPDATED_RATIO,
        };
        if self.first_excess.is_infinite() {
            self.first_excess = self.excess;
        }
        self.least_excess = self.least_excess.min(self.excess);
        alpha > 0.0 && self.excess.is_finite()
    }

    fn ratio(&self, norm: f64) -> f64 {
        one_norm(&self.r) / (norm * one_norm(&self.x) * T::DTYPE.epsilon())
    }

    /// Whether, at its mean rate so far, it would take more than `most_steps`.
    fn is_hopeless(&self, steps: usize, most_steps: usize) -> bool {
        let gained = (self.first_excess / self.least_excess).ln() / (steps - 1) as f64;
        steps >= most_steps
            || steps > PATIENCE && self.least_excess.ln() > gained * (most_steps - steps) as f64
    }

    /// Replaces r by b − Â x, and reopens the column if that is too large. False if it cannot be made smaller.
    fn verify(&mut self, product: &[T], norm: f64) -> bool {
        self.r.iter_mut().zip(self.b.iter().zip(product)).for_each(|(r, (&b, &product))| *r = b - product);
        let ratio = self.ratio(norm);
        let has_shrunk = ratio < std::mem::replace(&mut self.true_ratio, ratio) / 2.0;
        if ratio > TRUE_RATIO && has_shrunk {
            (self.excess, self.rho) = (ratio / UPDATED_RATIO, f64::INFINITY);
        }
        has_shrunk || ratio <= FLOOR_RATIO
    }
}

/// Iterates until every column's true residual is small, and counts the steps.
fn iterate<K: DenseKernels, T: Scalar>(
    system: &System<'_, K, T>,
    columns: &mut [Column<T>],
    most_steps: usize,
) -> Result<Result<usize, Setback>> {
    let (n, norm, mut steps) = (system.scales.len(), system.norm, 0);
    loop {
        let mut round: Vec<_> = columns.iter_mut().filter(|column| column.is_open()).collect();
        if round.is_empty() {
            return Ok(Ok(steps));
        }
        while round.iter().any(|column| column.is_open()) {
            let mut open: Vec<_> = round.iter_mut().filter(|column| column.is_open()).collect();
            let z = system.precondition(open.iter().map(|column| &*column.r))?;
            open.iter_mut().zip(z.chunks(n)).for_each(|(column, z)| column.turn(z));
            let q = system.multiply(open.iter().map(|column| &*column.p))?;
            steps += 1;
            for (column, q) in open.iter_mut().zip(q.chunks(n)) {
                if !column.advance(q, norm) || column.is_open() && column.is_hopeless(steps, most_steps) {
                    return Ok(Err(Setback::Stagnation(steps)));
                }
            }
        }
        round.retain(|column| !column.is_probe);
        let products = system.multiply(round.iter().map(|column| &*column.x))?;
        if !round.iter_mut().zip(products.chunks(n)).all(|(column, product)| column.verify(product, norm)) {
            return Ok(Err(Setback::Stagnation(steps)));
        }
    }
}

pub struct Solved<T> {
    pub x: HostMatrix<T>,
    pub quality: Quality,
    pub steps: usize,
    pub condition_bound: f64,
}

/// Solves A X = B with the system's factor, for a B with at least one entry.
///
/// One more column, the probe, has a share of every eigenvector. The right-hand sides alone could converge on a
/// matrix that is singular or indefinite in a direction which they lack; the probe cannot, unnoticed.
pub fn solve<K: DenseKernels, T: Scalar>(
    system: &System<'_, K, T>,
    b: View<'_, T>,
    most_steps: usize,
) -> Result<Result<Solved<T>, Setback>> {
    let (n, scales) = (b.rows(), &system.scales);
    let is_zero = |value: &T| *value == T::default();
    // Each column of S B is divided by a power of two near its largest entry.
    let (mut columns, mut sizes) = (Vec::new(), Vec::new());
    for col in 0..b.cols() {
        let scaled: Vec<T> = (0..n).map(|i| times(b.at(i, col), scales[i])).collect();
        let largest = scaled.iter().map(|b| b.to_c64().l1_norm()).fold(0.0, f64::max);
        let size = if (0..n).all(|i| is_zero(&b.at(i, col))) { 1.0 } else { largest.log2().floor().exp2() };
        if !(size * T::DTYPE.epsilon()).is_normal() || !scaled.iter().all(|b| b.to_c64().is_finite()) {
            return Ok(Err(Setback::Range));
        }
        columns.push(Column::new(scaled.into_iter().map(|b| times(b, size.recip())).collect(), false));
        sizes.push(size);
    }
    columns.push(Column::new(chirp(n).into_iter().map(T::from_c64).collect(), true));

    let steps = match iterate(system, &mut columns, most_steps)? {
        Ok(steps) => steps,
        Err(setback) => return Ok(Err(setback)),
    };
    // With Â y = c, yᴴ y / cᴴ y is at most ‖Â⁻¹‖, and close to it when one eigenvalue is far below the rest.
    let probe = columns.pop().expect("the probe is last");
    let condition_bound = system.norm * inner(&probe.x, &probe.x) / inner(&probe.b, &probe.x);

    // These are the very products that the true residuals were formed from, times an exact power of two.
    let mut x = system.scaled(columns.iter().map(|column| &*column.x), 1.0);
    for (x, size) in x.chunks_mut(n).zip(sizes) {
        for x in x {
            let value = times(*x, size);
            if times(value, size.recip()) != *x {
                return Ok(Err(Setback::Range));
            }
            *x = value;
        }
    }
    let error = |Column { b, x, r, .. }: &Column<T>| one_norm(r) / (system.norm * one_norm(x) + one_norm(b));
    let d: Vec<f64> = scales.iter().map(|scale| scale.recip()).collect();
    let quality = Quality {
        // A column of zeros gives 0 / 0, which `max` passes over.
        backward_error: columns.iter().map(error).fold(0.0, f64::max),
        magnification: x.chunks(n).map(|x| magnification(x, &d)).fold(1.0, f64::max),
    };
    Ok(Ok(Solved {
        x: HostMatrix::from_vec(x, n, b.cols(), Order::ColumnMajor)?,
        quality,
        steps,
        condition_bound,
    }))
}
