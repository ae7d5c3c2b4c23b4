//! `ferrolve lstsq`.

use ferrolve::{Device, LeastSquaresOptions, Matrix, Precision, Scalar};

use crate::args::Lstsq;
use crate::columns::Form;
use crate::failure::{Failure, Result};
use crate::input::Input;
use crate::output;
use crate::scalar::{Type, with_scalar};
use crate::summary::Summary;

/// The inputs, with shapes that fit.
struct Problem {
    a: Input,
    b: Input,
    form: Form,
    weights: Option<Input>,
    covariance: Option<Input>,
}

pub fn run(args: &Lstsq, device: &Device, dtype: Option<Type>, summary: &mut Summary) -> Result<()> {
    output::check([&args.output, &args.standard_errors].into_iter().filter_map(Option::as_deref))?;
    let (a, b) = (Input::open_dense(&args.a, args.dense, summary)?, Input::open(&args.b, summary)?);
    let rows = a.source.rows();
    let form = Form::of_right_hand_side(Some(&b), rows)?;
    let [weights, covariance] =
        [&args.weights, &args.covariance].map(|path| path.as_deref().map(|path| Input::open(path, summary)));
    let (weights, covariance) = (weights.transpose()?, covariance.transpose()?);
    if let Some(weights) =
        weights.as_ref().filter(|weights| ![(rows, 1), (1, rows)].contains(&weights.shape()))
    {
        let (name, shape) = (&weights.name, weights.spelled_shape());
        return Err(Failure::invalid(format!(
            "{name}: the weights have the shape {shape}, but must be a vector of {rows}"
        )));
    }
    let stored: Vec<_> = [&a, &b].into_iter().chain(&covariance).map(|input| input.source.dtype()).collect();
    let problem = Problem { a, b, form, weights, covariance };
    with_scalar!(dtype.unwrap_or(Type::holding(&stored)), solve(args, device, problem, summary))
}

fn solve<T: Scalar>(args: &Lstsq, device: &Device, problem: Problem, summary: &mut Summary) -> Result<()> {
    let Problem { a, b, form, weights, covariance } = problem;
    let (matrix, b_name) = (a.describe::<T>(), b.name.clone());
    let weights =
        weights.map(|weights| Result::<_>::Ok(weights.read::<f64>(summary)?.to_vec()?)).transpose()?;
    let covariance = covariance.map(|covariance| covariance.read::<T>(summary)).transpose()?;
    let (b, a) = (b.read::<T>(summary)?, a.read::<T>(summary)?);
    let b = form.columns(&b);

    let options =
        weights.iter().fold(LeastSquaresOptions::new(), |options, weights| options.weights(weights));
    let options = covariance.iter().fold(options, LeastSquaresOptions::covariance);
    let options = args.rank_tolerance.into_iter().fold(options, LeastSquaresOptions::rank_tolerance);
    let options = if args.normal_equations { options.normal_equations() } else { options };
    let found = summary.stage("solve", "solving", || device.least_squares_with(&a, b, &options))?;

    // Before anything is written, since this can fail.
    let errors = args.standard_errors.as_deref().map(|path| {
        let columns = (0..b.cols()).map(|col| found.standard_errors(col));
        let columns = summary.stage("solve", "finding the standard errors", || {
            columns.collect::<ferrolve::Result<Vec<_>>>()
        })?;
        Result::<_>::Ok((path, Matrix::from_fn(a.cols(), b.cols(), |row, col| columns[col][row])?))
    });
    let errors = errors.transpose()?;
    form.deliver("solution", &found.x, args.output.as_deref(), summary)?;
    errors.iter().try_for_each(|(path, errors)| form.deliver("", errors, Some(path), summary))?;

    matrix.add_to(summary);
    summary.line("right-hand side", format_args!("{b_name}, {} x {}", b.rows(), b.cols()));
    summary.field("right_hand_sides", b.cols());
    summary.report(&found.report, Precision::Full);
    summary.count("rank", found.rank);
    summary.field("degrees_of_freedom", found.degrees_of_freedom);
    let longest = found.residual_norms.iter().copied().fold(0.0, f64::max);
    summary.line(
        "residual norm",
        format_args!("{longest:.6e}{}", if b.cols() > 1 { " (the largest)" } else { "" }),
    );
    summary.field("residual_norms", found.residual_norms);
    summary.estimate("backward_error", found.report.backward_error, "");
    summary.conclude(args.output.as_deref());
    Ok(())
}
