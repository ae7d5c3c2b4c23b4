//! The scaled matrix Â = S A S and its cheap factor, as operators on columns in host memory.

use ferrolve_core::kernels::{Buffer, CholeskyPlan, DenseKernels, Measure, Precision};
use ferrolve_core::{Layout, Order, Part, Result, Scalar, View};

use super::Setback;
use crate::cholesky::{self, Schedule};
use crate::hermitian;

/// What the diagonal of a `Half` factor is raised by: the roundoff of FP16, so that its own errors seldom make
/// it break down.
const HALF_SHIFT: f64 = 1.0 / 2048.0;

pub struct System<'a, K: DenseKernels, T: Scalar> {
    kernels: &'a K,
    a: View<'a, T, K::Space>,
    /// The diagonal of S: 1 / √aᵢᵢ.
    pub scales: Vec<f64>,
    uploaded_scales: K::Buffer<f64>,
    /// ‖Â‖₁, once there is a factor.
    pub norm: f64,
    factor: K::Buffer<T::Single>,
}

impl<'a, K: DenseKernels, T: Scalar> System<'a, K, T> {
    pub fn new(kernels: &'a K, a: View<'a, T, K::Space>) -> Result<Result<Self, Setback>> {
        let diagonal = kernels.to_host(a.diagonal())?;
        let scales: Vec<f64> = diagonal.as_slice().iter().map(|a| a.to_c64().re.sqrt().recip()).collect();
        if let Some(column) = scales.iter().position(|scale| !scale.is_normal()) {
            return Ok(Err(Setback::Breakdown(column + 1)));
        }
        let uploaded_scales = kernels.upload(View::column(&scales), Part::All)?;
        let factor = kernels.allocate(a.rows(), a.rows(), Order::ColumnMajor)?;
        Ok(Ok(Self { kernels, a, scales, uploaded_scales, norm: f64::NAN, factor }))
    }

    /// Rounds the leading block of this order into the factor's place.
    fn narrow(&mut self, order: usize, shift: f64) -> Result<()> {
        let (a, scales) =
            (self.a.block(0..order, 0..order), self.uploaded_scales.view().block(0..order, 0..1));
        self.kernels.narrow(a, scales, shift, self.factor.view_mut().block(0..order, 0..order))
    }

    /// Factors that block, and gives the factor's precision and kernels.
    fn factor_leading(
        &mut self,
        order: usize,
        precision: Precision,
    ) -> Result<Result<(Precision, &'static str), Setback>> {
        let block = self.factor.view_mut().block(0..order, 0..order);
        let mut plan = self.kernels.plan_cholesky(block, precision, None)?;
        cholesky::factor(&mut plan, Schedule::Recursive)?;
        let method = (plan.precision(), plan.kernels());
        Ok(plan.into_status().read()?.map_or(Ok(method), |failed| Err(Setback::Breakdown(failed.column + 1))))
    }

    /// Whether the first pivots keep most of their diagonal entries. Where even they do not, as in a covariance
    /// matrix, a `Half` factor is a poor preconditioner, and this finds out for a hundredth of its cost.
    pub fn may_suit_half(&mut self) -> Result<bool> {
        const LEAST_PIVOT: f64 = 0.5;
        let order = self.scales.len().div_ceil(16);
        self.narrow(order, 0.0)?;
        if self.factor_leading(order, Precision::Full)?.is_err() {
            return Ok(false);
        }
        let roots = self.kernels.to_host(self.factor.view().block(0..order, 0..order).diagonal())?;
        Ok(roots.as_slice().iter().all(|root| root.magnitude().powi(2) >= LEAST_PIVOT))
    }

    /// Makes the cheap factor, and gives its precision and kernels.
    pub fn factor(&mut self, precision: Precision) -> Result<Result<(Precision, &'static str), Setback>> {
        let (n, shift) = (self.scales.len(), if precision == Precision::Half { HALF_SHIFT } else { 0.0 });
        self.narrow(n, shift)?;
        if self.norm.is_nan() {
            let sums = |l| self.kernels.lower_row_sums(l, Measure::Magnitude);
            let (left, below) = (sums(self.factor.view())?, sums(self.factor.view().adjoint().reversed())?);
            // Both sums hold the diagonal, with its shift.
            let rows =
                left.iter().zip(below.iter().rev()).map(|(left, below)| left + below - 1.0 - 2.0 * shift);
            self.norm = rows.fold(1.0, f64::max);
        }
        self.factor_leading(n, precision)
    }

    pub fn into_factor(self) -> K::Buffer<T::Single> {
        self.factor
    }

    fn upload<U: Scalar>(&self, columns: &[U]) -> Result<K::Buffer<U>> {
        let n = self.scales.len();
        self.kernels.upload(
            View::new(columns, Layout::contiguous(n, columns.len() / n, Order::ColumnMajor))?,
            Part::All,
        )
    }

    /// Each column, multiplied by S.
    pub fn scaled<'c>(&self, columns: impl Iterator<Item = &'c [T]>, sign: f64) -> Vec<T> {
        let mut scaled = Vec::new();
        for column in columns {
            scaled.extend(
                column.iter().zip(&self.scales).map(|(x, scale)| T::from_c64(x.to_c64() * (sign * scale))),
            );
        }
        scaled
    }

    /// Â P, column after column.
    pub fn multiply<'c>(&self, p: impl Iterator<Item = &'c [T]>) -> Result<Vec<T>> {
        let p = self.upload(&self.scaled(p, 1.0))?;
        let mut negated = self.kernels.zeros(p.view().rows(), p.view().cols(), Order::ColumnMajor)?;
        hermitian::subtract_product(self.kernels, self.a, p.view(), negated.view_mut())?;
        Ok(self.scaled(self.kernels.to_host(negated.view())?.as_slice().chunks(self.scales.len()), -1.0))
    }

    /// Roughly Â⁻¹ R, column after column.
    pub fn precondition<'c>(&self, r: impl Iterator<Item = &'c [T]>) -> Result<Vec<T>> {
        let mut narrowed: Vec<T::Single> = Vec::new();
        r.for_each(|r| narrowed.extend(r.iter().map(|r| T::Single::from_c64(r.to_c64()))));
        let mut z = self.upload(&narrowed)?;
        cholesky::solve(self.kernels, self.factor.view(), z.view_mut())?;
        Ok(self.kernels.to_host(z.view())?.as_slice().iter().map(|z| T::from_c64(z.to_c64())).collect())
    }
}
