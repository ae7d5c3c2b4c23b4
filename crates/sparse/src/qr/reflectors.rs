//! Householder reflectors H = I − τ v vᴴ, with v₀ = 1 and a real τ, so that each is its own inverse.

use faer::linalg::matmul::matmul;
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Accum, Mat, MatMut, MatRef, Par};
use ferrolve_dense::triangular::Form;
use rayon::prelude::*;

use super::vectors::{Double, dot, subtract};

/// Overwrites x, whose length is not zero, with v. Returns τ, and the β for which H x = β e₀.
#[inline(always)]
pub fn generate<W: Double>(x: &mut [W], length: f64) -> (f64, W) {
    let size = x[0].magnitude();
    let phase = if size.is_normal() { x[0].times(size.recip()) } else { W::from_f64(1.0) };
    let shrink = phase.conjugate().times((size + length).recip());
    x.iter_mut().for_each(|x| *x *= shrink);
    x[0] = W::from_f64(1.0);
    (1.0 + size / length, phase.times(-length))
}

/// y = H y.
#[inline(always)]
pub fn reflect<W: Double>(tau: f64, v: &[W], y: &mut [W]) {
    subtract(y, dot(v, y).times(tau), v);
}

/// C = Hₖ ⋯ H₁ C, as C − V Tᴴ Vᴴ C (Schreiber and Van Loan 1989).
pub fn reflect_block<W: Double>(taus: &[f64], v: MatRef<'_, W>, c: MatMut<'_, W>) {
    /// The columns of a task. Their number is fixed, so that the bits do not depend on the threads.
    const STRIP: usize = 96;
    const PARALLEL_FROM: usize = 1 << 20;
    let (count, one) = (taus.len(), W::from_f64(1.0));
    let mut t = Mat::zeros(count, count);
    matmul(&mut t, Accum::Replace, v.adjoint(), v, one, Par::Seq);
    // Column j of T is −τ T Vᴴ v above the diagonal. From the top down, it can take the place of Vᴴ v.
    for (col, &tau) in taus.iter().enumerate() {
        for row in 0..col {
            t[(row, col)] =
                (row..col).fold(W::default(), |sum, k| sum + t[(row, k)] * t[(k, col)]).times(-tau);
        }
        t[(col, col)] = W::from_f64(tau);
        t.col_as_slice_mut(col)[col + 1..].fill(W::default());
    }
    let update = |mut c: MatMut<'_, W>| {
        let [mut w, mut z] = [(); 2].map(|()| Mat::zeros(count, c.ncols()));
        matmul(&mut w, Accum::Replace, v.adjoint(), c.rb(), one, Par::Seq); // W = Vᴴ C
        matmul(&mut z, Accum::Replace, t.adjoint(), &w, one, Par::Seq); //     Z = Tᴴ W
        matmul(c.rb_mut(), Accum::Add, v, &z, -one, Par::Seq); //              C -= V Z
    };
    if count * c.nrows() * c.ncols() < PARALLEL_FROM {
        update(c);
    } else {
        c.par_col_chunks_mut(STRIP).for_each(update);
    }
}

/// An exchange of two rows, and then a reflector.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    /// The first row of the reflector.
    pub row: usize,
    /// The row that it is exchanged with.
    pub with: usize,
    pub tau: f64,
    /// Where v starts among the vectors.
    pub start: usize,
    pub len: usize,
}

/// The Q of one front.
#[derive(Debug, Default)]
pub struct Reflectors<W> {
    pub steps: Vec<Step>,
    pub vectors: Vec<W>,
}

impl<W: Double> Reflectors<W> {
    /// y = Q y or Qᴴ y.
    pub fn apply(&self, form: Form, y: &mut [W]) {
        let reflect = |&Step { row, tau, start, len, .. }: &Step, y: &mut [W]| {
            reflect(tau, &self.vectors[start..][..len], &mut y[row..][..len]);
        };
        if form == Form::Adjoint {
            for step in &self.steps {
                y.swap(step.row, step.with);
                reflect(step, y);
            }
        } else {
            for step in self.steps.iter().rev() {
                reflect(step, y);
                y.swap(step.row, step.with);
            }
        }
    }
}
