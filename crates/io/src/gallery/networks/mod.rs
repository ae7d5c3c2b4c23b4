//! Matrices of electrical networks, which are sums of small stamps and keep their pattern from step to step.

mod circuit;
mod power_grid;
mod stamps;

use ferrolve_core::{Csr, Result, Scalar, memory};
use rayon::prelude::*;

use self::circuit::Circuit;
use self::power_grid::PowerGrid;
use self::stamps::Stamps;
use super::random::Random;
use crate::part::{Runs, describe_sparse};

/// Parts to a task.
const BAND: usize = 1 << 10;
/// A generous count of the terms that a row is the sum of.
const TERMS_IN_ROW: u128 = 16;

#[derive(Clone, Copy)]
pub enum Network {
    Circuit,
    PowerGrid,
}

/// Some rows of the sum of the stamps of all parts, taken in their order.
fn sum(rows: &Runs, n: usize, parts: usize, stamp: impl Fn(usize, &mut Stamps) + Sync) -> Result<Csr<f64>> {
    let run = |band: usize| {
        let mut stamps = Stamps(Vec::new());
        (band * BAND..parts.min((band + 1) * BAND)).for_each(|part| stamp(part, &mut stamps));
        if rows.len() < n {
            stamps
                .0
                .retain_mut(|(row, ..)| rows.position(*row as usize).map(|at| *row = at as u32).is_some());
        }
        stamps.0.shrink_to_fit();
        stamps.0
    };
    Csr::from_runs(rows.len(), n, (0..parts.div_ceil(BAND)).into_par_iter().map(run).collect(), None)
}

impl Network {
    /// The pattern depends on `random` alone, and the values on `step` too.
    pub fn generate<T: Scalar>(self, rows: &Runs, n: usize, step: usize, random: Random) -> Result<Csr<T>> {
        let what = describe_sparse::<T>(rows.len(), n);
        // Each term is held twice: as it is stamped, and sorted into its row.
        let term_bytes = size_of::<(u32, u32, f64)>() + size_of::<u32>() + size_of::<f64>();
        // Whatever the rows, the network lists the first unknown of each of its cells or buses.
        let list_bytes = n as u128 * size_of::<u32>() as u128;
        memory::check(rows.len() as u128 * TERMS_IN_ROW * term_bytes as u128 + list_bytes, &what)?;
        let (design, state, phases) = (random.stream(0), random.stream(1).stream(step), random.stream(2));
        let real = match self {
            Self::Circuit => {
                let circuit = Circuit::new(n, design, state);
                sum(rows, n, circuit.cells(), |cell, stamps| circuit.stamp(cell, stamps))?
            }
            Self::PowerGrid => {
                let grid = PowerGrid::new(n, design, state);
                sum(rows, n, grid.buses(), |bus, stamps| grid.stamp(bus, stamps))?
            }
        };

        let mut values: Vec<T> = memory::zeros(real.nnz() as u128, &what)?;
        for (at, row) in rows.indices().enumerate() {
            let (phase, (columns, sums)) = (phases.phase::<T>(row), real.row(at));
            for ((entry, &col), &sum) in values[real.row_offsets()[at]..].iter_mut().zip(columns).zip(sums) {
                let turned = || T::from_c64(sum * phase * phases.phase::<T>(col as usize).conj());
                *entry = if row == col as usize { T::from_f64(sum) } else { turned() };
            }
        }
        let offsets = memory::converted(real.row_offsets(), &what, |offset| offset)?;
        Csr::new(rows.len(), n, offsets, memory::converted(real.columns(), &what, |col| col)?, values)
    }
}
