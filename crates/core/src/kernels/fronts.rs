//! The plan that a back end makes for a sparse Cholesky factor.

use std::sync::Arc;

use super::{Breakdown, DenseKernels};
use crate::{Fronts, Result, Scalar, View, ViewMut};

/// A front that is assembled, and large enough for the dense kernels.
pub struct LargeFront<'a, T, S> {
    /// Its first column.
    pub first: usize,
    /// Its columns.
    pub panel: ViewMut<'a, T, S>,
    /// Its update.
    pub update: ViewMut<'a, T, S>,
}

/// The values of L, with the steps that find and use them. Steps after a breakdown do no harm.
pub trait FrontPlan<T, S>: Send + Sync {
    /// Starts afresh from the stored values of A, which are one column.
    fn load(&mut self, values: View<'_, T, S>) -> Result<()>;

    /// The number of steps in which the tree is climbed.
    fn levels(&self) -> usize;

    /// Assembles the fronts of a level from their children's updates, and eliminates all but those that it returns.
    fn eliminate(&mut self, level: usize) -> Result<Vec<LargeFront<'_, T, S>>>;

    /// Waits, and gives the first failing column of the fronts that it eliminated itself.
    fn finish(&mut self) -> Result<Option<Breakdown>>;

    /// X = A⁻¹ X, in the numbering of A.
    fn solve(&self, x: ViewMut<'_, T, S>) -> Result<()>;

    /// The diagonal of L.
    fn diagonal(&self) -> Result<Vec<T>>;

    /// All panels. What lies above their diagonals is unspecified.
    fn panels(&self) -> Result<Vec<T>>;
}

/// A back end that can factor a sparse positive definite matrix.
pub trait FrontKernels: DenseKernels {
    /// Allocates the factor, or refuses it with its size.
    fn plan_fronts<T: Scalar>(&self, fronts: &Arc<Fronts>) -> Result<Box<dyn FrontPlan<T, Self::Space>>>;
}
