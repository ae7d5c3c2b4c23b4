//! `ferrolve factor`.

use ferrolve::{Device, Scalar, io};

use crate::args::{Factor, FactorMethod};
use crate::failure::Result;
use crate::input::Input;
use crate::options;
use crate::scalar::{Type, with_scalar};
use crate::summary::Summary;

pub fn run(args: &Factor, device: &Device, dtype: Option<Type>, summary: &mut Summary) -> Result<()> {
    args.output.iter().try_for_each(io::check_factor_output)?;
    let a = Input::open_square(&args.a, &args.factoring, summary)?;
    let dtype = dtype.unwrap_or(Type::holding(&[a.source.dtype()]));
    match args.method {
        FactorMethod::Cholesky => with_scalar!(dtype, cholesky(args, device, a, summary)),
    }
}

fn cholesky<T: Scalar>(args: &Factor, device: &Device, a: Input, summary: &mut Summary) -> Result<()> {
    let matrix = a.describe::<T>();
    let mut a = a.read_square::<T>(&args.factoring, summary)?;

    // In place, since A is not needed again: the host holds one matrix instead of two.
    let (a, options) = (a.view_mut(), options::for_factor(&args.factoring, &args.blocking));
    let factor = summary
        .stage("factor", "factoring", || device.cholesky_in_place(a, &options, None)?.finish())
        .map_err(|error| matrix.explain(error))?;
    let logdet = factor.logdet()?;

    if let Some(path) = &args.output {
        summary
            .stage("write", &format!("writing {}", path.display()), || io::write_cholesky(path, &factor))?;
    }

    matrix.add_to(summary);
    args.factoring.report(factor.report(), summary);
    args.blocking.note_unused(factor.report(), summary);
    summary.line("logdet", logdet);
    summary.field("logdet", logdet);
    summary.conclude(args.output.as_deref());
    Ok(())
}
