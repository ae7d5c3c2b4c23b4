//! A = Q R, and what can be done with it.

mod factor;
mod orthonormal;
pub(crate) mod reflectors;
mod tall;

use std::ops::Range;

pub(crate) use factor::{factor, factor_panel};
use ferrolve_core::kernels::{Buffer, Held, Norm, QrKernels};
use ferrolve_core::{Error, ErrorKind, Part, Result, Scalar, View, ViewMut, pieces};
pub(crate) use orthonormal::orthonormalized;
pub use tall::{Reduced, reduce};

use crate::general::{Determinant, Factored, blocks, check_pivots, scaling, spectrum};
use crate::triangular::{self, Form};

/// A = Q R, for a matrix of any shape and rank.
pub struct Qr<'a, K: QrKernels, T: Scalar> {
    /// R, and the reflectors below it.
    pub packed: Held<'a, T, K>,
    /// The T of each panel, side by side.
    t: K::Buffer<T>,
}

impl<'a, K: QrKernels, T: Scalar> Qr<'a, K, T> {
    /// Factors a finite, column-major matrix, and keeps it.
    pub fn new(kernels: &K, mut a: K::Buffer<T>) -> Result<Self> {
        Ok(Self { t: factor::factor(kernels, a.view_mut())?, packed: Held::Owned(a) })
    }

    /// Factors the caller's matrix, whose columns are contiguous.
    pub fn in_place(kernels: &K, mut a: ViewMut<'a, T, K::Space>) -> Result<Self> {
        Ok(Self { t: factor::factor(kernels, a.reborrow())?, packed: Held::Borrowed(a.into_view()) })
    }

    /// From reflectors that were found elsewhere, and the T of each panel.
    pub(crate) fn from_parts(packed: View<'a, T, K::Space>, t: K::Buffer<T>) -> Self {
        Self { packed: Held::Borrowed(packed), t }
    }

    /// The number of reflectors, which is the lesser of the rows and the columns.
    pub fn count(&self) -> usize {
        self.t.view().cols()
    }

    /// Applies the reflectors of one panel to the rows from its first on.
    fn reflect(
        &self,
        kernels: &K,
        panel: Range<usize>,
        form: Form,
        c: ViewMut<'_, T, K::Space>,
    ) -> Result<()> {
        let packed = self.packed.view();
        let v = blocks::unit_lower(kernels, packed.block(panel.start..packed.rows(), panel.clone()))?;
        reflectors::apply(kernels, [v.view(), self.t.view().block(0..panel.len(), panel)], form, c)
    }

    /// C = Q C or Qᴴ C, for the square Q.
    pub fn apply(&self, kernels: &K, form: Form, mut c: ViewMut<'_, T, K::Space>) -> Result<()> {
        let mut panels = panels(self.t.view());
        panels.retain(|_| c.cols() > 0);
        if form == Form::Plain {
            panels.reverse();
        }
        panels.into_iter().try_for_each(|panel| {
            let rows = c.reborrow().split_rows(panel.start).1;
            self.reflect(kernels, panel, form, rows)
        })
    }

    /// The first columns of Q, of which there are at least [`count`](Self::count).
    pub fn q(&self, kernels: &K, cols: usize) -> Result<K::Buffer<T>> {
        let rows = self.packed.view().rows();
        let mut q = blocks::identity(kernels, rows, cols)?;
        // From the last panel back, each meets only zeros in the columns before its own.
        for panel in panels(self.t.view()).into_iter().rev() {
            let corner = q.view_mut().block(panel.start..rows, panel.start..cols);
            self.reflect(kernels, panel, Form::Plain, corner)?;
        }
        Ok(q)
    }

    /// The rows of R that are not zero by shape. Below their diagonal lie reflectors.
    pub fn upper(&self) -> View<'_, T, K::Space> {
        self.packed.view().block(0..self.count(), 0..self.packed.view().cols())
    }

    /// Estimates the 2-norm condition number of the leading square of R, with its columns scaled.
    pub fn scaled_condition(&self, kernels: &K) -> Result<f64> {
        let r = blocks::triangle(kernels, self.upper().block(0..self.count(), 0..self.count()), Part::Upper)?;
        let (r, _) = scaling::normalized(kernels, Held::Owned(r), "R")?;
        Ok(spectrum::estimate(kernels, r.view())?.condition)
    }

    /// Refuses an R with a zero on its diagonal.
    pub fn check_regular(&self, kernels: &K) -> Result<()> {
        check_pivots(blocks::entries(kernels, self.upper().diagonal())?.into_iter().enumerate(), self.count())
    }

    /// LAPACK's τ.
    pub fn tau(&self, kernels: &K) -> Result<Vec<T>> {
        let t = kernels.to_host(self.t.view())?;
        Ok((0..self.count()).map(|j| t.view().at(j % t.view().rows(), j)).collect())
    }

    /// That of a square matrix that is not singular. A reflector's is −τ / conj τ.
    pub fn determinant(&self, kernels: &K) -> Result<Determinant<T>> {
        let taus = self.tau(kernels)?.into_iter().filter(|&tau| tau != T::default()).map(T::to_c64);
        let pivots = blocks::entries(kernels, self.upper().diagonal())?;
        Ok(Determinant::of(pivots.into_iter().chain(taus.map(|tau| -tau / tau.conj()))))
    }
}

/// Refuses an R, or the rows that hold it, if that is not finite.
pub fn check_range<K: QrKernels, T: Scalar>(kernels: &K, r: View<'_, T, K::Space>) -> Result<()> {
    if kernels.column_norms(r, None, Norm::Max)?.iter().all(|norm| norm.is_finite()) {
        return Ok(());
    }
    Err(Error::new(ErrorKind::Inaccurate, format!("R is too large for {}; scale the matrix down", T::DTYPE)))
}

/// The columns of each panel, given their T.
pub(crate) fn panels<T: Scalar, S>(t: View<'_, T, S>) -> Vec<Range<usize>> {
    pieces(0..t.cols(), t.rows().max(1)).collect()
}

/// A plain solve may be with a tall matrix, and is then in the sense of least squares.
impl<K: QrKernels, T: Scalar> Factored<K, T> for Qr<'_, K, T> {
    fn solve(&self, kernels: &K, form: Form, b: View<'_, T, K::Space>) -> Result<K::Buffer<T>> {
        let mut x = blocks::copy(kernels, b)?;
        if form == Form::Adjoint {
            triangular::solve_upper(kernels, self.upper(), form, x.view_mut())?; // R⁻ᴴ B
            return self.apply(kernels, Form::Plain, x.view_mut()).map(|()| x); //                Q
        }
        self.apply(kernels, Form::Adjoint, x.view_mut())?; // Qᴴ B
        let mut x = blocks::copy(kernels, x.view().block(0..self.count(), 0..b.cols()))?;
        triangular::solve_upper(kernels, self.upper(), form, x.view_mut()).map(|()| x) // R⁻¹
    }
}
