//! `ferrolve spmv`.

use ferrolve::sparse::Reason;
use ferrolve::{Device, Matrix, MatrixRef, Operator, OperatorOptions, Scalar};

use crate::args::Spmv;
use crate::columns::Form;
use crate::failure::{Failure, Result};
use crate::input::Input;
use crate::scalar::{Type, with_scalar};
use crate::summary::{Summary, brief_time};

pub fn run(args: &Spmv, device: &Device, dtype: Option<Type>, summary: &mut Summary) -> Result<()> {
    args.output.iter().try_for_each(ferrolve::io::check_output)?;
    let options = options(args)?;
    let a = Input::open(&args.a, summary)?;
    let x = args.x.as_deref().map(|x| Input::open(x, summary)).transpose()?;
    let (length, side) = if args.adjoint { (a.source.rows(), "rows") } else { (a.source.cols(), "columns") };
    let form = Form::of(x.as_ref(), length).map_err(|(name, rows, cols)| {
        Failure::invalid(format!(
            "{name}: X is {rows} x {cols}, but must have {length} rows, as the matrix has {side}"
        ))
    })?;
    let stored = [&a, x.as_ref().unwrap_or(&a)].map(|input| input.source.dtype());
    with_scalar!(
        dtype.unwrap_or(Type::holding(&stored)),
        multiply(args, device, &options, (a, x, form), summary)
    )
}

fn options(args: &Spmv) -> Result<OperatorOptions> {
    let mut options = OperatorOptions::new();
    if args.adjoint {
        options = options.adjoint();
    }
    if args.measure {
        options = options.measure();
    }
    if !args.format.eq_ignore_ascii_case("auto") {
        options = options.format(args.format.parse()?);
    }
    Ok(args.expected_products.into_iter().fold(options, OperatorOptions::expected_products))
}

fn multiply<T: Scalar>(
    args: &Spmv,
    device: &Device,
    options: &OperatorOptions,
    (a, x, form): (Input, Option<Input>, Form),
    summary: &mut Summary,
) -> Result<()> {
    let matrix = a.describe::<T>();
    let x = x.map(|x| x.read::<T>(summary)).transpose()?;
    let a = a.read_sparse::<T>(summary)?;
    let op = summary.stage("set_up", "choosing a format", || Operator::with_options(device, &a, options))?;
    let x = x.map_or_else(|| Matrix::from_fn(op.cols(), 1, |_, _| T::from_f64(1.0)), Ok)?;
    let x: MatrixRef<'_, T> = form.columns(&x);
    let mut y = Matrix::zeros(op.rows(), x.cols())?;
    summary.stage("multiply", "multiplying", || op.apply(x, &mut y))?;
    if y.as_slice().is_some_and(|y| y.iter().any(|value| !value.to_c64().is_finite())) {
        summary.warn(
            "the product holds a NaN or an infinity; --format csr confines them to the rows that meet one",
        );
    }
    form.deliver("product", &y, args.output.as_deref(), summary)?;

    let report = op.report();
    matrix.add_to(summary);
    summary.count("nnz", a.nnz());
    summary.field("adjoint", args.adjoint);
    summary.text("device", op.device());
    summary.field("method", "spmv");
    summary.choice(op.format(), report.reason);
    let source =
        if matches!(report.reason, Reason::Measured | Reason::Remembered) { "measured" } else { "expected" };
    summary.line(
        "one product",
        format_args!("{} bytes, {} {source}", report.bytes, brief_time(report.product_seconds)),
    );
    summary.field("bytes", report.bytes);
    summary.field("product_seconds", report.product_seconds);
    summary.fallback(report.fallback.as_deref());
    report.warnings.iter().for_each(|warning| summary.warn(warning));
    summary.conclude(args.output.as_deref());
    Ok(())
}
