//! LU, LDL, QR, least squares and regression, through the public API.

mod collection;
mod factors;
mod fit;
mod least_squares;
mod solve;

use ferrolve::{Dtype, Matrix, Result, Scalar, c64};
use ferrolve_testkit::matrices::{self, Family};
use ferrolve_testkit::{Verdict, Wide, ensure, ratios, wide};

use crate::api::support::widen;

fn put<T: Scalar>(values: &Wide) -> Result<Matrix<T>> {
    Matrix::from_fn(values.nrows(), values.ncols(), |i, j| T::from_c64(values[(i, j)]))
}

fn get<T: Scalar>(matrix: Result<Matrix<T>>) -> Result<Wide> {
    widen(matrix?.view())
}

fn identity(n: usize) -> Wide {
    wide::from_fn(n, n, |i, j| f64::from(i == j).into())
}

fn transposed(a: &Wide) -> Wide {
    wide::from_fn(a.ncols(), a.nrows(), |i, j| a[(j, i)])
}

/// Requires ‖found − A‖ / (n ‖A‖ ε) below LAPACK's limit, with n at most 16 so that no lost digit hides in it.
fn check_close(dtype: Dtype, what: &str, found: &Wide, a: &Wide) -> Verdict {
    let (residual, n) = (wide::norm(&wide::difference(found, a)), a.nrows().max(a.ncols()).clamp(1, 16));
    let ratio = if residual == 0.0 { 0.0 } else { residual / wide::norm(a) / (n as f64 * dtype.epsilon()) };
    ensure!(ratio < ratios::LIMIT, "the ratio of {what} is {ratio:.3e}");
    Ok(())
}

/// LAPACK's matrix types with their singular values kept: rows are moved and turned, so that none is symmetric.
fn general_types(dtype: Dtype, n: usize) -> Vec<(String, Wide)> {
    let turn = |i: usize| [c64::ONE, -c64::ONE, if dtype.is_complex() { c64::I } else { c64::ONE }][i % 3];
    let mut types = Vec::from(Family::lapack(dtype).map(|family| {
        let a = family.matrix(dtype, n);
        (format!("{family:?}"), wide::from_fn(n, n, |i, j| turn(i) * a[((i + n / 3) % n, j)]))
    }));
    let lower = matrices::triangle(dtype, n);
    types.extend(
        [("upper", wide::adjoint(&lower)), ("lower", lower), ("random", matrices::random(dtype, n, n, 7))]
            .map(|(name, a)| (name.into(), a)),
    );
    types
}

/// A random matrix with this mirror across its diagonal, and with that diagonal times a factor.
fn indefinite(dtype: Dtype, n: usize, mirror: fn(c64) -> c64, diagonal: f64) -> Wide {
    let g = matrices::random(dtype, n, n, 11);
    let a = wide::map(&g, |i, j, value| (value + mirror(g[(j, i)])) * if i == j { diagonal } else { 1.0 });
    wide::rounded(&a, dtype)
}

/// Wilkinson's matrix, whose entries double at every step of partial pivoting.
fn growing(n: usize) -> Wide {
    wide::from_fn(n, n, |i, j| if i == j || j == n - 1 { 1.0 } else { -f64::from(i > j) }.into())
}
