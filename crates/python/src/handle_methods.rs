//! What the package can ask of a handle.

use std::path::PathBuf;

use ferrolve::c64;
use pyo3::prelude::*;
use pyo3::types::PyComplex;

use crate::array::Array;
use crate::exception::{Raised, invalid};
use crate::handle::Handle;
use crate::operand::{Operand, Update};
use crate::place::Place;
use crate::sparse_matrix::Sparse;
use crate::value::Value;

#[pymethods]
impl Handle {
    #[getter]
    fn place(&self) -> Place {
        self.home.clone()
    }

    #[pyo3(signature = (name, column = None))]
    fn query(&self, py: Python<'_>, name: &str, column: Option<usize>) -> Raised {
        self.home.run(py, &[], &mut |_| match column {
            Some(column) => self.kept.query_column(name, column),
            None => self.kept.query(name),
        })
    }

    #[pyo3(signature = (name, x, item = None))]
    fn apply(&self, py: Python<'_>, name: &str, x: &Array, item: Option<usize>) -> Raised {
        self.home.run(py, &[x], &mut |device| match item {
            Some(item) => self.kept.apply_item(name, item, Operand(x, device)),
            None => self.kept.apply(name, Operand(x, device)),
        })
    }

    fn write(&self, py: Python<'_>, x: &Array, y: &Array) -> Raised {
        self.home.run(py, &[x, y], &mut |device| {
            self.kept.write(Operand(x, device), Operand(y, device)).map(|()| Value::None)
        })
    }

    fn accumulate(
        &self,
        alpha: &Bound<'_, PyComplex>,
        x: &Array,
        beta: &Bound<'_, PyComplex>,
        y: &Array,
    ) -> Raised {
        if x.overlaps(y) {
            return Err(invalid("apply: out shares memory with x").into());
        }
        let (py, [alpha, beta]) = (alpha.py(), [alpha, beta].map(|z| c64::new(z.real(), z.imag())));
        self.home.run_once(py, &[x, y], &mut |device| {
            self.kept.accumulate(alpha, Operand(x, device), beta, Operand(y, device)).map(|()| Value::None)
        })
    }

    fn update(&mut self, py: Python<'_>, a: &Sparse) -> Raised {
        self.home.run(py, &[], &mut |_| self.kept.update(Update::Matrix(a)))
    }

    fn update_values(&mut self, py: Python<'_>, values: &Array) -> Raised {
        self.home.run(py, &[values], &mut |device| self.kept.update(Update::Values(Operand(values, device))))
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> Raised {
        self.home.run(py, &[], &mut |_| self.kept.save(&path).map(|()| Value::None))
    }
}
