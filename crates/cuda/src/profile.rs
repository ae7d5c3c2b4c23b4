//! Block sizes and crossovers, as measured on an H100.

use ferrolve_core::Dtype;

use crate::catalog::tile;

/// The numbers that tune one GPU.
#[derive(Clone, Copy, Debug)]
pub struct Profile {
    /// The most tile columns in one Cholesky panel, if not the measured default.
    pub panel_tiles: Option<usize>,
    /// Tile columns that an update works on side by side, sharing their operands in L2.
    pub band: usize,
    /// The most tile columns that one update sums before it subtracts. Rounding error grows with the sum's
    /// length, and blocks that run long drift apart and stop sharing L2.
    pub deepest_sum: usize,
    /// Up to this many right-hand sides go through the vector kernels, each reading the triangle again.
    pub most_vectors: usize,
}

impl Default for Profile {
    fn default() -> Self {
        Self { panel_tiles: None, band: 6, deepest_sum: 64, most_vectors: 4 }
    }
}

impl Profile {
    /// A wider panel hides more of the chain of pivots, but its tiles read their rows from memory
    /// rather than from L2. Up to `ONE_PANEL` tile columns the chain matters more.
    pub(crate) fn panel_tiles(&self, dtype: Dtype, tiles: usize) -> usize {
        const ONE_PANEL: usize = 96;
        const PANEL_COLUMNS: usize = 4096;
        let measured = if tiles <= ONE_PANEL { tiles } else { PANEL_COLUMNS / tile(dtype) };
        self.panel_tiles.unwrap_or(measured).max(1)
    }
}
