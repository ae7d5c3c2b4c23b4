//! The finite-difference Laplacian on a square or a cube, with zero boundary values.

use ferrolve_core::{Csr, Result, Scalar, c64, memory};
use rayon::prelude::*;

use super::random::Random;

/// Rows to a task.
const BAND: usize = 1 << 12;

/// 2 · dimensions on the diagonal, and −1 for each neighbour in a grid of `side` points each way.
pub fn poisson<T: Scalar>(side: usize, dimensions: u32, random: Random) -> Result<Csr<T>> {
    let n = side.pow(dimensions);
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

    let what = format!("a sparse {n} x {n} {} matrix", T::DTYPE);
    let row_bytes = size_of::<usize>() + (2 * strides.len() + 1) * (size_of::<u32>() + size_of::<T>());
    memory::check(n as u128 * row_bytes as u128, &what)?;
    let mut offsets: Vec<usize> = memory::zeros(n as u128 + 1, &what)?;
    offsets[1..].par_iter_mut().enumerate().for_each(|(row, count)| *count = columns_of(row).count());
    (0..n).for_each(|row| offsets[row + 1] += offsets[row]);

    let nnz = offsets[n] as u128;
    let (mut columns, mut values) = (memory::zeros(nnz, &what)?, memory::zeros(nnz, &what)?);
    let mut rest: (&mut [u32], &mut [T]) = (&mut columns, &mut values);
    let bands = (0..n).step_by(BAND).map_while(|top| {
        let rows = top..n.min(top + BAND);
        let len = offsets[rows.end] - offsets[top];
        Some((rows, rest.0.split_off_mut(..len)?, rest.1.split_off_mut(..len)?))
    });
    bands.par_bridge().for_each(|(rows, columns, values)| {
        let places = rows.flat_map(|row| columns_of(row).map(move |col| (row, col)));
        places
            .enumerate()
            .for_each(|(at, (row, col))| (columns[at], values[at]) = (col as u32, entry(row, col)));
    });
    Csr::new(n, n, offsets, columns, values)
}
