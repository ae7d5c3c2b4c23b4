//! Batches on the CPU, with threads over the items.

use ferrolve_core::kernels::{BatchKernels, Diagonal, Statuses, TriangularKernels};
use ferrolve_core::{Items, ItemsMut, Part, Result, Scalar};
use rayon::prelude::*;

use crate::Cpu;
use crate::cholesky::factor_whole;
use crate::lanes::{factor_in_lanes, suit_lanes};

/// The items of order `n` that make a task worth handing to another thread.
fn per_task(n: usize) -> usize {
    const ENTRIES: usize = 1 << 13;
    ENTRIES.div_ceil(n * n + 64)
}

impl BatchKernels for Cpu {
    fn copy_lower_items<T: Scalar>(&self, from: Items<'_, T>, to: ItemsMut<'_, T>) -> Result<()> {
        let n = from.first().rows();
        to.each_in_parallel().with_min_len(per_task(n)).enumerate().for_each(|(item, mut to)| {
            to.copy_from(from.item(item), Part::Lower);
            (0..n).for_each(|col| (0..col).for_each(|row| to[(row, col)] = T::default()));
        });
        Ok(())
    }

    fn factor_items<T: Scalar>(&self, mut a: ItemsMut<'_, T>) -> Result<Box<dyn Statuses>> {
        let n = a.view().first().rows();
        // What the lanes leave is factored again, to find out why.
        let left = suit_lanes(T::DTYPE, n).then(|| factor_in_lanes(a.reborrow(), per_task(n)));
        let is_left = |item: &usize| left.as_ref().is_none_or(|left| left.binary_search(item).is_ok());
        let items = a.each_in_parallel().with_min_len(per_task(n)).enumerate();
        let failures = items.filter(|(item, _)| is_left(item)).filter_map(|(item, mut a)| {
            let breakdown = factor_whole(&mut a)?;
            a[(breakdown.column, breakdown.column)] = T::from_f64(f64::NAN);
            Some((item, breakdown))
        });
        Ok(Box::new(failures.collect::<Vec<_>>()))
    }

    fn solve_lower_items<T: Scalar>(&self, l: Items<'_, T>, x: ItemsMut<'_, T>) -> Result<()> {
        let items = x.each_in_parallel().with_min_len(per_task(l.first().rows())).enumerate();
        items.try_for_each(|(item, x)| self.solve_lower(l.item(item), Diagonal::Real, x))
    }

    fn logdet_items<T: Scalar>(&self, l: Items<'_, T>) -> Result<Vec<f64>> {
        let n = l.first().rows();
        let logdet = |item| (0..n).fold(0.0, |sum, k| sum + 2.0 * l.item(item).at(k, k).to_c64().re.ln());
        Ok((0..l.count()).into_par_iter().with_min_len(per_task(n)).map(logdet).collect())
    }

    /// Large items also spread over the threads by themselves.
    fn factors_singly<T: Scalar>(&self, _: usize) -> bool {
        false
    }

    fn solves_singly(&self, _: usize, _: usize, _: usize) -> bool {
        false
    }
}
