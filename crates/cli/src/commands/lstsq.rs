//! `ferrolve lstsq`.

use ferrolve::sparse::{SparseLeastSquares, SparseLeastSquaresOptions};
use ferrolve::{Device, LeastSquares, LeastSquaresOptions, Matrix, MatrixRef, Precision, Report, Scalar};

use crate::args::Lstsq;
use crate::columns::Form;
use crate::failure::{Failure, Result};
use crate::input::Input;
use crate::scalar::{Type, with_scalar};
use crate::summary::Summary;
use crate::{output, sparse};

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
    let (a, b) = (Input::open(&args.a, summary)?, Input::open(&args.b, summary)?);
    if args.sparse.applies(&a, args.dense, summary) {
        sparse::refuse_dense_only(&[
            ("--covariance", args.covariance.is_some()),
            ("--standard-errors", args.standard_errors.is_some()),
            ("--normal-equations", args.normal_equations),
        ])?;
    }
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

/// What dense and sparse solutions have in common.
struct Found<T> {
    x: Matrix<T>,
    rank: usize,
    residual_norms: Vec<f64>,
    degrees_of_freedom: usize,
    report: Report,
    standard_errors: Option<Matrix<f64>>,
}

/// B, and the weights of its rows.
type Observations<'a, T> = (MatrixRef<'a, T>, Option<&'a [f64]>);

fn as_dense<T: Scalar>(
    args: &Lstsq,
    device: &Device,
    (a, covariance): (Input, Option<Input>),
    (b, weights): Observations<'_, T>,
    summary: &mut Summary,
) -> Result<Found<T>> {
    let covariance = covariance.map(|covariance| covariance.read::<T>(summary)).transpose()?;
    let a = a.read::<T>(summary)?;
    let options = weights.into_iter().fold(LeastSquaresOptions::new(), LeastSquaresOptions::weights);
    let options = covariance.iter().fold(options, LeastSquaresOptions::covariance);
    let options = args.rank_tolerance.into_iter().fold(options, LeastSquaresOptions::rank_tolerance);
    let options = if args.normal_equations { options.normal_equations() } else { options };
    let found = summary.stage("solve", "solving", || device.least_squares_with(&a, b, &options))?;

    let standard_errors = args.standard_errors.as_ref().map(|_| {
        let columns = (0..b.cols()).map(|col| found.standard_errors(col));
        let columns = summary.stage("solve", "finding the standard errors", || {
            columns.collect::<ferrolve::Result<Vec<_>>>()
        })?;
        Matrix::from_fn(a.cols(), b.cols(), |row, col| columns[col][row])
    });
    let standard_errors = standard_errors.transpose()?;
    let LeastSquares { x, rank, residual_norms, degrees_of_freedom, report, .. } = found;
    Ok(Found { x, rank, residual_norms, degrees_of_freedom, report, standard_errors })
}

fn as_sparse<T: Scalar>(
    args: &Lstsq,
    device: &Device,
    a: Input,
    (b, weights): Observations<'_, T>,
    summary: &mut Summary,
) -> Result<Found<T>> {
    let a = a.read_sparse::<T>(summary)?;
    let options = args.sparse.order(SparseLeastSquaresOptions::new(), SparseLeastSquaresOptions::ordering);
    let options = weights.into_iter().fold(options, SparseLeastSquaresOptions::weights);
    let options = args.rank_tolerance.into_iter().fold(options, SparseLeastSquaresOptions::rank_tolerance);
    let SparseLeastSquares { x, rank, residual_norms, degrees_of_freedom, report, .. } =
        summary.stage("solve", "solving", || device.sparse_least_squares_with(&a, b, &options))?;
    Ok(Found { x, rank, residual_norms, degrees_of_freedom, report, standard_errors: None })
}

fn solve<T: Scalar>(args: &Lstsq, device: &Device, problem: Problem, summary: &mut Summary) -> Result<()> {
    let Problem { a, b, form, weights, covariance } = problem;
    let (matrix, b_name) = (a.describe::<T>(), b.name.clone());
    let weights =
        weights.map(|weights| Result::<_>::Ok(weights.read::<f64>(summary)?.to_vec()?)).transpose()?;
    let b = b.read::<T>(summary)?;
    let observations @ (b, _) = (form.columns(&b), weights.as_deref());
    let found = if a.source.is_sparse() && !args.dense {
        as_sparse(args, device, a, observations, summary)?
    } else {
        as_dense(args, device, (a, covariance), observations, summary)?
    };
    form.deliver("solution", &found.x, args.output.as_deref(), summary)?;
    let mut errors = found.standard_errors.iter();
    errors.try_for_each(|errors| form.deliver("", errors, args.standard_errors.as_deref(), summary))?;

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
