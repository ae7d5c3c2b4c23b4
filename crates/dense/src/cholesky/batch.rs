//! Factoring and solving many matrices of one order.

use ferrolve_core::kernels::{BatchKernels, Breakdown, DenseKernels, Statuses};
use ferrolve_core::{Items, ItemsMut, Result, Scalar};

/// Overwrites each lower triangle with L. An item that fails is left with a NaN on its diagonal, which
/// solves and determinants pass on.
pub fn factor_items<K: BatchKernels + DenseKernels, T: Scalar>(
    kernels: &K,
    a: ItemsMut<'_, T, K::Space>,
) -> Result<Box<dyn Statuses>> {
    if !kernels.factors_singly::<T>(a.view().first().rows()) {
        return kernels.factor_items(a);
    }
    let mut failures: Vec<(usize, Breakdown)> = Vec::new();
    for (item, mut a) in a.each().enumerate() {
        // Reading each status at once frees its workspace for the next item.
        if let Some(breakdown @ Breakdown { column: k, .. }) =
            super::overwrite(kernels, a.reborrow())?.read()?
        {
            kernels.set_all(a.block(k..k + 1, k..k + 1), f64::NAN)?;
            failures.push((item, breakdown));
        }
    }
    Ok(Box::new(failures))
}

/// X = A⁻¹ X for each item.
pub fn solve_items<K: BatchKernels + DenseKernels, T: Scalar>(
    kernels: &K,
    l: Items<'_, T, K::Space>,
    mut x: ItemsMut<'_, T, K::Space>,
) -> Result<()> {
    if kernels.solves_singly(l.first().rows(), l.count(), x.view().first().cols()) {
        return x.each().enumerate().try_for_each(|(item, x)| super::solve(kernels, l.item(item), x));
    }
    kernels.solve_lower_items(l, x.reborrow())?; //                                    Y = L⁻¹ B
    kernels.solve_lower_items(l.transposed().conjugated().reversed(), x.rows_reversed()) // X = L⁻ᴴ Y
}
