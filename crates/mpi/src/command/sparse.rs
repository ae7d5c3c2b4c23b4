//! Reading a sparse system into runs of rows, and iterating on it.

use std::cmp::Ordering;
use std::ops::Range;

use ferrolve::inside::ones;
use ferrolve::inside::{self, Bridge};
use ferrolve::{Matrix, Method, Scalar, SparseMatrix};
use ferrolve_cli::columns::Form;
use ferrolve_cli::commands::solve::{System, lone_triangle, sparse_options};
use ferrolve_cli::failure::Result;
use ferrolve_cli::input::Input;
use ferrolve_cli::residuals::Residuals;
use ferrolve_cli::summary::Summary;
use ferrolve_cli::{progress, sparse};
use ferrolve_cpu::Cpu;
use ferrolve_mpi::DistributedOperator;

use crate::solve::{Job, Outcome, agree};

/// These rows of B, or the same columns if it is typed on one line.
fn read_sides<T: Scalar>(
    b: Input,
    form: Form,
    rows: Range<usize>,
    summary: &mut Summary,
) -> Result<Matrix<T>> {
    let (activity, (height, width), source) = (b.activity(), b.shape(), inside::source_of(b.source));
    let [down, across] = if form == Form::Row { [0..height, rows] } else { [rows, 0..width] };
    Ok(summary.stage("read", &activity, || source.dense_part(&[down], &[across]).map(Cpu::owned))?)
}

impl Job<'_> {
    /// These rows of A. Where a triangle stands for it they need others too, so then the whole is read.
    fn read_rows<T: Scalar>(
        &self,
        mut a: Input,
        rows: Range<usize>,
        summary: &mut Summary,
    ) -> Result<SparseMatrix<T>> {
        let (Self { args, ranks, .. }, triangle) = (self, self.args.factoring.triangle);
        let on_any = |holds: bool| ranks.inside().all.gather_all(holds.into()).contains(&1);
        if !on_any(triangle.is_some() || !inside::reads_in_parts(&a.source)) {
            let (activity, source) = (a.activity(), inside::source_of(a.source));
            let own = inside::sparse_matrix(
                ranks.agree(summary.stage("read", &activity, || source.sparse_rows(rows.clone())))?,
            );
            let has = |side| on_any(own.triplets().any(|(row, col, _)| (rows.start + row).cmp(&col) == side));
            if has(Ordering::Less) == has(Ordering::Greater)
                || !on_any(args.method.chosen() == Some(Method::Cg))
            {
                return Ok(own);
            }
            a = agree(ranks, Input::open(&args.a, summary))?;
        }
        let read = || {
            let mut whole = sparse::read::<T>(a, triangle, summary)?;
            if let Some(triangle) = lone_triangle(args, &whole, summary) {
                whole = whole.to_hermitian(triangle)?;
            }
            Ok(inside::rows_of(whole, rows)?)
        };
        agree(ranks, read())
    }

    pub fn as_sparse<T: Scalar>(
        &self,
        System { a, b, form, .. }: System,
        residuals: &Residuals,
        summary: &mut Summary,
    ) -> Result<Outcome<T>> {
        let (Self { args, ranks, .. }, rows) = (self, self.ranks.even_rows(a.source.rows()));
        let b = agree(ranks, b.map(|b| read_sides(b, form, rows.clone(), summary)).transpose())?;
        let own = self.read_rows::<T>(a, rows.clone(), summary)?;
        let b = ranks.agree(b.map_or_else(|| ones::sparse_right_hand_side(&own, rows.start), Ok))?;
        let solve = || {
            let a = DistributedOperator::new(ranks, &own)?;
            drop(own);
            let solution = a.solve(form.columns(&b), &sparse_options(args, residuals))?;
            Ok((a.gather(&solution.x)?, solution.report))
        };
        Ok(summary.timed("solve", || progress::follow("solving", &|| residuals.gauge(), solve)))
    }
}
