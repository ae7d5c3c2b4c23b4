//! `ferrolve inverse`.

use ferrolve::inside::make_hermitian;
use ferrolve::{Device, ErrorKind, Matrix, Order, Report, Scalar, Solution, SolveOptions, Triangle, io};
use rayon::prelude::*;

use crate::args::{Inverse, InverseMethod};
use crate::columns::Form;
use crate::failure::{Failure, Result};
use crate::input::Input;
use crate::options;
use crate::scalar::{Type, with_scalar};
use crate::summary::Summary;

pub fn run(args: &Inverse, device: &Device, dtype: Option<Type>, summary: &mut Summary) -> Result<()> {
    args.output.iter().try_for_each(io::check_output)?;
    let a = Input::open_square(&args.a, summary)?;
    if a.source.is_sparse() && !args.factoring.dense {
        summary.note("an inverse is dense, so the matrix is treated as dense, as with --dense");
    }
    with_scalar!(dtype.unwrap_or(Type::holding(&[a.source.dtype()])), invert(args, device, a, summary))
}

/// By a factorization in place. If that fails, the outcome is the inner error and only the lower triangle is lost.
fn by_cholesky<T: Scalar>(
    args: &Inverse,
    device: &Device,
    a: &mut Matrix<T>,
    summary: &mut Summary,
) -> Result<ferrolve::Result<Report>> {
    let (a, options) = (a.view_mut(), options::for_factor(&args.factoring, &args.blocking));
    let factor = match summary
        .stage("factor", "factoring", || device.cholesky_in_place(a, &options, None)?.finish())
    {
        Ok(factor) => factor,
        Err(refusal) => return Ok(Err(refusal)),
    };
    if args.diagonal {
        let diagonal = summary.stage("invert", "inverting", || factor.inverse_diagonal())?;
        let real = if T::DTYPE.is_single() { deliver_diagonal::<f32> } else { deliver_diagonal::<f64> };
        real(args, &diagonal, summary)?;
    } else {
        deliver(args, &summary.stage("invert", "inverting", || factor.inverse())?, summary)?;
    }
    Ok(Ok(factor.report().clone()))
}

/// By a checked solve of A X = I.
fn by_solving<T: Scalar>(
    args: &Inverse,
    device: &Device,
    a: &Matrix<T>,
    summary: &mut Summary,
) -> Result<ferrolve::Result<Report>> {
    let (n, options) =
        (a.rows(), options::with_method(SolveOptions::new().condition(), args.method.chosen()));
    let options = if args.factoring.jitter { options.jitter() } else { options };
    let identity = Matrix::from_fn(n, n, |i, j| T::from_f64((i == j).into()))?;
    let Solution { x, report, .. } =
        match summary.stage("invert", "inverting", || device.solve_with(a, &identity, &options)) {
            Ok(solution) => solution,
            Err(refusal) => return Ok(Err(refusal)),
        };
    deliver(
        args,
        &if args.diagonal { Matrix::from_vec(diagonal(&x), n, 1, Order::ColumnMajor)? } else { x },
        summary,
    )?;
    Ok(Ok(report))
}

fn diagonal<T: Scalar>(a: &Matrix<T>) -> Vec<T> {
    a.as_slice().expect("it is on the host").iter().step_by(a.rows() + 1).copied().collect()
}

fn invert<T: Scalar>(args: &Inverse, device: &Device, a: Input, summary: &mut Summary) -> Result<()> {
    let matrix = a.describe::<T>();
    let mut a = a.read_square::<T>(args.factoring.triangle, summary)?;
    let (kept, may_change) = (diagonal(&a), args.method == InverseMethod::Auto && !args.factoring.jitter);
    let outcome = match args.method {
        InverseMethod::Auto | InverseMethod::Cholesky => by_cholesky(args, device, &mut a, summary)?,
        _ => by_solving(args, device, &a, summary)?,
    };
    let outcome = match outcome.as_ref().map_err(ferrolve::Error::kind) {
        Err(ErrorKind::NotHermitian) if may_change => by_solving(args, device, &a, summary)?,
        Err(ErrorKind::NotPositiveDefinite) if may_change => {
            let values = a.as_mut_slice().expect("it is on the host");
            values.iter_mut().step_by(kept.len() + 1).zip(kept).for_each(|(value, kept)| *value = kept);
            make_hermitian(&mut a, Triangle::Upper)?;
            by_solving(args, device, &a, summary)?
        }
        _ => outcome,
    };
    let report = outcome.map_err(|error| matrix.explain(error))?;

    matrix.add_to(summary);
    args.factoring.report(&report, summary);
    args.blocking.note_unused(&report, summary);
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
