//! Anderson's acceleration of refinement, which on a linear system is GMRES (Walker and Ni 2011).
//!
//! It combines the trial solutions so far into the one with the shortest residual. Their residuals are true ones, so it
//! needs no product of its own, and nothing drifts.

use ferrolve_core::{HostMatrix, Scalar, c64};
use rayon::prelude::*;

/// xᴴ y, in several sums that do not wait for each other.
fn overlap<T: Scalar>(x: &[T], y: &[T]) -> c64 {
    let mut sums = [T::default(); 8];
    for (x, y) in x.chunks(sums.len()).zip(y.chunks(sums.len())) {
        sums.iter_mut().zip(x.iter().zip(y)).for_each(|(sum, (x, &y))| *sum += x.conjugate() * y);
    }
    sums.into_iter().map(T::to_c64).sum()
}

/// A solution and its residual, or the difference of two such.
#[derive(Clone)]
struct Pair<T> {
    y: Vec<T>,
    r: Vec<T>,
}

impl<T: Scalar> Pair<T> {
    fn subtract(&mut self, share: T, other: &Self) {
        for (own, other) in [(&mut self.y, &other.y), (&mut self.r, &other.r)] {
            own.iter_mut().zip(other).for_each(|(own, &other)| *own -= share * other);
        }
    }

    /// Takes out as much of a step, whose residual has this square, as leaves the shortest residual.
    fn project(&mut self, (step, square): &(Self, f64)) {
        let share = overlap(&step.r, &self.r) / square;
        if share.is_finite() {
            self.subtract(T::from_c64(share), step);
        }
    }
}

/// What is known of one right-hand side.
#[derive(Clone)]
struct Column<T> {
    best: Option<Pair<T>>,
    /// Their residuals are orthogonal to each other, and to that of the best.
    steps: Vec<(Pair<T>, f64)>,
}

pub struct Mixer<T>(Vec<Column<T>>);

impl<T: Scalar> Mixer<T> {
    pub fn new(cols: usize) -> Self {
        Self(vec![Column { best: None, steps: Vec::new() }; cols])
    }

    /// Learns from a trial solution and its residual, and replaces them by the best that are known.
    pub fn improve(&mut self, y: &mut HostMatrix<T>, r: &mut HostMatrix<T>) {
        let n = y.view().rows();
        let trials = y.as_mut_slice().par_chunks_mut(n).zip(r.as_mut_slice().par_chunks_mut(n));
        trials.zip(&mut self.0).for_each(|((y, r), Column { best, steps })| {
            let mut trial = Pair { y: y.to_vec(), r: r.to_vec() };
            let Some(best) = best else { return *best = Some(trial) };
            trial.subtract(T::from_f64(1.0), best);
            steps.iter().for_each(|step| trial.project(step));
            let square = overlap(&trial.r, &trial.r).re;
            best.project(steps.push_mut((trial, square)));
            y.copy_from_slice(&best.y);
            r.copy_from_slice(&best.r);
        });
    }
}
