//! The pinned host memory that transfers pass through.

use std::ptr;

use cudarc::driver::sys;
use ferrolve_core::Result;

use crate::driver::Checked;

pub(crate) const SLOT_BYTES: usize = 16 << 20;

/// Pinned memory, and the event that follows its last transfer.
pub(crate) struct Slot {
    pub memory: *mut u8,
    pub idle: sys::CUevent,
}

/// The two slots that one transfer alternates between, and the stream that used them last.
pub(crate) struct Staging {
    pub slots: [Slot; 2],
    pub stream: usize,
}

impl Slot {
    pub fn new() -> Result<Self> {
        let (mut memory, mut idle) = (ptr::null_mut(), ptr::null_mut());
        // SAFETY: the pointers are to live locals, and the new memory has the size that is cleared.
        unsafe {
            sys::cuEventCreate(&mut idle, sys::CUevent_flags::CU_EVENT_DISABLE_TIMING as u32)
                .doing("creating an event")?;
            sys::cuMemHostAlloc(&mut memory, SLOT_BYTES, 0).doing("pinning host memory")?;
            memory.cast::<u8>().write_bytes(0, SLOT_BYTES);
        }
        Ok(Self { memory: memory.cast(), idle })
    }

    pub fn is_idle(&self) -> bool {
        // SAFETY: the event is alive.
        unsafe { sys::cuEventQuery(self.idle) == sys::CUresult::CUDA_SUCCESS }
    }
}
