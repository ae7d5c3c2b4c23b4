//! The entries on no stored diagonal, which are added to a tile's sums while those are in cache.

use std::ops::Range;

use ferrolve_core::memory::prefetch;
use ferrolve_core::{Csr, Remainder, Result, Segments};

use super::kernel::{TILE, Tile};
use super::rows::dot;
use crate::simd::Element;

/// The most elements of x that are asked for ahead of a tile.
const MOST_PREFETCHED: usize = 64;

pub struct Scatter<T> {
    remainder: Remainder<T>,
    /// Where each tile starts among the remainder's rows, and where the last ends.
    starts: Vec<u32>,
}

impl<T: Element> Scatter<T> {
    pub fn new(a: &Csr<T>, segments: &Segments) -> Result<Self> {
        let remainder = segments.remainder(a)?;
        let start = |tile| remainder.rows.partition_point(|&row| (row as usize) < tile * TILE) as u32;
        Ok(Self { starts: (0..=a.rows().div_ceil(TILE)).map(start).collect(), remainder })
    }

    #[inline(always)]
    fn rows(&self, tile: &Tile) -> Range<usize> {
        self.starts[tile.index] as usize..self.starts[tile.index + 1] as usize
    }

    /// The columns of a tile's entries.
    #[inline(always)]
    pub fn columns(&self, tile: &Tile) -> &[u32] {
        let (rows, entries) = (self.rows(tile), &self.remainder.entries);
        &entries.columns()[entries.row_offsets()[rows.start]..entries.row_offsets()[rows.end]]
    }

    /// Scatter points miss the cache. Asked for now, they arrive while the diagonals are summed.
    #[inline(always)]
    pub fn prefetch(&self, tile: &Tile, x: &[T]) {
        for &col in self.columns(tile).iter().take(MOST_PREFETCHED) {
            prefetch(x.as_ptr().wrapping_add(col as usize));
        }
    }

    /// # Safety
    /// `x` must have an element for each column.
    #[inline(always)]
    pub unsafe fn add(&self, tile: &Tile, x: &[T], sums: &mut [T; TILE]) {
        for at in self.rows(tile) {
            let (columns, values) = self.remainder.entries.row(at);
            // SAFETY: the columns come from a `Csr` as wide as the matrix, and so lie in x.
            sums[self.remainder.rows[at] as usize % TILE] += unsafe { dot(columns, values, x) };
        }
    }
}
