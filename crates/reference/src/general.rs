//! The twins of the permutations, scalings and reductions.

use ferrolve_core::kernels::{GeneralKernels, Norm};
use ferrolve_core::{HostMatrix, Part, Result, Scalar, View, ViewMut};

use crate::Reference;

fn at(scales: Option<&[f64]>, i: usize) -> f64 {
    scales.map_or(1.0, |scales| scales[i])
}

impl GeneralKernels for Reference {
    fn gather_rows<T: Scalar>(&self, a: View<'_, T>, order: &[usize]) -> Result<HostMatrix<T>> {
        HostMatrix::from_fn(order.len(), a.cols(), |i, j| a.at(order[i], j))
    }

    fn scale<T: Scalar>(
        &self,
        mut a: ViewMut<'_, T>,
        rows: Option<&[f64]>,
        cols: Option<&[f64]>,
    ) -> Result<()> {
        let scaled = self.convert(a.view(), rows, cols)?;
        a.copy_from(scaled.view(), Part::All);
        Ok(())
    }

    fn convert<T: Scalar, U: Scalar>(
        &self,
        a: View<'_, T>,
        rows: Option<&[f64]>,
        cols: Option<&[f64]>,
    ) -> Result<HostMatrix<U>> {
        HostMatrix::from_fn(a.rows(), a.cols(), |i, j| {
            U::from_c64(a.at(i, j).to_c64() * at(rows, i) * at(cols, j))
        })
    }

    fn column_norms<T: Scalar>(&self, a: View<'_, T>, rows: Option<&[f64]>, norm: Norm) -> Result<Vec<f64>> {
        let join = |so_far: f64, next: f64| {
            if norm == Norm::One || (so_far + next).is_nan() { so_far + next } else { so_far.max(next) }
        };
        let column = |j| (0..a.rows()).map(|i| a.at(i, j).magnitude() * at(rows, i)).fold(0.0, join);
        Ok((0..a.cols()).map(column).collect())
    }

    fn column_lengths<T: Scalar>(&self, a: View<'_, T>) -> Result<Vec<f64>> {
        Ok((0..a.cols())
            .map(|j| (0..a.rows()).map(|i| a.at(i, j).magnitude()).fold(0.0, f64::hypot))
            .collect())
    }

    fn is_symmetric<T: Scalar>(&self, a: View<'_, T>) -> Result<bool> {
        Ok((0..a.cols()).all(|j| (0..j).all(|i| a.at(i, j) == a.at(j, i))))
    }
}
