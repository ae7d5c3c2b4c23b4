//! The catalog's entries for `kernels/eigen`.

use ferrolve_core::Dtype;

use super::{WORKERS, tile};

/// The lanes of `bisect.cu` that share an eigenvalue.
pub const BISECTING_LANES: usize = 8;
/// The columns that one thread of `merge.cu` writes.
pub const MERGE_RUN: usize = 16;
/// The rotations that `iterate_items.cu` lists together, as a run.
pub const TURNS: usize = 4;
/// The sweeps that it allows for each eigenvalue.
pub const MOST_SWEEPS_EACH: usize = 30;
/// The side of the patches that a thread of `divide_items.cu` multiplies.
pub const PATCH: usize = 4;
/// Its shared memory for each row.
pub const ROW_BYTES: usize = 104;
/// Those that `wave.cuh` needs.
pub const WAVE_CONSTANTS: [(&str, usize); 2] = [("RUN", TURNS), ("PATCH", PATCH)];
/// The entries of a column that a lane of `reflect_items.cu` has.
pub const LANE_ROWS: usize = 16;
/// The largest order of a batch's items. A warp holds a column of one, and a block has a thread for each row.
pub const LARGEST_ITEM: usize = 32 * LANE_ROWS;
/// The rows that `jacobi.cu` keeps together.
pub const GROUP: usize = WORKERS.isqrt();

/// The columns that such a lane has.
pub const fn lane_cols(dtype: Dtype) -> usize {
    16 / dtype.bytes()
}

/// The subdiagonals that `chase.cu` takes.
pub const fn band(dtype: Dtype) -> usize {
    tile(dtype) / 2
}

/// A kernel of the eigensolvers, named as its file is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Spectral {
    Bisect,
    Chase,
    DivideItems,
    IterateItems,
    Jacobi,
    Merge,
    MultiplyOut,
    ReduceItems,
    ReflectItems,
    RotateItems,
    Secular,
}

impl Spectral {
    /// Those that exist in a type.
    pub fn all(dtype: Dtype) -> impl Iterator<Item = Self> {
        [
            Self::Chase,
            Self::Jacobi,
            Self::MultiplyOut,
            Self::ReduceItems,
            Self::ReflectItems,
            Self::RotateItems,
        ]
        .into_iter()
        .chain(
            [Self::DivideItems, Self::IterateItems, Self::Merge]
                .into_iter()
                .filter(move |_| !dtype.is_complex()),
        )
        .chain([Self::Bisect, Self::Secular].into_iter().filter(move |_| dtype == Dtype::F64))
    }

    pub fn file(self) -> &'static str {
        match self {
            Self::Bisect => "eigen/bisect.cu",
            Self::Chase => "eigen/chase.cu",
            Self::DivideItems => "eigen/divide_items.cu",
            Self::IterateItems => "eigen/iterate_items.cu",
            Self::Jacobi => "eigen/jacobi.cu",
            Self::Merge => "eigen/merge.cu",
            Self::MultiplyOut => "eigen/multiply_out.cu",
            Self::ReduceItems => "eigen/reduce_items.cu",
            Self::ReflectItems => "eigen/reflect_items.cu",
            Self::RotateItems => "eigen/rotate_items.cu",
            Self::Secular => "eigen/secular.cu",
        }
    }

    /// Whether a launch chooses its shared memory, up to all that there is.
    pub fn is_for_items(self) -> bool {
        matches!(self, Self::ReduceItems | Self::DivideItems | Self::IterateItems | Self::RotateItems)
    }

    /// The threads of a block, or the most if a launch chooses.
    pub fn workers(self) -> usize {
        match self {
            Self::MultiplyOut | Self::ReflectItems => WORKERS / 2,
            Self::ReduceItems | Self::DivideItems => LARGEST_ITEM,
            Self::IterateItems | Self::RotateItems => 32,
            _ => WORKERS,
        }
    }

    pub fn constants(self, dtype: Dtype) -> Vec<(&'static str, usize)> {
        let of_wave = |own: &[(&'static str, usize)]| [&WAVE_CONSTANTS, own].concat();
        match self {
            Self::Bisect => vec![("LANES", BISECTING_LANES)],
            Self::Chase | Self::MultiplyOut => vec![("BAND", band(dtype))],
            // Small items of f32 are otherwise limited by their registers.
            Self::ReduceItems => of_wave(&[("RESIDENT", 1 + usize::from(dtype == Dtype::F32))]),
            Self::IterateItems => of_wave(&[("MOST_SWEEPS_EACH", MOST_SWEEPS_EACH)]),
            Self::RotateItems => of_wave(&[]),
            Self::DivideItems => of_wave(&[("ROW_BYTES", ROW_BYTES)]),
            Self::ReflectItems => of_wave(&[("ROWS", LANE_ROWS), ("COLS", lane_cols(dtype))]),
            Self::Jacobi => vec![("GROUP", GROUP)],
            Self::Merge => vec![("RUN", MERGE_RUN)],
            Self::Secular => Vec::new(),
        }
    }
}
