//! The catalog's entries for `kernels/eigen`.

use ferrolve_core::Dtype;

use crate::catalog::{WORKERS, tile};

/// The lanes of `bisect.cu` that share an eigenvalue.
pub const BISECTING_LANES: usize = 8;
/// The columns that one thread of `merge.cu` writes.
pub const MERGE_RUN: usize = 16;
/// The shared memory of `items.cu` that does not grow with the order.
pub const ITEM_HEAD_BYTES: usize = 272;

/// The subdiagonals that `chase.cu` takes.
pub const fn band(dtype: Dtype) -> usize {
    tile(dtype) / 2
}

/// A kernel of the eigensolvers, named as its file is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Spectral {
    Bisect,
    Chase,
    Items,
    Jacobi,
    Merge,
    MultiplyOut,
    Secular,
}

impl Spectral {
    /// Those that exist in a type.
    pub fn all(dtype: Dtype) -> impl Iterator<Item = Self> {
        [Self::Chase, Self::Items, Self::Jacobi, Self::MultiplyOut]
            .into_iter()
            .chain((!dtype.is_complex()).then_some(Self::Merge))
            .chain([Self::Bisect, Self::Secular].into_iter().filter(move |_| dtype == Dtype::F64))
    }

    pub fn file(self) -> &'static str {
        match self {
            Self::Bisect => "eigen/bisect.cu",
            Self::Chase => "eigen/chase.cu",
            Self::Items => "eigen/items.cu",
            Self::Jacobi => "eigen/jacobi.cu",
            Self::Merge => "eigen/merge.cu",
            Self::MultiplyOut => "eigen/multiply_out.cu",
            Self::Secular => "eigen/secular.cu",
        }
    }

    /// The threads of a block, or the most if a launch chooses.
    pub fn workers(self) -> usize {
        match self {
            Self::MultiplyOut => WORKERS / 2,
            Self::Items => 2 * WORKERS,
            _ => WORKERS,
        }
    }

    pub fn constants(self, dtype: Dtype) -> Vec<(&'static str, usize)> {
        match self {
            Self::Bisect => vec![("LANES", BISECTING_LANES)],
            Self::Chase | Self::MultiplyOut => vec![("BAND", band(dtype))],
            // Small items of f32 are otherwise limited by their registers.
            Self::Items => {
                vec![("HEAD_BYTES", ITEM_HEAD_BYTES), ("RESIDENT", 1 + usize::from(dtype == Dtype::F32))]
            }
            Self::Merge => vec![("RUN", MERGE_RUN)],
            Self::Jacobi | Self::Secular => Vec::new(),
        }
    }
}
