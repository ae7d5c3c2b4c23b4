//! Seeded test matrices, each exactly representable in the type that it is made for.

use std::f64::consts::PI;

use ferrolve_core::{Dtype, c64};

use crate::wide::{self, Wide};

/// SplitMix64, which gives the same numbers on every platform.
pub struct Random(pub u64);

impl Random {
    fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ (z >> 31)
    }

    /// A number in `0..bound`.
    pub fn below(&mut self, bound: usize) -> usize {
        (self.bits() % bound as u64) as usize
    }

    /// A number between −1 and 1.
    pub fn signed(&mut self) -> f64 {
        (self.bits() >> 11) as f64 / (1u64 << 52) as f64 - 1.0
    }

    fn scalar(&mut self, dtype: Dtype) -> c64 {
        c64::new(self.signed(), if dtype.is_complex() { self.signed() } else { 0.0 })
    }

    /// A number of magnitude 1.
    fn phase(&mut self, dtype: Dtype) -> c64 {
        if dtype.is_complex() { c64::cis(PI * self.signed()) } else { c64::ONE }
    }
}

/// Entries whose parts lie between −1 and 1.
pub fn random(dtype: Dtype, rows: usize, cols: usize, seed: u64) -> Wide {
    let mut random = Random(seed);
    wide::rounded(&wide::from_fn(rows, cols, |_, _| random.scalar(dtype)), dtype)
}

/// A well-conditioned lower triangle with a real diagonal.
pub fn triangle(dtype: Dtype, n: usize) -> Wide {
    let shrink = |i, j, value: c64| if i == j { (2.0 + value.re).into() } else { value / (n as f64).sqrt() };
    wide::rounded(&wide::lower(&wide::map(&random(dtype, n, n, 1), shrink)), dtype)
}

/// A kind of Hermitian positive definite matrix.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Family {
    /// Diagonal, with this condition number.
    Diagonal(f64),
    /// Eigenvalues in geometric steps from 1 down to the reciprocal of this condition number.
    Geometric(f64),
    /// The same in even steps.
    Even(f64),
    /// One eigenvalue of 1, and the others at the reciprocal of this condition number.
    Clustered(f64),
    /// Condition 2, and this norm.
    OfNorm(f64),
    /// G Gᴴ for a random n × 2n G.
    Wishart,
    /// The Matérn 3/2 covariance of random points in a square, with noise of variance 0.01.
    Matern,
    /// D A D for a Wishart A, with D from 1e-8 to 1e8.
    Scaled,
    /// Random entries and a dominant diagonal.
    Dominant,
}

impl Family {
    /// The matrix types of LAPACK's Cholesky tests, and two more spectra.
    pub fn lapack(dtype: Dtype) -> [Self; 8] {
        use Family::*;
        let bad = 0.1 / dtype.epsilon();
        let least = if dtype.is_single() { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
        let small = 0.25 * least / dtype.epsilon();
        let root = bad.sqrt();
        [
            Diagonal(2.0),
            Geometric(2.0),
            Geometric(root),
            Geometric(bad),
            Even(root),
            Clustered(root),
            OfNorm(small),
            OfNorm(1.0 / small),
        ]
    }

    /// The member of order `n`, with both triangles.
    pub fn matrix(self, dtype: Dtype, n: usize) -> Wide {
        let mut rng = Random(n as u64);
        let diagonal = |value: &dyn Fn(f64) -> f64| {
            let step = 1.0 / (n.max(2) - 1) as f64;
            wide::from_fn(n, n, |i, j| if i == j { value(i as f64 * step).into() } else { c64::ZERO })
        };
        let spectrum = |value: &dyn Fn(f64) -> f64| mixed(&diagonal(value), dtype);
        let a = match self {
            Self::Diagonal(condition) => diagonal(&|t| condition.powf(-t)),
            Self::Geometric(condition) => spectrum(&|t| condition.powf(-t)),
            Self::Even(condition) => spectrum(&|t| 1.0 - t + t / condition),
            Self::Clustered(condition) => spectrum(&|t| if t == 0.0 { 1.0 } else { 1.0 / condition }),
            Self::OfNorm(norm) => spectrum(&|t| norm * (-t).exp2()),
            Self::Wishart => {
                let g = random(dtype, n, 2 * n, 2);
                wide::map(&wide::product(&g, &wide::adjoint(&g)), |_, _, value| value / n as f64)
            }
            Self::Matern => {
                let sites: Vec<_> = (0..n).map(|_| (rng.scalar(Dtype::C64), rng.phase(dtype))).collect();
                wide::from_fn(n, n, |i, j| {
                    let r = 4.0 * (sites[i].0 - sites[j].0).norm();
                    sites[i].1
                        * sites[j].1.conj()
                        * ((1.0 + r) * (-r).exp() + if i == j { 0.01 } else { 0.0 })
                })
            }
            Self::Scaled => {
                let d: Vec<f64> = (0..n).map(|_| 1e8f64.powf(rng.signed())).collect();
                wide::map(&Self::Wishart.matrix(dtype, n), |i, j, value| value * d[i] * d[j])
            }
            Self::Dominant => {
                wide::from_fn(n, n, |i, j| rng.scalar(dtype) + if i == j { 1.5 * n as f64 } else { 0.0 })
            }
        };
        let mirror = |i, j, value: c64| {
            if i == j {
                value.re.into()
            } else if i > j {
                value
            } else {
                a[(j, i)].conj()
            }
        };
        wide::rounded(&wide::map(&a, mirror), dtype)
    }
}

/// Qᴴ Aᴴ Q for a square A, where Q is enough rounds of random plane rotations to be dense.
pub fn mixed(a: &Wide, dtype: Dtype) -> Wide {
    let n = a.nrows();
    let times_q = |mut a: Wide| {
        let (mut rng, mut columns) = (Random(3), Vec::from_iter(0..n));
        for _ in 0..n.max(1).ilog2() + 3 {
            (1..n).for_each(|i| columns.swap(i, rng.below(i + 1)));
            for &[p, q] in columns.as_chunks().0 {
                let (sin, cos) = (PI * (0.25 + 0.1 * rng.signed())).sin_cos();
                let sin = rng.phase(dtype) * sin;
                for i in 0..n {
                    let (x, y) = (a[(i, p)], a[(i, q)]);
                    (a[(i, p)], a[(i, q)]) = (x * cos + y * sin, y * cos - x * sin.conj());
                }
            }
        }
        a
    };
    times_q(wide::adjoint(&times_q(a.clone())))
}
