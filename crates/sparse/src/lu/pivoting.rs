//! Chooses pivots by Gilbert and Peierls's left-looking elimination, with Eisenstat and Liu's pruning.
//!
//! Only the order of the rows is kept. Back ends then compute the factors as they do for any later values.

use ferrolve_core::{Result, Scalar, c64, cheap_size, memory, quotient};
use ferrolve_dense::general::scaling::Scales;

use super::analysis::{Analysis, Orders};
use super::{NONE, singular};
use crate::direct::{Entries, places_in};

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

    /// Keeps each pivot of `orders` unless it is below `threshold` times the largest candidate, which then takes over.
    pub fn pivots(&self, analysis: &Analysis, orders: Orders, threshold: f64) -> Result<Orders> {
        match self {
            Self::Real(values) => eliminate(analysis, values, orders, threshold),
            Self::Complex(values) => eliminate(analysis, values, orders, threshold),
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

    fn push(&mut self, column: impl ExactSizeIterator<Item = (u32, T)>) -> Result<()> {
        if self.entries.len() + column.len() > self.entries.capacity() {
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

fn eliminate<T: Scalar>(
    analysis: &Analysis,
    values: &[T],
    mut orders: Orders,
    threshold: f64,
) -> Result<Orders> {
    let (n, mut places) = (orders.cols.len(), places_in(&orders.rows));
    let mut lower = Lower { entries: Vec::new(), starts: vec![0], pruned: Vec::new() };
    let (mut x, mut seen_at) = (vec![T::default(); n], vec![NONE; n]);
    let (mut used, mut candidates, mut block_start) = (Vec::<u32>::new(), Vec::<u32>::new(), 0);
    for (step, &col) in (0u32..).zip(&orders.cols) {
        if analysis.blocks[col as usize] != analysis.blocks[orders.cols[block_start as usize] as usize] {
            block_start = step;
        }
        // The pattern of x = L⁻¹ a: the earlier steps that it uses, and the rows that could be its pivot.
        let mut visit = |row: u32, used: &mut Vec<u32>| {
            if std::mem::replace(&mut seen_at[row as usize], step) != step {
                let place = places[row as usize];
                if place < step { used.push(place) } else { candidates.push(row) }
            }
        };
        for entry in analysis.structure.columns.get(col as usize) {
            if places[entry.row as usize] >= block_start {
                x[entry.row as usize] = values[entry.source as usize];
                visit(entry.row, &mut used);
            }
        }
        let mut next = 0;
        while let Some(&earlier) = used.get(next) {
            lower.searched(earlier as usize).iter().for_each(|&(row, _)| visit(row, &mut used));
            next += 1;
        }
        used.sort_unstable();
        for &earlier in &used {
            let u = std::mem::take(&mut x[orders.rows[earlier as usize] as usize]);
            lower.column(earlier as usize).iter().for_each(|&(row, l)| x[row as usize] -= l * u);
        }

        let (size, planned) = (|row: u32| cheap_size(x[row as usize]), orders.rows[step as usize]);
        let largest = candidates.iter().copied().max_by(|&a, &b| size(a).total_cmp(&size(b)));
        let largest = largest.filter(|&row| size(row) != 0.0).ok_or_else(|| singular(col as usize, n))?;
        let row =
            if size(planned) > 0.0 && size(planned) >= threshold * size(largest) { planned } else { largest };
        // The row that was passed over becomes the plan of the column whose row was taken.
        orders.rows.swap(step as usize, places[row as usize] as usize);
        places.swap(row as usize, planned as usize);

        let pivot = std::mem::take(&mut x[row as usize]);
        candidates.retain(|&other| other != row);
        lower.push(
            candidates.drain(..).map(|row| (row, quotient(std::mem::take(&mut x[row as usize]), pivot))),
        )?;
        used.drain(..)
            .for_each(|earlier| lower.prune(earlier as usize, row, |row| places[row as usize] <= step));
    }
    Ok(orders)
}
