//! Several reflectors as one: Q = I − V T Vᴴ (Schreiber and Van Loan 1989).

use ferrolve_core::kernels::{Buffer, GeneralKernels};
use ferrolve_core::{Order, Result, Scalar, View, ViewMut};

use crate::general::blocks;
use crate::triangular::Form;

pub struct Reflectors<'a, K: GeneralKernels, T: Scalar> {
    kernels: &'a K,
    /// The square top of V, with the ones and zeros that its storage leaves out.
    top: K::Buffer<T>,
    rest: View<'a, T, K::Space>,
    t: View<'a, T, K::Space>,
}

impl<'a, K: GeneralKernels, T: Scalar> Reflectors<'a, K, T> {
    /// V is below the diagonal of `v`, and T has zeros below its own.
    pub fn new(kernels: &'a K, v: View<'a, T, K::Space>, t: View<'a, T, K::Space>) -> Result<Self> {
        let count = v.cols();
        let top = blocks::unit_lower(kernels, v.block(0..count, 0..count))?;
        Ok(Self { kernels, top, rest: v.block(count..v.rows(), 0..count), t })
    }

    /// −Vᴴ C.
    pub fn project(&self, c: View<'_, T, K::Space>) -> Result<K::Buffer<T>> {
        let (kernels, count, all) = (self.kernels, self.t.rows(), 0..c.cols());
        let mut w = kernels.zeros(count, c.cols(), Order::ColumnMajor)?;
        blocks::subtract(kernels, w.view_mut(), self.rest.adjoint(), c.block(count..c.rows(), all.clone()))?;
        blocks::subtract(kernels, w.view_mut(), self.top.view().adjoint(), c.block(0..count, all))?;
        Ok(w)
    }

    /// C = Q C or Qᴴ C.
    pub fn apply(&self, form: Form, c: ViewMut<'_, T, K::Space>) -> Result<()> {
        let (kernels, t) = (self.kernels, if form == Form::Plain { self.t } else { self.t.adjoint() });
        let mut z = kernels.zeros(t.rows(), c.cols(), Order::ColumnMajor)?;
        blocks::subtract(kernels, z.view_mut(), t, self.project(c.view())?.view())?; // Z = T Vᴴ C
        let (top, rest) = c.split_rows(t.rows());
        blocks::subtract(kernels, top, self.top.view(), z.view())?; //                  C -= V Z
        blocks::subtract(kernels, rest, self.rest, z.view())
    }
}
