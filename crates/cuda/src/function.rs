//! A kernel that has been loaded.

use cudarc::driver::sys;

/// A loaded kernel. Its module is never unloaded.
#[derive(Clone, Copy)]
pub(crate) struct Function {
    pub handle: sys::CUfunction,
    pub threads: u32,
    pub shared_bytes: u32,
    pub starts_early: bool,
    pub is_cooperative: bool,
}

impl Function {
    /// The same, launched with fewer threads and less shared memory than it may have.
    pub fn shaped(self, threads: usize, shared_bytes: usize) -> Self {
        assert!(threads <= self.threads as usize && shared_bytes <= self.shared_bytes as usize);
        Self { threads: threads as u32, shared_bytes: shared_bytes as u32, ..self }
    }
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Function {}

// SAFETY: as above.
unsafe impl Sync for Function {}
