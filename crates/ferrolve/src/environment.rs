//! What this machine offers.

use std::path::PathBuf;

use ferrolve_cpu::Cpu;
use ferrolve_cuda::Nvrtc;

use crate::{Device, Result};

/// One GPU that the driver lists.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GpuInfo {
    /// The N of `cuda:N`.
    pub ordinal: usize,
    /// Its product name.
    pub name: String,
    /// Its compute capability.
    pub capability: (u32, u32),
    /// Its memory in bytes.
    pub memory: u64,
    /// The opened device, or why it cannot be used.
    pub device: Result<Device>,
}

/// The NVRTC library that compiles the kernels.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NvrtcInfo {
    /// Its release.
    pub version: (u32, u32),
    /// The path or name that it was loaded by.
    pub path: PathBuf,
}

/// What was found, and for each thing that is missing, an error that says how to get it.
///
/// ```
/// let found = ferrolve::Environment::probe();
/// if let Err(why) = &found.driver {
///     println!("running on {} threads: {why}", found.threads);
/// }
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Environment {
    /// The threads that CPU work uses.
    pub threads: usize,
    /// The host memory that is available, in bytes.
    pub memory: Option<u64>,
    /// The CUDA release that the driver supports.
    pub driver: Result<(u32, u32)>,
    /// The compiler of the kernels.
    pub nvrtc: Result<NvrtcInfo>,
    /// The GPUs.
    pub gpus: Vec<GpuInfo>,
    /// Where compiled kernels are kept.
    pub cache: Option<PathBuf>,
}

impl Environment {
    /// Looks for everything, and opens each GPU.
    pub fn probe() -> Self {
        let unsigned = |(major, minor): (i32, i32)| (major as u32, minor as u32);
        let describe = |gpu: ferrolve_cuda::Properties| GpuInfo {
            ordinal: gpu.ordinal,
            name: gpu.name,
            capability: unsigned(gpu.capability),
            memory: gpu.memory as u64,
            device: Device::cuda(gpu.ordinal),
        };
        let gpus = ferrolve_cuda::gpus();
        Self {
            threads: Cpu.threads(),
            memory: ferrolve_core::memory::available(),
            driver: gpus.clone().and_then(|_| ferrolve_cuda::driver_version()).map(unsigned),
            nvrtc: Nvrtc::get()
                .map(|nvrtc| NvrtcInfo { version: unsigned(nvrtc.version), path: nvrtc.path.clone() }),
            gpus: gpus.unwrap_or_default().into_iter().map(describe).collect(),
            cache: ferrolve_cuda::cache_folder(),
        }
    }
}
