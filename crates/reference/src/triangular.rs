//! The twins of the triangular kernels. Sums are kept in the widest type.

use ferrolve_core::kernels::{Diagonal, Measure, TriangularKernels, Update, mirrors};
use ferrolve_core::{Result, Scalar, View, ViewMut, c64, reciprocal};

use crate::Reference;

/// The first `count` entries of a row of L, times a column of X.
fn row_times_column<T: Scalar>(l: View<'_, T>, row: usize, x: View<'_, T>, col: usize, count: usize) -> c64 {
    (0..count).map(|k| l.at(row, k).to_c64() * x.at(k, col).to_c64()).sum()
}

impl TriangularKernels for Reference {
    fn solve_lower<T: Scalar>(
        &self,
        l: View<'_, T>,
        diagonal: Diagonal,
        mut x: ViewMut<'_, T>,
    ) -> Result<()> {
        for col in 0..x.cols() {
            for row in 0..x.rows() {
                let rest = x[(row, col)].to_c64() - row_times_column(l, row, x.view(), col, row);
                x[(row, col)] = T::from_c64(match diagonal {
                    Diagonal::Real => rest / l.at(row, row).to_c64().re,
                    Diagonal::Unit => rest,
                    Diagonal::Stored => rest * reciprocal(l.at(row, row).to_c64()),
                });
            }
        }
        Ok(())
    }

    fn multiply_lower<T: Scalar>(
        &self,
        l: View<'_, T>,
        x: View<'_, T>,
        mut y: ViewMut<'_, T>,
        update: Update,
    ) -> Result<()> {
        for col in 0..y.cols() {
            for row in 0..y.rows() {
                let product = row_times_column(l, row, x, col, row + 1);
                y[(row, col)] = T::from_c64(match update {
                    Update::Overwrite => product,
                    Update::Subtract => y[(row, col)].to_c64() - product,
                });
            }
        }
        Ok(())
    }

    fn lower_row_sums<T: Scalar>(&self, l: View<'_, T>, measure: Measure) -> Result<Vec<f64>> {
        let power = if measure == Measure::Square { 2 } else { 1 };
        Ok((0..l.rows()).map(|i| (0..=i).map(|j| l.at(i, j).magnitude().powi(power)).sum()).collect())
    }

    fn first_asymmetry<T: Scalar>(&self, a: View<'_, T>, tolerance: f64) -> Result<Option<(usize, usize)>> {
        let root = |i| a.at(i, i).magnitude().sqrt();
        let agree = |i, j| mirrors([a.at(i, j), a.at(j, i)], [root(i), root(j)], tolerance);
        Ok((0..a.rows()).flat_map(|j| (j..a.rows()).map(move |i| (i, j))).find(|&(i, j)| !agree(i, j)))
    }
}
