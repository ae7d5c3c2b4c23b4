//! How to factor.

use std::fmt::{self, Display};
use std::str::FromStr;

use crate::{Error, Precision, Result, Triangle};

/// How a GPU goes about a matrix that is in host memory. All give a factor of the same accuracy,
/// except that only the recursive one has a use for [`Precision::Half`].
///
/// The last four are the classic blocked programs, which are here to be compared with. They parse from, and
/// print as, their names in lower case with hyphens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Schedule {
    /// Uploads the triangle, and factors it by recursion. The default below order 8192, and for `Half`.
    Recursive,
    /// Factors panel by panel, while the next one arrives and the last one leaves. The default otherwise.
    Streamed,
    /// The same a slab of columns at a time, for a matrix that does not fit. The factor stays on the host.
    OutOfCore,
    /// Left-looking. The CPU factors each diagonal block while the GPU updates the rows below, as in MAGMA.
    LeftLookingCpuDiagonal,
    /// Right-looking. The CPU factors the next panel while the GPU updates the rest, after Volkov and Demmel.
    LookAheadCpuPanel,
    /// Right-looking. The GPU waits while the CPU factors each diagonal block.
    RightLookingCpuDiagonal,
    /// Right-looking, all on the GPU.
    RightLooking,
}

impl Schedule {
    const NAMES: [(Self, &str); 7] = [
        (Self::Recursive, "recursive"),
        (Self::Streamed, "streamed"),
        (Self::OutOfCore, "out-of-core"),
        (Self::LeftLookingCpuDiagonal, "left-looking-cpu-diagonal"),
        (Self::LookAheadCpuPanel, "look-ahead-cpu-panel"),
        (Self::RightLookingCpuDiagonal, "right-looking-cpu-diagonal"),
        (Self::RightLooking, "right-looking"),
    ];

    /// Every schedule.
    pub fn all() -> impl Iterator<Item = Self> {
        Self::NAMES.into_iter().map(|(schedule, _)| schedule)
    }
}

impl Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(Self::NAMES[*self as usize].1)
    }
}

impl FromStr for Schedule {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let known = Self::NAMES.into_iter().find(|(_, known)| known.eq_ignore_ascii_case(name));
        known.map(|(schedule, _)| schedule).ok_or_else(|| {
            Error::invalid(format!(
                "`{name}` is not a schedule; use {}",
                Self::NAMES.map(|(_, name)| name).join(", ")
            ))
        })
    }
}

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
