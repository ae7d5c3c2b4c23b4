//! Views of GPU memory that someone else has allocated.

use ferrolve_core::{View, ViewMut};
use ferrolve_cuda::Gpu;

use crate::matrix::{Exclusive, Shared, layout};
use crate::{Device, Error, MatrixMut, MatrixRef, Result, Scalar};

/// The GPU that borrowed memory is on, once the address is one that kernels can use.
fn owner<T>(device: &Device, origin: *const T) -> Result<Gpu> {
    if !origin.addr().is_multiple_of(size_of::<T>()) {
        return Err(Error::invalid(format!(
            "the device address {origin:?} is not a multiple of the scalar's size"
        )));
    }
    device.gpu().ok_or_else(|| Error::invalid(format!("device memory needs a cuda device, not {device}")))
}

impl<T: Scalar> MatrixRef<'_, T> {
    /// Borrows GPU memory, with strides in elements as for [`from_strided`](Self::from_strided).
    ///
    /// [`Device::on_stream`] has an example.
    ///
    /// # Safety
    /// Every entry must lie in memory of `device`'s GPU. Writes to it must be ordered before, and its
    /// reuse after, the work that is queued through this view on `device`'s stream.
    pub unsafe fn from_device_ptr(
        device: &Device,
        origin: *const T,
        shape: (usize, usize),
        strides: (isize, isize),
    ) -> Result<Self> {
        // SAFETY: the caller vouches for the memory.
        Ok(Self(Shared::Cuda(owner(device, origin)?, unsafe {
            View::from_raw(origin, layout(shape, strides))
        })))
    }
}

impl<T: Scalar> MatrixMut<'_, T> {
    /// Borrows GPU memory, with strides in elements as for [`from_strided`](Self::from_strided).
    ///
    /// [`Device::on_stream`] has an example.
    ///
    /// # Safety
    /// Every entry must lie in memory of `device`'s GPU. Any other use of it must be ordered before or
    /// after the work that is queued through this view on `device`'s stream.
    pub unsafe fn from_device_ptr(
        device: &Device,
        origin: *mut T,
        shape: (usize, usize),
        strides: (isize, isize),
    ) -> Result<Self> {
        let layout = layout(shape, strides);
        layout.check_distinct()?;
        // SAFETY: the entries are distinct, and the caller vouches for the memory.
        Ok(Self(Exclusive::Cuda(owner(device, origin)?, unsafe { ViewMut::from_raw(origin, layout) })))
    }
}
