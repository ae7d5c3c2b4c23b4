//! The SVD of a square matrix, as an eigenproblem.

use ferrolve_core::kernels::{Buffer, QrKernels};
use ferrolve_core::{Order, Part, Result, Scalar};

use super::{Eigensolver, Subset, Wanted, decompose};
use crate::qr::orthonormalized;

/// Singular values, and their vectors if those were wanted.
pub struct Triples<K: QrKernels, T: Scalar> {
    /// The largest comes first.
    pub values: Vec<f64>,
    /// U and V.
    pub vectors: [K::Buffer<T>; 2],
    /// Whether a quicker method was tried, and failed its check.
    pub fell_back: bool,
}

/// The SVD of a square matrix from the eigenpairs of [0 Aᴴ; A 0], which are ±σ with [v; ±u] / √2.
///
/// That is backward stable whatever the rank or the grading. The halves of the vectors are orthogonal only to ε ‖A‖ / σ, so
/// each is made orthogonal to those of larger σ. That changes A by no more than rounding, and completes a null space.
pub(super) fn by_eigenvalues<S: Eigensolver<K>, K: QrKernels, T: Scalar>(
    kernels: &K,
    a: K::Buffer<T>,
    has_vectors: bool,
) -> Result<Triples<K, T>> {
    let n = a.view().rows();
    let mut both = kernels.zeros(2 * n, 2 * n, Order::ColumnMajor)?;
    kernels.copy(a.view(), both.view_mut().block(n..2 * n, 0..n), Part::All)?;
    drop(a);
    kernels.mirror_lower(both.view_mut())?;
    let found =
        decompose::<S, K, T>(kernels, both, &Wanted { subset: Subset::Indices(n..2 * n), has_vectors })?;
    let descending = found.vectors.view().reversed().rows_reversed();
    let [u, v] = [n..2 * n, 0..n].map(|rows| {
        let half = descending.block(rows, 0..descending.cols());
        orthonormalized(kernels, kernels.convert(half, None, Some(&vec![2f64.sqrt(); half.cols()]))?)
    });
    let values = found.values.iter().rev().map(|value| value.max(0.0)).collect();
    Ok(Triples { values, vectors: [u?, v?], fell_back: found.fell_back })
}
