//! A matrix on its way between Ferrolve and a framework, in either direction.

use std::any::Any;
use std::ptr;
use std::sync::Arc;

use ferrolve::{Device, Dtype, Matrix, MatrixMut, MatrixRef, Result, Scalar};
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyDict};

use crate::dlpack::{self, Element, Layout};
use crate::exception::{Raised, invalid};
use crate::place::Place;
use crate::value::Value;
use crate::{streams, with_scalar};

/// What keeps an array's memory: a framework's capsule, or a result of ours.
type Memory = Arc<dyn Any + Send + Sync>;

/// A vector or a matrix. If it is on a GPU, all work on it is ordered on the stream of its place.
#[pyclass(frozen, module = "ferrolve._native")]
#[derive(Clone)]
pub struct Array {
    pub layout: Layout,
    is_writable: bool,
    // Memory is freed on its stream, so it has to drop before the place does.
    memory: Memory,
    place: Option<Place>,
}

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

impl Array {
    /// A result, which gets its place from [`at`](Self::at) if it is on a GPU.
    pub fn of_matrix<T: Scalar>(mut matrix: Matrix<T>) -> Self {
        let (address, view) = (matrix.view_mut().as_mut_ptr().expose_provenance(), matrix.view());
        let (shape, strides) = ((view.rows(), view.cols()), view.strides());
        let gpu = (!view.is_on_host()).then_some(0);
        let layout = Layout { address, shape, strides, element: Element::Scalar(T::DTYPE), gpu };
        Self { layout, is_writable: true, memory: Arc::new(matrix), place: None }
    }

    pub fn of_indices(mut indices: Vec<i64>) -> Self {
        let (address, rows) = (indices.as_mut_ptr().expose_provenance(), indices.len());
        let layout = Layout {
            address,
            shape: (rows, 1),
            strides: (1, rows as isize),
            element: Element::I64,
            gpu: None,
        };
        Self { layout, is_writable: true, memory: Arc::new(indices), place: None }
    }

    /// The result of work at this place.
    pub fn at(mut self, place: &Place) -> Self {
        if self.layout.gpu.is_some() {
            // Only the first GPU is ever chosen by `auto`.
            let place = match place.gpu() {
                Some(_) => place.clone(),
                None => Place::named("cuda").expect("a GPU that holds a result is open"),
            };
            (self.layout.gpu, self.place) = (place.gpu(), Some(place.clone()));
            self.memory = Arc::new((self.memory, place));
        }
        self
    }

    pub fn place(&self) -> Option<&Place> {
        self.place.as_ref()
    }

    pub fn dtype(&self) -> Result<Dtype> {
        match self.layout.element {
            Element::Scalar(dtype) => Ok(dtype),
            other => Err(invalid(format!("an array of {} is no matrix to compute with", other.name()))),
        }
    }

    /// Whether it is writable, and no two entries share their memory.
    pub fn can_be_overwritten(&self) -> bool {
        let Layout { shape: (rows, cols), strides: (down, across), .. } = self.layout;
        let (down, across) = (down.unsigned_abs(), across.unsigned_abs());
        self.is_writable && (down > 0 && across >= down * rows || across > 0 && down >= across * cols)
    }

    /// The address of entry (0, 0), if the entries are of type `E`.
    pub fn origin<E>(&self, element: Element) -> Result<*mut E> {
        let origin = ptr::with_exposed_provenance_mut::<E>(self.layout.address);
        if self.layout.element != element || !origin.is_aligned() {
            let (needed, found) = (element.name(), self.layout.element.name());
            return Err(invalid(format!("an aligned array of {needed} is needed, but this one has {found}")));
        }
        Ok(origin)
    }

    /// The entries, for work on `device` that is [joined](Place::joined) with this array.
    pub fn view<T: Scalar>(&self, device: &Device) -> Result<MatrixRef<'_, T>> {
        let (origin, Layout { shape, strides, .. }) = (self.origin(Element::Scalar(T::DTYPE))?, self.layout);
        // SAFETY: `memory` keeps the entries that the layout describes, and the join orders the stream with their owner's.
        // As with NumPy's own routines, it is for the user not to write to an array while another thread passes it.
        unsafe {
            match self.place {
                Some(_) => MatrixRef::from_device_ptr(device, origin, shape, strides),
                None => {
                    Ok(faer::MatRef::from_raw_parts(origin, shape.0, shape.1, strides.0, strides.1).into())
                }
            }
        }
    }

    /// The same, to overwrite.
    pub fn view_mut<T: Scalar>(&self, device: &Device) -> Result<MatrixMut<'_, T>> {
        // SAFETY: the view borrows this array.
        unsafe { self.view_for_good(device) }
    }

    /// The same, for a factor to be kept in.
    ///
    /// # Safety
    /// A clone of this array must outlive the view.
    pub unsafe fn view_for_good<T: Scalar>(&self, device: &Device) -> Result<MatrixMut<'static, T>> {
        let (origin, Layout { shape, strides, .. }) = (self.origin(Element::Scalar(T::DTYPE))?, self.layout);
        if !self.can_be_overwritten() {
            return Err(invalid("the array is read-only, or overlaps itself"));
        }
        // SAFETY: as in `view`. The entries are distinct, and the package passes for writing only an array that it has
        // just made, or one that the user gave up.
        unsafe {
            match self.place {
                Some(_) => MatrixMut::from_device_ptr(device, origin, shape, strides),
                None => {
                    Ok(faer::MatMut::from_raw_parts_mut(origin, shape.0, shape.1, strides.0, strides.1)
                        .into())
                }
            }
        }
    }

    /// Whether the spans of memory that the two lie in meet.
    pub fn overlaps(&self, other: &Self) -> bool {
        let span = |Layout { address, shape, strides, element, .. }: Layout| {
            let bytes = element.bytes() as isize;
            let reach =
                [(shape.0, strides.0), (shape.1, strides.1)].map(|(n, step)| (n as isize - 1) * step * bytes);
            let end =
                |pick: fn(isize, isize) -> isize| address as isize + pick(reach[0], 0) + pick(reach[1], 0);
            end(isize::min)..end(isize::max) + bytes
        };
        let (ours, theirs) = (span(self.layout), span(other.layout));
        !self.layout.is_empty()
            && !other.layout.is_empty()
            && ours.start < theirs.end
            && theirs.start < ours.end
    }
}
