//! Cholesky, LU, LDL and QR of dense matrices.

use std::path::Path;

use ferrolve::{
    BatchOptions, Cholesky, CholeskyBatch, CholeskyOptions, Ldl, LdlOptions, Lu, LuOptions, Qr, QrOptions,
    Result, Scalar, Symmetry, io,
};
use pyo3::prelude::*;

use crate::array::Array;
use crate::exception::Raised;
use crate::handle::Handle;
use crate::operand::Operand;
use crate::options::{Builder, Keywords, is_set};
use crate::place::Place;
use crate::scalar::with_scalar;
use crate::value::{Kept, Value, tuple, unknown};

/// Factors `$a` where it lies if that is allowed and it can be written, and otherwise in a copy.
macro_rules! factor {
    ($py:ident, $place:ident, $a:ident, $may_overwrite:expr, |$device:ident, $view:ident| $in_place:expr, $copied:expr) => {
        if $may_overwrite && $a.can_be_overwritten() {
            let handle = $place.run_once($py, &[$a], &mut |$device| {
                with_scalar!($a.dtype()?, T => {
                    // SAFETY: `$a` outlives this call, and from its end the factor's handle keeps a clone.
                    let $view = unsafe { $a.view_for_good::<T>($device) }?;
                    $in_place.map(Value::kept)
                })
            })?;
            Handle::keep($py, handle, $a)
        } else {
            $place.run($py, &[$a], &mut |$device| {
                with_scalar!($a.dtype()?, T => {
                    let $view = $a.view::<T>($device)?;
                    $copied.map(Value::kept)
                })
            })
        }
    };
}

#[pyfunction(signature = (place, a, **keywords))]
pub fn cholesky(py: Python<'_>, place: &Place, a: &Array, keywords: Option<&Keywords<'_>>) -> Raised {
    let options = &Builder::new(keywords)
        .triangle(CholeskyOptions::triangle)?
        .choice("precision", CholeskyOptions::precision)?
        .flag("check", CholeskyOptions::checked)?
        .flag("jitter", CholeskyOptions::jitter)?
        .value("gpu_memory", CholeskyOptions::gpu_memory)?
        .parsed("schedule", CholeskyOptions::schedule)?
        .value("block_size", CholeskyOptions::block_size)?
        .options;
    factor!(
        py,
        place,
        a,
        is_set(keywords, "overwrite")?,
        |device, a| device.cholesky_in_place(a, options, None)?.finish(),
        device.cholesky_with(a, options)
    )
}

#[pyfunction(signature = (place, a, **keywords))]
pub fn cholesky_batch(py: Python<'_>, place: &Place, a: &Array, keywords: Option<&Keywords<'_>>) -> Raised {
    let options = &Builder::new(keywords)
        .triangle(BatchOptions::triangle)?
        .flag("check", BatchOptions::checked)?
        .options;
    factor!(
        py,
        place,
        a,
        is_set(keywords, "overwrite")?,
        |device, a| device.cholesky_batch_in_place(a, options),
        device.cholesky_batch_with(a, options)
    )
}

/// LU and QR save a copy only if the columns are contiguous.
fn pays_to_overwrite(a: &Array, keywords: Option<&Keywords<'_>>) -> Raised<bool> {
    Ok(is_set(keywords, "overwrite")? && a.layout.strides.0 == 1)
}

#[pyfunction(signature = (place, a, **keywords))]
pub fn lu(py: Python<'_>, place: &Place, a: &Array, keywords: Option<&Keywords<'_>>) -> Raised {
    let options = &Builder::new(keywords).flag("check", LuOptions::checked)?.options;
    let overwrite = pays_to_overwrite(a, keywords)?;
    factor!(py, place, a, overwrite, |device, a| device.lu_in_place(a, options), device.lu_with(a, options))
}

#[pyfunction(signature = (place, a, **keywords))]
pub fn qr(py: Python<'_>, place: &Place, a: &Array, keywords: Option<&Keywords<'_>>) -> Raised {
    let options = &Builder::new(keywords).flag("check", QrOptions::checked)?.options;
    let overwrite = pays_to_overwrite(a, keywords)?;
    factor!(py, place, a, overwrite, |device, a| device.qr_in_place(a, options), device.qr_with(a, options))
}

#[pyfunction(signature = (place, a, **keywords))]
pub fn ldl(py: Python<'_>, place: &Place, a: &Array, keywords: Option<&Keywords<'_>>) -> Raised {
    let symmetry = |is_hermitian| if is_hermitian { Symmetry::Hermitian } else { Symmetry::Symmetric };
    let options = &Builder::new(keywords)
        .triangle(LdlOptions::triangle)?
        .switch("hermitian", |options, is_hermitian| options.symmetry(symmetry(is_hermitian)))?
        .flag("check", LdlOptions::checked)?
        .options;
    place.run(py, &[a], &mut |device| {
        with_scalar!(a.dtype()?, T => device.ldl_with(a.view::<T>(device)?, options).map(Value::kept))
    })
}

fn query_cholesky<T: Scalar>(factor: &Cholesky<'_, T>, name: &str) -> Result<Value> {
    Ok(match name {
        "l" => factor.l()?.into(),
        "inverse" => factor.inverse()?.into(),
        "inverse_diagonal" => Value::column(factor.inverse_diagonal()?),
        "logdet" => factor.logdet()?.into(),
        "condition" => factor.condition()?.into(),
        "scaled_condition" => factor.scaled_condition()?.into(),
        _ => factor.report().query(name)?,
    })
}

fn apply_cholesky<T: Scalar>(factor: &Cholesky<'_, T>, name: &str, x: Operand<'_>) -> Result<Value> {
    let x = x.view()?;
    let result = match name {
        "solve_l" => factor.solve_l(x),
        "solve_l_adjoint" => factor.solve_l_adjoint(x),
        "multiply_l" => factor.multiply_l(x),
        "multiply_l_adjoint" => factor.multiply_l_adjoint(x),
        _ => Err(unknown(name)),
    };
    result.map(Value::from)
}

impl<T: Scalar> Kept for Cholesky<'static, T> {
    fn device(&self) -> Option<String> {
        Some(self.report().device.clone())
    }

    fn query(&self, name: &str) -> Result<Value> {
        query_cholesky(self, name)
    }

    fn apply(&self, name: &str, x: Operand<'_>) -> Result<Value> {
        apply_cholesky(self, name, x)
    }

    fn write(&self, b: Operand<'_>, x: Operand<'_>) -> Result<()> {
        self.solve_in_place(x.holding(b)?)
    }

    fn save(&self, path: &Path) -> Result<()> {
        io::write_cholesky(path, self)
    }
}

impl<T: Scalar> Kept for CholeskyBatch<'static, T> {
    fn device(&self) -> Option<String> {
        Some(self.report().device.clone())
    }

    fn query(&self, name: &str) -> Result<Value> {
        Ok(match name {
            "l" => self.l()?.into(),
            "logdet" => Value::column(self.logdet()?),
            "failures" => Value::failures(self.failures()?),
            "doubtful" => Value::each(self.doubtful().iter().copied()),
            _ => self.report().query(name)?,
        })
    }

    fn query_column(&self, name: &str, item: usize) -> Result<Value> {
        query_cholesky(&self.item(item)?, name)
    }

    fn apply_item(&self, name: &str, item: usize, x: Operand<'_>) -> Result<Value> {
        apply_cholesky(&self.item(item)?, name, x)
    }

    fn write(&self, b: Operand<'_>, x: Operand<'_>) -> Result<()> {
        self.solve_in_place(x.holding(b)?)
    }
}

impl<T: Scalar> Kept for Lu<'static, T> {
    fn device(&self) -> Option<String> {
        Some(self.report().device.clone())
    }

    fn query(&self, name: &str) -> Result<Value> {
        Ok(match name {
            "l" => self.l()?.into(),
            "u" => self.u()?.into(),
            "permutation" => Value::indices(self.permutation()),
            "to_lapack" => self.to_lapack().map(|(packed, pivots)| tuple!(packed, pivots))?,
            "inverse" => self.inverse()?.into(),
            "determinant" => self.determinant()?.into(),
            "condition" => self.condition()?.into(),
            _ => self.report().query(name)?,
        })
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

    fn save(&self, path: &Path) -> Result<()> {
        io::write_lu(path, self)
    }
}

impl<T: Scalar> Kept for Ldl<'static, T> {
    fn device(&self) -> Option<String> {
        Some(self.report().device.clone())
    }

    fn query(&self, name: &str) -> Result<Value> {
        Ok(match name {
            "l" => self.l()?.into(),
            "d" => self.d()?.into(),
            "permutation" => Value::indices(self.permutation()),
            "to_lapack" => self.to_lapack().map(|(packed, pivots)| tuple!(packed, pivots))?,
            "inverse" => self.inverse()?.into(),
            "determinant" => self.determinant()?.into(),
            "inertia" => self.inertia().map(|inertia| tuple!(inertia.positive, inertia.negative)).into(),
            "condition" => self.condition()?.into(),
            _ => self.report().query(name)?,
        })
    }

    fn apply(&self, name: &str, b: Operand<'_>) -> Result<Value> {
        if name == "solve" { self.solve(b.view()?).map(Value::from) } else { Err(unknown(name)) }
    }

    fn save(&self, path: &Path) -> Result<()> {
        io::write_ldl(path, self)
    }
}

impl<T: Scalar> Kept for Qr<'static, T> {
    fn device(&self) -> Option<String> {
        Some(self.report().device.clone())
    }

    fn query(&self, name: &str) -> Result<Value> {
        Ok(match name {
            "q" => self.q()?.into(),
            "r" => self.r()?.into(),
            "full_q" => self.full_q()?.into(),
            "to_lapack" => self.to_lapack().map(|(packed, tau)| tuple!(packed, Value::column(tau)))?,
            "determinant" => self.determinant()?.into(),
            _ => self.report().query(name)?,
        })
    }

    fn apply(&self, name: &str, x: Operand<'_>) -> Result<Value> {
        let x = x.view()?;
        let result = match name {
            "solve" => self.solve(x),
            "multiply_q" => self.multiply_q(x),
            "multiply_q_adjoint" => self.multiply_q_adjoint(x),
            _ => Err(unknown(name)),
        };
        result.map(Value::from)
    }

    fn save(&self, path: &Path) -> Result<()> {
        io::write_qr(path, self)
    }
}
