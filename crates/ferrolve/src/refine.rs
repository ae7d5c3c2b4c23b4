//! When a double-precision solve is refined from a cheaper factor, and from which.

use std::fmt::{self, Display};

use ferrolve_core::kernels::FEW_COLUMNS;
use ferrolve_cpu::Cpu;
use ferrolve_dense::refine::Rung;

use crate::device::Job;
use crate::place::Place;
use crate::{Dtype, Precision};

/// Whether an `f64` or `c64` solve factors in single precision, and refines the answer to full accuracy.
/// If that fails, it factors in full precision after all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Refine {
    /// Wherever it should be quicker, given the order and the number of right-hand sides.
    #[default]
    Auto,
    /// Whatever the size, unless the system exceeds the GPU's memory.
    Always,
    /// Never.
    Never,
}

/// `auto`, `always` or `never`.
impl Display for Refine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Auto => "auto",
            Self::Always => "always",
            Self::Never => "never",
        })
    }
}

/// The seconds of each kind of factorization, and of one step.
struct Prices {
    full: f64,
    single: f64,
    half: f64,
    step: f64,
    /// What a direct solve spends on its copy, its substitutions and its checks.
    direct: f64,
}

impl Prices {
    /// Fitted to an H100 and to two CPU cores. On other hardware mostly the ratios matter.
    fn new(place: Place, dtype: Dtype, n: usize, cols: usize) -> Self {
        let (size, columns) = (n as f64, cols as f64 + 1.0);
        let (bytes, real) = (size * size * dtype.bytes() as f64, if dtype.is_complex() { 4.0 } else { 1.0 });
        let (products, vectors) = (size.powi(3) / 6.0, size * columns * dtype.bytes() as f64 * 1e-9);
        let Place::Cuda(gpu) = place else {
            let seconds = |products| Job { dtype, products, traffic: 0.0 }.seconds_on_cpu(Cpu.threads());
            // A single column's substitutions are bound by what one core reads.
            let step = vectors + bytes / 1.2e10 + seconds(1.5 * size * size * columns);
            return Self {
                full: seconds(products),
                single: seconds(products) / 2.0,
                half: f64::INFINITY,
                step,
                direct: 1.5 * step,
            };
        };
        let fp64_rate = 4.8e13 / f64::from(gpu.properties().fp64_slowdown);
        let factor = |rate: f64| (real * products / rate).max(size * 2e-7);
        let kernels = if cols < FEW_COLUMNS / 2 {
            size * 3.5e-8 + (columns / 2.0).ceil() * bytes / 2.7e12
        } else {
            size * 3.4e-7 + 2.0 * real * size * size * columns.max(128.0) / fp64_rate
        };
        let step = 2e-4 + vectors + kernels;
        Self { full: factor(fp64_rate), single: factor(9e13), half: factor(1.7e14), step, direct: 4.5 * step }
    }

    /// The cheap factors to try, in order.
    fn ladder(&self, refine: Refine) -> Vec<Rung> {
        /// The steps that a single-precision factor takes on a typical covariance matrix, with its set-up.
        const USUAL: f64 = 7.0;
        /// Those that the best of matrices take, on either factor.
        const FEWEST: f64 = 3.0;
        let pays = self.full + self.direct > self.single + USUAL * self.step;
        if refine == Refine::Never || refine == Refine::Auto && !pays {
            return Vec::new();
        }
        let half_steps = FEWEST + (self.single - self.half) / self.step;
        let half = (half_steps >= USUAL)
            .then_some(Rung { precision: Precision::Half, most_steps: half_steps as usize });
        let most_steps = ((self.full / self.step) as usize).clamp(20, 100);
        half.into_iter().chain([Rung { precision: Precision::Full, most_steps }]).collect()
    }
}

/// The cheap factors to try for a solve, which are none if it is to be direct.
pub(crate) fn ladder(place: Place, dtype: Dtype, (n, cols): (usize, usize), refine: Refine) -> Vec<Rung> {
    if dtype.is_single() || n == 0 || cols == 0 {
        Vec::new()
    } else {
        Prices::new(place, dtype, n, cols).ladder(refine)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_large_double_systems_with_few_columns_are_refined_by_default() {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
        let refines =
            |dtype, shape, refine| pool.install(|| !ladder(Place::Cpu, dtype, shape, refine).is_empty());
        assert!(refines(Dtype::F64, (20000, 1), Refine::Auto) && refines(Dtype::C64, (3, 9), Refine::Always));
        assert!(
            !refines(Dtype::F64, (20000, 5000), Refine::Auto)
                && !refines(Dtype::F64, (1000, 1), Refine::Auto)
        );
        assert!(
            !refines(Dtype::F32, (20000, 1), Refine::Always)
                && !refines(Dtype::F64, (20000, 1), Refine::Never)
        );
    }
}
