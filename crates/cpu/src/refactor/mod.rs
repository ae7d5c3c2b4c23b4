//! Sparse LU with fixed pivots on the CPU. Threads share the items, or the right-hand sides.

mod eliminate;
mod solve;

use std::sync::Arc;

use ferrolve_core::kernels::{Health, RefactorKernels, RefactorPlan};
use ferrolve_core::{Host, HostMatrix, LuPattern, Order, Result, Scalar, View, ViewMut, memory};

use self::eliminate::Checked;
use crate::Cpu;

struct Plan<T> {
    pattern: Checked,
    /// A column for each item.
    factors: HostMatrix<T>,
    /// For each thread, two dense columns, and room for values that are not contiguous.
    scratch: HostMatrix<T>,
    health: Vec<Health>,
}

impl<T: Scalar> RefactorPlan<T, Host> for Plan<T> {
    fn refactor(&mut self, values: View<'_, T>, boost: f64) -> Result<&[Health]> {
        let Self { pattern, factors, scratch, health } = self;
        eliminate::refactor(values, factors.view_mut(), scratch.view_mut(), pattern, boost, health);
        Ok(health)
    }

    fn solve(&self, is_adjoint: bool, x: ViewMut<'_, T>) -> Result<()> {
        solve::solve(self.factors.view(), x, &self.pattern, is_adjoint);
        Ok(())
    }

    fn entries(&self) -> Result<Vec<T>> {
        let first = &self.factors.as_slice()[..self.pattern.get().rows.len()];
        memory::converted(first, "a copy of the factors", |value| value)
    }
}

impl RefactorKernels for Cpu {
    fn plan_refactor<T: Scalar>(
        &self,
        pattern: &Arc<LuPattern>,
        count: usize,
    ) -> Result<Box<dyn RefactorPlan<T, Host>>> {
        let (entries, n) = (pattern.rows.len(), pattern.columns.len());
        let factors = memory::zeros(entries as u128 * count as u128, "the sparse factorization")?;
        Ok(Box::new(Plan {
            factors: HostMatrix::from_vec(factors, entries, count, Order::ColumnMajor)?,
            scratch: HostMatrix::zeros(
                2 * n + pattern.inputs.len(),
                count.min(self.threads()),
                Order::ColumnMajor,
            )?,
            health: memory::zeros(count as u128, "the sparse factorization")?,
            pattern: Checked::new(pattern.clone()),
        }))
    }
}
