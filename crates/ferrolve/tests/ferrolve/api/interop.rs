//! Working with another library's GPU memory and streams. cudarc plays that library.

use std::ffi::c_void;
use std::sync::Arc;

use cudarc::driver::{CudaContext, CudaSlice, CudaStream, DevicePtrMut};
use ferrolve::{CholeskyOptions, Device, Dtype, ErrorKind, MatrixMut, MatrixRef, Result, Workspace};
use ferrolve_core::Part;
use ferrolve_testkit::matrices::{self, Family};
use ferrolve_testkit::{Cases, Storage, Stored, Verdict, ensure, ratios};

use super::support::{Autoregression, Devices, refused};

on_devices!(Devices; gpu; [
    borrowed_memory_on_the_callers_stream,
    matrices_stay_with_their_device_and_stream,
    misaligned_addresses_are_errors,
    auto_weighs_size_and_residence,
]);

/// A stream that does not wait for the default one, and a device on it.
struct Foreign {
    stream: Arc<CudaStream>,
    device: Device,
}

impl Foreign {
    fn new(gpu: &Device) -> Verdict<Self> {
        let stream = CudaContext::new(0)?.new_stream()?;
        // SAFETY: each test declares its `Foreign` first, so the stream outlives all that is made on it.
        let device = unsafe { gpu.on_stream(stream.cu_stream().cast()) }?;
        Ok(Self { stream, device })
    }

    fn address(&self, memory: &mut CudaSlice<f32>) -> *mut f32 {
        memory.device_ptr_mut(&self.stream).0 as *mut f32
    }

    /// Lends `work` a device copy of `stored`, and then reads it back, with only the stream to order that.
    fn lend(&self, stored: &mut Stored, work: impl FnOnce(MatrixMut<'_, f32>) -> Verdict) -> Verdict {
        let (values, layout) = stored.values_mut::<f32>();
        let mut memory = self.stream.clone_htod(&*values)?;
        let (shape, strides) = ((layout.rows, layout.cols), (layout.row_stride, layout.col_stride));
        // SAFETY: the memory is a copy of the slice that the layout lies in, and is used on one stream.
        work(unsafe {
            MatrixMut::from_device_ptr(&self.device, self.address(&mut memory), shape, strides)
        }?)?;
        self.stream.memcpy_dtoh(&memory, values)?;
        Ok(self.stream.synchronize()?)
    }
}

fn borrowed_memory_on_the_callers_stream(gpu: &Device, cases: &mut Cases) {
    let (dtype, n, options) = (Dtype::F32, 900, CholeskyOptions::new());
    let (a, b) = (Family::Matern.matrix(dtype, n), matrices::random(dtype, n, 2, 1));
    for storage in Storage::ALL {
        cases.check(format!("{dtype} n={n} {storage}"), || {
            let foreign = Foreign::new(gpu)?;
            let (device, bytes) = (&foreign.device, gpu.cholesky_workspace_bytes::<f32>(n, &options));
            ensure!(bytes * 10 <= n * n * dtype.bytes() * 6, "the workspace is {bytes} bytes");
            // Two values in, the workspace has the least alignment that it may have.
            let mut scratch = foreign.stream.alloc_zeros::<f32>(bytes / dtype.bytes() + 2)?;
            let start = foreign.address(&mut scratch).wrapping_add(2).cast::<c_void>();
            // SAFETY: `scratch` holds those bytes, outlives the workspace, and is freed in stream order.
            let mut workspace = unsafe { Workspace::from_device_ptr(device, start, bytes) }?;

            let (mut l, mut x) =
                (Stored::new(dtype, &a, Part::Lower, storage), Stored::new(dtype, &b, Part::All, storage));
            foreign.lend(&mut l, |a| {
                let factor = device.cholesky_in_place(a, &options, Some(&mut workspace))?.finish()?;
                ensure!(factor.report().fallback.is_none(), "{:?}", factor.report());
                foreign.lend(&mut x, |b| Ok(factor.solve_in_place(b)?))
            })?;
            ratios::check_factor(dtype, &a, &l.checked()?)?;
            ratios::check_solve(dtype, &a, &x.checked()?, &b)?;

            // Nothing here waits for the factorization, so only the stream puts it before the copy back.
            let mut queued = Stored::new(dtype, &a, Part::Lower, storage);
            foreign.lend(&mut queued, |a| Ok(device.cholesky_in_place(a, &options, None).map(drop)?))?;
            ensure!(queued == l, "the factorization was not ordered on the stream");
            Ok(())
        });
    }
}

fn matrices_stay_with_their_device_and_stream(gpu: &Device, cases: &mut Cases) {
    let invalid = |outcome: Result<()>| {
        refused(outcome, ErrorKind::InvalidArgument, "the matrix is on cuda:0").map(drop)
    };
    let (values, options) = ([[4.0, 2.0], [2.0, 10.0]], CholeskyOptions::new());
    for name in ["the cpu", "another stream"] {
        cases.check(name, || {
            let foreign = Foreign::new(gpu)?;
            let other = if name == "the cpu" { &Device::cpu() } else { &foreign.device };
            let (mut a, mut b) = (gpu.upload(&values)?, gpu.upload(&[8.0, 22.0])?);
            invalid(other.cholesky(&a).map(drop))?;
            invalid(other.cholesky_in_place(&mut a, &options, None).map(drop))?;
            invalid(other.solve(&values, &b).map(drop))?;
            let factor = other.cholesky(&values)?;
            invalid(factor.multiply_l(&b).map(drop))?;
            invalid(factor.solve_in_place(&mut b))
        });
    }
    cases.check("a workspace of another stream", || {
        let foreign = Foreign::new(gpu)?;
        let (mut a, mut workspace) = (foreign.device.upload(&values)?, Workspace::new(gpu, 64)?);
        invalid(foreign.device.cholesky_in_place(&mut a, &options, Some(&mut workspace)).map(drop))
    });
}

fn misaligned_addresses_are_errors(gpu: &Device, cases: &mut Cases) {
    cases.check("4 bytes into an f64", || {
        let a = gpu.upload(&[1.0, 2.0])?;
        let origin = a.view().as_ptr();
        // SAFETY: both entries lie inside `a`, which nothing writes.
        let [whole, split] = [origin.wrapping_add(1), origin.wrapping_byte_add(4)]
            .map(|origin| unsafe { MatrixRef::from_device_ptr(gpu, origin, (1, 1), (1, 1)) });
        ensure!(whole?.get(0, 0)? == 2.0, "the aligned view reads the wrong entry");
        refused(split, ErrorKind::InvalidArgument, "not a multiple").map(drop)
    });
}

fn auto_weighs_size_and_residence(gpu: &Device, cases: &mut Cases) {
    for (n, is_resident, expected) in [(8, false, "cpu"), (8, true, "cuda:0"), (6000, false, "cuda:0")] {
        cases.check(format!("n={n} resident={is_resident}"), || {
            let process = Autoregression { n, rho: 0.99 };
            let a = process.matrix::<f32>()?;
            let factor = Device::auto().cholesky(&if is_resident { gpu.upload(&a)? } else { a })?;
            ensure!(factor.report().device == expected, "{:?}", factor.report());
            process.check_logdet(factor.logdet()?)
        });
    }
}
