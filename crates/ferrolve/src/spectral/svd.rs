//! The singular value decomposition.

use std::time::Instant;

use ferrolve_core::Part;
use ferrolve_core::kernels::Buffer;
use ferrolve_dense::eigen::Triples;
use ferrolve_dense::eigen::check;
use ferrolve_dense::general::blocks;
use ferrolve_dense::svd::{self, Vectors};

use super::narrowed;
use crate::device::Job;
use crate::general::{begin, blaming};
use crate::place::{Home, with_kernels};
use crate::{Device, Matrix, MatrixRef, Method, Report, Result, Scalar};

/// How to find an [`Svd`]. By default it is thin: U and V have a column for each singular value.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct SvdOptions {
    vectors: Vectors,
    checked: bool,
}

impl SvdOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Leaves U and V without columns. It replaces [`full`](Self::full).
    pub fn values_only(self) -> Self {
        Self { vectors: Vectors::None, ..self }
    }

    /// Makes U and V square. It replaces [`values_only`](Self::values_only).
    pub fn full(self) -> Self {
        Self { vectors: Vectors::Full, ..self }
    }

    /// If there are vectors, measures their [backward error](Report::backward_error), and refuses one that is too large.
    pub fn checked(self) -> Self {
        Self { checked: true, ..self }
    }
}

/// A = U Σ Vᴴ. The error in each singular value is a modest multiple of the largest one's rounding error. U and V are where
/// A was, and have orthonormal columns whatever its rank.
///
/// ```
/// let found = ferrolve::Device::auto().svd(&[[3.0, 0.0], [4.0, 0.0], [0.0, 2.0]])?;
/// assert!(f64::abs(found.values[0] - 5.0) < 1e-14 && f64::abs(found.values[1] - 2.0) < 1e-14);
/// assert_eq!((found.u.rows(), found.u.cols(), found.vt.cols()), (3, 2, 2));
/// # Ok::<(), ferrolve::Error>(())
/// ```
#[derive(Debug)]
#[non_exhaustive]
pub struct Svd<T: Scalar> {
    /// The min(rows, columns) singular values, largest first.
    pub values: Vec<T::Real>,
    /// The left singular vectors, as columns.
    pub u: Matrix<T>,
    /// Vᴴ, whose rows are the conjugates of the right ones.
    pub vt: Matrix<T>,
    /// Where and how they were computed.
    pub report: Report,
}

fn decompose<K: Home, T: Scalar>(kernels: &K, a: MatrixRef<'_, T>, options: &SvdOptions) -> Result<Svd<T>> {
    let (mut report, staged) = (begin(kernels, Method::Svd, T::DTYPE)?, || kernels.stage(a, Part::All));
    let Triples { values, vectors: [u, v], fell_back } =
        blaming(a, svd::decompose::<K::Eigensolver, K, T>(kernels, staged()?, options.vectors))?;
    report.fall_back(fell_back.then(|| "the QR iteration took over from divide and conquer".into()));
    if options.checked && options.vectors != Vectors::None {
        let thin = [u.view(), v.view()].map(|all| all.block(0..all.rows(), 0..values.len()));
        report.backward_error =
            Some(check::probe(kernels, blocks::owned(kernels, staged()?)?, &values, thin, 0.0)?);
    }
    let (u, vt) = (kernels.deliver(u, a)?, kernels.deliver(blocks::copy(kernels, v.view().adjoint())?, a)?);
    Ok(Svd { values: narrowed::<T>(&values), u, vt, report })
}

impl Device {
    /// Finds the thin SVD of a matrix of any shape. A NaN or an infinity is an error.
    ///
    /// [`Svd`] has an example.
    #[doc(alias = "gesvd", alias = "gesvdp", alias = "gesdd")]
    pub fn svd<'a, T: Scalar>(&self, a: impl Into<MatrixRef<'a, T>>) -> Result<Svd<T>> {
        self.svd_with(a, &SvdOptions::new())
    }

    /// The singular values alone, largest first.
    ///
    /// ```
    /// let values: Vec<f64> = ferrolve::Device::auto().singular_values(&[[3.0f64], [4.0]])?;
    /// assert!((values[0] - 5.0).abs() < 1e-14);
    /// # Ok::<(), ferrolve::Error>(())
    /// ```
    #[doc(alias = "svdvals")]
    pub fn singular_values<'a, T: Scalar>(&self, a: impl Into<MatrixRef<'a, T>>) -> Result<Vec<T::Real>> {
        Ok(self.svd_with(a, &SvdOptions::new().values_only())?.values)
    }

    /// [`svd`](Self::svd), with options.
    ///
    /// ```
    /// let options = ferrolve::SvdOptions::new().full().checked();
    /// let found = ferrolve::Device::auto().svd_with(&[[3.0], [4.0]], &options)?;
    /// assert!(found.u.cols() == 2 && found.report.backward_error.unwrap() < 1e-14);
    /// # Ok::<(), ferrolve::Error>(())
    /// ```
    pub fn svd_with<'a, T: Scalar>(
        &self,
        a: impl Into<MatrixRef<'a, T>>,
        options: &SvdOptions,
    ) -> Result<Svd<T>> {
        let (a, started) = (a.into(), Instant::now());
        let (long, short) = (a.rows().max(a.cols()) as f64, a.rows().min(a.cols()) as f64);
        let passes = if options.vectors == Vectors::None { 1.0 } else { 2.0 };
        let job = Job {
            dtype: T::DTYPE,
            products: passes * short * short * (long + 3.0 * short),
            traffic: passes * long * short,
        };
        let (mut found, fallback) = self
            .run(a.gpu(), job, |place| with_kernels!(place, |kernels| decompose(&kernels, a, options)))
            .map_err(|error| error.during("svd"))?;
        found.report.fall_back(fallback);
        found.report.time = started.elapsed();
        Ok(found)
    }
}
