//! How sensitive a factored system is.

use ferrolve_core::kernels::{Buffer, DenseKernels, Measure, Update};
use ferrolve_core::{Order, Result, Scalar, View};

use crate::norm::{between_scales, chirp, estimate_norm};
use crate::triangular::{self, Form};

/// Which matrix a condition number is of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scaling {
    /// A itself.
    None,
    /// A scaled to a unit diagonal. This is what limits Cholesky's accuracy: a choice of units does not.
    UnitDiagonal,
}

/// Estimates the 1-norm condition number of D⁻¹ A D⁻¹, from below.
///
/// ‖A‖ is estimated through L as well, because a factorization in place leaves nothing else.
pub fn condition<K: DenseKernels, T: Scalar>(
    kernels: &K,
    l: View<'_, T, K::Space>,
    scaling: Scaling,
) -> Result<f64> {
    let n = l.rows();
    if n == 0 {
        return Ok(1.0);
    }
    let mut d: Vec<f64> = kernels.lower_row_sums(l, Measure::Square)?.into_iter().map(f64::sqrt).collect();
    if scaling == Scaling::None {
        // One common factor leaves the condition number alone, and keeps the vectors in range.
        let largest = d.iter().copied().fold(0.0, f64::max);
        d.fill(largest);
    }
    let reciprocals: Vec<f64> = d.iter().map(|d| d.recip()).collect();

    let mut middle = kernels.allocate(n, 1, Order::ColumnMajor)?;
    let norm = estimate_norm(n, |x| {
        between_scales(kernels, &reciprocals, x, |x: &mut K::Buffer<T>| {
            triangular::multiply(kernels, l, Form::Adjoint, x.view(), middle.view_mut(), Update::Overwrite)?;
            triangular::multiply(kernels, l, Form::Plain, middle.view(), x.view_mut(), Update::Overwrite)
        })
    })?;
    let inverse_norm =
        estimate_norm(n, |x| between_scales(kernels, &d, x, |x| super::solve(kernels, l, x.view_mut())))?;
    Ok((norm * inverse_norm).max(1.0))
}

/// A lower bound on the scaled condition number that costs one solve: the larger of two on ‖D A⁻¹ D‖.
///
/// One is aᵢᵢ / lᵢᵢ², how much of a diagonal entry cancelled on the way to its pivot. That alone is blind
/// to a loss that is spread over many pivots, as in the stiffness matrix of a beam. The other is how much
/// a solve magnifies a vector without structure, which has a share of every eigenvector.
pub fn condition_bound<K: DenseKernels, T: Scalar>(
    kernels: &K,
    a: View<'_, T, K::Space>,
    l: View<'_, T, K::Space>,
) -> Result<f64> {
    let (diagonal, pivots) = (kernels.to_host(a.diagonal())?, kernels.to_host(l.diagonal())?);
    let d: Vec<f64> = diagonal.as_slice().iter().map(|a| a.magnitude().sqrt()).collect();
    let losses = d.iter().zip(pivots.as_slice()).map(|(d, l)| (d / l.magnitude()).powi(2));

    let image = between_scales(kernels, &d, &chirp(d.len()), |x| super::solve(kernels, l, x.view_mut()))?;
    let growths = image.iter().map(|y| if y.is_nan() { f64::INFINITY } else { y.norm() });
    Ok(losses.chain(growths).fold(1.0, f64::max))
}
