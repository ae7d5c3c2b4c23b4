//! The benchmark's own use of the GPU: memory, events, and the kernels of `oracle.cu`.

use std::sync::Arc;

use cudarc::driver::sys::CUevent_flags;
use cudarc::driver::{
    CudaContext, CudaFunction, CudaSlice, CudaStream, DevicePtr, DeviceRepr, LaunchConfig, PushKernelArg,
};
use cudarc::nvrtc::{CompileOptions, compile_ptx_with_opts};
use ferrolve::{Dtype, c64};

use crate::Result;
use crate::cholesky::case::{Case, Family};
use crate::cholesky::check::{Reading, Triangle};
use crate::library::Vendor;

/// The twin of `Matrix` in `oracle.cu`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Square {
    origin: u64,
    strides: [i64; 2],
    order: i32,
    single: i32,
    complex: i32,
    conjugated: i32,
}

// SAFETY: it is plain data, laid out as the kernels expect.
unsafe impl DeviceRepr for Square {}

impl Square {
    /// A contiguous, column-major matrix.
    pub fn new(origin: u64, dtype: Dtype, n: usize) -> Self {
        let (single, complex) = (dtype.is_single().into(), dtype.is_complex().into());
        Self { origin, strides: [1, n as i64], order: n as i32, single, complex, conjugated: 0 }
    }

    pub fn adjoint(self) -> Self {
        Self { strides: [self.strides[1], self.strides[0]], conjugated: 1 - self.conjugated, ..self }
    }
}

pub struct Oracle {
    /// The default stream, which Ferrolve and cuSOLVER use too.
    pub stream: Arc<CudaStream>,
    generate: CudaFunction,
    times: CudaFunction,
}

fn blocks(count: usize) -> LaunchConfig {
    LaunchConfig { grid_dim: (count as u32, 1, 1), block_dim: (256, 1, 1), shared_mem_bytes: 0 }
}

impl Oracle {
    pub fn open() -> Result<Self> {
        let context = CudaContext::new(0)?;
        // SAFETY: there is only one stream, so buffers need no events to order their use.
        unsafe { context.disable_event_tracking() };
        let options = CompileOptions { fmad: Some(false), ..Default::default() };
        let module = context.load_module(compile_ptx_with_opts(include_str!("oracle.cu"), options)?)?;
        let (generate, times) = (module.load_function("generate")?, module.load_function("times")?);
        Ok(Self { stream: context.default_stream(), generate, times })
    }

    pub fn allocate(&self, bytes: usize) -> Result<CudaSlice<u8>> {
        Ok(self.stream.alloc_zeros(bytes.max(1))?)
    }

    pub fn address(&self, memory: &CudaSlice<u8>) -> u64 {
        memory.device_ptr(&self.stream).0
    }

    /// The seconds between events around `work`, from an idle GPU, so that launching counts too.
    pub fn seconds(&self, work: impl FnOnce() -> Result<()>) -> Result<f64> {
        let event = || self.stream.context().new_event(Some(CUevent_flags::CU_EVENT_DEFAULT));
        let (start, end) = (event()?, event()?);
        self.stream.synchronize()?;
        start.record(&self.stream)?;
        work()?;
        end.record(&self.stream)?;
        Ok(f64::from(start.elapsed_ms(&end)?) / 1e3)
    }

    /// A column-major Hermitian matrix, both triangles filled.
    pub fn generate(&self, vendor: &Vendor, case: &Case) -> Result<CudaSlice<u8>> {
        const NORMAL: i32 = 6;
        let Case { family, dtype, n, nugget, .. } = *case;
        let fill = |memory: &CudaSlice<u8>, family: i32| {
            let matrix = Square::new(self.address(memory), dtype, n);
            // SAFETY: the arguments are the kernel's, and the memory holds the matrix.
            unsafe {
                self.stream
                    .launch_builder(&self.generate)
                    .arg(&matrix)
                    .arg(&family)
                    .arg(&nugget)
                    .launch(blocks(n))
            }
        };
        let a = self.allocate(n * n * dtype.bytes())?;
        if matches!(family, Family::Wishart | Family::Scaled) {
            let g = self.allocate(a.len())?;
            fill(&g, NORMAL)?;
            // SAFETY: both hold n x n values.
            unsafe { vendor.gram(dtype, n, self.address(&g), self.address(&a)) }?;
        }
        fill(&a, family as i32)?;
        Ok(a)
    }
}

/// A lower triangle in GPU memory that is alive.
pub struct OnDevice<'a>(pub &'a Oracle, pub Square);

impl Triangle for OnDevice<'_> {
    fn order(&self) -> usize {
        self.1.order as usize
    }

    fn times(&self, reading: Reading, x: &[c64]) -> Result<Vec<c64>> {
        let (Self(Oracle { stream, times, .. }, matrix), reading) = (self, reading as i32);
        let parts = stream.clone_htod(&x.iter().flat_map(|x| [x.re, x.im]).collect::<Vec<_>>())?;
        let mut y = stream.alloc_zeros::<f64>(parts.len())?;
        // SAFETY: the arguments are the kernel's, and both vectors have the matrix's order.
        unsafe {
            stream
                .launch_builder(times)
                .arg(matrix)
                .arg(&reading)
                .arg(&parts)
                .arg(&mut y)
                .launch(blocks(x.len().div_ceil(8)))
        }?;
        Ok(stream.clone_dtoh(&y)?.chunks(2).map(|y| c64::new(y[0], y[1])).collect())
    }
}
