//! The FP16 split, emulated.

use ferrolve_core::c64;
use ferrolve_core::kernels::Precision;

const FP16_MAX: f64 = 65504.0;

/// The power of two that brings a row with this diagonal entry under 2¹⁴.
pub fn scale_for(diagonal: f64) -> f64 {
    if diagonal > 0.0 && diagonal.is_finite() { (13.0 - diagonal.sqrt().log2().floor()).exp2() } else { 1.0 }
}

/// The nearest FP16 number. Finite values saturate, and infinities become NaN.
fn to_fp16(x: f64) -> f64 {
    let spacing = (x.abs().log2().floor().max(-14.0) - 10.0).exp2();
    ((x / spacing).round_ties_even() * spacing).clamp(-FP16_MAX, FP16_MAX)
}

/// A scaled number as tensor cores see it.
#[derive(Clone, Copy, Default)]
pub struct Split {
    hi: c64,
    lo: c64,
}

impl Split {
    pub fn new(x: c64, precision: Precision) -> Self {
        let round = |z: c64| c64::new(to_fp16(z.re), to_fp16(z.im));
        let hi = round(x);
        Self { hi, lo: if precision == Precision::Half { c64::ZERO } else { round(x - hi) } }
    }

    /// x conj(y), without the product of the two low parts.
    pub fn times_conjugate(self, y: Self) -> c64 {
        self.lo * y.hi.conj() + self.hi * y.lo.conj() + self.hi * y.hi.conj()
    }
}
