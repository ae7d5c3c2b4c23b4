//! The tuned sparse product.

use std::path::PathBuf;

use ferrolve::tuning::Profile;
use ferrolve::{Operator, OperatorOptions, Result, Scalar, c64};
use pyo3::prelude::*;

use crate::exception::Raised;
use crate::operand::{Operand, Update};
use crate::options::{Builder, Keywords};
use crate::place::Place;
use crate::scalar::with_scalar;
use crate::sparse_matrix::Sparse;
use crate::value::{Kept, Value, unknown};

#[pyfunction(signature = (place, a, **keywords))]
pub fn operator(py: Python<'_>, place: &Place, a: &Sparse, keywords: Option<&Keywords<'_>>) -> Raised {
    let options = &Builder::new(keywords)
        .parsed("format", OperatorOptions::format)?
        .flag("adjoint", OperatorOptions::adjoint)?
        .value("expected_products", OperatorOptions::expected_products)?
        .flag("measure", OperatorOptions::measure)?
        .value("profile", |options, path: PathBuf| options.profile(Profile::open(path)))?
        .options;
    place.run(py, &[], &mut |device| {
        with_scalar!(a.dtype, T => Operator::with_options(device, a.typed::<T>()?, options).map(Value::kept))
    })
}

#[pyfunction]
pub fn inspect(py: Python<'_>, place: &Place, a: &Sparse, profile: Option<PathBuf>) -> Raised {
    place.run(py, &[], &mut |device| {
        let profile = profile.as_ref().map_or_else(Profile::user, Profile::open);
        with_scalar!(a.dtype, T => ferrolve::sparse::inspect(device, a.typed::<T>()?, &profile).map(Value::from))
    })
}

impl<T: Scalar> Kept for Operator<T> {
    fn device(&self) -> Option<String> {
        Some(self.device().to_string())
    }

    fn query(&self, name: &str) -> Result<Value> {
        match name {
            "format" => Ok(self.format().name().into()),
            "report" => Ok(self.report().into()),
            "warnings" => Ok(Value::each(&self.report().warnings)),
            _ => Err(unknown(name)),
        }
    }

    fn write(&self, x: Operand<'_>, y: Operand<'_>) -> Result<()> {
        self.apply(x.view()?, y.view_mut()?)
    }

    fn accumulate(&self, alpha: c64, x: Operand<'_>, beta: c64, y: Operand<'_>) -> Result<()> {
        self.apply_scaled(T::from_c64(alpha), x.view()?, T::from_c64(beta), y.view_mut()?)
    }

    fn update(&mut self, update: Update<'_>) -> Result<Value> {
        match update {
            Update::Matrix(a) => self.update_values(a.typed()?).map(|()| Value::None),
            Update::Values(_) => Err(unknown("updating from values alone")),
        }
    }
}
