//! What the API tests share: the devices, conversions, and checks on errors.

use ferrolve::{Device, Error, ErrorKind, Matrix, MatrixRef, Result, Scalar, Workspace};
use ferrolve_testkit::{Verdict, Wide, ensure, needs, wide};

/// The devices, by the names of their test modules.
pub enum Devices {}

impl Devices {
    pub fn cpu() -> Option<Device> {
        Some(Device::cpu())
    }

    pub fn auto() -> Option<Device> {
        Some(Device::auto())
    }

    pub fn gpu() -> Option<Device> {
        needs::present("gpu", Device::cuda(0))
    }

    pub fn gpu_portable() -> Option<Device> {
        Self::gpu().map(|gpu| gpu.with_portable_kernels())
    }
}

/// Where an operand is before the call.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Residence {
    Host,
    Uploaded,
}

impl Residence {
    pub const BOTH: [Self; 2] = [Self::Host, Self::Uploaded];

    pub fn put<T: Scalar>(self, device: &Device, values: &Wide) -> Result<Matrix<T>> {
        let matrix = Matrix::from_fn(values.nrows(), values.ncols(), |i, j| T::from_c64(values[(i, j)]))?;
        if self == Self::Host { Ok(matrix) } else { device.upload(&matrix) }
    }
}

pub fn widen<T: Scalar>(matrix: MatrixRef<'_, T>) -> Result<Wide> {
    let (values, rows) = (matrix.to_vec()?, matrix.rows());
    Ok(wide::from_fn(rows, matrix.cols(), |i, j| values[i + j * rows].to_c64()))
}

/// The values of a result, provided that it is where its input was.
pub fn beside<T: Scalar>(input: &Matrix<T>, result: Matrix<T>) -> Verdict<Wide> {
    ensure!(result.view().is_on_host() == input.view().is_on_host(), "the result is not where the input was");
    Ok(widen(result.view())?)
}

/// The error, provided that it is of this kind and that its message holds `words`.
pub fn refused<R>(outcome: Result<R>, kind: ErrorKind, words: &str) -> Verdict<Error> {
    let error = outcome.err().ok_or_else(|| format!("it succeeded, where {kind:?} was due"))?;
    ensure!(
        error.kind() == kind && error.to_string().contains(words),
        "not {kind:?} with `{words}`: {error:?}"
    );
    Ok(error)
}

/// Requires an `InvalidArgument` whose message holds `words`.
#[track_caller]
pub fn assert_invalid<R>(outcome: Result<R>, words: &str) {
    refused(outcome, ErrorKind::InvalidArgument, words).unwrap();
}

/// Takes memory until no piece of 2^`least` bytes is left, bar a sixteenth of one for status words.
pub fn use_up(gpu: &Device, least: u32) -> Verdict<Vec<Workspace>> {
    let (_left_free, mut held) = (Workspace::new(gpu, 1 << (least - 4))?, Vec::new());
    for power in (least..40).rev() {
        held.extend(std::iter::from_fn(|| Workspace::new(gpu, 1 << power).ok()));
    }
    Ok(held)
}

/// The covariance ρ^|i − j| of a first-order autoregression, whose inverse is tridiagonal and known.
pub struct Autoregression {
    pub n: usize,
    pub rho: f64,
}

impl Autoregression {
    pub fn matrix<T: Scalar>(&self) -> Result<Matrix<T>> {
        let powers: Vec<T> = (0..self.n).map(|lag| T::from_f64(self.rho.powi(lag as i32))).collect();
        Matrix::from_fn(self.n, self.n, |i, j| powers[i.abs_diff(j)])
    }

    pub fn check_logdet(&self, found: f64) -> Verdict {
        let exact = (self.n - 1) as f64 * (1.0 - self.rho.powi(2)).ln();
        ensure!((found / exact - 1.0).abs() < 1e-4, "logdet is {found}, not {exact}");
        Ok(())
    }

    /// The 1-norm condition number, once ρⁿ is negligible.
    pub fn condition(&self) -> f64 {
        ((1.0 + self.rho) / (1.0 - self.rho)).powi(2)
    }
}
