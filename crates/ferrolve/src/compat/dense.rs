//! The dense factorizations in LAPACK's storage. They do not wait for a GPU.

use ferrolve_core::kernels::{Backend, Buffer, EigenKernels};
use ferrolve_core::{Integers, Part, Scattered};
use ferrolve_dense::triangular::Form;
use ferrolve_dense::{cholesky, lapack};

use super::Queue;
use crate::cholesky::lower_of;
use crate::place::{Home, with_kernels};
use crate::{EighOptions, MatrixMut, MatrixRef, Method, Result, Scalar, Triangle};

/// How a matrix acts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// A
    Plain,
    /// Aᵀ
    Transpose,
    /// Aᴴ
    Adjoint,
    /// conj A
    Conjugate,
}

impl Operation {
    /// That whose result is the transpose of this one's.
    pub fn transposed(self) -> Self {
        match self {
            Self::Plain => Self::Transpose,
            Self::Transpose => Self::Plain,
            Self::Adjoint => Self::Conjugate,
            Self::Conjugate => Self::Adjoint,
        }
    }

    fn form(self) -> Form {
        if matches!(self, Self::Plain | Self::Conjugate) { Form::Plain } else { Form::Adjoint }
    }

    /// The factors that give it in that form.
    fn factors<T: Scalar>(self, given: MatrixRef<'_, T>) -> MatrixRef<'_, T> {
        let conjugates = T::DTYPE.is_complex() && matches!(self, Self::Transpose | Self::Conjugate);
        if conjugates { given.adjoint().transposed() } else { given }
    }
}

/// Aᵀ = Uᵀ (Uᵀ)ᴴ, so an upper triangle is the lower one of the transpose.
fn lower<T: Scalar>(a: MatrixMut<'_, T>, triangle: Triangle) -> MatrixMut<'_, T> {
    if triangle == Triangle::Upper { a.transposed() } else { a }
}

impl Queue {
    fn prepare<T: Scalar>(self, method: Method) -> Result<()> {
        with_kernels!(self.0, |kernels| kernels.prepare(method, T::DTYPE).map(drop))
    }

    /// `potrf`
    pub fn cholesky<T: Scalar>(
        self,
        a: MatrixMut<'_, T>,
        triangle: Triangle,
        info: Integers<'_>,
    ) -> Result<()> {
        let (n, a) = (a.view().rows(), lower(a, triangle));
        with_kernels!(self.0, |kernels| lapack::cholesky::factor(
            &kernels.tuned(T::DTYPE, n),
            kernels.here(a)?,
            info
        ))
    }

    /// `potrs`
    pub fn cholesky_solve<T: Scalar>(
        self,
        factor: MatrixRef<'_, T>,
        triangle: Triangle,
        b: MatrixMut<'_, T>,
    ) -> Result<()> {
        with_kernels!(self.0, |kernels| {
            let l = kernels.stage(lower_of(factor, triangle), Part::Lower)?;
            cholesky::solve(&kernels.tuned(T::DTYPE, factor.rows()), l.view(), kernels.here(b)?)
        })
    }

    /// `potri`
    pub fn cholesky_invert<T: Scalar>(
        self,
        factor: MatrixMut<'_, T>,
        triangle: Triangle,
        info: Integers<'_>,
    ) -> Result<()> {
        with_kernels!(self.0, |kernels| lapack::cholesky::invert(
            &kernels,
            kernels.here(lower(factor, triangle))?,
            info
        ))
    }

    /// `potrfBatched`
    pub fn cholesky_items<T: Scalar>(
        self,
        a: Scattered<'_, T>,
        triangle: Triangle,
        info: Integers<'_>,
    ) -> Result<()> {
        with_kernels!(self.0, |kernels| lapack::cholesky::factor_items(&kernels, a, triangle, info))
    }

    /// `potrsBatched`
    pub fn cholesky_solve_items<T: Scalar>(
        self,
        factors: Scattered<'_, T>,
        triangle: Triangle,
        b: Scattered<'_, T>,
    ) -> Result<()> {
        with_kernels!(self.0, |kernels| lapack::cholesky::solve_items(&kernels, factors, triangle, b))
    }

    /// `getrf`
    pub fn lu<T: Scalar>(self, a: MatrixMut<'_, T>, pivots: Integers<'_>, info: Integers<'_>) -> Result<()> {
        self.prepare::<T>(Method::Lu)?;
        with_kernels!(self.0, |kernels| lapack::lu::factor(&kernels, kernels.here(a)?, pivots, info))
    }

    /// `getrs`. `info` gets the complaint if a pivot is no row, and otherwise 0.
    pub fn lu_solve<T: Scalar>(
        self,
        (packed, pivots): (MatrixRef<'_, T>, Integers<'_>),
        operation: Operation,
        b: MatrixMut<'_, T>,
        complaint: (Integers<'_>, i32),
    ) -> Result<()> {
        with_kernels!(self.0, |kernels| {
            let packed = kernels.stage(operation.factors(packed), Part::All)?;
            lapack::lu::solve(
                &kernels,
                (packed.view(), pivots),
                operation.form(),
                kernels.here(b)?,
                complaint,
            )
        })
    }

    /// `sytrf`
    pub fn ldl<T: Scalar>(
        self,
        a: MatrixMut<'_, T>,
        triangle: Triangle,
        pivots: Integers<'_>,
        info: Integers<'_>,
    ) -> Result<()> {
        self.prepare::<T>(Method::Ldl)?;
        with_kernels!(self.0, |kernels| lapack::ldl::factor(
            &kernels,
            kernels.here(a)?,
            triangle,
            pivots,
            info
        ))
    }

    /// `sytrs`, which complains as [`lu_solve`](Self::lu_solve) does.
    pub fn ldl_solve<T: Scalar>(
        self,
        (packed, pivots): (MatrixRef<'_, T>, Integers<'_>),
        triangle: Triangle,
        b: MatrixMut<'_, T>,
        complaint: (Integers<'_>, i32),
    ) -> Result<()> {
        with_kernels!(self.0, |kernels| {
            let packed = kernels.stage(packed, Part::All)?;
            lapack::ldl::solve(&kernels, (packed.view(), pivots), triangle, kernels.here(b)?, complaint)
        })
    }

    /// `geqrf`
    pub fn qr<T: Scalar>(self, a: MatrixMut<'_, T>, tau: MatrixMut<'_, T>) -> Result<()> {
        self.prepare::<T>(Method::Qr)?;
        with_kernels!(self.0, |kernels| lapack::qr::factor(&kernels, kernels.here(a)?, kernels.here(tau)?))
    }

    /// `orgqr`
    pub fn form_q<T: Scalar>(self, a: MatrixMut<'_, T>, tau: MatrixRef<'_, T>) -> Result<()> {
        with_kernels!(self.0, |kernels| {
            let (a, tau) = (kernels.here(a)?, kernels.stage(tau, Part::All)?);
            let reflectors = a.view().block(0..a.rows(), 0..tau.view().rows());
            let q = lapack::qr::regroup(&kernels, reflectors, tau.view())?.q(&kernels, a.cols())?;
            kernels.copy(Buffer::view(&q), a, Part::All)
        })
    }

    /// `ormqr`, from the left.
    pub fn apply_q<T: Scalar>(
        self,
        [reflectors, tau]: [MatrixRef<'_, T>; 2],
        operation: Operation,
        c: MatrixMut<'_, T>,
    ) -> Result<()> {
        with_kernels!(self.0, |kernels| {
            let [v, tau] = [reflectors, tau].map(|given| kernels.stage(operation.factors(given), Part::All));
            lapack::qr::regroup(&kernels, v?.view(), tau?.view())?.apply(
                &kernels,
                operation.form(),
                kernels.here(c)?,
            )
        })
    }

    /// `syevjBatched`, for items side by side, of which there is at least one. One that fails gets NaN, and an `info` of n + 1.
    /// This waits only if the items are so few and large that they are taken one at a time.
    pub fn eigh_items<T: Scalar>(
        self,
        mut a: MatrixMut<'_, T>,
        (triangle, has_vectors): (Triangle, bool),
        mut values: MatrixMut<'_, T::Real>,
        info: Integers<'_>,
    ) -> Result<()> {
        let (n, count) = (values.view().rows(), values.view().cols());
        if let Some(gpu) = self.0.gpu().filter(|gpu| gpu.decomposes_at_once(T::DTYPE, n, count)) {
            return gpu.queue_eigenpairs(gpu.here(a)?, (triangle, has_vectors), gpu.here(values)?, info);
        }
        let options = EighOptions::new().triangle(triangle);
        let found = self
            .device()
            .eigh_batch_with(a.view(), &if has_vectors { options } else { options.values_only() })?;
        values.copy_from(&found.values)?;
        if has_vectors {
            a.copy_from(&found.vectors)?;
        }
        self.set_integers(info, 0)?;
        found
            .failures
            .iter()
            .try_for_each(|&(item, _)| self.set_integers(info.range(item..item + 1), n as i32 + 1))
    }
}
