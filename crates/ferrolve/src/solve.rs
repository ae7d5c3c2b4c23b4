//! The one-shot solve, which checks its input and its answer.

use std::time::Instant;

use ferrolve_core::Part;
use ferrolve_core::kernels::Buffer;
use ferrolve_dense::accuracy::{self, Quality, Roundoff};
use ferrolve_dense::{cholesky, hermitian};

use crate::cholesky::{factor_lower, lower_of, order_of};
use crate::device::Job;
use crate::place::{Home, Place, with_kernels};
use crate::{Device, Error, Matrix, MatrixRef, Method, Order, Precision, Report, Result, Scalar, Triangle};

/// How to solve. By default the whole matrix is read, and the method is chosen from it.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct SolveOptions {
    method: Option<Method>,
    triangle: Option<Triangle>,
    precision: Precision,
    always_condition: bool,
}

impl SolveOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Insists on one method.
    pub fn method(self, method: Method) -> Self {
        Self { method: Some(method), ..self }
    }

    /// Says that the matrix is Hermitian, and that only this triangle is to be read.
    pub fn triangle(self, triangle: Triangle) -> Self {
        Self { triangle: Some(triangle), ..self }
    }

    /// How accurate the solution has to be.
    pub fn precision(self, precision: Precision) -> Self {
        Self { precision, ..self }
    }

    /// Estimates the condition even when a cheap bound on it gives no cause to.
    pub fn with_condition(self) -> Self {
        Self { always_condition: true, ..self }
    }
}

/// A checked solution.
#[derive(Debug)]
#[non_exhaustive]
pub struct Solution<T> {
    /// X, where B was.
    pub x: Matrix<T>,
    /// How it was found, and how good it is.
    pub report: Report,
}

fn by_cholesky<K: Home, T: Scalar>(
    kernels: &K,
    a: MatrixRef<'_, T>,
    b: MatrixRef<'_, T>,
    options: &SolveOptions,
) -> Result<Solution<T>> {
    let staged = match options.triangle {
        Some(triangle) => kernels.stage(lower_of(a, triangle), Part::Lower)?,
        None => kernels.stage(a, Part::All)?,
    };
    let (a, n) = (staged.view(), a.rows());
    if options.triangle.is_none() {
        hermitian::check(kernels, a)?;
    }
    let mut l = kernels.duplicate(a, Part::Lower, Order::ColumnMajor)?;
    let (status, mut report) = factor_lower(kernels, l.view_mut(), options.precision, None)?;
    cholesky::check_against(kernels, &*status, a)?;
    drop(status);

    let rhs = kernels.stage(b, Part::All)?;
    let mut x = kernels.duplicate(rhs.view(), Part::All, Order::ColumnMajor)?;
    cholesky::solve(kernels, l.view(), x.view_mut())?;

    let roundoff = Roundoff::new(T::DTYPE, report.precision);
    let Quality { backward_error, magnification } = accuracy::measure(kernels, a, x.view(), rhs.view())?;
    roundoff.accept(backward_error, n)?;
    report.backward_error = Some(backward_error);
    if options.always_condition
        || roundoff.doubts(cholesky::condition_bound(kernels, a, l.view())?, magnification, n)
    {
        report.add_condition(kernels, l.view(), magnification)?;
    }
    Ok(Solution { x: kernels.deliver(x, b)?, report })
}

impl Device {
    /// Solves A X = B, and checks the answer. A must be Hermitian, to rounding, and positive definite.
    ///
    /// A NaN, an infinity, a matrix of the wrong kind or an answer that fails its check is an error. A matrix
    /// that is too ill-conditioned for its type, or so badly scaled that x may have no correct digit, gives a
    /// [`Warning`](crate::Warning) in the report.
    ///
    /// ```
    /// let solution = ferrolve::Device::auto().solve(&[[4.0, 2.0], [2.0, 10.0]], &[8.0, 22.0])?;
    /// assert_eq!(solution.x.to_vec()?, [1.0, 2.0]);
    /// assert!(solution.report.backward_error.unwrap() < 1e-15 && solution.report.warnings.is_empty());
    /// # Ok::<(), ferrolve::Error>(())
    /// ```
    #[doc(alias = "posv")]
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
    /// let options = SolveOptions::new().triangle(Triangle::Lower).with_condition();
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
        let (size, columns) = (n as f64, b.cols() as f64);
        let job = Job {
            dtype: T::DTYPE,
            products: size * size * (size / 6.0 + 2.0 * columns),
            traffic: size * (size + 6.0 * columns),
        };
        let (mut solution, fallback) = self.run(a.gpu().or(b.gpu()), job, |place| {
            if let Place::Cuda(gpu) = place {
                gpu.prepare_checked_solve(T::DTYPE)?;
            }
            match options.method {
                None | Some(Method::Cholesky) => {
                    with_kernels!(place, |kernels| by_cholesky(&kernels, a, b, options))
                }
            }
        })?;
        solution.report.fallback = solution.report.fallback.or(fallback);
        solution.report.time = started.elapsed();
        Ok(solution)
    }
}
