//! `ferrolve solve`.

use ferrolve::inside::ones;
use ferrolve::sparse::SparseSolveOptions;
use ferrolve::{Device, Error, Matrix, MatrixRef, Report, Scalar, Solution, SparseMatrix, Triangle, io};

use crate::args::{Refine, Solve, SolveMethod};
use crate::columns::Form;
use crate::failure::{Failure, Result};
use crate::input::{Description, Input};
use crate::residuals::Residuals;
use crate::scalar::{Type, with_scalar};
use crate::summary::Summary;
use crate::{iterative, options, plot, progress, sparse};

/// A and B, with shapes that fit.
pub struct System {
    pub a: Input,
    pub b: Option<Input>,
    pub form: Form,
    /// Whether A goes to the sparse solvers.
    pub is_sparse: bool,
}

impl System {
    pub fn open(args: &Solve, summary: &mut Summary) -> Result<Self> {
        let a = Input::open_square(&args.a, summary)?;
        let is_sparse = args.method.is_iterative() || args.sparse.applies(&a, args.factoring.dense, summary);
        if is_sparse {
            sparse::check_factoring(&args.factoring, args.method == SolveMethod::Ldl, summary)?;
        }
        let b = args.b.as_deref().map(|b| Input::open(b, summary)).transpose()?;
        Ok(Self { form: Form::of_right_hand_side(b.as_ref(), a.source.rows())?, a, b, is_sparse })
    }

    /// The narrowest type that holds both.
    pub fn dtype(&self) -> Type {
        Type::holding(&[&self.a, self.b.as_ref().unwrap_or(&self.a)].map(|input| input.source.dtype()))
    }

    /// What the report will need of it.
    pub fn account<'a, T: Scalar>(&self, args: &'a Solve) -> Account<'a> {
        Account {
            args,
            matrix: self.a.describe::<T>(),
            b_name: self.b.as_ref().map(|b| b.name.clone()),
            form: self.form,
            is_sparse: self.is_sparse,
            residuals: Residuals::new(args.iterating.plot.is_some()),
        }
    }
}

pub fn check_outputs(args: &Solve) -> Result<()> {
    args.output.iter().try_for_each(io::check_output)?;
    args.iterating.plot.as_deref().map_or(Ok(()), plot::check_output)
}

pub fn run(args: &Solve, device: &Device, dtype: Option<Type>, summary: &mut Summary) -> Result<()> {
    check_outputs(args)?;
    let system = System::open(args, summary)?;
    with_scalar!(dtype.unwrap_or(system.dtype()), solve(args, device, system, summary))
}

/// Reads A, and solves for B or else for A·1. The inner error is the solver's.
fn as_dense<T: Scalar>(
    args: &Solve,
    device: &Device,
    a: Input,
    b: Option<MatrixRef<'_, T>>,
    summary: &mut Summary,
) -> Result<ferrolve::Result<Solution<T>>> {
    let (a, sums) = (a.read_square::<T>(args.factoring.triangle, summary)?, &mut None);
    let b = match b {
        Some(b) => b,
        None => sums.insert(summary.stage("read", "forming A·1", || ones::right_hand_side(&a))?).view(),
    };
    Ok(summary.stage("solve", "solving", || device.solve_with(&a, b, &options::for_solve(args))))
}

/// The same for a matrix that is read as sparse.
fn as_sparse<T: Scalar>(
    args: &Solve,
    device: &Device,
    a: Input,
    b: Option<MatrixRef<'_, T>>,
    residuals: &Residuals,
    summary: &mut Summary,
) -> Result<ferrolve::Result<Solution<T>>> {
    let (a, sums) = (sparse::read::<T>(a, args.factoring.triangle, summary)?, &mut None);
    let b = match (b, lone_triangle(args, &a, summary)) {
        (Some(b), _) => b,
        (None, Some(triangle)) => {
            sums.insert(ones::sparse_right_hand_side(&a.to_hermitian(triangle)?, 0)?).view()
        }
        (None, None) => sums.insert(ones::sparse_right_hand_side(&a, 0)?).view(),
    };
    let solve = || device.sparse_solve_with(&a, b, &sparse_options(args, residuals));
    Ok(summary.timed("solve", || progress::follow("solving", &|| residuals.gauge(), solve)))
}

/// The one triangle that is stored, if the method takes it for the whole.
pub fn lone_triangle<T: Scalar>(
    args: &Solve,
    a: &SparseMatrix<T>,
    summary: &mut Summary,
) -> Option<Triangle> {
    matches!(args.method, SolveMethod::Cholesky | SolveMethod::Cg)
        .then(|| sparse::lone_triangle(a, summary))?
}

pub fn sparse_options(args: &Solve, residuals: &Residuals) -> SparseSolveOptions {
    let options = SparseSolveOptions::new().condition();
    let options = args.method.chosen().into_iter().fold(options, SparseSolveOptions::method);
    iterative::with_options(args.sparse.order(options, SparseSolveOptions::ordering), args)
        .callback(residuals.listener())
}

fn solve<T: Scalar>(args: &Solve, device: &Device, system: System, summary: &mut Summary) -> Result<()> {
    let (account, System { a, b, form, is_sparse }) = (system.account::<T>(args), system);
    // B is the smaller, so a fault in it is found sooner this way round.
    let b = b.map(|b| b.read::<T>(summary)).transpose()?;
    let b = b.as_ref().map(|b| form.columns(b));
    let solution = if is_sparse {
        as_sparse(args, device, a, b, &account.residuals, summary)
    } else {
        as_dense(args, device, a, b, summary)
    };
    let Solution { x, report, .. } = solution?.map_err(|error| account.of_failure(error, summary))?;
    account.of_success(&x, &report, summary)
}

/// What outlasts the inputs, to tell how the solve went.
pub struct Account<'a> {
    args: &'a Solve,
    pub matrix: Description,
    b_name: Option<String>,
    form: Form,
    is_sparse: bool,
    pub residuals: Residuals,
}

impl Account<'_> {
    pub fn of_failure(&self, error: Error, summary: &mut Summary) -> Failure {
        iterative::plot_failure(self.args, &self.residuals, summary);
        self.matrix.explain(error)
    }

    /// Writes the outputs, and then the report.
    pub fn of_success<T: Scalar>(&self, x: &Matrix<T>, report: &Report, summary: &mut Summary) -> Result<()> {
        let Self { args, matrix, b_name, form, is_sparse, residuals } = self;
        let forward_error = b_name.is_none().then(|| ones::error(x)).transpose()?;
        let plot = iterative::plot_success(args, residuals, report, summary)?;
        form.deliver("solution", x, args.output.as_deref(), summary)?;

        matrix.add_to(summary);
        let b_name = b_name.as_deref().unwrap_or("A·1");
        summary.line("right-hand side", format_args!("{b_name}, {} x {}", x.rows(), x.cols()));
        summary.field("right_hand_sides", x.cols());
        if *is_sparse {
            summary.report(report, report.precision);
            sparse::note_dense_only(&[("--refine", args.refine != Refine::Auto)], summary);
            summary.estimate("componentwise_error", report.componentwise_error, "");
        } else {
            args.factoring.report(report, summary);
            options::note_unused_refinement(args, T::DTYPE, report.method, summary);
        }
        iterative::note_unused(args, residuals, report, summary);
        summary.errors(report.backward_error, forward_error);
        plot.iter().for_each(|path| summary.text("plot", path.display()));
        summary.conclude(args.output.as_deref());
        Ok(())
    }
}
