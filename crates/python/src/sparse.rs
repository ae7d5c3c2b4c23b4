//! Sparse matrices, and the one-shot calls on them.

use std::any::Any;
use std::slice;
use std::sync::Arc;

use ferrolve::sparse::{EigenpairOptions, SparseIndex, SparseLeastSquaresOptions, SparseSolveOptions};
use ferrolve::{Device, Dtype, Result, Scalar, SparseMatrix, c64};
use pyo3::prelude::*;
use pyo3::types::PyComplex;

use crate::array::Array;
use crate::dense::numbers;
use crate::dlpack::Element;
use crate::exception::{Raised, invalid};
use crate::options::{Builder, Keywords};
use crate::place::Place;
use crate::value::{Value, tuple};
use crate::watch::Watch;
use crate::with_scalar;

/// A [`SparseMatrix`] of any scalar type.
#[pyclass(frozen, module = "ferrolve._native")]
pub struct Sparse {
    matrix: Box<dyn Any + Send + Sync>,
    pub dtype: Dtype,
}

fn from_csr<T: Scalar, I: SparseIndex>(
    device: &Device,
    shape: (usize, usize),
    [offsets, columns, values]: [&Array; 3],
    index: Element,
) -> Result<SparseMatrix<T>> {
    let nnz = values.layout.shape.0;
    let fits = |array: &Array, length| {
        array.layout.shape == (length, 1)
            && array.layout.strides.0 == 1
            && array.layout.gpu == values.layout.gpu
    };
    if !(fits(offsets, shape.0.saturating_add(1)) && fits(columns, nnz) && fits(values, nnz)) {
        return Err(invalid("the sparse matrix's arrays do not fit its shape, or each other"));
    }
    let (on_host, offsets, columns) =
        (values.place().is_none(), offsets.origin::<I>(index)?, columns.origin::<I>(index)?);
    let values = values.origin::<T>(Element::Scalar(T::DTYPE))?;
    // SAFETY: the arrays are contiguous, of these types and lengths, in one memory, and joined with the device's stream.
    unsafe {
        if on_host {
            let (offsets, columns) =
                (slice::from_raw_parts(offsets, shape.0 + 1), slice::from_raw_parts(columns, nnz));
            SparseMatrix::from_csr(shape, offsets, columns, slice::from_raw_parts(values, nnz))
        } else {
            SparseMatrix::from_device_csr(device, shape, nnz, offsets, columns, values)
        }
    }
}

#[pymethods]
impl Sparse {
    #[new]
    fn new(
        py: Python<'_>,
        shape: (usize, usize),
        offsets: &Array,
        columns: &Array,
        values: &Array,
    ) -> Raised<Self> {
        let (arrays, dtype) = ([offsets, columns, values], values.dtype()?);
        let place = values.place().cloned().unwrap_or_else(Place::cpu);
        let copy = || -> Result<Box<dyn Any + Send + Sync>> {
            with_scalar!(dtype, T => Ok(Box::new(match columns.layout.element {
                Element::I32 => from_csr::<T, i32>(&place.device, shape, arrays, Element::I32),
                _ => from_csr::<T, i64>(&place.device, shape, arrays, Element::I64),
            }?)))
        };
        Ok(Self { matrix: py.detach(|| place.joined(&arrays, copy))?, dtype })
    }

    fn conjugated(&self, py: Python<'_>) -> Raised<Self> {
        fn conjugated<T: Scalar>(a: &SparseMatrix<T>) -> Box<dyn Any + Send + Sync> {
            let mut copy = a.clone();
            copy.values_mut().iter_mut().for_each(|value| *value = value.conjugate());
            Box::new(copy)
        }
        let matrix = py.detach(|| with_scalar!(self.dtype, T => self.typed::<T>().map(conjugated)))?;
        Ok(Self { matrix, dtype: self.dtype })
    }
}

impl Sparse {
    pub fn typed<T: Scalar>(&self) -> Result<&SparseMatrix<T>> {
        let other = || invalid(format!("the sparse matrix is of {}, but {} is needed", self.dtype, T::DTYPE));
        self.matrix.downcast_ref().ok_or_else(other)
    }
}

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
