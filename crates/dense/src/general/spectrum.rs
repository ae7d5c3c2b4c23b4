//! The largest and the least singular value of a triangle, estimated from products and solves with it.

use ferrolve_core::kernels::{Buffer, GeneralKernels};
use ferrolve_core::{Part, Result, Scalar, View};

use super::blocks;
use crate::norm::chirp;
use crate::triangular::{self, Form};

/// What the singular values come to.
#[derive(Clone, Copy, Debug)]
pub struct Spectrum {
    /// How many count.
    pub rank: usize,
    /// The first.
    pub largest: f64,
    /// The first over the last that counts.
    pub condition: f64,
    /// The first that does not count, over the first of all.
    pub dropped: f64,
}

/// Estimates ‖M‖₂ from below, by the power method. An overflow gives infinity.
fn spectral_norm<K: GeneralKernels, T: Scalar>(
    kernels: &K,
    n: usize,
    apply: impl Fn(Form, K::Buffer<T>) -> Result<K::Buffer<T>>,
) -> Result<f64> {
    /// The estimate is at least the tenth root of the start's share in the first singular vector.
    const PRODUCTS: usize = 10;
    let start: Vec<T> = chirp(n).into_iter().map(T::from_c64).collect();
    let mut x = kernels.upload(View::column(&start), Part::All)?;
    let mut length = kernels.column_lengths(x.view())?[0];
    for form in [Form::Plain, Form::Adjoint].into_iter().cycle().take(PRODUCTS) {
        kernels.scale(x.view_mut(), None, Some(&[length.recip()]))?;
        x = apply(form, x)?;
        length = kernels.column_lengths(x.view())?[0];
    }
    Ok(if length.is_nan() { f64::INFINITY } else { length })
}

/// Estimates the spectrum of an upper triangle with zeros below it, taking it to have full rank.
pub fn estimate<K: GeneralKernels, T: Scalar>(kernels: &K, r: View<'_, T, K::Space>) -> Result<Spectrum> {
    if r.rows() == 0 {
        return Ok(Spectrum { rank: 0, largest: 0.0, condition: 1.0, dropped: 0.0 });
    }
    let largest = spectral_norm::<K, T>(kernels, r.rows(), |form, x| {
        blocks::product(kernels, if form == Form::Plain { r } else { r.adjoint() }, x.view())
    })?;
    let inverse = spectral_norm::<K, T>(kernels, r.rows(), |form, mut x| {
        triangular::solve_upper(kernels, r, form, x.view_mut()).map(|()| x)
    })?;
    Ok(Spectrum { rank: r.rows(), largest, condition: (largest * inverse).max(1.0), dropped: 0.0 })
}
