//! Bunch and Kaufman's factorization of symmetric or Hermitian matrices, and what can be done with it.

use std::fmt::{self, Debug};
use std::marker::PhantomData;
use std::time::Instant;

use ferrolve_core::kernels::{Backend, GeneralKernels, Norm};
use ferrolve_core::{HostMatrix, Part, View};
use ferrolve_cpu::Cpu;
use ferrolve_dense::general::scaling::Scales;
use ferrolve_dense::general::{self, Factored, blocks};
use ferrolve_dense::triangular::Form;
use ferrolve_dense::{hermitian, ldl};

use super::{applied, made};
use crate::cholesky::order_of;
use crate::{
    Determinant, Device, Error, ErrorKind, Inertia, Matrix, MatrixRef, Method, Order, Report, Result, Scalar,
    Symmetry, Triangle,
};

/// How to find an [`Ldl`]. By default the matrix is Hermitian, and its lower triangle is read.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct LdlOptions {
    triangle: Triangle,
    symmetry: Symmetry,
    checked: bool,
}

impl LdlOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The triangle that holds the matrix. The factor is L either way.
    pub fn triangle(self, triangle: Triangle) -> Self {
        Self { triangle, ..self }
    }

    /// Whether a complex matrix is Hermitian or symmetric.
    pub fn symmetry(self, symmetry: Symmetry) -> Self {
        Self { symmetry, ..self }
    }

    /// Reads both triangles, which must agree: to rounding, or exactly if the matrix is complex symmetric. It
    /// also estimates the condition after equilibration, and tries one solve. The report warns if either is bad.
    pub fn checked(self) -> Self {
        Self { checked: true, ..self }
    }
}

/// The factors of P A Pᵀ = L D Lᴴ, or of L D Lᵀ for a complex symmetric matrix. D has blocks of one or two rows.
/// Its solves check nothing but shapes, and pass a NaN on.
///
/// ```
/// let ldl = ferrolve::Device::auto().ldl(&[[0.0, 2.0], [2.0, 1.0]])?;
/// assert_eq!(ldl.solve(&[4.0, 4.0])?.to_vec()?, [1.0, 2.0]);
/// assert_eq!(ldl.inertia().map(|inertia| inertia.negative), Some(1));
/// # Ok::<(), ferrolve::Error>(())
/// ```
pub struct Ldl<'a, T: Scalar> {
    factors: ldl::Ldl<Cpu, T>,
    report: Report,
    /// As with `Cholesky`, the lifetime is that of the memory which holds the factors.
    memory: PhantomData<&'a mut [T]>,
}

/// The view whose lower triangle is the matrix's.
fn lower_of<T: Scalar>(a: View<'_, T>, triangle: Triangle, symmetry: Symmetry) -> View<'_, T> {
    match (triangle, symmetry) {
        (Triangle::Lower, _) => a,
        (_, Symmetry::Hermitian) => a.adjoint(),
        _ => a.transposed(),
    }
}

/// Refuses a NaN or an infinity in one triangle, and says where it is.
fn check_finite<T: Scalar>(a: View<'_, T>, triangle: Triangle) -> Result<()> {
    let part = if triangle == Triangle::Lower { Part::Lower } else { Part::Upper };
    general::finite_norms(&Cpu, blocks::triangle(&Cpu, a, part)?.view(), Norm::Max, "the matrix").map(drop)
}

/// The whole of the matrix that one triangle stands for.
pub(super) fn completed<T: Scalar>(
    a: View<'_, T>,
    triangle: Triangle,
    symmetry: Symmetry,
) -> Result<HostMatrix<T>> {
    check_finite(a, triangle)?;
    let mut whole = Cpu.duplicate(lower_of(a, triangle, symmetry), Part::Lower, Order::ColumnMajor)?;
    ldl::mirror(&Cpu, &mut whole, symmetry)?;
    Ok(whole)
}

fn check_symmetry<T: Scalar>(a: View<'_, T>, symmetry: Symmetry) -> Result<()> {
    if symmetry == Symmetry::Hermitian || !T::DTYPE.is_complex() {
        return hermitian::check(&Cpu, a);
    }
    general::finite_norms(&Cpu, a, Norm::Max, "the matrix")?;
    let refusal = || Error::new(ErrorKind::NotHermitian, "the matrix is not its own transpose; use lu");
    Cpu.is_symmetric(a)?.then_some(()).ok_or_else(refusal)
}

fn factor<T: Scalar>(
    a: View<'_, T>,
    &LdlOptions { triangle, symmetry, checked }: &LdlOptions,
) -> Result<Ldl<'static, T>> {
    let started = Instant::now();
    if checked {
        check_symmetry(a, symmetry)?;
    }
    let copy = Cpu.duplicate(lower_of(a, triangle, symmetry), Part::Lower, Order::ColumnMajor)?;
    // What is not finite reaches a pivot, so it is looked for only then.
    let factors =
        ldl::Ldl::new(&Cpu, copy, symmetry).or_else(|error| check_finite(a, triangle).and(Err(error)))?;
    let mut report = super::report(Method::Ldl, started);
    if checked {
        super::judge(&mut report, a, &factors, &Scales::symmetric(&Cpu, a)?)?;
    }
    Ok(Ldl { factors, report: Report { time: started.elapsed(), ..report }, memory: PhantomData })
}

impl Device {
    /// Factors a symmetric or Hermitian matrix that need not be definite, from its lower triangle. A NaN, an
    /// infinity or a zero pivot is an error.
    #[doc(alias = "sytrf", alias = "hetrf")]
    pub fn ldl<'a, T: Scalar>(&self, a: impl Into<MatrixRef<'a, T>>) -> Result<Ldl<'static, T>> {
        self.ldl_with(a, &LdlOptions::new())
    }

    /// [`ldl`](Self::ldl), with options.
    pub fn ldl_with<'a, T: Scalar>(
        &self,
        a: impl Into<MatrixRef<'a, T>>,
        options: &LdlOptions,
    ) -> Result<Ldl<'static, T>> {
        let a = a.into();
        order_of(a).and_then(|_| factor(self.on_cpu(a)?, options)).map_err(|error| error.during("ldl"))
    }
}

impl<T: Scalar> Ldl<'_, T> {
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

    /// D, as a whole matrix.
    pub fn d(&self) -> Result<Matrix<T>> {
        made("d", self.factors.d())
    }

    /// The row of A that each row of P A is, counted from 0.
    pub fn permutation(&self) -> &[usize] {
        &self.factors.order
    }

    /// The lower triangle and `ipiv` that LAPACK's `hetrf` or `sytrf` leaves with `uplo` = L, whichever triangle was read.
    pub fn to_lapack(&self) -> Result<(Matrix<T>, Vec<i64>)> {
        let (packed, ipiv) = self.factors.to_lapack(&Cpu).map_err(|error| error.during("to_lapack"))?;
        Ok((Matrix::on_host(packed), ipiv))
    }

    /// A⁻¹ B.
    #[doc(alias = "sytrs", alias = "hetrs")]
    pub fn solve<'b>(&self, b: impl Into<MatrixRef<'b, T>>) -> Result<Matrix<T>> {
        applied("solve", self.rows(), b.into(), |b| self.factors.solve(&Cpu, Form::Plain, b))
    }

    /// A⁻¹. To apply it, [`solve`](Self::solve) is quicker and leaves a smaller residual.
    #[doc(alias = "sytri", alias = "hetri")]
    pub fn inverse(&self) -> Result<Matrix<T>> {
        super::inverse(&self.factors, self.rows())
    }

    /// det A.
    pub fn determinant(&self) -> Result<Determinant<T>> {
        Ok(self.factors.determinant())
    }

    /// The signs of the eigenvalues, unless the matrix is complex symmetric. One that is as small as the rounding
    /// error may be counted on either side, and [`condition`](Self::condition) says whether there is one.
    pub fn inertia(&self) -> Option<Inertia> {
        self.factors.inertia()
    }

    /// An estimate of ‖A‖₁ ‖A⁻¹‖₁, from below and usually within a factor of 3. It costs about twenty solves.
    #[doc(alias = "sycon", alias = "hecon")]
    pub fn condition(&self) -> Result<f64> {
        let norm = self.factors.norm(&Cpu);
        norm.and_then(|norm| general::plain_condition(&Cpu, &self.factors, self.rows(), norm))
            .map_err(|error| error.during("condition"))
    }
}

impl<T: Scalar> Debug for Ldl<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Ldl({0} x {0} {1})", self.rows(), T::DTYPE)
    }
}
