//! LAPACK's ratios for eigenvalues and singular values, and the matrices that it tries them on.

use ferrolve_core::{Dtype, Error, c64};
use ferrolve_dense::eigen::{Subset, Wanted};
use ferrolve_dense::svd::Vectors;
use ferrolve_testkit::matrices::{self, Family};
use ferrolve_testkit::{Verdict, Wide, ensure, wide};

use super::subject::Subject;

const LIMIT: f64 = 50.0;
pub const ALL: Wanted = Wanted { subset: Subset::All, has_vectors: true };
pub const VALUES: Wanted = Wanted { subset: Subset::All, has_vectors: false };

pub struct Spectrum {
    pub values: Vec<f64>,
    pub vectors: Wide,
    pub first: usize,
    pub fell_back: bool,
}

pub struct Batch {
    pub values: Wide,
    pub vectors: Wide,
    pub failures: Vec<(usize, Error)>,
}

pub fn check_small(dtype: Dtype, what: &str, error: f64, size: f64, n: usize) -> Verdict {
    let ratio = if error == 0.0 { 0.0 } else { error / size / (n as f64 * dtype.epsilon()) };
    ensure!(ratio < LIMIT, "the ratio of {what} is {ratio:.2e}");
    Ok(())
}

/// Requires Xᴴ Y = I.
pub fn check_dual(dtype: Dtype, x: &Wide, y: &Wide) -> Verdict {
    let error = wide::map(&wide::product(&wide::adjoint(x), y), |i, j, overlap| overlap - f64::from(i == j));
    check_small(dtype, "orthogonality", wide::norm(&error), 1.0, x.nrows())
}

/// The first columns, each times its value.
pub fn stretched(v: &Wide, values: &[f64]) -> Wide {
    wide::from_fn(v.nrows(), values.len(), |i, j| v[(i, j)] * values[j])
}

/// Requires orthonormal eigenvectors, with their values in order.
pub fn check_pairs(dtype: Dtype, a: &Wide, values: &[f64], v: &Wide) -> Verdict {
    ensure!(
        values.is_sorted() && v.shape() == (a.nrows(), values.len()),
        "bad order, or shape {:?}",
        v.shape()
    );
    let residual = wide::difference(&wide::product(a, v), &stretched(v, values));
    check_small(dtype, "the residual", wide::norm(&residual), wide::norm(a), a.nrows())?;
    check_dual(dtype, v, v)
}

/// Requires the same values but for rounding.
pub fn check_values(dtype: Dtype, a: &Wide, found: &[f64], known: &[f64]) -> Verdict {
    ensure!(found.len() == known.len(), "{} values, not {}", found.len(), known.len());
    let error = wide::largest(found.iter().zip(known).map(|(found, known)| (found - known).abs()));
    check_small(dtype, "the values", error, wide::norm(a), a.nrows().max(a.ncols()).isqrt())
}

impl Subject {
    /// Checks the whole decomposition and the values alone, and gives the values.
    pub fn check_eigh(&self, dtype: Dtype, a: &Wide, by_jacobi: bool) -> Verdict<Vec<f64>> {
        let (found, alone) =
            (self.eigh(dtype, a, &ALL, by_jacobi)?, self.eigh(dtype, a, &VALUES, by_jacobi)?);
        ensure!(
            found.values.len() == a.nrows() && !found.fell_back,
            "some values are missing, or it fell back"
        );
        ensure!(
            alone.values.is_sorted() && alone.vectors.shape() == (a.nrows(), 0),
            "the values alone are amiss"
        );
        check_pairs(dtype, a, &found.values, &found.vectors)?;
        check_values(dtype, a, &alone.values, &found.values).map(|()| found.values)
    }

    /// The same for the SVD.
    pub fn check_svd(&self, dtype: Dtype, a: &Wide, vectors: Vectors) -> Verdict<Vec<f64>> {
        let ((values, [u, v]), (rows, cols)) = (self.svd(dtype, a, vectors)?, a.shape());
        let shape = |n| (n, if vectors == Vectors::Full { n } else { rows.min(cols) });
        ensure!(
            [u.shape(), v.shape()] == [shape(rows), shape(cols)],
            "U is {:?}, V {:?}",
            u.shape(),
            v.shape()
        );
        ensure!(
            values.len() == rows.min(cols) && [&0.0].into_iter().chain(values.iter().rev()).is_sorted(),
            "{values:?}"
        );
        let product =
            wide::product(&stretched(&u, &values), &wide::adjoint(&stretched(&v, &vec![1.0; values.len()])));
        check_small(
            dtype,
            "the residual",
            wide::norm(&wide::difference(&product, a)),
            wide::norm(a),
            rows.max(cols),
        )?;
        check_dual(dtype, &u, &u).and(check_dual(dtype, &v, &v))?;
        check_values(dtype, a, &self.svd(dtype, a, Vectors::None)?.0, &values).map(|()| values)
    }
}

pub fn diagonal(n: usize, value: impl Fn(usize) -> f64) -> Wide {
    wide::from_fn(n, n, |i, j| if i == j { value(i).into() } else { c64::ZERO })
}

/// The nearest exactly Hermitian matrix of a type.
pub fn hermitian(dtype: Dtype, a: &Wide) -> Wide {
    wide::rounded(&wide::map(a, |i, j, own| own / 2.0 + a[(j, i)].conj() / 2.0), dtype)
}

pub fn with_spectrum(dtype: Dtype, n: usize, value: impl Fn(usize) -> f64) -> Wide {
    hermitian(dtype, &matrices::mixed(&diagonal(n, value), dtype))
}

/// LAPACK's matrix types, and others that eigensolvers have failed on.
pub fn hermitian_types(dtype: Dtype, n: usize) -> Vec<(String, Wide)> {
    let (random, low) =
        (hermitian(dtype, &matrices::random(dtype, n, n, 5)), matrices::random(dtype, n, 2, 6));
    let sign = |i: usize| if i.is_multiple_of(3) { -1.0 } else { 1.0 };
    let grade = |i: usize| dtype.epsilon().powf(i as f64 / n as f64);
    let others = [
        ("zero", diagonal(n, |_| 0.0)),
        ("the identity", diagonal(n, |_| 1.0)),
        (
            "a diagonal with a few entries",
            diagonal(n, |i| if i % 16 == 1 { sign(i) * i as f64 } else { 0.0 }),
        ),
        ("ones", wide::from_fn(n, n, |_, _| c64::ONE)),
        ("an arrow", wide::from_fn(n, n, |i, j| f64::from(i == j || i * j == 0).into())),
        (
            "graded until it underflows",
            hermitian(dtype, &wide::from_fn(n, n, |i, j| (grade(i) * grade(j)).powi(12).into())),
        ),
        ("rank two", hermitian(dtype, &wide::product(&low, &wide::adjoint(&low)))),
        ("two clusters", with_spectrum(dtype, n, sign)),
        ("geometric, with signs", with_spectrum(dtype, n, |i| sign(i) * grade(i))),
        ("graded", hermitian(dtype, &wide::map(&random, |i, j, a| a * grade(i) * grade(j)))),
        ("a zero row", wide::map(&random, |i, j, a| if i == n / 2 || j == n / 2 { c64::ZERO } else { a })),
        ("random", random),
    ];
    let families = Family::lapack(dtype).map(|family| (format!("{family:?}"), family.matrix(dtype, n)));
    others.map(|(name, a)| (name.into(), a)).into_iter().chain(families).collect()
}
