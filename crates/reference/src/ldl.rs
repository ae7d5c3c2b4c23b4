//! The twin of LDL: Bunch and Kaufman's factorization, one pivot at a time, on the whole matrix in the widest type.

use ferrolve_core::kernels::{LdlKernels, Pivot, Symmetry};
use ferrolve_core::{HostMatrix, Result, Scalar, View, ViewMut, c64};

use crate::Reference;
use crate::lu::{exchange, largest};

/// The rows of the pivot at k, and the row that is to become its last.
fn choose(a: View<'_, c64>, k: usize) -> (usize, usize) {
    let alpha = (1.0 + 17f64.sqrt()) / 8.0;
    let beside = |col| largest(a, (k..a.rows()).filter(|&row| row != col), col).unwrap_or((col, 0.0));
    let (diagonal, (other, in_column)) = (a.at(k, k).l1_norm(), beside(k));
    let in_row = beside(other).1;
    if diagonal >= alpha * in_column || other == k || diagonal >= alpha * in_column * (in_column / in_row) {
        (1, k)
    } else {
        (if a.at(other, other).l1_norm() >= alpha * in_row { 1 } else { 2 }, other)
    }
}

/// A block of D, with zeros beside a block of one.
fn entries(pivot: Pivot, symmetry: Symmetry) -> [[c64; 2]; 2] {
    match pivot {
        Pivot::One(d) => [[d, c64::ZERO], [c64::ZERO; 2]],
        Pivot::Two([a, b, c]) => [[a, symmetry.mirror(b)], [b, c]],
    }
}

impl LdlKernels for Reference {
    fn factor_ldl<T: Scalar>(
        &self,
        mut l: ViewMut<'_, T>,
        symmetry: Symmetry,
    ) -> Result<(Vec<usize>, Vec<Pivot>)> {
        let n = l.rows();
        let mut whole = HostMatrix::from_fn(n, n, |i, j| {
            if i < j { symmetry.mirror(l[(j, i)]) } else { l[(i, j)] }.to_c64()
        })?;
        let (mut a, mut order, mut pivots, mut k) = (whole.view_mut(), Vec::from_iter(0..n), Vec::new(), 0);
        while k < n {
            (k..n).filter(|_| symmetry == Symmetry::Hermitian).for_each(|i| a[(i, i)].im = 0.0);
            let (rows, chosen) = choose(a.view(), k);
            exchange(&mut a, k + rows - 1, chosen);
            exchange(&mut a.reborrow().transposed(), k + rows - 1, chosen);
            order.swap(k + rows - 1, chosen);
            let pivot = if rows == 1 {
                Pivot::One(a[(k, k)])
            } else {
                Pivot::Two([a[(k, k)], a[(k + 1, k)], a[(k + 1, k + 1)]])
            };
            let inverse = entries(pivot.inverse(symmetry), symmetry);
            a[(k + rows - 1, k)] = c64::ZERO;
            for i in k + rows..n {
                let multipliers: Vec<c64> =
                    (0..rows).map(|q| (0..rows).map(|p| a[(i, k + p)] * inverse[p][q]).sum()).collect();
                for (p, multiplier) in (k..).zip(multipliers) {
                    a[(i, p)] = multiplier;
                    (k + rows..n).for_each(|j| a[(i, j)] = a[(i, j)] - multiplier * a[(p, j)]);
                }
            }
            pivots.push(pivot);
            k += rows;
        }
        (0..n).for_each(|j| (j + 1..n).for_each(|i| l[(i, j)] = T::from_c64(a[(i, j)])));
        Ok((order, pivots))
    }

    fn multiply_blocks<T: Scalar>(
        &self,
        d: &[Pivot],
        symmetry: Symmetry,
        mut x: ViewMut<'_, T>,
    ) -> Result<()> {
        let mut k = 0;
        for &pivot in d {
            let (block, rows) = (entries(pivot, symmetry), pivot.rows());
            for j in 0..x.cols() {
                let old: Vec<c64> = (k..k + rows).map(|i| x[(i, j)].to_c64()).collect();
                (0..rows)
                    .for_each(|p| x[(k + p, j)] = T::from_c64((0..rows).map(|q| block[p][q] * old[q]).sum()));
            }
            k += rows;
        }
        Ok(())
    }
}
