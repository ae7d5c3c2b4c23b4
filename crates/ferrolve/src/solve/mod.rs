//! The one-shot solve, which checks its input and its answer.

mod definite;
mod general;
mod options;

use std::time::Instant;

use ferrolve_dense::hermitian;
pub use options::SolveOptions;

use crate::cholesky::order_of;
use crate::matrix::with_view;
use crate::{Device, Error, ErrorKind, MatrixRef, Method, Result, Scalar, Solution};

impl Device {
    /// Solves A X = B, and checks the answer. The method is Cholesky if A is Hermitian, to rounding, and positive
    /// definite; LDL if it is only Hermitian or symmetric; and otherwise LU, with QR behind it.
    ///
    /// A large double-precision system is [refined](crate::Refine) from a cheaper factor, to the same accuracy.
    ///
    /// A NaN, an infinity, a zero pivot or an answer that fails its check is an error. A matrix
    /// that is too ill-conditioned for its type, or so badly scaled that x may have no correct digit, gives a
    /// [`Warning`](crate::Warning) in the report.
    ///
    /// ```
    /// let solution = ferrolve::Device::auto().solve(&[[4.0, 2.0], [2.0, 10.0]], &[8.0, 22.0])?;
    /// assert_eq!(solution.x.to_vec()?, [1.0, 2.0]);
    /// assert!(solution.report.backward_error.unwrap() < 1e-15 && solution.report.warnings.is_empty());
    /// # Ok::<(), ferrolve::Error>(())
    /// ```
    #[doc(alias = "posv", alias = "sysv", alias = "gesv")]
    pub fn solve<'a, 'b, T: Scalar>(
        &self,
        a: impl Into<MatrixRef<'a, T>>,
        b: impl Into<MatrixRef<'b, T>>,
    ) -> Result<Solution<T>> {
        self.solve_with(a, b, &SolveOptions::new())
    }

    /// [`solve`](Self::solve), with options.
    ///
    /// ```
    /// use ferrolve::{Device, SolveOptions, Triangle};
    ///
    /// let options = SolveOptions::new().triangle(Triangle::Lower).condition();
    /// let solution = Device::auto().solve_with(&[[4.0, 0.0], [2.0, 10.0]], &[8.0, 22.0], &options)?;
    /// assert!(solution.report.condition.unwrap() < 2.0);
    /// # Ok::<(), ferrolve::Error>(())
    /// ```
    pub fn solve_with<'a, 'b, T: Scalar>(
        &self,
        a: impl Into<MatrixRef<'a, T>>,
        b: impl Into<MatrixRef<'b, T>>,
        options: &SolveOptions,
    ) -> Result<Solution<T>> {
        self.checked_solve(a.into(), b.into(), options).map_err(|error| error.during("solve"))
    }

    fn checked_solve<T: Scalar>(
        &self,
        a: MatrixRef<'_, T>,
        b: MatrixRef<'_, T>,
        options: &SolveOptions,
    ) -> Result<Solution<T>> {
        let (started, n) = (Instant::now(), order_of(a)?);
        if b.rows() != n {
            return Err(Error::invalid(format!(
                "the matrix is {n} x {n}, but the right-hand side has {} rows",
                b.rows()
            )));
        }
        let mut solution = match options.method {
            None if !options.jitter => self.by_any_method((a, b), options),
            None | Some(Method::Cholesky) => definite::solve(self, (a, b), options),
            Some(
                method @ (Method::Tridiagonal | Method::Jacobi | Method::Svd | Method::InverseIteration),
            ) => Err(Error::invalid(format!("{method} does not solve systems; use cholesky, ldl, lu or qr"))),
            Some(method @ (Method::Cg | Method::Bicgstab | Method::Gmres)) => Err(Error::invalid(format!(
                "{method} is for operators; use sparse_solve_with, or the iterative module"
            ))),
            Some(method) if options.jitter => {
                Err(Error::invalid(format!("jitter is for cholesky, not {method}")))
            }
            Some(_) => general::solve(self, (a, b), options),
        }?;
        solution.report.time = started.elapsed();
        Ok(solution)
    }

    fn by_any_method<T: Scalar>(
        &self,
        system: (MatrixRef<'_, T>, MatrixRef<'_, T>),
        options: &SolveOptions,
    ) -> Result<Solution<T>> {
        // Most matrices that are not Hermitian show it at once, which spares them a transfer and a pass.
        let corner = general::corner(system.0);
        if options.triangle.is_none()
            && with_view!(corner, |kernels, corner| hermitian::check(&kernels, corner)).is_err()
        {
            return general::solve(self, system, options);
        }
        let refusal = match definite::solve(self, system, options) {
            Err(error)
                if matches!(error.kind(), ErrorKind::NotHermitian | ErrorKind::NotPositiveDefinite) =>
            {
                error
            }
            outcome => return outcome,
        };
        let mut solution = general::solve(self, system, options)?;
        let reason =
            |pivot| format!("ldl took over, because the matrix is not positive definite (pivot {pivot})");
        solution.report.fall_back(refusal.pivot().map(reason));
        Ok(solution)
    }
}
