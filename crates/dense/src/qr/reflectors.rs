//! Several reflectors as one: Q = I − V T Vᴴ (Schreiber and Van Loan 1989).

use ferrolve_core::kernels::{Buffer, GeneralKernels};
use ferrolve_core::{Result, Scalar, View, ViewMut};

use crate::general::blocks;
use crate::triangular::Form;

/// C = Q C or Qᴴ C. V has its ones and zeros, and T its zeros.
pub fn apply<K: GeneralKernels, T: Scalar>(
    kernels: &K,
    [v, t]: [View<'_, T, K::Space>; 2],
    form: Form,
    c: ViewMut<'_, T, K::Space>,
) -> Result<()> {
    let w = blocks::product(kernels, v.adjoint(), c.view())?; //                                           W = Vᴴ C
    let z = blocks::product(kernels, if form == Form::Plain { t } else { t.adjoint() }, w.view())?; // Z = T W
    blocks::subtract(kernels, c, v, z.view()) //                                                           C -= V Z
}
