//! Linear and polynomial regression, with its statistics.

use std::time::Instant;

use ferrolve_cpu::left_singular;
use ferrolve_dense::regression::Model;

use super::least_squares::{count_observations, judge};
use super::{begin, check_finite, job};
use crate::matrix::Shared;
use crate::place::{Home, with_kernels};
use crate::{Device, Dtype, Error, Matrix, MatrixRef, Method, Report, Result};

/// What to fit. By default there is an intercept, each predictor enters as it is, and all rows count the same.
#[derive(Clone, Debug)]
#[must_use]
pub struct FitOptions<'a> {
    intercept: bool,
    degree: usize,
    weights: Option<&'a [f64]>,
}

impl Default for FitOptions<'_> {
    fn default() -> Self {
        Self { intercept: true, degree: 1, weights: None }
    }
}

impl<'a> FitOptions<'a> {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Leaves out the constant term.
    pub fn no_intercept(self) -> Self {
        Self { intercept: false, ..self }
    }

    /// Fits a polynomial of this degree in the one predictor.
    pub fn degree(self, degree: usize) -> Self {
        Self { degree, ..self }
    }

    /// Minimizes Σ wᵢ rᵢ². A row of weight zero is no observation.
    pub fn weights(self, weights: &'a [f64]) -> Self {
        Self { weights: Some(weights), ..self }
    }
}

/// A regression. With no degree of freedom, the deviation, the standard errors and the covariance are NaN.
#[derive(Debug)]
#[non_exhaustive]
pub struct Fit {
    /// The intercept, then one for each predictor or power. If several fit equally well, they are the shortest.
    pub coefficients: Vec<f64>,
    /// Those of the coefficients.
    pub standard_errors: Vec<f64>,
    /// That of the coefficients.
    pub covariance: Matrix<f64>,
    /// The share of the response's variation that is explained: about its mean, or with no intercept about zero.
    /// It is NaN if there is no variation.
    pub r_squared: f64,
    /// The estimated standard deviation of an observation of weight 1.
    pub residual_deviation: f64,
    /// The number of independent terms.
    pub rank: usize,
    /// The observations, less the rank.
    pub degrees_of_freedom: usize,
    /// How it was found, and how good it is.
    pub report: Report,
}

impl Device {
    /// Fits a response to the columns of `predictors`. It forms powers and residuals in twice the precision, so it
    /// is slower than [`least_squares`](Self::least_squares), and keeps about as many digits as the data allow.
    /// A GPU does only the QR factorization; the rest is on the host, where the results are too.
    ///
    /// ```
    /// let line = ferrolve::Device::auto().fit(&[0.0, 1.0, 2.0], &[1.0, 4.0, 4.0])?;
    /// assert_eq!((line.coefficients, line.r_squared), (vec![1.5, 1.5], 0.75));
    /// # Ok::<(), ferrolve::Error>(())
    /// ```
    pub fn fit<'a>(&self, predictors: impl Into<MatrixRef<'a, f64>>, response: &[f64]) -> Result<Fit> {
        self.fit_with(predictors, response, &FitOptions::new())
    }

    /// [`fit`](Self::fit), with options.
    ///
    /// ```
    /// use ferrolve::{Device, FitOptions};
    ///
    /// let (x, y) = ([0.0, 1.0, 2.0, 3.0], [1.0, 6.0, 17.0, 34.0]);
    /// let fit = Device::auto().fit_with(&x, &y, &FitOptions::new().degree(2))?;
    /// assert_eq!((fit.coefficients, fit.r_squared), (vec![1.0, 2.0, 3.0], 1.0));
    /// # Ok::<(), ferrolve::Error>(())
    /// ```
    pub fn fit_with<'a>(
        &self,
        predictors: impl Into<MatrixRef<'a, f64>>,
        response: &[f64],
        options: &FitOptions<'_>,
    ) -> Result<Fit> {
        self.regress(predictors.into(), response, options).map_err(|error| error.during("fit"))
    }

    fn regress(
        &self,
        given: MatrixRef<'_, f64>,
        response: &[f64],
        &FitOptions { intercept, degree, weights }: &FitOptions<'_>,
    ) -> Result<Fit> {
        let (started, downloaded) = (Instant::now(), given.gpu().map(|_| given.download()).transpose()?);
        let predictors = match (given.0, &downloaded) {
            (Shared::Host(predictors), _) => predictors,
            (_, copy) => copy.as_ref().expect("a GPU's matrix is downloaded").view(),
        };
        let model = Model { predictors, response, weights, intercept, degree };
        check(&model)?;
        check_finite(given, "a predictor")?;
        check_finite(response.into(), "the response")?;
        let (mut fit, fallback) = self.run(given.gpu(), job(Method::Qr, given, 1), |place| {
            with_kernels!(place, |kernels| fit(&kernels, &model))
        })?;
        fit.report.fall_back(fallback);
        fit.report.time = started.elapsed();
        Ok(fit)
    }
}

/// Refuses shapes that do not agree, and too few observations.
fn check(model @ &Model { predictors, response, weights, degree, .. }: &Model<'_>) -> Result<()> {
    let rows = response.len();
    let observations = weights.map_or(Ok(rows), |weights| count_observations(weights, rows))?;
    let fault = match model.terms() {
        _ if predictors.rows() != rows => {
            Some(format!("the predictors have {} rows, but the response has {rows}", predictors.rows()))
        }
        _ if degree != 1 && predictors.cols() != 1 => {
            Some(format!("a polynomial has one predictor, not {}", predictors.cols()))
        }
        0 => Some("there is no predictor and no intercept".into()),
        terms if terms > observations => {
            Some(format!("{terms} coefficients need as many observations, and there are {observations}"))
        }
        _ => None,
    };
    fault.map_or(Ok(()), |fault| Err(Error::invalid(fault)))
}

fn fit<K: Home>(kernels: &K, model: &Model<'_>) -> Result<Fit> {
    let mut report = begin(kernels, Method::Qr, Dtype::F64)?;
    let (fitted, plain) = model.fit(kernels, left_singular)?;
    // Twice the precision takes κ² out of the error, but is used only at full rank.
    let is_sharpened = plain.spectrum.rank == model.terms();
    let sensitivity = if is_sharpened { plain.spectrum.condition } else { plain.sensitivity };
    judge(&mut report, &plain, model.observations(), sensitivity, 1.0);
    Ok(Fit {
        coefficients: fitted.coefficients,
        standard_errors: fitted.standard_errors,
        covariance: Matrix::on_host(fitted.covariance),
        r_squared: fitted.r_squared,
        residual_deviation: fitted.deviation,
        rank: plain.spectrum.rank,
        degrees_of_freedom: fitted.freedom,
        report,
    })
}
