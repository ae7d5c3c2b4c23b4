//! `ferrolve inverse`.

use ferrolve::{Device, ErrorKind, Matrix, Scalar, io};
use rayon::prelude::*;

use crate::args::Inverse;
use crate::columns::Form;
use crate::failure::{Failure, Result};
use crate::input::Input;
use crate::options;
use crate::scalar::{Type, with_scalar};
use crate::summary::Summary;

pub fn run(args: &Inverse, device: &Device, dtype: Option<Type>, summary: &mut Summary) -> Result<()> {
    args.output.iter().try_for_each(io::check_output)?;
    let a = Input::open_square(&args.a, &args.factoring, summary)?;
    with_scalar!(dtype.unwrap_or(Type::holding(&[a.source.dtype()])), invert(args, device, a, summary))
}

fn invert<T: Scalar>(args: &Inverse, device: &Device, a: Input, summary: &mut Summary) -> Result<()> {
    let (matrix, options) = (a.describe::<T>(), options::for_factor(&args.factoring, &args.blocking));
    let mut a = a.read_square::<T>(&args.factoring, summary)?;
    let a = a.view_mut();
    let factor = summary
        .stage("factor", "factoring", || device.cholesky_in_place(a, &options, None)?.finish())
        .map_err(|error| matrix.explain(error))?;

    if args.diagonal {
        let diagonal = summary.stage("invert", "inverting", || factor.inverse_diagonal())?;
        let real = if T::DTYPE.is_single() { deliver_diagonal::<f32> } else { deliver_diagonal::<f64> };
        real(args, &diagonal, summary)?;
    } else {
        deliver(args, &summary.stage("invert", "inverting", || factor.inverse())?, summary)?;
    }

    matrix.add_to(summary);
    args.factoring.report(factor.report(), summary);
    args.blocking.note_unused(factor.report(), summary);
    summary.field("diagonal", args.diagonal);
    summary.conclude(args.output.as_deref());
    Ok(())
}

fn deliver_diagonal<T: Scalar>(args: &Inverse, diagonal: &[f64], summary: &mut Summary) -> Result<()> {
    deliver(args, &Matrix::from_fn(diagonal.len(), 1, |row, _| T::from_f64(diagonal[row]))?, summary)
}

fn deliver<T: Scalar>(args: &Inverse, result: &Matrix<T>, summary: &mut Summary) -> Result<()> {
    let values = result.as_slice().expect("a result is where its input was");
    if !values.par_iter().all(|value| value.to_c64().is_finite()) {
        let wider = if T::DTYPE.is_single() { ", or use double precision with --dtype" } else { "" };
        let precision = if T::DTYPE.is_single() { "single" } else { "double" };
        let message =
            format!("inverse: the result overflows {precision} precision; scale the matrix up{wider}");
        return Err(Failure::new(ErrorKind::Inaccurate, message));
    }
    let (form, title) =
        if args.diagonal { (Form::Vector, "diagonal of the inverse") } else { (Form::Columns, "inverse") };
    form.deliver(title, result, args.output.as_deref(), summary)
}
