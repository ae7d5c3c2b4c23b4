//! The multifrontal factorization A P = Q R.
//!
//! Q works on a vector in place: each row of a front stands for one entry of the vector, its *slot*, and a row that
//! is passed on to the parent keeps its slot.

use std::mem::take;

use ferrolve_core::{Csr, Result, memory};
use ferrolve_dense::general::permutation;
use ferrolve_dense::triangular::Form;
use rayon::prelude::*;

use super::analysis::{Analysis, Front, staircase};
use super::front::Dense;
use super::reflectors::Reflectors;
use super::triangle;
use super::vectors::Double;

/// The rows that a front leaves to its parent.
#[derive(Default)]
struct Remainder<W> {
    /// The column in which each starts, counted from the first that is no pivot. They rise.
    leads: Vec<u32>,
    slots: Vec<u32>,
    /// Column after column, each down to the last row that has started.
    values: Vec<W>,
}

/// The rows of R that a front finishes, without their zeros.
#[derive(Default)]
struct Rows<W> {
    lengths: Vec<usize>,
    /// Places in the order of elimination.
    columns: Vec<u32>,
    values: Vec<W>,
}

/// What is kept of a front.
#[derive(Default)]
struct Finished<W> {
    q: Reflectors<W>,
    slots: Vec<u32>,
    rows: Rows<W>,
    remainder: Remainder<W>,
    dropped: f64,
}

/// The factors of a matrix of any shape and rank.
pub struct Factor<W> {
    /// Each front's Q and slots, children first.
    fronts: Vec<(Reflectors<W>, Vec<u32>)>,
    /// The slot of each row of R.
    slots: Vec<u32>,
    /// The rows of A.
    height: usize,
    /// [R₁₁ R₁₂], with a row for each live column. Each row starts with its diagonal entry.
    pub r: Csr<W>,
    /// The column of A that each one of R is. The live ones come first.
    pub permutation: Vec<usize>,
    /// The Frobenius norm of A P − Q R, but for rounding.
    pub dropped: f64,
}

impl<W: Double> Factor<W> {
    /// Factors the values of the analyzed pattern. A column is dead if no more than `threshold` is left of it.
    pub fn new(analysis: &Analysis, values: &[W], threshold: f64) -> Result<Self> {
        let what = format_args!("a sparse QR factorization with {} entries in R", analysis.entries());
        memory::check(analysis.bytes(W::DTYPE), what)?;
        let mut finished: Vec<Finished<W>> = analysis.fronts.iter().map(|_| Finished::default()).collect();
        for level in &analysis.levels {
            let jobs = level.iter().map(|&number| {
                let front = &analysis.fronts[number as usize];
                (
                    front,
                    front
                        .children
                        .iter()
                        .map(|&child| take(&mut finished[child as usize].remainder))
                        .collect(),
                )
            });
            let jobs = jobs.collect::<Vec<_>>().into_par_iter();
            let done: Vec<_> =
                jobs.map(|(front, children)| finish(analysis, front, values, children, threshold)).collect();
            for (&number, done) in level.iter().zip(done) {
                finished[number as usize] = done?;
            }
        }
        Self::gather(analysis, finished)
    }

    /// Puts the live columns first, and the rows of R together.
    fn gather(analysis: &Analysis, finished: Vec<Finished<W>>) -> Result<Self> {
        let (height, cols) = analysis.shape();
        let (mut is_live, mut offsets, mut slots) = (vec![false; cols], vec![0], Vec::new());
        for Finished { rows, slots: own, .. } in &finished {
            let start = offsets[slots.len()];
            for (&length, &slot) in rows.lengths.iter().zip(own) {
                is_live[rows.columns[offsets[slots.len()] - start] as usize] = true;
                offsets.push(offsets[slots.len()] + length);
                slots.push(slot);
            }
        }
        let (live, dead): (Vec<usize>, _) = (0..cols).partition(|&place| is_live[place]);
        let (rank, order) = (live.len(), [live, dead].concat());
        let places = permutation::inverse(&order);

        let dropped = finished.iter().map(|front| front.dropped).sum::<f64>().sqrt();
        let (entries, what) = (offsets[rank] as u128, "the R of a sparse QR factorization");
        let (mut columns, mut values) = (memory::zeros(entries, what)?, memory::zeros(entries, what)?);
        let (mut free, mut fronts) = (columns.iter_mut().zip(&mut values), Vec::new());
        for Finished { q, slots, rows, .. } in finished {
            let mut entries =
                rows.columns.iter().map(|&place| places[place as usize]).zip(rows.values.iter().copied());
            for &length in &rows.lengths {
                let row = entries.clone().take(length);
                let live = entries.by_ref().take(length).filter(|(col, _)| *col < rank);
                for ((col, value), to) in live.chain(row.filter(|(col, _)| *col >= rank)).zip(&mut free) {
                    (*to.0, *to.1) = (col as u32, value);
                }
            }
            fronts.extend((!q.steps.is_empty()).then_some((q, slots)));
        }
        let permutation = order.into_iter().map(|place| analysis.order()[place] as usize).collect();
        Ok(Self {
            fronts,
            slots,
            height,
            r: Csr::new(rank, cols, offsets, columns, values)?,
            permutation,
            dropped,
        })
    }

    /// The number of live columns.
    pub fn rank(&self) -> usize {
        self.slots.len()
    }

    fn apply(&self, form: Form, x: &mut [W]) {
        let mut own = Vec::new();
        let apply = |(q, slots): &(Reflectors<W>, Vec<u32>)| {
            own.clear();
            own.extend(slots.iter().map(|&slot| x[slot as usize]));
            q.apply(form, &mut own);
            slots.iter().zip(&own).for_each(|(&slot, &value)| x[slot as usize] = value);
        };
        match form {
            Form::Adjoint => self.fronts.iter().for_each(apply),
            Form::Plain => self.fronts.iter().rev().for_each(apply),
        }
    }

    /// Qᴴ b, for the Q that has a column for each row of R, and what is left of b outside its range.
    pub fn split(&self, mut b: Vec<W>) -> (Vec<W>, Vec<W>) {
        self.apply(Form::Adjoint, &mut b);
        (self.slots.iter().map(|&slot| take(&mut b[slot as usize])).collect(), b)
    }

    /// P y.
    pub fn unpermuted(&self, y: &[W]) -> Vec<W> {
        let mut x = vec![W::default(); self.permutation.len()];
        self.permutation.iter().zip(y).for_each(|(&col, &y)| x[col] = y);
        x
    }

    /// The x that minimizes ‖b − A x‖ and has zeros for the dead columns: P R₁₁⁻¹ Qᴴ b.
    pub fn solve(&self, b: Vec<W>) -> Vec<W> {
        self.unpermuted(&triangle::solve(&self.r, Form::Plain, self.split(b).0))
    }

    /// The shortest x that meets the live equations of Aᴴ x = c: Q R₁₁⁻ᴴ Pᵀ c.
    pub fn solve_adjoint(&self, c: &[W]) -> Vec<W> {
        let c = self.permutation[..self.rank()].iter().map(|&col| c[col]).collect();
        let mut x = vec![W::default(); self.height];
        self.slots
            .iter()
            .zip(triangle::solve(&self.r, Form::Adjoint, c))
            .for_each(|(&slot, z)| x[slot as usize] = z);
        self.apply(Form::Plain, &mut x);
        x
    }
}

/// The rows of A and those that the children left, sorted into a front; and the slot of each.
fn assemble<W: Double>(
    analysis: &Analysis,
    front: &Front,
    values: &[W],
    children: Vec<Remainder<W>>,
) -> Result<(Dense<W>, Vec<u32>)> {
    let children = children.into_iter().zip(front.children.iter().map(|&child| analysis.passed_on(child)));
    let children: Vec<_> = children.collect();
    let mut leads: Vec<u32> = front.rows.iter().map(|&row| analysis.lead(row)).collect();
    children
        .iter()
        .for_each(|(child, columns)| leads.extend(child.leads.iter().map(|&lead| columns[lead as usize])));
    let stairs = staircase(&leads, front.columns.len());
    let mut next = [&[0], &stairs[..]].concat();
    let place = |&lead: &u32| {
        next[lead as usize] += 1;
        next[lead as usize] - 1
    };
    let places: Vec<usize> = leads.iter().map(place).collect();

    let (mut dense, mut slots) = (Dense::new(stairs)?, vec![0; places.len()]);
    let (own, mut rest) = places.split_at(front.rows.len());
    for (&row, &place) in front.rows.iter().zip(own) {
        slots[place] = row;
        analysis
            .entries_of(row)
            .for_each(|entry| dense.column(analysis.in_front[entry] as usize)[place] = values[entry]);
    }
    for (child, columns) in children {
        let (places, mut values);
        ((places, rest), values) = (rest.split_at(child.slots.len()), child.values.iter());
        places.iter().zip(child.slots).for_each(|(&place, slot)| slots[place] = slot);
        for (&col, height) in columns.iter().zip(staircase(&child.leads, columns.len())) {
            let column = dense.column(col as usize);
            places[..height].iter().zip(&mut values).for_each(|(&place, &value)| column[place] = value);
        }
    }
    Ok((dense, slots))
}

/// Assembles and factors a front, and parts its rows into those of R and the remainder.
fn finish<W: Double>(
    analysis: &Analysis,
    front: &Front,
    values: &[W],
    children: Vec<Remainder<W>>,
    threshold: f64,
) -> Result<Finished<W>> {
    let (mut dense, slots) = assemble(analysis, front, values, children)?;
    dense.factor(front.pivots, threshold)?;
    let live = dense.leads.partition_point(|&lead| (lead as usize) < front.pivots);
    let columns = &analysis.front_columns[front.columns.clone()];

    let most = dense.leads[..live].iter().map(|&lead| columns.len() - lead as usize).sum();
    let mut rows =
        Rows { lengths: Vec::new(), columns: Vec::with_capacity(most), values: Vec::with_capacity(most) };
    for row in 0..live {
        let start = rows.values.len();
        for (col, value) in dense.row(row).filter(|(_, value)| *value != W::default()) {
            rows.columns.push(columns[col]);
            rows.values.push(value);
        }
        rows.lengths.push(rows.values.len() - start);
    }

    let leads: Vec<u32> = dense.leads[live..].iter().map(|lead| lead - front.pivots as u32).collect();
    let heights = staircase(&leads, columns.len() - front.pivots);
    let mut values = Vec::with_capacity(heights.iter().sum());
    for (col, height) in (front.pivots..).zip(heights) {
        values.extend_from_slice(&dense.column(col)[live..][..height]);
    }
    let remainder = Remainder { slots: slots[live..][..leads.len()].to_vec(), leads, values };
    Ok(Finished { q: dense.q, slots, rows, remainder, dropped: dense.dropped })
}
