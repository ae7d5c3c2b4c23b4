//! The ways in which a GPU can factor a matrix that is in host memory.

use std::fmt::{self, Display};
use std::str::FromStr;

use crate::{Error, Result};

/// How a GPU goes about a matrix that is in host memory. All give a factor of the same accuracy,
/// except that only the recursive one has a use for [`Precision::Half`](crate::Precision::Half).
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
