//! The catalog's entries for `kernels/fronts` and `kernels/refactor`.

use ferrolve_core::Dtype;

use super::WORKERS;

/// The most rows of a front that one warp of `assemble.cu` eliminates.
pub const TINY: usize = 32;
/// The most that one block does.
pub const SMALL: usize = 64;
/// The terms that a lane of `substitute.cu` asks for at once.
pub const TERMS: usize = 4;

/// The scalars that a block of `refactor.cu` has for its columns.
pub const fn column_room(dtype: Dtype) -> usize {
    (32 << 10) / dtype.bytes()
}

/// A kernel of the sparse direct solvers, named as its file is. `eliminate.cu` is listed with the tile kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sparse {
    Spread,
    Assemble,
    Sweep,
    Refactor,
    Substitute,
}

impl Sparse {
    pub const ALL: [Self; 5] = [Self::Spread, Self::Assemble, Self::Sweep, Self::Refactor, Self::Substitute];

    pub fn file(self) -> &'static str {
        match self {
            Self::Spread => "fronts/spread.cu",
            Self::Assemble => "fronts/assemble.cu",
            Self::Sweep => "fronts/sweep.cu",
            Self::Refactor => "refactor/refactor.cu",
            Self::Substitute => "refactor/substitute.cu",
        }
    }

    /// The warps of a block.
    pub const fn warps(self) -> usize {
        match self {
            Self::Sweep => 1,
            Self::Assemble => WORKERS / 64,
            Self::Spread | Self::Refactor | Self::Substitute => WORKERS / 32,
        }
    }

    pub fn constants(self, dtype: Dtype) -> Vec<(&'static str, usize)> {
        // As many blocks as share a multiprocessor's registers without spilling.
        let resident = ("RESIDENT", if dtype == Dtype::C64 { 16 } else { 28 } / self.warps());
        match self {
            Self::Assemble => vec![("TINY", TINY), ("SMALL", SMALL), resident],
            Self::Refactor => vec![("ROOM", column_room(dtype)), resident],
            Self::Substitute => vec![("BATCH", TERMS), resident],
            Self::Spread | Self::Sweep => Vec::new(),
        }
    }
}
