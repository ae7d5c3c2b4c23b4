//! Chooses a row for each column so that the product of those entries is large, as Duff and Koster do (2001).
//!
//! An entry costs the number of halvings by which it falls short of its column's largest. Shortest augmenting paths
//! find the assignment that costs the least.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use ferrolve_core::{Result, Scalar};

use super::columns::Columns;
use super::{NONE, singular};
use crate::direct::{Entries, Powers};

/// The halvings that a diagonal entry is forgiven. Moving rows spoils a symmetric pattern, and with it the ordering.
const DIAGONAL_CREDIT: i32 = 6;

/// The cost of each stored entry, by rows, or `NONE` for a zero.
pub fn costs<T: Scalar>(a: Entries<'_, T>) -> Vec<u32> {
    let Powers { rows, cols } = Powers::general(a);
    let cost = |(row, col, value): (usize, usize, T)| {
        let credit = if row == col { DIAGONAL_CREDIT } else { 0 };
        Powers::of(value).map_or(NONE, |size| (-(size + rows[row] + cols[col]) - credit).max(0) as u32)
    };
    a.triplets().map(cost).collect()
}

/// A row, as the search sees it.
#[derive(Clone, Copy)]
struct Row {
    /// The column that it is matched to.
    owner: u32,
    /// The column from which the search reached it.
    from: u32,
    /// Its dual variable. An entry's cost is at least its row's plus its column's, and equal if it is matched.
    price: i64,
    distance: i64,
}

struct Matching<'a> {
    columns: &'a Columns,
    costs: &'a [u32],
    rows: Vec<Row>,
    /// The row of each column, and its dual variable.
    cols: Vec<(u32, i64)>,
    /// The entries that searches have looked at.
    visits: usize,
    reached: Vec<u32>,
    queue: BinaryHeap<Reverse<(i64, usize, u32)>>,
}

impl Matching<'_> {
    /// Dijkstra's search for the nearest free row. Ties go breadth first, which keeps the paths short.
    fn search(&mut self, start: u32) -> Option<(i64, u32)> {
        let (mut col, mut distance, mut nearest) = (start, 0, (i64::MAX, NONE));
        loop {
            self.visits += self.columns.range(col as usize).len();
            for entry in self.columns.get(col as usize) {
                let (cost, row) = (self.costs[entry.source as usize], &mut self.rows[entry.row as usize]);
                let further = distance + i64::from(cost) - row.price - self.cols[col as usize].1;
                if cost == NONE || further >= row.distance.min(nearest.0) {
                    continue;
                }
                (row.distance, row.from) = (further, col);
                self.reached.push(entry.row);
                if row.owner == NONE {
                    nearest = (further, entry.row);
                } else {
                    self.queue.push(Reverse((further, self.reached.len(), entry.row)));
                }
            }
            let mut queued = std::iter::from_fn(|| self.queue.pop()).map(|Reverse(item)| item);
            match queued.find(|&(then, _, row)| then >= nearest.0 || then == self.rows[row as usize].distance)
            {
                Some((next, _, row)) if next < nearest.0 => {
                    (col, distance) = (self.rows[row as usize].owner, next)
                }
                _ => return (nearest.1 != NONE).then_some(nearest),
            }
        }
    }

    /// Matches one more column, if any path leads from it to a free row.
    fn augment(&mut self, start: u32) -> Option<()> {
        let (length, mut free) = self.search(start)?;
        self.queue.clear();
        self.cols[start as usize].1 += length;
        for index in self.reached.drain(..) {
            let row = &mut self.rows[index as usize];
            let slack = length - std::mem::replace(&mut row.distance, i64::MAX).min(length);
            if slack > 0 {
                row.price -= slack;
                self.cols[row.owner as usize].1 += slack;
            }
        }
        while let Some(row) = self.rows.get_mut(free as usize) {
            row.owner = row.from;
            free = std::mem::replace(&mut self.cols[row.from as usize].0, free);
        }
        Some(())
    }
}

/// The row of each column. If the nonzeros allow no such choice, every factorization has a zero pivot.
pub fn rows_of_columns(columns: &Columns, costs: &[u32]) -> Result<Vec<u32>> {
    const VISITS_PER_ENTRY: usize = 64;
    // Where every search crosses the whole matrix, any nonzeros will do, and pivoting makes up for small ones.
    within(columns, costs, VISITS_PER_ENTRY * costs.len().max(1 << 14)).transpose().unwrap_or_else(|| {
        let even: Vec<u32> = costs.iter().map(|&cost| if cost == NONE { NONE } else { 0 }).collect();
        within(columns, &even, usize::MAX).map(Option::unwrap_or_default)
    })
}

/// The same, unless it takes more visits than this.
fn within(columns: &Columns, costs: &[u32], most_visits: usize) -> Result<Option<Vec<u32>>> {
    let n = columns.len();
    let rows = vec![Row { owner: NONE, from: NONE, price: 0, distance: i64::MAX }; n];
    let mut matching = Matching {
        columns,
        costs,
        rows,
        cols: vec![(NONE, 0); n],
        visits: 0,
        reached: Vec::new(),
        queue: BinaryHeap::new(),
    };
    for col in 0..n {
        if columns.get(col).iter().any(|entry| entry.row as usize == col && costs[entry.source as usize] == 0)
        {
            (matching.rows[col].owner, matching.cols[col].0) = (col as u32, col as u32);
        }
    }
    for col in 0..n {
        if matching.cols[col].0 == NONE {
            matching.augment(col as u32).ok_or_else(|| singular(col, n))?;
        }
        if matching.visits > most_visits {
            return Ok(None);
        }
    }
    Ok(Some(matching.cols.into_iter().map(|(row, _)| row).collect()))
}

#[cfg(test)]
mod tests {
    use ferrolve_core::{Csr, Dtype};
    use ferrolve_testkit::matrices;

    use super::*;
    use crate::direct::Pattern;

    const N: usize = 6;

    /// The least cost of the columns from `col` on, by trying every free row.
    fn least(costs: &[u32], col: usize, taken: u32) -> Option<u32> {
        let free = (0..N).filter(|&row| col < N && taken >> row & 1 == 0 && costs[row * N + col] != NONE);
        let totals =
            free.filter_map(|row| Some(costs[row * N + col] + least(costs, col + 1, taken | 1 << row)?));
        if col == N { Some(0) } else { totals.min() }
    }

    #[test]
    fn no_assignment_costs_less() {
        let full = Csr::from_triplets(N, N, (0..N * N).map(|at| (at / N, at % N, 1.0))).unwrap();
        let (columns, mut refused) = (Columns::of(&Pattern::of(&full)).unwrap(), 0);
        for seed in 0..300 {
            let draws = matrices::random(Dtype::F64, N * N, 1, seed);
            let cost = |draw: f64| if draw < 0.0 { NONE } else { (8.0 * draw) as u32 };
            let costs: Vec<u32> = (0..N * N).map(|at| cost(draws[(at, 0)].re)).collect();
            let total = |rows: Vec<u32>| {
                rows.iter().enumerate().map(|(col, &row)| costs[row as usize * N + col]).sum()
            };
            let found = rows_of_columns(&columns, &costs).ok().map(total);
            assert_eq!(found, least(&costs, 0, 0), "seed {seed}");
            refused += usize::from(found.is_none());
        }
        assert!((10..200).contains(&refused));
    }
}
