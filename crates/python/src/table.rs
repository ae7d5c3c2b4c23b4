//! Tables of observations, whose columns have names.

use std::path::PathBuf;

use ferrolve::{Scalar, c64, io};
use pyo3::prelude::*;

use crate::exception::Raised;
use crate::options::dtype_named;
use crate::place::Place;
use crate::scalar::with_scalar;
use crate::value::Value;

/// The package checks the numbers of rows and columns that it passes.
#[pyclass(frozen, module = "ferrolve._native")]
pub struct Table(io::Table);

#[pymethods]
impl Table {
    #[new]
    fn open(py: Python<'_>, path: PathBuf) -> Raised<Self> {
        Ok(Self(py.detach(|| io::Table::open(path))?))
    }

    #[getter]
    fn rows(&self) -> usize {
        self.0.rows()
    }

    #[getter]
    fn names(&self) -> Vec<Option<&str>> {
        (0..self.0.cols()).map(|col| self.0.name(col)).collect()
    }

    #[getter]
    fn warnings(&self) -> Vec<String> {
        self.0.warnings().to_vec()
    }

    fn position(&self, name: &str) -> Raised<usize> {
        Ok(self.0.position(name)?)
    }

    fn is_numeric(&self, py: Python<'_>, col: usize) -> bool {
        py.detach(|| self.0.is_numeric(col))
    }

    fn line(&self, row: usize) -> Option<usize> {
        self.0.line(row)
    }

    fn column(&self, py: Python<'_>, col: usize, dtype: &str, has_gaps: bool) -> Raised {
        let dtype = dtype_named(dtype)?;
        Place::cpu().run(py, &[], &mut |_| {
            with_scalar!(dtype, T => Ok(Value::column(if has_gaps {
                let gap = T::from_c64(c64::new(f64::NAN, 0.0));
                self.0.column_with_gaps(col)?.into_iter().map(|cell| cell.unwrap_or(gap)).collect()
            } else {
                self.0.column::<T>(col)?
            })))
        })
    }
}
