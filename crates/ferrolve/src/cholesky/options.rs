//! How to factor.

use crate::{Precision, Schedule, Triangle};

/// How to factor. The default reads the lower triangle, at full precision, and checks only the pivots.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct CholeskyOptions {
    pub(super) triangle: Triangle,
    pub(super) precision: Precision,
    pub(super) checked: bool,
    pub(super) jitter: bool,
    pub(super) schedule: Option<Schedule>,
    pub(super) block_size: Option<usize>,
    pub(super) gpu_memory: Option<usize>,
}

impl CholeskyOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The triangle that is read. In place it becomes L, or U = Lᴴ, and the other is not touched.
    pub fn triangle(self, triangle: Triangle) -> Self {
        Self { triangle, ..self }
    }

    /// How accurate the factor has to be.
    pub fn precision(self, precision: Precision) -> Self {
        Self { precision, ..self }
    }

    /// Also refuses a matrix whose other triangle disagrees, and puts the condition, with any warning,
    /// in the report. Both allocate memory on the GPU, and wait for it.
    pub fn checked(self) -> Self {
        Self { checked: true, ..self }
    }

    /// If the matrix is not positive definite, factors A + δ I instead, and puts δ in
    /// [`Report::jitter`](crate::Report::jitter). δ grows tenfold from 10⁻¹² of the mean diagonal entry, or
    /// 10⁻⁶ in single precision, up to 10⁻². This copies the matrix and waits for the GPU, even in place.
    ///
    /// ```
    /// use ferrolve::{CholeskyOptions, Device};
    ///
    /// let factor = Device::auto().cholesky_with(&[[1.0, 1.0], [1.0, 1.0]], &CholeskyOptions::new().jitter())?;
    /// assert_eq!(factor.report().jitter, 1e-12);
    /// # Ok::<(), ferrolve::Error>(())
    /// ```
    pub fn jitter(self) -> Self {
        Self { jitter: true, ..self }
    }

    /// The most GPU memory, in bytes, to use for a matrix that is in host memory. One that needs more is
    /// factored [out of core](Schedule::OutOfCore), as is one that finds too little free.
    pub fn gpu_memory(self, bytes: usize) -> Self {
        Self { gpu_memory: Some(bytes), ..self }
    }

    /// How a GPU is to go about a matrix that is in host memory. Other work has no use for it, and
    /// [`Report::schedule`](crate::Report::schedule) says what ran.
    pub fn schedule(self, schedule: Schedule) -> Self {
        Self { schedule: Some(schedule), ..self }
    }

    /// The columns of a panel, in every [`Schedule`] but the recursive one. Multiples of 128 are the fastest.
    /// Under a [memory budget](Self::gpu_memory) it is at most an eighth of the order that would fit.
    pub fn block_size(self, columns: usize) -> Self {
        Self { block_size: Some(columns), ..self }
    }
}
