//! The twin of sparse refactorization on a GPU: it follows the same schedules, each level from its end to its start, and what
//! has not been found yet is NaN.

use std::sync::Arc;

use ferrolve_core::kernels::{Health, RefactorKernels, RefactorPlan};
use ferrolve_core::{
    Host, LuPattern, Result, Scalar, Substitution, View, ViewMut, c64, cheap_size, quotient,
};

use crate::Reference;

struct Plan<T> {
    pattern: Arc<LuPattern>,
    items: Vec<Vec<T>>,
    health: Vec<Health>,
}

fn largest(sizes: impl IntoIterator<Item = f64>) -> f64 {
    sizes.into_iter().fold(0.0, |most, size| if size > most || size.is_nan() { size } else { most })
}

fn refactor<T: Scalar>(pattern: &LuPattern, a: View<'_, T>, entries: &mut [T], boost: f64) -> Health {
    let (LuPattern { columns, rows, inputs, row_scales, col_scales, .. }, mut health) =
        (pattern, Health::default());
    entries.fill(T::from_f64(f64::NAN));
    for j in pattern.column_schedule().into_iter().map(|j| j as usize) {
        let (column, mut x) = (columns[j], vec![T::default(); columns.len()]);
        for (source, row) in
            inputs[column.inputs()].iter().map(|input| (input.source as usize, input.row as usize))
        {
            x[row] = T::from_c64(a.at(source, 0).to_c64() * row_scales[row] * col_scales[j]);
        }
        let of_a = largest(x.iter().copied().map(cheap_size));
        for k in column.of_u().map(|entry| rows[entry] as usize) {
            columns[k]
                .of_l()
                .for_each(|entry| x[rows[entry] as usize] = x[rows[entry] as usize] - entries[entry] * x[k]);
        }
        let (size, least) = (cheap_size(x[j]), boost * of_a);
        if size < least {
            x[j] = T::from_c64(if size == 0.0 { c64::ONE } else { x[j].to_c64() / size } * least);
            health.boosted += 1;
        }
        if x[j] == T::default() {
            health.from_zero = health.from_zero.max((columns.len() - j) as u32);
        }
        (column.start as usize..=column.pivot as usize)
            .for_each(|entry| entries[entry] = x[rows[entry] as usize]);
        column.of_l().for_each(|entry| entries[entry] = quotient(x[rows[entry] as usize], x[j]));
        let most = |entries: &[T]| largest(entries.iter().copied().map(cheap_size));
        let of_u = most(&entries[column.upper as usize..=column.pivot as usize]) / of_a + 0.0 * of_a;
        let witness = pattern.witnesses[j];
        let value = if (witness.source as usize) < a.rows() {
            a.at(witness.source as usize, 0)
        } else {
            T::default()
        };
        let shrinkage = (cheap_size(value) * row_scales[j] * col_scales[witness.col as usize]).recip();
        (health.largest, health.shrinkage) = (health.largest.max(of_a), health.shrinkage.max(shrinkage));
        health.growth = largest([health.growth, of_u, most(&entries[column.of_l()])]);
    }
    health
}

impl<T: Scalar> RefactorPlan<T, Host> for Plan<T> {
    fn refactor(&mut self, values: View<'_, T>, boost: f64) -> Result<&[Health]> {
        for (item, (entries, health)) in self.items.iter_mut().zip(&mut self.health).enumerate() {
            *health = refactor(&self.pattern, values.block(0..values.rows(), item..item + 1), entries, boost);
        }
        Ok(&self.health)
    }

    fn solve(&self, is_adjoint: bool, mut x: ViewMut<'_, T>) -> Result<()> {
        let (pattern, n) = (&*self.pattern, x.rows());
        let Substitution { steps, levels, terms } = Substitution::new(pattern, is_adjoint)?;
        let (rows, cols) =
            ((&pattern.row_order, &pattern.row_scales), (&pattern.col_order, &pattern.col_scales));
        let (given, found) = if is_adjoint { (cols, rows) } else { (rows, cols) };
        for col in 0..x.cols() {
            let entries = View::column(&self.items[col % self.items.len()]);
            let entry =
                |at: u32| if is_adjoint { entries.conjugated() } else { entries }.at(at as usize, 0).to_c64();
            let mut y = vec![c64::from(f64::NAN); 2 * n];
            for step in
                levels.windows(2).flat_map(|ends| steps[ends[0] as usize..ends[1] as usize].iter().rev())
            {
                let i = step.unknown as usize;
                let start =
                    if i < n { x[(given.0[i] as usize, col)].to_c64() * given.1[i] } else { y[i - n] };
                let own = terms[step.first as usize..step.end as usize].iter();
                let rest = own.fold(start, |rest, term| rest - entry(term.entry) * y[term.unknown as usize]);
                y[i] = if step.pivot == u32::MAX { rest } else { quotient(rest, entry(step.pivot)) };
            }
            (0..n).for_each(|i| x[(found.0[i] as usize, col)] = T::from_c64(y[n + i] * found.1[i]));
        }
        Ok(())
    }

    fn entries(&self) -> Result<Vec<T>> {
        Ok(self.items[0].clone())
    }
}

impl RefactorKernels for Reference {
    fn plan_refactor<T: Scalar>(
        &self,
        pattern: &Arc<LuPattern>,
        count: usize,
    ) -> Result<Box<dyn RefactorPlan<T, Host>>> {
        let items = vec![vec![T::default(); pattern.rows.len()]; count];
        Ok(Box::new(Plan { pattern: pattern.clone(), items, health: vec![Health::default(); count] }))
    }
}
