//! The dense families in which an entry is a formula of its row and column.
//!
//! Each allocates its matrix first, so that a size too large is refused before any work.

use ferrolve_core::{HostMatrix, Order, Result, Scalar, c64};
use rayon::prelude::*;

use super::random::Random;
use crate::matrix::mirror;

const MATERN_LENGTH: f64 = 0.3;
const REFLECTIONS: usize = 4;

/// The Matérn 3/2 covariance, (1 + r) e⁻ʳ with r = √3 ‖x − y‖ / length, of points in the unit cube.
pub fn matern<T: Scalar>(n: usize, random: Random, nugget: f64) -> Result<HostMatrix<T>> {
    let matrix = HostMatrix::zeros(n, n, Order::ColumnMajor)?;
    let scale = 3f64.sqrt() / MATERN_LENGTH;
    let point = |index| [0, 1, 2].map(|axis| scale * random.stream(0).stream(index).uniform(axis));
    let points: Vec<[f64; 3]> = (0..n).map(point).collect();
    Ok(from_real(matrix, random.stream(1), nugget, |i, j| {
        let r = (0..3).map(|axis| (points[i][axis] - points[j][axis]).powi(2)).sum::<f64>().sqrt();
        (1.0 + r) * (-r).exp()
    }))
}

/// W + Wᵀ + n I, with W uniform on [0, 1).
pub fn dominant<T: Scalar>(n: usize, random: Random) -> Result<HostMatrix<T>> {
    let matrix = HostMatrix::zeros(n, n, Order::ColumnMajor)?;
    let w = |i, j| random.stream(0).stream(j).uniform(i);
    Ok(from_real(matrix, random.stream(1), n as f64, |i, j| w(i, j) + w(j, i)))
}

/// Q D Qᴴ, with D falling geometrically from 1 to 1/κ and Q a product of Householder reflections.
pub fn condition<T: Scalar>(n: usize, random: Random, kappa: f64) -> Result<HostMatrix<T>> {
    let matrix = HostMatrix::zeros(n, n, Order::ColumnMajor)?;
    let d: Vec<f64> = (0..n).map(|i| kappa.powf(-(i as f64) / (n - 1).max(1) as f64)).collect();
    let dot = |x: &[c64], y: &[c64]| x.iter().zip(y).map(|(x, y)| x.conj() * y).sum::<c64>();

    // A = D − Σ (v wᴴ + w vᴴ): with H = I − 2 v vᴴ, H A H adds the pair v and w = 2 (A v − (vᴴ A v) v).
    let mut pairs: Vec<(Vec<c64>, Vec<c64>)> = Vec::new();
    for reflection in 0..REFLECTIONS {
        let mut v: Vec<c64> = (0..n).map(|i| random.stream(reflection).gaussian::<T>(i)).collect();
        let norm = dot(&v, &v).re.sqrt();
        v.iter_mut().for_each(|v| *v /= norm);
        let mut av: Vec<c64> = v.iter().zip(&d).map(|(v, d)| v * d).collect();
        for (x, y) in &pairs {
            let (xv, yv) = (dot(x, &v), dot(y, &v));
            (0..n).for_each(|i| av[i] -= x[i] * yv + y[i] * xv);
        }
        let vav = dot(&v, &av).re;
        let w = av.iter().zip(&v).map(|(av, v)| 2.0 * (av - vav * v)).collect();
        pairs.push((v, w));
    }
    Ok(hermitian(matrix, |i, j, _| {
        let low_rank: c64 = pairs.iter().map(|(v, w)| v[i] * w[j].conj() + w[i] * v[j].conj()).sum();
        (if i == j { d[i] } else { 0.0 }) - low_rank
    }))
}

/// P (A + shift I) Pᴴ, for the real symmetric A with the given entries and the phases P.
fn from_real<T: Scalar>(
    matrix: HostMatrix<T>,
    phases: Random,
    shift: f64,
    entry: impl Fn(usize, usize) -> f64 + Sync,
) -> HostMatrix<T> {
    let phases: Vec<c64> = (0..matrix.layout().rows).map(|i| phases.phase::<T>(i)).collect();
    hermitian(matrix, |i, j, _| {
        if i == j { c64::from(entry(i, i) + shift) } else { phases[i] * phases[j].conj() * entry(i, j) }
    })
}

/// Sets the lower triangle of a column-major matrix to `entry(row, col, old value)`, and mirrors it.
pub fn hermitian<T: Scalar>(
    mut matrix: HostMatrix<T>,
    entry: impl Fn(usize, usize, c64) -> c64 + Sync,
) -> HostMatrix<T> {
    let n = matrix.layout().rows;
    matrix.as_mut_slice().par_chunks_mut(n.max(1)).enumerate().for_each(|(col, column)| {
        column[col] = T::from_f64(entry(col, col, column[col].to_c64()).re);
        for (row, value) in column.iter_mut().enumerate().skip(col + 1) {
            *value = T::from_c64(entry(row, col, value.to_c64()));
        }
    });
    mirror(matrix.view_mut(), |lower| lower.adjoint());
    matrix
}
