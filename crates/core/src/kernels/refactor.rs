//! The plan that a back end makes for sparse LU factors with fixed pivots.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};

use super::Backend;
use crate::{LuPattern, Result, Scalar, View, ViewMut};

/// How one refactorization went. `Health` in `refactor/refactor.cu` is its twin.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Health {
    /// The largest of the entries of L, and of those of U over the largest of their column of the scaled A. It is not
    /// finite if one of them is not. A complex number measures |re| + |im|.
    pub growth: f64,
    /// The largest entry of the scaled A.
    pub largest: f64,
    /// The reciprocal of the smallest of its [witnesses](crate::Witness).
    pub shrinkage: f64,
    /// The columns from the first zero pivot to the end, so 0 if there is none.
    pub from_zero: u32,
    /// The pivots that were raised.
    pub boosted: u32,
}

impl Health {
    /// A bound on the growth in any row, against that row's own size. Scales that new values have left behind would hide it.
    pub fn growth_by_rows(&self) -> f64 {
        self.growth * (self.largest * self.shrinkage / 2.0).max(1.0)
    }
}

/// The factors of some *items*: matrices of one pattern.
pub trait RefactorPlan<T, S>: Send + Sync {
    /// Factors the stored values of A, a column for each item, and waits. A pivot below `boost` times the largest of
    /// its column of the scaled A is raised to that. It allocates nothing.
    fn refactor(&mut self, values: View<'_, T, S>, boost: f64) -> Result<&[Health]>;

    /// X = A⁻¹ X or A⁻ᴴ X. With several items, each has its own column.
    fn solve(&self, is_adjoint: bool, x: ViewMut<'_, T, S>) -> Result<()>;

    /// The entries of the first item.
    fn entries(&self) -> Result<Vec<T>>;
}

/// A back end that can refactor.
pub trait RefactorKernels: Backend {
    /// Allocates the factors of `count` items, or refuses them with their size.
    fn plan_refactor<T: Scalar>(
        &self,
        pattern: &Arc<LuPattern>,
        count: usize,
    ) -> Result<Box<dyn RefactorPlan<T, Self::Space>>>;
}
