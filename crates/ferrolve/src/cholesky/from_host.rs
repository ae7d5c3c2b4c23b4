//! A host matrix on a GPU: choosing a schedule that fits in memory, and running it.

use ferrolve_core::kernels::{Backend, Buffer, Status};
use ferrolve_core::memory::readable;
use ferrolve_core::{HostMatrix, Part, ViewMut};
use ferrolve_cpu::Cpu;
use ferrolve_cuda::{DeviceMatrix, Gpu};
use ferrolve_dense::cholesky::{self, Hybrid, OnHost, Rooms, Team};

use super::{Queued, factor_lower};
use crate::place::Home;
use crate::{CholeskyOptions, Error, ErrorKind, Matrix, Precision, Report, Result, Scalar, Schedule};

/// From this order, overlapping the transfers gains more than the recursion's kernels do.
const STREAMED_FROM: usize = 8192;
/// The shares of a budget that hold the matrix, and the packed operands of its products. The rest is for the
/// workspaces of diagonal blocks, which are kept to an eighth of the side of the first.
const MATRIX_SHARE: f64 = 13.0 / 16.0;
const PACKED_SHARE: f64 = 1.0 / 8.0;
/// What the recursion needs, in units of the matrix.
const WITH_WORKSPACE: f64 = 1.6;

/// A GPU that keeps to a budget, and the width of its panels.
struct Allowance {
    gpu: Gpu,
    /// The entries of the matrix that it may hold.
    entries: usize,
    width: usize,
}

impl Allowance {
    fn new<T: Scalar>(mut gpu: Gpu, n: usize, bytes: usize, options: &CholeskyOptions) -> Self {
        let entries = (bytes as f64 * MATRIX_SHARE) as usize / size_of::<T>();
        gpu.profile.most_packed_bytes =
            gpu.profile.most_packed_bytes.min((bytes as f64 * PACKED_SHARE) as usize);
        let usual =
            options.schedule.and_then(hybrid_of).map_or(gpu.profile.block_columns(n), |_| Hybrid::WIDTH);
        let width = options.block_size.unwrap_or(usual);
        Self { gpu, entries, width: width.min(entries.isqrt() / 8).max(1) }
    }

    fn queued<T: Scalar>(
        &self,
        copy: Option<Matrix<T>>,
        status: impl Status + 'static,
        schedule: Schedule,
    ) -> Queued<'static, T> {
        let report = Report::new(self.gpu.name(), Precision::Full, self.gpu.product_kernels(T::DTYPE));
        Queued { copy, status: Box::new(status), report: Report { schedule: Some(schedule), ..report } }
    }
}

/// Running out of memory is no longer a reason to start again elsewhere once the input is overwritten.
fn midway(error: Error) -> Error {
    match error.kind() {
        ErrorKind::OutOfMemory => {
            Error::new(ErrorKind::DeviceFailure, format!("{error}; the matrix is partly overwritten"))
        }
        _ => error,
    }
}

fn hybrid_of(schedule: Schedule) -> Option<Hybrid> {
    match schedule {
        Schedule::LeftLookingCpuDiagonal => Some(Hybrid::LeftLookingCpuDiagonal),
        Schedule::LookAheadCpuPanel => Some(Hybrid::LookAheadCpuPanel),
        Schedule::RightLookingCpuDiagonal => Some(Hybrid::RightLookingCpuDiagonal),
        Schedule::RightLooking => Some(Hybrid::RightLooking),
        Schedule::Recursive | Schedule::Streamed | Schedule::OutOfCore => None,
    }
}

/// Factors with the whole matrix on the GPU. An `OutOfMemory` leaves the host's as it was.
fn in_core<'w, T: Scalar>(
    allowance: &Allowance,
    host: &mut OnHost<'_, T>,
    schedule: Schedule,
    precision: Precision,
    workspace: Option<ViewMut<'w, f64, ferrolve_cuda::OnGpu>>,
) -> Result<Queued<'w, T>> {
    let (&Allowance { gpu, width, .. }, n) = (allowance, host.view().rows());
    if schedule == Schedule::Streamed {
        let mut l: DeviceMatrix<T> = gpu.allocate(n, n, host.view().layout().order())?;
        let is_kept = matches!(host, OnHost::Kept(_));
        let outcome = cholesky::streamed(&gpu, host, l.view_mut(), width);
        let status = if is_kept { outcome } else { outcome.map_err(midway) }?;
        return Ok(allowance.queued(Some(Gpu::own(l)), status, schedule));
    }
    let mut l = gpu.upload(host.view(), Part::Lower)?;
    let mut queued = match hybrid_of(schedule) {
        Some(hybrid) => {
            let status =
                Team { device: &gpu, cpu: &Cpu, width, observe: &mut |_| {} }.factor(l.view_mut(), hybrid)?;
            allowance.queued(None, status, schedule)
        }
        None => {
            let (status, report) = factor_lower(&gpu, l.view_mut(), precision, workspace)?;
            Queued { copy: None, status, report: Report { schedule: Some(schedule), ..report } }
        }
    };
    if let OnHost::Overwritten(host) = host {
        gpu.download(l.view(), host.reborrow(), Part::Lower)?;
    }
    queued.copy = Some(Gpu::own(l));
    Ok(queued)
}

fn out_of_core<T: Scalar>(allowance: &Allowance, host: OnHost<'_, T>) -> Result<Queued<'static, T>> {
    let (&Allowance { gpu, width, entries }, n) = (allowance, host.view().rows());
    // Rooms beyond those that make one slab of the whole matrix are of no use.
    let enough = (n + 1).saturating_mul(n + Rooms::<Gpu, T>::LEAST_COLUMNS).saturating_mul(2);
    let factor = |a: ViewMut<'_, T>| {
        let mut rooms = Rooms::new(&gpu, entries.min(enough))?;
        cholesky::out_of_core(&gpu, a, &mut rooms, width).map_err(midway)
    };
    let (status, copy) = match host {
        OnHost::Overwritten(a) => (factor(a)?, None),
        OnHost::Kept(a) => {
            let mut copy = HostMatrix::zeros(n, n, a.layout().order())?;
            copy.view_mut().copy_from(a, Part::Lower);
            (factor(copy.view_mut())?, Some(Matrix::on_host(copy)))
        }
    };
    Ok(allowance.queued(copy, status, Schedule::OutOfCore))
}

/// Factors the lower triangle of a host matrix.
pub(crate) fn factor_from_host<'w, T: Scalar>(
    gpu: Gpu,
    mut host: OnHost<'_, T>,
    options: &CholeskyOptions,
    workspace: Option<ViewMut<'w, f64, ferrolve_cuda::OnGpu>>,
) -> Result<Queued<'w, T>> {
    let (n, budget) = (host.view().rows(), options.gpu_memory.unwrap_or(usize::MAX));
    let (gpu, entries) = (gpu.tuned(T::DTYPE, n), n.saturating_mul(n));
    let recursion_fits = entries as f64 * size_of::<T>() as f64 * WITH_WORKSPACE <= budget as f64;
    let prefers_recursion = n < STREAMED_FROM || options.precision == Precision::Half && T::DTYPE.is_single();
    let schedule = match options.schedule {
        None if prefers_recursion && recursion_fits => Schedule::Recursive,
        asked => asked.unwrap_or(Schedule::Streamed),
    };

    let allowance = Allowance::new::<T>(gpu, n, budget, options);
    let fits = if schedule == Schedule::Recursive { recursion_fits } else { entries <= allowance.entries };
    let mut shortage = None;
    if fits && schedule != Schedule::OutOfCore {
        match in_core(&allowance, &mut host, schedule, options.precision, workspace) {
            Err(error) if error.kind() == ErrorKind::OutOfMemory => shortage = Some(error),
            outcome => return outcome,
        }
    }

    gpu.release_memory()?;
    let allowance = Allowance::new::<T>(gpu, n, budget.min(gpu.free_memory()? / 10 * 9), options);
    // Slabs that are thinner than a few tiles are slower than a CPU, so they have to be asked for.
    let least = n.saturating_mul(Rooms::<Gpu, T>::LEAST_COLUMNS * if shortage.is_some() { 128 } else { 1 });
    if allowance.entries < least {
        let [needed, allowed] = [least, allowance.entries]
            .map(|entries| readable((entries as f64 * size_of::<T>() as f64 / MATRIX_SHARE) as u128));
        let message = format!("order {n} needs at least {needed} on {gpu:?}, and may have {allowed}");
        return Err(shortage.unwrap_or(Error::new(ErrorKind::OutOfMemory, message)));
    }
    let mut queued = out_of_core(&allowance, host)?;
    queued.report.fallback = shortage.map(|error| format!("it was factored out of core, because {error}"));
    Ok(queued)
}
