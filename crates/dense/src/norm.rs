//! The 1-norm of a square matrix that is known only by its products.

use ferrolve_core::kernels::{Backend, Buffer};
use ferrolve_core::{Part, Result, Scalar, View, c64};

use crate::triangular::Form;

/// A vector without structure, which has a share of every eigenvector.
pub fn chirp(n: usize) -> Vec<c64> {
    (1..=n).map(|i| (i as f64).powi(2).sin().into()).collect()
}

/// [`estimate_general_norm`] for a Hermitian matrix.
pub fn estimate_norm(n: usize, mut apply: impl FnMut(&[c64]) -> Result<Vec<c64>>) -> Result<f64> {
    estimate_general_norm(n, |_, x| apply(x))
}

/// Estimates ‖M‖₁ from below, with at most 11 products, by Hager's method with Higham's safeguards
/// (the method of LAPACK's `lacn2`). A product that overflows gives infinity.
pub fn estimate_general_norm(
    n: usize,
    mut apply: impl FnMut(Form, &[c64]) -> Result<Vec<c64>>,
) -> Result<f64> {
    const MOST_COLUMNS: usize = 4;
    let norm = |y: &[c64]| {
        Some(y.iter().map(|y| y.norm()).sum::<f64>()).filter(|sum| !sum.is_nan()).unwrap_or(f64::INFINITY)
    };

    let mut y = apply(Form::Plain, &vec![c64::from(1.0 / n as f64); n])?;
    let mut estimate = norm(&y);
    let mut visited = None;
    // ‖M x‖₁ is convex, so it peaks at a unit vector: step to the one with the steepest gradient.
    for _ in 0..MOST_COLUMNS {
        let signs: Vec<c64> =
            y.iter().map(|y| if y.norm() > 0.0 { y / y.norm() } else { c64::ONE }).collect();
        let gradient = apply(Form::Adjoint, &signs)?;
        let steepest = (0..n).max_by(|&i, &j| gradient[i].norm().total_cmp(&gradient[j].norm()));
        if steepest == visited {
            break;
        }
        visited = steepest;
        y = apply(
            Form::Plain,
            &(0..n).map(|i| if Some(i) == steepest { c64::ONE } else { c64::ZERO }).collect::<Vec<_>>(),
        )?;
        if norm(&y) <= estimate {
            break;
        }
        estimate = norm(&y);
    }

    // A ramp of alternating sign catches the matrices that cancellation hides from that search.
    let ramp = |i: usize| (1.0 + i as f64 / n.max(2) as f64) * if i.is_multiple_of(2) { 1.0 } else { -1.0 };
    let x: Vec<c64> = (0..n).map(|i| ramp(i).into()).collect();
    Ok(estimate.max(norm(&apply(Form::Plain, &x)?) / norm(&x)))
}

/// S M S x, for a diagonal S and an M that `apply` applies on the device.
pub fn between_scales<K: Backend, T: Scalar>(
    kernels: &K,
    scales: &[f64],
    x: &[c64],
    apply: impl FnOnce(&mut K::Buffer<T>) -> Result<()>,
) -> Result<Vec<c64>> {
    let scaled: Vec<T> = x.iter().zip(scales).map(|(x, scale)| T::from_c64(x * scale)).collect();
    let mut vector = kernels.upload(View::column(&scaled), Part::All)?;
    apply(&mut vector)?;
    Ok(kernels
        .to_host(vector.view())?
        .as_slice()
        .iter()
        .zip(scales)
        .map(|(y, scale)| y.to_c64() * scale)
        .collect())
}
