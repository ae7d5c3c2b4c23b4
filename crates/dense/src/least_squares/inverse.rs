//! What turns the independent equations M y = c of a reduced problem into its solution.

use ferrolve_core::kernels::{Buffer, QrKernels};
use ferrolve_core::{Order, Part, Result, Scalar, View};

use super::echelon::Echelon;
use crate::general::{blocks, largest, permutation};
use crate::qr::Qr;
use crate::triangular::{self, Form};

enum Kind<K: QrKernels, T: Scalar> {
    /// M is square and upper triangular.
    Triangle(K::Buffer<T>),
    /// M is wide. With its columns in `order`, it is factored as `echelon`, into Q₁ R₁; and (R₁ D)ᴴ as `qr`. D is
    /// C⁻¹ up to a factor.
    Rows { echelon: Qr<'static, K, T>, qr: Qr<'static, K, T>, order: Vec<usize>, d: Vec<f64> },
    /// `inner` is that of M with its rows and columns scaled.
    Scaled { inner: Box<Inverse<K, T>>, rows: Vec<f64>, cols: Vec<f64> },
}

/// The right inverse S of M for which x = C S c is shortest.
pub struct Inverse<K: QrKernels, T: Scalar> {
    kind: Kind<K, T>,
    /// C.
    scales: Vec<f64>,
}

impl<K: QrKernels, T: Scalar> Inverse<K, T> {
    pub(super) fn of_triangle(r: K::Buffer<T>, scales: Vec<f64>) -> Self {
        Self { kind: Kind::Triangle(r), scales }
    }

    /// Columns of M count as dependent up to `noise`.
    pub(super) fn of_rows(
        kernels: &K,
        m: View<'_, T, K::Space>,
        scales: Vec<f64>,
        noise: f64,
    ) -> Result<Self> {
        // A column of zeros has a scale of 1, which says nothing about the others.
        let lengths = kernels.column_lengths(m)?;
        let sizes: Vec<f64> = scales
            .iter()
            .zip(lengths)
            .map(|(scale, length)| if length > 0.0 { scale.recip() } else { 0.0 })
            .collect();
        let top = largest(sizes.iter().copied()).max(f64::MIN_POSITIVE);
        let d: Vec<f64> = sizes.iter().map(|size| size / top).collect();
        // Reflectors keep small rows accurate if the large ones come first and the columns are pivoted (Cox and
        // Higham 1998). An echelon form, in which later equations leave out the large rows, stands in for pivoting.
        let by_size = permutation::descending(&d);
        let sorted = kernels.gather_rows(m.transposed(), &by_size)?;
        let Echelon { qr: echelon, r, order } = Echelon::new(kernels, sorted.view().transposed(), noise)?;
        let order: Vec<usize> = order.into_iter().map(|col| by_size[col]).collect();
        let mut columns = blocks::copy(kernels, r.view().adjoint())?;
        kernels.scale(
            columns.view_mut(),
            Some(&order.iter().map(|&row| d[row]).collect::<Vec<_>>()),
            None,
        )?;
        Ok(Self { kind: Kind::Rows { echelon, qr: Qr::new(kernels, columns)?, order, d }, scales })
    }

    /// That of the matrix, with these `scales`, which became this one's when its rows and columns were scaled.
    pub(super) fn unscaled(self, rows: Vec<f64>, cols: Vec<f64>, scales: Vec<f64>) -> Self {
        Self { kind: Kind::Scaled { inner: Box::new(self), rows, cols }, scales }
    }

    /// C.
    pub fn scales(&self) -> &[f64] {
        &self.scales
    }

    /// The R of A C, if that has full column rank.
    pub fn triangle(&self) -> Option<View<'_, T, K::Space>> {
        match &self.kind {
            Kind::Triangle(r) => Some(r.view()),
            _ => None,
        }
    }

    /// S c.
    pub(super) fn apply(&self, kernels: &K, c: View<'_, T, K::Space>) -> Result<K::Buffer<T>> {
        let mut y = kernels.zeros(self.scales.len(), c.cols(), Order::ColumnMajor)?;
        let mut top = y.view_mut().split_rows(c.rows()).0;
        kernels.copy(c, top.reborrow(), Part::All)?;
        match &self.kind {
            Kind::Triangle(r) => triangular::solve_upper(kernels, r.view(), Form::Plain, top)?,
            Kind::Rows { echelon, qr, order, d } => {
                echelon.apply(kernels, Form::Adjoint, top.reborrow())?; //                             Q₁ᴴ c
                triangular::solve_upper(kernels, qr.upper(), Form::Adjoint, top)?; // R⁻ᴴ
                qr.apply(kernels, Form::Plain, y.view_mut())?; //                                    Q
                y = kernels.gather_rows(y.view(), &permutation::inverse(order))?;
                kernels.scale(y.view_mut(), Some(d), None)?; //                                      D
            }
            Kind::Scaled { inner, rows, cols } => {
                kernels.scale(top.reborrow(), Some(rows), None)?;
                y = inner.apply(kernels, top.view())?;
                kernels.scale(y.view_mut(), Some(cols), None)?;
            }
        }
        Ok(y)
    }

    /// S, whose rows have the covariance of y as their products.
    fn root(&self, kernels: &K) -> Result<K::Buffer<T>> {
        let rank = match &self.kind {
            Kind::Triangle(r) => r.view().rows(),
            Kind::Rows { qr, .. } => qr.count(),
            Kind::Scaled { rows, .. } => rows.len(),
        };
        self.apply(kernels, blocks::identity(kernels, rank, rank)?.view())
    }

    /// σ² (Aᴴ A)⁺ = σ² C S Sᴴ C.
    pub fn covariance(&self, kernels: &K, deviation: f64) -> Result<K::Buffer<T>> {
        let mut root = self.root(kernels)?;
        let scales: Vec<f64> = self.scales.iter().map(|scale| scale * deviation).collect();
        kernels.scale(root.view_mut(), Some(&scales), None)?;
        let mut covariance = blocks::product(kernels, root.view(), root.view().adjoint())?;
        kernels.mirror_lower(covariance.view_mut())?;
        Ok(covariance)
    }

    /// The root of its diagonal.
    pub fn standard_errors(&self, kernels: &K, deviation: f64) -> Result<Vec<f64>> {
        let lengths = kernels.column_lengths(self.root(kernels)?.view().transposed())?;
        Ok(lengths.iter().zip(&self.scales).map(|(length, scale)| length * (scale * deviation)).collect())
    }
}
