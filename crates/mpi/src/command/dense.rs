//! Reading a dense system into the block-cyclic layout, and solving it.

use ferrolve::inside::ones;
use ferrolve::{Matrix, Scalar};
use ferrolve_cli::columns::Form;
use ferrolve_cli::commands::solve::System;
use ferrolve_cli::failure::Result;
use ferrolve_cli::input::Input;
use ferrolve_cli::options;
use ferrolve_cli::summary::Summary;
use ferrolve_mpi::DistributedMatrix;

use crate::solve::{Job, Outcome, agree};

impl Job<'_> {
    fn read_dense<T: Scalar>(
        &self,
        input: Input,
        block: usize,
        summary: &mut Summary,
    ) -> Result<DistributedMatrix<'_, T>> {
        let (rows, cols) = self.ranks.inside().deal(input.shape(), block).local_shape();
        self.ranks.agree(
            self.machine.check_room((rows as u128 * cols as u128).saturating_mul(size_of::<T>() as u128)),
        )?;
        Ok(summary
            .stage("read", &input.activity(), || DistributedMatrix::read(self.ranks, input.source, block))?)
    }

    pub fn as_dense<T: Scalar>(
        &self,
        System { a, b, form, .. }: System,
        summary: &mut Summary,
    ) -> Result<Outcome<T>> {
        let (Self { args, layout, ranks, .. }, n) = (self, a.source.rows());
        let block = layout.block_size.map_or(ranks.block_size(n), usize::from);
        let column = |values: Matrix<T>| {
            let values = values.as_slice().expect("it is on the host");
            DistributedMatrix::from_fn(ranks, (n, 1), block, |row, _| values[row])
        };
        let b = match b {
            Some(b) if form == Form::Row => Some(column(agree(ranks, b.read(summary))?)?),
            b => b.map(|b| self.read_dense(b, block, summary)).transpose()?,
        };
        let mut a = self.read_dense::<T>(a, block, summary)?;
        let (triangle, options) = (args.factoring.triangle.map(Into::into), options::for_solve(args));
        let mut x = match b {
            Some(b) => b,
            None => summary.stage("read", "forming A·1", || {
                triangle.map_or(Ok(()), |triangle| a.make_hermitian(triangle))?;
                let sums = a.row_sums()?;
                column(ranks.agree(ones::rounded(0..n, &|row| sums[row], &|| {
                    sums.iter().all(|sum| sum.is_finite())
                }))?)
            })?,
        };
        let options = triangle.into_iter().fold(options, ferrolve::SolveOptions::triangle);
        let report = match summary
            .stage("solve", "solving", || a.solve_checked(&mut x, &options).map(|(report, _)| report))
        {
            Ok(report) => report,
            Err(error) => return Ok(Err(error)),
        };
        drop(a);
        let (rows, cols) = ranks.grid();
        summary.line("layout", format_args!("blocks of {block} on a grid of {rows} x {cols}"));
        summary.field("grid", [rows, cols]);
        summary.field("block_size", block);
        Ok(Ok((x.gather()?, report)))
    }
}
