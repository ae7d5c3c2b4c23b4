//! The inverse from a factor: A⁻¹ = Mᴴ M, with M = L⁻¹.

use ferrolve_core::kernels::{Buffer, DenseKernels, Factors, Measure, Operand, Update};
use ferrolve_core::{Order, Part, Result, Scalar, View};

use crate::triangular;

/// A⁻¹, with both triangles.
pub fn inverse<K: DenseKernels, T: Scalar>(kernels: &K, l: View<'_, T, K::Space>) -> Result<K::Buffer<T>> {
    let n = l.rows();
    let mut inverse = kernels.allocate(n, n, Order::ColumnMajor)?;
    if n == 0 {
        return Ok(inverse);
    }
    let m = triangular::invert(kernels, l)?;
    // With rows and columns reversed, Mᴴ is a lower triangle.
    let adjoint = || Operand::lower(m.view().adjoint().reversed());
    kernels.multiply(
        Factors::new(adjoint(), adjoint()),
        inverse.view_mut().reversed(),
        Part::Lower,
        Update::Overwrite,
    )?;
    kernels.mirror_lower(inverse.view_mut().reversed())?;
    Ok(inverse)
}

/// The diagonal of A⁻¹: the squared length of each column of M, summed in f64.
pub fn inverse_diagonal<K: DenseKernels, T: Scalar>(
    kernels: &K,
    l: View<'_, T, K::Space>,
) -> Result<Vec<f64>> {
    let m = triangular::invert(kernels, l)?;
    let last_first = kernels.lower_row_sums(m.view().adjoint().reversed(), Measure::Square)?;
    Ok(last_first.into_iter().rev().collect())
}
