//! Choosing where work runs.

use std::ffi::c_void;
use std::fmt::{self, Display};
use std::str::FromStr;

use ferrolve_core::Part;
use ferrolve_cpu::Cpu;
use ferrolve_cuda::Gpu;

use crate::place::{Home, Place, with_kernels};
use crate::{Dtype, Error, ErrorKind, Matrix, MatrixRef, Result, Scalar};

/// Where work runs: the CPU, a GPU and a stream on it, or whichever suits each operation.
///
/// A device is cheap to clone and can be shared between threads. CPU work uses the current rayon pool,
/// so `RAYON_NUM_THREADS` or `ThreadPool::install` limits it.
///
/// ```
/// use ferrolve::{Device, ErrorKind};
///
/// assert_eq!("cpu".parse::<Device>()?.to_string(), "cpu");
/// // Asking for a GPU and not getting it is an error, never a quiet run on the CPU.
/// assert_eq!(Device::cuda(99).unwrap_err().kind(), ErrorKind::DeviceUnavailable);
/// # Ok::<(), ferrolve::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Device(Option<Place>);

/// What an operation on host data costs, for `Device::auto()` to weigh.
pub(crate) struct Job {
    pub dtype: Dtype,
    /// Multiplications of scalars.
    pub products: f64,
    /// Scalars that would cross to the GPU and back.
    pub traffic: f64,
}

impl Job {
    // Real multiplications a second. Threads add up less than linearly at the sizes where the choice is close.
    const CORE_RATE: f64 = 1.5e10;
    const THREAD_SCALING: f64 = 0.7;
    /// A small card's rate in FP32.
    const GPU_RATE: f64 = 1e13;
    const LINK_BYTES_PER_SECOND: f64 = 1e10;
    const GPU_LATENCY: f64 = 1e-3;

    fn real_products(&self) -> f64 {
        self.products * if self.dtype.is_complex() { 4.0 } else { 1.0 }
    }

    fn seconds_on_cpu(&self) -> f64 {
        let lanes = if self.dtype.is_single() { 2.0 } else { 1.0 };
        self.real_products() / (Self::CORE_RATE * lanes * (Cpu.threads() as f64).powf(Self::THREAD_SCALING))
    }

    fn seconds_on_gpu(&self, fp64_slowdown: i32) -> f64 {
        let rate = Self::GPU_RATE / if self.dtype.is_single() { 1.0 } else { fp64_slowdown.into() };
        Self::GPU_LATENCY
            + self.traffic * self.dtype.bytes() as f64 / Self::LINK_BYTES_PER_SECOND
            + self.real_products() / rate
    }

    /// The first GPU, if there is one and it is quicker. Small jobs never start the driver.
    fn quicker_gpu(&self) -> Option<Gpu> {
        let wins = |fp64_slowdown| self.seconds_on_gpu(fp64_slowdown) < self.seconds_on_cpu();
        wins(1).then(|| open(0).ok())?.filter(|gpu| wins(gpu.properties().fp64_slowdown))
    }
}

fn open(ordinal: usize) -> Result<Gpu> {
    let mut gpu = Gpu::open(ordinal)?;
    gpu.target.portable = std::env::var_os("FERROLVE_PORTABLE").is_some_and(|value| value == "1");
    Ok(gpu)
}

impl Device {
    /// Places each operation when it is called. Data on a GPU is worked on there. Host data goes to the
    /// first GPU when that saves more time than the transfer costs, and when it fits.
    pub fn auto() -> Self {
        Self(None)
    }

    /// The CPU.
    pub fn cpu() -> Self {
        Self(Some(Place::Cpu))
    }

    /// The GPU with this number, on its default stream. The error says what is missing and how to get it.
    pub fn cuda(ordinal: usize) -> Result<Self> {
        Ok(Self(Some(Place::Cuda(open(ordinal)?))))
    }

    /// The same GPU, with all work ordered on the caller's stream. The CPU has no streams.
    ///
    /// # Safety
    /// `stream` must be a `cudaStream_t` of this GPU's primary context. It must outlive the device, and
    /// every matrix, factor and workspace that is made with it.
    pub unsafe fn on_stream(&self, stream: *mut c_void) -> Result<Self> {
        let gpu =
            self.gpu().ok_or_else(|| Error::invalid(format!("on_stream: {self} is not a cuda device")))?;
        // SAFETY: the caller vouches for the stream.
        Ok(Self(Some(Place::Cuda(unsafe { gpu.on_stream(stream) }))))
    }

    /// The same device, but a Hopper GPU runs the kernels that other cards run. This is for testing and
    /// timing them; `FERROLVE_PORTABLE=1` does the same for every device of a process.
    pub fn with_portable_kernels(&self) -> Self {
        let mut device = self.clone();
        if let Some(Place::Cuda(gpu)) = &mut device.0 {
            gpu.target.portable = true;
        }
        device
    }

    /// A copy of a matrix in this device's memory. For [`auto`](Self::auto) that is the first GPU's, if
    /// there is one.
    pub fn upload<'a, T: Scalar>(&self, matrix: impl Into<MatrixRef<'a, T>>) -> Result<Matrix<T>> {
        fn upload<K: Home, T: Scalar>(kernels: &K, matrix: MatrixRef<'_, T>) -> Result<Matrix<T>> {
            kernels.working_copy(matrix, Part::All).map(K::own)
        }
        with_kernels!(self.memory(), |kernels| upload(&kernels, matrix.into()))
            .map_err(|error| error.during("upload"))
    }

    /// Waits for the work that is queued on this device's stream.
    pub fn synchronize(&self) -> Result<()> {
        self.memory().gpu().map_or(Ok(()), |gpu| gpu.synchronize())
    }

    /// Hands cached GPU memory back to the driver. Up to an eighth of the GPU's is kept for reuse.
    pub fn release_memory(&self) -> Result<()> {
        self.memory().gpu().map_or(Ok(()), |gpu| gpu.release_memory())
    }

    /// The GPU that was asked for, if one was.
    pub(crate) fn gpu(&self) -> Option<Gpu> {
        self.0?.gpu()
    }

    /// Where things that are made to last are put.
    pub(crate) fn memory(&self) -> Place {
        self.0.unwrap_or_else(|| open(0).map_or(Place::Cpu, Place::Cuda))
    }

    /// Runs `work` where it belongs, given the GPU that its inputs are `resident` on. If that is a GPU of our own choosing and it lacks the memory, the CPU
    /// takes over, and the reason comes with the result.
    pub(crate) fn run<R>(
        &self,
        resident: Option<Gpu>,
        job: Job,
        mut work: impl FnMut(Place) -> Result<R>,
    ) -> Result<(R, Option<String>)> {
        if let Some(place) = self.0.or(resident.map(Place::Cuda)) {
            return Ok((work(place)?, None));
        }
        match job.quicker_gpu().map(|gpu| work(Place::Cuda(gpu))) {
            Some(Err(error)) if error.kind() == ErrorKind::OutOfMemory => {
                Ok((work(Place::Cpu)?, Some(format!("the CPU took over, because {error}"))))
            }
            Some(outcome) => Ok((outcome?, None)),
            None => Ok((work(Place::Cpu)?, None)),
        }
    }
}

impl Place {
    pub(crate) fn gpu(self) -> Option<Gpu> {
        match self {
            Self::Cpu => None,
            Self::Cuda(gpu) => Some(gpu),
        }
    }
}

/// `auto`, `cpu` or `cuda:N`.
impl Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0.map_or("auto".into(), |place| with_kernels!(place, |kernels| kernels.name())))
    }
}

/// Opens `auto`, `cpu`, `cuda` or `cuda:N`, in any letter case.
impl FromStr for Device {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name.to_ascii_lowercase().as_str() {
            "auto" => Ok(Self::auto()),
            "cpu" => Ok(Self::cpu()),
            "cuda" => Self::cuda(0),
            other => match other.strip_prefix("cuda:").map(str::parse) {
                Some(Ok(ordinal)) => Self::cuda(ordinal),
                _ => Err(Error::invalid(format!("`{name}` is not a device; use auto, cpu, cuda or cuda:N"))),
            },
        }
    }
}
