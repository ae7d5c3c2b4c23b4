//! Determinants, in a form that cannot overflow.

use ferrolve_core::{Scalar, c64};

/// det A = `sign` · exp(`log_magnitude`).
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Determinant<T> {
    /// ±1, or a complex number of magnitude 1.
    pub sign: T,
    /// The natural logarithm of |det A|.
    pub log_magnitude: f64,
}

impl<T: Scalar> Determinant<T> {
    /// The product of numbers that are not zero.
    #[doc(hidden)]
    pub fn of(factors: impl IntoIterator<Item = c64>) -> Self {
        let (sign, log_magnitude) = factors
            .into_iter()
            .fold((c64::ONE, 0.0), |(sign, log), z| (sign * (z / z.norm()), log + z.norm().ln()));
        Self { sign: T::from_c64(sign / sign.norm()), log_magnitude }
    }

    /// The determinant itself, which for all but small matrices tends to overflow or underflow.
    pub fn value(self) -> T {
        T::from_c64(self.sign.to_c64() * self.log_magnitude.exp())
    }
}
