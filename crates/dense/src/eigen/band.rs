//! The first stage: A = Q B Qᴴ with B a band, by matrix products alone (Bischof, Lang and Sun 2000).
//!
//! A strip of columns is factored below the band, and its reflectors turn the rest of the matrix into A − X Yᴴ. That
//! subtraction waits for a whole panel of strips, so that it is a deep product.

use ferrolve_core::kernels::{Buffer, EigenKernels, EigenSizes, Factors, Operand, Update};
use ferrolve_core::{Order, Part, Result, Scalar, View, ViewMut, pieces};

use crate::general::{blocks, even};
use crate::qr::{Qr, factor_panel, reflectors};
use crate::triangular::Form;

/// The X and Y that a panel has yet to subtract. They have the last rows of A, and `cols` of their columns are filled.
struct Pending<K: EigenKernels, T: Scalar> {
    x: K::Buffer<T>,
    y: K::Buffer<T>,
    cols: usize,
}

impl<K: EigenKernels, T: Scalar> Pending<K, T> {
    /// Subtracts X Yᴴ from `part` of a block of A, which reaches from the diagonal to the last row.
    fn subtract(&self, kernels: &K, a: ViewMut<'_, T, K::Space>, part: Part) -> Result<()> {
        if self.cols == 0 {
            return Ok(());
        }
        let (x, y) = (self.x.view(), self.y.view());
        let (first, all) = (x.rows() - a.rows(), 0..self.cols);
        let (x, y) = (x.block(first..x.rows(), all.clone()), y.block(first..first + a.cols(), all));
        kernels.multiply(Factors::new(Operand::all(x), Operand::all(y)), a, part, Update::Subtract)
    }

    /// Factors a strip below the band, and adds what its reflectors do to the `rest` of A, which is as high.
    fn add(
        &mut self,
        kernels: &K,
        strip: ViewMut<'_, T, K::Space>,
        rest: View<'_, T, K::Space>,
        mut t: ViewMut<'_, T, K::Space>,
    ) -> Result<()> {
        let (own, above) = (t.cols(), self.x.view().rows() - strip.rows());
        let [(x, new_x), (y, new_y)] =
            [&mut self.x, &mut self.y].map(|both| both.view_mut().split_rows(above).1.split_cols(self.cols));
        let [(mut v, mut w), (mut u, v_again)] =
            [new_x, new_y].map(|new| new.split_cols(2 * own).0.split_cols(own));
        let (factored, beside) = strip.split_cols(own);
        factor_panel(kernels, [factored, v.reborrow(), t.reborrow()])?;
        let (v, t) = (v.view(), t.view());
        reflectors::apply(kernels, [v, t], Form::Adjoint, beside)?;

        // With W = A V T, Qᴴ A Q is A − V (W − V Tᴴ Vᴴ W)ᴴ − W Vᴴ.
        // A bias in A V would scale the whole spectrum.
        let mut av = kernels.allocate(rest.rows(), own, Order::ColumnMajor)?;
        let factors =
            Factors { is_unbiased: true, ..Factors::new(Operand::all(rest), Operand::all(v.adjoint())) };
        kernels.multiply(factors, av.view_mut(), Part::All, Update::Overwrite)?;
        even::subtract(
            kernels,
            av.view_mut(),
            x.view(),
            even::product(kernels, y.view().adjoint(), v)?.view(),
        )?;
        even::overwrite(kernels, w.reborrow(), av.view(), t)?;
        let overlap =
            even::product(kernels, t.adjoint(), even::product(kernels, v.adjoint(), w.view())?.view())?;
        kernels.copy(w.view(), u.reborrow(), Part::All)?;
        even::subtract(kernels, u, v, overlap.view())?;
        kernels.copy(v, v_again, Part::All)?;
        self.cols += 2 * own;
        Ok(())
    }
}

/// A matrix that has been reduced.
pub struct Banded<K: EigenKernels, T: Scalar> {
    /// B is in its lower triangle, and the reflectors are below that. The upper triangle is free.
    pub a: K::Buffer<T>,
    /// A square for each panel, side by side, with the T of each of its strips on the diagonal.
    t: K::Buffer<T>,
    band: usize,
}

impl<K: EigenKernels, T: Scalar> Banded<K, T> {
    /// Reduces a whole, column-major Hermitian matrix. It waits for nothing.
    pub fn new(kernels: &K, mut a: K::Buffer<T>) -> Result<Self> {
        let n = a.view().rows();
        let EigenSizes { band, panel, .. } = kernels.eigen_sizes(T::DTYPE, n);
        let count = n.saturating_sub(band);
        let mut t = kernels.zeros(panel.min(count), count, Order::ColumnMajor)?;
        for columns in pieces(0..count, panel) {
            let top = columns.start + band;
            let [x, y] = [(); 2].map(|()| kernels.zeros(n - top, 2 * columns.len(), Order::ColumnMajor));
            let mut pending = Pending::<K, T> { x: x?, y: y?, cols: 0 };
            for strip in pieces(columns.clone(), band) {
                let (mut own, rest) = a.view_mut().block(strip.start..n, strip.start..n).split_cols(band);
                pending.subtract(kernels, own.reborrow(), Part::All)?;
                let t = t.view_mut().block(strip.start - columns.start..strip.end - columns.start, strip);
                pending.add(kernels, own.split_rows(band).1, rest.split_rows(band).1.view(), t)?;
            }
            let next = columns.end.next_multiple_of(band);
            let mut rest = a.view_mut().block(next..n, next..n);
            pending.subtract(kernels, rest.reborrow(), Part::Lower)?;
            kernels.mirror_lower(rest)?;
        }
        Ok(Self { a, t, band })
    }

    /// Z = Q Z.
    pub fn transform(mut self, kernels: &K, z: ViewMut<'_, T, K::Space>) -> Result<()> {
        let (n, panel, count) = (z.rows(), self.t.view().rows(), self.t.view().cols());
        let packed = self.a.view().block(n - count..n, 0..count);
        // The strips of a panel are joined, so that they too are applied by deep products: T12 = −T11 (V1ᴴ V2) T22.
        for columns in pieces(0..count, panel.max(1)).filter(|columns| columns.len() > self.band) {
            let v = blocks::unit_lower(kernels, packed.block(columns.start..count, columns.clone()))?;
            let overlaps = even::product(kernels, v.view().adjoint(), v.view())?;
            for strip in pieces(self.band..columns.len(), self.band) {
                let own = self.t.view_mut().block(0..strip.end, columns.start..columns.start + strip.end);
                let (earlier, later) = own.split_cols(strip.start);
                let (t11, (t12, t22)) = (earlier.split_rows(strip.start).0, later.split_rows(strip.start));
                let left = even::product(kernels, t11.view(), overlaps.view().block(0..strip.start, strip))?;
                even::subtract(kernels, t12, left.view(), t22.view())?;
            }
        }
        Qr::<K, T>::from_parts(packed, self.t).apply(kernels, Form::Plain, z.split_rows(n - count).1)
    }
}
