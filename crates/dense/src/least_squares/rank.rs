//! The numerical rank of a triangle.

use ferrolve_core::kernels::QrKernels;
use ferrolve_core::{Dtype, HostMatrix, Part, Result, Scalar, View};

use crate::general::spectrum::{Spectrum, estimate};

/// What finds, on the host, the singular values of a square matrix, largest first, and its left singular vectors.
pub type LeftSingular<T> = fn(&HostMatrix<T>) -> Result<(Vec<f64>, HostMatrix<T>)>;

/// A few times what rounding leaves in place of a zero singular value. The usual max(m, n) ε would be an eighth
/// for a million rows of f32; here no sum has more than about a thousand terms in a row.
pub fn default_tolerance(dtype: Dtype, rows: usize, cols: usize) -> f64 {
    8.0 * dtype.epsilon() * ((rows.min(cols) + rows.max(cols).min(1024)) as f64).sqrt()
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
