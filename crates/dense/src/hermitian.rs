//! A Hermitian matrix that is given by its lower triangle: A = L + Sᴴ, with S strictly below the diagonal.

use ferrolve_core::kernels::{Buffer, DenseKernels, FEW_COLUMNS, Update};
use ferrolve_core::{Error, ErrorKind, Order, Result, Scalar, View, ViewMut};

use crate::norm::{between_scales, estimate_norm};
use crate::triangular::{self, Form};

/// How far, in units of ε √|aᵢᵢ aⱼⱼ|, mirrored entries may differ. Forming G Gᴴ or D A D leaves that much.
pub const ROUNDING_ALLOWED: f64 = 32.0;

/// Refuses a matrix that is not finite, or whose two triangles disagree by more than rounding, and names
/// the first place.
pub fn check<K: DenseKernels, T: Scalar>(kernels: &K, a: View<'_, T, K::Space>) -> Result<()> {
    let Some((i, j)) = kernels.first_asymmetry(a, ROUNDING_ALLOWED * T::DTYPE.epsilon())? else {
        return Ok(());
    };
    refusal((i, j), |i, j| Ok(kernels.to_host(a.block(i..i + 1, j..j + 1))?.as_slice()[0]))
}

/// The error for an entry that does not mirror its image.
pub fn refusal<T: Scalar>((i, j): (usize, usize), entry: impl Fn(usize, usize) -> Result<T>) -> Result<()> {
    let describe = |i: usize, j: usize, value: T| {
        let value = value.to_c64();
        let text = if T::DTYPE.is_complex() { value.to_string() } else { value.re.to_string() };
        format!("row {}, column {} is {text}", i + 1, j + 1)
    };
    for (i, j) in [(j, j), (i, i), (i, j), (j, i)] {
        let value = entry(i, j)?;
        if !value.to_c64().is_finite() {
            let message = format!("the matrix is not finite: {}", describe(i, j, value));
            return Err(Error::new(ErrorKind::NotFinite, message));
        }
    }
    let kind = if T::DTYPE.is_complex() { "Hermitian" } else { "symmetric" };
    let other = if i == j { "a diagonal entry must be real".into() } else { describe(j, i, entry(j, i)?) };
    let mirror = if T::DTYPE.is_complex() { "Aᴴ" } else { "Aᵀ" };
    let message = format!(
        "the matrix is not {kind}, as the method needs: {}, but {other}; if it is meant to be, use \
         (A + {mirror})/2, or have only one triangle read",
        describe(i, j, entry(i, j)?)
    );
    Err(Error::new(ErrorKind::NotHermitian, message))
}

/// S, as the lower triangle of a matrix that is one smaller.
fn strictly_lower<T: Scalar, S>(a: View<'_, T, S>) -> View<'_, T, S> {
    a.block(1..a.rows(), 0..a.rows() - 1)
}

/// R -= A X.
pub fn subtract_product<K: DenseKernels, T: Scalar>(
    kernels: &K,
    a: View<'_, T, K::Space>,
    x: View<'_, T, K::Space>,
    mut r: ViewMut<'_, T, K::Space>,
) -> Result<()> {
    let (n, all) = (a.rows(), 0..x.cols());
    if x.layout().is_empty() {
        return Ok(());
    }
    if x.cols() <= FEW_COLUMNS {
        return kernels.subtract_hermitian(a, x, r);
    }
    triangular::multiply(kernels, a, Form::Plain, x, r.reborrow(), Update::Subtract)?;
    let (x, r) = (x.block(1..n, all.clone()), r.block(0..n - 1, all));
    triangular::multiply(kernels, strictly_lower(a), Form::Adjoint, x, r, Update::Subtract)
}

/// Estimates ‖D⁻¹ A D⁻¹‖₁ from below, where A is positive definite and `d` is the root of its diagonal.
pub fn scaled_norm<K: DenseKernels, T: Scalar>(
    kernels: &K,
    a: View<'_, T, K::Space>,
    d: &[f64],
) -> Result<f64> {
    let reciprocals: Vec<f64> = d.iter().map(|d| d.recip()).collect();
    let estimate = estimate_norm(d.len(), |x| {
        between_scales(kernels, &reciprocals, x, |x: &mut K::Buffer<T>| {
            // −A has the same norm.
            let mut product = kernels.zeros(d.len(), 1, Order::ColumnMajor)?;
            subtract_product(kernels, a, x.view(), product.view_mut())?;
            *x = product;
            Ok(())
        })
    })?;
    // The diagonal alone has norm 1.
    Ok(if estimate.is_finite() { estimate.max(1.0) } else { 1.0 })
}
