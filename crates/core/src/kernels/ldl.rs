//! Bunch and Kaufman's factorization of indefinite matrices.

use super::GeneralKernels;
use crate::{Result, Scalar, ViewMut, c64, reciprocal};

/// How the two triangles of a matrix are related. For real types it makes no difference.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Symmetry {
    /// A = Aᴴ.
    #[default]
    Hermitian,
    /// A = Aᵀ, with no conjugation.
    Symmetric,
}

impl Symmetry {
    /// The entry across the diagonal from this one.
    #[doc(hidden)]
    #[inline]
    pub fn mirror<T: Scalar>(self, entry: T) -> T {
        if self == Self::Hermitian { entry.conjugate() } else { entry }
    }
}

/// A block of a block-diagonal matrix, by its lower triangle.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pivot {
    /// One entry.
    One(c64),
    /// The first diagonal entry, the one below it, which is not zero, and the second.
    Two([c64; 3]),
}

impl Pivot {
    /// Its number of rows.
    pub fn rows(self) -> usize {
        if matches!(self, Self::One(_)) { 1 } else { 2 }
    }

    /// Its determinant, as d and s with d sʳᵒʷˢ, so that it stays in range.
    pub fn determinant(self, symmetry: Symmetry) -> (c64, f64) {
        match self {
            Self::One(d) => (d, 1.0),
            Self::Two(entries) => {
                let scale = entries[1].norm();
                let [a, b, c] = entries.map(|entry| entry / scale);
                (a * c - b * symmetry.mirror(b), scale)
            }
        }
    }

    /// Its inverse. Applying that is stable for the blocks that Bunch and Kaufman choose (Higham 1997).
    pub fn inverse(self, symmetry: Symmetry) -> Self {
        let (determinant, scale) = self.determinant(symmetry);
        match self {
            Self::One(d) => Self::One(reciprocal(d)),
            Self::Two([a, b, c]) => {
                Self::Two([c, -b, a].map(|entry| entry / scale * reciprocal(determinant) / scale))
            }
        }
    }
}

/// A back end that can factor P A Pᵀ = L D Lᴴ, or L D Lᵀ.
pub trait LdlKernels: GeneralKernels {
    /// Overwrites what is below the diagonal of a column-major matrix with L, choosing pivots as LAPACK's
    /// `hetrf` and `sytrf` do. It gives the row of A that each row of P A is, and the blocks of D.
    fn factor_ldl<T: Scalar>(
        &self,
        a: ViewMut<'_, T, Self::Space>,
        symmetry: Symmetry,
    ) -> Result<(Vec<usize>, Vec<Pivot>)>;

    /// X = D X.
    fn multiply_blocks<T: Scalar>(
        &self,
        d: &[Pivot],
        symmetry: Symmetry,
        x: ViewMut<'_, T, Self::Space>,
    ) -> Result<()>;
}
