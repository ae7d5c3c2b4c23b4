//! Kernels on many matrices of one shape.

use super::{Backend, Breakdown};
use crate::{Items, ItemsMut, Result, Scalar};

/// The outcomes of a batch of factorizations that may still be running.
pub trait Statuses: Send + Sync {
    /// Waits for them, and lists the items that failed, in order.
    fn read(&self) -> Result<Vec<(usize, Breakdown)>>;
}

impl Statuses for Vec<(usize, Breakdown)> {
    fn read(&self) -> Result<Self> {
        Ok(self.clone())
    }
}

/// Cholesky, item by item. No item affects another.
pub trait BatchKernels: Backend {
    /// Copies each item's lower triangle, with zeros above it.
    fn copy_lower_items<T: Scalar>(
        &self,
        from: Items<'_, T, Self::Space>,
        to: ItemsMut<'_, T, Self::Space>,
    ) -> Result<()>;

    /// Overwrites each lower triangle with L. A pivot that fails is left as a NaN on the diagonal.
    fn factor_items<T: Scalar>(&self, a: ItemsMut<'_, T, Self::Space>) -> Result<Box<dyn Statuses>>;

    /// X = L⁻¹ X. The diagonal of L is real.
    fn solve_lower_items<T: Scalar>(
        &self,
        l: Items<'_, T, Self::Space>,
        x: ItemsMut<'_, T, Self::Space>,
    ) -> Result<()>;

    /// 2 Σ ln lᵢᵢ of each item, summed in f64.
    fn logdet_items<T: Scalar>(&self, l: Items<'_, T, Self::Space>) -> Result<Vec<f64>>;

    /// Whether items of order `n` are so large that one at a time is faster.
    fn factors_singly<T: Scalar>(&self, n: usize) -> bool;

    /// The same for solves of `count` items with `cols` right-hand sides each.
    fn solves_singly(&self, n: usize, count: usize, cols: usize) -> bool;
}
