//! LU with partial pivoting, and what can be done with it.

use std::fmt::{self, Debug};

use ferrolve_core::kernels::{Buffer, exchanges_to};
use ferrolve_core::{Part, View};
use ferrolve_cpu::Cpu;
use ferrolve_cuda::Gpu;
use ferrolve_dense::general::scaling::Scales;
use ferrolve_dense::general::{self, Factored, blocks};
use ferrolve_dense::lu;
use ferrolve_dense::triangular::Form;

use super::factors::{Origin, Target, judge};
use super::{begin, blaming};
use crate::cholesky::order_of;
use crate::place::{Home, Placed, placed, with_placed};
use crate::{Determinant, Device, Matrix, MatrixMut, MatrixRef, Method, Report, Result, Scalar};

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
    /// The matrix must be square.
    pub fn checked(self) -> Self {
        Self { checked: true }
    }
}

/// The factors of P A = L U, on the device that computed them. Those that were made in place borrow their matrix.
///
/// A may have any shape, but solves, the inverse, the determinant and the condition need a square one. Solves check
/// nothing but shapes, and pass a NaN on. Each result is where its input was.
///
/// ```
/// let lu = ferrolve::Device::auto().lu(&[[0.0, 1.0], [2.0, 4.0]])?;
/// assert_eq!(lu.solve(&[2.0, 10.0])?.to_vec()?, [1.0, 2.0]);
/// assert_eq!((lu.permutation(), lu.determinant()?.value()), (&[1, 0][..], -2.0));
/// # Ok::<(), ferrolve::Error>(())
/// ```
pub struct Lu<'a, T: Scalar> {
    factors: Placed<lu::Lu<'a, Cpu, T>, lu::Lu<'a, Gpu, T>>,
    origin: Origin,
}

fn factor<'a, K: Home, T: Scalar>(
    kernels: &K,
    a: MatrixRef<'_, T>,
    options: &LuOptions,
) -> Result<(lu::Lu<'a, K, T>, Report)> {
    let (mut report, staged) = (begin(kernels, Method::Lu, T::DTYPE)?, kernels.stage(a, Part::All)?);
    if !options.checked {
        return Ok((blaming(a, lu::Lu::new(kernels, blocks::owned(kernels, staged)?))?, report));
    }
    let scales = order_of(a).and_then(|_| Scales::general(kernels, staged.view()))?;
    let factors = lu::Lu::new(kernels, blocks::copy(kernels, staged.view())?)?;
    judge(kernels, &mut report, staged.view(), &factors, &scales)?;
    Ok((factors, report))
}

fn overwrite<'a, K: Home, T: Scalar>(
    kernels: &K,
    a: Target<'a, '_, T>,
    options: &LuOptions,
) -> Result<(lu::Lu<'a, K, T>, Report)> {
    match a {
        Target::Itself(a) => {
            let report = begin(kernels, Method::Lu, T::DTYPE)?;
            Ok((lu::Lu::in_place(kernels, kernels.here(a)?)?, report))
        }
        Target::Copy(a) => {
            let (factors, report) = factor(kernels, a.view(), options)?;
            kernels.write_back(factors.packed.view(), a).map(|()| (factors, report))
        }
    }
}

impl Device {
    /// Factors a matrix, with partial pivoting. A NaN, an infinity or a zero pivot is an error.
    ///
    /// [`Lu`] has an example.
    #[doc(alias = "getrf")]
    pub fn lu<'a, T: Scalar>(&self, a: impl Into<MatrixRef<'a, T>>) -> Result<Lu<'static, T>> {
        self.lu_with(a, &LuOptions::new())
    }

    /// [`lu`](Self::lu), with options.
    ///
    /// ```
    /// let options = ferrolve::LuOptions::new().checked();
    /// let lu = ferrolve::Device::auto().lu_with(&[[0.0, 1.0], [2.0, 4.0]], &options)?;
    /// assert!(lu.report().condition.is_some() && lu.report().warnings.is_empty());
    /// # Ok::<(), ferrolve::Error>(())
    /// ```
    pub fn lu_with<'a, T: Scalar>(
        &self,
        a: impl Into<MatrixRef<'a, T>>,
        options: &LuOptions,
    ) -> Result<Lu<'static, T>> {
        let a = a.into();
        let (factors, origin) =
            self.factor(Method::Lu, a, &mut |place| placed!(place, |kernels| factor(kernels, a, options)))?;
        Ok(Lu { factors, origin })
    }

    /// Overwrites `a` as LAPACK's `getrf` does, and waits for that. A matrix that is not finite is left as it is; after
    /// any other failure its contents are unspecified.
    ///
    /// No copy is made if its columns are contiguous, it is where the work is, and it is not to be checked.
    ///
    /// ```
    /// let mut a = ferrolve::Matrix::from_fn(2, 2, |i, j| [[1.0, 3.0], [2.0, 4.0]][i][j])?;
    /// let ipiv = ferrolve::Device::auto().lu_in_place(&mut a, &Default::default())?.lapack_pivots();
    /// assert_eq!((a.to_vec()?, ipiv), (vec![2.0, 0.5, 4.0, 1.0], vec![2, 2]));
    /// # Ok::<(), ferrolve::Error>(())
    /// ```
    pub fn lu_in_place<'a, T: Scalar>(
        &self,
        a: impl Into<MatrixMut<'a, T>>,
        options: &LuOptions,
    ) -> Result<Lu<'a, T>> {
        let (factors, origin) = self.overwrite(Method::Lu, a.into(), options.checked, |place, a| {
            placed!(place, |kernels| overwrite(kernels, a, options))
        })?;
        Ok(Lu { factors, origin })
    }
}

/// A⁻¹ B or A⁻ᴴ B; or, with everything `conjugated`, A⁻ᵀ B.
fn solve<K: Home, T: Scalar>(
    kernels: &K,
    factors: &lu::Lu<'_, K, T>,
    (form, conjugated): (Form, bool),
    b: View<'_, T, K::Space>,
) -> Result<K::Buffer<T>> {
    let x = factors.solve(kernels, form, if conjugated { b.conjugated() } else { b })?;
    if conjugated { blocks::copy(kernels, x.view().conjugated()) } else { Ok(x) }
}

impl<T: Scalar> Lu<'_, T> {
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

    /// A copy of L, which has ones on its diagonal and min(rows, columns) columns.
    pub fn l(&self) -> Result<Matrix<T>> {
        with_placed!(self.factors, |kernels, factors| self.origin.made(kernels, "l", factors.l(kernels)))
    }

    /// A copy of U, which has as many rows.
    pub fn u(&self) -> Result<Matrix<T>> {
        with_placed!(self.factors, |kernels, factors| self.origin.made(kernels, "u", factors.u(kernels)))
    }

    /// The row of A that each row of P A is, counted from 0.
    pub fn permutation(&self) -> &[usize] {
        with_placed!(self.factors, |_, factors| &factors.order)
    }

    /// The `ipiv`, counted from 1, that LAPACK's `getrf` leaves.
    pub fn lapack_pivots(&self) -> Vec<i64> {
        exchanges_to(self.permutation()).into_iter().take(self.cols()).map(|row| row as i64 + 1).collect()
    }

    /// The matrix that `getrf` leaves, and its [pivots](Self::lapack_pivots).
    pub fn to_lapack(&self) -> Result<(Matrix<T>, Vec<i64>)> {
        let packed = with_placed!(self.factors, |kernels, factors| {
            self.origin.made(kernels, "to_lapack", blocks::copy(kernels, factors.packed.view()))
        });
        Ok((packed?, self.lapack_pivots()))
    }

    fn apply(&self, name: &str, how: (Form, bool), b: MatrixRef<'_, T>) -> Result<Matrix<T>> {
        self.origin.order().map_err(|error| error.during(name))?;
        with_placed!(self.factors, |kernels, factors| self
            .origin
            .applied(kernels, name, b, |b| solve(kernels, factors, how, b)))
    }

    /// A⁻¹ B.
    #[doc(alias = "getrs")]
    pub fn solve<'b>(&self, b: impl Into<MatrixRef<'b, T>>) -> Result<Matrix<T>> {
        self.apply("solve", (Form::Plain, false), b.into())
    }

    /// A⁻ᴴ B.
    pub fn solve_adjoint<'b>(&self, b: impl Into<MatrixRef<'b, T>>) -> Result<Matrix<T>> {
        self.apply("solve_adjoint", (Form::Adjoint, false), b.into())
    }

    /// A⁻ᵀ B.
    pub fn solve_transposed<'b>(&self, b: impl Into<MatrixRef<'b, T>>) -> Result<Matrix<T>> {
        self.apply("solve_transposed", (Form::Adjoint, T::DTYPE.is_complex()), b.into())
    }

    /// A⁻¹. To apply it, [`solve`](Self::solve) is quicker and leaves a smaller residual.
    #[doc(alias = "getri")]
    pub fn inverse(&self) -> Result<Matrix<T>> {
        with_placed!(self.factors, |kernels, factors| self.origin.inverse(kernels, factors))
    }

    /// det A.
    pub fn determinant(&self) -> Result<Determinant<T>> {
        let determinant = |_| with_placed!(self.factors, |kernels, factors| factors.determinant(kernels));
        self.origin.order().and_then(determinant).map_err(|error| error.during("determinant"))
    }

    /// An estimate of ‖A‖₁ ‖A⁻¹‖₁, from below and usually within a factor of 3. It costs about twenty solves, and
    /// memory for L and U.
    #[doc(alias = "gecon")]
    pub fn condition(&self) -> Result<f64> {
        let estimate = |n| {
            with_placed!(self.factors, |kernels, factors| general::plain_condition(
                kernels,
                factors,
                n,
                factors.norm(kernels)?
            ))
        };
        self.origin.order().and_then(estimate).map_err(|error| error.during("condition"))
    }
}

impl<T: Scalar> Debug for Lu<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Lu({} x {} {})", self.rows(), self.cols(), T::DTYPE)
    }
}
