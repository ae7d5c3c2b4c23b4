//! What every format on a GPU does, and the vectors that it does it to.

use ferrolve_core::{Result, Scalar};

use crate::context::Gpu;
use crate::launch::Argument;

/// The twin of `Vectors` in `spmv/product.cuh`. The padding covers the twin's, whatever `T`'s alignment.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Vectors<T> {
    pub alpha: T,
    beta: T,
    pub x: u64,
    pub y: u64,
    reads_y: i32,
    _padding: [i32; 3],
}

impl<T> Argument for Vectors<T> {}

impl<T: Scalar> Vectors<T> {
    pub fn new(alpha: T, x: u64, beta: T, y: u64) -> Self {
        Self { alpha, beta, x, y, reads_y: (beta != T::default()).into(), _padding: [0; 3] }
    }
}

/// A matrix in device memory, with its kernels.
pub(super) trait Launch<T>: Send + Sync {
    /// Queues the product on `gpu`'s stream.
    ///
    /// # Safety
    /// The vectors must have the matrix's lengths, and y be exclusive. No other launch of this matrix may
    /// run at the same time on another stream.
    unsafe fn launch(&self, gpu: &Gpu, vectors: Vectors<T>) -> Result<()>;

    /// The same for y = A x, and xᴴ y and yᴴ y at `dots`. With `None` it cannot, and did nothing.
    ///
    /// # Safety
    /// Likewise, and the matrix must be square, and two `c64` writable at `dots`.
    unsafe fn launch_with_dots(&self, _gpu: &Gpu, _vectors: Vectors<T>, _dots: u64) -> Option<Result<()>> {
        None
    }
}
