//! The one-shot solve, which checks its input and its answer.

use std::time::Instant;

use ferrolve_core::kernels::{Buffer, Status};
use ferrolve_core::{Part, View, ViewMut};
use ferrolve_cpu::Cpu;
use ferrolve_cuda::Gpu;
use ferrolve_dense::accuracy::{self, Quality, Roundoff};
use ferrolve_dense::cholesky::{self, OnHost, Scaling};
use ferrolve_dense::hermitian;
use ferrolve_dense::refine::{self, Rung, Setback};

use crate::cholesky::{Queued, factor_from_host, factor_lower, lower_of, order_of, with_jitter};
use crate::device::Job;
use crate::place::{Home, Place, with_kernels, with_view};
use crate::refine::ladder;
use crate::{
    CheapFactor, CholeskyOptions, Device, Error, ErrorKind, Matrix, MatrixRef, Method, Order, Precision,
    Refine, Refinement, Report, Result, Scalar, Triangle, general,
};

/// How to solve. By default the whole matrix is read, and the method is chosen from it.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct SolveOptions {
    pub(crate) method: Option<Method>,
    pub(crate) triangle: Option<Triangle>,
    precision: Precision,
    pub(crate) always_condition: bool,
    pub(crate) refine: Refine,
    pub(crate) jitter: bool,
    gpu_memory: Option<usize>,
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
    pub fn condition(self) -> Self {
        Self { always_condition: true, ..self }
    }

    /// Whether a double-precision system is solved by refinement from a cheaper factor.
    ///
    /// ```
    /// use ferrolve::{Device, Refine, SolveOptions};
    ///
    /// let options = SolveOptions::new().refine(Refine::Always);
    /// let solution = Device::auto().solve_with(&[[4.0, 2.0], [2.0, 10.0]], &[8.0, 22.0], &options)?;
    /// assert!(solution.report.refinement.is_some() && solution.report.backward_error.unwrap() < 2e-16);
    /// # Ok::<(), ferrolve::Error>(())
    /// ```
    pub fn refine(self, refine: Refine) -> Self {
        Self { refine, ..self }
    }

    /// If the matrix is not positive definite, solves with A + δ I instead, as
    /// [`CholeskyOptions::jitter`] describes. The method is then Cholesky.
    pub fn jitter(self) -> Self {
        Self { jitter: true, ..self }
    }

    /// The most GPU memory, in bytes, to use for a system that is in host memory. If it needs more, or finds
    /// too little free, the GPU only factors, and the CPU solves and checks.
    pub fn gpu_memory(self, bytes: usize) -> Self {
        Self { gpu_memory: Some(bytes), ..self }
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

/// What factors a lower triangle in place.
type Factoring<'f, T, S> = &'f dyn Fn(ViewMut<'_, T, S>) -> Result<(Box<dyn Status>, Report)>;

fn refined<K: Home, T: Scalar>(
    kernels: &K,
    a: View<'_, T, K::Space>,
    b: MatrixRef<'_, T>,
    options: &SolveOptions,
    ladder: &[Rung],
) -> Result<Result<Solution<T>, Setback>> {
    let kernels = kernels.tuned(T::Single::DTYPE, a.rows());
    kernels.find(b)?;
    let found = match refine::solve(&kernels, a, b.download()?.view(), ladder)? {
        Ok(found) => found,
        Err(setback) => return Ok(Err(setback)),
    };
    let Quality { backward_error, magnification } = found.quality;
    let factor = if found.precision == Precision::Half { CheapFactor::Half } else { CheapFactor::Single };
    let mut report = Report {
        refinement: Some(Refinement { factor, steps: found.steps }),
        backward_error: Some(backward_error),
        ..Report::new(kernels.name(), Precision::Full, found.kernels)
    };
    let roundoff = Roundoff::new(T::DTYPE, Precision::Full);
    // This bound has the matrix's norm in it already, so it seldom falls short by more than √n.
    if options.always_condition || roundoff.doubts(found.condition_bound, magnification, a.rows().isqrt()) {
        report.judge(T::DTYPE, found.condition(&kernels)?, magnification);
    }
    Ok(Ok(Solution { x: kernels.return_to(found.x, b)?, report }))
}

fn direct<K: Home, T: Scalar>(
    kernels: &K,
    a: View<'_, T, K::Space>,
    b: MatrixRef<'_, T>,
    options: &SolveOptions,
    factor: Factoring<'_, T, K::Space>,
) -> Result<Solution<T>> {
    let mut l = kernels.duplicate(a, Part::Lower, Order::ColumnMajor)?;
    let (status, mut report) = factor(l.view_mut())?;
    cholesky::check_against(kernels, &*status, a)?;
    drop(status);

    let rhs = kernels.stage(b, Part::All)?;
    let mut x = kernels.duplicate(rhs.view(), Part::All, Order::ColumnMajor)?;
    cholesky::solve(&kernels.tuned(T::DTYPE, a.rows()), l.view(), x.view_mut())?;

    let roundoff = Roundoff::new(T::DTYPE, report.precision);
    let Quality { backward_error, magnification } = accuracy::measure(kernels, a, x.view(), rhs.view())?;
    roundoff.accept(backward_error, a.rows())?;
    report.backward_error = Some(backward_error);
    if options.always_condition
        || roundoff.doubts(cholesky::condition_bound(kernels, a, l.view())?, magnification, a.rows())
    {
        report.judge(T::DTYPE, cholesky::condition(kernels, l.view(), Scaling::UnitDiagonal)?, magnification);
    }
    Ok(Solution { x: kernels.deliver(x, b)?, report })
}

fn by_cholesky<K: Home, T: Scalar>(
    kernels: &K,
    (a, b): (MatrixRef<'_, T>, MatrixRef<'_, T>),
    options: &SolveOptions,
    ladder: &[Rung],
    factor: Factoring<'_, T, K::Space>,
) -> Result<Solution<T>> {
    let staged = match options.triangle {
        Some(triangle) => kernels.stage(lower_of(a, triangle), Part::Lower)?,
        None => kernels.stage(a, Part::All)?,
    };
    let (a, mut fallback) = (staged.view(), None);
    if options.triangle.is_none() {
        hermitian::check(kernels, a)?;
    }
    if !ladder.is_empty() {
        match refined(kernels, a, b, options, ladder)? {
            Ok(solution) => return Ok(solution),
            Err(setback) => {
                fallback = Some(format!("the matrix was factored in {}, because {setback}", T::DTYPE))
            }
        }
    }
    let mut solution = direct(kernels, a, b, options, factor)?;
    solution.report.fall_back(fallback);
    Ok(solution)
}

/// For a system in host memory that the GPU has no room for: it only factors.
fn beyond_memory<T: Scalar>(
    gpu: Gpu,
    system: (MatrixRef<'_, T>, MatrixRef<'_, T>),
    options: &SolveOptions,
) -> Result<Solution<T>> {
    let factoring = CholeskyOptions::new().precision(options.precision);
    let factoring = factoring.gpu_memory(options.gpu_memory.unwrap_or(usize::MAX));
    by_cholesky(&Cpu, system, options, &[], &|l| {
        let Queued { status, mut report, .. } =
            factor_from_host(gpu, OnHost::Overwritten(l), &factoring, None)?;
        let reason = "the GPU had no room for the whole system, so the CPU solved directly with its factor";
        report.fall_back(Some(reason.into()));
        Ok((status, report))
    })
}

fn solve_on<T: Scalar>(
    place: Place,
    system @ (a, b): (MatrixRef<'_, T>, MatrixRef<'_, T>),
    options: &SolveOptions,
) -> Result<Solution<T>> {
    let whole = || {
        let ladder = ladder(place, T::DTYPE, (b.rows(), b.cols()), options.refine);
        with_kernels!(place, |kernels| {
            by_cholesky(&kernels, system, options, &ladder, &|l| {
                factor_lower(&kernels, l, options.precision, None)
            })
        })
    };
    let Place::Cuda(gpu) = place else { return whole() };
    gpu.prepare_checked_solve(T::DTYPE)?;
    if !(a.is_on_host() && b.is_on_host()) {
        return whole();
    }
    // A, its factor and the workspace; and B, X and the copies that check it.
    let bytes = (2.6 * a.cols() as f64 + 6.0 * b.cols() as f64) * a.rows() as f64 * size_of::<T>() as f64;
    if options.gpu_memory.is_none_or(|budget| bytes <= budget as f64) {
        match whole() {
            Err(error) if error.kind() == ErrorKind::OutOfMemory => {}
            outcome => return outcome,
        }
    }
    beyond_memory(gpu, system, options)
}

impl Device {
    /// Solves A X = B, and checks the answer. The method is Cholesky if A is Hermitian, to rounding, and positive
    /// definite; LDL if it is only Hermitian or symmetric; and otherwise LU, with QR behind it.
    ///
    /// A large double-precision system is [refined](Refine) from a cheaper factor, to the same accuracy.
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
            None | Some(Method::Cholesky) => self.by_cholesky((a, b), options),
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
        let refusal = match self.by_cholesky(system, options) {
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

    fn by_cholesky<T: Scalar>(
        &self,
        (a, b): (MatrixRef<'_, T>, MatrixRef<'_, T>),
        options: &SolveOptions,
    ) -> Result<Solution<T>> {
        let (size, columns) = (a.rows() as f64, b.cols() as f64);
        let job = Job {
            dtype: T::DTYPE,
            products: size * size * (size / 6.0 + 2.0 * columns),
            traffic: size * (size + 6.0 * columns),
        };
        let attempt = |a: MatrixRef<'_, T>| {
            self.run_tuned(a.gpu().or(b.gpu()), job, |place| solve_on(place, (a, b), options))
        };
        let ((mut solution, fallback), jitter) =
            if options.jitter { with_jitter(a, attempt)? } else { (attempt(a)?, 0.0) };
        solution.report.jitter = jitter;
        solution.report.fall_back(fallback);
        Ok(solution)
    }
}
