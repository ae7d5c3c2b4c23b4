//! The one-shot calls on sparse matrices.

use std::sync::Arc;

use ferrolve::sparse::{EigenpairOptions, SparseLeastSquaresOptions, SparseSolveOptions};
use ferrolve::{Scalar, c64};
use pyo3::prelude::*;
use pyo3::types::PyComplex;

use crate::array::Array;
use crate::dense::numbers;
use crate::exception::Raised;
use crate::options::{Builder, Keywords};
use crate::place::Place;
use crate::scalar::with_scalar;
use crate::sparse_matrix::Sparse;
use crate::value::{Value, tuple};
use crate::watch::Watch;

#[pyfunction(signature = (place, a, b, callback, **keywords))]
pub fn sparse_solve(
    py: Python<'_>,
    place: &Place,
    a: &Sparse,
    b: &Array,
    callback: Option<Py<PyAny>>,
    keywords: Option<&Keywords<'_>>,
) -> Raised {
    let watch = Arc::new(Watch::new(callback));
    let observer = Arc::clone(&watch);
    let options = &Builder::new(keywords)
        .choice("method", SparseSolveOptions::method)?
        .choice("ordering", SparseSolveOptions::ordering)?
        .triangle(SparseSolveOptions::triangle)?
        .flag("condition", SparseSolveOptions::condition)?
        .value("rtol", SparseSolveOptions::tolerance)?
        .value("maxiter", SparseSolveOptions::max_iterations)?
        .value("restart", SparseSolveOptions::restart)?
        .choice("preconditioner", SparseSolveOptions::preconditioner)?
        .options
        .callback(move |progress| observer.observe(progress));
    let outcome = place.run(py, &[b], &mut |device| {
        with_scalar!(a.dtype, T => device.sparse_solve_with(a.typed::<T>()?, b.view(device)?, options).map(Value::from))
    });
    watch.finish(py, outcome)
}

#[pyfunction(signature = (place, a, b, weights, **keywords))]
pub fn sparse_least_squares(
    py: Python<'_>,
    place: &Place,
    a: &Sparse,
    b: &Array,
    weights: Option<&Array>,
    keywords: Option<&Keywords<'_>>,
) -> Raised {
    let options = Builder::new(keywords)
        .choice("ordering", SparseLeastSquaresOptions::ordering)?
        .value("rank_tolerance", SparseLeastSquaresOptions::rank_tolerance)?
        .options;
    place.run(py, &[b, weights.unwrap_or(b)], &mut |device| {
        let weights = numbers(weights, device)?;
        let options = weights.iter().fold(options.clone(), |options, weights| options.weights(weights));
        with_scalar!(a.dtype, T => {
            let solved = device.sparse_least_squares_with(a.typed::<T>()?, b.view(device)?, &options)?;
            let norms = Value::column(solved.residual_norms);
            Ok(tuple!(solved.x, norms, solved.rank, solved.degrees_of_freedom, Value::kept(solved.report)))
        })
    })
}

#[pyfunction(signature = (place, a, shift, **keywords))]
pub fn eigenpair_near(
    place: &Place,
    a: &Sparse,
    shift: &Bound<'_, PyComplex>,
    keywords: Option<&Keywords<'_>>,
) -> Raised {
    let options = &Builder::new(keywords)
        .value("tol", EigenpairOptions::tolerance)?
        .value("maxiter", EigenpairOptions::max_iterations)?
        .choice("ordering", EigenpairOptions::ordering)?
        .options;
    let (py, shift) = (shift.py(), c64::new(shift.real(), shift.imag()));
    place.run(py, &[], &mut |device| {
        with_scalar!(a.dtype, T => {
            let pair = device.eigenpair_near_with(a.typed()?, T::from_c64(shift), options)?;
            let (value, vector) = (Value::scalar(pair.value), Value::column(pair.vector));
            Ok(tuple!(value, vector, pair.iterations, Value::kept(pair.report)))
        })
    })
}
