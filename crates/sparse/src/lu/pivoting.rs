//! Chooses pivots by Gilbert and Peierls's left-looking elimination, with Eisenstat and Liu's pruning.
//!
//! Only the order of the pivots is kept. Back ends then compute the factors as they do for any later values.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

use ferrolve_core::{Result, Scalar, c64, cheap_size, memory, quotient};
use ferrolve_dense::general::scaling::Scales;

use super::analysis::{Analysis, Orders};
use super::{NONE, singular};
use crate::direct::{Entries, places_in};

/// A row that takes the planned one's place has at least this share of the largest candidate.
const SUBSTITUTE_SHARE: f64 = 0.1;

/// What becomes of a planned pivot.
#[derive(Clone, Copy)]
pub struct Rule {
    /// It is taken unless it is below this share of the largest candidate.
    pub threshold: f64,
    /// Taking a row that is planned for later joins two patterns, and such fill spreads. So a column may first wait for
    /// that row's turn, this many times.
    pub most_delays: u32,
}

/// The stored values of R A C, in double precision.
pub enum Scaled {
    Real(Vec<f64>),
    Complex(Vec<c64>),
}

impl Scaled {
    pub fn new<T: Scalar>(a: Entries<'_, T>, Scales { rows, cols }: &Scales) -> Self {
        let values = a.triplets().map(|(row, col, value)| value.to_c64() * rows[row] * cols[col]);
        if T::DTYPE.is_complex() {
            Self::Complex(values.collect())
        } else {
            Self::Real(values.map(|z| z.re).collect())
        }
    }

    /// Pivots that depart from a plan where the rule demands it.
    pub fn pivots(&self, analysis: &Analysis, plan: Orders, rule: Rule) -> Result<Orders> {
        match self {
            Self::Real(values) => eliminate(analysis, values, plan, rule),
            Self::Complex(values) => eliminate(analysis, values, plan, rule),
        }
    }
}

/// The columns of L so far, with rows in the numbering of A.
struct Lower<T> {
    entries: Vec<(u32, T)>,
    starts: Vec<usize>,
    /// Where a search may stop in each column, once it is pruned.
    pruned: Vec<Option<usize>>,
}

impl<T: Scalar> Lower<T> {
    fn column(&self, step: usize) -> &[(u32, T)] {
        &self.entries[self.starts[step]..self.starts[step + 1]]
    }

    fn searched(&self, step: usize) -> &[(u32, T)] {
        &self.entries[self.starts[step]..self.pruned[step].unwrap_or(self.starts[step + 1])]
    }

    fn push(&mut self, column: impl Iterator<Item = (u32, T)>, most: usize) -> Result<()> {
        if self.entries.len() + most > self.entries.capacity() {
            memory::check(
                2 * size_of_val(&self.entries[..]) as u128,
                "the fill that pivoting adds to sparse LU",
            )?;
        }
        self.entries.extend(column);
        self.starts.push(self.entries.len());
        self.pruned.push(None);
        Ok(())
    }

    /// If a column that the last one used holds its pivot's row, the last one holds all of its unused rows too.
    fn prune(&mut self, step: usize, pivot_row: u32, is_used: impl Fn(u32) -> bool) {
        if self.pruned[step].is_some() || self.column(step).iter().all(|entry| entry.0 != pivot_row) {
            return;
        }
        let mut end = self.starts[step];
        for at in self.starts[step]..self.starts[step + 1] {
            if is_used(self.entries[at].0) {
                self.entries.swap(at, end);
                end += 1;
            }
        }
        self.pruned[step] = Some(end);
    }
}

/// The state of the elimination. The *turn* of a column is its place in the plan.
struct Search<'a, T> {
    analysis: &'a Analysis,
    values: &'a [T],
    /// Its rows change places as pivots leave it.
    plan: Orders,
    /// The turn that each row is planned for.
    turns: Vec<u32>,
    /// The pivots so far.
    taken: Orders,
    /// The step at which each row became a pivot, or `NONE`.
    steps: Vec<u32>,
    lower: Lower<T>,
    /// The column in hand, which is zero between attempts.
    x: Vec<T>,
    is_seen: Vec<bool>,
    /// The earlier steps that it uses.
    used: Vec<u32>,
    /// The rows that could be its pivot.
    candidates: Vec<u32>,
}

impl<T: Scalar> Search<'_, T> {
    /// x = L⁻¹ a, for the part of a column that lies in its diagonal block.
    fn solve(&mut self, col: u32) {
        let Self { analysis, values, taken, steps, lower, x, is_seen, used, candidates, .. } = self;
        let mut visit = |row: u32, used: &mut Vec<u32>| {
            if !std::mem::replace(&mut is_seen[row as usize], true) {
                if steps[row as usize] == NONE {
                    candidates.push(row)
                } else {
                    used.push(steps[row as usize])
                }
            }
        };
        for entry in analysis.structure.columns.get(col as usize) {
            let owner = taken.cols.get(steps[entry.row as usize] as usize);
            if owner.is_none_or(|&owner| analysis.blocks[owner as usize] == analysis.blocks[col as usize]) {
                x[entry.row as usize] = values[entry.source as usize];
                visit(entry.row, used);
            }
        }
        let mut next = 0;
        while let Some(&earlier) = used.get(next) {
            lower.searched(earlier as usize).iter().for_each(|&(row, _)| visit(row, used));
            next += 1;
        }
        used.sort_unstable();
        for (&earlier, row) in used.iter().map(|earlier| (earlier, taken.rows[*earlier as usize] as usize)) {
            let u = std::mem::take(&mut x[row]);
            lower.column(earlier as usize).iter().for_each(|&(row, l)| x[row as usize] -= l * u);
            is_seen[row] = false;
        }
    }

    /// The planned row if it is large enough, or else a large one that is planned early. None if all are zero.
    fn choose(&self, planned: u32, threshold: f64) -> Option<u32> {
        let (size, candidates) =
            (|row: u32| cheap_size(self.x[row as usize]), self.candidates.iter().copied());
        let largest = candidates
            .clone()
            .max_by(|&a, &b| size(a).total_cmp(&size(b)))
            .filter(|&row| size(row) != 0.0)?;
        let suffices = |row: u32, share: f64| size(row) > 0.0 && size(row) >= share * size(largest);
        if suffices(planned, threshold) {
            return Some(planned);
        }
        let good = candidates.filter(|&row| suffices(row, threshold.max(SUBSTITUTE_SHARE)));
        good.min_by_key(|&row| self.turns[row as usize]).or(Some(largest))
    }

    /// Makes a column of L of x. The row that is passed over becomes the plan of the column whose row is taken.
    fn take(&mut self, turn: usize, row: u32) -> Result<()> {
        let Self { plan, turns, taken, steps, lower, x, used, candidates, .. } = self;
        let (planned, pivot) = (plan.rows[turn], x[row as usize]);
        plan.rows.swap(turn, turns[row as usize] as usize);
        turns.swap(row as usize, planned as usize);
        steps[row as usize] = taken.rows.len() as u32;
        taken.rows.push(row);
        taken.cols.push(plan.cols[turn]);
        let below = candidates.iter().filter(|&&other| other != row);
        lower.push(below.map(|&row| (row, quotient(x[row as usize], pivot))), candidates.len())?;
        used.iter()
            .for_each(|&earlier| lower.prune(earlier as usize, row, |row| steps[row as usize] != NONE));
        Ok(())
    }

    fn clear(&mut self) {
        self.used.clear();
        for row in self.candidates.drain(..) {
            (self.x[row as usize], self.is_seen[row as usize]) = (T::default(), false);
        }
    }
}

fn eliminate<T: Scalar>(analysis: &Analysis, values: &[T], plan: Orders, rule: Rule) -> Result<Orders> {
    let (n, lower) = (plan.cols.len(), Lower { entries: Vec::new(), starts: vec![0], pruned: Vec::new() });
    let mut search = Search {
        analysis,
        values,
        turns: places_in(&plan.rows),
        plan,
        taken: Orders { rows: Vec::with_capacity(n), cols: Vec::with_capacity(n) },
        steps: vec![NONE; n],
        lower,
        x: vec![T::default(); n],
        is_seen: vec![false; n],
        used: Vec::new(),
        candidates: Vec::new(),
    };
    // Each has the turn after which a column is tried again, its delays so far, and its own turn.
    let mut delayed = BinaryHeap::new();
    for now in 0..n {
        let mut next = Some((0, now));
        while let Some((delays, turn)) = next {
            let col = search.plan.cols[turn];
            search.solve(col);
            let row = search
                .choose(search.plan.rows[turn], rule.threshold)
                .ok_or_else(|| singular(col as usize, n))?;
            match search.turns[row as usize] as usize {
                later if later > now && delays < rule.most_delays => {
                    delayed.push(Reverse((later, delays + 1, turn)))
                }
                _ => search.take(turn, row)?,
            }
            search.clear();
            let due = delayed.peek_mut().filter(|first| first.0.0 == now);
            next = due.map(PeekMut::pop).map(|Reverse((_, delays, turn))| (delays, turn));
        }
    }
    Ok(search.taken)
}
