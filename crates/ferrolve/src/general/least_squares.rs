//! Least squares: ordinary, weighted and generalized, for any shape and rank.

use std::fmt::{self, Debug};
use std::time::Instant;

use ferrolve_core::Part;
use ferrolve_cpu::{Cpu, left_singular};
use ferrolve_cuda::Gpu;
use ferrolve_dense::least_squares::{self, Inverse, Settings, Solved};

use super::{begin, check_finite, job};
use crate::place::{Home, Place, Placed, placed, with_placed};
use crate::{CholeskyOptions, Device, Error, Matrix, MatrixRef, Method, Report, Result, Scalar, Warning};

/// What is known of the errors of the observations, up to a factor.
#[derive(Clone, Copy, Debug)]
enum Noise<'a, T> {
    Even,
    Weights(&'a [f64]),
    Covariance(MatrixRef<'a, T>),
}

/// How to solve a least-squares problem. By default all rows count the same, and the method is QR.
#[derive(Clone, Debug)]
#[must_use]
pub struct LeastSquaresOptions<'a, T> {
    noise: Noise<'a, T>,
    rank_tolerance: Option<f64>,
    normal_equations: bool,
}

impl<T> Default for LeastSquaresOptions<'_, T> {
    fn default() -> Self {
        Self { noise: Noise::Even, rank_tolerance: None, normal_equations: false }
    }
}

impl<'a, T: Scalar> LeastSquaresOptions<'a, T> {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Minimizes Σ wᵢ |rᵢ|². A row of weight zero is no observation. This replaces a covariance.
    pub fn weights(self, weights: &'a [f64]) -> Self {
        Self { noise: Noise::Weights(weights), ..self }
    }

    /// Minimizes rᴴ C⁻¹ r, for a positive definite C. This replaces weights.
    pub fn covariance(self, covariance: impl Into<MatrixRef<'a, T>>) -> Self {
        Self { noise: Noise::Covariance(covariance.into()), ..self }
    }

    /// The share of the largest singular value up to which one counts as zero, once the columns are scaled to
    /// about equal length. The default is 8 ε √(min(m, n) + min(max(m, n), 1024)).
    pub fn rank_tolerance(self, tolerance: f64) -> Self {
        Self { rank_tolerance: Some(tolerance), ..self }
    }

    /// Factors Aᴴ A by Cholesky, and refines the solution to QR's accuracy. That squares the condition κ, so it is
    /// refused as [`Inaccurate`](crate::ErrorKind::Inaccurate) once κ² ε, the covariance's error, exceeds 10⁻³.
    /// The columns must be independent, so [`rank_tolerance`](Self::rank_tolerance) plays no part.
    pub fn normal_equations(self) -> Self {
        Self { normal_equations: true, ..self }
    }
}

/// A checked least-squares solution.
///
/// ```
/// let a = [[1.0, 0.0], [1.0, 1.0], [1.0, 2.0]];
/// let line = ferrolve::Device::auto().least_squares(&a, &[1.0, 4.0, 4.0])?;
/// assert!(line.rank == 2 && (line.x.get(1, 0)? - 1.5f64).abs() < 1e-14);
/// assert!((line.standard_errors(0)?[1] - 0.75f64.sqrt()).abs() < 1e-14);
/// # Ok::<(), ferrolve::Error>(())
/// ```
pub struct LeastSquares<T: Scalar> {
    /// X, where B was, with a column for each of its own. If several fit equally well, it is the shortest.
    pub x: Matrix<T>,
    /// The number of independent columns.
    pub rank: usize,
    /// The length of each column of B − A X, after any weights or covariance.
    pub residual_norms: Vec<f64>,
    /// The observations, less the rank.
    pub degrees_of_freedom: usize,
    /// How it was found, and how good it is.
    pub report: Report,
    inverse: Placed<Inverse<Cpu, T>, Inverse<Gpu, T>>,
}

impl<T: Scalar> LeastSquares<T> {
    /// The noise's standard deviation, as the residual of one column of B estimates it.
    pub fn residual_deviation(&self, col: usize) -> Result<f64> {
        let cause = match self.residual_norms.get(col) {
            None => format!("B has only {} columns", self.residual_norms.len()),
            Some(_) if self.degrees_of_freedom == 0 => {
                "there are no more observations than the rank, so the residual says nothing".into()
            }
            Some(norm) => return Ok(norm / (self.degrees_of_freedom as f64).sqrt()),
        };
        Err(Error::invalid(cause).during("residual_deviation"))
    }

    /// The covariance of one column of X: its residual's variance times [`unit_covariance`](Self::unit_covariance).
    pub fn covariance(&self, col: usize) -> Result<Matrix<T>> {
        self.covariance_for(self.residual_deviation(col)?).map_err(|error| error.during("covariance"))
    }

    /// (Aᴴ W A)⁺: the covariance of a column of X if the weights, or the covariance of B, are exact.
    pub fn unit_covariance(&self) -> Result<Matrix<T>> {
        self.covariance_for(1.0).map_err(|error| error.during("unit_covariance"))
    }

    /// It is put where X is.
    fn covariance_for(&self, deviation: f64) -> Result<Matrix<T>> {
        with_placed!(self.inverse, |kernels, inverse| kernels
            .deliver(inverse.covariance(kernels, deviation)?, self.x.view()))
    }

    /// The root of the diagonal of [`covariance`](Self::covariance).
    pub fn standard_errors(&self, col: usize) -> Result<Vec<f64>> {
        let deviation = self.residual_deviation(col)?;
        with_placed!(self.inverse, |kernels, inverse| inverse.standard_errors(kernels, deviation))
            .map_err(|error| error.during("standard_errors"))
    }
}

impl<T: Scalar> Debug for LeastSquares<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { x, rank, report, .. } = self;
        f.debug_struct("LeastSquares")
            .field("x", x)
            .field("rank", rank)
            .field("report", report)
            .finish_non_exhaustive()
    }
}

/// The number of weights above zero, provided that there is one for each row and that none is negative.
pub(crate) fn count_observations(weights: &[f64], rows: usize) -> Result<usize> {
    if weights.len() != rows {
        return Err(Error::invalid(format!("there are {} weights for {rows} rows", weights.len())));
    }
    match weights.iter().position(|weight| !(0.0..f64::INFINITY).contains(weight)) {
        Some(row) => Err(Error::invalid(format!(
            "weight {} is {}, but must be finite and not negative",
            row + 1,
            weights[row]
        ))),
        None => Ok(weights.iter().filter(|&&weight| weight > 0.0).count()),
    }
}

/// Refuses a share that is not from 0 to below 1.
pub(crate) fn check_tolerance(tolerance: f64, what: &str) -> Result<()> {
    if (0.0..1.0).contains(&tolerance) {
        return Ok(());
    }
    Err(Error::invalid(format!("{what} is {tolerance}, but must be at least 0 and below 1")))
}

/// Completes the report of a solution whose error is `sensitivity` times its backward error, and `magnification` times
/// that once the scaling is undone.
pub(super) fn judge<K: Home, T: Scalar>(
    report: &mut Report,
    solved: &Solved<K, T>,
    rows: usize,
    sensitivity: f64,
    magnification: f64,
) {
    let (spectrum, most) = (solved.spectrum, rows.min(solved.x.view().rows()));
    if spectrum.rank < most {
        report.warnings.push(Warning::RankDeficient { rank: spectrum.rank, full: most });
    }
    report.judge(T::DTYPE, sensitivity, magnification);
    (report.backward_error, report.condition) = (Some(solved.backward_error), Some(spectrum.condition));
}

/// A problem whose shapes agree.
#[derive(Clone, Copy)]
struct Problem<'a, T> {
    a: MatrixRef<'a, T>,
    b: MatrixRef<'a, T>,
    noise: Noise<'a, T>,
    observations: usize,
    settings: Settings<T>,
}

/// All of a solution but what a back end keeps.
struct Findings<T> {
    x: Matrix<T>,
    rank: usize,
    residual_norms: Vec<f64>,
    report: Report,
}

impl<T: Scalar> Problem<'_, T> {
    fn solve<K: Home>(&self, kernels: &K, place: Place) -> Result<(Inverse<K, T>, Findings<T>)> {
        let (mut report, Self { a, b, .. }) = (begin(kernels, Method::Qr, T::DTYPE)?, *self);
        let (mut whitened, mut doubts) = (None, Vec::new());
        if let Noise::Covariance(covariance) = self.noise {
            check_finite(a, "the matrix")?;
            check_finite(b, "the right-hand side")?;
            let factor = Device::at(place).cholesky_with(covariance, &CholeskyOptions::new().checked());
            let factor = factor.map_err(|error| error.during("the covariance"))?;
            doubts.clone_from(&factor.report().warnings);
            whitened = Some([factor.solve_l(a)?, factor.solve_l(b)?]);
        }
        let given = whitened.as_ref().map_or([a, b], |both| both.each_ref().map(Matrix::view));
        let staged = [kernels.stage(given[0], Part::All)?, kernels.stage(given[1], Part::All)?];
        let weights = if let Noise::Weights(weights) = self.noise { Some(weights) } else { None };
        let solved = least_squares::solve(kernels, staged, weights, self.settings)?;

        judge(&mut report, &solved, self.observations, solved.sensitivity, solved.magnification);
        report.warnings.extend(doubts);
        report.method = if self.settings.normal_equations { Method::Cholesky } else { Method::Qr };
        let Solved { x, spectrum, residual_norms, inverse, .. } = solved;
        Ok((inverse, Findings { x: kernels.return_to(x, b)?, rank: spectrum.rank, residual_norms, report }))
    }
}

impl Device {
    /// Finds the X that minimizes ‖B − A X‖, for a matrix of any shape, and checks it. The rank is decided after
    /// scaling the columns. If it is not full, the report warns, and X is the solution of least norm.
    ///
    /// [`LeastSquares`] has an example.
    #[doc(alias = "lstsq", alias = "gels", alias = "gelsd")]
    pub fn least_squares<'a, 'b, T: Scalar>(
        &self,
        a: impl Into<MatrixRef<'a, T>>,
        b: impl Into<MatrixRef<'b, T>>,
    ) -> Result<LeastSquares<T>> {
        self.least_squares_with(a, b, &LeastSquaresOptions::new())
    }

    /// [`least_squares`](Self::least_squares), with options.
    ///
    /// ```
    /// use ferrolve::{Device, LeastSquaresOptions};
    ///
    /// let options = LeastSquaresOptions::new().weights(&[3.0, 1.0]);
    /// let mean = Device::auto().least_squares_with(&[[1.0], [1.0]], &[1.0, 5.0], &options)?;
    /// assert!((mean.x.get(0, 0)? - 2.0f64).abs() < 1e-14);
    /// # Ok::<(), ferrolve::Error>(())
    /// ```
    pub fn least_squares_with<'a, 'b, T: Scalar>(
        &self,
        a: impl Into<MatrixRef<'a, T>>,
        b: impl Into<MatrixRef<'b, T>>,
        options: &LeastSquaresOptions<'_, T>,
    ) -> Result<LeastSquares<T>> {
        self.minimize(a.into(), b.into(), options).map_err(|error| error.during("least_squares"))
    }

    fn minimize<T: Scalar>(
        &self,
        a: MatrixRef<'_, T>,
        b: MatrixRef<'_, T>,
        options: &LeastSquaresOptions<'_, T>,
    ) -> Result<LeastSquares<T>> {
        let (started, rows, cols) = (Instant::now(), a.rows(), a.cols());
        if b.rows() != rows {
            return Err(Error::invalid(format!(
                "the matrix is {rows} x {cols}, but the right-hand side has {} rows",
                b.rows()
            )));
        }
        let tolerance =
            options.rank_tolerance.unwrap_or(least_squares::default_tolerance(T::DTYPE, rows, cols));
        check_tolerance(tolerance, "the rank tolerance")?;
        let (mut job, mut resident, mut observations) =
            (job(Method::Qr, a, b.cols()), a.gpu().or(b.gpu()), rows);
        match options.noise {
            Noise::Even => {}
            Noise::Weights(weights) => observations = count_observations(weights, rows)?,
            Noise::Covariance(covariance) => {
                if (covariance.rows(), covariance.cols()) != (rows, rows) {
                    let shape = format!("{} x {}", covariance.rows(), covariance.cols());
                    return Err(Error::invalid(format!(
                        "the covariance is {shape}, but the matrix has {rows} rows"
                    )));
                }
                let whitening = super::job(Method::Cholesky, covariance, cols);
                (job.products, job.traffic) =
                    (job.products + whitening.products, job.traffic + whitening.traffic);
                resident = resident.or(covariance.gpu());
            }
        }

        let settings = Settings { tolerance, normal_equations: options.normal_equations, left_singular };
        let problem = Problem { a, b, noise: options.noise, observations, settings };
        let ((inverse, Findings { x, rank, residual_norms, mut report }), fallback) =
            self.run(resident, job, |place| placed!(place, |kernels| problem.solve(kernels, place)))?;
        report.fall_back(fallback);
        report.time = started.elapsed();
        let degrees_of_freedom = observations.saturating_sub(rank);
        Ok(LeastSquares { x, rank, residual_norms, degrees_of_freedom, report, inverse })
    }
}
