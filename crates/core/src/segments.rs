//! The one structure behind every diagonal format: row segments, each with a list of offsets.
//!
//! An entry's offset is its column minus its row. A segment stores its listed diagonals whole, padded
//! with zeros, and leaves its other entries to a remainder. The structure holds no values, so that each
//! back end lays those out as it likes, and new values need no new analysis.

use std::ops::Range;

use rayon::prelude::*;

use crate::memory::zeros;
use crate::{Csr, Result, Scalar};

/// The fewest rows in a segment: a warp's. Every height is this times a power of two.
pub const HACK: usize = 32;

/// Patterns beyond this many, or beyond this many diagonals in all, get no code of their own.
const MOST_CODELETS: usize = 16;
const MOST_CODELET_DIAGONALS: usize = 384;
/// Nor does a pattern that serves less than one segment in this many.
const RAREST_CODELET: usize = 50;

/// Distinct lists of offsets, each increasing.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Patterns {
    offsets: Vec<i32>,
    starts: Vec<usize>,
}

impl Default for Patterns {
    fn default() -> Self {
        Self { offsets: Vec::new(), starts: vec![0] }
    }
}

impl Patterns {
    /// Appends a list, and returns its number.
    pub fn push(&mut self, offsets: &[i32]) -> u32 {
        self.offsets.extend_from_slice(offsets);
        self.starts.push(self.offsets.len());
        self.count() as u32 - 1
    }

    /// How many lists there are.
    pub fn count(&self) -> usize {
        self.starts.len() - 1
    }

    /// All lists, one after another.
    pub fn all(&self) -> &[i32] {
        &self.offsets
    }

    /// Where one list lies in [`all`](Self::all).
    pub fn span(&self, pattern: u32) -> Range<usize> {
        self.starts[pattern as usize]..self.starts[pattern as usize + 1]
    }

    /// One list.
    pub fn get(&self, pattern: u32) -> &[i32] {
        &self.offsets[self.span(pattern)]
    }
}

/// How the rows of a matrix are cut up, and which diagonals each piece stores.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Segments {
    /// Rows in a segment. The last may reach past the matrix.
    pub height: usize,
    /// The distinct lists of offsets.
    pub patterns: Patterns,
    /// The pattern of each segment.
    pub pattern_of: Vec<u32>,
    /// The order in which to work through the segments, if not their own.
    pub order: Option<Vec<u32>>,
    /// How many entries lie on none of their segment's diagonals.
    pub left_out: usize,
}

/// The entries that the segments leave out, as the rows that have any.
#[derive(Clone, Debug)]
pub struct Remainder<T> {
    /// The matrix's row for each row of `entries`, increasing.
    pub rows: Vec<u32>,
    /// Those entries.
    pub entries: Csr<T>,
}

impl Segments {
    /// The offsets of one segment.
    pub fn offsets_of(&self, segment: usize) -> &[i32] {
        self.patterns.get(self.pattern_of[segment])
    }

    /// How many values the segments store, padding included.
    pub fn slots(&self) -> usize {
        self.pattern_of.iter().map(|&pattern| self.patterns.span(pattern).len()).sum::<usize>() * self.height
    }

    /// Every offset that some pattern has, increasing.
    pub fn diagonals(&self) -> Vec<i32> {
        let mut offsets = self.patterns.all().to_vec();
        offsets.sort_unstable();
        offsets.dedup();
        offsets
    }

    /// The patterns that deserve code of their own, with how many segments each serves, most first.
    pub fn codelets(&self) -> Vec<(u32, usize)> {
        let mut uses = vec![0; self.patterns.count()];
        self.pattern_of.iter().for_each(|&pattern| uses[pattern as usize] += 1);
        let is_common = |&(_, uses): &(u32, usize)| uses * RAREST_CODELET >= self.pattern_of.len();
        let mut common: Vec<_> = (0..).zip(uses).filter(is_common).collect();
        common.sort_by_key(|&(_, uses)| std::cmp::Reverse(uses));
        let mut room = MOST_CODELET_DIAGONALS;
        common.retain(|&(pattern, _)| {
            room.checked_sub(self.patterns.span(pattern).len()).map(|left| room = left).is_some()
        });
        common.truncate(MOST_CODELETS);
        common
    }

    /// The places in a row's arrays of the entries that are left out.
    fn left_out_of<'a>(&'a self, row: usize, columns: &'a [u32]) -> impl Iterator<Item = usize> + 'a {
        let mut listed = self.offsets_of(row / self.height);
        let count = if lies_on(columns, row, listed) { 0 } else { columns.len() };
        (0..count).filter(move |&at| seek(&mut listed, columns[at] as i32 - row as i32).is_none())
    }

    /// Collects the entries that are left out: counts them by bands of rows, and fills each band's share.
    pub fn remainder<T: Scalar>(&self, a: &Csr<T>) -> Result<Remainder<T>> {
        const ENTRIES_TO_A_TASK: usize = 1 << 14;
        const WHAT: &str = "the remainder of a sparse matrix";
        let height = (ENTRIES_TO_A_TASK * a.rows() / a.nnz().max(1)).max(1);
        let count = |first: usize| -> Vec<(u32, u32)> {
            let entries = |row: usize| (row as u32, self.left_out_of(row, a.row(row).0).count() as u32);
            (first..a.rows().min(first + height)).map(entries).filter(|&(_, count)| count > 0).collect()
        };
        let scanned = if self.left_out == 0 { 0 } else { a.rows() };
        let bands: Vec<_> = (0..scanned).into_par_iter().step_by(height).map(count).collect();

        let listed = bands.iter().map(Vec::len).sum::<usize>() as u128;
        let (mut rows, mut row_offsets) = (zeros(listed, WHAT)?, zeros(listed + 1, WHAT)?);
        let (mut columns, mut values) =
            (zeros(self.left_out as u128, WHAT)?, zeros(self.left_out as u128, WHAT)?);
        let (mut rest, mut before) =
            ((&mut rows[..], &mut row_offsets[1..], &mut columns[..], &mut values[..]), 0);
        let share = |band: &Vec<(u32, u32)>| {
            let entries: usize = band.iter().map(|&(_, count)| count as usize).sum();
            before += entries;
            let by_row = rest.0.split_off_mut(..band.len()).zip(rest.1.split_off_mut(..band.len()));
            let by_entry = rest.2.split_off_mut(..entries).zip(rest.3.split_off_mut(..entries));
            (before - entries, by_row.zip(by_entry).expect("the builder counted these entries"))
        };
        let shares: Vec<_> = bands.iter().map(share).collect();
        shares.into_par_iter().zip(&bands).for_each(|((before, ((rows, ends), (columns, values))), band)| {
            let mut filled = 0;
            for (i, &(row, _)) in band.iter().enumerate() {
                let (its_columns, its_values) = a.row(row as usize);
                for at in self.left_out_of(row as usize, its_columns) {
                    (columns[filled], values[filled]) = (its_columns[at], its_values[at]);
                    filled += 1;
                }
                (rows[i], ends[i]) = (row, before + filled);
            }
        });
        Ok(Remainder { entries: Csr::new(rows.len(), a.cols(), row_offsets, columns, values)?, rows })
    }
}

/// Whether a row has an entry on each of these diagonals, and no other. Most rows of a stencil do.
#[inline]
fn lies_on(columns: &[u32], row: usize, offsets: &[i32]) -> bool {
    let agrees = |same: bool, (&col, &offset): (&u32, &i32)| same & (col as i32 - row as i32 == offset);
    columns.len() == offsets.len() && columns.iter().zip(offsets).fold(true, agrees)
}

/// Moves along an increasing list, and if it holds `offset`, returns how many offsets come after that.
#[inline]
fn seek(listed: &mut &[i32], offset: i32) -> Option<usize> {
    while let [first, rest @ ..] = *listed {
        if *first > offset {
            break;
        }
        *listed = rest;
        if *first == offset {
            return Some(rest.len());
        }
    }
    None
}

impl<T: Scalar> Csr<T> {
    /// Writes the entry of row `rows.start + r` on diagonal `offsets[k]` to `out[k * pitch + r]`. Where
    /// there is none, as in rows past the last, `out` is left as it is.
    pub fn spread(&self, rows: Range<usize>, offsets: &[i32], out: &mut [T], pitch: usize) {
        for row in rows.start..rows.end.min(self.rows()) {
            let ((columns, values), mut listed) = (self.row(row), offsets);
            if lies_on(columns, row, offsets) {
                values.iter().enumerate().for_each(|(k, &value)| out[k * pitch + row - rows.start] = value);
                continue;
            }
            for (&col, &value) in columns.iter().zip(values) {
                if let Some(after) = seek(&mut listed, col as i32 - row as i32) {
                    out[(offsets.len() - 1 - after) * pitch + row - rows.start] = value;
                }
            }
        }
    }
}

/// The rows of a matrix in which few are distinct, by their offsets and the bits of their values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dictionary {
    /// Which distinct row each row is.
    pub codes: Vec<u16>,
    /// For each code, a row that has it.
    pub examples: Vec<u32>,
}

impl Dictionary {
    /// The bytes that a code needs.
    pub fn code_bytes(&self) -> usize {
        if self.examples.len() <= 1 << 8 { 1 } else { 2 }
    }

    /// The value of each distinct row on each of `diagonals`, at `code * diagonals.len() + k`.
    pub fn table<T: Scalar>(&self, a: &Csr<T>, diagonals: &[i32]) -> Vec<T> {
        let mut table = vec![T::default(); self.examples.len() * diagonals.len()];
        for (&row, out) in self.examples.iter().zip(table.chunks_mut(diagonals.len().max(1))) {
            a.spread(row as usize..row as usize + 1, diagonals, out, 1);
        }
        table
    }
}
