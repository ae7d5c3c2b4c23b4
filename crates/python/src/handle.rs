//! What stays in Rust between calls, such as a factor or an operator, with the place that it belongs to.

use std::any::Any;

use ferrolve::Result;
use pyo3::prelude::*;

use crate::array::Array;
use crate::exception::Raised;
use crate::place::Place;
use crate::value::Kept;

/// All work with it runs on the stream that it was made on, joined with those of the operands.
#[pyclass(module = "ferrolve._native")]
pub struct Handle {
    // These drop in order: a factor may borrow the array, and is freed on the place's stream.
    pub kept: Box<dyn Kept>,
    overwritten: Option<Array>,
    pub home: Place,
}

impl Handle {
    pub fn new(kept: Box<dyn Kept>, place: &Place) -> Result<Self> {
        let home = match place.device.is_auto().then(|| kept.device()).flatten() {
            Some(chosen) => Place::named(&chosen)?,
            None => place.clone(),
        };
        Ok(Self { kept, overwritten: None, home })
    }

    /// Has the handle of a factor keep the array that it was made in.
    pub fn keep(py: Python<'_>, handle: Py<PyAny>, overwritten: &Array) -> Raised {
        handle.bind(py).cast::<Self>().map_err(PyErr::from)?.borrow_mut().overwritten =
            Some(overwritten.clone());
        Ok(handle)
    }

    pub fn downcast<K: Kept>(&self) -> Option<&K> {
        (&*self.kept as &dyn Any).downcast_ref()
    }
}
