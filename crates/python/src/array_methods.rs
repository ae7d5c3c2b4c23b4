//! What the package can do with an array: take it in, copy it, and hand it over.

use std::sync::Arc;

use ferrolve::{Device, Matrix, MatrixRef, Result, Scalar};
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyDict};

use crate::array::Array;
use crate::dlpack::{self, Layout};
use crate::exception::{Raised, invalid};
use crate::place::Place;
use crate::scalar::with_scalar;
use crate::streams;
use crate::value::Value;

/// GPU memory that a framework has taken. Nobody tells us which streams use it, so it is freed once all are idle.
struct HandedOver(Array);

impl Drop for HandedOver {
    fn drop(&mut self) {
        // A GPU that fails here has stopped running kernels.
        let _ = self.0.layout.gpu.map(streams::wait_for_all);
    }
}

#[pymethods]
impl Array {
    #[new]
    fn borrow(capsule: Bound<'_, PyCapsule>, place: Option<&Place>) -> Raised<Self> {
        let (mut layout, is_writable) = dlpack::read(&capsule)?;
        if layout.gpu.is_some() != place.and_then(Place::gpu).is_some() {
            return Err(invalid("the array is not on the device that its framework names").into());
        }
        // Managed memory does not say which GPU it belongs to.
        layout.gpu = place.and_then(Place::gpu);
        Ok(Self { layout, is_writable, memory: Arc::new(capsule.unbind()), place: place.cloned() })
    }

    /// A column-major matrix to be overwritten, for a framework whose own arrays are immutable.
    #[staticmethod]
    fn blank(py: Python<'_>, place: &Place, rows: usize, cols: usize, dtype: &str) -> Raised {
        fn blank<T: Scalar>(device: &Device, rows: usize, cols: usize) -> Result<Value> {
            if device.stream().is_none() {
                return Matrix::<T>::zeros(rows, cols).map(Value::from);
            }
            let zero = device.upload(&[T::default()])?;
            // SAFETY: every entry is that one zero, which is freed in stream order after the copy.
            let zeros =
                unsafe { MatrixRef::from_device_ptr(device, zero.view().as_ptr(), (rows, cols), (0, 0)) }?;
            device.upload(zeros).map(Value::from)
        }
        let dtype = crate::options::dtype_named(dtype)?;
        place.run(py, &[], &mut |device| with_scalar!(dtype, T => blank::<T>(device, rows, cols)))
    }

    #[getter]
    fn address(&self) -> usize {
        self.layout.address
    }

    #[getter]
    fn shape(&self) -> (usize, usize) {
        self.layout.shape
    }

    #[getter(dtype)]
    fn dtype_name(&self) -> &'static str {
        self.layout.element.name()
    }

    #[getter]
    fn nbytes(&self) -> usize {
        self.layout.shape.0 * self.layout.shape.1 * self.layout.element.bytes()
    }

    #[getter]
    fn on_gpu(&self) -> bool {
        self.place.is_some()
    }

    #[getter]
    fn is_column_major(&self) -> bool {
        self.layout.shape.1 <= 1 || self.layout.strides.0 == 1 && self.layout.shape.0 > 1
    }

    fn transposed(&self) -> Self {
        let Layout { shape: (rows, cols), strides: (down, across), .. } = self.layout;
        Self {
            layout: Layout { shape: (cols, rows), strides: (across, down), ..self.layout },
            ..self.clone()
        }
    }

    fn copy_into(&self, py: Python<'_>, to: &Self) -> Raised {
        let place = self.place.as_ref().or(to.place.as_ref()).cloned().unwrap_or_else(Place::cpu);
        place.run(py, &[to], &mut |device| {
            if !self.layout.is_empty() {
                with_scalar!(self.dtype()?, T => to.view_mut::<T>(device)?.copy_from(self.view::<T>(device)?))?;
            }
            Ok(Value::None)
        })
    }

    /// The same result, for a framework to keep and use at `place`. Its capsule needs no more ordering.
    fn hand_over(&self, py: Python<'_>, place: &Place) -> Raised<Self> {
        if let Some(home) = &self.place {
            py.detach(|| home.precede(place))?;
        }
        // The package waits for such a framework to copy the result.
        if place.is_awaited() {
            return Ok(self.clone());
        }
        Ok(Self { memory: Arc::new(HandedOver(self.clone())), ..self.clone() })
    }

    #[pyo3(signature = (*, max_version = None, **_request))]
    fn __dlpack__<'py>(
        &self,
        py: Python<'py>,
        max_version: Option<(u32, u32)>,
        _request: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        dlpack::write(
            py,
            &self.layout,
            self.memory.clone(),
            max_version.is_some_and(|version| version.0 >= 1),
        )
    }

    fn __dlpack_device__(&self) -> (u32, i32) {
        self.layout.device()
    }
}
