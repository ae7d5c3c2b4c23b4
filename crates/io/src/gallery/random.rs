//! Random numbers that depend only on their index, so that any thread or process can draw any of them.

use std::f64::consts::TAU;

use ferrolve_core::{Scalar, c64};

/// A SplitMix64 sequence, entered at any position.
#[derive(Clone, Copy)]
pub struct Random(u64);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(Self(seed).bits(0))
    }

    /// An independent sequence, such as the one for a column.
    #[inline]
    pub fn stream(self, index: usize) -> Self {
        Self(self.bits(index))
    }

    /// Uniform on [0, 1).
    #[inline]
    pub fn uniform(self, index: usize) -> f64 {
        (self.bits(index) >> 11) as f64 / (1u64 << 53) as f64
    }

    /// Uniform on the whole numbers below `end`.
    #[inline]
    pub fn below(self, end: usize, index: usize) -> usize {
        ((u128::from(self.bits(index)) * end as u128) >> 64) as usize
    }

    /// Uniform on [0, 1), and the same for both orders of two indices below 2³².
    #[inline]
    pub fn of_pair(self, one: usize, other: usize) -> f64 {
        self.uniform(one.min(other) << 32 | one.max(other))
    }

    /// Gaussian with mean 0 and E|z|² = 1 (Box and Muller), and complex if `T` is.
    #[inline]
    pub fn gaussian<T: Scalar>(self, index: usize) -> c64 {
        let draws = self.stream(index);
        let (square, angle) = (-(1.0 - draws.uniform(0)).ln(), TAU * draws.uniform(1));
        if T::DTYPE.is_complex() {
            c64::from_polar(square.sqrt(), angle)
        } else {
            c64::from((2.0 * square).sqrt() * angle.cos())
        }
    }

    /// Entry `index` of the unitary diagonal P for which P A Pᴴ is the complex twin of a real A, with the
    /// same spectrum. It is 1 for a real `T`.
    #[inline]
    pub fn phase<T: Scalar>(self, index: usize) -> c64 {
        if T::DTYPE.is_complex() { c64::cis(TAU * self.uniform(index)) } else { c64::ONE }
    }

    #[inline]
    fn bits(self, index: usize) -> u64 {
        let z = self.0.wrapping_add((index as u64).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ (z >> 31)
    }
}
