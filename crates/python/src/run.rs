//! Running work without the GIL, and giving its result to Python.

use ferrolve::{Device, ErrorKind, Result};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyComplex, PyDict, PyTuple};

use crate::array::Array;
use crate::exception::{Raised, exception};
use crate::handle::Handle;
use crate::place::Place;
use crate::value::Value;

impl Place {
    /// Does work that cannot be repeated, and gives its result to Python.
    pub fn run_once(
        &self,
        py: Python<'_>,
        operands: &[&Array],
        work: &mut (dyn FnMut(&Device) -> Result<Value> + Send),
    ) -> Raised {
        py.detach(|| self.joined(operands, || work(&self.device)))?.into_python(py, self)
    }

    /// The same, but if the GPU is full, the frameworks hand back their cached memory and the work starts again.
    pub fn run(
        &self,
        py: Python<'_>,
        operands: &[&Array],
        work: &mut (dyn FnMut(&Device) -> Result<Value> + Send),
    ) -> Raised {
        match py.detach(|| self.joined(operands, || work(&self.device))) {
            Err(error) if error.kind() == ErrorKind::OutOfMemory && self.gpu().is_some() => {
                py.import("ferrolve._sites")?.call_method1("empty_caches", (self.gpu(),))?;
                self.run_once(py, operands, work)
            }
            outcome => outcome?.into_python(py, self),
        }
    }
}

impl Value {
    /// The object for a result of work at `place`.
    fn into_python(self, py: Python<'_>, place: &Place) -> Raised {
        Ok(match self {
            Self::None => py.None(),
            Self::Bool(value) => value.into_py_any(py)?,
            Self::Int(value) => value.into_py_any(py)?,
            Self::Real(value) => value.into_py_any(py)?,
            Self::Complex(value) => PyComplex::from_doubles(py, value.re, value.im).into_py_any(py)?,
            Self::Text(text) => text.into_py_any(py)?,
            Self::Array(array) => array.at(place).into_py_any(py)?,
            Self::Tuple(items) => {
                let items: Raised<Vec<_>> =
                    items.into_iter().map(|item| item.into_python(py, place)).collect();
                PyTuple::new(py, items?)?.into_py_any(py)?
            }
            Self::Record(class, fields) => {
                let arguments = PyDict::new(py);
                for (name, value) in fields {
                    arguments.set_item(name, value.into_python(py, place)?)?;
                }
                py.import("ferrolve._reports")?.call_method(class, (), Some(&arguments))?.unbind()
            }
            Self::Error(error) => exception(py, &error)?.unbind(),
            Self::Kept(kept) => Handle::new(kept, place)?.into_py_any(py)?,
        })
    }
}
