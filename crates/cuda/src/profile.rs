//! Block sizes and crossovers, as measured on an H100.

use ferrolve_core::Dtype;

use crate::catalog::Operands;

/// The numbers that tune one GPU.
#[derive(Clone, Copy, Debug)]
pub struct Profile {
    /// The most tile columns in one Cholesky panel, if not the measured default.
    pub panel_tiles: Option<usize>,
    /// Tile columns that an update works on side by side, sharing their operands in L2.
    pub band: usize,
    /// Up to this many right-hand sides go through the vector kernels, each reading the triangle again.
    pub most_vectors: usize,
}

impl Default for Profile {
    fn default() -> Self {
        Self { panel_tiles: None, band: 8, most_vectors: 4 }
    }
}

impl Profile {
    /// A wider panel hides more of the chain of pivots, but its tiles read their rows from memory
    /// rather than from L2.
    pub(crate) fn panel_tiles(&self, _dtype: Dtype, _operands: Operands, _tiles: usize) -> usize {
        self.panel_tiles.unwrap_or(32).max(1)
    }
}
