//! Device memory, from a stream-ordered pool of our own.

use std::marker::PhantomData;

use cudarc::driver::sys::{self, CUdeviceptr, CUresult};
use ferrolve_core::kernels::Buffer;
use ferrolve_core::memory::readable;
use ferrolve_core::{Error, ErrorKind, Layout, Order, Result, Scalar, View, ViewMut};

use crate::context::{Gpu, OnGpu};
use crate::driver::Checked;
use crate::loan::Piece;

/// Device memory that is freed, in stream order, when this drops.
#[derive(Debug)]
pub(crate) struct Allocation {
    gpu: Gpu,
    pub address: CUdeviceptr,
    /// If it is not the pool's.
    lent: Option<Piece>,
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if let (1.., None) = (self.address, &self.lent)
            && let Ok(_current) = self.gpu.enter()
        {
            // SAFETY: the address came from the pool, and everything that uses it is on this stream.
            let _ = unsafe { sys::cuMemFreeAsync(self.address, self.gpu.stream()) };
        }
    }
}

/// A contiguous matrix in device memory.
#[derive(Debug)]
pub struct DeviceMatrix<T> {
    pub(crate) memory: Allocation,
    layout: Layout,
    scalar: PhantomData<T>,
}

impl<T: Scalar> DeviceMatrix<T> {
    pub(crate) fn new(gpu: &Gpu, rows: usize, cols: usize, order: Order) -> Result<Self> {
        let memory = gpu.allocate_bytes(rows.saturating_mul(cols).saturating_mul(size_of::<T>()))?;
        Ok(Self { memory, layout: Layout::contiguous(rows, cols, order), scalar: PhantomData })
    }

    /// The GPU and stream that it was made on.
    pub fn gpu(&self) -> Gpu {
        self.memory.gpu
    }
}

impl<T: Scalar> Buffer<T, OnGpu> for DeviceMatrix<T> {
    fn view(&self) -> View<'_, T, OnGpu> {
        // SAFETY: the layout is contiguous over the allocation, which `self` owns.
        unsafe { View::from_raw(self.memory.address as *const T, self.layout) }
    }

    fn view_mut(&mut self) -> ViewMut<'_, T, OnGpu> {
        // SAFETY: as above.
        unsafe { ViewMut::from_raw(self.memory.address as *mut T, self.layout) }
    }
}

impl Gpu {
    pub(crate) fn allocate_bytes(&self, bytes: usize) -> Result<Allocation> {
        let mut address = 0;
        if bytes == 0 {
            return Ok(Allocation { gpu: *self, address, lent: None });
        }
        if let Some(piece) = Piece::take(self, bytes) {
            return Ok(Allocation { gpu: *self, address: piece.address(), lent: Some(piece) });
        }
        let _current = self.enter()?;
        // SAFETY: the pool and the stream are alive.
        self.insist(bytes, || unsafe {
            sys::cuMemAllocFromPoolAsync(&mut address, bytes, self.shared.pool, self.stream())
        })?;
        Ok(Allocation { gpu: *self, address, lent: None })
    }

    /// Asks for so many bytes, and if there is no room, again once the pool has given back what it keeps.
    pub(crate) fn insist(&self, bytes: usize, mut ask: impl FnMut() -> CUresult) -> Result<()> {
        let mut status =
            if bytes > self.properties().memory { CUresult::CUDA_ERROR_OUT_OF_MEMORY } else { ask() };
        if status == CUresult::CUDA_ERROR_OUT_OF_MEMORY && bytes <= self.properties().memory {
            self.release_memory()?;
            status = ask();
        }
        if status == CUresult::CUDA_ERROR_OUT_OF_MEMORY {
            let (needed, free) = (readable(bytes as u128), readable(self.free_memory()? as u128));
            return Err(Error::new(
                ErrorKind::OutOfMemory,
                format!("{needed} is needed on {self:?}, and {free} is free"),
            ));
        }
        status.doing("allocating memory")
    }

    /// Device memory with every byte set to `byte`.
    pub(crate) fn allocate_filled(&self, bytes: usize, byte: u8) -> Result<Allocation> {
        let memory = self.allocate_bytes(bytes)?;
        self.fill(&memory, bytes, byte)?;
        Ok(memory)
    }

    pub(crate) fn fill(&self, memory: &Allocation, bytes: usize, byte: u8) -> Result<()> {
        // SAFETY: callers pass the size that they allocated.
        unsafe { self.fill_at(memory.address, bytes, byte) }
    }

    /// # Safety
    /// That many bytes must be writable at `address`.
    pub(crate) unsafe fn fill_at(&self, address: CUdeviceptr, bytes: usize, byte: u8) -> Result<()> {
        if bytes == 0 {
            return Ok(());
        }
        let _current = self.enter()?;
        // SAFETY: the caller's promise.
        unsafe { sys::cuMemsetD8Async(address, byte, bytes, self.stream()) }.doing("clearing memory")
    }

    /// Waits for the stream, and reads `values` from device memory.
    ///
    /// # Safety
    /// That many values must be readable at `address`.
    pub(crate) unsafe fn read<V: bytemuck::Pod>(&self, address: CUdeviceptr, values: &mut [V]) -> Result<()> {
        let _current = self.enter()?;
        // SAFETY: the caller vouches for the source, and the copy is over before `values` is given back.
        unsafe {
            sys::cuMemcpyDtoHAsync_v2(values.as_mut_ptr().cast(), address, size_of_val(values), self.stream())
        }
        .doing("reading a result")?;
        self.synchronize()
    }

    /// The bytes of device memory that nobody holds.
    pub fn free_memory(&self) -> Result<usize> {
        let _current = self.enter()?;
        Ok(cudarc::driver::result::mem_get_info().doing("asking for free memory")?.0)
    }

    /// Waits for the stream, and hands the pool's unused memory back to the driver.
    pub fn release_memory(&self) -> Result<()> {
        self.synchronize()?;
        // SAFETY: the pool is alive, and trimming leaves what is in use.
        unsafe { sys::cuMemPoolTrimTo(self.shared.pool, 0) }.doing("releasing memory")
    }
}
