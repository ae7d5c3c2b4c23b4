//! The twins of the kernels on a Hermitian matrix.

use ferrolve_core::kernels::HermitianKernels;
use ferrolve_core::{Result, Scalar, View, ViewMut, c64};

use crate::Reference;

/// An entry of the matrix whose lower triangle `a` is.
fn entry<T: Scalar>(a: View<'_, T>, i: usize, j: usize) -> c64 {
    let stored = a.at(i.max(j), i.min(j)).to_c64();
    c64::new(stored.re, if i == j { 0.0 } else { stored.im * if i > j { 1.0 } else { -1.0 } })
}

impl HermitianKernels for Reference {
    fn narrow<T: Scalar>(
        &self,
        a: View<'_, T>,
        scales: View<'_, f64>,
        shift: f64,
        mut to: ViewMut<'_, T::Single>,
    ) -> Result<()> {
        for (i, j) in (0..a.rows()).flat_map(|i| (0..=i).map(move |j| (i, j))) {
            let scaled = entry(a, i, j) * scales.at(i, 0) * scales.at(j, 0);
            to[(i, j)] = Scalar::from_c64(if i == j { scaled * (1.0 + shift) } else { scaled });
        }
        Ok(())
    }

    fn subtract_hermitian<T: Scalar>(
        &self,
        a: View<'_, T>,
        x: View<'_, T>,
        mut r: ViewMut<'_, T>,
    ) -> Result<()> {
        for (i, col) in (0..x.rows()).flat_map(|i| (0..x.cols()).map(move |col| (i, col))) {
            let product: c64 = (0..x.rows()).map(|j| entry(a, i, j) * x.at(j, col).to_c64()).sum();
            r[(i, col)] = T::from_c64(r[(i, col)].to_c64() - product);
        }
        Ok(())
    }

    fn mirror_lower<T: Scalar>(&self, mut a: ViewMut<'_, T>) -> Result<()> {
        for (i, j) in (0..a.rows()).flat_map(|j| (0..=j).map(move |i| (i, j))) {
            a[(i, j)] = T::from_c64(entry(a.view(), i, j));
        }
        Ok(())
    }
}
