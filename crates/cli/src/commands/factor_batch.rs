//! `ferrolve factor --batch`.

use ferrolve::{BatchOptions, Device, MatrixRef, Order, Scalar, io};

use crate::args::Factor;
use crate::batch::{Batch, Outcome};
use crate::failure::Result;
use crate::input::Input;
use crate::preview;
use crate::scalar::{Type, with_scalar};
use crate::summary::Summary;

pub fn run(args: &Factor, device: &Device, dtype: Option<Type>, summary: &mut Summary) -> Result<()> {
    args.output.iter().try_for_each(io::check_factor_output)?;
    let (batch, a) = Batch::open(&args.a, summary)?;
    let dtype = dtype.unwrap_or(Type::holding(&[a.source.dtype()]));
    with_scalar!(dtype, cholesky(args, device, batch, a, summary))
}

fn cholesky<T: Scalar>(
    args: &Factor,
    device: &Device,
    batch: Batch,
    a: Input,
    summary: &mut Summary,
) -> Result<()> {
    let matrix = a.describe::<T>().batch_of(batch.count);
    let shape = a.source.batch_shape().map_or_else(|| vec![a.source.rows(), batch.n], Vec::from);
    let a = a.read_square::<T>(args.factoring.triangle, summary)?;
    let factors = summary
        .stage("factor", "factoring", || device.cholesky_batch_with(&a, &BatchOptions::new().checked()))
        .map_err(|error| matrix.explain(error))?;
    drop(a);
    let (logdet, failures) = (factors.logdet()?, factors.failures()?);

    if let Some(path) = &args.output {
        summary.stage("write", &format!("writing {}", path.display()), || {
            let mut l = factors.l()?;
            batch.blank(&mut l, &failures);
            io::write_cholesky_batch(path, &l, &shape)
        })?;
    }

    let outcome = Outcome {
        report: factors.report(),
        logdet: &logdet,
        failures: &failures,
        doubtful: factors.doubtful(),
    };
    matrix.add_to(summary);
    outcome.add_to(&args.factoring, summary);
    args.blocking.note_unused(factors.report(), summary);
    let column = MatrixRef::from_slice(&logdet, batch.count, 1, Order::ColumnMajor)?;
    summary.append(preview::with_hint("logdet", "--json has all of it", column)?);
    summary.conclude(args.output.as_deref());
    outcome.verdict(&matrix)
}
