//! P A = L U, with partial pivoting.

use ferrolve_core::kernels::{Buffer, Diagonal, LuKernels};
use ferrolve_core::{Result, Scalar, View};

use crate::general::{Determinant, Factored, blocks, check_pivots, permutation};
use crate::triangular::Form;

/// The factors of a matrix that is not singular.
pub struct Lu<K: LuKernels, T: Scalar> {
    /// U, and L below it.
    pub packed: K::Buffer<T>,
    /// The row of A that each row of P A is.
    pub order: Vec<usize>,
}

impl<K: LuKernels, T: Scalar> Lu<K, T> {
    /// Factors a finite matrix in place. An overflow anywhere spreads to a later pivot, and is found there.
    pub fn new(kernels: &K, mut a: K::Buffer<T>) -> Result<Self> {
        let order = kernels.factor_lu(a.view_mut())?;
        check_pivots(blocks::entries(kernels, a.view().diagonal())?.into_iter().enumerate(), order.len())?;
        Ok(Self { packed: a, order })
    }

    /// det A = det P ∏ uᵢᵢ.
    pub fn determinant(&self, kernels: &K) -> Result<Determinant<T>> {
        let pivots = blocks::entries(kernels, self.packed.view().diagonal())?;
        Ok(Determinant::of(pivots.into_iter().chain([permutation::sign(&self.order).into()])))
    }
}

impl<K: LuKernels, T: Scalar> Factored<K, T> for Lu<K, T> {
    fn solve(&self, kernels: &K, form: Form, b: View<'_, T, K::Space>) -> Result<K::Buffer<T>> {
        let packed = self.packed.view();
        if form == Form::Plain {
            let mut x = kernels.gather_rows(b, &self.order)?; //                          P B
            kernels.solve_triangle(packed, Diagonal::Unit, x.view_mut())?; //             L⁻¹
            blocks::solve_upper(kernels, packed, Diagonal::Stored, form, x.view_mut())?; // U⁻¹
            return Ok(x);
        }
        let mut x = blocks::copy(kernels, b)?;
        blocks::solve_upper(kernels, packed, Diagonal::Stored, form, x.view_mut())?; //               U⁻ᴴ B
        blocks::solve_upper(kernels, packed.adjoint(), Diagonal::Unit, Form::Plain, x.view_mut())?; // L⁻ᴴ
        kernels.gather_rows(x.view(), &permutation::inverse(&self.order)) //                          Pᵀ
    }
}
