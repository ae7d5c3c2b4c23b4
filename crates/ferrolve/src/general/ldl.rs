//! Bunch and Kaufman's factorization of symmetric or Hermitian matrices, and what can be done with it.

use std::fmt::{self, Debug};
use std::marker::PhantomData;

use ferrolve_core::kernels::{Buffer, Held, Norm};
use ferrolve_core::{Part, View};
use ferrolve_cpu::Cpu;
use ferrolve_cuda::Gpu;
use ferrolve_dense::general::scaling::Scales;
use ferrolve_dense::general::{self, Factored, blocks};
use ferrolve_dense::triangular::Form;
use ferrolve_dense::{hermitian, ldl};

use super::begin;
use super::factors::{Origin, judge};
use crate::cholesky::order_of;
use crate::place::{Home, Placed, placed, with_placed};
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

    /// The triangle that holds the matrix. The factor is L either way, but as in LAPACK the pivots of an upper triangle
    /// are taken from its last row up.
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
/// They are on the device that computed them. Solves check nothing but shapes, and pass a NaN on. Each result is where
/// its input was.
///
/// ```
/// let ldl = ferrolve::Device::auto().ldl(&[[0.0, 2.0], [2.0, 1.0]])?;
/// assert_eq!(ldl.solve(&[4.0, 4.0])?.to_vec()?, [1.0, 2.0]);
/// assert_eq!(ldl.inertia().map(|inertia| inertia.negative), Some(1));
/// # Ok::<(), ferrolve::Error>(())
/// ```
pub struct Ldl<'a, T: Scalar> {
    factors: Placed<ldl::Ldl<Cpu, T>, ldl::Ldl<Gpu, T>>,
    origin: Origin,
    /// As with `Cholesky`, the lifetime is that of the memory which holds the factors.
    memory: PhantomData<&'a mut [T]>,
}

pub(crate) fn part_of(triangle: Triangle) -> Part {
    if triangle == Triangle::Lower { Part::Lower } else { Part::Upper }
}

/// Refuses a NaN or an infinity in one triangle, and says where it is.
fn check_finite<K: Home, T: Scalar>(kernels: &K, a: View<'_, T, K::Space>, triangle: Triangle) -> Result<()> {
    general::finite_norms(
        kernels,
        blocks::triangle(kernels, a, part_of(triangle))?.view(),
        Norm::Max,
        "the matrix",
    )
    .map(drop)
}

/// The whole of the matrix that one triangle stands for.
pub(crate) fn completed<K: Home, T: Scalar>(
    kernels: &K,
    a: Held<'_, T, K>,
    triangle: Triangle,
    symmetry: Symmetry,
) -> Result<K::Buffer<T>> {
    check_finite(kernels, a.view(), triangle)?;
    let lower = match (triangle, symmetry) {
        (Triangle::Lower, _) => a.view(),
        (_, Symmetry::Hermitian) => a.view().adjoint(),
        _ => a.view().transposed(),
    };
    let mut whole = kernels.duplicate(lower, Part::Lower, Order::ColumnMajor)?;
    ldl::mirror(kernels, &mut whole, symmetry)?;
    Ok(whole)
}

fn check_symmetry<K: Home, T: Scalar>(
    kernels: &K,
    a: View<'_, T, K::Space>,
    symmetry: Symmetry,
) -> Result<()> {
    if symmetry == Symmetry::Hermitian || !T::DTYPE.is_complex() {
        return hermitian::check(kernels, a);
    }
    general::finite_norms(kernels, a, Norm::Max, "the matrix")?;
    let refusal = || Error::new(ErrorKind::NotHermitian, "the matrix is not its own transpose; use lu");
    kernels.is_symmetric(a)?.then_some(()).ok_or_else(refusal)
}

fn factor<K: Home, T: Scalar>(
    kernels: &K,
    a: MatrixRef<'_, T>,
    &LdlOptions { triangle, symmetry, checked }: &LdlOptions,
) -> Result<(ldl::Ldl<K, T>, Report)> {
    let mut report = order_of(a).and_then(|_| begin(kernels, Method::Ldl, T::DTYPE))?;
    let staged = kernels.stage(a, if checked { Part::All } else { part_of(triangle) })?;
    let (a, copy) = (staged.view(), |lower| kernels.duplicate(lower, Part::Lower, Order::ColumnMajor));
    if checked {
        check_symmetry(kernels, a, symmetry)?;
    }
    let factors = match triangle {
        Triangle::Lower => ldl::Ldl::new(kernels, copy(a)?, symmetry),
        Triangle::Upper => ldl::Ldl::of_reversed(kernels, copy(a.reversed())?, symmetry),
    };
    // What is not finite reaches a pivot, so it is looked for only then.
    let factors = factors.or_else(|error| check_finite(kernels, a, triangle).and(Err(error)))?;
    if checked {
        judge(kernels, &mut report, a, &factors, &Scales::symmetric(kernels, a)?)?;
    }
    Ok((factors, report))
}

impl Device {
    /// Factors a symmetric or Hermitian matrix that need not be definite, from its lower triangle. A NaN, an
    /// infinity or a zero pivot is an error.
    ///
    /// [`Ldl`] has an example.
    #[doc(alias = "sytrf", alias = "hetrf")]
    pub fn ldl<'a, T: Scalar>(&self, a: impl Into<MatrixRef<'a, T>>) -> Result<Ldl<'static, T>> {
        self.ldl_with(a, &LdlOptions::new())
    }

    /// [`ldl`](Self::ldl), with options.
    ///
    /// ```
    /// let options = ferrolve::LdlOptions::new().triangle(ferrolve::Triangle::Upper);
    /// let ldl = ferrolve::Device::auto().ldl_with(&[[1.0, 2.0], [0.0, 1.0]], &options)?;
    /// assert_eq!(ldl.inertia().map(|inertia| inertia.negative), Some(1));
    /// # Ok::<(), ferrolve::Error>(())
    /// ```
    pub fn ldl_with<'a, T: Scalar>(
        &self,
        a: impl Into<MatrixRef<'a, T>>,
        options: &LdlOptions,
    ) -> Result<Ldl<'static, T>> {
        let a = a.into();
        let (factors, origin) =
            self.factor(Method::Ldl, a, &mut |place| placed!(place, |kernels| factor(kernels, a, options)))?;
        Ok(Ldl { factors, origin, memory: PhantomData })
    }
}

impl<T: Scalar> Ldl<'_, T> {
    /// The number of rows, and of columns.
    pub fn rows(&self) -> usize {
        self.origin.rows
    }

    /// Where and how it was computed.
    pub fn report(&self) -> &Report {
        &self.origin.report
    }

    /// A copy of L, which has ones on its diagonal.
    pub fn l(&self) -> Result<Matrix<T>> {
        with_placed!(self.factors, |kernels, factors| {
            self.origin.made(kernels, "l", blocks::unit_lower(kernels, factors.packed.view()))
        })
    }

    /// D, as a whole matrix on the host.
    pub fn d(&self) -> Result<Matrix<T>> {
        with_placed!(self.factors, |_, factors| factors.d())
            .map(Matrix::on_host)
            .map_err(|error| error.during("d"))
    }

    /// The row of A that each row of P A is, counted from 0.
    pub fn permutation(&self) -> &[usize] {
        with_placed!(self.factors, |_, factors| &factors.order)
    }

    /// The matrix, on the host, and the `ipiv` that LAPACK's `hetrf` or `sytrf` leaves in the triangle that was read.
    pub fn to_lapack(&self) -> Result<(Matrix<T>, Vec<i64>)> {
        let (packed, ipiv) = with_placed!(self.factors, |kernels, factors| factors.to_lapack(kernels))
            .map_err(|error| error.during("to_lapack"))?;
        Ok((Matrix::on_host(packed), ipiv))
    }

    /// A⁻¹ B.
    #[doc(alias = "sytrs", alias = "hetrs")]
    pub fn solve<'b>(&self, b: impl Into<MatrixRef<'b, T>>) -> Result<Matrix<T>> {
        with_placed!(self.factors, |kernels, factors| {
            self.origin.applied(kernels, "solve", b.into(), |b| factors.solve(kernels, Form::Plain, b))
        })
    }

    /// A⁻¹. To apply it, [`solve`](Self::solve) is quicker and leaves a smaller residual.
    #[doc(alias = "sytri", alias = "hetri")]
    pub fn inverse(&self) -> Result<Matrix<T>> {
        with_placed!(self.factors, |kernels, factors| self.origin.inverse(kernels, factors))
    }

    /// det A.
    pub fn determinant(&self) -> Result<Determinant<T>> {
        Ok(with_placed!(self.factors, |_, factors| factors.determinant()))
    }

    /// The signs of the eigenvalues, unless the matrix is complex symmetric. One that is as small as the rounding
    /// error may be counted on either side, and [`condition`](Self::condition) says whether there is one.
    pub fn inertia(&self) -> Option<Inertia> {
        with_placed!(self.factors, |_, factors| factors.inertia())
    }

    /// An estimate of ‖A‖₁ ‖A⁻¹‖₁, from below and usually within a factor of 3. It costs about twenty solves.
    #[doc(alias = "sycon", alias = "hecon")]
    pub fn condition(&self) -> Result<f64> {
        with_placed!(self.factors, |kernels, factors| {
            factors
                .norm(kernels)
                .and_then(|norm| general::plain_condition(kernels, factors, self.rows(), norm))
        })
        .map_err(|error| error.during("condition"))
    }
}

impl<T: Scalar> Debug for Ldl<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Ldl({0} x {0} {1})", self.rows(), T::DTYPE)
    }
}
