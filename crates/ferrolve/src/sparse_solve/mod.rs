//! The one-shot sparse solve, which chooses its method and checks its answer.

mod attempts;
mod iterated;
mod options;

use std::time::Instant;

pub use attempts::Subject;
use ferrolve_core::Part;
use ferrolve_sparse::cholesky::Given;
use ferrolve_sparse::direct::{Entries, Pattern, check_finite};
pub use options::SparseSolveOptions;

use self::iterated::Iteration;
use crate::sparse::{SparseMatrix, Task, check_rows};
use crate::{Device, Error, ErrorKind, MatrixRef, Method, Result, Scalar, Solution};

impl Device {
    /// Solves a sparse A X = B, refines the answer, and checks it. The method is Cholesky if A is Hermitian, to rounding,
    /// and positive definite, and otherwise LU, with QR behind it. If the predicted factors cannot fit in memory, or would
    /// take over ten seconds, it iterates instead, to the same backward error, and the [report](crate::Report::fallback)
    /// says so. An iterative solve estimates no condition.
    ///
    /// Errors and warnings are those of [`solve`](Self::solve). Refinement goes on until the
    /// [componentwise error](crate::Report::componentwise_error) is rounding, or stops falling.
    ///
    /// ```
    /// use ferrolve::{Device, Method, SparseMatrix};
    ///
    /// let a = SparseMatrix::from_triplets((2, 2), [(0, 1, 2.0), (1, 0, 4.0), (1, 1, 1.0)])?;
    /// let solution = Device::auto().sparse_solve(&a, &[4.0, 6.0])?;
    /// assert_eq!((solution.x.to_vec()?, solution.report.method), (vec![1.0, 2.0], Method::Lu));
    /// # Ok::<(), ferrolve::Error>(())
    /// ```
    #[doc(alias = "spsolve", alias = "csrlsvchol", alias = "csrlsvlu", alias = "csrlsvqr")]
    pub fn sparse_solve<'b, T: Scalar>(
        &self,
        a: &SparseMatrix<T>,
        b: impl Into<MatrixRef<'b, T>>,
    ) -> Result<Solution<T>> {
        self.sparse_solve_with(a, b, &SparseSolveOptions::new())
    }

    /// [`sparse_solve`](Self::sparse_solve), with options.
    ///
    /// ```
    /// use ferrolve::iterative::Preconditioning;
    /// use ferrolve::{Device, Method, io::Source, sparse::SparseSolveOptions};
    ///
    /// let a = Source::open("gallery:poisson2d:10")?.sparse::<f64>()?;
    /// let options = SparseSolveOptions::new().method(Method::Cg).preconditioner(Some(Preconditioning::Ic));
    /// let solution = Device::auto().sparse_solve_with(&a, &[1.0; 100], &options.tolerance(1e-10))?;
    /// assert!(solution.report.convergence.unwrap().residual <= 1e-10);
    /// # Ok::<(), ferrolve::Error>(())
    /// ```
    pub fn sparse_solve_with<'b, T: Scalar>(
        &self,
        a: &SparseMatrix<T>,
        b: impl Into<MatrixRef<'b, T>>,
        options: &SparseSolveOptions,
    ) -> Result<Solution<T>> {
        let (started, b) = (Instant::now(), b.into());
        let mut solution =
            solve(&self.beside(a, b.gpu()), a, b, options).map_err(|error| error.during("solve"))?;
        solution.report.time = started.elapsed();
        Ok(solution)
    }
}

/// The finite, whole matrix that A stands for.
fn whole<T: Scalar>(a: &SparseMatrix<T>, options: &SparseSolveOptions) -> Result<SparseMatrix<T>> {
    let (entries, is_hermitian) =
        (Entries::square(&a.csr)?, matches!(options.method, Some(Method::Cholesky | Method::Cg)));
    let given = match options.triangle {
        None if !is_hermitian => Given::Whole,
        named => Given::of(&Pattern::of(&a.csr), named),
    };
    check_finite(entries, if given == Given::Whole { Part::All } else { given.part() })?;
    if is_hermitian {
        let others = if options.method == Some(Method::Cg) { "gmres or bicgstab" } else { "lu" };
        given
            .check(entries)
            .map_err(|error| Error::new(error.kind(), format!("{error}; if not, use {others}")))?;
    }
    if given == Given::Whole { Ok(a.clone()) } else { given.completed(entries).map(SparseMatrix::new) }
}

fn solve<T: Scalar>(
    device: &Device,
    a: &SparseMatrix<T>,
    b: MatrixRef<'_, T>,
    options: &SparseSolveOptions,
) -> Result<Solution<T>> {
    Entries::square(&a.csr)
        .and_then(|_| check_rows(a.rows(), b))
        .and_then(|()| options.limits.settings::<T>())?;
    let a = &whole(a, options)?;
    let (iteration, task) =
        (Iteration::new(device, a, b, options), Task::new(device, &a.csr, options.ordering));
    let directly = |task: Task<'_, T>| task.solve(options.method, b, options.always_condition);
    match options.method {
        Some(Method::Cg | Method::Bicgstab | Method::Gmres) => return iteration.by(options.method),
        Some(_) => return directly(task),
        None => {}
    }
    let too_large = match directly(task.within(iteration.worth_it_from())) {
        Err(error) if error.kind() == ErrorKind::OutOfMemory => error,
        outcome => return outcome,
    };
    let (mut solution, reason) = match iteration.by(None) {
        Ok(solution) => {
            (solution, format!("it iterated, and so checked neither rank nor condition, because {too_large}"))
        }
        Err(failure) if iteration.attempts.may_go_on_after(&failure) => {
            let both = |error: Error| match error.kind() {
                ErrorKind::OutOfMemory => {
                    Error::new(error.kind(), format!("{error}; iterating failed too ({failure})"))
                }
                _ => error,
            };
            (
                directly(task).map_err(both)?,
                format!("it factored after all, because iterating failed ({failure})"),
            )
        }
        Err(failure) => return Err(failure),
    };
    solution.report.fall_back(Some(reason));
    Ok(solution)
}
