//! Householder QR in panels, each of which is factored by recursion (Elmroth and Gustavson 2000).

mod reflectors;
mod tall;

use std::ops::Range;

use ferrolve_core::kernels::{Buffer, Diagonal, Norm, QrKernels};
use ferrolve_core::{Error, ErrorKind, Order, Part, Result, Scalar, View, ViewMut};
pub use tall::{Reduced, reduce};

use self::reflectors::Reflectors;
use crate::general::{Determinant, Factored, blocks, check_pivots};
use crate::least_squares;
use crate::triangular::Form;

/// A = Q R, for a matrix of any shape and rank.
pub struct Qr<K: QrKernels, T: Scalar> {
    /// R, and the reflectors below it.
    pub packed: K::Buffer<T>,
    /// The T of each panel, side by side.
    t: K::Buffer<T>,
}

/// Factors a panel that is at least as tall as it is wide, and fills in its T.
fn factor_panel<K: QrKernels, T: Scalar>(
    kernels: &K,
    a: ViewMut<'_, T, K::Space>,
    t: ViewMut<'_, T, K::Space>,
    leaf: usize,
) -> Result<()> {
    if a.cols() <= leaf {
        return kernels.factor_qr_leaf(a, t);
    }
    let half = a.cols().div_ceil(leaf) / 2 * leaf;
    let ((mut left, mut right), (t_top, t_bottom)) = (a.split_cols(half), t.split_rows(half));
    let ((mut t11, t12), mut t22) = (t_top.split_cols(half), t_bottom.split_cols(half).1);
    factor_panel(kernels, left.reborrow(), t11.reborrow(), leaf)?;
    Reflectors::new(kernels, left.view(), t11.view())?.apply(Form::Adjoint, right.reborrow())?;
    let (v1, mut v2) = (left.split_rows(half).1, right.split_rows(half).1);
    factor_panel(kernels, v2.reborrow(), t22.reborrow(), leaf)?;
    // T12 = −T11 (V1ᴴ V2) T22
    let overlap = Reflectors::new(kernels, v2.view(), t22.view())?.project(v1.view())?;
    let product = blocks::product(kernels, t11.view(), overlap.view().adjoint())?;
    kernels.copy(blocks::product(kernels, product.view(), t22.view())?.view(), t12, Part::All)
}

impl<K: QrKernels, T: Scalar> Qr<K, T> {
    /// Factors a finite, column-major matrix in place.
    pub fn new(kernels: &K, mut a: K::Buffer<T>) -> Result<Self> {
        let (rows, cols) = (a.view().rows(), a.view().cols());
        let (sizes, count) = (kernels.qr_sizes(T::DTYPE, rows, cols), rows.min(cols));
        let mut t = kernels.zeros(sizes.panel.min(count), count, Order::ColumnMajor)?;
        for panel in panels(t.view()) {
            let (mut own, rest) =
                a.view_mut().block(panel.start..rows, panel.start..cols).split_cols(panel.len());
            let mut t = t.view_mut().block(0..panel.len(), panel);
            factor_panel(kernels, own.reborrow(), t.reborrow(), sizes.leaf)?;
            Reflectors::new(kernels, own.view(), t.view())?.apply(Form::Adjoint, rest)?;
        }
        Ok(Self { packed: a, t })
    }

    /// The number of reflectors, which is the lesser of the rows and the columns.
    pub fn count(&self) -> usize {
        self.t.view().cols()
    }

    fn reflectors<'a>(&'a self, kernels: &'a K, panel: Range<usize>) -> Result<Reflectors<'a, K, T>> {
        let packed = self.packed.view();
        let v = packed.block(panel.start..packed.rows(), panel.clone());
        Reflectors::new(kernels, v, self.t.view().block(0..panel.len(), panel))
    }

    /// C = Q C or Qᴴ C, for the square Q.
    pub fn apply(&self, kernels: &K, form: Form, mut c: ViewMut<'_, T, K::Space>) -> Result<()> {
        let mut panels = panels(self.t.view());
        if form == Form::Plain {
            panels.reverse();
        }
        panels.into_iter().try_for_each(|panel| {
            let rows = c.reborrow().split_rows(panel.start).1;
            self.reflectors(kernels, panel)?.apply(form, rows)
        })
    }

    /// The first columns of Q, of which there are at least [`count`](Self::count).
    pub fn q(&self, kernels: &K, cols: usize) -> Result<K::Buffer<T>> {
        let rows = self.packed.view().rows();
        let mut q = blocks::identity(kernels, rows, cols)?;
        // From the last panel back, each meets only zeros in the columns before its own.
        for panel in panels(self.t.view()).into_iter().rev() {
            let corner = q.view_mut().block(panel.start..rows, panel.start..cols);
            self.reflectors(kernels, panel)?.apply(Form::Plain, corner)?;
        }
        Ok(q)
    }

    /// The rows of R that are not zero by shape. Below their diagonal lie reflectors.
    pub fn upper(&self) -> View<'_, T, K::Space> {
        self.packed.view().block(0..self.count(), 0..self.packed.view().cols())
    }

    /// Estimates the 2-norm condition number of the leading square of R, with its columns scaled.
    pub fn scaled_condition(&self, kernels: &K) -> Result<f64> {
        let mut r =
            blocks::triangle(kernels, self.upper().block(0..self.count(), 0..self.count()), Part::Upper)?;
        least_squares::normalize(kernels, &mut r, "R")?;
        Ok(least_squares::estimate(kernels, r.view())?.condition)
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
fn panels<T: Scalar, S>(t: View<'_, T, S>) -> Vec<Range<usize>> {
    (0..t.cols()).step_by(t.rows().max(1)).map(|first| first..t.cols().min(first + t.rows())).collect()
}

/// A plain solve may be with a tall matrix, and is then in the sense of least squares.
impl<K: QrKernels, T: Scalar> Factored<K, T> for Qr<K, T> {
    fn solve(&self, kernels: &K, form: Form, b: View<'_, T, K::Space>) -> Result<K::Buffer<T>> {
        let mut x = blocks::copy(kernels, b)?;
        if form == Form::Adjoint {
            blocks::solve_upper(kernels, self.upper(), Diagonal::Stored, form, x.view_mut())?; // R⁻ᴴ B
            return self.apply(kernels, Form::Plain, x.view_mut()).map(|()| x); //                Q
        }
        self.apply(kernels, Form::Adjoint, x.view_mut())?; // Qᴴ B
        let mut x = blocks::copy(kernels, x.view().block(0..self.count(), 0..b.cols()))?;
        blocks::solve_upper(kernels, self.upper(), Diagonal::Stored, form, x.view_mut()).map(|()| x) // R⁻¹
    }
}
