//! A x = λ B x for a positive definite B = L Lᴴ, as the eigenproblem of L⁻¹ A L⁻ᴴ, whose vectors are Lᴴ x.

use ferrolve_core::kernels::{Buffer, CholeskyPlan, Norm, Precision, QrKernels};
use ferrolve_core::{Error, ErrorKind, Result, Scalar, View, ViewMut};

use crate::cholesky::{self, Scaling, Schedule};
use crate::general::largest;
use crate::triangular::{self, Form};

/// The factor of B.
pub struct Metric<K: QrKernels, T: Scalar>(K::Buffer<T>);

impl<K: QrKernels, T: Scalar> Metric<K, T> {
    /// Factors a finite B.
    pub fn new(kernels: &K, mut b: K::Buffer<T>) -> Result<Self> {
        let n = b.view().rows();
        let mut plan = kernels.plan_cholesky(b.view_mut(), Precision::Full, None)?;
        cholesky::factor(&mut plan, Schedule::Recursive)?;
        let breakdown = plan.into_status().read()?;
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
        triangular::solve(kernels, self.l(), Form::Plain, a.reborrow())?;
        triangular::solve(kernels, self.l().conjugated(), Form::Plain, a.reborrow().transposed())?;
        kernels.mirror_lower(a.reborrow())?;
        check_range(kernels, a.view())
    }

    /// X = L⁻ᴴ X.
    pub fn restore(&self, kernels: &K, mut x: ViewMut<'_, T, K::Space>) -> Result<()> {
        triangular::solve(kernels, self.l(), Form::Adjoint, x.reborrow())?;
        check_range(kernels, x.view())
    }
}

fn check_range<K: QrKernels, T: Scalar>(kernels: &K, a: View<'_, T, K::Space>) -> Result<()> {
    let message = || format!("the eigenpairs are too large for {}; scale A down, or B up", T::DTYPE);
    let is_finite = largest(kernels.column_norms(a, None, Norm::Max)?).is_finite();
    is_finite.then_some(()).ok_or_else(|| Error::new(ErrorKind::Inaccurate, message()))
}
