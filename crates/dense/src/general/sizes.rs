//! The sizes of columns, with no NaN lost on the way.

use ferrolve_core::kernels::{GeneralKernels, Norm};
use ferrolve_core::{Result, Scalar, View, not_finite_at};

use super::blocks;

/// The norm of each column. A NaN or an infinity is an error that says where it is in `what`.
pub fn finite_norms<K: GeneralKernels, T: Scalar>(
    kernels: &K,
    a: View<'_, T, K::Space>,
    norm: Norm,
    what: &str,
) -> Result<Vec<f64>> {
    let norms = kernels.column_norms(a, None, norm)?;
    for col in (0..a.cols()).filter(|&col| !norms[col].is_finite()) {
        let column = blocks::entries(kernels, a.block(0..a.rows(), col..col + 1))?;
        if let Some(row) = column.iter().position(|entry| !entry.is_finite()) {
            return Err(not_finite_at(what, row, col));
        }
    }
    Ok(norms.into_iter().map(|norm| norm.min(f64::MAX)).collect())
}

/// The largest of some numbers, or infinity if one is NaN.
pub fn largest(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().fold(0.0, |most, value| if value.is_nan() { f64::INFINITY } else { most.max(value) })
}
