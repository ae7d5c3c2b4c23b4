//! The few operations that checks need on matrices of the widest scalar type.

use faer::Mat;
use ferrolve_core::{Dtype, Scalar, c64};

use crate::with_scalar;

/// A matrix of any scalar type, held exactly.
pub type Wide = Mat<c64>;

/// The matrix whose entry (i, j) is `entry(i, j)`.
pub fn from_fn(rows: usize, cols: usize, mut entry: impl FnMut(usize, usize) -> c64) -> Wide {
    fn build(rows: usize, cols: usize, entry: &mut dyn FnMut(usize, usize) -> c64) -> Wide {
        Mat::from_fn(rows, cols, entry)
    }
    build(rows, cols, &mut entry)
}

/// The matrix of the same shape whose entry (i, j) is `entry(i, j, aᵢⱼ)`.
pub fn map(a: &Wide, mut entry: impl FnMut(usize, usize, c64) -> c64) -> Wide {
    from_fn(a.nrows(), a.ncols(), |i, j| entry(i, j, a[(i, j)]))
}

/// The nearest matrix of the given type.
pub fn rounded(a: &Wide, dtype: Dtype) -> Wide {
    with_scalar!(dtype, T => map(a, |_, _, value| T::from_c64(value).to_c64()))
}

/// Aᴴ.
pub fn adjoint(a: &Wide) -> Wide {
    from_fn(a.ncols(), a.nrows(), |i, j| a[(j, i)].conj())
}

/// The lower triangle, with zeros above it.
pub fn lower(a: &Wide) -> Wide {
    map(a, |i, j, value| if i >= j { value } else { c64::ZERO })
}

/// The first `n` rows and columns.
pub fn leading(a: &Wide, n: usize) -> Wide {
    from_fn(n, n, |i, j| a[(i, j)])
}

/// A − B.
pub fn difference(a: &Wide, b: &Wide) -> Wide {
    assert_eq!(a.shape(), b.shape());
    map(a, |i, j, value| value - b[(i, j)])
}

/// A B.
pub fn product(a: &Wide, b: &Wide) -> Wide {
    // Real matrices take a quarter of the work.
    let real = |a: &Wide| {
        let is_real = (0..a.ncols()).all(|j| a.col_as_slice(j).iter().all(|value| value.im == 0.0));
        is_real.then(|| Mat::from_fn(a.nrows(), a.ncols(), |i, j| a[(i, j)].re))
    };
    let Some((a, b)) = real(a).zip(real(b)) else { return a * b };
    let product = a * b;
    from_fn(product.nrows(), product.ncols(), |i, j| product[(i, j)].into())
}

/// The 1-norm of each column.
pub fn column_norms(a: &Wide) -> Vec<f64> {
    let magnitude = |z: &c64| if z.im == 0.0 { z.re.abs() } else { z.norm() };
    (0..a.ncols()).map(|j| a.col_as_slice(j).iter().map(magnitude).sum()).collect()
}

/// The largest value, or NaN if there is one: `f64::max` would hide it.
pub fn largest(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().fold(0.0, |most, value| if value > most || value.is_nan() { value } else { most })
}

/// ‖A‖₁.
pub fn norm(a: &Wide) -> f64 {
    largest(column_norms(a))
}
