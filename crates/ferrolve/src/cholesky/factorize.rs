//! The ways to get a Cholesky factor: from a copy, or in place.

use std::time::Instant;

use ferrolve_core::kernels::{Buffer, Status};
use ferrolve_core::{Part, View};
use ferrolve_cpu::Cpu;
use ferrolve_dense::cholesky::{self, OnHost};
use ferrolve_dense::hermitian;

use super::factor::{Cholesky, Stored};
use super::{Queued, factor_from_host, factor_lower, with_jitter};
use crate::device::Job;
use crate::matrix::{Exclusive, Shared};
use crate::place::{Found, Home, Place, with_kernels};
use crate::{
    CholeskyOptions, Device, Error, MatrixMut, MatrixRef, Order, Precision, Result, Scalar, Triangle,
    Workspace,
};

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
        self.wait().map_err(|error| error.during("cholesky"))
    }

    fn wait(self) -> Result<Cholesky<'a, T>> {
        let Self { mut factor, status, checked, started } = self;
        let check = if checked { cholesky::check_finite_matrix } else { cholesky::check };
        check(&*status, factor.rows())?;
        if checked {
            let condition = factor.scaled_condition()?;
            factor.report.judge(T::DTYPE, condition, 1.0);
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

/// Refuses what `checked` is to refuse, where the matrix is, before any of it moves.
fn check<T: Scalar>(a: MatrixRef<'_, T>, options: &CholeskyOptions) -> Result<usize> {
    let n = order_of(a)?;
    if options.block_size == Some(0) {
        return Err(Error::invalid("the block size must be at least 1"));
    }
    match a.0 {
        _ if !options.checked => {}
        Shared::Host(a) => hermitian::check(&Cpu, a)?,
        Shared::Cuda(gpu, a) => hermitian::check(&gpu, a)?,
    }
    Ok(n)
}

/// Queues the factorization of a copy of the lower triangle.
fn factor_copy<T: Scalar>(
    place: Place,
    a: MatrixRef<'_, T>,
    options: &CholeskyOptions,
) -> Result<Queued<'static, T>> {
    fn here<K: Home, T: Scalar>(
        kernels: &K,
        a: View<'_, T, K::Space>,
        precision: Precision,
    ) -> Result<Queued<'static, T>> {
        let mut copy = kernels.duplicate(a, Part::Lower, Order::ColumnMajor)?;
        let (status, report) = factor_lower(kernels, copy.view_mut(), precision, None)?;
        Ok(Queued { copy: Some(K::own(copy)), status, report })
    }
    if let (Place::Cuda(gpu), Shared::Host(a)) = (place, a.0) {
        return factor_from_host(gpu, OnHost::Kept(a), options, None);
    }
    with_kernels!(place, |kernels| here(&kernels, kernels.stage(a, Part::Lower)?.view(), options.precision))
}

/// Queues the factorization of the lower triangle itself.
fn factor_in_place<'w, T: Scalar>(
    place: Place,
    a: MatrixMut<'_, T>,
    options: &CholeskyOptions,
    workspace: Option<MatrixMut<'w, f64>>,
) -> Result<Queued<'w, T>> {
    let (status, report) = match place {
        Place::Cpu => {
            Cpu.find(a.view())?;
            let Exclusive::Host(a) = a.0 else { unreachable!("the CPU finds only host matrices") };
            factor_lower(&Cpu, a, options.precision, None)?
        }
        Place::Cuda(gpu) => {
            let workspace = match workspace.map(|workspace| gpu.find_mut(workspace)).transpose()? {
                Some(Found::Here(workspace)) => Some(workspace),
                _ => None,
            };
            match gpu.find_mut(a)? {
                Found::Here(a) => factor_lower(&gpu, a, options.precision, workspace)?,
                Found::OnHost(a) => return factor_from_host(gpu, OnHost::Overwritten(a), options, workspace),
            }
        }
    };
    Ok(Queued { copy: None, status, report })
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
        let attempt = |a: MatrixRef<'_, T>| {
            let queue = |place| factor_copy(place, lower_of(a, options.triangle), options);
            let (Queued { copy, status, mut report }, fallback) =
                self.run_tuned(a.gpu(), job::<T>(check(a, options)?, 1.0), queue)?;
            report.fall_back(fallback);
            let stored = Stored::Owned(copy.expect("the factor is in a copy"));
            let factor = Cholesky {
                stored,
                conjugated: false,
                on_host: a.is_on_host(),
                gpu_memory: options.gpu_memory,
                report,
            };
            PendingCholesky { factor, status, checked: options.checked, started }.wait()
        };
        let outcome =
            if options.jitter { with_jitter(a, attempt) } else { attempt(a).map(|factor| (factor, 0.0)) };
        let (mut factor, jitter) = outcome.map_err(|error| error.during("cholesky"))?;
        factor.report.jitter = jitter;
        Ok(factor)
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
        let (a, started, upper) = (a.into(), Instant::now(), options.triangle == Triangle::Upper);
        let (resident, on_host) = (a.view().gpu(), a.view().is_on_host());
        // Aᵀ = conj(A) = Uᵀ (Uᵀ)ᴴ, so an upper triangle is the lower one of the transposed view.
        let lower = |a: MatrixMut<'a, T>| if upper { a.transposed() } else { a };
        if options.jitter {
            let factor = self.cholesky_with(a.view(), options)?;
            let l = if upper { factor.lower().adjoint().transposed() } else { factor.lower() };
            lower(a).copy_part(l, Part::Lower).map_err(|error| error.during("cholesky"))?;
            return Ok(PendingCholesky { factor, status: Box::new(None), checked: false, started });
        }
        let (order, mut a, mut workspace) =
            (check(a.view(), options), lower(a), workspace.map(Workspace::view_mut));
        let queued = order.and_then(|n| {
            self.run_tuned(resident, job::<T>(n, 2.0), |place| {
                factor_in_place(place, a.view_mut(), options, workspace.take_if(|_| place.gpu().is_some()))
            })
        });
        let (Queued { copy, status, mut report }, fallback) =
            queued.map_err(|error| error.during("cholesky"))?;
        report.fall_back(fallback);
        let stored = copy.map_or_else(|| Stored::Borrowed(a.into_view()), Stored::Owned);
        let factor = Cholesky { stored, conjugated: upper, on_host, gpu_memory: options.gpu_memory, report };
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
