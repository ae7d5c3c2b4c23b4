//! Householder QR, and what can be done with it.

use std::fmt::{self, Debug};

use ferrolve_core::Part;
use ferrolve_core::kernels::Buffer;
use ferrolve_cpu::Cpu;
use ferrolve_cuda::Gpu;
use ferrolve_dense::general::{Factored, blocks};
use ferrolve_dense::qr;
use ferrolve_dense::triangular::Form;

use super::factors::{Origin, Target};
use super::{begin, blaming, job};
use crate::place::{Home, Placed, placed, with_kernels, with_placed};
use crate::{Determinant, Device, Error, Matrix, MatrixMut, MatrixRef, Method, Report, Result, Scalar};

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
/// They are on the device that computed them, and borrow their matrix if they were made in place. Each result is where
/// its input was.
///
/// ```
/// let qr = ferrolve::Device::auto().qr(&[[3.0], [4.0], [0.0]])?;
/// assert_eq!(qr.r()?.to_vec()?, [-5.0]);
/// assert_eq!(qr.multiply_q_adjoint(&[3.0, 4.0, 1.0])?.to_vec()?, [-5.0, 0.0, 1.0]);
/// assert_eq!((qr.q()?.cols(), qr.full_q()?.cols()), (1, 3));
/// # Ok::<(), ferrolve::Error>(())
/// ```
pub struct Qr<'a, T: Scalar> {
    factors: Placed<qr::Qr<'a, Cpu, T>, qr::Qr<'a, Gpu, T>>,
    origin: Origin,
}

/// Checks the factors that `make` finds.
fn checking<'a, K: Home, T: Scalar>(
    kernels: &K,
    options: &QrOptions,
    make: impl FnOnce() -> Result<qr::Qr<'a, K, T>>,
) -> Result<(qr::Qr<'a, K, T>, Report)> {
    let (mut report, factors) = (begin(kernels, Method::Qr, T::DTYPE)?, make()?);
    qr::check_range(kernels, factors.upper())?;
    if options.checked {
        report.judge(T::DTYPE, factors.scaled_condition(kernels)?, 1.0);
    }
    Ok((factors, report))
}

fn factor<'a, K: Home, T: Scalar>(
    kernels: &K,
    a: MatrixRef<'_, T>,
    options: &QrOptions,
) -> Result<(qr::Qr<'a, K, T>, Report)> {
    blaming(
        a,
        checking(kernels, options, || {
            qr::Qr::new(kernels, blocks::owned(kernels, kernels.stage(a, Part::All)?)?)
        }),
    )
}

fn overwrite<'a, K: Home, T: Scalar>(
    kernels: &K,
    a: Target<'a, '_, T>,
    options: &QrOptions,
) -> Result<(qr::Qr<'a, K, T>, Report)> {
    match a {
        Target::Itself(a) => checking(kernels, options, || qr::Qr::in_place(kernels, kernels.here(a)?)),
        Target::Copy(a) => {
            let (factors, report) = factor(kernels, a.view(), options)?;
            kernels.write_back(factors.packed.view(), a).map(|()| (factors, report))
        }
    }
}

fn triangle<K: Home, T: Scalar>(kernels: &K, a: MatrixRef<'_, T>) -> Result<Matrix<T>> {
    kernels.prepare(Method::Qr, T::DTYPE)?;
    let staged = kernels.stage(a, Part::All)?;
    let r = qr::reduce(kernels, staged.view(), staged.view().block(0..a.rows(), 0..0))?.r;
    blaming(a, qr::check_range(kernels, r.view()))?;
    kernels.deliver(r, a)
}

impl Device {
    /// Factors any matrix by Householder reflections. A NaN or an infinity is an error.
    ///
    /// [`Qr`] has an example.
    #[doc(alias = "geqrf")]
    pub fn qr<'a, T: Scalar>(&self, a: impl Into<MatrixRef<'a, T>>) -> Result<Qr<'static, T>> {
        self.qr_with(a, &QrOptions::new())
    }

    /// [`qr`](Self::qr), with options.
    ///
    /// ```
    /// let options = ferrolve::QrOptions::new().checked();
    /// let qr = ferrolve::Device::auto().qr_with(&[[1.0, 1.0], [0.0, 1e-20]], &options)?;
    /// assert!(!qr.report().warnings.is_empty()); // the columns are nearly dependent
    /// # Ok::<(), ferrolve::Error>(())
    /// ```
    pub fn qr_with<'a, T: Scalar>(
        &self,
        a: impl Into<MatrixRef<'a, T>>,
        options: &QrOptions,
    ) -> Result<Qr<'static, T>> {
        let a = a.into();
        let (factors, origin) =
            self.factor(Method::Qr, a, &mut |place| placed!(place, |kernels| factor(kernels, a, options)))?;
        Ok(Qr { factors, origin })
    }

    /// Overwrites `a` as LAPACK's `geqrf` does, and waits for that. A matrix that is not finite is left as it is; after
    /// any other failure its contents are unspecified.
    ///
    /// No copy is made if its columns are contiguous, and it is where the work is.
    ///
    /// ```
    /// let mut a = [3.0, 4.0];
    /// let tau = ferrolve::Device::auto().qr_in_place(&mut a, &Default::default())?.lapack_tau()?;
    /// assert_eq!((a, tau), ([-5.0, 0.5], vec![1.6]));
    /// # Ok::<(), ferrolve::Error>(())
    /// ```
    pub fn qr_in_place<'a, T: Scalar>(
        &self,
        a: impl Into<MatrixMut<'a, T>>,
        options: &QrOptions,
    ) -> Result<Qr<'a, T>> {
        let (factors, origin) = self.overwrite(Method::Qr, a.into(), false, |place, a| {
            placed!(place, |kernels| overwrite(kernels, a, options))
        })?;
        Ok(Qr { factors, origin })
    }

    /// R alone, up to the signs of its rows. On a tall, thin matrix this is quicker than [`qr`](Self::qr), and
    /// as accurate. The CPU makes no copy of it.
    ///
    /// ```
    /// let r = ferrolve::Device::auto().qr_triangle(&vec![0.5; 1 << 20])?;
    /// assert!((f64::abs(r.get(0, 0)?) - 512.0).abs() < 1e-11);
    /// # Ok::<(), ferrolve::Error>(())
    /// ```
    #[doc(alias = "tsqr")]
    pub fn qr_triangle<'a, T: Scalar>(&self, a: impl Into<MatrixRef<'a, T>>) -> Result<Matrix<T>> {
        let a = a.into();
        let outcome = self.run(a.gpu(), job(Method::Qr, a, 0), |place| {
            with_kernels!(place, |kernels| triangle(&kernels, a))
        });
        Ok(outcome.map_err(|error| error.during("qr_triangle"))?.0)
    }
}

impl<T: Scalar> Qr<'_, T> {
    /// The rows of A.
    pub fn rows(&self) -> usize {
        self.origin.rows
    }

    /// The columns of A.
    pub fn cols(&self) -> usize {
        self.origin.cols
    }

    /// Where and how it was computed.
    pub fn report(&self) -> &Report {
        &self.origin.report
    }

    /// The first min(rows, columns) rows of R, whose diagonal is real. The others are zero.
    pub fn r(&self) -> Result<Matrix<T>> {
        with_placed!(self.factors, |kernels, factors| {
            self.origin.made(kernels, "r", blocks::triangle(kernels, factors.upper(), Part::Upper))
        })
    }

    /// The first min(rows, columns) columns of Q.
    #[doc(alias = "orgqr", alias = "ungqr")]
    pub fn q(&self) -> Result<Matrix<T>> {
        with_placed!(self.factors, |kernels, factors| {
            self.origin.made(kernels, "q", factors.q(kernels, factors.count()))
        })
    }

    /// All of Q.
    pub fn full_q(&self) -> Result<Matrix<T>> {
        with_placed!(self.factors, |kernels, factors| {
            self.origin.made(kernels, "full_q", factors.q(kernels, self.rows()))
        })
    }

    fn apply(&self, name: &str, form: Form, c: MatrixRef<'_, T>) -> Result<Matrix<T>> {
        with_placed!(self.factors, |kernels, factors| {
            self.origin.applied(kernels, name, c, |c| {
                let mut c = blocks::copy(kernels, c)?;
                factors.apply(kernels, form, c.view_mut()).map(|()| c)
            })
        })
    }

    /// Q C.
    #[doc(alias = "ormqr", alias = "unmqr")]
    pub fn multiply_q<'c>(&self, c: impl Into<MatrixRef<'c, T>>) -> Result<Matrix<T>> {
        self.apply("multiply_q", Form::Plain, c.into())
    }

    /// Qᴴ C.
    pub fn multiply_q_adjoint<'c>(&self, c: impl Into<MatrixRef<'c, T>>) -> Result<Matrix<T>> {
        self.apply("multiply_q_adjoint", Form::Adjoint, c.into())
    }

    /// The X that minimizes ‖B − A X‖, if A has at least as many rows as columns. It refuses a zero on R's
    /// diagonal and checks no more than that: [`Device::least_squares`] decides the rank.
    pub fn solve<'b>(&self, b: impl Into<MatrixRef<'b, T>>) -> Result<Matrix<T>> {
        if self.rows() < self.cols() {
            return Err(Error::invalid("solve: the matrix has fewer rows than columns; use least_squares"));
        }
        with_placed!(self.factors, |kernels, factors| {
            self.origin.applied(kernels, "solve", b.into(), |b| {
                factors.check_regular(kernels).and_then(|()| factors.solve(kernels, Form::Plain, b))
            })
        })
    }

    /// det A, if A is square and not singular.
    pub fn determinant(&self) -> Result<Determinant<T>> {
        let determinant = |_| {
            with_placed!(self.factors, |kernels, factors| {
                factors.check_regular(kernels).and_then(|()| factors.determinant(kernels))
            })
        };
        self.origin.order().and_then(determinant).map_err(|error| error.during("determinant"))
    }

    /// The `tau` that LAPACK's `geqrf` leaves.
    pub fn lapack_tau(&self) -> Result<Vec<T>> {
        with_placed!(self.factors, |kernels, factors| factors.tau(kernels))
            .map_err(|error| error.during("lapack_tau"))
    }

    /// The matrix that `geqrf` leaves, and its [`tau`](Self::lapack_tau).
    pub fn to_lapack(&self) -> Result<(Matrix<T>, Vec<T>)> {
        let packed = with_placed!(self.factors, |kernels, factors| {
            self.origin.made(kernels, "to_lapack", blocks::copy(kernels, factors.packed.view()))
        });
        Ok((packed?, self.lapack_tau()?))
    }
}

impl<T: Scalar> Debug for Qr<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Qr({} x {} {})", self.rows(), self.cols(), T::DTYPE)
    }
}
