//! `potrf` and `potri` on a lower triangle, and batches whose items lie anywhere.

use std::ops::Range;

use ferrolve_core::kernels::{Buffer, Flaw, LapackKernels, Pivoting, Way};
use ferrolve_core::{
    Arrangement, Integers, Items, ItemsMut, Layout, Order, Part, Result, Scalar, Scattered, Triangle,
    ViewMut, pieces,
};

use crate::cholesky;

/// Overwrites A with L.
pub fn factor<K: LapackKernels, T: Scalar>(
    kernels: &K,
    a: ViewMut<'_, T, K::Space>,
    info: Integers<'_>,
) -> Result<()> {
    kernels.report_breakdown(&*cholesky::overwrite(kernels, a)?, info)
}

/// Overwrites L with A⁻¹.
pub fn invert<K: LapackKernels, T: Scalar>(
    kernels: &K,
    l: ViewMut<'_, T, K::Space>,
    info: Integers<'_>,
) -> Result<()> {
    super::locate_zero(kernels, l.view(), info)?;
    kernels.copy(cholesky::inverse(kernels, l.view())?.view(), l, Part::Lower)
}

/// Runs of items whose copies take a modest amount of memory.
fn waves<T: Scalar>(count: usize, entries: usize) -> impl Iterator<Item = Range<usize>> {
    const MOST_BYTES: usize = 256 << 20;
    pieces(0..count, (MOST_BYTES / size_of::<T>() / entries.max(1)).max(1))
}

fn side_by_side<K: LapackKernels, T: Scalar>(
    all: &mut K::Buffer<T>,
    count: usize,
) -> ItemsMut<'_, T, K::Space> {
    ItemsMut::new(all.view_mut(), count, Arrangement::SideBySide)
}

fn gathered<K: LapackKernels, T: Scalar>(
    kernels: &K,
    items: Scattered<'_, T>,
    part: Part,
) -> Result<K::Buffer<T>> {
    let (Layout { rows, cols, .. }, count) = (items.layout(), items.count());
    let mut all = kernels.allocate(rows, cols * count, Order::ColumnMajor)?;
    kernels.move_items(items, Way::In, side_by_side::<K, T>(&mut all, count), part).map(|()| all)
}

/// Aᵀ = Uᵀ (Uᵀ)ᴴ, so an upper triangle is the lower one of the transpose.
fn lower<T: Scalar>(items: Scattered<'_, T>, triangle: Triangle) -> Scattered<'_, T> {
    if triangle == Triangle::Upper { items.transposed() } else { items }
}

/// Overwrites a triangle of each item with its factor, and gives each an `info`.
pub fn factor_items<K: LapackKernels, T: Scalar>(
    kernels: &K,
    a: Scattered<'_, T>,
    triangle: Triangle,
    info: Integers<'_>,
) -> Result<()> {
    let n = a.layout().rows;
    waves::<T>(a.count(), n * n).try_for_each(|wave| {
        let (a, info) = (lower(a, triangle).range(wave.clone()), info.range(wave));
        let mut all = gathered(kernels, a, Part::Lower)?;
        let mut items = side_by_side::<K, T>(&mut all, a.count());
        if kernels.factors_singly::<T>(n) {
            (0..)
                .zip(items.reborrow().each())
                .try_for_each(|(item, a)| factor(kernels, a, info.range(item..item + 1)))?;
        } else {
            kernels.factor_items(items.reborrow())?;
            kernels.locate(items.view(), Flaw::NotANumber, (Integers::NONE, Pivoting::Lu), info)?;
        }
        kernels.move_items(a, Way::Out, items, Part::Lower)
    })
}

/// B = A⁻¹ B for each item, from such factors.
pub fn solve_items<K: LapackKernels, T: Scalar>(
    kernels: &K,
    factors: Scattered<'_, T>,
    triangle: Triangle,
    b: Scattered<'_, T>,
) -> Result<()> {
    let Layout { rows, cols, .. } = b.layout();
    waves::<T>(b.count(), rows * (rows + cols)).try_for_each(|wave| {
        let (l, b) =
            (gathered(kernels, lower(factors, triangle).range(wave.clone()), Part::Lower)?, b.range(wave));
        let (l, mut all) =
            (Items::new(l.view(), b.count(), Arrangement::SideBySide), gathered(kernels, b, Part::All)?);
        let mut x = side_by_side::<K, T>(&mut all, b.count());
        cholesky::solve_items(
            kernels,
            if triangle == Triangle::Upper { l.conjugated() } else { l },
            x.reborrow(),
        )?;
        kernels.move_items(b, Way::Out, x, Part::All)
    })
}
