//! Aᴴ A, and its Cholesky factor.

use ferrolve_core::kernels::{Buffer, CholeskyPlan, DenseKernels, Factors, Operand, Precision, Update};
use ferrolve_core::{Order, Part, Result, Scalar, View};

use crate::cholesky::{self, Schedule};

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
    let mut plan = kernels.plan_cholesky(gram.view_mut(), Precision::Full, None)?;
    cholesky::factor(&mut plan, Schedule::Recursive)?;
    let breakdown = plan.into_status().read()?;
    Ok(breakdown.is_none().then_some(gram))
}
