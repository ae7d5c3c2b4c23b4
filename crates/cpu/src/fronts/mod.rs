//! Sparse Cholesky on the CPU. To a plan the whole tree is one level.

mod eliminate;
mod solve;

use std::sync::Arc;

use ferrolve_core::kernels::{Breakdown, FrontKernels, FrontPlan, LargeFront};
use ferrolve_core::{Fronts, Host, Result, Scalar, View, ViewMut, memory};
use rayon::prelude::*;

use crate::Cpu;

struct Plan<T> {
    fronts: Arc<Fronts>,
    panels: Vec<T>,
    is_fresh: bool,
    breakdown: Option<Breakdown>,
}

impl<T: Scalar> FrontPlan<T, Host> for Plan<T> {
    fn load(&mut self, values: View<'_, T>) -> Result<()> {
        const TASK: usize = 1 << 16;
        if !std::mem::take(&mut self.is_fresh) {
            self.panels.par_chunks_mut(TASK).for_each(|task| task.fill(T::default()));
        }
        for (entry, target) in self.fronts.targets.iter().enumerate() {
            if let Some((place, is_mirrored)) = target.get() {
                let value = values.at(entry, 0);
                self.panels[place] = if is_mirrored { value.conjugate() } else { value };
            }
        }
        Ok(())
    }

    fn levels(&self) -> usize {
        1
    }

    fn eliminate(&mut self, _: usize) -> Result<Vec<LargeFront<'_, T, Host>>> {
        self.breakdown = eliminate::eliminate(ViewMut::column(&mut self.panels), &self.fronts)?;
        Ok(Vec::new())
    }

    fn finish(&mut self) -> Result<Option<Breakdown>> {
        Ok(self.breakdown)
    }

    fn solve(&self, x: ViewMut<'_, T>) -> Result<()> {
        solve::solve(View::column(&self.panels), x, &self.fronts)
    }

    fn diagonal(&self) -> Result<Vec<T>> {
        Ok(self.fronts.diagonal_places().map(|place| self.panels[place]).collect())
    }

    fn panels(&self) -> Result<Vec<T>> {
        memory::converted(&self.panels, "a copy of the factor", |value| value)
    }
}

impl FrontKernels for Cpu {
    fn plan_fronts<T: Scalar>(&self, fronts: &Arc<Fronts>) -> Result<Box<dyn FrontPlan<T, Host>>> {
        let panels = memory::zeros(fronts.entries() as u128, "the sparse factor")?;
        Ok(Box::new(Plan { fronts: fronts.clone(), panels, is_fresh: true, breakdown: None }))
    }
}
