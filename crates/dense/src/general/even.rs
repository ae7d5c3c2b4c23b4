//! Products that only have to be accurate in the norm, as in a unitary transformation. They skip the balancing.

use ferrolve_core::kernels::{Buffer, Factors, GeneralKernels, Operand, Update};
use ferrolve_core::{Order, Part, Result, Scalar, View, ViewMut};

fn factors<'a, T: Scalar, S>(x: View<'a, T, S>, y: View<'a, T, S>) -> Factors<'a, T, S> {
    Factors::new(Operand::all(x), Operand::all(y.adjoint()))
}

/// C = X Y, where X has at least one column.
pub fn overwrite<K: GeneralKernels, T: Scalar>(
    kernels: &K,
    c: ViewMut<'_, T, K::Space>,
    x: View<'_, T, K::Space>,
    y: View<'_, T, K::Space>,
) -> Result<()> {
    kernels.multiply(factors(x, y), c, Part::All, Update::Overwrite)
}

/// The same in a new matrix.
pub fn product<K: GeneralKernels, T: Scalar>(
    kernels: &K,
    x: View<'_, T, K::Space>,
    y: View<'_, T, K::Space>,
) -> Result<K::Buffer<T>> {
    let mut c = kernels.allocate(x.rows(), y.cols(), Order::ColumnMajor)?;
    overwrite(kernels, c.view_mut(), x, y).map(|()| c)
}

/// C -= X Y.
pub fn subtract<K: GeneralKernels, T: Scalar>(
    kernels: &K,
    c: ViewMut<'_, T, K::Space>,
    x: View<'_, T, K::Space>,
    y: View<'_, T, K::Space>,
) -> Result<()> {
    if x.cols() == 0 { Ok(()) } else { kernels.multiply(factors(x, y), c, Part::All, Update::Subtract) }
}
