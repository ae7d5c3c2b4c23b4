//! A = U Σ Vᴴ. A matrix that is not square is first reduced to a triangle by QR.

use ferrolve_core::kernels::{Buffer, Held, QrKernels};
use ferrolve_core::{Order, Part, Result, Scalar};

use crate::eigen::{Eigensolver, Triples, normalize, restore};
use crate::general::blocks;
use crate::qr::{self, Qr};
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

/// For a matrix with more rows than columns, or none.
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
