//! Numbers with about 32 digits, as unevaluated sums of two `f64` (Dekker 1971).

use std::iter::Sum;
use std::ops::{Add, Div, Mul, Neg, Sub};

#[derive(Clone, Copy, Debug, Default)]
pub struct Double {
    high: f64,
    low: f64,
}

impl Double {
    /// a + b, exactly.
    fn exact_sum(a: f64, b: f64) -> Self {
        let high = a + b;
        let from_b = high - a;
        Self { high, low: (a - (high - from_b)) + (b - from_b) }
    }

    pub fn rounded(self) -> f64 {
        self.high
    }

    /// NaN unless it is positive.
    pub fn sqrt(self) -> Self {
        let root = Self::from(self.high.sqrt());
        root + ((self - root * root).high / (2.0 * root.high)).into()
    }
}

impl From<f64> for Double {
    fn from(high: f64) -> Self {
        Self { high, low: 0.0 }
    }
}

impl Add for Double {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let Self { high, low } = Self::exact_sum(self.high, other.high);
        Self::exact_sum(high, low + (self.low + other.low))
    }
}

impl Neg for Double {
    type Output = Self;

    fn neg(self) -> Self {
        Self { high: -self.high, low: -self.low }
    }
}

impl Sub for Double {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Mul for Double {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let high = self.high * other.high;
        let lost = self.high.mul_add(other.high, -high);
        Self::exact_sum(high, lost + (self.high * other.low + self.low * other.high))
    }
}

impl Div for Double {
    type Output = Self;

    fn div(self, other: Self) -> Self {
        let quotient = self.high / other.high;
        Self::exact_sum(quotient, (self - other * quotient.into()).high / other.high)
    }
}

impl Sum for Double {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(Self::default(), Add::add)
    }
}

/// Σ xᵢ yᵢ, over the shorter of the two.
pub fn dot(x: &[Double], y: &[Double]) -> Double {
    x.iter().zip(y).map(|(&x, &y)| x * y).sum()
}

/// A lower triangle, row by row.
pub struct Triangle(pub Vec<Vec<Double>>);

impl Triangle {
    /// The Cholesky factor of the matrix that has this triangle, unless that breaks down.
    pub fn factored(self) -> Option<Self> {
        let mut l = Self(Vec::new());
        for mut row in self.0 {
            let diagonal = row.pop()?;
            l.forward(&mut row);
            row.push(Some((diagonal - dot(&row, &row)).sqrt()).filter(|pivot| pivot.high > 0.0)?);
            l.0.push(row);
        }
        Some(l)
    }

    /// x = L⁻¹ x.
    fn forward(&self, x: &mut [Double]) {
        for (i, row) in self.0.iter().enumerate() {
            x[i] = (x[i] - dot(&row[..i], x)) / row[i];
        }
    }

    /// x = (L Lᵀ)⁻¹ x.
    pub fn solve(&self, x: &mut [Double]) {
        self.forward(x);
        for (i, row) in self.0.iter().enumerate().rev() {
            x[i] = x[i] / row[i];
            (0..i).for_each(|k| x[k] = x[k] - row[k] * x[i]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_operation_keeps_thirty_digits() {
        let [one, two, three] = [1.0, 2.0, 3.0].map(Double::from);
        for error in [
            one / three * three - one,
            two.sqrt() * two.sqrt() - two,
            one + 1e-25.into() - one - 1e-25.into(),
        ] {
            assert!(error.rounded().abs() < 1e-30, "{error:?}");
        }
    }
}
