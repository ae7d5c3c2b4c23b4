//! LU with partial pivoting, and what can be done with it.

use std::fmt::{self, Debug};
use std::marker::PhantomData;
use std::time::Instant;

use ferrolve_core::Part;
use ferrolve_core::kernels::Norm;
use ferrolve_cpu::Cpu;
use ferrolve_dense::general::scaling::Scales;
use ferrolve_dense::general::{self, Factored, blocks, permutation};
use ferrolve_dense::lu;
use ferrolve_dense::triangular::Form;

use super::{applied, made};
use crate::cholesky::order_of;
use crate::{Determinant, Device, Matrix, MatrixRef, Method, Report, Result, Scalar};

/// How to find an [`Lu`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct LuOptions {
    checked: bool,
}

impl LuOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Estimates the condition after equilibration, and tries one solve. The report warns if either is bad.
    pub fn checked(self) -> Self {
        Self { checked: true }
    }
}

/// The factors of P A = L U. Its solves check nothing but shapes, and pass a NaN on.
///
/// ```
/// let lu = ferrolve::Device::auto().lu(&[[0.0, 1.0], [2.0, 4.0]])?;
/// assert_eq!(lu.solve(&[2.0, 10.0])?.to_vec()?, [1.0, 2.0]);
/// assert_eq!((lu.permutation(), lu.determinant()?.value()), (&[1, 0][..], -2.0));
/// # Ok::<(), ferrolve::Error>(())
/// ```
pub struct Lu<'a, T: Scalar> {
    factors: lu::Lu<Cpu, T>,
    /// ‖A‖₁.
    norm: f64,
    report: Report,
    /// As with `Cholesky`, the lifetime is that of the memory which holds the factors.
    memory: PhantomData<&'a mut [T]>,
}

impl Device {
    /// Factors a square matrix, with partial pivoting. A NaN, an infinity or a zero pivot is an error.
    #[doc(alias = "getrf")]
    pub fn lu<'a, T: Scalar>(&self, a: impl Into<MatrixRef<'a, T>>) -> Result<Lu<'static, T>> {
        self.lu_with(a, &LuOptions::new())
    }

    /// [`lu`](Self::lu), with options.
    pub fn lu_with<'a, T: Scalar>(
        &self,
        a: impl Into<MatrixRef<'a, T>>,
        options: &LuOptions,
    ) -> Result<Lu<'static, T>> {
        let factor = |a: MatrixRef<'_, T>| {
            let (started, _, a) = (Instant::now(), order_of(a)?, self.on_cpu(a)?);
            let copy = blocks::copy(&Cpu, a)?;
            let norm = general::finite_norms(&Cpu, copy.view(), Norm::One, "the matrix")?
                .into_iter()
                .fold(0.0, f64::max);
            let (factors, mut report) = (lu::Lu::new(&Cpu, copy)?, super::report(Method::Lu, started));
            if options.checked {
                super::judge(&mut report, a, &factors, &Scales::general(&Cpu, a)?)?;
            }
            Result::<_>::Ok(Lu {
                factors,
                norm,
                report: Report { time: started.elapsed(), ..report },
                memory: PhantomData,
            })
        };
        factor(a.into()).map_err(|error| error.during("lu"))
    }
}

impl<T: Scalar> Lu<'_, T> {
    /// The number of rows, and of columns.
    pub fn rows(&self) -> usize {
        self.factors.order.len()
    }

    /// Where and how it was computed.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// A copy of L, which has ones on its diagonal.
    pub fn l(&self) -> Result<Matrix<T>> {
        made("l", blocks::unit_lower(&Cpu, self.factors.packed.view()))
    }

    /// A copy of U.
    pub fn u(&self) -> Result<Matrix<T>> {
        made("u", blocks::triangle(&Cpu, self.factors.packed.view(), Part::Upper))
    }

    /// The row of A that each row of P A is, counted from 0.
    pub fn permutation(&self) -> &[usize] {
        &self.factors.order
    }

    /// The matrix and `ipiv`, counted from 1, that LAPACK's `getrf` leaves.
    pub fn to_lapack(&self) -> Result<(Matrix<T>, Vec<i64>)> {
        let ipiv = permutation::exchanges(self.permutation()).into_iter().map(|row| row as i64 + 1).collect();
        Ok((made("to_lapack", blocks::copy(&Cpu, self.factors.packed.view()))?, ipiv))
    }

    /// A⁻¹ B.
    #[doc(alias = "getrs")]
    pub fn solve<'b>(&self, b: impl Into<MatrixRef<'b, T>>) -> Result<Matrix<T>> {
        applied("solve", self.rows(), b.into(), |b| self.factors.solve(&Cpu, Form::Plain, b))
    }

    /// A⁻ᴴ B.
    pub fn solve_adjoint<'b>(&self, b: impl Into<MatrixRef<'b, T>>) -> Result<Matrix<T>> {
        applied("solve_adjoint", self.rows(), b.into(), |b| self.factors.solve(&Cpu, Form::Adjoint, b))
    }

    /// A⁻ᵀ B.
    pub fn solve_transposed<'b>(&self, b: impl Into<MatrixRef<'b, T>>) -> Result<Matrix<T>> {
        applied("solve_transposed", self.rows(), b.into(), |b| {
            blocks::copy(&Cpu, self.factors.solve(&Cpu, Form::Adjoint, b.conjugated())?.view().conjugated())
        })
    }

    /// A⁻¹. To apply it, [`solve`](Self::solve) is quicker and leaves a smaller residual.
    #[doc(alias = "getri")]
    pub fn inverse(&self) -> Result<Matrix<T>> {
        super::inverse(&self.factors, self.rows())
    }

    /// det A.
    pub fn determinant(&self) -> Result<Determinant<T>> {
        self.factors.determinant(&Cpu).map_err(|error| error.during("determinant"))
    }

    /// An estimate of ‖A‖₁ ‖A⁻¹‖₁, from below and usually within a factor of 3. It costs about ten solves.
    #[doc(alias = "gecon")]
    pub fn condition(&self) -> Result<f64> {
        general::plain_condition(&Cpu, &self.factors, self.rows(), self.norm)
            .map_err(|error| error.during("condition"))
    }
}

impl<T: Scalar> Debug for Lu<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Lu({0} x {0} {1})", self.rows(), T::DTYPE)
    }
}
