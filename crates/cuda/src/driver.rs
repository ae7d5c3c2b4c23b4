//! Finding the driver and its GPUs, and turning its status codes into errors.

use std::sync::OnceLock;

use cudarc::driver::sys::{self, CUdevice_attribute as Attribute, CUresult};
use cudarc::driver::{DriverError, result};
use ferrolve_core::{Error, ErrorKind, Result};

/// The CUDA release that the driver and NVRTC must at least have.
pub const CUDA_MAJOR: i32 = 13;

pub fn unavailable(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::DeviceUnavailable, message)
}

/// Names the step that a driver status belongs to.
pub trait Checked<T> {
    fn doing(self, step: &str) -> Result<T>;
}

impl<T> Checked<T> for Result<T, DriverError> {
    fn doing(self, step: &str) -> Result<T> {
        self.map_err(|error| {
            let out_of_memory = error.0 == CUresult::CUDA_ERROR_OUT_OF_MEMORY;
            let cause = error.error_string().map_or("unknown error".into(), |text| text.to_string_lossy());
            let kind = if out_of_memory { ErrorKind::OutOfMemory } else { ErrorKind::DeviceFailure };
            Error::new(kind, format!("CUDA failed while {step}: {cause} ({:?})", error.0))
        })
    }
}

impl Checked<()> for CUresult {
    fn doing(self, step: &str) -> Result<()> {
        self.result().doing(step)
    }
}

/// Starts the driver, and returns the CUDA release that it supports.
///
/// cudarc panics on a missing library or symbol, so nothing may call it before this has succeeded.
pub fn driver_version() -> Result<(i32, i32)> {
    const REMEDY: &str = "install NVIDIA's driver, release 580 or newer";
    static VERSION: OnceLock<Result<(i32, i32)>> = OnceLock::new();
    let start = || {
        // SAFETY: loading the driver library runs nothing but its own initializers.
        if !unsafe { sys::is_culib_present() } {
            return Err(unavailable(format!(
                "the NVIDIA driver (libcuda.so.1) was not found; to use a GPU, {REMEDY}"
            )));
        }
        let mut version = 0;
        // SAFETY: every release of the driver has this call, and it needs no initialization.
        let _ = unsafe { sys::cuDriverGetVersion(&mut version) };
        let (major, minor) = (version / 1000, version % 1000 / 10);
        if major < CUDA_MAJOR {
            return Err(unavailable(format!(
                "the NVIDIA driver supports CUDA {major}.{minor}, not {CUDA_MAJOR}; {REMEDY}"
            )));
        }
        result::init().doing("starting the driver").map_err(|error| {
            unavailable(format!(
                "{error}; check that `nvidia-smi` lists a GPU, and that CUDA_VISIBLE_DEVICES does not hide it"
            ))
        })?;
        Ok((major, minor))
    };
    VERSION.get_or_init(start).clone()
}

/// Whether the machine has no driver or no visible GPU, as opposed to a GPU that cannot be used.
pub fn has_no_gpu() -> bool {
    use CUresult::{CUDA_ERROR_NO_DEVICE, CUDA_ERROR_STUB_LIBRARY};
    static ABSENT: OnceLock<bool> = OnceLock::new();
    *ABSENT.get_or_init(|| match gpus() {
        Ok(gpus) => gpus.is_empty(),
        // SAFETY: the library is called only if it is there, and every release of it has this call.
        Err(_) => unsafe {
            !sys::is_culib_present()
                || matches!(sys::cuInit(0), CUDA_ERROR_NO_DEVICE | CUDA_ERROR_STUB_LIBRARY)
        },
    })
}

/// What a GPU is.
#[derive(Clone, Debug)]
pub struct Properties {
    /// Its number among the visible GPUs.
    pub ordinal: usize,
    /// Its product name.
    pub name: String,
    /// Its compute capability.
    pub capability: (i32, i32),
    /// Its memory in bytes.
    pub memory: usize,
    /// How many times faster it is at FP32 than at FP64.
    pub fp64_slowdown: i32,
    /// Its multiprocessors.
    pub multiprocessors: usize,
    /// The size of L2.
    pub cache_bytes: usize,
    /// What its memory bus could move in a second, in bytes.
    pub peak_bandwidth: f64,
    pub(crate) handle: sys::CUdevice,
}

/// The visible GPUs.
pub fn gpus() -> Result<Vec<Properties>> {
    driver_version()?;
    let describe = |ordinal: i32| {
        let handle = result::device::get(ordinal)?;
        // SAFETY: the handle has just come from the driver.
        let attribute = |attribute| unsafe { result::device::get_attribute(handle, attribute) };
        Ok(Properties {
            ordinal: ordinal as usize,
            name: result::device::get_name(handle)?,
            capability: (
                attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
                attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
            ),
            // SAFETY: as above.
            memory: unsafe { result::device::total_mem(handle) }?,
            fp64_slowdown: attribute(Attribute::CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO)?,
            multiprocessors: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as usize,
            cache_bytes: attribute(Attribute::CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)? as usize,
            // Kilohertz, two transfers a cycle, and bits.
            peak_bandwidth: f64::from(attribute(Attribute::CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE)?)
                * 2e3
                * f64::from(attribute(Attribute::CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH)?)
                / 8.0,
            handle,
        })
    };
    result::device::get_count().and_then(|count| (0..count).map(describe).collect()).doing("listing the GPUs")
}
