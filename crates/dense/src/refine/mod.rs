//! Double-precision solves from a single-precision factor.
//!
//! The matrix is scaled to a unit diagonal, which brings every entry into the range of `f32`, and rounded. Its
//! factor preconditions conjugate gradients, whose products use the matrix itself. The iteration stops when the
//! true residual is as small as a direct solve leaves it.

mod gradients;
mod setback;
mod system;

use ferrolve_core::kernels::{Buffer, DenseKernels, Precision};
use ferrolve_core::{HostMatrix, Result, Scalar, View};

pub use self::setback::Setback;
use self::system::System;
use crate::accuracy::Quality;
use crate::cholesky::{self, Scaling};

/// One cheap factor to try.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rung {
    /// The factor's precision, within single precision.
    pub precision: Precision,
    /// The steps after which the next rung would have been quicker.
    pub most_steps: usize,
}

/// A solution that has the backward error of its type.
pub struct Refined<K: DenseKernels, T: Scalar> {
    /// X.
    pub x: HostMatrix<T>,
    /// What its true residuals show.
    pub quality: Quality,
    /// The steps on the rung that succeeded.
    pub steps: usize,
    /// The precision of that rung's factor.
    pub precision: Precision,
    /// What computed the factor.
    pub kernels: &'static str,
    /// A lower bound on the scaled condition number, which does not rest on the factor's accuracy.
    pub condition_bound: f64,
    factor: K::Buffer<T::Single>,
}

impl<K: DenseKernels, T: Scalar> Refined<K, T> {
    /// Estimates the scaled condition number. Beyond what the cheap factor can see, the bound takes over.
    pub fn condition(&self, kernels: &K) -> Result<f64> {
        Ok(cholesky::condition(kernels, self.factor.view(), Scaling::UnitDiagonal)?.max(self.condition_bound))
    }
}

/// Solves A X = B, for the positive definite A with the lower triangle of `a`, on the first rung that works.
/// Anything wrong with the system is a setback, and left for the direct solve to diagnose.
pub fn solve<K: DenseKernels, T: Scalar>(
    kernels: &K,
    a: View<'_, T, K::Space>,
    b: View<'_, T>,
    ladder: &[Rung],
) -> Result<Result<Refined<K, T>, Setback>> {
    let mut system = match System::new(kernels, a)? {
        Ok(system) => system,
        Err(setback) => return Ok(Err(setback)),
    };
    let mut last = Setback::Stagnation(0);
    for rung in ladder {
        if rung.precision == Precision::Half && !system.may_suit_half()? {
            continue;
        }
        let outcome = match system.factor(rung.precision)? {
            Ok(method) => gradients::solve(&system, b, rung.most_steps)?.map(|solved| (method, solved)),
            Err(setback) => Err(setback),
        };
        match outcome {
            Ok(((precision, kernels), gradients::Solved { x, quality, steps, condition_bound })) => {
                let factor = system.into_factor();
                return Ok(Ok(Refined { x, quality, steps, precision, kernels, condition_bound, factor }));
            }
            Err(setback) => last = setback,
        }
    }
    Ok(Err(last))
}
