//! What is built on the factorization: the refined solve, the inverse, and batches.

use cudarc::driver::result;
use ferrolve::{CholeskyOptions, Device, Matrix, MatrixMut, MatrixRef, Scalar, SolveOptions, Triangle};
use ferrolve_core::{Arrangement, ItemsMut, Layout, Order, ViewMut};
use ferrolve_cuda::Gpu;

use super::oracle::{OnDevice, Square};
use super::{BUDGET, Bench, Problem};
use crate::Result;
use crate::cholesky::case::Case;
use crate::cholesky::check;
use crate::cholesky::table::{Outcome, Row};
use crate::timing::medians;

impl Bench {
    /// Our checked solve, which keeps the matrix, beside a bare factorization in place and a solve.
    pub(super) fn system<T: Scalar>(&self, problem: &Problem<'_>, device: &Device) -> Result<Row> {
        let case @ &Case { n, rhs, refine, .. } = problem.case;
        let factor = self.peer_factor(problem)?;
        let solve = self.solved::<T>(problem, device, &mut |x| self.peer_solve(problem, x))?;

        let origin = self.oracle.address(&problem.original) as *const T;
        // SAFETY: the memory holds the matrix, and all work on it is on the default stream.
        let a = unsafe { MatrixRef::from_device_ptr(device, origin, (n, n), (1, n as isize)) }?;
        let (options, mut report) = (SolveOptions::new().triangle(Triangle::Lower).refine(refine), None);
        let ours = self.solved::<T>(problem, device, &mut |x: &mut Matrix<T>| {
            let solution = device.solve_with(a, x.view().block(0..n, 0..rhs)?, &options)?;
            (*x, report) = (solution.x, Some(solution.report));
            Ok(())
        })?;
        let peer = Outcome { seconds: factor.seconds + solve.seconds, ..solve };
        Ok(Row::new(case, "cuSOLVER", ours, peer).about(&report.ok_or("the solve never ran")?))
    }

    /// Each side starts from its own factor. The peer fills in one triangle, and we both.
    pub(super) fn inverse<T: Scalar>(&self, problem: &Problem<'_>, device: &Device) -> Result<Row> {
        let (case @ &Case { dtype, n, .. }, oracle) = (problem.case, &self.oracle);
        let error = |address| {
            let a = problem.triangle(&problem.original, false);
            check::inverse_error(&a, &OnDevice(oracle, Square::new(address, dtype, n)))
        };
        self.peer_factor(problem)?;
        let (out, info) = (oracle.allocate(problem.work.len())?, oracle.allocate(4)?);
        let (from, to) = (oracle.address(&problem.work), oracle.address(&out));
        let entries = self.vendor.potri_workspace(dtype, n, to)?;
        let workspace = oracle.allocate(entries as usize * dtype.bytes())?;
        // SAFETY: the memory has the sizes that were asked for.
        let mut peer = || unsafe {
            result::memcpy_dtod_async(to, from, out.len(), oracle.stream.cu_stream())?;
            oracle.seconds(|| {
                self.vendor.potri(dtype, n, to, (oracle.address(&workspace), entries), oracle.address(&info))
            })
        };
        let [seconds] = medians(BUDGET, [&mut peer])?;
        let peer = Outcome { seconds, error: error(to)? };

        let factor =
            device.cholesky_in_place(problem.view::<T>(device)?, &CholeskyOptions::new(), None)?.finish()?;
        let mut inverse = None;
        let mut ours = || {
            inverse = None;
            oracle.seconds(|| {
                inverse = Some(factor.inverse()?);
                Ok(())
            })
        };
        let [seconds] = medians(BUDGET, [&mut ours])?;
        let inverse = inverse.ok_or("the inverse never ran")?;
        Ok(Row::new(
            case,
            "cuSOLVER",
            Outcome { seconds, error: error(inverse.view().as_ptr() as u64)? },
            peer,
        ))
    }

    /// Copies of one matrix, factored in place. The first, the middle and the last are checked.
    pub(super) fn batch<T: Scalar>(&self, problem: &Problem<'_>, device: &Device) -> Result<Row> {
        let (case @ &Case { dtype, n, count, order, .. }, oracle) = (problem.case, &self.oracle);
        let (bytes, info) = (problem.original.len(), oracle.allocate(4 * count)?);
        let items = oracle.allocate(bytes * count)?;
        let (first, info_at) = (oracle.address(&items), oracle.address(&info));
        let address = |item: usize| first + (item * bytes) as u64;
        // SAFETY: each copy lies within the items.
        let reset = || unsafe {
            let copy = |to, from, items| {
                result::memcpy_dtod_async(to, from, items * bytes, oracle.stream.cu_stream())
            };
            copy(first, oracle.address(&problem.original), 1)?;
            (0..)
                .map(|power| 1 << power)
                .take_while(|&done| done < count)
                .try_for_each(|done| copy(address(done), first, done.min(count - done)))
        };
        let outcome = |mirrored: bool, factor: &mut dyn FnMut() -> Result<()>| {
            let [seconds] = medians(
                BUDGET / 3.0,
                [&mut || reset().map_err(Into::into).and_then(|()| oracle.seconds(&mut *factor))],
            )?;
            let error = |item| {
                let l = Square::new(address(item), dtype, n);
                let l = OnDevice(oracle, if mirrored { l.adjoint() } else { l });
                check::factor_error(&problem.triangle(&problem.original, mirrored), &l)
            };
            let errors = [0, count / 2, count - 1].into_iter().map(error).collect::<Result<Vec<_>>>()?;
            Result::Ok(Outcome {
                seconds,
                error: errors.into_iter().max_by(f64::total_cmp).unwrap_or(f64::NAN),
            })
        };

        let pointers = oracle
            .stream
            .clone_htod(&(0..count).flat_map(|item| address(item).to_ne_bytes()).collect::<Vec<u8>>())?;
        // SAFETY: there is a pointer and a status for each item.
        let mut batched =
            || unsafe { self.vendor.potrf_batched(dtype, (n, count), oracle.address(&pointers), info_at) };
        let (mut name, mut peer) = ("batched", outcome(false, &mut batched)?);
        // A loop costs at least 40 µs an item.
        if count as f64 * 4e-5 < peer.seconds {
            let (device_bytes, host_bytes) = self.vendor.potrf_workspace(dtype, n, first)?;
            let (workspace, mut host) = (oracle.allocate(device_bytes)?, vec![0; host_bytes]);
            let workspace = (oracle.address(&workspace), device_bytes);
            // SAFETY: the memory has the sizes that were asked for.
            let mut each =
                |item| unsafe { self.vendor.potrf(dtype, n, address(item), workspace, &mut host, info_at) };
            let looped = outcome(false, &mut || (0..count).try_for_each(&mut each))?;
            if looped.seconds < peer.seconds {
                (name, peer) = ("loop", looped);
            }
        }

        let (layout, arrangement) = match order {
            Order::ColumnMajor => (Layout::contiguous(n, n * count, order), Arrangement::SideBySide),
            Order::RowMajor => (Layout::contiguous(n * count, n, order), Arrangement::Stacked),
        };
        let mut gpu = Gpu::open(0)?;
        (gpu.profile.warps_up_to, gpu.profile.narrow_tiles_up_to) = [case.warps, case.narrow]
            .map(|order| order.map(|order| order.try_into().unwrap_or(u16::MAX)))
            .into();
        gpu.profile.batch_wave = case.wave.unwrap_or(gpu.profile.batch_wave);
        // SAFETY: the memory holds the items, and all work on it is on the default stream.
        let mut ours = || unsafe {
            // Tiles and waves are not public, so a case that names them drives the kernels itself.
            if case.warps.or(case.narrow).or(case.wave).is_some() {
                let items = ItemsMut::new(ViewMut::from_raw(first as *mut T, layout), count, arrangement);
                return Ok(ferrolve_dense::cholesky::factor_items(&gpu, items).map(drop)?);
            }
            let (shape, strides) = ((layout.rows, layout.cols), (layout.row_stride, layout.col_stride));
            let items = MatrixMut::from_device_ptr(device, first as *mut T, shape, strides)?;
            Ok(device.cholesky_batch_in_place(items, &Default::default()).map(drop)?)
        };
        Ok(Row::new(case, name, outcome(order == Order::RowMajor, &mut ours)?, peer)
            .noting(format!("{count} items")))
    }
}
