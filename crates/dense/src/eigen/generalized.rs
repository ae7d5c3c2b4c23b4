//! A x = λ B x for a positive definite B = L Lᴴ, as the eigenproblem of L⁻¹ A L⁻ᴴ, whose vectors are Lᴴ x.

use ferrolve_core::kernels::{Buffer, Norm, QrKernels};
use ferrolve_core::{Error, ErrorKind, Result, Scalar, View, ViewMut};

use crate::cholesky::{self, Scaling};
use crate::general::{finite_norms, largest};
use crate::triangular::{self, Form};

/// The factor of B.
pub struct Metric<K: QrKernels, T: Scalar>(K::Buffer<T>);

impl<K: QrKernels, T: Scalar> Metric<K, T> {
    /// Factors a finite B.
    pub fn new(kernels: &K, mut b: K::Buffer<T>) -> Result<Self> {
        let n = b.view().rows();
        let breakdown = cholesky::overwrite(kernels, b.view_mut())?.read()?;
        breakdown.map_or(Ok(Self(b)), |breakdown| Err(cholesky::explain(breakdown, n, true)))
    }

    fn l(&self) -> View<'_, T, K::Space> {
        self.0.view()
    }

    /// Estimates the condition of B, scaled to a unit diagonal.
    pub fn condition(&self, kernels: &K) -> Result<f64> {
        cholesky::condition(kernels, self.l(), Scaling::UnitDiagonal)
    }

    /// A = L⁻¹ A L⁻ᴴ, for a whole Hermitian A.
    pub fn reduce(&self, kernels: &K, mut a: ViewMut<'_, T, K::Space>) -> Result<()> {
        let is_zero = largest(finite_norms(kernels, a.view(), Norm::Max, "the matrix")?) == 0.0;
        triangular::solve(kernels, self.l(), Form::Plain, a.reborrow())?;
        triangular::solve(kernels, self.l().conjugated(), Form::Plain, a.reborrow().transposed())?;
        kernels.mirror_lower(a.reborrow())?;
        let least = if T::DTYPE.is_single() { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
        if size_of_entries(kernels, a.view())? < least && !is_zero {
            let message = format!("the eigenvalues are too small for {}; scale A up, or B down", T::DTYPE);
            return Err(Error::new(ErrorKind::Inaccurate, message));
        }
        Ok(())
    }

    /// X = L⁻ᴴ X.
    pub fn restore(&self, kernels: &K, mut x: ViewMut<'_, T, K::Space>) -> Result<()> {
        triangular::solve(kernels, self.l(), Form::Adjoint, x.reborrow())?;
        size_of_entries(kernels, x.view()).map(drop)
    }
}

/// The largest magnitude, unless it has overflowed.
fn size_of_entries<K: QrKernels, T: Scalar>(kernels: &K, a: View<'_, T, K::Space>) -> Result<f64> {
    let message = || format!("the eigenpairs are too large for {}; scale A down, or B up", T::DTYPE);
    let size = largest(kernels.column_norms(a, None, Norm::Max)?);
    size.is_finite().then_some(size).ok_or_else(|| Error::new(ErrorKind::Inaccurate, message()))
}
