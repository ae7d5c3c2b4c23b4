//! The rounds of Jacobi's method for the Hermitian eigenproblem, whose rotations are independent of each other.

use super::GeneralKernels;
use crate::{Result, Scalar, View, ViewMut};

/// How many rounds pair each row of a matrix with every other.
pub fn rounds(n: usize) -> usize {
    n.next_multiple_of(2).saturating_sub(1)
}

/// The rows that one round pairs, as in a round-robin tournament. With an odd order, one row sits out.
pub fn pairs(n: usize, round: usize) -> impl Iterator<Item = [usize; 2]> {
    let last = rounds(n);
    let pair = move |k| [if k == 0 { last } else { (round + k) % last }, (round + last - k) % last];
    (0..n.div_ceil(2)).map(pair).filter(move |pair| pair[0] < n)
}

/// J = [c s̄; −s c], for which Jᴴ A J is diagonal in a pair of rows.
#[derive(Clone, Copy, Debug)]
pub struct Rotation<T> {
    /// The rows.
    pub pair: [usize; 2],
    sine: T,
    /// 1 − c. A cosine would round to 1 for every small angle, and each such rotation lengthen the vectors.
    versine: T,
    /// The diagonal entries that it leaves.
    pub diagonal: [T; 2],
}

impl<T: Scalar> Rotation<T> {
    /// That for a matrix whose largest entry is near 1, or none if the pair's entry is `negligible`.
    pub fn new(a: View<'_, T>, pair @ [p, q]: [usize; 2], negligible: f64) -> Self {
        let [first, below, second] = [(p, p), (q, p), (q, q)].map(|(i, j)| a.at(i, j).to_c64());
        let size = below.norm();
        let ratio = (second.re - first.re) / (2.0 * size);
        let (tangent, phase) = match size < negligible.max(f64::MIN_POSITIVE) {
            true => (0.0, below),
            false => ((ratio.abs() + ratio.hypot(1.0)).recip().copysign(ratio), below / size),
        };
        let cosine = tangent.hypot(1.0).recip();
        Self {
            pair,
            sine: T::from_c64(phase * tangent * cosine),
            versine: T::from_f64((tangent * cosine).powi(2) / (1.0 + cosine)),
            diagonal: [first.re - tangent * size, second.re + tangent * size].map(T::from_f64),
        }
    }

    /// [x y] J.
    #[inline]
    pub fn applied(&self, [x, y]: [T; 2]) -> [T; 2] {
        [x - (self.versine * x + self.sine * y), y - (self.versine * y - self.sine.conjugate() * x)]
    }

    /// The rotation that does to a row what Jᴴ does to a column.
    #[inline]
    pub fn conjugated(&self) -> Self {
        Self { sine: self.sine.conjugate(), ..*self }
    }
}

/// A back end that can apply Jacobi's rotations.
pub trait JacobiKernels: GeneralKernels {
    /// A = Jᴴ A J and V = V J, for each pair of rows once. Both are column-major, A is whole, and V may have no rows.
    ///
    /// An entry below `negligible` is dropped. Between equal eigenvalues it would cause a large rotation, which undoes others.
    fn sweep<T: Scalar>(
        &self,
        a: ViewMut<'_, T, Self::Space>,
        v: ViewMut<'_, T, Self::Space>,
        negligible: f64,
    ) -> Result<()>;
}
