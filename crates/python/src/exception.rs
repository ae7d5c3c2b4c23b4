//! Errors of either language, as Python exceptions.

use ferrolve::{Error, ErrorKind, Result};
use pyo3::prelude::*;

/// The result of a call from Python.
pub type Raised<T = Py<PyAny>> = Result<T, Exception>;

/// An exception, which an error of either language converts to.
pub struct Exception(PyErr);

pub fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidArgument, message)
}

pub fn exception<'py>(py: Python<'py>, error: &Error) -> PyResult<Bound<'py, PyAny>> {
    let description = (format!("{:?}", error.kind()), error.to_string(), error.pivot());
    py.import("ferrolve._errors")?.call_method1("from_native", description)
}

impl From<Error> for Exception {
    fn from(error: Error) -> Self {
        Self(Python::attach(|py| exception(py, &error).map_or_else(|failure| failure, PyErr::from_value)))
    }
}

impl From<PyErr> for Exception {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<Exception> for PyErr {
    fn from(exception: Exception) -> Self {
        exception.0
    }
}
