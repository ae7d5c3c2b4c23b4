//! Aᴴ A, and its Cholesky factor.

use ferrolve_core::kernels::{Buffer, DenseKernels, Factors, Operand, Update};
use ferrolve_core::{Order, Part, Result, Scalar, View};

use crate::cholesky;

/// The lower triangle of Aᴴ A, with zeros above it.
pub fn of<K: DenseKernels, T: Scalar>(kernels: &K, a: View<'_, T, K::Space>) -> Result<K::Buffer<T>> {
    let mut gram = kernels.zeros(a.cols(), a.cols(), Order::ColumnMajor)?;
    if !a.layout().is_empty() {
        let columns = || Operand::all(a.adjoint());
        kernels.multiply(
            Factors::new(columns(), columns()),
            gram.view_mut(),
            Part::Lower,
            Update::Overwrite,
        )?;
    }
    Ok(gram)
}

/// Its factor, unless that breaks down.
pub fn factored<K: DenseKernels, T: Scalar>(
    kernels: &K,
    mut gram: K::Buffer<T>,
) -> Result<Option<K::Buffer<T>>> {
    let breakdown = cholesky::overwrite(kernels, gram.view_mut())?.read()?;
    Ok(breakdown.is_none().then_some(gram))
}
