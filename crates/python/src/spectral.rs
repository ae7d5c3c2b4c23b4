//! Eigenvalues and the SVD of dense matrices.

use ferrolve::{EighOptions, JacobiOptions, SvdOptions};
use pyo3::prelude::*;

use crate::array::Array;
use crate::exception::Raised;
use crate::options::{Builder, Keywords};
use crate::place::Place;
use crate::scalar::with_scalar;
use crate::value::{Value, tuple};

fn eigh_options(keywords: Option<&Keywords<'_>>) -> Raised<EighOptions> {
    let jacobi = Builder::new(keywords)
        .value("tol", JacobiOptions::tolerance)?
        .value("max_sweeps", JacobiOptions::max_sweeps)?
        .options;
    Ok(Builder::new(keywords)
        .triangle(EighOptions::triangle)?
        .flag("check", EighOptions::checked)?
        .flag("values_only", EighOptions::values_only)?
        .value("subset_by_index", |options, (first, last): (usize, usize)| {
            options.indices(first..last.saturating_add(1))
        })?
        .value("subset_by_value", |options, (low, high)| options.interval(low, high))?
        .flag("jacobi", |options| options.jacobi(jacobi))?
        .options)
}

#[pyfunction(signature = (place, a, b, **keywords))]
pub fn eigh(
    py: Python<'_>,
    place: &Place,
    a: &Array,
    b: Option<&Array>,
    keywords: Option<&Keywords<'_>>,
) -> Raised {
    let options = &eigh_options(keywords)?;
    place.run(py, &[a, b.unwrap_or(a)], &mut |device| {
        with_scalar!(a.dtype()?, T => {
            let found = match b {
                Some(b) => device.eigh_generalized(a.view::<T>(device)?, b.view(device)?, options),
                None => device.eigh_with(a.view(device)?, options),
            }?;
            Ok(tuple!(Value::column(found.values), found.vectors, Value::kept(found.report), found.convergence))
        })
    })
}

#[pyfunction(signature = (place, a, **keywords))]
pub fn eigh_batch(py: Python<'_>, place: &Place, a: &Array, keywords: Option<&Keywords<'_>>) -> Raised {
    let options = &eigh_options(keywords)?;
    place.run(py, &[a], &mut |device| {
        with_scalar!(a.dtype()?, T => {
            let found = device.eigh_batch_with(a.view::<T>(device)?, options)?;
            Ok(tuple!(found.values, found.vectors, Value::kept(found.report), Value::failures(found.failures)))
        })
    })
}

#[pyfunction(signature = (place, a, **keywords))]
pub fn svd(py: Python<'_>, place: &Place, a: &Array, keywords: Option<&Keywords<'_>>) -> Raised {
    let options = &Builder::new(keywords)
        .flag("full_matrices", SvdOptions::full)?
        .flag("values_only", SvdOptions::values_only)?
        .flag("check", SvdOptions::checked)?
        .options;
    place.run(py, &[a], &mut |device| {
        with_scalar!(a.dtype()?, T => {
            let found = device.svd_with(a.view::<T>(device)?, options)?;
            Ok(tuple!(found.u, Value::column(found.values), found.vt, Value::kept(found.report)))
        })
    })
}
