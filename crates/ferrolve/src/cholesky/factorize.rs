//! The ways to get a Cholesky factor: from a copy, or in place.

use std::time::{Duration, Instant};

use ferrolve_core::kernels::{Buffer, CholeskyPlan, Status};
use ferrolve_core::{Part, View, ViewMut};
use ferrolve_dense::accuracy::Roundoff;
use ferrolve_dense::cholesky::{self, Scaling, Schedule};
use ferrolve_dense::hermitian;

use super::factor::{Cholesky, Stored};
use crate::device::Job;
use crate::place::{Found, Home, with_kernels};
use crate::{
    Device, Error, MatrixMut, MatrixRef, Method, Precision, Report, Result, Scalar, Triangle, Warning,
    Workspace,
};

/// How to factor. The default reads the lower triangle, at full precision, and checks only the pivots.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct CholeskyOptions {
    triangle: Triangle,
    precision: Precision,
    checked: bool,
}

impl CholeskyOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The triangle that is read. In place it becomes L, or U = Lᴴ, and the other is not touched.
    pub fn triangle(self, triangle: Triangle) -> Self {
        Self { triangle, ..self }
    }

    /// How accurate the factor has to be.
    pub fn precision(self, precision: Precision) -> Self {
        Self { precision, ..self }
    }

    /// Also refuses a matrix whose other triangle disagrees, and puts the condition, with any warning,
    /// in the report. Both allocate memory on the GPU, and wait for it.
    pub fn checked(self) -> Self {
        Self { checked: true, ..self }
    }

    fn part(&self) -> Part {
        if self.checked { Part::All } else { Part::Lower }
    }
}

/// The order of a matrix that has to be square.
pub(crate) fn order_of<T: Scalar>(a: MatrixRef<'_, T>) -> Result<usize> {
    if a.rows() != a.cols() {
        return Err(Error::invalid(format!("the matrix is {} x {}, but must be square", a.rows(), a.cols())));
    }
    Ok(a.rows())
}

/// The view whose lower triangle is that of the Hermitian matrix, or of the factor, in `triangle`.
pub(crate) fn lower_of<T: Scalar>(a: MatrixRef<'_, T>, triangle: Triangle) -> MatrixRef<'_, T> {
    if triangle == Triangle::Upper { a.adjoint() } else { a }
}

/// Queues the factorization of a lower triangle in place.
pub(crate) fn factor_lower<'w, K: Home, T: Scalar>(
    kernels: &K,
    a: ViewMut<'_, T, K::Space>,
    precision: Precision,
    workspace: Option<ViewMut<'w, f64, K::Space>>,
) -> Result<(Box<dyn Status + 'w>, Report)> {
    let mut plan = kernels.plan_cholesky(a, precision, workspace)?;
    cholesky::factor(&mut plan, Schedule::Recursive)?;
    let report = Report {
        device: kernels.name(),
        method: Method::Cholesky,
        precision: plan.precision(),
        kernels: plan.kernels().into(),
        fallback: plan.fallback().map(String::from),
        time: Duration::ZERO,
        backward_error: None,
        condition: None,
        warnings: Vec::new(),
    };
    Ok((plan.into_status(), report))
}

impl Report {
    /// Estimates the scaled condition from the factor, and warns if it is too much, alone or with the
    /// `magnification` that undoing the scaling brings to a solution's error.
    pub(crate) fn add_condition<K: Home, T: Scalar>(
        &mut self,
        kernels: &K,
        l: View<'_, T, K::Space>,
        magnification: f64,
    ) -> Result<()> {
        let condition = cholesky::condition(kernels, l, Scaling::UnitDiagonal)?;
        let roundoff = Roundoff::new(T::DTYPE, self.precision);
        if roundoff.is_overwhelmed_by(condition) {
            self.warnings.push(Warning::IllConditioned { condition });
        } else if roundoff.is_overwhelmed_by(condition * magnification) {
            self.warnings.push(Warning::BadlyScaled { condition, magnification });
        }
        self.condition = Some(condition);
        Ok(())
    }
}

/// A factorization that may still be running. Its status stays on the device until
/// [`finish`](Self::finish) reads it.
#[must_use = "the matrix may not be positive definite; `finish` says whether it was"]
pub struct PendingCholesky<'a, 'w, T> {
    factor: Cholesky<'a, T>,
    status: Box<dyn Status + 'w>,
    checked: bool,
    started: Instant,
}

impl<'a, T: Scalar> PendingCholesky<'a, '_, T> {
    /// Waits, and gives the factor or names the first failing pivot. The workspace is free again.
    pub fn finish(self) -> Result<Cholesky<'a, T>> {
        let Self { mut factor, status, checked, started } = self;
        let check = if checked { cholesky::check_finite_matrix } else { cholesky::check };
        check(&*status, factor.rows()).map_err(|error| error.during("cholesky"))?;
        if checked {
            factor.add_condition().map_err(|error| error.during("cholesky"))?;
        }
        factor.report.time = started.elapsed();
        Ok(factor)
    }
}

impl<T: Scalar> std::fmt::Debug for PendingCholesky<'_, '_, T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("PendingCholesky").field("rows", &self.factor.rows()).finish_non_exhaustive()
    }
}

/// A factorization that has been queued. Without a copy, the factor is in the caller's matrix.
struct Queued<'w, T> {
    copy: Option<crate::Matrix<T>>,
    status: Box<dyn Status + 'w>,
    report: Report,
}

fn factor_copy<'w, K: Home, T: Scalar>(
    kernels: &K,
    a: MatrixRef<'_, T>,
    options: &CholeskyOptions,
) -> Result<Queued<'w, T>> {
    let mut copy = kernels.working_copy(lower_of(a, options.triangle), options.part())?;
    if options.checked {
        // An error names entries as the caller numbers them.
        let as_given = if options.triangle == Triangle::Upper { copy.view().adjoint() } else { copy.view() };
        hermitian::check(kernels, as_given)?;
    }
    let (status, report) = factor_lower(kernels, copy.view_mut(), options.precision, None)?;
    Ok(Queued { copy: Some(K::own(copy)), status, report })
}

fn factor_in_place<'w, K: Home, T: Scalar>(
    kernels: &K,
    a: MatrixMut<'_, T>,
    options: &CholeskyOptions,
    workspace: Option<MatrixMut<'w, f64>>,
) -> Result<Queued<'w, T>> {
    // Aᵀ = conj(A) = Uᵀ (Uᵀ)ᴴ, so an upper triangle is the lower one of the transposed view.
    let upper = options.triangle == Triangle::Upper;
    let a = if upper { a.transposed() } else { a };
    let workspace = match workspace.map(|workspace| kernels.find_mut(workspace)).transpose()? {
        Some(Found::Here(workspace)) => Some(workspace),
        _ => None,
    };
    let queue = |a: ViewMut<'_, T, K::Space>| {
        if options.checked {
            hermitian::check(kernels, if upper { a.view().transposed() } else { a.view() })?;
        }
        factor_lower(kernels, a, options.precision, workspace)
    };
    let (copy, (status, report)) = match kernels.find_mut(a)? {
        Found::Here(a) => (None, queue(a)?),
        Found::OnHost(a) => {
            let mut copy = kernels.upload(a.view(), options.part())?;
            let queued = queue(copy.view_mut())?;
            kernels.download(copy.view(), a, Part::Lower)?;
            (Some(K::own(copy)), queued)
        }
    };
    Ok(Queued { copy, status, report })
}

fn job<T: Scalar>(n: usize, crossings: f64) -> Job {
    Job { dtype: T::DTYPE, products: (n as f64).powi(3) / 6.0, traffic: crossings * (n as f64).powi(2) / 2.0 }
}

impl Device {
    /// Factors a Hermitian positive definite matrix as L Lᴴ. Only its lower triangle is read, and it is
    /// left as it is.
    ///
    /// ```
    /// use ferrolve::{Device, ErrorKind};
    ///
    /// let factor = Device::auto().cholesky(&[[4.0, 2.0], [2.0, 10.0]])?;
    /// assert_eq!(factor.l()?.to_vec()?, [2.0, 1.0, 0.0, 3.0]);
    ///
    /// let error = Device::auto().cholesky(&[[1.0, 1.0], [1.0, 1.0]]).unwrap_err();
    /// assert_eq!((error.kind(), error.pivot()), (ErrorKind::NotPositiveDefinite, Some(2)));
    /// # Ok::<(), ferrolve::Error>(())
    /// ```
    #[doc(alias = "potrf")]
    pub fn cholesky<'a, T: Scalar>(&self, a: impl Into<MatrixRef<'a, T>>) -> Result<Cholesky<'static, T>> {
        self.cholesky_with(a, &CholeskyOptions::new())
    }

    /// [`cholesky`](Self::cholesky), with options.
    ///
    /// ```
    /// use ferrolve::{CholeskyOptions, Device, Triangle};
    ///
    /// let options = CholeskyOptions::new().triangle(Triangle::Upper);
    /// let factor = Device::auto().cholesky_with(&[[4.0, 2.0], [f64::NAN, 10.0]], &options)?;
    /// assert_eq!(factor.l()?.get(1, 0)?, 1.0);
    /// # Ok::<(), ferrolve::Error>(())
    /// ```
    pub fn cholesky_with<'a, T: Scalar>(
        &self,
        a: impl Into<MatrixRef<'a, T>>,
        options: &CholeskyOptions,
    ) -> Result<Cholesky<'static, T>> {
        let (a, started) = (a.into(), Instant::now());
        let queue = |place| with_kernels!(place, |kernels| factor_copy(&kernels, a, options));
        let queued = order_of(a).and_then(|n| self.run(a.gpu(), job::<T>(n, 1.0), queue));
        let (Queued { copy, status, mut report }, fallback) =
            queued.map_err(|error| error.during("cholesky"))?;
        report.fallback = report.fallback.or(fallback);
        let stored = Stored::Owned(copy.expect("the factor is in a copy"));
        let factor = Cholesky { stored, conjugated: false, on_host: a.is_on_host(), report };
        PendingCholesky { factor, status, checked: options.checked, started }.finish()
    }

    /// Overwrites one triangle of `a` with its factor. On data that is on a GPU, this only queues work on
    /// the stream. After a failure at pivot k, the leading (k − 1) × (k − 1) block holds its factor, and
    /// the rest of that triangle is unspecified.
    ///
    /// With a workspace of [`cholesky_workspace_bytes`](Self::cholesky_workspace_bytes), nothing is
    /// allocated on the GPU. A smaller one selects a slower path, as does a lack of memory when none is given.
    ///
    /// [`checked`](CholeskyOptions::checked) gives up both promises: this call and
    /// [`finish`](PendingCholesky::finish) then allocate on the GPU, and wait for the stream.
    ///
    /// ```
    /// use ferrolve::{CholeskyOptions, Device, Workspace};
    ///
    /// let (device, options) = (Device::auto(), CholeskyOptions::new());
    /// let mut a = device.upload(&[[4.0f32, 2.0], [2.0, 10.0]])?;
    /// let mut workspace = Workspace::new(&device, device.cholesky_workspace_bytes::<f32>(2, &options))?;
    /// let pending = device.cholesky_in_place(&mut a, &options, Some(&mut workspace))?;
    /// assert!((pending.finish()?.logdet()? - 36f64.ln()).abs() < 1e-6);
    /// # Ok::<(), ferrolve::Error>(())
    /// ```
    pub fn cholesky_in_place<'a, 'w, T: Scalar>(
        &self,
        a: impl Into<MatrixMut<'a, T>>,
        options: &CholeskyOptions,
        workspace: Option<&'w mut Workspace>,
    ) -> Result<PendingCholesky<'a, 'w, T>> {
        let (mut a, started) = (a.into(), Instant::now());
        let (mut workspace, on_host) = (workspace.map(Workspace::view_mut), a.view().is_on_host());
        let resident = a.view().gpu();
        let queued = order_of(a.view()).and_then(|n| {
            self.run(resident, job::<T>(n, 2.0), |place| {
                let workspace = workspace.take_if(|_| place.gpu().is_some());
                with_kernels!(place, |kernels| factor_in_place(&kernels, a.view_mut(), options, workspace))
            })
        });
        let (Queued { copy, status, mut report }, fallback) =
            queued.map_err(|error| error.during("cholesky"))?;
        report.fallback = report.fallback.or(fallback);
        let upper = options.triangle == Triangle::Upper;
        let stored = copy.map_or_else(
            || Stored::Borrowed(if upper { a.transposed() } else { a }.into_view()),
            Stored::Owned,
        );
        let factor = Cholesky { stored, conjugated: upper, on_host, report };
        Ok(PendingCholesky { factor, status, checked: options.checked, started })
    }

    /// The workspace with which [`cholesky_in_place`](Self::cholesky_in_place) is fastest for order `n`.
    /// It is at most 0.6 of the matrix's bytes, and 0 on the CPU.
    pub fn cholesky_workspace_bytes<T: Scalar>(&self, n: usize, options: &CholeskyOptions) -> usize {
        let bytes =
            self.memory().gpu().map_or(0, |gpu| gpu.cholesky_workspace_bytes(T::DTYPE, n, options.precision));
        bytes.saturating_add(size_of::<f64>() - 1) / size_of::<f64>() * size_of::<f64>()
    }
}
