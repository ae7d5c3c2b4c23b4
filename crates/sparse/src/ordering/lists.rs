//! Lists of indices, packed end to end: the rows of a pattern, or the neighbours in a graph.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use bytemuck::Zeroable;
use ferrolve_core::{Error, Result, memory};
use rayon::prelude::*;

/// No index.
pub(super) const NONE: u32 = u32::MAX;
/// Lists to a task. Fewer than these never leave the calling thread.
pub(super) const TASK: usize = 1 << 13;
/// The most lists, or entries, for which the workspaces of AMD and COLAMD have signed 32-bit offsets.
const LIMIT: usize = 600_000_000;

pub(super) fn zeros<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    memory::zeros(len as u128, "the ordering of a sparse matrix")
}

pub(super) fn filled(len: usize, value: u32) -> Result<Vec<u32>> {
    let mut all = zeros(len)?;
    all.fill(value);
    Ok(all)
}

/// The inverse of a permutation.
pub(super) fn inverse(order: &[u32]) -> Result<Vec<u32>> {
    let mut places = zeros(order.len())?;
    order.iter().zip(0..).for_each(|(&old, new)| places[old as usize] = new);
    Ok(places)
}

/// A hash, which stands in for random numbers.
pub(super) fn scramble(number: u32) -> u32 {
    let spread = (u64::from(number) + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((spread ^ spread >> 32).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32) as u32
}

pub(super) fn check_size(size: usize) -> Result<()> {
    if size <= LIMIT {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "a pattern with {size} rows, columns or entries is too large to order; the limit is {LIMIT}"
    )))
}

/// Checks a pattern in compressed rows, and returns its number of rows.
pub(super) fn check_pattern(row_offsets: &[usize], columns: &[u32], cols: usize) -> Result<usize> {
    let entries = columns.len();
    if row_offsets.first() != Some(&0) || row_offsets.last() != Some(&entries) || !row_offsets.is_sorted() {
        return Err(Error::invalid(format!("the row offsets must rise from 0 to {entries}")));
    }
    check_size(entries.max(cols).max(row_offsets.len() - 1))?;
    match columns.par_chunks(32 * TASK).map(|run| run.iter().fold(0, |most, &col| col.max(most))).max() {
        Some(col) if col as usize >= cols => {
            Err(Error::invalid(format!("column {col} lies outside a matrix of {cols} columns")))
        }
        _ => Ok(row_offsets.len() - 1),
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Lists {
    pub offsets: Vec<u32>,
    pub entries: Vec<u32>,
}

impl Lists {
    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    #[inline]
    pub fn of(&self, list: usize) -> &[u32] {
        &self.entries[self.offsets[list] as usize..self.offsets[list + 1] as usize]
    }

    /// `len` lists, each pushed by `append` onto the end of a vector. `mean` is a guess at their length.
    pub fn build(len: usize, mean: usize, append: impl Fn(usize, &mut Vec<u32>) + Sync) -> Result<Self> {
        memory::check(8 * len as u128 * mean as u128, "the graph of a sparse matrix")?;
        let mut offsets = zeros::<u32>(len + 1)?;
        let run = |(task, ends): (usize, &mut [u32])| {
            let mut entries = Vec::with_capacity(ends.len() * mean);
            for (list, end) in (task * TASK..).zip(ends) {
                append(list, &mut entries);
                *end = entries.len() as u32;
            }
            entries
        };
        if len <= TASK {
            let entries = run((0, &mut offsets[1..]));
            check_size(entries.len())?;
            return Ok(Self { offsets, entries });
        }
        let runs: Vec<_> = offsets[1..].par_chunks_mut(TASK).enumerate().map(run).collect();
        let total = runs.iter().map(Vec::len).sum();
        check_size(total)?;
        let mut entries = zeros(total)?;
        let (mut rest, mut moves) = (&mut entries[..], Vec::new());
        for (run, ends) in runs.into_iter().zip(offsets[1..].chunks_mut(TASK)) {
            let start = (total - rest.len()) as u32;
            let place;
            (place, rest) = rest.split_at_mut(run.len());
            moves.push((run, place, ends, start));
        }
        moves.into_par_iter().for_each(|(run, place, ends, start)| {
            place.copy_from_slice(&run);
            ends.iter_mut().for_each(|end| *end += start);
        });
        Ok(Self { offsets, entries })
    }

    /// The graph on `vertices`. `places` has the position of each neighbour among them, or `NONE`.
    pub fn induced(&self, vertices: &[u32], places: &[u32]) -> Result<Self> {
        Self::build(vertices.len(), self.entries.len() / self.len().max(1) + 1, |new, list| {
            let neighbours = self.of(vertices[new] as usize).iter();
            list.extend(neighbours.map(|&old| places[old as usize]).filter(|&place| place != NONE));
        })
    }

    /// For each index, the positions in `owners` that hold it, rising.
    pub fn grouped(owners: &[u32]) -> Result<Self> {
        let (mut offsets, mut entries) = (zeros::<u32>(owners.len() + 1)?, zeros(owners.len())?);
        owners.iter().for_each(|&owner| offsets[owner as usize + 1] += 1);
        offsets.iter_mut().fold(0, |start, offset| start + std::mem::replace(offset, start));
        for (member, &owner) in (0..).zip(owners) {
            entries[offsets[owner as usize + 1] as usize] = member;
            offsets[owner as usize + 1] += 1;
        }
        Ok(Self { offsets, entries })
    }

    /// For each of `cols` columns, the rows that hold it, in an order that depends on the threads.
    pub fn transposed<R: Iterator<Item = u32>>(
        rows: usize,
        cols: usize,
        row: impl Fn(usize) -> R + Sync,
    ) -> Result<Self> {
        let all_rows = || (0..rows).into_par_iter().with_min_len(TASK);
        let counters = |len| Ok::<Vec<_>, Error>(zeros(len)?.into_iter().map(AtomicU32::new).collect());
        let mut cursors = counters(cols + 1)?;
        let advance = |cursors: &[AtomicU32], col: u32| cursors[col as usize + 1].fetch_add(1, Relaxed);
        all_rows().for_each(|i| row(i).for_each(|col| _ = advance(&cursors, col)));
        let mut total = 0;
        for cursor in &mut cursors {
            total += std::mem::replace(cursor.get_mut(), total);
        }
        let entries = counters(total as usize)?;
        all_rows().for_each(|i| {
            row(i).for_each(|col| entries[advance(&cursors, col) as usize].store(i as u32, Relaxed));
        });
        let plain = |all: Vec<AtomicU32>| all.into_iter().map(AtomicU32::into_inner).collect();
        Ok(Self { offsets: plain(cursors), entries: plain(entries) })
    }
}

/// Sorts the entries from `start` on, and drops their repeats.
pub(super) fn sort_tail(entries: &mut Vec<u32>, start: usize) {
    entries[start..].sort_unstable();
    let mut end = entries.len().min(start + 1);
    for at in start + 1..entries.len() {
        entries[end] = entries[at];
        end += usize::from(entries[end] != entries[end - 1]);
    }
    entries.truncate(end);
}
