//! Checked sparse least squares.

use std::time::Instant;

use ferrolve_core::{HostMatrix, View};
use ferrolve_sparse::qr::{Solved, least_squares};

use super::operands::{beside, check_rows};
use super::qr::{SparseQrOptions, fill_of, report};
use crate::general::count_observations;
use crate::sparse::{Ordering, SparseMatrix};
use crate::{Device, Matrix, MatrixRef, Report, Result, Scalar};

/// How to solve a sparse least-squares problem. By default all rows count the same.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct SparseLeastSquaresOptions<'a> {
    qr: SparseQrOptions,
    weights: Option<&'a [f64]>,
}

impl<'a> SparseLeastSquaresOptions<'a> {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// As [`SparseQrOptions::ordering`].
    pub fn ordering(self, ordering: Ordering) -> Self {
        Self { qr: self.qr.ordering(ordering), ..self }
    }

    /// As [`SparseQrOptions::rank_tolerance`].
    pub fn rank_tolerance(self, tolerance: f64) -> Self {
        Self { qr: self.qr.rank_tolerance(tolerance), ..self }
    }

    /// Minimizes Σ wᵢ |rᵢ|². A row of weight zero is no observation.
    pub fn weights(self, weights: &'a [f64]) -> Self {
        Self { weights: Some(weights), ..self }
    }
}

/// A checked sparse least-squares solution.
#[derive(Debug)]
#[non_exhaustive]
pub struct SparseLeastSquares<T> {
    /// X, where B was. If several fit equally well, it is the shortest.
    pub x: Matrix<T>,
    /// The number of independent columns.
    pub rank: usize,
    /// The length of each column of B − A X, after any weights.
    pub residual_norms: Vec<f64>,
    /// The observations, less the rank.
    pub degrees_of_freedom: usize,
    /// How it was found, and how good it is.
    pub report: Report,
}

/// A and B, with each row times the root of its weight.
fn weighted<T: Scalar>(
    a: &SparseMatrix<T>,
    b: View<'_, T>,
    weights: &[f64],
) -> Result<(SparseMatrix<T>, HostMatrix<T>)> {
    let (mut scaled, times) =
        (a.clone(), |value: T, row: usize| T::from_c64(value.to_c64() * weights[row].sqrt()));
    scaled
        .values_mut()
        .iter_mut()
        .zip(a.triplets())
        .for_each(|(to, (row, _, value))| *to = times(value, row));
    Ok((scaled, HostMatrix::from_fn(b.rows(), b.cols(), |row, col| times(b.at(row, col), row))?))
}

impl Device {
    /// [`least_squares`](Self::least_squares) for a sparse matrix, by sparse QR. This runs on the host whatever the device.
    ///
    /// ```
    /// let a = ferrolve::SparseMatrix::from_triplets((2, 1), [(0, 0, 1.0f64), (1, 0, 1.0)])?;
    /// let mean = ferrolve::Device::auto().sparse_least_squares(&a, &[1.0, 5.0])?;
    /// assert!(mean.rank == 1 && (mean.x.get(0, 0)? - 3.0).abs() < 1e-14);
    /// # Ok::<(), ferrolve::Error>(())
    /// ```
    #[doc(alias = "csrlsqvqr")]
    pub fn sparse_least_squares<'b, T: Scalar>(
        &self,
        a: &SparseMatrix<T>,
        b: impl Into<MatrixRef<'b, T>>,
    ) -> Result<SparseLeastSquares<T>> {
        self.sparse_least_squares_with(a, b, &SparseLeastSquaresOptions::new())
    }

    /// [`sparse_least_squares`](Self::sparse_least_squares), with options.
    ///
    /// ```
    /// let a = ferrolve::SparseMatrix::from_triplets((2, 1), [(0, 0, 1.0f64), (1, 0, 1.0)])?;
    /// let options = ferrolve::sparse::SparseLeastSquaresOptions::new().weights(&[3.0, 1.0]);
    /// let mean = ferrolve::Device::auto().sparse_least_squares_with(&a, &[1.0, 5.0], &options)?;
    /// assert!((mean.x.get(0, 0)? - 2.0).abs() < 1e-14);
    /// # Ok::<(), ferrolve::Error>(())
    /// ```
    pub fn sparse_least_squares_with<'b, T: Scalar>(
        &self,
        a: &SparseMatrix<T>,
        b: impl Into<MatrixRef<'b, T>>,
        options: &SparseLeastSquaresOptions<'_>,
    ) -> Result<SparseLeastSquares<T>> {
        minimize(self, a, b.into(), options).map_err(|error| error.during("least_squares"))
    }
}

fn minimize<T: Scalar>(
    device: &Device,
    a: &SparseMatrix<T>,
    b: MatrixRef<'_, T>,
    SparseLeastSquaresOptions { qr, weights }: &SparseLeastSquaresOptions<'_>,
) -> Result<SparseLeastSquares<T>> {
    let started = Instant::now();
    check_rows(a.rows(), b).and_then(|()| qr.check(&a.csr))?;
    let observations = weights.map_or(Ok(a.rows()), |weights| count_observations(weights, a.rows()))?;
    let (solved, analysis) = crate::matrix::on_host(b, |b| {
        let both = weights.map(|weights| weighted(a, b, weights)).transpose()?;
        let (a, b) = both.as_ref().map_or((a, b), |(a, b)| (a, b.view()));
        least_squares(&a.csr, b, qr.ordering, qr.rank_tolerance)
    })?;
    let Solved { x, rank, residual_norms, backward_error, condition, sensitivity, magnification } = solved;
    let mut report = report(device, fill_of(&analysis, T::DTYPE), rank, observations.min(a.cols()));
    report.judge(T::DTYPE, sensitivity, magnification);
    (report.backward_error, report.condition, report.time) =
        (Some(backward_error), Some(condition), started.elapsed());
    Ok(SparseLeastSquares {
        x: beside(x, b)?,
        rank,
        residual_norms,
        degrees_of_freedom: observations.saturating_sub(rank),
        report,
    })
}
