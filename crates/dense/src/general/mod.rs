//! Square systems of any kind: what LU, LDL and QR have in common, and the checked solve on top of them.

pub mod blocks;
mod determinant;
pub(crate) mod even;
pub(crate) mod gram;
mod mixer;
pub mod permutation;
pub mod scaling;
mod sizes;
mod solve;
pub(crate) mod spectrum;

pub use determinant::Determinant;
use ferrolve_core::kernels::{Buffer, GeneralKernels};
use ferrolve_core::{Error, ErrorKind, Part, Result, Scalar, View, c64};
pub use sizes::{finite_norms, largest};
pub use solve::{Solved, System, probe};

use self::scaling::Scales;
use crate::norm::estimate_general_norm;
use crate::triangular::Form;

/// The factors of a square matrix.
pub trait Factored<K: GeneralKernels, T: Scalar> {
    /// A⁻¹ B or A⁻ᴴ B.
    fn solve(&self, kernels: &K, form: Form, b: View<'_, T, K::Space>) -> Result<K::Buffer<T>>;

    /// The same for a vector on the host.
    fn solve_vector(&self, kernels: &K, form: Form, b: impl Iterator<Item = c64>) -> Result<Vec<c64>>
    where
        Self: Sized,
    {
        let b = kernels.upload(View::column(&b.map(T::from_c64).collect::<Vec<_>>()), Part::All)?;
        blocks::entries(kernels, self.solve(kernels, form, b.view())?.view())
    }
}

/// Estimates ‖M‖₁ from below, given the products of M or Mᴴ with a column.
pub(crate) fn estimate_from_products<K: GeneralKernels, T: Scalar>(
    kernels: &K,
    n: usize,
    multiply: impl Fn(Form, View<'_, T, K::Space>) -> Result<K::Buffer<T>>,
) -> Result<f64> {
    estimate_general_norm(n, |form, x| {
        let x = kernels
            .upload(View::column(&x.iter().copied().map(T::from_c64).collect::<Vec<_>>()), Part::All)?;
        blocks::entries(kernels, multiply(form, x.view())?.view())
    })
}

/// Estimates the 1-norm condition number of R A C, from below, given its norm.
pub fn condition<K: GeneralKernels, T: Scalar>(
    kernels: &K,
    factors: &impl Factored<K, T>,
    Scales { rows, cols }: &Scales,
    norm: f64,
) -> Result<f64> {
    if rows.is_empty() {
        return Ok(1.0);
    }
    let inverse_norm = estimate_general_norm(rows.len(), |form, x| {
        let (first, last) = if form == Form::Plain { (rows, cols) } else { (cols, rows) };
        let y = factors.solve_vector(kernels, form, x.iter().zip(first).map(|(x, scale)| x / scale))?;
        Ok(y.iter().zip(last).map(|(y, scale)| y / scale).collect())
    })?;
    Ok((norm * inverse_norm).max(1.0))
}

/// The same for A itself.
pub fn plain_condition<K: GeneralKernels, T: Scalar>(
    kernels: &K,
    factors: &impl Factored<K, T>,
    n: usize,
    norm: f64,
) -> Result<f64> {
    // Dividing by the norm, half on each side, keeps the vectors in range.
    let scales = vec![norm.sqrt().recip(); n];
    condition(kernels, factors, &Scales { rows: scales.clone(), cols: scales }, 1.0)
}

/// Refuses the first pivot that is zero or out of range. Each comes with its row.
pub(crate) fn check_pivots(pivots: impl IntoIterator<Item = (usize, c64)>, n: usize) -> Result<()> {
    let Some((row, pivot)) = pivots.into_iter().find(|(_, pivot)| *pivot == c64::ZERO || !pivot.is_finite())
    else {
        return Ok(());
    };
    let place = format!("pivot {} of {n}", row + 1);
    let error = if pivot == c64::ZERO {
        let message = format!(
            "the matrix is singular ({place} is zero); least squares gives its rank and the solution of least norm"
        );
        Error::new(ErrorKind::Singular, message)
    } else {
        Error::new(
            ErrorKind::Inaccurate,
            format!("{place} is out of the type's range; scale the matrix, or use qr"),
        )
    };
    Err(error.at_pivot(row + 1))
}
