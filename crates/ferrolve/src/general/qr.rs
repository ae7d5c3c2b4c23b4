//! Householder QR, and what can be done with it.

use std::fmt::{self, Debug};
use std::marker::PhantomData;
use std::time::Instant;

use ferrolve_core::kernels::Norm;
use ferrolve_core::{Part, View};
use ferrolve_cpu::Cpu;
use ferrolve_dense::general::{self, blocks};
use ferrolve_dense::qr;
use ferrolve_dense::triangular::Form;

use super::{applied, made};
use crate::{Determinant, Device, Error, Matrix, MatrixRef, Method, Report, Result, Scalar};

/// How to find a [`Qr`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct QrOptions {
    checked: bool,
}

impl QrOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Estimates the condition of the leading square of R, once its columns are scaled. The report warns if those
    /// columns of A are dependent, or nearly so.
    pub fn checked(self) -> Self {
        Self { checked: true }
    }
}

/// The factors of A = Q R, for a matrix of any shape and rank. Q is square, and is kept as reflectors.
///
/// ```
/// let qr = ferrolve::Device::auto().qr(&[[3.0], [4.0], [0.0]])?;
/// assert_eq!(qr.r()?.to_vec()?, [-5.0]);
/// assert_eq!(qr.apply_q_adjoint(&[3.0, 4.0, 1.0])?.to_vec()?, [-5.0, 0.0, 1.0]);
/// assert_eq!((qr.q()?.cols(), qr.full_q()?.cols()), (1, 3));
/// # Ok::<(), ferrolve::Error>(())
/// ```
pub struct Qr<'a, T: Scalar> {
    factors: qr::Qr<Cpu, T>,
    report: Report,
    /// As with `Cholesky`, the lifetime is that of the memory which holds the factors.
    memory: PhantomData<&'a mut [T]>,
}

/// A NaN or an infinity in A reaches R, so it is looked for only once R is refused.
fn finite<T: Scalar, R>(a: View<'_, T>, outcome: Result<R>) -> Result<R> {
    outcome.or_else(|error| general::finite_norms(&Cpu, a, Norm::Max, "the matrix").and(Err(error)))
}

fn factor<T: Scalar>(a: View<'_, T>, options: &QrOptions) -> Result<Qr<'static, T>> {
    let started = Instant::now();
    let factors = qr::Qr::new(&Cpu, blocks::copy(&Cpu, a)?)?;
    finite(a, qr::check_range(&Cpu, factors.upper()))?;
    let mut report = super::report(Method::Qr, started);
    if options.checked {
        report.judge(T::DTYPE, factors.scaled_condition(&Cpu)?, 1.0);
    }
    Ok(Qr { factors, report: Report { time: started.elapsed(), ..report }, memory: PhantomData })
}

impl Device {
    /// Factors any matrix by Householder reflections. A NaN or an infinity is an error.
    #[doc(alias = "geqrf")]
    pub fn qr<'a, T: Scalar>(&self, a: impl Into<MatrixRef<'a, T>>) -> Result<Qr<'static, T>> {
        self.qr_with(a, &QrOptions::new())
    }

    /// [`qr`](Self::qr), with options.
    pub fn qr_with<'a, T: Scalar>(
        &self,
        a: impl Into<MatrixRef<'a, T>>,
        options: &QrOptions,
    ) -> Result<Qr<'static, T>> {
        self.on_cpu(a.into()).and_then(|a| factor(a, options)).map_err(|error| error.during("qr"))
    }

    /// R alone, up to the signs of its rows. On a tall, thin matrix this is quicker than [`qr`](Self::qr), as
    /// accurate, and makes no copy of it.
    ///
    /// ```
    /// let r = ferrolve::Device::auto().qr_triangle(&vec![0.5; 1 << 20])?;
    /// assert!((f64::abs(r.get(0, 0)?) - 512.0).abs() < 1e-11);
    /// # Ok::<(), ferrolve::Error>(())
    /// ```
    #[doc(alias = "tsqr")]
    pub fn qr_triangle<'a, T: Scalar>(&self, a: impl Into<MatrixRef<'a, T>>) -> Result<Matrix<T>> {
        let triangle = |a: View<'_, T>| {
            let r = qr::reduce(&Cpu, a, a.block(0..a.rows(), 0..0))?.r;
            finite(a, qr::check_range(&Cpu, r.view())).map(|()| r)
        };
        made("qr_triangle", self.on_cpu(a.into()).and_then(triangle))
    }
}

impl<T: Scalar> Qr<'_, T> {
    /// The rows of A.
    pub fn rows(&self) -> usize {
        self.factors.packed.view().rows()
    }

    /// The columns of A.
    pub fn cols(&self) -> usize {
        self.factors.packed.view().cols()
    }

    /// Where and how it was computed.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// The first min(rows, columns) rows of R, whose diagonal is real. The others are zero.
    pub fn r(&self) -> Result<Matrix<T>> {
        made("r", blocks::triangle(&Cpu, self.factors.upper(), Part::Upper))
    }

    /// The first min(rows, columns) columns of Q.
    #[doc(alias = "orgqr", alias = "ungqr")]
    pub fn q(&self) -> Result<Matrix<T>> {
        made("q", self.factors.q(&Cpu, self.factors.count()))
    }

    /// All of Q.
    pub fn full_q(&self) -> Result<Matrix<T>> {
        made("full_q", self.factors.q(&Cpu, self.rows()))
    }

    fn apply(&self, name: &str, form: Form, c: MatrixRef<'_, T>) -> Result<Matrix<T>> {
        applied(name, self.rows(), c, |c| {
            let mut c = blocks::copy(&Cpu, c)?;
            self.factors.apply(&Cpu, form, c.view_mut()).map(|()| c)
        })
    }

    /// Q C.
    #[doc(alias = "ormqr", alias = "unmqr")]
    pub fn apply_q<'c>(&self, c: impl Into<MatrixRef<'c, T>>) -> Result<Matrix<T>> {
        self.apply("apply_q", Form::Plain, c.into())
    }

    /// Qᴴ C.
    pub fn apply_q_adjoint<'c>(&self, c: impl Into<MatrixRef<'c, T>>) -> Result<Matrix<T>> {
        self.apply("apply_q_adjoint", Form::Adjoint, c.into())
    }

    /// The X that minimizes ‖B − A X‖, if A has at least as many rows as columns. It refuses a zero on R's
    /// diagonal and checks no more than that: [`Device::least_squares`] decides the rank.
    pub fn solve<'b>(&self, b: impl Into<MatrixRef<'b, T>>) -> Result<Matrix<T>> {
        applied("solve", self.rows(), b.into(), |b| {
            if self.rows() < self.cols() {
                return Err(Error::invalid("the matrix has fewer rows than columns; use least_squares"));
            }
            self.factors.check_regular(&Cpu)?;
            general::Factored::solve(&self.factors, &Cpu, Form::Plain, b)
        })
    }

    /// det A, if A is square and not singular.
    pub fn determinant(&self) -> Result<Determinant<T>> {
        let is_square = (self.rows() == self.cols()).then_some(());
        let checked = is_square.ok_or_else(|| Error::invalid("the matrix is not square"));
        checked
            .and_then(|()| self.factors.check_regular(&Cpu))
            .and_then(|()| self.factors.determinant(&Cpu))
            .map_err(|error| error.during("determinant"))
    }

    /// The matrix and `tau` that LAPACK's `geqrf` leaves.
    pub fn to_lapack(&self) -> Result<(Matrix<T>, Vec<T>)> {
        Ok((made("to_lapack", blocks::copy(&Cpu, self.factors.packed.view()))?, self.factors.tau(&Cpu)?))
    }
}

impl<T: Scalar> Debug for Qr<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Qr({} x {} {})", self.rows(), self.cols(), T::DTYPE)
    }
}
