//! Scratch memory that the caller controls.

use std::ffi::c_void;

use ferrolve_core::kernels::Backend;

use crate::matrix::Storage;
use crate::{Device, Matrix, MatrixMut, Order, Result};

/// Scratch memory on a GPU, lent to in-place operations so that they allocate nothing. The CPU needs
/// none, and ignores it.
///
/// [`Device::cholesky_in_place`] has an example.
#[derive(Debug)]
pub struct Workspace(Memory);

/// One column of `f64`, which is aligned for anything that kernels keep in it.
#[derive(Debug)]
enum Memory {
    Owned(Matrix<f64>),
    Borrowed(MatrixMut<'static, f64>),
}

impl Workspace {
    /// Allocates `bytes` on the device.
    pub fn new(device: &Device, bytes: usize) -> Result<Self> {
        Ok(Self(Memory::Owned(match device.memory().gpu() {
            Some(gpu) => Matrix(Storage::Cuda(gpu.allocate(
                bytes.div_ceil(size_of::<f64>()),
                1,
                Order::ColumnMajor,
            )?)),
            None => Matrix::zeros(0, 1)?,
        })))
    }

    /// Borrows `bytes` of GPU memory at an address that is a multiple of 8.
    ///
    /// [`Device::on_stream`] has an example.
    ///
    /// # Safety
    /// The memory must be of `device`'s GPU, and be left alone until the workspace has dropped and the
    /// work that was queued with it is over.
    pub unsafe fn from_device_ptr(device: &Device, address: *mut c_void, bytes: usize) -> Result<Self> {
        // SAFETY: the caller vouches for the memory.
        let column = unsafe {
            MatrixMut::from_device_ptr(device, address.cast(), (bytes / size_of::<f64>(), 1), (1, 0))
        };
        Ok(Self(Memory::Borrowed(column?)))
    }

    pub(crate) fn view_mut(&mut self) -> MatrixMut<'_, f64> {
        match &mut self.0 {
            Memory::Owned(matrix) => matrix.view_mut(),
            Memory::Borrowed(view) => view.view_mut(),
        }
    }
}
