//! A matrix on its way between Ferrolve and a framework, in either direction.

use std::any::Any;
use std::ptr;
use std::sync::Arc;

use ferrolve::{Device, Dtype, Matrix, MatrixMut, MatrixRef, Result, Scalar};
use pyo3::prelude::*;

use crate::dlpack::{Element, Layout};
use crate::exception::invalid;
use crate::place::Place;

/// What keeps an array's memory: a framework's capsule, or a result of ours.
type Memory = Arc<dyn Any + Send + Sync>;

/// A vector or a matrix. If it is on a GPU, all work on it is ordered on the stream of its place.
#[pyclass(frozen, module = "ferrolve._native")]
#[derive(Clone)]
pub struct Array {
    pub layout: Layout,
    pub is_writable: bool,
    // Memory is freed on its stream, so it has to drop before the place does.
    pub memory: Memory,
    pub place: Option<Place>,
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
