//! Choosing where work runs.

use std::ffi::c_void;
use std::fmt::{self, Display};
use std::ptr;
use std::str::FromStr;

use ferrolve_core::Part;
use ferrolve_core::kernels::SpmvKernels;
use ferrolve_core::memory::readable;
use ferrolve_cpu::Cpu;
use ferrolve_cuda::Gpu;

pub(crate) use crate::cost::Job;
use crate::cost::StartUp;
use crate::place::{Home, Place, with_kernels};
use crate::profile::Profile;
use crate::{Error, ErrorKind, Matrix, MatrixRef, Result, Scalar};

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

/// What this process has yet to spend on starting the first GPU.
static START_UP: StartUp = StartUp::new();

/// The first GPU, if there is one and it is quicker, or why it cannot be opened. Small jobs never start
/// the driver.
fn quicker_gpu(job: &Job, is_cholesky: bool) -> Result<Option<Gpu>> {
    let saving = |fp64_slowdown| job.saving(Cpu.threads(), fp64_slowdown);
    let is_quicker = |gpu: &Gpu| match Profile::user()
        .blocks(gpu)
        .and_then(|blocks| blocks.crossover(job.dtype))
        .filter(|_| is_cholesky)
    {
        Some(order) => job.outweighs(order),
        None => saving(gpu.properties().fp64_slowdown) > 0.0,
    };
    first_gpu_if(saving(1), is_quicker)
}

/// The same for a job that would save so many seconds on the best of GPUs.
fn first_gpu_if(best_saving: f64, is_quicker: impl FnOnce(&Gpu) -> bool) -> Result<Option<Gpu>> {
    let is_worth_opening = START_UP.is_covered_by(best_saving);
    if !is_worth_opening && !START_UP.is_settled() {
        return Ok(None);
    }
    match open(0) {
        Ok(gpu) => Ok(Some(gpu).filter(is_quicker)),
        Err(_) if !is_worth_opening => Ok(None),
        Err(_) if ferrolve_cuda::has_no_gpu() => Ok(None),
        Err(error) => Err(error),
    }
}

fn open(ordinal: usize) -> Result<Gpu> {
    Gpu::open(ordinal).map(configured)
}

/// A GPU that has just been opened, as the environment wants it.
pub(crate) fn configured(mut gpu: Gpu) -> Gpu {
    if gpu.properties().ordinal == 0 {
        START_UP.settle();
    }
    gpu.target.portable = std::env::var_os("FERROLVE_PORTABLE").is_some_and(|value| value == "1");
    gpu
}

/// The one handle of a stream that is the same on every thread.
fn canonical(stream: *mut c_void) -> Result<*mut c_void> {
    const LEGACY: usize = 0x1;
    const PER_THREAD: usize = 0x2;
    match stream.addr() {
        LEGACY => Ok(ptr::null_mut()),
        PER_THREAD => Err(Error::invalid(
            "on_stream: cudaStreamPerThread is a different stream on each thread, and a device may move \
             between threads; create a stream, and pass that",
        )),
        _ => Ok(stream),
    }
}

impl Device {
    /// Places each operation when it is called. Data on a GPU is worked on there. Host data goes to the
    /// first GPU when that saves more time than the transfer costs, and when it fits.
    ///
    /// Until this process has opened that GPU, the quarter of a second to start it counts too. Savings that
    /// were passed up add together, so a loop of middling jobs begins on the CPU and then moves over.
    /// Sparse factors are placed once, when they are analyzed, and stay there.
    /// If the GPU is there but cannot be opened, the CPU does the work and
    /// [`Report::fallback`](crate::Report::fallback) says why.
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
    /// `cudaStreamLegacy` is the default stream, as null is. `cudaStreamPerThread` is refused, because work
    /// from different threads would not be ordered.
    ///
    /// ```no_run
    /// use ferrolve::{Device, MatrixMut, Workspace};
    ///
    /// # let (stream, scratch, entries) = (std::ptr::null_mut(), std::ptr::null_mut(), std::ptr::null_mut::<f64>());
    /// # let (n, bytes) = (0, 0);
    /// // SAFETY: the stream, the n x n entries and the scratch bytes are of GPU 0, and outlive this work.
    /// let device = unsafe { Device::cuda(0)?.on_stream(stream) }?;
    /// let a = unsafe { MatrixMut::from_device_ptr(&device, entries, (n, n), (1, n as isize)) }?;
    /// let mut workspace = unsafe { Workspace::from_device_ptr(&device, scratch, bytes) }?;
    /// let pending = device.cholesky_in_place(a, &Default::default(), Some(&mut workspace))?;
    /// println!("{}", pending.finish()?.logdet()?);
    /// # Ok::<(), ferrolve::Error>(())
    /// ```
    ///
    /// # Safety
    /// `stream` must be a `cudaStream_t` of this GPU's primary context. It must outlive the device, and
    /// every matrix, factor and workspace that is made with it.
    pub unsafe fn on_stream(&self, stream: *mut c_void) -> Result<Self> {
        let stream = canonical(stream)?;
        let gpu =
            self.gpu().ok_or_else(|| Error::invalid(format!("on_stream: {self} is not a cuda device")))?;
        // SAFETY: the caller vouches for the stream.
        Ok(Self(Some(Place::Cuda(unsafe { gpu.on_stream(stream) }))))
    }

    /// The `cudaStream_t` that work for this GPU belongs on, where null is the default stream. While a solver
    /// [captures](crate::iterative::Capturable) a graph on this thread, it is the capturing stream.
    pub fn stream(&self) -> Option<*mut c_void> {
        self.gpu().map(|gpu| gpu.stream().cast())
    }

    /// The same device, but a Hopper GPU runs the kernels that other cards run. This is for testing and
    /// timing them; `FERROLVE_PORTABLE=1` does the same for every device of a process.
    #[doc(hidden)]
    pub fn with_portable_kernels(&self) -> Self {
        let mut device = self.clone();
        if let Some(Place::Cuda(gpu)) = &mut device.0 {
            gpu.target.portable = true;
        }
        device
    }

    /// A copy of a matrix in this device's memory. For [`auto`](Self::auto) that is the first GPU's, if
    /// there is one.
    ///
    /// ```
    /// let device = ferrolve::Device::auto();
    /// let a = device.upload(&[[4.0, 2.0], [2.0, 10.0]])?;
    /// let x = device.cholesky(&a)?.solve(&device.upload(&[8.0, 22.0])?)?; // on a GPU, only queued
    /// device.synchronize()?;
    /// assert_eq!(x.to_vec()?, [1.0, 2.0]);
    /// drop((a, x));
    /// device.release_memory()?;
    /// # Ok::<(), ferrolve::Error>(())
    /// ```
    pub fn upload<'a, T: Scalar>(&self, matrix: impl Into<MatrixRef<'a, T>>) -> Result<Matrix<T>> {
        fn upload<K: Home, T: Scalar>(kernels: &K, matrix: MatrixRef<'_, T>) -> Result<Matrix<T>> {
            kernels.working_copy(matrix, Part::All).map(K::own)
        }
        with_kernels!(self.memory(), |kernels| upload(&kernels, matrix.into()))
            .map_err(|error| error.during("upload"))
    }

    /// Waits for the work that is queued on this device's stream.
    ///
    /// [`upload`](Self::upload) has an example.
    pub fn synchronize(&self) -> Result<()> {
        self.memory().gpu().map_or(Ok(()), |gpu| gpu.synchronize())
    }

    /// Hands cached GPU memory back to the driver. Up to an eighth of the GPU's is kept for reuse.
    ///
    /// [`upload`](Self::upload) has an example.
    pub fn release_memory(&self) -> Result<()> {
        self.memory().gpu().map_or(Ok(()), |gpu| gpu.release_memory())
    }

    pub(crate) fn on(gpu: Gpu) -> Self {
        Self::at(Place::Cuda(gpu))
    }

    pub(crate) fn at(place: Place) -> Self {
        Self(Some(place))
    }

    /// The GPU that was asked for, if one was.
    pub(crate) fn gpu(&self) -> Option<Gpu> {
        self.0?.gpu()
    }

    /// Where work runs that goes to a GPU only if that was asked for, or if its inputs are `resident` there.
    pub(crate) fn place_or_cpu(&self, resident: Option<Gpu>) -> Place {
        self.0.or(resident.map(Place::Cuda)).unwrap_or(Place::Cpu)
    }

    /// Where things that are made to last are put.
    pub(crate) fn memory(&self) -> Place {
        self.0.unwrap_or_else(|| open(0).map_or(Place::Cpu, Place::Cuda))
    }

    /// Runs `work` where it belongs, given the GPU that its inputs are `resident` on. If a GPU of our own
    /// choosing cannot be opened or lacks the memory, the CPU takes over, and the reason comes with the result.
    pub(crate) fn run<R>(
        &self,
        resident: Option<Gpu>,
        job: Job,
        work: impl FnMut(Place) -> Result<R>,
    ) -> Result<(R, Option<String>)> {
        self.place(resident, || quicker_gpu(&job, false), work)
    }

    /// Whether it is [`auto`](Self::auto), which names no place.
    pub fn is_auto(&self) -> bool {
        self.0.is_none()
    }

    /// Where a job on host data belongs, which takes so many bytes, and saves these seconds on a GPU whose FP64 is so
    /// many times slower than its FP32. With it comes the reason, if the CPU has to take over.
    pub(crate) fn place_by(
        &self,
        saving: &dyn Fn(i32) -> f64,
        bytes: u64,
    ) -> Result<(Place, Option<String>)> {
        let quicker = || first_gpu_if(saving(1), |gpu| saving(gpu.properties().fp64_slowdown) > 0.0);
        let is_full = |gpu: Gpu| gpu.free_memory().map(|free| bytes > free as u64);
        self.place(None, quicker, |place| match place.gpu().filter(|_| self.0.is_none()) {
            Some(gpu) if is_full(gpu)? && gpu.release_memory().and_then(|()| is_full(gpu))? => {
                Err(Error::new(
                    ErrorKind::OutOfMemory,
                    format!("{} is not free on {gpu:?}", readable(bytes.into())),
                ))
            }
            _ => Ok(place),
        })
    }

    fn place<R>(
        &self,
        resident: Option<Gpu>,
        quicker_gpu: impl FnOnce() -> Result<Option<Gpu>>,
        mut work: impl FnMut(Place) -> Result<R>,
    ) -> Result<(R, Option<String>)> {
        if let Some(place) = self.0.or(resident.map(Place::Cuda)) {
            return Ok((work(place)?, None));
        }
        let fallback = match quicker_gpu() {
            Ok(Some(gpu)) => match work(Place::Cuda(gpu)) {
                Err(error) if error.kind() == ErrorKind::OutOfMemory => Some(error),
                outcome => return Ok((outcome?, None)),
            },
            Ok(None) => None,
            Err(error) => Some(error),
        };
        Ok((work(Place::Cpu)?, fallback.map(|error| format!("the CPU took over, because {error}"))))
    }

    /// The same for work on one Cholesky factor, which the user's profile has a crossover for. On a GPU it also
    /// says why that profile is of no use, if it is not.
    pub(crate) fn run_tuned<R>(
        &self,
        resident: Option<Gpu>,
        job: Job,
        mut work: impl FnMut(Place) -> Result<R>,
    ) -> Result<(R, Option<String>)> {
        let ((result, place), fallback) =
            self.place(resident, || quicker_gpu(&job, true), |place| Ok((work(place)?, place)))?;
        let untuned = || Profile::user().entry(&place.gpu()?.hardware()).1;
        Ok((result, fallback.or_else(untuned)))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stream_has_one_handle_on_every_thread() {
        let handle =
            |address| canonical(ptr::without_provenance_mut(address)).map(|stream| stream.addr()).ok();
        assert_eq!([0, 1, 2, 0x1000].map(handle), [Some(0), Some(0), None, Some(0x1000)]);
    }
}
