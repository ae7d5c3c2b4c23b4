//! What this CPU is, as far as choosing a format cares.

use std::sync::LazyLock;

use ferrolve_core::kernels::Hardware;
use sysinfo::{CpuRefreshKind, System};

/// Bytes a second that one core draws from memory, and that all do, on a typical machine.
const CORE_BANDWIDTH: f64 = 25e9;
const SOCKET_BANDWIDTH: f64 = 200e9;
/// Assumed where the system does not say.
const USUAL_CACHE: usize = 16 << 20;

pub fn describe(variants: usize) -> Hardware {
    static NAME: LazyLock<String> = LazyLock::new(|| brand().unwrap_or(std::env::consts::ARCH.into()));
    Hardware {
        name: NAME.clone(),
        is_gpu: false,
        cache_bytes: cache_bytes(),
        bandwidth: SOCKET_BANDWIDTH.min(CORE_BANDWIDTH * rayon::current_num_threads() as f64),
        latency: 1e-7,
        compile_seconds: 0.0,
        variants,
    }
}

fn brand() -> Option<String> {
    let mut system = System::new().ok()?;
    system.refresh_cpu_list(CpuRefreshKind::nothing());
    Some(system.cpus().first()?.brand().trim().to_owned()).filter(|brand| !brand.is_empty())
}

/// The size of the last cache.
pub fn cache_bytes() -> usize {
    static BYTES: LazyLock<usize> = LazyLock::new(|| {
        let kibibytes = |index: usize| {
            let size =
                std::fs::read_to_string(format!("/sys/devices/system/cpu/cpu0/cache/index{index}/size"));
            size.ok()?.trim().strip_suffix('K')?.parse::<usize>().ok()
        };
        (0..).map_while(kibibytes).max().map_or(USUAL_CACHE, |size| size << 10)
    });
    *BYTES
}
