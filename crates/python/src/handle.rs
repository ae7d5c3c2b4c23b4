//! What stays in Rust between calls, such as a factor or an operator, with the place that it belongs to.

use std::any::Any;
use std::path::{Path, PathBuf};

use ferrolve::{Device, Error, MatrixMut, MatrixRef, Result, Scalar, c64};
use pyo3::prelude::*;
use pyo3::types::PyComplex;

use crate::array::Array;
use crate::exception::{Raised, invalid};
use crate::place::Place;
use crate::sparse::Sparse;
use crate::value::Value;

/// An array, and the device whose work is joined with it.
#[derive(Clone, Copy)]
pub struct Operand<'a>(pub &'a Array, pub &'a Device);

impl<'a> Operand<'a> {
    pub fn view<T: Scalar>(self) -> Result<MatrixRef<'a, T>> {
        self.0.view(self.1)
    }

    pub fn view_mut<T: Scalar>(self) -> Result<MatrixMut<'a, T>> {
        self.0.view_mut(self.1)
    }

    /// Overwrites it with a copy of `other`, and gives that to be changed further.
    pub fn holding<T: Scalar>(self, other: Self) -> Result<MatrixMut<'a, T>> {
        let mut copy = self.view_mut()?;
        copy.copy_from(other.view()?).map(|()| copy)
    }
}

/// New values for an analyzed pattern.
#[derive(Clone, Copy)]
pub enum Update<'a> {
    Matrix(&'a Sparse),
    Values(Operand<'a>),
}

pub fn unknown(name: &str) -> Error {
    invalid(format!("{name} is not available for this kind of matrix"))
}

/// One face for all of them, whatever their scalar type. Names are those of the Rust methods.
pub trait Kept: Any + Send + Sync {
    /// The name of the device that it is on, if it is one that operands can be brought to.
    fn device(&self) -> Option<String> {
        None
    }

    /// A method that takes nothing.
    fn query(&self, name: &str) -> Result<Value>;

    /// One that takes the number of a right-hand side, or of an item.
    fn query_column(&self, name: &str, _column: usize) -> Result<Value> {
        Err(unknown(name))
    }

    /// One that takes a matrix.
    fn apply(&self, name: &str, _x: Operand<'_>) -> Result<Value> {
        Err(unknown(name))
    }

    /// The same for one item of a batch.
    fn apply_item(&self, name: &str, _item: usize, _x: Operand<'_>) -> Result<Value> {
        Err(unknown(name))
    }

    /// Its main map, into memory of the caller's: y = A⁻¹ x for a factor, and y = A x for an operator.
    fn write(&self, _x: Operand<'_>, _y: Operand<'_>) -> Result<()> {
        Err(unknown("writing a result in place"))
    }

    /// y = α A x + β y.
    fn accumulate(&self, _alpha: c64, _x: Operand<'_>, _beta: c64, _y: Operand<'_>) -> Result<()> {
        Err(unknown("a scaled product"))
    }

    fn update(&mut self, _update: Update<'_>) -> Result<Value> {
        Err(unknown("refactor"))
    }

    fn save(&self, _path: &Path) -> Result<()> {
        Err(unknown("save"))
    }
}

/// All work with it runs on the stream that it was made on, joined with those of the operands.
#[pyclass(module = "ferrolve._native")]
pub struct Handle {
    // These drop in order: a factor may borrow the array, and is freed on the place's stream.
    kept: Box<dyn Kept>,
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
