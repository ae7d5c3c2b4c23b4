//! The shape of a thread block, which most kernels share.

use ferrolve_core::Dtype;

/// Threads of a block that compute.
pub const WORKERS: usize = 256;

/// The side of a tile. To the tensor cores, a complex row is two real ones.
pub const fn tile(dtype: Dtype) -> usize {
    if dtype.is_complex() { 64 } else { 128 }
}
