//! The GPU as a peer sees it: the driver's own memory, on the default stream.

use std::sync::Arc;

use cudarc::driver::{CudaContext, CudaSlice, CudaStream, DevicePtr, result};
use ferrolve::{Device, MatrixMut, Scalar};

use crate::Result;
use crate::library::Vendor;
use crate::timing::seconds;

/// The default stream, which both sides use.
pub struct Card {
    stream: Arc<CudaStream>,
    pub vendor: Vendor,
}

/// Memory of the driver's own.
pub struct Memory {
    _owner: CudaSlice<u8>,
    pub address: u64,
    pub bytes: usize,
}

impl Card {
    pub fn open() -> Result<Self> {
        // This explains a missing driver, which cudarc would panic on.
        Device::cuda(0)?;
        let context = CudaContext::new(0)?;
        // SAFETY: there is only one stream, so buffers need no events to order their use.
        unsafe { context.disable_event_tracking() };
        Ok(Self { stream: context.default_stream(), vendor: Vendor::open()? })
    }

    pub fn allocate(&self, bytes: usize) -> Result<Memory> {
        let owner = self.stream.alloc_zeros(bytes.max(1))?;
        let address = owner.device_ptr(&self.stream).0;
        Ok(Memory { _owner: owner, address, bytes })
    }

    pub fn read<V: bytemuck::Pod>(&self, memory: &Memory, len: usize) -> Result<Vec<V>> {
        let mut values = vec![V::zeroed(); len];
        assert!(size_of_val(&*values) <= memory.bytes);
        // SAFETY: the memory holds that many.
        unsafe { result::memcpy_dtoh_sync(&mut values, memory.address) }?;
        Ok(values)
    }

    pub fn write<V: bytemuck::Pod>(&self, memory: &Memory, values: &[V]) -> Result<()> {
        assert!(size_of_val(values) <= memory.bytes);
        // SAFETY: as above.
        Ok(unsafe { result::memcpy_htod_sync(memory.address, values) }?)
    }

    pub fn upload<V: bytemuck::Pod>(&self, values: &[V]) -> Result<Memory> {
        let memory = self.allocate(size_of_val(values))?;
        self.write(&memory, values).map(|()| memory)
    }

    /// The seconds from an idle GPU until it is idle again.
    pub fn seconds(&self, work: impl FnOnce() -> Result<()>) -> Result<f64> {
        self.stream.synchronize()?;
        seconds(|| work().and_then(|()| Ok(self.stream.synchronize()?)))
    }
}

impl Memory {
    /// All of it, as a column-major matrix with this many rows.
    pub fn matrix<T: Scalar>(&mut self, device: &Device, rows: usize) -> Result<MatrixMut<'_, T>> {
        let shape = (rows, self.bytes / size_of::<T>() / rows);
        // SAFETY: the memory holds that many columns, and stays borrowed.
        Ok(unsafe { MatrixMut::from_device_ptr(device, self.address as *mut T, shape, (1, rows as isize)) }?)
    }
}
