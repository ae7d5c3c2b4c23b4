//! Device memory through which the blocks of one launch hand results on.

use ferrolve_core::{Dtype, Result};

use crate::context::Gpu;
use crate::memory::Allocation;

/// Memory for `common/relay.cuh`: a ticket, and then scalars.
pub struct Relay {
    memory: Allocation,
    bytes: usize,
}

impl Relay {
    /// What comes before the scalars: a line of L2, so that interleaved items straddle none.
    pub const HEAD_BYTES: usize = 128;

    /// One in which nothing has been sent yet.
    pub fn new(gpu: &Gpu, dtype: Dtype, scalars: usize) -> Result<Self> {
        let bytes = scalars.saturating_mul(dtype.bytes()).saturating_add(Self::HEAD_BYTES);
        Ok(Self { memory: gpu.allocate_filled(bytes, 0xff)?, bytes })
    }

    pub fn reset(&self, gpu: &Gpu) -> Result<()> {
        gpu.fill(&self.memory, self.bytes, 0xff)
    }

    pub fn ticket(&self) -> u64 {
        self.memory.address
    }

    pub fn scalars(&self) -> u64 {
        self.memory.address + Self::HEAD_BYTES as u64
    }
}
