//! Finding the few distinct rows of a matrix with constant or piecewise constant coefficients.

use std::hash::{Hash, Hasher};
use std::ops::Range;

use ferrolve_core::{Csr, Dictionary, Scalar};
use foldhash::HashMap;
use rayon::prelude::*;

/// A dictionary may always have this many rows. Beyond, each must stand for `LEAST_USES` on average.
const ALWAYS_ALLOWED: usize = 256;
const LEAST_USES: usize = 8;

fn most_distinct(rows: usize) -> usize {
    (ALWAYS_ALLOWED + rows / LEAST_USES).min(1 << 16)
}

fn is_few(distinct: usize, rows: usize) -> bool {
    distinct <= most_distinct(rows)
}

/// A row, which equals another that has the same offsets and the same bits.
#[derive(Clone, Copy)]
struct Row<'a> {
    index: u32,
    columns: &'a [u32],
    bits: &'a [u32],
}

impl<'a> Row<'a> {
    fn of<T: Scalar>(a: &'a Csr<T>, index: usize) -> Self {
        let (columns, values) = a.row(index);
        Self { index: index as u32, columns, bits: bytemuck::cast_slice(values) }
    }

    fn offsets(self) -> impl Iterator<Item = u32> {
        self.columns.iter().map(move |col| col.wrapping_sub(self.index))
    }
}

impl PartialEq for Row<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.bits == other.bits
            && self.offsets().zip(other.offsets()).fold(true, |same, (a, b)| same & (a == b))
    }
}

impl Eq for Row<'_> {}

impl Hash for Row<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.bits.hash(state);
        state.write_u32(self.offsets().fold(0, |sum, offset| sum.rotate_left(7).wrapping_add(offset)));
    }
}

/// Gives rows their codes, in the order in which they first come.
#[derive(Default)]
struct Coder<'a> {
    codes: HashMap<Row<'a>, u16>,
    examples: Vec<u32>,
}

impl<'a> Coder<'a> {
    /// The code is meaningless once there are more examples than codes, which `is_few` then says.
    fn code(&mut self, row: Row<'a>) -> u16 {
        *self.codes.entry(row).or_insert_with(|| {
            self.examples.push(row.index);
            (self.examples.len() - 1) as u16
        })
    }
}

/// The dictionary of one run of rows.
pub(crate) struct Repeats(Dictionary);

impl Repeats {
    /// Whether a sample of all rows suggests that few are distinct, by Chao's estimate (1984). The rows of a
    /// layered medium recur, but only after a whole line of its grid.
    pub fn are_likely<T: Scalar>(a: &Csr<T>) -> bool {
        let (most, mut counts) = (most_distinct(a.rows()), HashMap::<_, usize>::default());
        let scatter =
            |k: u64| ((((k * k).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) * a.rows() as u64) >> 32) as usize;
        // At the limit, this many rows hold about eight pairs.
        let mut sample: Vec<usize> = (0..4 * most.isqrt() as u64).map(scatter).collect();
        sample.sort_unstable();
        sample.dedup();
        sample.into_iter().for_each(|row| *counts.entry(Row::of(a, row)).or_default() += 1);
        let [once, twice] = [1, 2].map(|times| counts.values().filter(|&&count| count == times).count());
        counts.len() + once * once / (2 * twice + 1) <= most
    }

    /// Gives up as soon as the rows are seen to repeat too little, unless it `is_patient`.
    pub fn find<T: Scalar>(a: &Csr<T>, rows: Range<usize>, is_patient: impl Fn() -> bool) -> Option<Self> {
        let (mut coder, mut codes, mut previous) = (Coder::default(), Vec::with_capacity(rows.len()), None);
        for row in rows.map(|row| Row::of(a, row)) {
            let code = previous
                .filter(|&(before, _)| before == row)
                .map_or_else(|| coder.code(row), |(_, code)| code);
            codes.push(code);
            previous = Some((row, code));
            if !is_few(coder.examples.len(), codes.len()) && !is_patient() {
                return None;
            }
        }
        Some(Self(Dictionary { codes, examples: coder.examples }))
    }

    /// One dictionary from those of consecutive runs, all but the last of one length.
    pub fn merge<T: Scalar>(a: &Csr<T>, runs: Vec<Self>) -> Option<Dictionary> {
        let mut coder = Coder::default();
        let mut translate = |Self(run): &Self| {
            let codes: Vec<u16> =
                run.examples.iter().map(|&row| coder.code(Row::of(a, row as usize))).collect();
            is_few(coder.examples.len(), a.rows()).then_some(codes)
        };
        let translations = runs.iter().map(&mut translate).collect::<Option<Vec<_>>>()?;
        let mut codes = vec![0; a.rows()];
        let parts = codes.par_chunks_mut(runs.first().map_or(1, |Self(run)| run.codes.len()));
        parts.zip(runs).zip(translations).for_each(|((codes, Self(run)), new)| {
            codes.iter_mut().zip(run.codes).for_each(|(code, old)| *code = new[usize::from(old)]);
        });
        Some(Dictionary { codes, examples: coder.examples })
    }
}
