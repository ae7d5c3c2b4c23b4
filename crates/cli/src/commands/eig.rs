//! `ferrolve eig`.

use ferrolve::{Device, EighOptions, Error, ErrorKind, JacobiOptions, Precision, Scalar, io};

use crate::args::{Bounds, Eig, EigMethod};
use crate::batch::{self, Batch};
use crate::failure::{Failure, Result};
use crate::input::{Description, Input};
use crate::preview;
use crate::scalar::{Type, with_scalar};
use crate::spectrum;
use crate::summary::Summary;

pub fn run(args: &Eig, device: &Device, dtype: Option<Type>, summary: &mut Summary) -> Result<()> {
    args.spectrum.check_outputs(&[args.vectors.as_deref()])?;
    if let Some(shift) = args.near {
        return super::eig_near::run(args, shift, device, dtype, summary);
    }
    args.sparse.note_unused(summary);
    if args.method != EigMethod::Jacobi && (args.tol.is_some() || args.max_sweeps.is_some()) {
        return Err(Failure::invalid(
            "--tol and --max-sweeps are for --method jacobi; --near takes --tol too",
        ));
    }
    if args.batch {
        let (batch, a) = Batch::open(&args.spectrum.a, summary)?;
        return with_scalar!(
            dtype.unwrap_or(Type::holding(&[a.source.dtype()])),
            of_batch(args, device, batch, a, summary)
        );
    }
    let a = Input::open(&args.spectrum.a, summary)?;
    let b = args.b.as_deref().map(|path| Input::open(path, summary)).transpose()?;
    let (name, shape @ (rows, cols)) = (&a.name, a.shape());
    if rows != cols {
        return Err(Failure::invalid(format!(
            "{name}: the matrix is {rows} x {cols}, but must be square; `svd` takes any shape"
        )));
    }
    if let Some(b) = b.as_ref().filter(|b| b.shape() != shape) {
        return Err(Failure::invalid(format!(
            "{}: the shape is {}, but A is {rows} x {cols}",
            b.name,
            b.spelled_shape()
        )));
    }
    let stored: Vec<_> = [&a].into_iter().chain(&b).map(|input| input.source.dtype()).collect();
    with_scalar!(dtype.unwrap_or(Type::holding(&stored)), of_matrix(args, device, a, b, summary))
}

fn options(args: &Eig, n: usize) -> Result<EighOptions> {
    let options = EighOptions::new().checked();
    let options = if args.vectors.is_some() { options } else { options.values_only() };
    let options = match (args.index, args.range) {
        (Some(Bounds(first, end)), _) => {
            let (first, end) = (first.unwrap_or(0), end.unwrap_or(n));
            if first > end || end > n {
                return Err(Failure::invalid(format!(
                    "--index {first}:{end} must ascend, and lie within 0:{n}"
                )));
            }
            options.indices(first..end)
        }
        (_, Some(Bounds(low, high))) => {
            options.interval(low.unwrap_or(f64::NEG_INFINITY), high.unwrap_or(f64::INFINITY))
        }
        _ => options,
    };
    let jacobi = args.tol.into_iter().fold(JacobiOptions::new(), JacobiOptions::tolerance);
    let jacobi = args.max_sweeps.into_iter().fold(jacobi, JacobiOptions::max_sweeps);
    Ok(if args.method == EigMethod::Jacobi { options.jacobi(jacobi) } else { options })
}

fn explain(matrix: &Description, error: Error) -> Failure {
    let mut failure = matrix.explain(error);
    if failure.kind == ErrorKind::NotHermitian {
        failure.message += "; `eig` does not take unsymmetric matrices, but `svd` and `eig --near` do";
    }
    failure
}

fn of_matrix<T: Scalar>(
    args: &Eig,
    device: &Device,
    a: Input,
    b: Option<Input>,
    summary: &mut Summary,
) -> Result<()> {
    let (matrix, options) = (a.describe::<T>(), options(args, a.source.rows())?);
    let b = b.map(|b| b.read_square::<T>(args.triangle, summary)).transpose()?;
    let a = a.read_square::<T>(args.triangle, summary)?;
    let found = summary.stage("decompose", "finding the eigenvalues", || match &b {
        Some(b) => device.eigh_generalized(&a, b, &options),
        None => device.eigh_with(&a, &options),
    });
    let found = found.map_err(|error| explain(&matrix, error))?;
    spectrum::write(args.vectors.as_deref(), found.vectors.view(), summary)?;
    args.spectrum.deliver("eigenvalues", found.first, &found.values, summary)?;

    matrix.add_to(summary);
    summary.report(&found.report, Precision::Full);
    summary.line("eigenvalues", format_args!("{}, from index {}", found.values.len(), found.first));
    summary.field("first", found.first);
    if let Some(convergence) = found.convergence {
        summary.count("sweeps", convergence.sweeps);
        summary.estimate("residual", Some(convergence.residual), "(what is left off the diagonal)");
    }
    summary.estimate("backward_error", found.report.backward_error, "");
    args.spectrum.conclude(summary);
    Ok(())
}

fn of_batch<T: Scalar>(
    args: &Eig,
    device: &Device,
    Batch { count, n }: Batch,
    a: Input,
    summary: &mut Summary,
) -> Result<()> {
    let (matrix, options, shape) =
        (a.describe::<T>().batch_of(count), options(args, n)?, a.source.batch_shape());
    let a = a.read_square::<T>(args.triangle, summary)?;
    let found =
        summary.stage("decompose", "finding the eigenvalues", || device.eigh_batch_with(&a, &options));
    let found = found.map_err(|error| explain(&matrix, error))?;
    match args.vectors.as_deref().zip(shape) {
        Some((path, shape)) => summary.timed("write", || io::write_batch(path, &found.vectors, shape))?,
        None => spectrum::write(args.vectors.as_deref(), found.vectors.view(), summary)?,
    }
    let rows = found.values.view().transposed();
    spectrum::write(args.spectrum.output.as_deref(), rows, summary)?;
    if args.spectrum.output.is_none() {
        summary.append(preview::with_hint(
            "eigenvalues, a row for each item",
            "-o FILE writes all of them",
            rows,
        )?);
    }

    matrix.add_to(summary);
    summary.report(&found.report, Precision::Full);
    batch::list_failures(&found.failures, summary);
    args.spectrum.conclude(summary);
    batch::verdict(&found.failures, count, &matrix)
}
