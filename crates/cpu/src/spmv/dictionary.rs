//! Matrices with few distinct rows, as runs of rows that are all the same but for their place.
//!
//! A run is a convolution: each value is broadcast, and multiplies a shifted stretch of x. A distinct row
//! is kept whole and unpadded, so there is no remainder, and no diagonal leaves the matrix. Little is read
//! but x, so narrow rows are bound by moving x and y, and wide ones by loads from the first cache.

use std::array;

use bytemuck::{Pod, Zeroable};
use ferrolve_core::memory::prefetch;
use ferrolve_core::{Csr, Dictionary, Result};
use pulp::Simd;
use rayon::prelude::*;

use super::buffer::{Buffer, LINE, parts};
use super::kernel::{Kernel, Load, TILE, Tile, even_tiles};
use super::rows::dot;
use crate::simd::{Element, Vector, lanes, load, store};

/// Vectors that are summed at once, to hide the latency of each sum.
const CHAINS: usize = 4;
/// How many bytes of x to prefetch ahead of a run's last diagonal.
const AHEAD: usize = 2048;

/// Consecutive rows of one tile that have one code.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Run {
    code: u16,
    rows: u16,
}

/// A distinct row.
#[derive(Clone, Copy)]
struct Word {
    /// Where its entries start in the table, and how many it has.
    start: usize,
    len: u32,
    /// The offset of its first entry.
    lead: i32,
}

pub struct Runs<T> {
    rows: usize,
    runs: Buffer<Run>,
    /// Where each tile's runs start, and where the last end.
    starts: Vec<usize>,
    words: Vec<Word>,
    /// The entries of the words, with columns counted from each one's first, and so increasing from 0.
    columns: Buffer<u32>,
    values: Buffer<T>,
}

impl<T: Element> Runs<T> {
    pub fn new(a: &Csr<T>, dictionary: &Dictionary) -> Result<Self> {
        assert_eq!(dictionary.codes.len(), a.rows(), "each row has a code");
        let (runs, starts) = find_runs(&dictionary.codes)?;
        let entries = dictionary.examples.iter().map(|&row| a.row(row as usize).0.len()).sum();
        let (mut columns, mut values) = (Buffer::zeros(entries)?, Buffer::zeros(entries)?);
        let mut start = 0;
        let word = |&row: &u32| {
            let (its_columns, its_values) = a.row(row as usize);
            let first = its_columns.first().copied().unwrap_or(row);
            columns[start..].iter_mut().zip(its_columns).for_each(|(to, col)| *to = col - first);
            values[start..][..its_values.len()].copy_from_slice(its_values);
            let word = Word { start, len: its_values.len() as u32, lead: first.wrapping_sub(row) as i32 };
            start += its_values.len();
            word
        };
        let words = dictionary.examples.iter().map(word).collect();
        Ok(Self { rows: a.rows(), runs, starts, words, columns, values })
    }

    #[inline(always)]
    fn runs(&self, tile: &Tile) -> &[Run] {
        &self.runs[self.starts[tile.index]..self.starts[tile.index + 1]]
    }
}

fn find_runs(codes: &[u16]) -> Result<(Buffer<Run>, Vec<usize>)> {
    let count = |tile: &[u16]| 1 + tile.iter().zip(&tile[1..]).filter(|(code, next)| code != next).count();
    let counts: Vec<usize> = codes.par_chunks(TILE).with_min_len(TILE).map(count).collect();
    let mut starts = vec![0];
    counts.iter().for_each(|count| starts.push(starts[starts.len() - 1] + count));
    let mut runs = Buffer::zeros(starts[counts.len()])?;
    let tiles = codes.par_chunks(TILE).zip(parts(&mut runs, counts.into_iter()));
    tiles.with_min_len(TILE).for_each(|(tile, runs)| {
        for (run, same) in runs.iter_mut().zip(tile.chunk_by(u16::eq)) {
            *run = Run { code: same[0], rows: same.len() as u16 };
        }
    });
    Ok((runs, starts))
}

impl<T: Element> Kernel<T> for Runs<T> {
    fn loads(&self) -> Vec<Load> {
        let terms = |run: &Run| usize::from(run.rows) * self.words[usize::from(run.code)].len as usize;
        let load = |tile: Tile| {
            let runs = self.runs(&tile);
            Load { rows: tile.rows.len(), terms: runs.iter().map(terms).sum(), bytes: size_of_val(runs) }
        };
        even_tiles(self.rows).map(load).collect()
    }

    #[inline(always)]
    unsafe fn sum<S: Simd>(&self, simd: S, tile: Tile, x: &[T], sums: &mut [T; TILE]) {
        let mut done = 0;
        for run in self.runs(&tile) {
            let (word, row) = (self.words[usize::from(run.code)], tile.rows.start + done);
            let sums = &mut sums[done..done + usize::from(run.rows)];
            done += sums.len();
            let entries = word.start..word.start + word.len as usize;
            let (columns, values) = (&self.columns[entries.clone()], &self.values[entries]);
            let Some(&last) = columns.last() else {
                sums.fill(T::default());
                continue;
            };
            let x = &x[row.wrapping_add_signed(word.lead as isize)..][..last as usize + sums.len()];
            // SAFETY: the columns increase, and x was just cut to reach the last from every row.
            unsafe { Convolution { simd, columns, values, x }.sum(sums) };
        }
    }
}

/// sums[r] = Σ values[k] x[r + columns[k]].
///
/// Its methods are unsafe: they need each of those to be an index of `x`. A last vector that would pass the
/// end is moved back instead, and writes some rows a second time.
struct Convolution<'a, T, S> {
    simd: S,
    columns: &'a [u32],
    values: &'a [T],
    x: &'a [T],
}

impl<T: Element, S: Simd> Convolution<'_, T, S> {
    #[inline(always)]
    unsafe fn sum(&self, sums: &mut [T]) {
        // SAFETY: the caller's promise, and each kernel gets at least the rows that it does at once.
        unsafe {
            if sums.len() >= CHAINS * lanes::<T, S>() {
                match self.columns.len() {
                    3 => self.codelet::<3>(sums),
                    5 => self.codelet::<5>(sums),
                    7 => self.codelet::<7>(sums),
                    9 => self.codelet::<9>(sums),
                    _ => self.any_width::<CHAINS>(sums),
                }
            } else if sums.len() >= lanes::<T, S>() {
                self.any_width::<1>(sums);
            } else {
                for (row, sum) in sums.iter_mut().enumerate() {
                    *sum = dot(self.columns, self.values, &self.x[row..]);
                }
            }
        }
    }

    /// For `WIDTH` entries, which stay in registers.
    #[inline(always)]
    unsafe fn codelet<const WIDTH: usize>(&self, sums: &mut [T]) {
        let mut values = [Vector::<T, S>::zeroed(); WIDTH];
        for (vector, value) in values.iter_mut().zip(&self.values[..WIDTH]) {
            *vector = value.splat(self.simd);
        }
        let columns: [usize; WIDTH] = array::from_fn(|k| self.columns[k] as usize);
        let (lanes, mut next) = (lanes::<T, S>(), 0);
        while next < sums.len() {
            let row = next.min(sums.len() - CHAINS * lanes);
            self.prefetch::<CHAINS>(row);
            let mut chains = [Vector::<T, S>::zeroed(); CHAINS];
            for (&col, &value) in columns.iter().zip(&values) {
                // SAFETY: the caller's promise, for rows that all lie in `sums`.
                unsafe { self.add_term(&mut chains, value, row + col) };
            }
            next = put::<T, S, CHAINS>(chains, sums, row);
        }
    }

    /// For any number of entries, `N` vectors of rows at a time.
    #[inline(always)]
    unsafe fn any_width<const N: usize>(&self, sums: &mut [T]) {
        let mut next = 0;
        while next < sums.len() {
            let row = next.min(sums.len() - N * lanes::<T, S>());
            self.prefetch::<N>(row);
            let mut chains = [Vector::<T, S>::zeroed(); N];
            for (&col, value) in self.columns.iter().zip(self.values) {
                // SAFETY: the caller's promise, for rows that all lie in `sums`.
                unsafe { self.add_term(&mut chains, value.splat(self.simd), row + col as usize) };
            }
            next = put::<T, S, N>(chains, sums, row);
        }
    }

    #[inline(always)]
    unsafe fn add_term(&self, chains: &mut [Vector<T, S>], value: Vector<T, S>, col: usize) {
        for (chain, sum) in chains.iter_mut().enumerate() {
            // SAFETY: the caller's promise.
            let x = unsafe { load::<T, S>(self.x.as_ptr().add(col + chain * lanes::<T, S>())) };
            *sum = T::mul_add(self.simd, value, x, *sum);
        }
    }

    /// The last diagonal is the first to reach each part of x.
    #[inline(always)]
    fn prefetch<const N: usize>(&self, row: usize) {
        let front = self.x.as_ptr().wrapping_add(row + self.columns[self.columns.len() - 1] as usize);
        for line in 0..(N * size_of::<Vector<T, S>>()).div_ceil(LINE) {
            prefetch(front.wrapping_byte_add(AHEAD + line * LINE));
        }
    }
}

/// Stores the sums of the rows from `row`, and returns the row after them.
#[inline(always)]
fn put<T: Element, S: Simd, const N: usize>(chains: [Vector<T, S>; N], sums: &mut [T], row: usize) -> usize {
    let sums = &mut sums[row..][..N * lanes::<T, S>()];
    for (chain, sum) in chains.into_iter().enumerate() {
        store::<T, S>(&mut sums[chain * lanes::<T, S>()..], sum);
    }
    row + sums.len()
}
