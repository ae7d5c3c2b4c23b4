//! The twins of the batched kernels: loops over the twins for one matrix.

use ferrolve_core::kernels::{
    Backend, BatchKernels, CholeskyKernels, CholeskyPlan, Diagonal, Precision, Statuses, TriangularKernels,
};
use ferrolve_core::{Items, ItemsMut, Part, Result, Scalar};

use crate::Reference;

impl BatchKernels for Reference {
    fn copy_lower_items<T: Scalar>(&self, from: Items<'_, T>, to: ItemsMut<'_, T>) -> Result<()> {
        to.each().enumerate().try_for_each(|(item, mut to)| {
            (0..to.cols()).for_each(|col| (0..col).for_each(|row| to[(row, col)] = T::default()));
            self.copy(from.item(item), to, Part::Lower)
        })
    }

    fn factor_items<T: Scalar>(&self, a: ItemsMut<'_, T>) -> Result<Box<dyn Statuses>> {
        let mut failures = Vec::new();
        for (item, mut a) in a.each().enumerate() {
            let one_tile = Self { tile: a.rows().max(1), panel_tiles: 1 };
            let mut plan = one_tile.plan_cholesky(a.reborrow(), Precision::Full, None)?;
            (0..plan.tiles()).try_for_each(|tile| plan.factor_panel(tile..tile + 1))?;
            if let Some(breakdown) = plan.into_status().read()? {
                a[(breakdown.column, breakdown.column)] = T::from_f64(f64::NAN);
                failures.push((item, breakdown));
            }
        }
        Ok(Box::new(failures))
    }

    fn solve_lower_items<T: Scalar>(&self, l: Items<'_, T>, x: ItemsMut<'_, T>) -> Result<()> {
        x.each().enumerate().try_for_each(|(item, x)| self.solve_lower(l.item(item), Diagonal::Real, x))
    }

    fn logdet_items<T: Scalar>(&self, l: Items<'_, T>) -> Result<Vec<f64>> {
        let logdet = |item| (0..l.first().rows()).map(|k| 2.0 * l.item(item).at(k, k).to_c64().re.ln()).sum();
        Ok((0..l.count()).map(logdet).collect())
    }

    fn factors_singly<T: Scalar>(&self, n: usize) -> bool {
        n > 4 * self.tile
    }

    fn solves_singly(&self, n: usize, _: usize, _: usize) -> bool {
        n > 4 * self.tile
    }
}
