//! Cholesky, LU and QR of sparse matrices, and their refactorization.

use std::path::Path;

use ferrolve::sparse::{
    CholeskyAnalysis, LuAnalysis, Pivots, QrAnalysis, SparseCholeskyOptions, SparseLuBatch, SparseLuOptions,
    SparseQrOptions,
};
use ferrolve::{Method, Result, Scalar, SparseCholesky, SparseLu, SparseQr, io};
use pyo3::prelude::*;

use crate::array::Array;
use crate::exception::{Raised, invalid};
use crate::handle::Handle;
use crate::operand::{Operand, Update};
use crate::options::{Builder, Keywords, choice, get};
use crate::place::Place;
use crate::scalar::with_scalar;
use crate::sparse_matrix::Sparse;
use crate::value::{Kept, Value, tuple, unknown};

fn cholesky_options(keywords: Option<&Keywords<'_>>) -> Raised<SparseCholeskyOptions> {
    Ok(Builder::new(keywords)
        .choice("ordering", SparseCholeskyOptions::ordering)?
        .triangle(SparseCholeskyOptions::triangle)?
        .flag("check", SparseCholeskyOptions::checked)?
        .options)
}

fn lu_options(keywords: Option<&Keywords<'_>>) -> Raised<SparseLuOptions> {
    Ok(Builder::new(keywords)
        .choice("ordering", SparseLuOptions::ordering)?
        .value("pivot_threshold", SparseLuOptions::pivot_threshold)?
        .flag("keep_pivots", SparseLuOptions::keep_pivots)?
        .value("boost", SparseLuOptions::boost)?
        .flag("check", SparseLuOptions::checked)?
        .options)
}

fn qr_options(keywords: Option<&Keywords<'_>>) -> Raised<SparseQrOptions> {
    Ok(Builder::new(keywords)
        .choice("ordering", SparseQrOptions::ordering)?
        .value("rank_tolerance", SparseQrOptions::rank_tolerance)?
        .flag("check", SparseQrOptions::checked)?
        .options)
}

#[pyfunction(signature = (place, a, method, **keywords))]
pub fn analyze(
    py: Python<'_>,
    place: &Place,
    a: &Sparse,
    method: &str,
    keywords: Option<&Keywords<'_>>,
) -> Raised {
    let method = choice("method", method)?;
    let (cholesky, lu, qr) = (cholesky_options(keywords)?, lu_options(keywords)?, qr_options(keywords)?);
    place.run(py, &[], &mut |device| {
        with_scalar!(a.dtype, T => Ok(match method {
            Method::Cholesky => Value::kept(device.analyze_cholesky(a.typed::<T>()?, &cholesky)?),
            Method::Lu => Value::kept(device.analyze_lu(a.typed::<T>()?, &lu)?),
            Method::Qr => Value::kept(device.analyze_qr(a.typed::<T>()?, &qr)?),
            _ => return Err(invalid(format!("analyze: method cannot be {method}; use cholesky, lu or qr"))),
        }))
    })
}

#[pyfunction]
pub fn factor_analyzed(py: Python<'_>, analysis: &Handle, a: &Sparse) -> Raised {
    let (cholesky, lu) = (analysis.downcast::<CholeskyAnalysis>(), analysis.downcast::<LuAnalysis>());
    analysis.home.run(py, &[], &mut |_| {
        with_scalar!(a.dtype, T => match (cholesky, lu, analysis.downcast::<QrAnalysis>()) {
            (Some(cholesky), ..) => cholesky.factor(a.typed::<T>()?).map(Value::kept),
            (_, Some(lu), _) => lu.factor(a.typed::<T>()?).map(Value::kept),
            (.., Some(qr)) => qr.factor(a.typed::<T>()?).map(Value::kept),
            _ => Err(unknown("factor")),
        })
    })
}

impl Kept for CholeskyAnalysis {
    fn device(&self) -> Option<String> {
        Some(self.device().to_string())
    }

    fn query(&self, name: &str) -> Result<Value> {
        match name {
            "fill" => Ok(self.fill().into()),
            "permutation" | "column_permutation" => Ok(Value::indices(&self.permutation())),
            _ => Err(unknown(name)),
        }
    }
}

impl Kept for LuAnalysis {
    fn device(&self) -> Option<String> {
        Some(self.device().to_string())
    }

    fn query(&self, name: &str) -> Result<Value> {
        match name {
            "fill" => Ok(self.fill().into()),
            "permutation" => Ok(Value::indices(&self.pivots().rows())),
            "column_permutation" => Ok(Value::indices(&self.pivots().cols())),
            _ => Err(unknown(name)),
        }
    }
}

impl Kept for QrAnalysis {
    fn device(&self) -> Option<String> {
        Some("cpu".into())
    }

    fn query(&self, name: &str) -> Result<Value> {
        match name {
            "fill" => Ok(self.fill().into()),
            "permutation" | "column_permutation" => Ok(Value::None),
            _ => Err(unknown(name)),
        }
    }
}

#[pyfunction(signature = (place, a, **keywords))]
pub fn sparse_cholesky(py: Python<'_>, place: &Place, a: &Sparse, keywords: Option<&Keywords<'_>>) -> Raised {
    let options = &cholesky_options(keywords)?;
    place.run(py, &[], &mut |device| {
        with_scalar!(a.dtype, T => device.sparse_cholesky_with(a.typed::<T>()?, options).map(Value::kept))
    })
}

#[pyfunction(signature = (place, a, **keywords))]
pub fn sparse_lu(py: Python<'_>, place: &Place, a: &Sparse, keywords: Option<&Keywords<'_>>) -> Raised {
    let options = &lu_options(keywords)?;
    let pivots: Option<(Vec<i64>, Vec<i64>)> = get(keywords, "pivots")?;
    let pivots = pivots.map(|(rows, cols)| Pivots::new(&rows, &cols)).transpose()?;
    let factors: Option<(Py<Sparse>, Py<Sparse>)> = get(keywords, "factors")?;
    place.run(py, &[], &mut |device| {
        with_scalar!(a.dtype, T => Ok(Value::kept(match (&pivots, &factors) {
            (Some(pivots), Some((l, u))) => {
                device.sparse_lu_from_factors(a.typed()?, (l.get().typed()?, u.get().typed()?), pivots, options)
            }
            (Some(pivots), None) => device.sparse_lu_from_pivots(a.typed::<T>()?, pivots, options),
            (None, Some(_)) => Err(invalid("lu: factors need the pivots that they were made with")),
            (None, None) => device.sparse_lu_with(a.typed()?, options),
        }?)))
    })
}

#[pyfunction(signature = (place, a, **keywords))]
pub fn sparse_qr(py: Python<'_>, place: &Place, a: &Sparse, keywords: Option<&Keywords<'_>>) -> Raised {
    let options = &qr_options(keywords)?;
    place.run(py, &[], &mut |device| {
        with_scalar!(a.dtype, T => device.sparse_qr_with(a.typed::<T>()?, options).map(Value::kept))
    })
}

#[pyfunction]
pub fn refactor_batch(py: Python<'_>, lu: &Handle, values: &Array) -> Raised {
    lu.home.run(py, &[values], &mut |device| {
        with_scalar!(values.dtype()?, T => {
            let lu = lu.downcast::<SparseLu<T>>().ok_or_else(|| unknown("refactor_batch"))?;
            lu.refactor_batch(values.view(device)?).map(Value::kept)
        })
    })
}

impl<T: Scalar> Kept for SparseCholesky<T> {
    fn device(&self) -> Option<String> {
        Some(self.report().device.clone())
    }

    fn query(&self, name: &str) -> Result<Value> {
        Ok(match name {
            "l" => self.l()?.into(),
            "permutation" => Value::indices(&self.permutation()),
            "logdet" => self.logdet()?.into(),
            _ => self.report().query(name)?,
        })
    }

    fn apply(&self, name: &str, b: Operand<'_>) -> Result<Value> {
        if name == "solve_checked" {
            self.solve_checked(b.view()?).map(Value::from)
        } else {
            Err(unknown(name))
        }
    }

    fn write(&self, b: Operand<'_>, x: Operand<'_>) -> Result<()> {
        self.solve_in_place(x.holding(b)?)
    }

    fn update(&mut self, update: Update<'_>) -> Result<Value> {
        match update {
            Update::Matrix(a) => self.refactor(a.typed()?)?,
            Update::Values(values) => self.refactor_values(values.view()?)?,
        }
        Ok(Value::None)
    }

    fn save(&self, path: &Path) -> Result<()> {
        io::write_sparse_cholesky(path, self)
    }
}

impl<T: Scalar> Kept for SparseLu<T> {
    fn device(&self) -> Option<String> {
        Some(self.report().device.clone())
    }

    fn query(&self, name: &str) -> Result<Value> {
        Ok(match name {
            "factors" => self.factors().map(|(l, u)| tuple!(l, u))?,
            "permutation" => Value::indices(&self.pivots().rows()),
            "column_permutation" => Value::indices(&self.pivots().cols()),
            "determinant" => self.determinant()?.into(),
            "outcome" => self.outcome().into(),
            _ => self.report().query(name)?,
        })
    }

    fn apply(&self, name: &str, b: Operand<'_>) -> Result<Value> {
        let b = b.view()?;
        Ok(match name {
            "solve_transposed" => self.solve_transposed(b)?.into(),
            "solve_adjoint" => self.solve_adjoint(b)?.into(),
            "solve_checked" => self.solve_checked(b)?.into(),
            "solve_transposed_checked" => self.solve_transposed_checked(b)?.into(),
            "solve_adjoint_checked" => self.solve_adjoint_checked(b)?.into(),
            _ => return Err(unknown(name)),
        })
    }

    fn write(&self, b: Operand<'_>, x: Operand<'_>) -> Result<()> {
        self.solve_in_place(x.holding(b)?)
    }

    fn update(&mut self, update: Update<'_>) -> Result<Value> {
        let outcome = match update {
            Update::Matrix(a) => self.refactor(a.typed()?),
            Update::Values(values) => self.refactor_values(values.view()?),
        };
        outcome.map(Value::from)
    }

    fn save(&self, path: &Path) -> Result<()> {
        io::write_sparse_lu(path, self)
    }
}

impl<T: Scalar> Kept for SparseLuBatch<T> {
    fn query(&self, name: &str) -> Result<Value> {
        let outcomes = self.outcomes().iter().cloned();
        match name {
            "outcomes" => {
                Ok(Value::each(outcomes.map(|outcome| outcome.map_or_else(Value::from, Value::from))))
            }
            "failures" => Ok(Value::failures(
                outcomes.enumerate().filter_map(|(item, outcome)| Some((item, outcome.err()?))).collect(),
            )),
            _ => Err(unknown(name)),
        }
    }

    fn apply(&self, name: &str, b: Operand<'_>) -> Result<Value> {
        let b = b.view()?;
        let result = match name {
            "solve" => self.solve(b),
            "solve_transposed" => self.solve_transposed(b),
            "solve_adjoint" => self.solve_adjoint(b),
            _ => Err(unknown(name)),
        };
        result.map(Value::from)
    }

    fn update(&mut self, update: Update<'_>) -> Result<Value> {
        match update {
            Update::Values(values) => self.refactor(values.view()?).map(|_| Value::None),
            Update::Matrix(_) => Err(unknown("refactoring from a matrix")),
        }
    }
}

impl<T: Scalar> Kept for SparseQr<T> {
    fn device(&self) -> Option<String> {
        Some(self.report().device.clone())
    }

    fn query(&self, name: &str) -> Result<Value> {
        Ok(match name {
            "r" => self.r()?.into(),
            "permutation" => Value::indices(&self.permutation()),
            "rank" => self.rank().into(),
            "reveals_rank" => self.reveals_rank().into(),
            "logdet" => self.logabsdet().into(),
            _ => self.report().query(name)?,
        })
    }

    fn apply(&self, name: &str, b: Operand<'_>) -> Result<Value> {
        if name == "solve" { self.solve(b.view()?).map(Value::from) } else { Err(unknown(name)) }
    }

    fn save(&self, path: &Path) -> Result<()> {
        io::write_sparse_qr(path, self)
    }
}
