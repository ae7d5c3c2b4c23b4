//! From a rule for each row's columns to CSR: count, fill in the columns, then the values, all in parallel.

use std::ops::Range;

use ferrolve_core::{Csr, Result, Scalar, c64, memory};
use rayon::prelude::*;

use crate::gallery::random::Random;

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

    /// Their rows and columns, in order.
    fn places(self, n: usize, mirrored: bool, random: Random) -> Vec<(u32, u32)> {
        let points = (self.scatter * n as f64 / if mirrored { 2.0 } else { 1.0 }) as usize;
        let point = |index| (random.stream(0).below(n, index), random.stream(1).below(n, index));
        let runs = n / DENSE_STRIDE;
        let in_dense_row = |index: usize| {
            let col = index % runs * DENSE_STRIDE + random.stream(3).below(DENSE_STRIDE, index);
            (random.stream(2).below(n, index / runs), col)
        };
        let dense = (0..self.dense_rows * runs).into_par_iter().map(in_dense_row);
        let places = (0..points).into_par_iter().map(point).chain(dense);
        let mut places: Vec<_> = places.map(|(row, col)| (row as u32, col as u32)).collect();
        if mirrored {
            let own = places.len();
            places.extend_from_within(..);
            places[own..].iter_mut().for_each(|(row, col)| std::mem::swap(row, col));
        }
        places.par_sort_unstable();
        places
    }
}

fn describe(n: usize) -> String {
    format!("a sparse {n} x {n} matrix")
}

/// Refuses a matrix with rows of about this length if it cannot fit.
pub fn check_size<T: Scalar>(n: usize, row_length: f64) -> Result<()> {
    let row_bytes = size_of::<usize>() as f64 + row_length * (size_of::<u32>() + size_of::<T>()) as f64;
    memory::check((n as f64 * row_bytes) as u128, describe(n))
}

/// Cuts an array with a place for each entry into the parts that bands of rows own.
fn bands<'a, E>(offsets: &[usize], mut entries: &'a mut [E]) -> Vec<(Range<usize>, &'a mut [E])> {
    let n = offsets.len() - 1;
    let band = |top: usize| {
        let end = n.min(top + BAND);
        Some((top..end, entries.split_off_mut(..offsets[end] - offsets[top])?))
    };
    (0..n).step_by(BAND).map_while(band).collect()
}

/// The row offsets and the columns.
fn pattern(n: usize, shape: &dyn Shape, extras: &[(u32, u32)]) -> Result<(Vec<usize>, Vec<u32>)> {
    let for_each_row = |rows: Range<usize>, visit: &mut dyn FnMut(usize, &[u32])| {
        let mut extras =
            extras[extras.partition_point(|place| (place.0 as usize) < rows.start)..].iter().peekable();
        let mut columns = Vec::new();
        for row in rows {
            columns.clear();
            shape.columns(row, &mut columns);
            while let Some(&(_, col)) = extras.next_if(|place| place.0 as usize == row) {
                columns.push(col);
            }
            if !columns.is_sorted_by(|left, right| left < right) {
                columns.sort_unstable();
                columns.dedup();
            }
            visit(row, &columns);
        }
    };

    let mut offsets: Vec<usize> = memory::zeros(n as u128 + 1, describe(n))?;
    offsets[1..].par_chunks_mut(BAND).enumerate().for_each(|(band, lengths)| {
        let top = band * BAND;
        for_each_row(top..top + lengths.len(), &mut |row, columns| lengths[row - top] = columns.len());
    });
    (0..n).for_each(|row| offsets[row + 1] += offsets[row]);

    let mut columns = memory::zeros(offsets[n] as u128, describe(n))?;
    bands(&offsets, &mut columns).into_par_iter().for_each(|(rows, out)| {
        let first = offsets[rows.start];
        for_each_row(rows, &mut |row, columns| {
            out[offsets[row] - first..][..columns.len()].copy_from_slice(columns);
        });
    });
    Ok((offsets, columns))
}

/// The Laplacian of the weighted graph, plus I. It is positive definite if the weights are symmetric.
fn laplacian<T: Scalar>(
    (offsets, columns): (Vec<usize>, Vec<u32>),
    weight: impl Fn(usize, usize) -> f64 + Sync,
) -> Result<Csr<T>> {
    let n = offsets.len() - 1;
    let above = if T::DTYPE.is_complex() { c64::new(-0.8, 0.6) } else { -c64::ONE };
    let mut values: Vec<T> = memory::zeros(columns.len() as u128, describe(n))?;
    bands(&offsets, &mut values).into_par_iter().for_each(|(rows, out)| {
        let first = offsets[rows.start];
        for row in rows {
            let (mut sum, mut diagonal) = (1.0, 0);
            for entry in offsets[row]..offsets[row + 1] {
                let col = columns[entry] as usize;
                if col == row {
                    diagonal = entry;
                } else {
                    let weight = weight(row, col);
                    sum += weight;
                    out[entry - first] = T::from_c64(weight * if col > row { above } else { above.conj() });
                }
            }
            out[diagonal - first] = T::from_f64(sum);
        }
    });
    Csr::new(n, n, offsets, columns, values)
}

pub fn assemble<T: Scalar>(
    n: usize,
    shape: &dyn Shape,
    extras: Extras,
    values: Values,
    random: Random,
) -> Result<Csr<T>> {
    let pattern = pattern(n, shape, &extras.places(n, values != Values::Varying, random.stream(0)))?;
    let random = random.stream(1);
    match values {
        Values::Varying => laplacian(pattern, |row, col| 0.5 + random.stream(row).uniform(col)),
        Values::Symmetric => laplacian(pattern, |row, col| 0.5 + random.of_pair(row, col)),
        Values::Constant => laplacian(pattern, |_, _| 1.0),
        Values::Piecewise => {
            let material = |row| random.below(MATERIALS.len(), shape.region(row, n)) as u8;
            let materials: Vec<u8> = (0..n).into_par_iter().map(material).collect();
            let harmonic_means = MATERIALS.map(|a| MATERIALS.map(|b| 2.0 * a * b / (a + b)));
            laplacian(pattern, |row, col| harmonic_means[materials[row] as usize][materials[col] as usize])
        }
    }
}
