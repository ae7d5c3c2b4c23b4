//! The checked solve by Cholesky.

use ferrolve_core::kernels::{Buffer, Status};
use ferrolve_core::{Part, View, ViewMut};
use ferrolve_cpu::Cpu;
use ferrolve_cuda::Gpu;
use ferrolve_dense::accuracy::{self, Quality, Roundoff};
use ferrolve_dense::cholesky::{self, OnHost, Scaling};
use ferrolve_dense::hermitian;
use ferrolve_dense::refine::{self, Rung, Setback};

use crate::cholesky::{Queued, factor_from_host, factor_lower, lower_of, with_jitter};
use crate::device::Job;
use crate::place::{Home, Place, with_kernels};
use crate::refine::ladder;
use crate::{
    CheapFactor, CholeskyOptions, Device, ErrorKind, MatrixRef, Order, Precision, Refinement, Report, Result,
    Scalar, Solution, SolveOptions,
};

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

/// The same wherever it belongs, with jitter if that is wanted.
pub(super) fn solve<T: Scalar>(
    device: &Device,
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
        device.run_tuned(a.gpu().or(b.gpu()), job, |place| solve_on(place, (a, b), options))
    };
    let ((mut solution, fallback), jitter) =
        if options.jitter { with_jitter(a, attempt)? } else { (attempt(a)?, 0.0) };
    solution.report.jitter = jitter;
    solution.report.fall_back(fallback);
    Ok(solution)
}
