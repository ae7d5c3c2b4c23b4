//! Householder QR of one dense front, whose rows are sorted by the column they start in.

use std::ops::Range;

use faer::{MatMut, MatRef};
use ferrolve_core::{Result, cheap_size, memory};

use super::reflectors::{Reflectors, Step, generate, reflect, reflect_block};
use super::vectors::{Double, length};

/// The columns whose reflectors are applied together.
const PANEL: usize = 32;
/// The fewest columns, and entries, beyond a panel for which that pays.
const BLOCKED_FROM: (usize, usize) = (8, 512);
/// A remainder below this has no reciprocal to full precision, and counts as zero.
const LEAST: f64 = 4.0 * f64::MIN_POSITIVE;
/// A row this much smaller than the remainder gives way to the largest row. Reflectors otherwise bury light rows
/// under the rounding errors of heavy ones (Powell and Reid 1969).
const LIGHT: f64 = 1.0 / 64.0;

/// A front on its way to echelon form.
pub struct Dense<W> {
    /// Column after column.
    values: Vec<W>,
    rows: usize,
    /// For each column, the row from which it holds only zeros.
    stairs: Vec<usize>,
    /// The column in which each finished row starts.
    pub leads: Vec<u32>,
    pub q: Reflectors<W>,
    /// The sum of the squares of what was left of the dead columns.
    pub dropped: f64,
}

impl<W: Double> Dense<W> {
    /// A front of zeros.
    pub fn new(stairs: Vec<usize>) -> Result<Self> {
        let (rows, cols) = (stairs.last().copied().unwrap_or(0), stairs.len());
        let what = format_args!("a {rows} x {cols} front of a sparse QR factorization");
        let values = memory::zeros(rows as u128 * cols as u128, what)?;
        Ok(Self { values, rows, stairs, leads: Vec::new(), q: Reflectors::default(), dropped: 0.0 })
    }

    #[inline(always)]
    pub fn column(&mut self, col: usize) -> &mut [W] {
        &mut self.values[col * self.rows..][..self.rows]
    }

    /// The entries of a finished row, with their columns.
    pub fn row(&self, row: usize) -> impl Iterator<Item = (usize, W)> {
        (self.leads[row] as usize..self.stairs.len())
            .map(move |col| (col, self.values[col * self.rows + row]))
    }

    /// Finishes all rows that are not zero. One of the first `pivots` columns is dead, and starts no row, if no more
    /// than `threshold` is left of it (Heath 1982).
    pub fn factor(&mut self, pivots: usize, threshold: f64) -> Result<()> {
        let cols = self.stairs.len();
        self.q.vectors.reserve_exact(
            self.stairs
                .iter()
                .fold((0, 0), |(done, total), &stair| (stair.min(done + 1), total + stair - done))
                .1,
        );
        for first in (0..cols).step_by(PANEL) {
            let panel = first..cols.min(first + PANEL);
            let (rows, later) = (self.leads.len()..self.stairs[panel.end - 1], cols - panel.end);
            let is_blocked = later >= BLOCKED_FROM.0 && later * rows.len() >= BLOCKED_FROM.1;
            let (reach, first_step) = (if is_blocked { panel.end } else { cols }, self.q.steps.len());
            pulp::Arch::new().dispatch(
                #[inline(always)]
                || {
                    for col in panel.clone() {
                        self.eliminate(col..reach, if col < pivots { threshold } else { 0.0 });
                    }
                },
            );
            if is_blocked && self.q.steps.len() > first_step {
                self.update(first_step, rows, panel.end)?;
            }
        }
        Ok(())
    }

    /// Reduces the first of these columns, and updates the others.
    #[inline(always)]
    fn eliminate(&mut self, columns: Range<usize>, threshold: f64) {
        let (col, row) = (columns.start, self.leads.len());
        let rows = row..self.stairs[col];
        let x = &mut self.values[col * self.rows..][rows.clone()];
        let remainder = length(x);
        if remainder <= threshold.max(LEAST) {
            self.dropped += remainder * remainder;
            return;
        }
        self.leads.push(col as u32);
        if rows.len() == 1 {
            return;
        }
        let mut with = 0;
        if cheap_size(x[0]) < LIGHT * remainder {
            with =
                (0..x.len()).fold(0, |most, i| if cheap_size(x[i]) > cheap_size(x[most]) { i } else { most });
        }
        let start = self.q.vectors.len();
        self.q.vectors.extend_from_slice(x);
        let v = &mut self.q.vectors[start..];
        v.swap(0, with);
        let tau;
        (tau, x[0]) = generate(v, remainder);
        self.q.steps.push(Step { row, with: row + with, tau, start, len: rows.len() });
        for later in col + 1..columns.end {
            let y = &mut self.values[later * self.rows..][rows.clone()];
            y.swap(0, with);
            reflect(tau, v, y);
        }
    }

    /// Applies the steps from `first_step` on, which touch `rows`, to the columns from `first_col` on.
    fn update(&mut self, first_step: usize, rows: Range<usize>, first_col: usize) -> Result<()> {
        let (steps, height) = (&self.q.steps[first_step..], rows.len());
        let mut v =
            memory::zeros::<W>((height * steps.len()) as u128, "a panel of a sparse QR factorization")?;
        let c = &mut self.values[first_col * self.rows..];
        for (number, (step, top)) in steps.iter().map(|step| (step, step.row - rows.start)).enumerate() {
            // An exchange can precede the reflectors before it, if it is also made in their vectors.
            if step.with != step.row {
                v.chunks_mut(height).take(number).for_each(|v| v.swap(top, step.with - rows.start));
                c.chunks_mut(self.rows).for_each(|c| c.swap(step.row, step.with));
            }
            v[number * height + top..][..step.len].copy_from_slice(&self.q.vectors[step.start..][..step.len]);
        }
        let c = MatMut::from_column_major_slice_mut(c, self.rows, self.stairs.len() - first_col);
        let taus: Vec<f64> = steps.iter().map(|step| step.tau).collect();
        reflect_block(
            &taus,
            MatRef::from_column_major_slice(&v, height, steps.len()),
            c.subrows_mut(rows.start, height),
        );
        Ok(())
    }
}
