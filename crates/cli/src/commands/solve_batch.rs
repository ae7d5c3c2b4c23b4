//! `ferrolve solve --batch`.

use std::path::Path;

use ferrolve::inside::ones;
use ferrolve::{BatchSolution, Device, Matrix, Order, Scalar, io};

use crate::args::Solve;
use crate::batch::{Batch, Outcome};
use crate::columns::Form;
use crate::failure::{Failure, Result};
use crate::input::Input;
use crate::options;
use crate::scalar::{Type, with_scalar};
use crate::summary::Summary;

/// How the right-hand sides are laid out in their file. The solutions take the same shape.
#[derive(Clone, Copy)]
enum Sides {
    /// (count, n, k)
    Items([usize; 3]),
    /// (count, n)
    RowEach,
    /// (count n, k), or a vector.
    Stacked(Form),
}

impl Sides {
    fn of(b: Option<&Input>, Batch { count, n }: Batch) -> Result<Self> {
        let Some(b) = b else { return Ok(Self::RowEach) };
        match (b.source.batch_shape(), Form::of(Some(b), count * n)) {
            (Some(shape), _) if shape[..2] == [count, n] => Ok(Self::Items(shape)),
            (None, _) if b.shape() == (count, n) && !b.source.is_vector() => Ok(Self::RowEach),
            (None, Ok(form)) => Ok(Self::Stacked(form)),
            _ => Err(Failure::invalid(format!(
                "{}: the right-hand sides have the shape {}, but must be ({count}, {n}, k), ({count}, {n}), or stacked as ({}, k)",
                b.name,
                b.spelled_shape(),
                count * n
            ))),
        }
    }

    fn stack<T: Scalar>(self, read: Matrix<T>) -> ferrolve::Result<Matrix<T>> {
        if !matches!(self, Self::RowEach | Self::Stacked(Form::Row)) {
            return Ok(read);
        }
        Matrix::from_vec(read.view().transposed().to_vec()?, read.rows() * read.cols(), 1, Order::ColumnMajor)
    }

    fn deliver<T: Scalar>(
        self,
        x: &Matrix<T>,
        batch: Batch,
        output: Option<&Path>,
        summary: &mut Summary,
    ) -> Result<()> {
        match (self, output) {
            (Self::Items(shape), Some(path)) => {
                Ok(summary.stage("write", &format!("writing {}", path.display()), || {
                    io::write_batch(path, x, shape)
                })?)
            }
            (Self::Items(_), None) => Form::Columns.deliver("solutions, stacked", x, None, summary),
            (Self::Stacked(form), _) => form.deliver("solutions, stacked", x, output, summary),
            (Self::RowEach, _) => {
                let rows = Matrix::from_vec(x.to_vec()?, batch.count, batch.n, Order::RowMajor)?;
                Form::Columns.deliver("solutions, a row each", &rows, output, summary)
            }
        }
    }
}

pub fn run(args: &Solve, device: &Device, dtype: Option<Type>, summary: &mut Summary) -> Result<()> {
    args.output.iter().try_for_each(io::check_output)?;
    let (batch, a) = Batch::open(&args.a, summary)?;
    let b = args.b.as_deref().map(|b| Input::open_any(b, summary)).transpose()?;
    let stored = [&a, b.as_ref().unwrap_or(&a)].map(|input| input.source.dtype());
    with_scalar!(dtype.unwrap_or(Type::holding(&stored)), solve(args, device, batch, (a, b), summary))
}

fn solve<T: Scalar>(
    args: &Solve,
    device: &Device,
    batch: Batch,
    (a, b): (Input, Option<Input>),
    summary: &mut Summary,
) -> Result<()> {
    let (sides, matrix) = (Sides::of(b.as_ref(), batch)?, a.describe::<T>().batch_of(batch.count));
    let b_name = b.as_ref().map(|b| format!("{}, {}", b.name, b.spelled_shape()));
    let b = b.map(|b| b.read::<T>(summary)).transpose()?;
    let a = a.read_square::<T>(args.factoring.triangle, summary)?;
    let b = summary.stage("read", "forming the right-hand sides", || {
        b.map_or_else(|| ones::right_hand_side(&a), |b| sides.stack(b))
    })?;

    let BatchSolution { x, logdet, failures, doubtful, report, .. } = summary
        .stage("solve", "solving", || device.solve_batch(&a, &b))
        .map_err(|error| matrix.explain(error))?;
    let forward_error =
        (b_name.is_none() && failures.len() < batch.count).then(|| ones::error(&x)).transpose()?;
    sides.deliver(&x, batch, args.output.as_deref(), summary)?;

    let outcome = Outcome { report: &report, logdet: &logdet, failures: &failures, doubtful: &doubtful };
    matrix.add_to(summary);
    summary.line("right-hand side", b_name.as_deref().unwrap_or("A·1"));
    summary.field("right_hand_sides", b.cols());
    outcome.add_to(&args.factoring, summary);
    options::note_unused_refinement(args, T::DTYPE, ferrolve::Method::Cholesky, summary);
    summary.errors(report.backward_error, forward_error);
    summary.conclude(args.output.as_deref());
    outcome.verdict(&matrix)
}
