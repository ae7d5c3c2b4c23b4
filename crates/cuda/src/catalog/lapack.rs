//! The catalog's entries for `kernels/lapack`.

use ferrolve_core::Dtype;

/// One of those kernels, named as its file is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Chore {
    DivideBlocks,
    Locate,
    MoveItems,
    Outcomes,
    PermuteRows,
    ReadPivots,
    Restate,
    Unpivoted,
    WritePivots,
}

impl Chore {
    /// Those that exist in a type.
    pub fn all(dtype: Dtype) -> impl Iterator<Item = Self> {
        use Chore::*;
        [DivideBlocks, Locate, MoveItems, PermuteRows, Restate, Unpivoted, WritePivots]
            .into_iter()
            .chain([Outcomes, ReadPivots].into_iter().filter(move |_| dtype == Dtype::F64))
    }

    pub fn file(self) -> &'static str {
        match self {
            Self::DivideBlocks => "lapack/divide_blocks.cu",
            Self::Locate => "lapack/locate.cu",
            Self::MoveItems => "lapack/move_items.cu",
            Self::Outcomes => "lapack/outcomes.cu",
            Self::PermuteRows => "lapack/permute_rows.cu",
            Self::ReadPivots => "lapack/read_pivots.cu",
            Self::Restate => "lapack/restate.cu",
            Self::Unpivoted => "lapack/unpivoted.cu",
            Self::WritePivots => "lapack/write_pivots.cu",
        }
    }
}
