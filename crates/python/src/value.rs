//! Results: made without the GIL, and then turned into Python objects.

use ferrolve::{Determinant, Error, Matrix, Order, Scalar, SparseMatrix, c64};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyComplex, PyDict, PyTuple};

use crate::array::Array;
use crate::exception::{Raised, exception};
use crate::handle::{Handle, Kept};
use crate::place::Place;

/// Anything that work gives back.
pub enum Value {
    None,
    Bool(bool),
    Int(u64),
    Real(f64),
    Complex(c64),
    Text(String),
    Array(Box<Array>),
    Tuple(Vec<Value>),
    /// The name of a class in `ferrolve._reports`, and its fields.
    Record(&'static str, Vec<(&'static str, Value)>),
    /// An exception that is not raised.
    Error(Error),
    Kept(Box<dyn Kept>),
}

/// A [`Value::Tuple`] of anything that converts.
macro_rules! tuple {
    ($($item:expr),+ $(,)?) => { $crate::value::Value::Tuple(vec![$($item.into()),+]) };
}

/// A [`Value::Record`], likewise.
macro_rules! record {
    ($class:ident { $($field:ident: $value:expr),+ $(,)? }) => {
        $crate::value::Value::Record(stringify!($class), vec![$((stringify!($field), $value.into())),+])
    };
}

pub(crate) use {record, tuple};

impl Value {
    pub fn text(value: impl ToString) -> Self {
        Self::Text(value.to_string())
    }

    pub fn kept(kept: impl Kept) -> Self {
        Self::Kept(Box::new(kept))
    }

    pub fn each(items: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        Self::Tuple(items.into_iter().map(Into::into).collect())
    }

    pub fn scalar<T: Scalar>(value: T) -> Self {
        if T::DTYPE.is_complex() { Self::Complex(value.to_c64()) } else { Self::Real(value.to_c64().re) }
    }

    pub fn column<T: Scalar>(values: Vec<T>) -> Self {
        let rows = values.len();
        Matrix::from_vec(values, rows, 1, Order::ColumnMajor)
            .expect("a column has as many rows as values")
            .into()
    }

    pub fn indices(indices: &[usize]) -> Self {
        indices.iter().map(|&index| index as i64).collect::<Vec<_>>().into()
    }

    /// The items of a batch that failed, each with its error.
    pub fn failures(failures: Vec<(usize, Error)>) -> Self {
        Self::each(failures.into_iter().map(|(item, error)| tuple!(item, error)))
    }

    /// The object for a result of work at `place`.
    pub fn into_python(self, py: Python<'_>, place: &Place) -> Raised {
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

macro_rules! conversions {
    ($($type:ty: $value:ident => $converted:expr,)+) => {$(
        impl From<$type> for Value {
            fn from($value: $type) -> Self {
                $converted
            }
        }
    )+};
}

conversions! {
    bool: value => Self::Bool(value),
    u32: value => Self::Int(value.into()),
    u64: value => Self::Int(value),
    usize: value => Self::Int(value as u64),
    f64: value => Self::Real(value),
    String: text => Self::Text(text),
    &String: text => Self::text(text),
    &str: text => Self::text(text),
    &std::path::Path: path => Self::text(path.display()),
    std::time::Duration: time => Self::Real(time.as_secs_f64()),
    Vec<i64>: indices => Self::Array(Box::new(Array::of_indices(indices))),
    Error: error => Self::Error(error),
    (u32, u32): version => tuple!(version.0, version.1),
}

impl<V: Into<Value>> From<Option<V>> for Value {
    fn from(value: Option<V>) -> Self {
        value.map_or(Self::None, Into::into)
    }
}

impl<T: Scalar> From<Matrix<T>> for Value {
    fn from(matrix: Matrix<T>) -> Self {
        Self::Array(Box::new(Array::of_matrix(matrix)))
    }
}

/// The sign, and the logarithm of the magnitude.
impl<T: Scalar> From<Determinant<T>> for Value {
    fn from(determinant: Determinant<T>) -> Self {
        tuple!(Self::scalar(determinant.sign), determinant.log_magnitude)
    }
}

/// The values, columns, row offsets and shape.
impl<T: Scalar> From<SparseMatrix<T>> for Value {
    fn from(a: SparseMatrix<T>) -> Self {
        let columns: Vec<i64> = a.columns().iter().map(|&column| column.into()).collect();
        tuple!(
            Self::column(a.values().to_vec()),
            columns,
            Self::indices(a.row_offsets()),
            tuple!(a.rows(), a.cols())
        )
    }
}
