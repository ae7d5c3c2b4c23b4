//! Creating a GPU's stream-ordered memory pool.

use std::ptr;

use cudarc::driver::sys;
use ferrolve_core::Result;

use crate::driver::{Checked, Properties};

/// The pool keeps one part in this many of the GPU's memory for reuse. Mapping memory afresh takes
/// longer than factoring what it holds, but other libraries in the process need the rest.
const KEPT_SHARE: u64 = 8;

pub(crate) fn create_pool(gpu: &Properties) -> Result<sys::CUmemoryPool> {
    let properties = sys::CUmemPoolProps {
        allocType: sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED,
        handleTypes: sys::CUmemAllocationHandleType::CU_MEM_HANDLE_TYPE_NONE,
        location: sys::CUmemLocation {
            type_: sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE,
            id: gpu.handle,
        },
        win32SecurityAttributes: ptr::null_mut(),
        maxSize: 0,
        usage: 0,
        reserved: [0; _],
    };
    let (mut pool, mut kept) = (ptr::null_mut(), gpu.memory as u64 / KEPT_SHARE);
    let threshold = sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
    // Left to itself, the pool makes one stream wait for another in order to reuse its memory.
    let (waits, mut never) =
        (sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES, 0i32);
    // SAFETY: the pointers are to live locals, of the types that the attributes have.
    unsafe {
        sys::cuMemPoolCreate(&mut pool, &properties).doing("creating a memory pool")?;
        sys::cuMemPoolSetAttribute(pool, threshold, (&raw mut kept).cast())
            .doing("creating a memory pool")?;
        sys::cuMemPoolSetAttribute(pool, waits, (&raw mut never).cast()).doing("creating a memory pool")?;
    }
    Ok(pool)
}
