//! Solves and products with a triangle by faer, and reductions over one on rayon.

use faer::linalg::matmul::triangular::{BlockStructure, matmul_with_conj};
use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place_with_conj, solve_unit_lower_triangular_in_place_with_conj,
};
use faer::{Accum, Conj};
use ferrolve_core::kernels::{Diagonal, Measure, TriangularKernels, Update, mirrors};
use ferrolve_core::{Order, Result, Scalar, View, ViewMut};
use rayon::prelude::*;

use crate::Cpu;
use crate::bridge::{exclusive, instantiated, parallelism, shared};

/// Rows or columns to a task, and the side of the squares that stay in cache.
const STRIP: usize = 128;

instantiated! {
    fn solve(l: View, x: ViewMut; diagonal: Diagonal) -> () {
        let par = parallelism(l.rows() * l.rows() / 2 * x.cols());
        let (l, conj) = shared(l);
        match diagonal {
            Diagonal::Unit => solve_unit_lower_triangular_in_place_with_conj(l, conj, exclusive(x), par),
            _ => solve_lower_triangular_in_place_with_conj(l, conj, exclusive(x), par),
        }
    }
}

instantiated! {
    fn multiply(l: View, x: View, y: ViewMut; update: Update) -> () {
        use BlockStructure::{Rectangular, TriangularLower};
        let par = parallelism(l.rows() * l.rows() / 2 * x.cols());
        let (accumulate, sign) = if update == Update::Subtract { (Accum::Add, -1.0) } else { (Accum::Replace, 1.0) };
        let ((l, conj), (x, _)) = (shared(l), shared(x));
        let sign = <T as Scalar>::from_f64(sign);
        matmul_with_conj(exclusive(y), Rectangular, accumulate, l, TriangularLower, conj, x, Rectangular, Conj::No, sign, par);
    }
}

fn row_sums<T: Scalar>(l: View<'_, T>, measure: impl Fn(T) -> f64 + Sync) -> Vec<f64> {
    let mut sums = vec![0.0; l.rows()];
    sums.par_chunks_mut(STRIP).enumerate().for_each(|(strip, sums)| {
        let rows = strip * STRIP..strip * STRIP + sums.len();
        if l.layout().order() == Order::RowMajor {
            rows.zip(sums).for_each(|(row, sum)| *sum = (0..=row).map(|col| measure(l.at(row, col))).sum());
            return;
        }
        for col in 0..rows.end {
            (rows.start.max(col)..rows.end).for_each(|row| sums[row - rows.start] += measure(l.at(row, col)));
        }
    });
    sums
}

impl TriangularKernels for Cpu {
    fn solve_lower<T: Scalar>(&self, l: View<'_, T>, diagonal: Diagonal, x: ViewMut<'_, T>) -> Result<()> {
        if !x.layout().is_empty() {
            solve(l, x, diagonal);
        }
        Ok(())
    }

    fn multiply_lower<T: Scalar>(
        &self,
        l: View<'_, T>,
        x: View<'_, T>,
        y: ViewMut<'_, T>,
        update: Update,
    ) -> Result<()> {
        if !x.layout().is_empty() {
            multiply(l, x, y, update);
        }
        Ok(())
    }

    fn lower_row_sums<T: Scalar>(&self, l: View<'_, T>, measure: Measure) -> Result<Vec<f64>> {
        Ok(match measure {
            Measure::Magnitude => row_sums(l, T::magnitude),
            Measure::Square => row_sums(l, |value| value.to_c64().norm_sqr()),
        })
    }

    fn first_asymmetry<T: Scalar>(&self, a: View<'_, T>, tolerance: f64) -> Result<Option<(usize, usize)>> {
        const SQUARE: usize = 16;
        let n = a.rows();
        let roots: Vec<f64> = (0..n).map(|i| a.at(i, i).magnitude().sqrt()).collect();
        let agree = |i: usize, j: usize| mirrors([a.at(i, j), a.at(j, i)], [roots[i], roots[j]], tolerance);
        let first_in_strip = |left: usize| {
            let mut first = None::<(usize, usize)>;
            for top in (left..n).step_by(SQUARE) {
                for j in left..n.min(left + SQUARE) {
                    if let Some(i) = (top.max(j)..n.min(top + SQUARE)).find(|&i| !agree(i, j)) {
                        first = first.filter(|&(_, col)| col <= j).or(Some((i, j)));
                    }
                }
            }
            first
        };
        Ok((0..n).into_par_iter().step_by(SQUARE).find_map_first(first_in_strip))
    }
}
