//! The twin of a product's kernel that also sums xᴴ y and yᴴ y.

use std::sync::OnceLock;

use ferrolve_core::{Result, c64};

use crate::catalog::Kernel;
use crate::context::Gpu;
use crate::function::Function;
use crate::memory::Allocation;

/// It is loaded on first use, since most matrices are only multiplied by.
pub(super) struct Summing {
    kernel: Kernel,
    codelets: String,
    blocks: usize,
    ready: OnceLock<(Function, Allocation)>,
}

impl Summing {
    /// There is none for a matrix with no rows, since no block would write the sum.
    pub fn new(kernel: Kernel, codelets: String, blocks: usize) -> Option<Self> {
        (blocks > 0).then(|| Self { kernel, codelets, blocks, ready: OnceLock::new() })
    }

    /// The kernel, and the address where its blocks send their sums. Launches on one stream take turns with that.
    pub fn get(&self, gpu: &Gpu) -> Result<(Function, u64)> {
        let (function, mail) = match self.ready.get() {
            Some(ready) => ready,
            None => {
                let function = gpu.function(self.kernel, &self.codelets)?;
                let mail = gpu.allocate_filled(self.blocks * size_of::<[c64; 2]>(), 0)?;
                self.ready.get_or_init(|| (function, mail))
            }
        };
        Ok((*function, mail.address))
    }
}
