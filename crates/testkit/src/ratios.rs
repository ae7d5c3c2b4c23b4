//! LAPACK's test ratios: residuals in the 1-norm, in units of what rounding accounts for.

use faer::{Mat, Side};
use ferrolve_core::{Dtype, Scalar, c64};

use crate::wide::{self, Wide};
use crate::{Verdict, ensure, with_scalar};

/// LAPACK's threshold for linear systems.
pub const LIMIT: f64 = 30.0;

/// An exact result passes even where its scale is zero.
fn relative(residual: f64, scale: f64) -> f64 {
    if residual == 0.0 { 0.0 } else { residual / scale }
}

fn factor_residual(a: &Wide, l: &Wide) -> Wide {
    wide::difference(&wide::product(l, &wide::adjoint(l)), a)
}

/// Requires a positive diagonal in L, and ‖L Lᴴ − A‖ / (n ‖A‖ ε) below the limit.
pub fn check_factor(dtype: Dtype, a: &Wide, l: &Wide) -> Verdict {
    let n = a.nrows();
    for i in 0..n {
        ensure!(l[(i, i)].re > 0.0 && l[(i, i)].im == 0.0, "L[{i}, {i}] is {}", l[(i, i)]);
    }
    let residual = factor_residual(a, l);
    let ratio = relative(wide::norm(&residual), wide::norm(a)) / (n.max(1) as f64 * dtype.epsilon());
    ensure!(ratio < LIMIT, "the factor ratio is {ratio:.3e}, {}", worst_entry(&residual));
    Ok(())
}

fn ratio_of(dtype: Dtype, a: &Wide, x: &Wide, residual: &Wide) -> f64 {
    let (norm, columns) =
        (wide::norm(a), wide::column_norms(residual).into_iter().zip(wide::column_norms(x)));
    wide::largest(columns.map(|(r, x)| relative(r, norm * x))) / dtype.epsilon()
}

/// Σ xᵢ yᵢ, as if in twice the precision (Ogita, Rump and Oishi 2005).
fn exact_sum(terms: impl Iterator<Item = (f64, f64)>) -> f64 {
    let (sum, lost) = terms.fold((0.0, 0.0), |(sum, lost): (f64, f64), (x, y)| {
        let (product, next) = (x * y, sum + x * y);
        let added = next - sum;
        (next, lost + x.mul_add(y, -product) + (sum - (next - added)) + (product - added))
    });
    sum + lost
}

/// The largest ‖b − A x‖ / (‖A‖ ‖x‖ ε) of any column, by a residual that has no rounding error to speak of.
pub fn solve_ratio(dtype: Dtype, a: &Wide, x: &Wide, b: &Wide) -> f64 {
    let residual = wide::map(b, |i, j, b| {
        let pairs = || (0..a.ncols()).map(|k| (a[(i, k)], x[(k, j)]));
        let re = exact_sum(pairs().flat_map(|(a, x)| [(-a.re, x.re), (a.im, x.im)]).chain([(b.re, 1.0)]));
        let im = exact_sum(pairs().flat_map(|(a, x)| [(-a.re, x.im), (-a.im, x.re)]).chain([(b.im, 1.0)]));
        c64::new(re, im)
    });
    ratio_of(dtype, a, x, &residual)
}

/// Requires that below the limit. It serves products as well as solves.
pub fn check_solve(dtype: Dtype, a: &Wide, x: &Wide, b: &Wide) -> Verdict {
    let residual = wide::difference(b, &wide::product(a, x));
    let ratio = ratio_of(dtype, a, x, &residual);
    ensure!(ratio < LIMIT, "the residual ratio is {ratio:.3e}, {}", worst_entry(&residual));
    Ok(())
}

/// Requires ‖I − A X‖ / (‖A‖ ‖X‖ ε) below the limit. LAPACK also divides by n, which lets FP16 errors through.
pub fn check_inverse(dtype: Dtype, a: &Wide, inverse: &Wide) -> Verdict {
    let residual = wide::map(&wide::product(a, inverse), |i, j, value| value - f64::from(i == j));
    let ratio = relative(wide::norm(&residual), wide::norm(a) * wide::norm(inverse)) / dtype.epsilon();
    ensure!(ratio < LIMIT, "the inverse ratio is {ratio:.3e}, {}", worst_entry(&residual));
    Ok(())
}

/// ‖L Lᴴ − A‖ / ‖A‖ in the Frobenius norm, with A scaled to a unit diagonal.
///
/// It has no factor n for an FP16-sized error to hide behind, and small rows count as much as large ones.
pub fn scaled_factor_error(a: &Wide, l: &Wide) -> f64 {
    let n = a.nrows();
    let roots: Vec<f64> = (0..n).map(|i| a[(i, i)].re.sqrt()).collect();
    let scaled_norm = |m: &Wide| {
        let column = |j: usize| (0..n).map(|i| (m[(i, j)] / roots[i] / roots[j]).norm_sqr()).sum::<f64>();
        (0..n).map(column).sum::<f64>().sqrt()
    };
    scaled_norm(&factor_residual(a, l)) / scaled_norm(a)
}

/// That error of a factor which faer finds in the given type, without tensor cores or any code of ours.
pub fn plain_factor_error(dtype: Dtype, a: &Wide) -> f64 {
    let l = with_scalar!(dtype, T => {
        let narrow = Mat::from_fn(a.nrows(), a.ncols(), |i, j| T::from_c64(a[(i, j)]));
        let factor = narrow.llt(Side::Lower).expect("the matrix is positive definite");
        wide::map(a, |i, j, _| factor.L()[(i, j)].to_c64())
    });
    scaled_factor_error(a, &wide::lower(&l))
}

/// Where a residual is largest, which points at the faulty tile.
fn worst_entry(residual: &Wide) -> String {
    let places = (0..residual.ncols()).flat_map(|j| (0..residual.nrows()).map(move |i| (i, j)));
    let worst = places.min_by(|&p, &q| residual[q].norm().abs().total_cmp(&residual[p].norm().abs()));
    worst.map_or(String::new(), |place| format!("worst at {place:?}"))
}
