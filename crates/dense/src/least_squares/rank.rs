//! The numerical rank of a triangle.

use ferrolve_core::kernels::{Buffer, QrKernels};
use ferrolve_core::{Dtype, HostMatrix, Part, Result, Scalar, View};

use crate::general::blocks;
use crate::norm::chirp;
use crate::triangular::{self, Form};

/// What finds, on the host, the singular values of a square matrix, largest first, and its left singular vectors.
pub type LeftSingular<T> = fn(&HostMatrix<T>) -> Result<(Vec<f64>, HostMatrix<T>)>;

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

/// A few times what rounding leaves in place of a zero singular value. The usual max(m, n) ε would be an eighth
/// for a million rows of f32; here no sum has more than about a thousand terms in a row.
pub fn default_tolerance(dtype: Dtype, rows: usize, cols: usize) -> f64 {
    8.0 * dtype.epsilon() * ((rows.min(cols) + rows.max(cols).min(1024)) as f64).sqrt()
}

/// Estimates ‖M‖₂ from below, by the power method. An overflow gives infinity.
fn spectral_norm<K: QrKernels, T: Scalar>(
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
pub fn estimate<K: QrKernels, T: Scalar>(kernels: &K, r: View<'_, T, K::Space>) -> Result<Spectrum> {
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

/// The spectrum of R; and if its rank is not full, a basis of its range, or of that of Rᴴ unless `is_tall`.
/// Singular values are computed only when an estimate leaves the rank in doubt.
pub fn decide<K: QrKernels, T: Scalar>(
    kernels: &K,
    r: View<'_, T, K::Space>,
    is_tall: bool,
    tolerance: f64,
    left_singular: LeftSingular<T>,
) -> Result<(Spectrum, Option<K::Buffer<T>>)> {
    const MARGIN: f64 = 8.0;
    let estimate = estimate(kernels, r)?;
    if r.rows() == 0 || estimate.condition * tolerance * MARGIN < 1.0 {
        return Ok((estimate, None));
    }
    let (values, u) = left_singular(&kernels.to_host(if is_tall { r } else { r.adjoint() })?)?;
    let (largest, rank) = (values[0], values.partition_point(|&value| value > tolerance * values[0]));
    let condition = values[..rank].last().map_or(1.0, |least| largest / least);
    let dropped = values.get(rank).filter(|_| largest > 0.0).map_or(0.0, |value| value / largest);
    let range = (rank < r.rows()).then(|| kernels.upload(u.view().block(0..r.rows(), 0..rank), Part::All));
    Ok((Spectrum { rank, largest, condition, dropped }, range.transpose()?))
}
