//! What a storage offers to a product: the sums of a tile of rows, and what each tile costs.

use std::ops::Range;

use pulp::Simd;

use crate::simd::Element;

/// The most rows in a tile.
pub const TILE: usize = 256;

/// Some consecutive rows, which one thread sums at one go.
pub struct Tile {
    /// How many tiles come before it.
    pub index: usize,
    pub rows: Range<usize>,
}

/// Tiles of [`TILE`] rows, but for the last.
pub fn even_tiles(rows: usize) -> impl ExactSizeIterator<Item = Tile> {
    (0..rows.div_ceil(TILE))
        .map(move |index| Tile { index, rows: index * TILE..rows.min((index + 1) * TILE) })
}

/// The work in a tile, beside its share of x and y.
pub struct Load {
    pub rows: usize,
    /// Multiplications, padding included.
    pub terms: usize,
    /// Read from the storage.
    pub bytes: usize,
}

/// A storage, and the way to multiply by it.
pub trait Kernel<T: Element>: Send + Sync + 'static {
    /// Its tiles, from the first row to the last.
    fn loads(&self) -> Vec<Load>;

    /// Puts the tile's rows of A x at the start of `sums`, and may overwrite the rest. It must be inlined,
    /// to be compiled for the instructions that `simd` stands for.
    ///
    /// # Safety
    /// `x` must have an element for each column.
    unsafe fn sum<S: Simd>(&self, simd: S, tile: Tile, x: &[T], sums: &mut [T; TILE]);
}
