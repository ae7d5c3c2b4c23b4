//! Matrices that are not positive definite: LU, LDL, QR, least squares and regression. They run on the CPU.

mod fit;
mod ldl;
mod least_squares;
mod lu;
mod qr;
mod solve;

use std::time::Instant;

use ferrolve_core::{HostMatrix, View};
use ferrolve_cpu::Cpu;
use ferrolve_dense::accuracy::Roundoff;
use ferrolve_dense::general::scaling::Scales;
use ferrolve_dense::general::{self, Factored};
use ferrolve_dense::triangular::Form;
pub use fit::{Fit, FitOptions};
pub use ldl::{Ldl, LdlOptions};
pub use least_squares::{LeastSquares, LeastSquaresOptions};
pub use lu::{Lu, LuOptions};
pub use qr::{Qr, QrOptions};
pub(crate) use solve::solve;

use crate::matrix::Shared;
use crate::place::Home;
use crate::{
    Device, Error, ErrorKind, Matrix, MatrixRef, Method, Precision, Report, Result, Scalar, Warning,
};

fn on_cpu_only() -> Error {
    let message = "only cholesky runs on a GPU; use the cpu or auto device, with the data on the host";
    Error::new(ErrorKind::DeviceUnavailable, message)
}

/// Refuses a matrix that is on a GPU.
fn host<T: Scalar>(matrix: MatrixRef<'_, T>) -> Result<View<'_, T>> {
    match matrix.0 {
        Shared::Host(view) => Ok(view),
        Shared::Cuda(..) => Err(on_cpu_only()),
    }
}

impl Device {
    /// The matrix, unless it or this device is a GPU's.
    fn on_cpu<'a, T: Scalar>(&self, matrix: MatrixRef<'a, T>) -> Result<View<'a, T>> {
        self.gpu().map_or_else(|| host(matrix), |_| Err(on_cpu_only()))
    }
}

/// The report of work that began at `started` and is over.
fn report(method: Method, started: Instant) -> Report {
    let kernels = if method == Method::Lu { "faer, SIMD" } else { "panels on faer's products, SIMD" };
    Report { method, time: started.elapsed(), ..Report::new(Cpu.name(), Precision::Full, kernels) }
}

/// What `work` makes of an operand that has to have this many rows.
fn applied<T: Scalar>(
    name: &str,
    rows: usize,
    operand: MatrixRef<'_, T>,
    work: impl FnOnce(View<'_, T>) -> Result<HostMatrix<T>>,
) -> Result<Matrix<T>> {
    let mismatch =
        || Error::invalid(format!("the factors have {rows} rows, but the operand has {}", operand.rows()));
    let operand = if operand.rows() == rows { host(operand) } else { Err(mismatch()) };
    made(name, operand.and_then(work))
}

fn made<T: Scalar>(name: &str, matrix: Result<HostMatrix<T>>) -> Result<Matrix<T>> {
    matrix.map(Matrix::on_host).map_err(|error| error.during(name))
}

fn inverse<T: Scalar>(factors: &impl Factored<Cpu, T>, n: usize) -> Result<Matrix<T>> {
    let identity = general::blocks::identity::<_, T>(&Cpu, n, n);
    made("inverse", identity.and_then(|identity| factors.solve(&Cpu, Form::Plain, identity.view())))
}

/// Adds the condition of A to a report, and warns if that or the factors themselves are not to be trusted.
fn judge<T: Scalar>(
    report: &mut Report,
    a: View<'_, T>,
    factors: &impl Factored<Cpu, T>,
    scales: &Scales,
) -> Result<()> {
    let (backward_error, condition) = general::probe(&Cpu, a, factors, scales)?;
    report.judge(T::DTYPE, condition, 1.0);
    if Roundoff::new(T::DTYPE, Precision::Full).accept(backward_error, a.rows()).is_err() {
        report.warnings.push(Warning::Unstable { backward_error });
    }
    Ok(())
}
