//! The finite-difference Laplacian on a square or a cube, with zero boundary values.

use ferrolve_core::{Csr, Result, Scalar, c64, memory, pieces};
use rayon::prelude::*;

use super::random::Random;
use crate::part::{Runs, describe_sparse};

/// Rows to a task.
const BAND: usize = 1 << 12;

/// The entries in a row away from the boundary.
pub fn row_length(dimensions: u32) -> usize {
    2 * dimensions as usize + 1
}

/// 2 · dimensions on the diagonal, and −1 for each neighbour in a grid of `side` points each way.
pub fn poisson<T: Scalar>(rows: &Runs, side: usize, dimensions: u32, random: Random) -> Result<Csr<T>> {
    let (height, n) = (rows.len(), side.pow(dimensions));
    let strides: Vec<usize> = (0..dimensions).map(|axis| side.pow(axis)).collect();
    let columns_of = |row: usize| {
        let before = strides.iter().rev().filter(move |&&stride| !(row / stride).is_multiple_of(side));
        let after = strides.iter().filter(move |&&stride| row / stride % side + 1 < side);
        before.map(move |stride| row - stride).chain([row]).chain(after.map(move |stride| row + stride))
    };
    let entry = |row: usize, col: usize| {
        let neighbour = || -random.phase::<T>(row) * random.phase::<T>(col).conj();
        T::from_c64(if row == col { c64::from(f64::from(2 * dimensions)) } else { neighbour() })
    };

    let what = describe_sparse::<T>(height, n);
    let row_bytes = size_of::<usize>() + row_length(dimensions) * (size_of::<u32>() + size_of::<T>());
    memory::check(height as u128 * row_bytes as u128, &what)?;
    let mut offsets: Vec<usize> = memory::zeros(height as u128 + 1, &what)?;
    offsets[1..].par_chunks_mut(BAND).enumerate().for_each(|(band, counts)| {
        let rows = rows.at(band * BAND..band * BAND + counts.len());
        rows.enumerate().for_each(|(at, row)| counts[at] = columns_of(row).count());
    });
    (0..height).for_each(|row| offsets[row + 1] += offsets[row]);

    let nnz = offsets[height] as u128;
    let (mut columns, mut values) = (memory::zeros(nnz, &what)?, memory::zeros(nnz, &what)?);
    let mut rest: (&mut [u32], &mut [T]) = (&mut columns, &mut values);
    let bands = pieces(0..height, BAND).map_while(|band| {
        let len = offsets[band.end] - offsets[band.start];
        Some((band, rest.0.split_off_mut(..len)?, rest.1.split_off_mut(..len)?))
    });
    bands.par_bridge().for_each(|(band, columns, values)| {
        let places = rows.at(band).flat_map(|row| columns_of(row).map(move |col| (row, col)));
        places
            .enumerate()
            .for_each(|(at, (row, col))| (columns[at], values[at]) = (col as u32, entry(row, col)));
    });
    Csr::new(height, n, offsets, columns, values)
}
