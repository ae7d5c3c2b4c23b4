//! What can be asked of the one-shot solve.

use crate::{Method, Precision, Refine, Triangle};

/// How to solve. By default the whole matrix is read, and the method is chosen from it.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct SolveOptions {
    pub(crate) method: Option<Method>,
    pub(crate) triangle: Option<Triangle>,
    pub(super) precision: Precision,
    pub(crate) always_condition: bool,
    pub(crate) refine: Refine,
    pub(crate) jitter: bool,
    pub(super) gpu_memory: Option<usize>,
}

impl SolveOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Insists on one method.
    pub fn method(self, method: Method) -> Self {
        Self { method: Some(method), ..self }
    }

    /// Says that the matrix is Hermitian, and that only this triangle is to be read.
    pub fn triangle(self, triangle: Triangle) -> Self {
        Self { triangle: Some(triangle), ..self }
    }

    /// How accurate the solution has to be.
    pub fn precision(self, precision: Precision) -> Self {
        Self { precision, ..self }
    }

    /// Estimates the condition even when a cheap bound on it gives no cause to.
    pub fn condition(self) -> Self {
        Self { always_condition: true, ..self }
    }

    /// Whether a double-precision system is solved by refinement from a cheaper factor.
    ///
    /// ```
    /// use ferrolve::{Device, Refine, SolveOptions};
    ///
    /// let options = SolveOptions::new().refine(Refine::Always);
    /// let solution = Device::auto().solve_with(&[[4.0, 2.0], [2.0, 10.0]], &[8.0, 22.0], &options)?;
    /// assert!(solution.report.refinement.is_some() && solution.report.backward_error.unwrap() < 2e-16);
    /// # Ok::<(), ferrolve::Error>(())
    /// ```
    pub fn refine(self, refine: Refine) -> Self {
        Self { refine, ..self }
    }

    /// If the matrix is not positive definite, solves with A + δ I instead, as
    /// [`CholeskyOptions::jitter`](crate::CholeskyOptions::jitter) describes. The method is then Cholesky.
    pub fn jitter(self) -> Self {
        Self { jitter: true, ..self }
    }

    /// The most GPU memory, in bytes, to use for a system that is in host memory. If it needs more, or finds
    /// too little free, the GPU only factors, and the CPU solves and checks.
    pub fn gpu_memory(self, bytes: usize) -> Self {
        Self { gpu_memory: Some(bytes), ..self }
    }
}
