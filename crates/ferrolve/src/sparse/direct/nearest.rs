//! The eigenpair of a sparse matrix that is nearest a shift.

use std::time::Instant;

use ferrolve_core::Part;
use ferrolve_dense::accuracy::Roundoff;
use ferrolve_sparse::cholesky::Given;
use ferrolve_sparse::direct::{Entries, check_finite, check_room};
use ferrolve_sparse::nearest::{self, Goal, Pair};

use super::task::{Factored, Task};
use crate::general::check_tolerance;
use crate::sparse::{Ordering, SparseMatrix};
use crate::{Device, Error, ErrorKind, Method, Precision, Report, Result, Scalar};

/// How to find an [`Eigenpair`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct EigenpairOptions {
    tolerance: Option<f64>,
    max_iterations: Option<usize>,
    ordering: Option<Ordering>,
}

impl EigenpairOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Stops once the residual, as an eigenpair of (A − σ I)⁻¹, is this share of that eigenvalue. The default is 8 ε.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance: Some(tolerance), ..self }
    }

    /// The most solves. The default is 2000.
    pub fn max_iterations(self, iterations: usize) -> Self {
        Self { max_iterations: Some(iterations), ..self }
    }

    /// Insists on one ordering for the factorization.
    pub fn ordering(self, ordering: Ordering) -> Self {
        Self { ordering: Some(ordering), ..self }
    }
}

/// A x = λ x, checked.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Eigenpair<T> {
    /// λ. It is real if A is Hermitian.
    pub value: T,
    /// x, of length 1, with its largest entry positive.
    pub vector: Vec<T>,
    /// The solves that it took.
    pub iterations: usize,
    /// How it was found, and how good it is.
    pub report: Report,
}

/// Factors A − σ I. A shift that is an eigenvalue is moved by a few roundings.
fn factor<T: Scalar>(
    device: &Device,
    a: Entries<'_, T>,
    shift: T,
    ordering: Option<Ordering>,
) -> Result<(Factored<T>, T)> {
    const MOST_MOVES: usize = 8;
    let attempt = |shift: T| {
        let shifted = nearest::shifted(a, shift)?;
        Task::new(device, &shifted, ordering).by_either().map(|(factored, _)| (factored, shift))
    };
    let (mut outcome, mut distance) = (attempt(shift), 0.0f64);
    for _ in 0..MOST_MOVES {
        let failure = outcome.as_ref().err().filter(|error| error.kind() == ErrorKind::Singular);
        let Some(pivot) = failure.and_then(Error::pivot) else { break };
        distance = nearest::rounding(a, shift, pivot - 1).max(8.0 * distance);
        outcome = attempt(shift - T::from_f64(distance));
    }
    outcome
}

fn find<T: Scalar>(
    device: &Device,
    matrix: &SparseMatrix<T>,
    shift: T,
    options: &EigenpairOptions,
) -> Result<Eigenpair<T>> {
    let (started, a, epsilon) = (Instant::now(), Entries::square(&matrix.csr)?, T::DTYPE.epsilon());
    let goal = Goal {
        tolerance: options.tolerance.unwrap_or(8.0 * epsilon),
        max_iterations: options.max_iterations.unwrap_or(2000),
        is_at_eigenvalue: false,
    };
    check_tolerance(goal.tolerance, "the tolerance")?;
    check_room(&matrix.csr).and_then(|()| check_finite(a, Part::All))?;
    if a.order() == 0 || !shift.to_c64().is_finite() {
        return Err(Error::invalid("the matrix must have a row, and the shift must be finite"));
    }
    let ((factors, report), used) = factor(&device.beside(matrix, None), a, shift, options.ordering)?;
    let goal = Goal { is_at_eigenvalue: used != shift, ..goal };
    let Pair { value, vector, backward_error, iterations } =
        factors.on_host(|solver| nearest::nearest(a, used, solver, goal))?;

    // The factors may be a thousand roundings off, and those of a far shift are roundings of that shift.
    let allowed = (1.0 + shift.magnitude() / nearest::norm(a).max(f64::MIN_POSITIVE))
        * (32.0 + goal.tolerance / epsilon);
    if Roundoff::new(T::DTYPE, Precision::Full).accept(backward_error / allowed, a.order()).is_err()
        || backward_error > epsilon.sqrt().max(4.0 * goal.tolerance.sqrt())
    {
        let message = format!(
            "the eigenpair failed its check (backward error {backward_error:.1e}); move the shift closer to the eigenvalues"
        );
        return Err(Error::new(ErrorKind::Inaccurate, message));
    }
    let value = if T::DTYPE.is_complex() && Given::Whole.check(a).is_ok() {
        T::from_f64(value.to_c64().re)
    } else {
        value
    };
    let report = Report {
        method: Method::InverseIteration,
        kernels: format!("{} by {}", report.method, report.kernels),
        backward_error: Some(backward_error),
        warnings: Vec::new(),
        time: started.elapsed(),
        ..report
    };
    Ok(Eigenpair { value, vector, iterations, report })
}

impl Device {
    /// The eigenpair of a square sparse matrix that is nearest a shift σ, by inverse iteration on one factorization of
    /// A − σ I. The device factors and solves, and the host combines the iterates.
    ///
    /// The matrix need not be Hermitian, but if a real one's nearest eigenvalues are a complex pair, that is an error which
    /// names them. Of two that are equally near, it finds one.
    ///
    /// ```
    /// let a = ferrolve::SparseMatrix::from_triplets((3, 3), [(0, 0, 1.0f64), (1, 1, 5.0), (2, 2, 9.0)])?;
    /// let pair = ferrolve::Device::auto().eigenpair_near(&a, 4.0)?;
    /// assert!((pair.value - 5.0).abs() < 1e-14 && (pair.vector[1] - 1.0).abs() < 1e-14);
    /// # Ok::<(), ferrolve::Error>(())
    /// ```
    #[doc(alias = "csreigvsi")]
    pub fn eigenpair_near<T: Scalar>(&self, a: &SparseMatrix<T>, shift: T) -> Result<Eigenpair<T>> {
        self.eigenpair_near_with(a, shift, &EigenpairOptions::new())
    }

    /// [`eigenpair_near`](Self::eigenpair_near), with options.
    ///
    /// ```
    /// let a = ferrolve::SparseMatrix::from_triplets((2, 2), [(0, 0, 1.0f64), (1, 1, 5.0)])?;
    /// let options = ferrolve::sparse::EigenpairOptions::new().tolerance(1e-6).max_iterations(50);
    /// assert!((ferrolve::Device::auto().eigenpair_near_with(&a, 4.0, &options)?.value - 5.0).abs() < 1e-5);
    /// # Ok::<(), ferrolve::Error>(())
    /// ```
    pub fn eigenpair_near_with<T: Scalar>(
        &self,
        a: &SparseMatrix<T>,
        shift: T,
        options: &EigenpairOptions,
    ) -> Result<Eigenpair<T>> {
        find(self, a, shift, options).map_err(|error| error.during("eigenpair_near"))
    }
}
