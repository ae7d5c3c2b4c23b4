//! CSR, with its rows in their own order or sorted by length within each tile.
//!
//! Even rows are bound by memory: an index and a value for each entry. Uneven rows are bound by the branch
//! that ends each one, which sorting makes predictable.

use std::ops::Range;

use ferrolve_core::memory::prefetch;
use ferrolve_core::{Csr, Result};
use pulp::Simd;
use rayon::prelude::*;

use super::buffer::{Buffer, parts};
use super::kernel::{Kernel, Load, TILE, Tile};
use crate::simd::Element;

/// A tile takes no further row once it has this many entries, so that long rows can be shared out.
const TILE_ENTRIES: usize = 1 << 13;
/// Rows with more entries than this are summed in halves, which idle threads may take.
const LONGEST_PIECE: usize = 1 << 15;
/// How many entries ahead to prefetch.
const AHEAD: usize = 256;

/// Σ values[k] x[columns[k]], in an order that depends on the length alone.
///
/// # Safety
/// Each column must be an index of `x`.
#[inline(always)]
pub unsafe fn dot<T: Element>(columns: &[u32], values: &[T], x: &[T]) -> T {
    if columns.len() > LONGEST_PIECE {
        // SAFETY: the caller's promise.
        return unsafe { dot_in_halves(columns, values, x) };
    }
    // SAFETY: the caller's promise.
    let term = |col: u32, value: T| value * unsafe { *x.get_unchecked(col as usize) };
    let ((column_fours, columns), (value_fours, values)) =
        (columns.as_chunks::<4>(), values[..columns.len()].as_chunks::<4>());
    let mut sum = T::default();
    for (c, v) in column_fours.iter().zip(value_fours) {
        prefetch(v.as_ptr().wrapping_add(AHEAD));
        prefetch(c.as_ptr().wrapping_add(AHEAD));
        sum += (term(c[0], v[0]) + term(c[1], v[1])) + (term(c[2], v[2]) + term(c[3], v[3]));
    }
    columns.iter().zip(values).fold(sum, |sum, (&col, &value)| sum + term(col, value))
}

/// # Safety
/// As for [`dot`].
#[inline(never)]
unsafe fn dot_in_halves<T: Element>(columns: &[u32], values: &[T], x: &[T]) -> T {
    // SAFETY: the caller's promise holds for any part of the row.
    let part = |range: Range<usize>| unsafe { dot(&columns[range.clone()], &values[range], x) };
    let half = columns.len() / 2;
    let (left, right) = rayon::join(|| part(0..half), || part(half..columns.len()));
    left + right
}

/// The rows of each tile.
fn cut<T: Element>(a: &Csr<T>) -> Vec<Range<usize>> {
    let (offsets, mut tiles, mut first) = (a.row_offsets(), Vec::new(), 0);
    while first < a.rows() {
        let starts = &offsets[first..a.rows().min(first + TILE)];
        let end = first + starts.partition_point(|start| start - starts[0] < TILE_ENTRIES);
        tiles.push(first..end);
        first = end;
    }
    tiles
}

/// CSR as it came.
pub struct Rows<T> {
    lengths: Buffer<u32>,
    columns: Buffer<u32>,
    values: Buffer<T>,
    /// The rows and the entries of each tile.
    tiles: Vec<(usize, Range<usize>)>,
}

impl<T: Element> Rows<T> {
    pub fn new(a: &Csr<T>) -> Result<Self> {
        let mut lengths = Buffer::zeros(a.rows())?;
        lengths
            .iter_mut()
            .zip(a.row_offsets().windows(2))
            .for_each(|(len, row)| *len = (row[1] - row[0]) as u32);
        let (columns, values) = (Buffer::copy_of(a.columns())?, Buffer::copy_of(a.values())?);
        Ok(Self { lengths, columns, values, tiles: Self::extents(a, &cut(a)) })
    }

    fn extents(a: &Csr<T>, tiles: &[Range<usize>]) -> Vec<(usize, Range<usize>)> {
        tiles
            .iter()
            .map(|rows| (rows.len(), a.row_offsets()[rows.start]..a.row_offsets()[rows.end]))
            .collect()
    }

    /// Gives `put` the sum of each row of a tile, with its place among them as they are stored.
    ///
    /// # Safety
    /// `x` must have an element for each column.
    #[inline(always)]
    unsafe fn each_sum(&self, tile: Tile, x: &[T], mut put: impl FnMut(usize, T)) {
        let (columns, values, mut start) = (&*self.columns, &*self.values, self.tiles[tile.index].1.start);
        for (place, &len) in self.lengths[tile.rows].iter().enumerate() {
            let row = start..start + len as usize;
            start = row.end;
            // SAFETY: the lengths add up to the entries, whose columns come from a `Csr` and so lie in x.
            put(place, unsafe { dot(columns.get_unchecked(row.clone()), values.get_unchecked(row), x) });
        }
    }
}

impl<T: Element> Kernel<T> for Rows<T> {
    fn loads(&self) -> Vec<Load> {
        let load = |&(rows, ref entries): &(usize, Range<usize>)| Load {
            rows,
            terms: entries.len(),
            bytes: entries.len() * (size_of::<u32>() + size_of::<T>()) + rows * size_of::<u32>(),
        };
        self.tiles.iter().map(load).collect()
    }

    #[inline(always)]
    unsafe fn sum<S: Simd>(&self, _: S, tile: Tile, x: &[T], sums: &mut [T; TILE]) {
        // SAFETY: the caller's promise.
        unsafe { self.each_sum(tile, x, |row, sum| sums[row] = sum) }
    }
}

/// CSR with the rows of each tile stored shortest first.
pub struct SortedRows<T> {
    stored: Rows<T>,
    /// Which row of its tile each stored row is.
    rows: Buffer<u8>,
}

impl<T: Element> SortedRows<T> {
    pub fn new(a: &Csr<T>) -> Result<Self> {
        const { assert!(TILE <= 1 << u8::BITS) };
        let tiles = cut(a);
        let extents = Rows::extents(a, &tiles);
        let (mut rows, mut lengths) = (Buffer::<u8>::zeros(a.rows())?, Buffer::<u32>::zeros(a.rows())?);
        let (mut columns, mut values) = (Buffer::<u32>::zeros(a.nnz())?, Buffer::<T>::zeros(a.nnz())?);
        let (heights, sizes) =
            (|| extents.iter().map(|tile| tile.0), || extents.iter().map(|tile| tile.1.len()));
        let by_row = (parts(&mut rows, heights()), parts(&mut lengths, heights()));
        let by_entry = (parts(&mut columns, sizes()), parts(&mut values, sizes()));
        (tiles, by_row, by_entry).into_par_iter().for_each(|(tile, (rows, lengths), (columns, values))| {
            let row = |place: u8| a.row(tile.start + usize::from(place));
            rows.iter_mut().zip(0..=u8::MAX).for_each(|(row, place)| *row = place);
            rows.sort_by_key(|&place| row(place).0.len());
            let mut start = 0;
            for ((its_columns, its_values), len) in rows.iter().map(|&place| row(place)).zip(lengths) {
                let end = start + its_columns.len();
                columns[start..end].copy_from_slice(its_columns);
                values[start..end].copy_from_slice(its_values);
                (*len, start) = (its_columns.len() as u32, end);
            }
        });
        Ok(Self { stored: Rows { lengths, columns, values, tiles: extents }, rows })
    }
}

impl<T: Element> Kernel<T> for SortedRows<T> {
    fn loads(&self) -> Vec<Load> {
        self.stored.loads()
    }

    #[inline(always)]
    unsafe fn sum<S: Simd>(&self, _: S, tile: Tile, x: &[T], sums: &mut [T; TILE]) {
        let rows = &self.rows[tile.rows.clone()];
        // SAFETY: the caller's promise.
        unsafe { self.stored.each_sum(tile, x, |place, sum| sums[usize::from(rows[place])] = sum) }
    }
}
