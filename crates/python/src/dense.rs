//! The checked one-shot solves of dense systems, and regression.

use ferrolve::{
    Device, FitOptions, LeastSquares, LeastSquaresOptions, Matrix, Result, Scalar, Solution, SolveOptions,
};
use pyo3::prelude::*;

use crate::array::Array;
use crate::exception::Raised;
use crate::options::{Builder, Keywords, get, is_set};
use crate::place::Place;
use crate::scalar::with_scalar;
use crate::value::{Kept, Value, tuple, unknown};

/// X, and a handle of the report.
impl<T: Scalar> From<Solution<T>> for Value {
    fn from(solution: Solution<T>) -> Self {
        tuple!(solution.x, Self::kept(solution.report))
    }
}

/// A host copy of weights or responses, if there are any.
pub fn numbers(array: Option<&Array>, device: &Device) -> Result<Option<Vec<f64>>> {
    array.map(|array| array.view::<f64>(device)?.to_vec()).transpose()
}

/// With a `target`, the solution is copied there, and only the report is returned.
#[pyfunction(signature = (place, a, b, target = None, **keywords))]
pub fn solve(
    py: Python<'_>,
    place: &Place,
    a: &Array,
    b: &Array,
    target: Option<&Array>,
    keywords: Option<&Keywords<'_>>,
) -> Raised {
    let options = &Builder::new(keywords)
        .choice("method", SolveOptions::method)?
        .triangle(SolveOptions::triangle)?
        .choice("precision", SolveOptions::precision)?
        .flag("condition", SolveOptions::condition)?
        .choice("refine", SolveOptions::refine)?
        .flag("jitter", SolveOptions::jitter)?
        .value("gpu_memory", SolveOptions::gpu_memory)?
        .options;
    place.run(py, &[a, b, target.unwrap_or(b)], &mut |device| {
        with_scalar!(a.dtype()?, T => {
            let solution = device.solve_with(a.view::<T>(device)?, b.view(device)?, options)?;
            let Some(target) = target else { return Ok(solution.into()) };
            target.view_mut(device)?.copy_from(&solution.x).map(|()| Value::kept(solution.report))
        })
    })
}

#[pyfunction]
pub fn solve_batch(py: Python<'_>, place: &Place, a: &Array, b: &Array) -> Raised {
    place.run(py, &[a, b], &mut |device| {
        with_scalar!(a.dtype()?, T => {
            let solved = device.solve_batch(a.view::<T>(device)?, b.view(device)?)?;
            let (failures, doubtful) = (Value::failures(solved.failures), Value::each(solved.doubtful));
            Ok(tuple!(solved.x, Value::kept(solved.report), failures, doubtful))
        })
    })
}

#[pyfunction]
pub fn qr_triangle(py: Python<'_>, place: &Place, a: &Array) -> Raised {
    place.run(py, &[a], &mut |device| {
        with_scalar!(a.dtype()?, T => device.qr_triangle(a.view::<T>(device)?).map(Value::from))
    })
}

#[pyfunction(signature = (place, a, b, weights, covariance, **keywords))]
pub fn least_squares(
    py: Python<'_>,
    place: &Place,
    a: &Array,
    b: &Array,
    weights: Option<&Array>,
    covariance: Option<&Array>,
    keywords: Option<&Keywords<'_>>,
) -> Raised {
    let (tolerance, is_normal) = (get(keywords, "rank_tolerance")?, is_set(keywords, "normal_equations")?);
    let operands: Vec<_> = [a, b].into_iter().chain(weights).chain(covariance).collect();
    place.run(py, &operands, &mut |device| {
        let weights = numbers(weights, device)?;
        with_scalar!(a.dtype()?, T => {
            let mut options = LeastSquaresOptions::<T>::new();
            if let Some(weights) = &weights {
                options = options.weights(weights);
            }
            if let Some(covariance) = covariance {
                options = options.covariance(covariance.view(device)?);
            }
            if let Some(tolerance) = tolerance {
                options = options.rank_tolerance(tolerance);
            }
            if is_normal {
                options = options.normal_equations();
            }
            device.least_squares_with(a.view(device)?, b.view(device)?, &options).and_then(|solved| parts(device, solved))
        })
    })
}

/// X, the residual norms, the rank, the degrees of freedom, and a handle for the statistics and the report.
fn parts<T: Scalar>(device: &Device, mut solved: LeastSquares<T>) -> Result<Value> {
    // Covariances go where X is, so what takes its place has to be there too.
    let empty = Matrix::zeros(0, 0)?;
    let stand_in = if solved.x.view().is_on_host() { empty } else { device.upload(&empty)? };
    let (x, norms) = (std::mem::replace(&mut solved.x, stand_in), solved.residual_norms.clone());
    Ok(tuple!(x, Value::column(norms), solved.rank, solved.degrees_of_freedom, Value::kept(solved)))
}

impl<T: Scalar> Kept for LeastSquares<T> {
    fn device(&self) -> Option<String> {
        Some(self.report.device.clone())
    }

    fn query(&self, name: &str) -> Result<Value> {
        if name == "unit_covariance" {
            self.unit_covariance().map(Value::from)
        } else {
            self.report.query(name)
        }
    }

    fn query_column(&self, name: &str, column: usize) -> Result<Value> {
        match name {
            "residual_deviation" => self.residual_deviation(column).map(Value::from),
            "covariance" => self.covariance(column).map(Value::from),
            "standard_errors" => self.standard_errors(column).map(Value::column),
            _ => Err(unknown(name)),
        }
    }
}

#[pyfunction(signature = (place, predictors, response, weights, **keywords))]
pub fn fit(
    py: Python<'_>,
    place: &Place,
    predictors: &Array,
    response: &Array,
    weights: Option<&Array>,
    keywords: Option<&Keywords<'_>>,
) -> Raised {
    let options = Builder::new(keywords)
        .switch(
            "intercept",
            |options: FitOptions<'_>, intercept| if intercept { options } else { options.no_intercept() },
        )?
        .value("degree", FitOptions::degree)?
        .options;
    let operands: Vec<_> = [predictors, response].into_iter().chain(weights).collect();
    place.run(py, &operands, &mut |device| {
        let (response, weights) = (response.view::<f64>(device)?.to_vec()?, numbers(weights, device)?);
        let options = weights.iter().fold(options.clone(), |options, weights| options.weights(weights));
        let fit = device.fit_with(predictors.view(device)?, &response, &options)?;
        Ok(tuple!(
            Value::column(fit.coefficients),
            Value::column(fit.standard_errors),
            fit.covariance,
            tuple!(fit.r_squared, fit.residual_deviation, fit.rank, fit.degrees_of_freedom),
            Value::kept(fit.report),
        ))
    })
}
