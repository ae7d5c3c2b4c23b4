//! A sparse matrix that a framework has given us.

use std::any::Any;
use std::slice;

use ferrolve::sparse::SparseIndex;
use ferrolve::{Device, Dtype, Result, Scalar, SparseMatrix};
use pyo3::prelude::*;

use crate::array::Array;
use crate::dlpack::Element;
use crate::exception::{Raised, invalid};
use crate::place::Place;
use crate::scalar::with_scalar;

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
