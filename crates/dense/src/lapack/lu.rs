//! `getrf` and `getrs`, with pivots or without.

use ferrolve_core::kernels::{Buffer, Diagonal, LapackKernels, Pivoting, Way};
use ferrolve_core::{Integers, Order, Part, Result, Scalar, View, ViewMut};

use crate::general::blocks;
use crate::triangular::{self, Form};

/// A = L U, with no exchanges. Each level of the recursion adds a chain of substitutions as long as the matrix, so it has
/// few: panels, which make deep products, and then leaves.
pub(super) fn factor_unpivoted<K: LapackKernels, T: Scalar>(
    kernels: &K,
    a: ViewMut<'_, T, K::Space>,
) -> Result<()> {
    const MOST_LEAVES: usize = 16;
    const PANELS: usize = 8;
    let (count, leaf) = (a.rows().min(a.cols()), kernels.unpivoted_leaf(T::DTYPE));
    if count == 0 || a.rows() == a.cols() && count <= leaf {
        return kernels.factor_unpivoted_leaf(a.block(0..count, 0..count));
    }
    let is_small = count <= MOST_LEAVES * leaf;
    let width = if is_small { leaf.min(count) } else { (count / PANELS).next_multiple_of(leaf) };
    let (left, right) = a.split_cols(width);
    let ((mut a11, mut a21), (mut a12, mut a22)) = (left.split_rows(width), right.split_rows(width));
    factor_unpivoted(kernels, a11.reborrow())?;
    let (l11, u11t) = (a11.view(), a11.view().transposed());
    let solve = |kernels: &K, triangle, diagonal, b| {
        triangular::solve_lower(kernels, triangle, diagonal, Form::Plain, b)
    };
    let (u12, l21t) = (a12.reborrow(), a21.reborrow().transposed());
    kernels.alongside(
        |kernels| solve(kernels, l11, Diagonal::Unit, u12), //      U12 = L11⁻¹ A12
        |kernels| solve(kernels, u11t, Diagonal::Stored, l21t), // L21 = A21 U11⁻¹
    )?;
    blocks::subtract(kernels, a22.reborrow(), a21.view(), a12.view())?; // A22 -= L21 U12
    factor_unpivoted(kernels, a22)
}

/// Overwrites A with L and U. Without `pivots`, no rows are exchanged.
pub fn factor<K: LapackKernels, T: Scalar>(
    kernels: &K,
    mut a: ViewMut<'_, T, K::Space>,
    pivots: Integers<'_>,
    info: Integers<'_>,
) -> Result<()> {
    if pivots.is_empty() {
        factor_unpivoted(kernels, a.reborrow())?;
    } else {
        let mut exchanges = kernels.allocate(pivots.len(), 1, Order::ColumnMajor)?;
        crate::lu::factor(kernels, a.reborrow(), exchanges.view_mut())?;
        kernels.write_pivots(exchanges.view(), a.view().block(0..0, 0..0), (pivots, Pivoting::Lu))?;
    }
    super::locate_zero(kernels, a.view(), info)
}

/// B = A⁻¹ B or A⁻ᴴ B. The complaint is for a pivot that is no row.
pub fn solve<K: LapackKernels, T: Scalar>(
    kernels: &K,
    (packed, pivots): (View<'_, T, K::Space>, Integers<'_>),
    form: Form,
    b: ViewMut<'_, T, K::Space>,
    complaint: (Integers<'_>, i32),
) -> Result<()> {
    let steps = kernels.read_pivots(packed.rows(), (pivots, Pivoting::Lu), complaint)?;
    let mut x = kernels.allocate(b.rows(), b.cols(), Order::ColumnMajor)?;
    if form == Form::Plain {
        kernels.permute_rows(steps.view(), Way::In, b.view(), x.view_mut())?; //          P B
        triangular::solve_lower(kernels, packed, Diagonal::Unit, form, x.view_mut())?; // L⁻¹
        triangular::solve_upper(kernels, packed, form, x.view_mut())?; //                 U⁻¹
        return kernels.copy(x.view(), b, Part::All);
    }
    kernels.copy(b.view(), x.view_mut(), Part::All)?;
    triangular::solve_upper(kernels, packed, form, x.view_mut())?; //                 U⁻ᴴ B
    triangular::solve_lower(kernels, packed, Diagonal::Unit, form, x.view_mut())?; // L⁻ᴴ
    kernels.permute_rows(steps.view(), Way::Out, x.view(), b) //                      Pᵀ
}
