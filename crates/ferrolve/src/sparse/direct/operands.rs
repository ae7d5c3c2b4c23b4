//! How right-hand sides and new values reach sparse factors, and how solutions come back.

use std::time::Instant;

use ferrolve_core::kernels::Backend;
use ferrolve_core::{HostMatrix, Part, View};
use ferrolve_dense::accuracy::{Quality, Roundoff};
use ferrolve_dense::triangular::Form;
use ferrolve_sparse::direct::{Solver, System};

use crate::matrix::{Exclusive, Shared, with_view};
use crate::place::Home;
use crate::{Error, Matrix, MatrixMut, MatrixRef, Order, Precision, Report, Result, Scalar, Solution};

/// Factors of a square matrix, wherever they are.
pub(super) trait Solves<T: Scalar> {
    fn order(&self) -> usize;

    /// X = A⁻¹ X or A⁻ᴴ X, for an X of the right shape.
    fn overwrite(&self, form: Form, x: MatrixMut<'_, T>) -> Result<()>;
}

impl<T: Scalar> dyn Solves<T> + '_ {
    pub fn in_place(&self, x: MatrixMut<'_, T>) -> Result<()> {
        let fits = check_rows(self.order(), x.view());
        fits.and_then(|()| self.overwrite(Form::Plain, x)).map_err(|error| error.during("solve_in_place"))
    }

    /// A⁻¹ B or A⁻ᴴ B, where B is.
    pub fn solved(&self, name: &str, form: Form, b: MatrixRef<'_, T>) -> Result<Matrix<T>> {
        let solve = || {
            let mut x = check_rows(self.order(), b).and_then(|()| copy(b))?;
            self.overwrite(form, x.view_mut()).map(|()| x)
        };
        solve().map_err(|error| error.during(name))
    }

    /// A⁻ᵀ B, which is the conjugate of A⁻ᴴ times that of B.
    pub fn transposed(&self, b: MatrixRef<'_, T>) -> Result<Matrix<T>> {
        let x = self.solved("solve_transposed", Form::Adjoint, conjugated(b))?;
        if T::DTYPE.is_complex() { copy(conjugated(x.view())) } else { Ok(x) }
    }

    /// Has `work` use them on host vectors.
    pub fn on_host<R>(&self, work: impl FnOnce(Solver<'_, T>) -> R) -> R {
        work(&|form, x| self.overwrite(form, MatrixMut(Exclusive::Host(x))))
    }
}

pub(super) fn conjugated<T: Scalar>(matrix: MatrixRef<'_, T>) -> MatrixRef<'_, T> {
    if T::DTYPE.is_complex() { matrix.adjoint().transposed() } else { matrix }
}

/// A column-major copy, in the same memory.
pub(super) fn copy<T: Scalar>(matrix: MatrixRef<'_, T>) -> Result<Matrix<T>> {
    fn duplicate<K: Home + Backend, T: Scalar>(
        kernels: &K,
        view: View<'_, T, K::Space>,
    ) -> Result<Matrix<T>> {
        kernels.duplicate(view, Part::All, Order::ColumnMajor).map(K::own)
    }
    with_view!(matrix, |kernels, view| duplicate(&kernels, view))
}

pub(crate) fn check_rows<T: Scalar>(rows: usize, b: MatrixRef<'_, T>) -> Result<()> {
    if b.rows() == rows {
        return Ok(());
    }
    Err(Error::invalid(format!("the matrix has {rows} rows, but the right-hand side has {}", b.rows())))
}

/// Refuses values that are not a column of the pattern's length for each item.
pub(super) fn check_values<T: Scalar>(nnz: usize, items: usize, values: MatrixRef<'_, T>) -> Result<()> {
    if (values.rows(), values.cols()) == (nnz, items) {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "the values are {} x {}, but must be {nnz} x {items}: a column for each matrix, in the order of its stored entries",
        values.rows(),
        values.cols()
    )))
}

pub(super) fn column<T: Scalar>(values: &[T]) -> MatrixRef<'_, T> {
    MatrixRef(Shared::Host(View::column(values)))
}

/// A result that is on the host, moved to where B is.
pub(crate) fn beside<T: Scalar>(x: HostMatrix<T>, b: MatrixRef<'_, T>) -> Result<Matrix<T>> {
    match b.gpu() {
        Some(gpu) => gpu.return_to(x, b),
        None => Ok(Matrix::on_host(x)),
    }
}

/// The checked solve, whose report goes on from that of the factors.
///
/// The condition is estimated if it is wanted `always`, or if a bound gives cause to, unless that report has it.
pub(super) fn checked<T: Scalar>(
    system: &System<'_, T>,
    solver: Solver<'_, T>,
    b: MatrixRef<'_, T>,
    (factors, always): (&Report, bool),
) -> Result<Solution<T>> {
    let (started, roundoff) = (Instant::now(), Roundoff::new(T::DTYPE, Precision::Full));
    let solved = crate::matrix::on_host(b, |b| system.solve(solver, b))?;
    let Quality { backward_error, magnification } = solved.quality;
    roundoff.accept(backward_error, b.rows())?;
    let mut report = Report {
        backward_error: Some(backward_error),
        componentwise_error: Some(solved.componentwise_error),
        warnings: Vec::new(),
        ..factors.clone()
    };
    if let Some(condition) = factors.condition {
        report.judge(T::DTYPE, condition, magnification);
    } else if always || roundoff.doubts(solved.condition_bound, magnification, b.rows()) {
        report.judge(T::DTYPE, system.condition(solver)?.max(solved.condition_bound), magnification);
    }
    report.time = started.elapsed();
    Ok(Solution { x: beside(solved.x, b)?, report })
}
