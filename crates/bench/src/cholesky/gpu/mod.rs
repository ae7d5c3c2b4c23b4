//! Cases whose data is on the GPU. The peer is cuSOLVER, and both have their workspaces ahead of time.

mod derived;
mod oracle;
mod vendor;

use std::collections::HashMap;

use cudarc::driver::{CudaSlice, result};
use ferrolve::{CholeskyOptions, Device, Dtype, Matrix, MatrixMut, Order, Scalar, Triangle, Workspace};
use ferrolve_core::kernels::{CholeskyKernels, CholeskyPlan};
use ferrolve_core::{Layout, ViewMut};
use ferrolve_cuda::Gpu;
use ferrolve_dense::cholesky::{self, Schedule};

use self::oracle::{OnDevice, Oracle, Square};
use crate::Result;
use crate::cholesky::case::{Case, Family, Task};
use crate::cholesky::check;
use crate::cholesky::table::{Outcome, Row};
use crate::library::Vendor;
use crate::timing::medians;

/// Seconds of repeats for each side of a case.
const BUDGET: f64 = 0.15;

pub struct Bench {
    device: Device,
    oracle: Oracle,
    vendor: Vendor,
    /// For the status of the peer's solves.
    info: CudaSlice<u8>,
    /// The peer's factorization does not depend on our options, so cases share it.
    peers: HashMap<(Family, u64, Dtype, usize), Outcome>,
}

/// A matrix, and room to factor it in.
struct Problem<'a> {
    oracle: &'a Oracle,
    case: &'a Case,
    original: CudaSlice<u8>,
    work: CudaSlice<u8>,
}

impl Problem<'_> {
    fn reset(&self) -> Result<u64> {
        let (to, from) = (self.oracle.address(&self.work), self.oracle.address(&self.original));
        // SAFETY: both have this length.
        unsafe { result::memcpy_dtod_async(to, from, self.work.len(), self.oracle.stream.cu_stream()) }?;
        Ok(to)
    }

    /// The lower triangle of A or L. An upper or row-major one lies where its adjoint would.
    fn triangle(&self, memory: &CudaSlice<u8>, mirrored: bool) -> OnDevice<'_> {
        let square = Square::new(self.oracle.address(memory), self.case.dtype, self.case.n);
        OnDevice(self.oracle, if mirrored { square.adjoint() } else { square })
    }

    fn factor_error(&self, mirrored: bool) -> Result<f64> {
        check::factor_error(&self.triangle(&self.original, mirrored), &self.triangle(&self.work, mirrored))
    }

    /// The work matrix, fresh, in our storage order.
    fn view<T: Scalar>(&self, device: &Device) -> Result<MatrixMut<'_, T>> {
        let Layout { rows, cols, row_stride, col_stride } =
            Layout::contiguous(self.case.n, self.case.n, self.case.order);
        // SAFETY: the memory holds the matrix, and all work on it is on the default stream.
        Ok(unsafe {
            MatrixMut::from_device_ptr(
                device,
                self.reset()? as *mut T,
                (rows, cols),
                (row_stride, col_stride),
            )
        }?)
    }
}

fn is_mirrored(case: &Case) -> bool {
    (case.triangle == Triangle::Upper) != (case.order == Order::RowMajor)
}

impl Bench {
    pub fn open() -> Result<Self> {
        let (device, oracle) = (Device::cuda(0)?, Oracle::open()?);
        Ok(Self { device, info: oracle.allocate(4)?, oracle, vendor: Vendor::open()?, peers: HashMap::new() })
    }

    pub fn measure<T: Scalar>(&mut self, case: &Case) -> Result<Row> {
        let original = self.oracle.generate(&self.vendor, case)?;
        let problem =
            Problem { oracle: &self.oracle, case, work: self.oracle.allocate(original.len())?, original };
        let device = if case.portable { self.device.with_portable_kernels() } else { self.device.clone() };
        let options = CholeskyOptions::new().triangle(case.triangle).precision(case.precision);
        match case.task {
            Task::System => return self.system::<T>(&problem, &device),
            Task::Inverse => return self.inverse::<T>(&problem, &device),
            Task::Batch => return self.batch::<T>(&problem, &device),
            _ => {}
        }
        let (ours, peer) = if case.task == Task::Solve {
            self.solves::<T>(&problem, &device, &options)?
        } else {
            let key = (case.family, case.nugget.to_bits(), case.dtype, case.n);
            let peer = self.peers.get(&key).copied().map_or_else(|| self.peer_factor(&problem), Ok)?;
            self.peers.insert(key, peer);
            (self.our_factor::<T>(&problem, &device, &options)?, peer)
        };
        Ok(Row::new(case, "cuSOLVER", ours, peer))
    }

    fn peer_factor(&self, problem: &Problem<'_>) -> Result<Outcome> {
        let (&Case { dtype, n, .. }, oracle) = (problem.case, &self.oracle);
        let (device_bytes, host_bytes) = self.vendor.potrf_workspace(dtype, n, problem.reset()?)?;
        let (workspace, mut host, info) =
            (oracle.allocate(device_bytes)?, vec![0; host_bytes], oracle.allocate(4)?);
        let (workspace_at, info_at) = ((oracle.address(&workspace), device_bytes), oracle.address(&info));
        let mut run = || {
            let a = problem.reset()?;
            // SAFETY: the memory has the sizes that were asked for.
            oracle.seconds(|| unsafe { self.vendor.potrf(dtype, n, a, workspace_at, &mut host, info_at) })
        };
        let [seconds] = medians(BUDGET, [&mut run])?;
        if oracle.stream.clone_dtoh(&info)? != [0; 4] {
            return Err("cuSOLVER found the matrix not positive definite".into());
        }
        Ok(Outcome { seconds, error: problem.factor_error(false)? })
    }

    fn our_factor<T: Scalar>(
        &self,
        problem: &Problem<'_>,
        device: &Device,
        options: &CholeskyOptions,
    ) -> Result<Outcome> {
        let case = problem.case;
        let bytes = if case.workspace { device.cholesky_workspace_bytes::<T>(case.n, options) } else { 0 };
        let [seconds] =
            if case.panel.or(case.band).or(case.depth).is_some() || case.schedule != Schedule::Recursive {
                let workspace = self.oracle.allocate(bytes)?;
                medians(BUDGET, [&mut || self.factor_by_schedule::<T>(problem, &workspace)])?
            } else {
                let mut workspace = Workspace::new(device, bytes)?;
                let mut run = || {
                    let (a, workspace, mut pending) = (problem.view::<T>(device)?, &mut workspace, None);
                    let seconds = self.oracle.seconds(|| {
                        pending = Some(device.cholesky_in_place(a, options, Some(workspace))?);
                        Ok(())
                    })?;
                    pending.map(|pending| pending.finish()).transpose()?;
                    Ok(seconds)
                };
                medians(BUDGET, [&mut run])?
            };
        Ok(Outcome { seconds, error: problem.factor_error(is_mirrored(case))? })
    }

    /// Schedules and block sizes are not public, so this drives the plan itself.
    fn factor_by_schedule<T: Scalar>(&self, problem: &Problem<'_>, workspace: &CudaSlice<u8>) -> Result<f64> {
        let (case, mut gpu) = (problem.case, Gpu::open(0)?);
        gpu.target.portable = case.portable;
        gpu.profile.panel_tiles = case.panel;
        gpu.profile.deepest_sum = case.depth.unwrap_or(gpu.profile.deepest_sum);
        gpu.profile.band = case.band.unwrap_or(gpu.profile.band);
        let layout = Layout::contiguous(
            case.n,
            case.n,
            if is_mirrored(case) { Order::RowMajor } else { Order::ColumnMajor },
        );
        let column = Layout::contiguous(workspace.len() / size_of::<f64>(), 1, Order::ColumnMajor);
        // SAFETY: each memory holds its layout, and all work on it is on the default stream.
        let (a, workspace) = unsafe {
            (
                ViewMut::from_raw(problem.reset()? as *mut T, layout),
                ViewMut::from_raw(self.oracle.address(workspace) as *mut f64, column),
            )
        };
        let mut status = None;
        let seconds = self.oracle.seconds(|| {
            let mut plan = gpu.plan_cholesky(a, case.precision, Some(workspace))?;
            cholesky::factor(&mut plan, case.schedule)?;
            status = Some(plan.into_status());
            Ok(())
        })?;
        status.map(|status| cholesky::check(&*status, case.n)).transpose()?;
        Ok(seconds)
    }

    /// Times a solve that turns B into X, and checks the last right-hand side.
    fn solved<T: Scalar>(
        &self,
        problem: &Problem<'_>,
        device: &Device,
        solve: &mut dyn FnMut(&mut Matrix<T>) -> Result<()>,
    ) -> Result<Outcome> {
        let Case { n, rhs, .. } = *problem.case;
        let signs = check::signs(n + rhs, 0);
        let b = device.upload(&Matrix::from_fn(n, rhs, |i, j| T::from_c64(signs[i + j]))?)?;
        let mut x = device.upload(&b)?;
        let mut run = || {
            x.view_mut().copy_from(&b)?;
            self.oracle.seconds(|| solve(&mut x))
        };
        let [seconds] = medians(BUDGET, [&mut run])?;
        let x: Vec<_> = x.view().block(0..n, rhs - 1..rhs)?.to_vec()?.into_iter().map(T::to_c64).collect();
        let error =
            check::solve_error(&problem.triangle(&problem.original, false), &x, &signs[rhs - 1..][..n])?;
        Ok(Outcome { seconds, error })
    }

    /// With the factor that `peer_factor` left.
    fn peer_solve<T: Scalar>(&self, problem: &Problem<'_>, x: &mut Matrix<T>) -> Result<()> {
        let (&Case { dtype, n, rhs, .. }, x) = (problem.case, x.view_mut().as_mut_ptr() as u64);
        // SAFETY: the factor and the right-hand sides are column-major, with these shapes.
        unsafe {
            self.vendor.potrs(
                dtype,
                (n, rhs),
                self.oracle.address(&problem.work),
                x,
                self.oracle.address(&self.info),
            )
        }
    }

    /// Each side solves with its own factor.
    fn solves<T: Scalar>(
        &self,
        problem: &Problem<'_>,
        device: &Device,
        options: &CholeskyOptions,
    ) -> Result<(Outcome, Outcome)> {
        if problem.case.order == Order::RowMajor && problem.case.dtype.is_complex() {
            return Err(
                "read row by row, a complex matrix is the conjugate of the peer's; use `upper`".into()
            );
        }
        self.peer_factor(problem)?;
        let peer = self.solved::<T>(problem, device, &mut |x| self.peer_solve(problem, x))?;
        let factor = device.cholesky_in_place(problem.view::<T>(device)?, options, None)?.finish()?;
        Ok((self.solved(problem, device, &mut |x| Ok(factor.solve_in_place(x)?))?, peer))
    }
}
