//! Counting the entries that some rows have on each diagonal.

use std::ops::Range;

use ferrolve_core::{Csr, Scalar};
use rayon::prelude::*;

/// More tallies than this are sorted on all threads.
const PARALLEL_ABOVE: usize = 1 << 14;

/// Some rows' entries on one diagonal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Tally {
    pub offset: i32,
    pub entries: u32,
}

/// Sorts by offset, and adds up the tallies of each.
fn combine(tallies: &mut Vec<Tally>) {
    // Most offsets come many times. Those that are still in a small table are added up before the sort.
    const SLOT_BITS: u32 = 9;
    let (mut places, mut kept) = ([0u32; 1 << SLOT_BITS], 0);
    for next in 0..tallies.len() {
        let tally = tallies[next];
        let place =
            &mut places[((tally.offset as u32).wrapping_mul(0x9e37_79b9) >> (32 - SLOT_BITS)) as usize];
        if (*place as usize) < kept && tallies[*place as usize].offset == tally.offset {
            tallies[*place as usize].entries += tally.entries;
        } else {
            (tallies[kept], *place) = (tally, kept as u32);
            kept += 1;
        }
    }
    tallies.truncate(kept);
    if tallies.len() > PARALLEL_ABOVE {
        tallies.par_sort_unstable_by_key(|tally| tally.offset);
    } else {
        tallies.sort_unstable_by_key(|tally| tally.offset);
    }
    tallies.dedup_by(|next, kept| {
        next.offset == kept.offset && {
            kept.entries += next.entries;
            true
        }
    });
}

/// Adds up lists that are each in order. Neighbours mostly have the same offsets, which needs no sorting.
pub(crate) fn add_up<'a>(lists: impl Iterator<Item = &'a [Tally]>, sum: &mut Vec<Tally>) {
    sum.clear();
    let mut last = 0;
    for list in lists {
        let previous = &mut sum[last..];
        if previous.len() == list.len() && previous.iter().zip(list).all(|(a, b)| a.offset == b.offset) {
            previous.iter_mut().zip(list).for_each(|(sum, tally)| sum.entries += tally.entries);
        } else {
            last = sum.len();
            sum.extend_from_slice(list);
        }
    }
    if last > 0 {
        combine(sum);
    }
}

/// The diagonals of some rows, by offset.
pub(crate) fn tally<T: Scalar>(a: &Csr<T>, rows: Range<usize>, tallies: &mut Vec<Tally>) {
    tallies.clear();
    let (mut last, mut row) = (0, rows.start);
    while row < rows.end {
        // A run of rows, each of which is the one before moved along by one.
        let columns = a.row(row).0;
        let is_shifted = |next: &usize| {
            let (other, shift) = (a.row(*next).0, (next - row) as u32);
            other.len() == columns.len()
                && other.iter().zip(columns).fold(true, |same, (other, col)| same & (*other == col + shift))
        };
        let entries = 1 + (row + 1..rows.end).take_while(is_shifted).count();
        last = tallies.len();
        tallies.extend(
            columns.iter().map(|&col| Tally { offset: col as i32 - row as i32, entries: entries as u32 }),
        );
        row += entries;
    }
    if last > 0 {
        combine(tallies);
    }
}
