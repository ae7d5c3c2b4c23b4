//! The one-shot sparse solve, which chooses its method and checks its answer.

use std::time::Instant;

use ferrolve_core::{Csr, Part};
use ferrolve_sparse::cholesky::{Given, has_positive_diagonal};
use ferrolve_sparse::direct::{Entries, Pattern, System, check_finite, check_room};
use ferrolve_sparse::lu::{Settings, singular};

use super::operands::{Solves, check_rows, checked};
use super::{
    CholeskyAnalysis, LuAnalysis, QrAnalysis, SparseCholeskyOptions, SparseLuOptions, SparseQrOptions, place,
};
use crate::place::Place;
use crate::sparse::{Ordering, SparseMatrix};
use crate::{Device, Error, ErrorKind, MatrixRef, Method, Report, Result, Scalar, Solution, Triangle};

/// How to solve a sparse system. By default the whole matrix is read, and the method and the ordering are chosen from it.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct SparseSolveOptions {
    method: Option<Method>,
    ordering: Option<Ordering>,
    triangle: Option<Triangle>,
    always_condition: bool,
}

impl SparseSolveOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Insists on Cholesky, LU or QR. To Cholesky, a matrix that stores one triangle stands for its Hermitian whole.
    pub fn method(self, method: Method) -> Self {
        Self { method: Some(method), ..self }
    }

    /// Insists on one ordering.
    pub fn ordering(self, ordering: Ordering) -> Self {
        Self { ordering: Some(ordering), ..self }
    }

    /// Says that the matrix is Hermitian, and that only this triangle is to be read.
    pub fn triangle(self, triangle: Triangle) -> Self {
        Self { triangle: Some(triangle), ..self }
    }

    /// Estimates the condition even when a cheap bound on it gives no cause to.
    pub fn with_condition(self) -> Self {
        Self { always_condition: true, ..self }
    }
}

/// Cholesky or LU factors, and their report.
pub(super) type Factored<T> = (Box<dyn Solves<T>>, Report);

/// A whole, finite, square matrix that is to be factored.
pub(super) struct Task<'a, T> {
    pub place: Place,
    pub a: &'a Csr<T>,
    pub ordering: Option<Ordering>,
}

impl<T: Scalar> Task<'_, T> {
    /// For a matrix that is known to be Hermitian.
    fn by_cholesky(&self) -> Result<Factored<T>> {
        let options = SparseCholeskyOptions {
            ordering: self.ordering,
            triangle: Some(Triangle::Lower),
            checked: false,
        };
        let factor =
            CholeskyAnalysis::new(self.place, self.a, &options)?.factor_since(Instant::now(), self.a)?;
        let report = factor.report().clone();
        Ok((Box::new(factor), report))
    }

    fn by_lu(&self) -> Result<Factored<T>> {
        let options = SparseLuOptions(Settings { ordering: self.ordering, ..Settings::default() });
        let factors = LuAnalysis::new(self.place, self.a, &options)?.factor_since(Instant::now(), self.a)?;
        let report = factors.report().clone();
        Ok((Box::new(factors), report))
    }

    /// By Cholesky if the matrix is positive definite, and otherwise by LU.
    pub fn by_either(&self) -> Result<Factored<T>> {
        let a = Entries::square(self.a)?;
        if !has_positive_diagonal(a) || Given::Whole.check(a).is_err() {
            return self.by_lu();
        }
        let refusal = match self.by_cholesky() {
            Err(error) if error.kind() == ErrorKind::NotPositiveDefinite => error,
            outcome => return outcome,
        };
        let (factors, mut report) = self.by_lu()?;
        let reason =
            |pivot| format!("lu took over, because the matrix is not positive definite (pivot {pivot})");
        report.fall_back(refusal.pivot().map(reason));
        Ok((factors, report))
    }

    fn solve(
        &self,
        (factors, report): Factored<T>,
        b: MatrixRef<'_, T>,
        always_condition: bool,
    ) -> Result<Solution<T>> {
        let a = Entries::square(self.a)?;
        let system =
            if report.method == Method::Cholesky { System::positive_definite(a) } else { System::general(a) };
        factors.on_host(|solver| checked(&system, solver, b, (&report, always_condition)))
    }

    /// QR brings its own condition, so only plain solves are asked of it. No column is dropped but one that is zero.
    fn solve_by_qr(&self, b: MatrixRef<'_, T>) -> Result<Solution<T>> {
        let options = SparseQrOptions { ordering: self.ordering, rank_tolerance: Some(0.0), checked: true };
        let qr = QrAnalysis::new(&Device::at(self.place), self.a, &options)?
            .factor_since(Instant::now(), self.a)?;
        if let Some(&col) = qr.factors.permutation().get(qr.rank()) {
            return Err(singular(col, qr.cols()));
        }
        let system = System::general(Entries::square(self.a)?);
        checked(
            &system,
            &|_, mut x| qr.factors.solve(x.view()).map(|found| x.copy_from(found.view(), Part::All)),
            b,
            (qr.report(), false),
        )
    }
}

impl Device {
    /// Solves a sparse A X = B, refines the answer, and checks it. The method is Cholesky if A is Hermitian, to rounding,
    /// and positive definite, and otherwise LU, with QR behind it.
    ///
    /// Errors and warnings are those of [`solve`](Self::solve). Refinement goes on until the
    /// [componentwise error](Report::componentwise_error) is rounding, or stops falling.
    ///
    /// ```
    /// use ferrolve::{Device, Method, SparseMatrix};
    ///
    /// let a = SparseMatrix::from_triplets((2, 2), [(0, 1, 2.0), (1, 0, 4.0), (1, 1, 1.0)])?;
    /// let solution = Device::auto().sparse_solve(&a, &[4.0, 6.0])?;
    /// assert_eq!((solution.x.to_vec()?, solution.report.method), (vec![1.0, 2.0], Method::Lu));
    /// # Ok::<(), ferrolve::Error>(())
    /// ```
    #[doc(alias = "spsolve", alias = "csrlsvchol", alias = "csrlsvlu", alias = "csrlsvqr")]
    pub fn sparse_solve<'b, T: Scalar>(
        &self,
        a: &SparseMatrix<T>,
        b: impl Into<MatrixRef<'b, T>>,
    ) -> Result<Solution<T>> {
        self.sparse_solve_with(a, b, &SparseSolveOptions::new())
    }

    /// [`sparse_solve`](Self::sparse_solve), with options.
    pub fn sparse_solve_with<'b, T: Scalar>(
        &self,
        a: &SparseMatrix<T>,
        b: impl Into<MatrixRef<'b, T>>,
        options: &SparseSolveOptions,
    ) -> Result<Solution<T>> {
        let (started, b) = (Instant::now(), b.into());
        let mut solution =
            solve(place(self, a, b.gpu()), &a.csr, b, options).map_err(|error| error.during("solve"))?;
        solution.report.time = started.elapsed();
        Ok(solution)
    }
}

fn solve<T: Scalar>(
    place: Place,
    a: &Csr<T>,
    b: MatrixRef<'_, T>,
    options: &SparseSolveOptions,
) -> Result<Solution<T>> {
    let SparseSolveOptions { method, ordering, triangle, always_condition } = *options;
    let (entries, is_cholesky) = (Entries::square(a)?, method == Some(Method::Cholesky));
    check_rows(a.rows(), b).and_then(|()| check_room(a))?;
    let given =
        if is_cholesky || triangle.is_some() { Given::of(&Pattern::of(a), triangle) } else { Given::Whole };
    check_finite(entries, if given == Given::Whole { Part::All } else { given.part() })?;
    if is_cholesky {
        given.check(entries)?;
    }
    let whole = (given != Given::Whole).then(|| given.completed(entries)).transpose()?;
    let task = Task { place, a: whole.as_ref().unwrap_or(a), ordering };
    let factors = match method {
        None => task.by_either(),
        Some(Method::Cholesky) => task.by_cholesky(),
        Some(Method::Lu) => task.by_lu(),
        Some(Method::Qr) => return task.solve_by_qr(b),
        Some(method) => Err(Error::invalid(format!("there is no sparse {method}; use cholesky, lu or qr"))),
    };
    match factors.and_then(|factors| task.solve(factors, b, always_condition)) {
        // Pivoting lets the entries of a rare matrix double at every step. Reflections do not.
        Err(error) if error.kind() == ErrorKind::Inaccurate && method.is_none() => {
            let mut solution = task.solve_by_qr(b).or(Err(error))?;
            solution
                .report
                .fall_back(Some("qr took over, because elimination was not accurate enough".into()));
            Ok(solution)
        }
        outcome => outcome,
    }
}
