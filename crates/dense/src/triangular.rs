//! Solves and products with a lower triangle L or its adjoint.
//!
//! With J the matrix that reverses order, J Lᴴ J is lower triangular again. So Lᴴ X = B is the forward
//! problem (J Lᴴ J)(J X) = J B, and back ends need no backward kernels.

use ferrolve_core::kernels::{TriangularKernels, Update};
use ferrolve_core::{Result, Scalar, View, ViewMut};

/// Whether a triangle acts as it is, or as its adjoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// L
    Plain,
    /// Lᴴ
    Adjoint,
}

/// X = L⁻¹ X or L⁻ᴴ X.
pub fn solve<K: TriangularKernels, T: Scalar>(
    kernels: &K,
    l: View<'_, T, K::Space>,
    form: Form,
    x: ViewMut<'_, T, K::Space>,
) -> Result<()> {
    match form {
        Form::Plain => kernels.solve_lower(l, x),
        Form::Adjoint => kernels.solve_lower(l.adjoint().reversed(), x.rows_reversed()),
    }
}

/// Puts L X or Lᴴ X into Y, or subtracts it.
pub fn multiply<K: TriangularKernels, T: Scalar>(
    kernels: &K,
    l: View<'_, T, K::Space>,
    form: Form,
    x: View<'_, T, K::Space>,
    y: ViewMut<'_, T, K::Space>,
    update: Update,
) -> Result<()> {
    match form {
        Form::Plain => kernels.multiply_lower(l, x, y, update),
        Form::Adjoint => {
            kernels.multiply_lower(l.adjoint().reversed(), x.rows_reversed(), y.rows_reversed(), update)
        }
    }
}
