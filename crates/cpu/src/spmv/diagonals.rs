//! Stored diagonals, plain or mirrored, summed a strip of rows at a time.
//!
//! A strip is two cache lines of one diagonal, and its sums stay in registers. Plain values lie strip after
//! strip, in the order in which they are read. Mirrored values lie diagonal after diagonal, so that an
//! image is the same array read further back, from cache. Both are bound by memory.

use std::ops::Range;

use bytemuck::Zeroable;
use ferrolve_core::kernels::Mirror;
use ferrolve_core::memory::prefetch;
use ferrolve_core::{Csr, HACK, Patterns, Result, Segments};
use pulp::Simd;
use rayon::prelude::*;

use super::buffer::{Buffer, LINE, parts};
use super::kernel::{Kernel, Load, TILE, Tile, even_tiles};
use super::remainder::Scatter;
use crate::simd::{Element, Vector, lanes, load, store};

const STRIP_BYTES: usize = 2 * LINE;
/// The most vectors that are summed at once.
const CHAINS: usize = 4;
/// How many bytes to prefetch ahead: in the one stream of plain values, in each mirrored diagonal, and in x.
const PLAIN_AHEAD: usize = 4096;
const MIRRORED_AHEAD: usize = 768;
const X_AHEAD: usize = 1024;
/// How many mirrored diagonals of a wide pattern are summed in one pass over a piece.
const STREAMS: usize = 3;
/// The rows that a task lays out.
const TASK: usize = 16 * TILE;

/// The rows in a strip. It divides a hack.
const fn strip<T>() -> usize {
    STRIP_BYTES / size_of::<T>()
}

/// Where the value of a row on the k-th diagonal is.
enum Places {
    /// In the k-th of the row's strips, counted from where its piece starts.
    Plain { starts: Vec<usize> },
    /// At `origins[k] + row`, to be conjugated if k is below `conjugated`.
    Mirrored { origins: Vec<usize>, conjugated: usize },
}

pub struct Diagonals<T> {
    rows: usize,
    /// The rows in a piece: a segment, or a tile if that is less.
    height: usize,
    patterns: Patterns,
    /// The pattern of each piece.
    pattern_of: Vec<u32>,
    places: Places,
    values: Buffer<T>,
    scatter: Scatter<T>,
}

impl<T: Element> Diagonals<T> {
    pub fn plain(a: &Csr<T>, segments: &Segments) -> Result<Self> {
        let (height, pattern_of) = pieces(a.rows(), segments);
        let size = |&pattern: &u32| segments.patterns.span(pattern).len() * height;
        let mut starts = vec![0];
        pattern_of.iter().for_each(|pattern| starts.push(starts[starts.len() - 1] + size(pattern)));
        let mut values = Buffer::zeros(starts[pattern_of.len()])?;
        let pieces = parts(&mut values, pattern_of.iter().map(size)).into_par_iter().enumerate();
        pieces.with_min_len(TASK / height).for_each(|(piece, values)| {
            let (offsets, strip) = (segments.patterns.get(pattern_of[piece]), strip::<T>());
            let strips = values.chunks_mut(strip * offsets.len().max(1));
            for (row, values) in (piece * height..).step_by(strip).zip(strips) {
                a.spread(row..row + strip, offsets, values, strip);
            }
        });
        Self::new(a, segments, Places::Plain { starts }, values)
    }

    pub fn mirrored(a: &Csr<T>, segments: &Segments, mirror: Mirror) -> Result<Self> {
        let offsets = segments.patterns.all();
        let is_mirrored = offsets.iter().rev().map(|offset| -offset).eq(offsets.iter().copied());
        assert!(is_mirrored && segments.patterns.count() == 1, "a mirror has one, symmetric pattern");
        let (lower, upper) = offsets.split_at(offsets.len() / 2);
        // The odd lines keep the diagonals out of each other's cache sets.
        let pitch = a.rows().next_multiple_of(2 * TILE) + 9 * LINE / size_of::<T>();
        let mut values = Buffer::zeros(upper.len() * pitch)?;

        let mut tasks: Vec<Vec<&mut [T]>> = (0..a.rows().div_ceil(TASK)).map(|_| Vec::new()).collect();
        for diagonal in values.chunks_mut(pitch) {
            tasks.iter_mut().zip(diagonal.chunks_mut(TASK)).for_each(|(task, part)| task.push(part));
        }
        tasks.into_par_iter().enumerate().for_each(|(task, mut diagonals)| {
            let mut hack = vec![T::default(); upper.len() * HACK];
            for row in (task * TASK..a.rows().min((task + 1) * TASK)).step_by(HACK) {
                hack.fill(T::default());
                a.spread(row..row + HACK, upper, &mut hack, HACK);
                for (diagonal, values) in diagonals.iter_mut().zip(hack.chunks(HACK)) {
                    diagonal[row % TASK..][..HACK].copy_from_slice(values);
                }
            }
        });

        // a(i, i − d) is a(i − d, i): the diagonal d, d rows back. An origin may wrap below zero.
        let origin = |&offset: &i32| {
            let image = upper.partition_point(|&above| above < offset.abs());
            (image * pitch).wrapping_add_signed(offset.min(0) as isize)
        };
        let conjugated = if mirror == Mirror::Hermitian { lower.len() } else { 0 };
        Self::new(
            a,
            segments,
            Places::Mirrored { origins: offsets.iter().map(origin).collect(), conjugated },
            values,
        )
    }

    fn new(a: &Csr<T>, segments: &Segments, places: Places, values: Buffer<T>) -> Result<Self> {
        let ((height, pattern_of), patterns) = (pieces(a.rows(), segments), segments.patterns.clone());
        let increases = |pattern| patterns.get(pattern).is_sorted_by(|left, right| left < right);
        assert!((0..patterns.count() as u32).all(increases), "offsets increase");
        Ok(Self {
            rows: a.rows(),
            height,
            patterns,
            pattern_of,
            places,
            values,
            scatter: Scatter::new(a, segments)?,
        })
    }

    #[inline(always)]
    fn pieces(&self, tile: &Tile) -> Range<usize> {
        let shift = self.height.trailing_zeros();
        tile.rows.start >> shift..(tile.rows.end + self.height - 1) >> shift
    }
}

/// The height of a piece, and the pattern of each.
fn pieces(rows: usize, segments: &Segments) -> (usize, Vec<u32>) {
    assert!(segments.height >= HACK && segments.height.is_power_of_two(), "the height of a segment");
    let height = segments.height.min(TILE);
    (height, (0..rows).step_by(height).map(|row| segments.pattern_of[row / segments.height]).collect())
}

impl<T: Element> Kernel<T> for Diagonals<T> {
    fn loads(&self) -> Vec<Load> {
        let load = |tile: Tile| {
            let width = |piece: usize| self.patterns.span(self.pattern_of[piece]).len();
            let slots = self.pieces(&tile).map(width).sum::<usize>() * self.height;
            let stored = if let Places::Plain { .. } = self.places { slots } else { slots / 2 };
            let scattered = self.scatter.columns(&tile).len();
            let bytes = stored * size_of::<T>() + scattered * (size_of::<u32>() + size_of::<T>());
            Load { rows: tile.rows.len(), terms: slots + scattered, bytes }
        };
        even_tiles(self.rows).map(load).collect()
    }

    #[inline(always)]
    unsafe fn sum<S: Simd>(&self, simd: S, tile: Tile, x: &[T], sums: &mut [T; TILE]) {
        self.scatter.prefetch(&tile, x);
        for piece in self.pieces(&tile) {
            let (offsets, first) = (self.patterns.get(self.pattern_of[piece]), piece * self.height);
            let rows = self.height.min(self.rows - first).next_multiple_of(strip::<T>());
            let (sums, values) = (&mut sums[first % TILE..][..rows], &*self.values);
            match &self.places {
                Places::Plain { starts } => {
                    let layout = InStrips { start: starts[piece], width: offsets.len(), strip: strip::<T>() };
                    // SAFETY: `plain` gave the piece a strip of values for each diagonal and strip of rows.
                    unsafe { Piece { simd, first, offsets, layout, values, x }.sum(sums) };
                }
                Places::Mirrored { origins, conjugated } => {
                    let layout = InDiagonals { first, origins, conjugated: *conjugated };
                    // SAFETY: `mirrored` padded each diagonal to whole tiles, and the row of an image is
                    // the column of its entry, which is at least 0 and less than that entry's row.
                    unsafe { Piece { simd, first, offsets, layout, values, x }.sum(sums) };
                }
            }
        }
        // SAFETY: the caller's promise.
        unsafe { self.scatter.add(&tile, x, sums) };
    }
}

/// Finds the values of a piece.
trait Layout {
    /// How many bytes to prefetch ahead of a value.
    const AHEAD: usize;
    /// Whether each diagonal is a stream of its own, of which the caches can follow only a few at once.
    const HAS_STREAMS: bool;

    /// The index of the value on the k-th diagonal, in a row of the piece that starts a strip.
    fn place(&self, row: usize, k: usize) -> usize;

    fn is_conjugated(&self, k: usize) -> bool;
}

struct InStrips {
    start: usize,
    width: usize,
    strip: usize,
}

impl Layout for InStrips {
    const AHEAD: usize = PLAIN_AHEAD;
    const HAS_STREAMS: bool = false;

    #[inline(always)]
    fn place(&self, row: usize, k: usize) -> usize {
        self.start + row * self.width + k * self.strip
    }

    #[inline(always)]
    fn is_conjugated(&self, _: usize) -> bool {
        false
    }
}

struct InDiagonals<'a> {
    first: usize,
    origins: &'a [usize],
    conjugated: usize,
}

impl Layout for InDiagonals<'_> {
    const AHEAD: usize = MIRRORED_AHEAD;
    const HAS_STREAMS: bool = true;

    #[inline(always)]
    fn place(&self, row: usize, k: usize) -> usize {
        self.origins[k].wrapping_add(self.first + row)
    }

    #[inline(always)]
    fn is_conjugated(&self, k: usize) -> bool {
        k < self.conjugated
    }
}

/// Whole strips of rows, from `first`, that have one increasing list of offsets.
///
/// Its methods are unsafe: they need `layout` to place within `values` each value whose column is in `x`.
struct Piece<'a, T, S, L> {
    simd: S,
    first: usize,
    offsets: &'a [i32],
    layout: L,
    values: &'a [T],
    x: &'a [T],
}

impl<T: Element, S: Simd, L: Layout> Piece<'_, T, S, L> {
    #[inline(always)]
    unsafe fn sum(&self, sums: &mut [T]) {
        let inside = self.inside(0..sums.len());
        // SAFETY: the caller's promise, and `inside` are the diagonals that stay in the matrix.
        unsafe {
            // With a constant range, the loop over diagonals unrolls, and their offsets stay in registers.
            match (inside.start, inside.end) {
                (0, 3) => self.sum_inside::<false>(0..3, sums),
                (0, 5) => self.sum_inside::<false>(0..5, sums),
                (0, 7) => self.sum_inside::<false>(0..7, sums),
                (0, 9) => self.sum_inside::<false>(0..9, sums),
                _ if L::HAS_STREAMS => {
                    let whole = inside.start + inside.len() % STREAMS..inside.end;
                    self.sum_inside::<false>(inside.start..whole.start, sums);
                    for first in whole.step_by(STREAMS) {
                        self.sum_inside::<true>(first..first + STREAMS, sums);
                    }
                }
                _ => self.sum_inside::<false>(inside.clone(), sums),
            }
        }
        if inside.len() < self.offsets.len() {
            self.add_edges(inside, sums);
        }
    }

    /// The diagonals that lie in the matrix on all of these rows of the piece.
    #[inline(always)]
    fn inside(&self, rows: Range<usize>) -> Range<usize> {
        let least = -((self.first + rows.start) as i64);
        let most = self.x.len() as i64 - (self.first + rows.end) as i64;
        let fits = |offset: &i32| (least..=most).contains(&i64::from(*offset));
        if self.offsets.first().is_none_or(fits) && self.offsets.last().is_none_or(fits) {
            return 0..self.offsets.len();
        }
        let below = |bound: i64| self.offsets.partition_point(|&offset| i64::from(offset) < bound);
        below(least)..below(least.max(most + 1))
    }

    /// Sums some diagonals, which must lie in the matrix on every row, and with `ADD` what `sums` holds.
    #[inline(always)]
    unsafe fn sum_inside<const ADD: bool>(&self, diagonals: Range<usize>, sums: &mut [T]) {
        let (lanes, offsets) = (lanes::<T, S>(), &self.offsets[diagonals.clone()]);
        let count = CHAINS.min(strip::<T>() / lanes);
        let lines = (count * lanes * size_of::<T>()).div_ceil(LINE);
        let front = offsets.last().map_or(0, |&offset| offset as isize);
        for (step, sums) in sums.chunks_exact_mut(count * lanes).enumerate() {
            let row = step * count * lanes;
            let (x, within) = (self.x.as_ptr().wrapping_add(self.first + row), row % strip::<T>());
            (0..lines)
                .for_each(|line| prefetch(x.wrapping_offset(front).wrapping_byte_add(X_AHEAD + line * LINE)));
            let mut chains = [Vector::<T, S>::zeroed(); CHAINS];
            for (sum, so_far) in chains.iter_mut().zip(sums.chunks_exact(lanes)).filter(|_| ADD) {
                // SAFETY: the chunk is one vector.
                *sum = unsafe { load::<T, S>(so_far.as_ptr()) };
            }
            for (k, &offset) in diagonals.clone().zip(offsets) {
                let values = self.values.as_ptr().wrapping_add(self.layout.place(row - within, k) + within);
                let x = x.wrapping_offset(offset as isize);
                (0..lines).for_each(|line| prefetch(values.wrapping_byte_add(L::AHEAD + line * LINE)));
                for (chain, sum) in chains[..count].iter_mut().enumerate() {
                    // SAFETY: these columns lie in x, so their values lie in `values`, as the caller promised.
                    let (a, x) = unsafe {
                        (load::<T, S>(values.add(chain * lanes)), load::<T, S>(x.add(chain * lanes)))
                    };
                    *sum = if T::DTYPE.is_complex() && self.layout.is_conjugated(k) {
                        T::conj_mul_add(self.simd, a, x, *sum)
                    } else {
                        T::mul_add(self.simd, a, x, *sum)
                    };
                }
            }
            for (chain, &sum) in chains[..count].iter().enumerate() {
                store::<T, S>(&mut sums[chain * lanes..], sum);
            }
        }
    }

    /// Adds the diagonals that enter or leave the matrix within the piece, an entry at a time.
    #[inline(never)]
    fn add_edges(&self, inside: Range<usize>, sums: &mut [T]) {
        for k in (0..inside.start).chain(inside.end..self.offsets.len()) {
            let first_col = self.first as i64 + i64::from(self.offsets[k]);
            let clip = |col: i64| (col - first_col).clamp(0, sums.len() as i64) as usize;
            let rows = clip(0)..clip(self.x.len() as i64);
            for (row, sum) in rows.clone().zip(&mut sums[rows]) {
                let within = row % strip::<T>();
                let value = self.values[self.layout.place(row - within, k).wrapping_add(within)];
                let value = if self.layout.is_conjugated(k) { value.conjugate() } else { value };
                *sum += value * self.x[(first_col + row as i64) as usize];
            }
        }
    }
}
