//! A = U Σ Vᴴ. A matrix that is not square is first reduced to a triangle by QR.

use ferrolve_core::kernels::{Buffer, Held, QrKernels};
use ferrolve_core::{Order, Part, Result, Scalar};

use crate::eigen::{self, Eigensolver, Subset, Wanted, normalize, restore};
use crate::general::blocks;
use crate::qr::{self, Qr, orthonormalized};
use crate::triangular::Form;

/// Which singular vectors are wanted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Vectors {
    /// None, so that U and V have no columns.
    None,
    /// A pair for each singular value.
    #[default]
    Thin,
    /// Enough to make U and V square.
    Full,
}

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
pub(crate) fn by_eigenvalues<S: Eigensolver<K>, K: QrKernels, T: Scalar>(
    kernels: &K,
    a: K::Buffer<T>,
    has_vectors: bool,
) -> Result<Triples<K, T>> {
    let n = a.view().rows();
    let mut both = kernels.zeros(2 * n, 2 * n, Order::ColumnMajor)?;
    kernels.copy(a.view(), both.view_mut().block(n..2 * n, 0..n), Part::All)?;
    drop(a);
    kernels.mirror_lower(both.view_mut())?;
    let found = eigen::decompose::<S, K, T>(
        kernels,
        both,
        &Wanted { subset: Subset::Indices(n..2 * n), has_vectors },
    )?;
    let descending = found.vectors.view().reversed().rows_reversed();
    let [u, v] = [n..2 * n, 0..n].map(|rows| {
        let half = descending.block(rows, 0..descending.cols());
        orthonormalized(kernels, kernels.convert(half, None, Some(&vec![2f64.sqrt(); half.cols()]))?)
    });
    let values = found.values.iter().rev().map(|value| value.max(0.0)).collect();
    Ok(Triples { values, vectors: [u?, v?], fell_back: found.fell_back })
}

/// The same for a matrix with more rows than columns, or none.
fn of_tall<S: Eigensolver<K>, K: QrKernels, T: Scalar>(
    kernels: &K,
    a: K::Buffer<T>,
    vectors: Vectors,
) -> Result<Triples<K, T>> {
    let (rows, n) = (a.view().rows(), a.view().cols());
    let of_triangle = |r| match n {
        0 => Ok(Triples {
            values: Vec::new(),
            vectors: [r, kernels.allocate(0, 0, Order::ColumnMajor)?],
            fell_back: false,
        }),
        _ => S::singular(kernels, r, vectors != Vectors::None),
    };
    if vectors == Vectors::None {
        let mut found = of_triangle(qr::reduce(kernels, a.view(), a.view().block(0..rows, 0..0))?.r)?;
        found.vectors[0] = kernels.allocate(rows, 0, Order::ColumnMajor)?;
        return Ok(found);
    }
    let qr = Qr::new(kernels, a)?;
    let mut found = of_triangle(blocks::triangle(kernels, qr.upper(), Part::Upper)?)?;
    // U = Q diag(U of R, I)
    let mut u = blocks::identity(kernels, rows, if vectors == Vectors::Full { rows } else { n })?;
    kernels.copy(found.vectors[0].view(), u.view_mut().block(0..n, 0..n), Part::All)?;
    qr.apply(kernels, Form::Plain, u.view_mut())?;
    found.vectors[0] = u;
    Ok(found)
}

/// Decomposes a finite matrix of any shape.
pub fn decompose<S: Eigensolver<K>, K: QrKernels, T: Scalar>(
    kernels: &K,
    a: Held<'_, T, K>,
    vectors: Vectors,
) -> Result<Triples<K, T>> {
    let (rows, cols) = (a.view().rows(), a.view().cols());
    if rows < cols {
        let adjoint = Held::Owned(blocks::copy(kernels, a.view().adjoint())?);
        drop(a);
        let mut found = decompose::<S, K, T>(kernels, adjoint, vectors)?;
        found.vectors.reverse();
        return Ok(found);
    }
    let mut a = blocks::owned(kernels, a)?;
    let power = normalize(kernels, a.view_mut())?;
    let found = match rows == cols && cols > 0 {
        true => S::singular(kernels, a, vectors != Vectors::None)?,
        false => of_tall::<S, K, T>(kernels, a, vectors)?,
    };
    Ok(Triples { values: restore::<T>(&found.values, power)?, ..found })
}
