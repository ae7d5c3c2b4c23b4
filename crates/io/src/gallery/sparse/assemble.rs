//! From a rule for each row's columns to CSR: count, fill in the columns, then the values, all in parallel.

use std::ops::Range;

use ferrolve_core::{Csr, Result, Scalar, c64, memory, pieces};
use rayon::prelude::*;

use crate::gallery::random::Random;
use crate::part::Runs;

/// Rows to a task.
const BAND: usize = 1 << 12;
/// A dense row has an entry in one of every this many columns.
const DENSE_STRIDE: usize = 8;
/// The coefficients that a region of a piecewise-constant medium may have.
const MATERIALS: [f64; 3] = [1.0, 0.125, 6.0];

/// Where the entries of a square matrix lie.
pub trait Shape: Sync {
    /// Appends the columns of a row, its diagonal among them, in any order and perhaps more than once.
    fn columns(&self, row: usize, out: &mut Vec<u32>);

    /// Which region of a piecewise-constant medium a row lies in. By default there are eight layers.
    fn region(&self, row: usize, rows: usize) -> usize {
        8 * row / rows
    }
}

/// How the weights off the diagonal vary.
#[derive(Clone, Copy, PartialEq)]
pub enum Values {
    Varying,
    Symmetric,
    Constant,
    Piecewise,
}

/// Entries beyond those of the shape.
#[derive(Clone, Copy)]
pub struct Extras {
    /// Entries at random places, for each row.
    pub scatter: f64,
    pub dense_rows: usize,
}

impl Extras {
    /// The most that they add to the mean row.
    pub fn row_length(self) -> f64 {
        self.scatter + 2.0 * self.dense_rows as f64 / DENSE_STRIDE as f64
    }

    /// The rows and columns, in order, of those that lie in `rows`. A place may come more than once.
    fn places(self, rows: &Runs, n: usize, mirrored: bool, random: Random) -> Result<Vec<(u32, u32)>> {
        let points = (self.scatter * n as f64 / if mirrored { 2.0 } else { 1.0 }) as usize;
        let point = |index| (random.stream(0).below(n, index), random.stream(1).below(n, index));
        // A dense row has one entry in each stretch of columns.
        let stretches = n / DENSE_STRIDE;
        let dense_row = |dense: usize| random.stream(2).below(n, dense);
        let dense_col = |dense: usize, stretch: usize| {
            stretch * DENSE_STRIDE + random.stream(3).below(DENSE_STRIDE, dense * stretches + stretch)
        };
        let own: Vec<usize> = (0..self.dense_rows).filter(|&dense| rows.contains(dense_row(dense))).collect();
        let stretches_of =
            |run: Range<usize>| run.start / DENSE_STRIDE..stretches.min(run.end.div_ceil(DENSE_STRIDE));
        let crossed = if mirrored { Runs::union(rows.runs().map(stretches_of)) } else { Runs::default() };
        let count = (self.scatter * rows.len() as f64) as usize
            + own.len() * stretches
            + self.dense_rows * crossed.len();
        memory::check(count as u128 * size_of::<(u32, u32)>() as u128, describe(rows.len(), n))?;

        // Any point may fall in the rows, so all are drawn.
        let scattered = (0..points).into_par_iter().map(point);
        let images =
            (0..if mirrored { points } else { 0 }).into_par_iter().map(point).map(|(row, col)| (col, row));
        let in_rows = (0..own.len() * stretches).into_par_iter().map(|index| {
            let dense = own[index / stretches];
            (dense_row(dense), dense_col(dense, index % stretches))
        });
        let crossed = crossed.table(|stretch| stretch)?;
        let in_columns = (0..self.dense_rows * crossed.len()).into_par_iter().map(|index| {
            let dense = index / crossed.len();
            (dense_col(dense, crossed[index % crossed.len()]), dense_row(dense))
        });
        let places = scattered.chain(images).chain(in_rows).chain(in_columns);
        let places = places.map(|(row, col)| (row as u32, col as u32));
        // Without a filter the places are collected where they stay, and not copied.
        let mut places: Vec<_> = if rows.len() == n {
            places.collect()
        } else {
            places.filter(|place| rows.contains(place.0 as usize)).collect()
        };
        places.par_sort_unstable();
        Ok(places)
    }
}

fn describe(rows: usize, cols: usize) -> String {
    format!("a sparse {rows} x {cols} matrix")
}

/// Refuses a matrix with rows of about this length if it cannot fit.
pub fn check_size<T: Scalar>(rows: usize, cols: usize, row_length: f64) -> Result<()> {
    let row_bytes = size_of::<usize>() as f64 + row_length * (size_of::<u32>() + size_of::<T>()) as f64;
    memory::check((rows as f64 * row_bytes) as u128, describe(rows, cols))
}

/// Cuts an array with a place for each entry into the parts that bands of rows own.
fn bands<'a, E>(offsets: &[usize], mut entries: &'a mut [E]) -> Vec<(Range<usize>, &'a mut [E])> {
    let cut = |band: Range<usize>| {
        let len = offsets[band.end] - offsets[band.start];
        Some((band, entries.split_off_mut(..len)?))
    };
    pieces(0..offsets.len() - 1, BAND).map_while(cut).collect()
}

/// A matrix of order `n`, ready to give some of its rows.
pub struct Assembly<'a> {
    n: usize,
    shape: Box<dyn Shape + 'a>,
    extras: Vec<(u32, u32)>,
    values: Values,
    weights: Random,
}

impl<'a> Assembly<'a> {
    pub fn new(
        rows: &Runs,
        n: usize,
        shape: Box<dyn Shape + 'a>,
        extras: Extras,
        values: Values,
        random: Random,
    ) -> Result<Self> {
        let extras = extras.places(rows, n, values != Values::Varying, random.stream(0))?;
        Ok(Self { n, shape, extras, values, weights: random.stream(1) })
    }

    /// `rows` must be among those that it was made for.
    pub fn assemble<T: Scalar>(&self, rows: &Runs) -> Result<Csr<T>> {
        let random = self.weights;
        match self.values {
            Values::Varying => self.laplacian(rows, |row, col| 0.5 + random.stream(row).uniform(col)),
            Values::Symmetric => self.laplacian(rows, |row, col| 0.5 + random.of_pair(row, col)),
            Values::Constant => self.laplacian(rows, |_, _| 1.0),
            Values::Piecewise => {
                let draw = |row| random.below(MATERIALS.len(), self.shape.region(row, self.n)) as u8;
                // Most neighbours of a long run lie in it.
                let (first, listed) = (rows.first().start, Runs::one(rows.first()).table(draw)?);
                let material =
                    |row: usize| listed.get(row.wrapping_sub(first)).copied().unwrap_or_else(|| draw(row));
                let harmonic_means = MATERIALS.map(|a| MATERIALS.map(|b| 2.0 * a * b / (a + b)));
                self.laplacian(rows, |row, col| {
                    harmonic_means[material(row) as usize][material(col) as usize]
                })
            }
        }
    }

    /// The row offsets and the columns.
    fn pattern(&self, rows: &Runs) -> Result<(Vec<usize>, Vec<u32>)> {
        let for_each_row = |band: Range<usize>, visit: &mut dyn FnMut(usize, &[u32])| {
            let (mut at, mut columns) = (band.start, Vec::new());
            for run in rows.runs_at(band) {
                let skipped = self.extras.partition_point(|place| (place.0 as usize) < run.start);
                let mut extras = self.extras[skipped..].iter().peekable();
                for row in run {
                    columns.clear();
                    self.shape.columns(row, &mut columns);
                    while let Some(&(_, col)) = extras.next_if(|place| place.0 as usize == row) {
                        columns.push(col);
                    }
                    if !columns.is_sorted_by(|left, right| left < right) {
                        columns.sort_unstable();
                        columns.dedup();
                    }
                    visit(at, &columns);
                    at += 1;
                }
            }
        };

        let height = rows.len();
        let mut offsets: Vec<usize> = memory::zeros(height as u128 + 1, describe(height, self.n))?;
        offsets[1..].par_chunks_mut(BAND).enumerate().for_each(|(band, lengths)| {
            let top = band * BAND;
            for_each_row(top..top + lengths.len(), &mut |at, columns| lengths[at - top] = columns.len());
        });
        (0..height).for_each(|at| offsets[at + 1] += offsets[at]);

        let mut columns = memory::zeros(offsets[height] as u128, describe(height, self.n))?;
        bands(&offsets, &mut columns).into_par_iter().for_each(|(band, out)| {
            let first = offsets[band.start];
            for_each_row(band, &mut |at, columns| {
                out[offsets[at] - first..][..columns.len()].copy_from_slice(columns);
            });
        });
        Ok((offsets, columns))
    }

    /// The Laplacian of the weighted graph, plus I. It is positive definite if the weights are symmetric.
    fn laplacian<T: Scalar>(
        &self,
        rows: &Runs,
        weight: impl Fn(usize, usize) -> f64 + Sync,
    ) -> Result<Csr<T>> {
        let (offsets, columns) = self.pattern(rows)?;
        let above = if T::DTYPE.is_complex() { c64::new(-0.8, 0.6) } else { -c64::ONE };
        let mut values: Vec<T> = memory::zeros(columns.len() as u128, describe(rows.len(), self.n))?;
        bands(&offsets, &mut values).into_par_iter().for_each(|(band, out)| {
            let first = offsets[band.start];
            for (at, row) in band.clone().zip(rows.at(band)) {
                let (mut sum, mut diagonal) = (1.0, 0);
                for entry in offsets[at]..offsets[at + 1] {
                    let col = columns[entry] as usize;
                    if col == row {
                        diagonal = entry;
                    } else {
                        let weight = weight(row, col);
                        sum += weight;
                        out[entry - first] =
                            T::from_c64(weight * if col > row { above } else { above.conj() });
                    }
                }
                out[diagonal - first] = T::from_f64(sum);
            }
        });
        Csr::new(rows.len(), self.n, offsets, columns, values)
    }
}
