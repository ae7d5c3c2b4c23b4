//! The eigenvalues and eigenvectors of one Hermitian matrix, or of a pair.

use std::time::Instant;

use ferrolve_core::Part;
use ferrolve_core::kernels::Buffer;
use ferrolve_dense::eigen::generalized::Metric;
use ferrolve_dense::eigen::{self, check, jacobi};
use ferrolve_dense::general::blocks;
use ferrolve_dense::hermitian;

use super::{job, narrowed};
use crate::cholesky::order_of;
use crate::general::{begin, completed, part_of};
use crate::place::{Home, with_kernels};
use crate::{
    Device, EighOptions, Error, JacobiConvergence, Matrix, MatrixRef, Method, Report, Result, Scalar,
    Symmetry,
};

/// Eigenvalues and eigenvectors. The error in each value is a modest multiple of the largest one's rounding error.
///
/// ```
/// let a = [[3.5, 0.5, 0.0], [0.5, 3.5, 0.0], [0.0, 0.0, 2.0]];
/// let found = ferrolve::Device::auto().eigh(&a)?;
/// assert!(found.values.iter().zip([2.0, 3.0, 4.0]).all(|(found, exact)| f64::abs(found - exact) < 1e-14));
/// assert_eq!(f64::abs(found.vectors.get(2, 0)?), 1.0);
/// # Ok::<(), ferrolve::Error>(())
/// ```
#[derive(Debug)]
#[non_exhaustive]
pub struct Eigh<T: Scalar> {
    /// The eigenvalues, ascending.
    pub values: Vec<T::Real>,
    /// An orthonormal column for each value, or no column if only values were asked for. They are where A was.
    pub vectors: Matrix<T>,
    /// How many eigenvalues come before the first of these.
    pub first: usize,
    /// How far Jacobi's method went, if it was used.
    pub convergence: Option<JacobiConvergence>,
    /// Where and how they were computed.
    pub report: Report,
}

/// The whole of the matrix, to overwrite.
fn whole<K: Home, T: Scalar>(
    kernels: &K,
    a: MatrixRef<'_, T>,
    options: &EighOptions,
) -> Result<K::Buffer<T>> {
    let staged = kernels.stage(a, if options.checked { Part::All } else { part_of(options.triangle) })?;
    if options.checked {
        hermitian::check(kernels, staged.view())?;
    }
    completed(kernels, staged, options.triangle, Symmetry::Hermitian)
}

fn decompose<K: Home, T: Scalar>(
    kernels: &K,
    given: MatrixRef<'_, T>,
    b: Option<MatrixRef<'_, T>>,
    options: &EighOptions,
) -> Result<Eigh<T>> {
    let (wanted, method) = (
        options.wanted(given.rows())?,
        if options.jacobi.is_some() { Method::Jacobi } else { Method::Tridiagonal },
    );
    let (mut report, mut a) = (begin(kernels, method, T::DTYPE)?, whole(kernels, given, options)?);
    let metric = b
        .map(|b| Metric::new(kernels, whole(kernels, b, options)?))
        .transpose()
        .map_err(|error| error.during("B"))?;
    if let Some(metric) = &metric {
        report.judge(T::DTYPE, metric.condition(kernels)?, 1.0);
        metric.reduce(kernels, a.view_mut())?;
    }
    let original =
        (options.checked && wanted.has_vectors).then(|| blocks::copy(kernels, a.view())).transpose()?;

    let (mut found, convergence) = match &options.jacobi {
        None => (eigen::decompose::<K::Eigensolver, K, T>(kernels, a, &wanted)?, None),
        Some(limits) => {
            let tolerance = limits.tolerance.unwrap_or(T::DTYPE.epsilon());
            let (found, how) = jacobi::decompose(kernels, a, &wanted, tolerance, limits.max_sweeps)?;
            if !limits.may_stop_short {
                jacobi::check(how, tolerance)?;
            }
            (found, Some(how))
        }
    };
    let (vectors, residual) = ([found.vectors.view(); 2], convergence.map_or(0.0, |how| how.residual));
    report.backward_error =
        original.map(|a| check::probe(kernels, a, &found.values, vectors, residual)).transpose()?;
    report.fall_back(found.fell_back.then(|| "divide and conquer took over from inverse iteration".into()));
    metric.map_or(Ok(()), |metric| metric.restore(kernels, found.vectors.view_mut()))?;
    let (values, vectors) = (narrowed::<T>(&found.values), kernels.deliver(found.vectors, given)?);
    Ok(Eigh { values, vectors, first: found.first, convergence, report })
}

impl Device {
    /// Finds all eigenvalues and eigenvectors of a symmetric or Hermitian matrix, from its lower triangle. A NaN or an
    /// infinity there is an error.
    ///
    /// [`Eigh`] has an example.
    #[doc(alias = "syevd", alias = "heevd")]
    pub fn eigh<'a, T: Scalar>(&self, a: impl Into<MatrixRef<'a, T>>) -> Result<Eigh<T>> {
        self.eigh_with(a, &EighOptions::new())
    }

    /// The eigenvalues alone, ascending.
    ///
    /// ```
    /// let values: Vec<f64> = ferrolve::Device::auto().eigvalsh(&[[2.0f64, 1.0], [1.0, 2.0]])?;
    /// assert!((values[0] - 1.0).abs() < 1e-14 && (values[1] - 3.0).abs() < 1e-14);
    /// # Ok::<(), ferrolve::Error>(())
    /// ```
    #[doc(alias = "eigenvalues")]
    pub fn eigvalsh<'a, T: Scalar>(&self, a: impl Into<MatrixRef<'a, T>>) -> Result<Vec<T::Real>> {
        Ok(self.eigh_with(a, &EighOptions::new().values_only())?.values)
    }

    /// [`eigh`](Self::eigh), with options.
    ///
    /// ```
    /// let a = [[1.0, 0.0, 0.0], [0.0, 5.0, 0.0], [0.0, 0.0, 3.0]];
    /// let found = ferrolve::Device::auto().eigh_with(&a, &ferrolve::EighOptions::new().interval(1.0, 4.0))?;
    /// assert_eq!((found.values, found.first, found.vectors.cols()), (vec![3.0], 1, 1));
    /// # Ok::<(), ferrolve::Error>(())
    /// ```
    #[doc(alias = "syevdx", alias = "heevdx")]
    pub fn eigh_with<'a, T: Scalar>(
        &self,
        a: impl Into<MatrixRef<'a, T>>,
        options: &EighOptions,
    ) -> Result<Eigh<T>> {
        self.eigenpairs(a.into(), None, options).map_err(|error| error.during("eigh"))
    }

    /// Solves A x = λ B x, for a Hermitian A and a positive definite B. The options apply to both. The vectors satisfy
    /// Xᴴ B X = I.
    ///
    /// Errors grow with the condition of B, which the report gives, and warns of if it is too much. A backward error is that
    /// of the standard problem which the pair is reduced to.
    ///
    /// ```
    /// let (stiffness, mass) = ([[8.0, 0.0], [0.0, 3.0]], [[4.0, 0.0], [0.0, 1.0]]);
    /// let modes = ferrolve::Device::auto().eigh_generalized(&stiffness, &mass, &Default::default())?;
    /// assert_eq!((modes.values, f64::abs(modes.vectors.get(0, 0)?)), (vec![2.0, 3.0], 0.5));
    /// # Ok::<(), ferrolve::Error>(())
    /// ```
    #[doc(alias = "sygvd", alias = "hegvd", alias = "sygvdx", alias = "sygvj")]
    pub fn eigh_generalized<'a, 'b, T: Scalar>(
        &self,
        a: impl Into<MatrixRef<'a, T>>,
        b: impl Into<MatrixRef<'b, T>>,
        options: &EighOptions,
    ) -> Result<Eigh<T>> {
        self.eigenpairs(a.into(), Some(b.into()), options).map_err(|error| error.during("eigh"))
    }

    fn eigenpairs<T: Scalar>(
        &self,
        a: MatrixRef<'_, T>,
        b: Option<MatrixRef<'_, T>>,
        options: &EighOptions,
    ) -> Result<Eigh<T>> {
        let (started, n) = (Instant::now(), order_of(a)?);
        if let Some(b) = b.filter(|b| (b.rows(), b.cols()) != (n, n)) {
            return Err(Error::invalid(format!("A is {n} x {n}, but B is {} x {}", b.rows(), b.cols())));
        }
        let (resident, job) = (a.gpu().or(b.and_then(|b| b.gpu())), job::<T>(n, 1, !options.values_only));
        let (mut found, fallback) = self
            .run(resident, job, |place| with_kernels!(place, |kernels| decompose(&kernels, a, b, options)))?;
        found.report.fall_back(fallback);
        found.report.time = started.elapsed();
        Ok(found)
    }
}
