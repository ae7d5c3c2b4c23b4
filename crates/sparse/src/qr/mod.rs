//! Sparse QR on the host: square systems, least squares of any shape, and the rank.
//!
//! The method is multifrontal Householder QR. Single precision is computed in double, and judged by its own tolerances.
//! The result has the same bits on any number of threads.

mod analysis;
mod factor;
mod front;
mod problem;
mod rank;
mod reflectors;
mod shortest;
mod solved;
mod solver;
#[cfg(test)]
mod tests;
mod triangle;
mod vectors;

use std::marker::PhantomData;

pub use analysis::Analysis;
use ferrolve_core::{Csr, Error, ErrorKind, HostMatrix, Result, Scalar, View};
use ferrolve_dense::general::scaling::restore;
use problem::{Scaled, Sides, converted};
pub use solved::Solved;
use solver::{Given, Solver};

use crate::ordering::Ordering;

/// A P = Q R, for a sparse matrix of any shape and rank.
pub struct Qr<T> {
    solver: Box<dyn Solver>,
    scalar: PhantomData<T>,
}

impl<T: Scalar> Qr<T> {
    /// Factors a finite matrix that has exactly the analyzed pattern.
    ///
    /// `tolerance` is the share of the largest singular value up to which one counts as zero, once the columns are
    /// scaled to about equal length. Its default is that of dense least squares. The rank is that of the singular value
    /// decomposition if the values have a gap there, and can otherwise be somewhat lower.
    pub fn new(analysis: &Analysis, a: &Csr<T>, tolerance: Option<f64>) -> Result<Self> {
        let given = Given { a: &converted(a, |_, value| value)?, dtype: T::DTYPE, tolerance };
        Ok(Self { solver: solver::factor(analysis, given)?, scalar: PhantomData })
    }

    /// The number of independent columns.
    pub fn rank(&self) -> usize {
        self.solver.rank()
    }

    /// Whether the first [`rank`](Self::rank) columns of the permutation are independent, and R has that many rows.
    /// If a great many columns are dependent, no such choice may be found. The rank, the solutions and A P = Q R hold
    /// all the same, but R may have more rows, and its leading square is singular within the tolerance.
    pub fn is_revealing(&self) -> bool {
        self.solver.is_revealing()
    }

    /// The column of A that each one of R is. Dependent columns come last.
    pub fn permutation(&self) -> &[usize] {
        self.solver.permutation()
    }

    /// R, an upper trapezoid without rows of zeros. Its diagonal may be negative, or complex.
    pub fn r(&self) -> Result<Csr<T>> {
        let r = converted(&self.solver.r()?, |_, value| T::from_c64(value))?;
        if r.values().iter().all(|value| value.to_c64().is_finite()) {
            return Ok(r);
        }
        Err(Error::new(
            ErrorKind::Inaccurate,
            format!("R is too large for {}; scale the matrix down", T::DTYPE),
        ))
    }

    /// The natural logarithm of |det A|, if A is square. It is −∞ unless the rank is full.
    pub fn log_magnitude(&self) -> Option<f64> {
        self.solver.log_magnitude()
    }

    /// [`Solved::condition`].
    pub fn condition(&self) -> Result<f64> {
        self.solver.condition()
    }

    /// The shortest X that minimizes ‖B − A X‖. If some columns are dependent, the first solve factors once more.
    pub fn solve(&self, b: View<'_, T>) -> Result<HostMatrix<T>> {
        with_sides(b, |b| self.solver.solve(b))?.restored()
    }

    /// The same, refined and checked.
    #[cfg(test)]
    fn least_squares(&self, b: View<'_, T>) -> Result<Solved<HostMatrix<T>>> {
        with_sides(b, |b| self.solver.least_squares(b))?.restored()
    }
}

/// Finds and checks the shortest X that minimizes ‖B − A X‖, for a matrix of any shape. The analysis is of the matrix
/// that was factored, which is Aᴴ if A is wide and its rows are independent.
pub fn least_squares<T: Scalar>(
    a: &Csr<T>,
    b: View<'_, T>,
    ordering: Option<Ordering>,
    tolerance: Option<f64>,
) -> Result<(Solved<HostMatrix<T>>, Analysis)> {
    let given = Given { a: &converted(a, |_, value| value)?, dtype: T::DTYPE, tolerance };
    let (solved, analysis) = with_sides(b, |b| solver::least_squares(given, b, ordering))?;
    Ok((solved.restored()?, analysis))
}

fn with_sides<T: Scalar, R>(b: View<'_, T>, work: impl FnOnce(Sides<'_>) -> R) -> R {
    work(Sides { rows: b.rows(), cols: b.cols(), entry: &|row, col| b.at(row, col).to_c64() })
}

impl Scaled {
    fn restored<T: Scalar>(&self) -> Result<HostMatrix<T>> {
        let y = self.y.view();
        let rounded = HostMatrix::from_fn(y.rows(), y.cols(), |row, col| T::from_c64(y.at(row, col)))?;
        restore(&rounded, y.cols(), |row, col| self.lifts[col] - self.powers[row])
    }
}

impl Solved<Scaled> {
    fn restored<T: Scalar>(self) -> Result<Solved<HostMatrix<T>>> {
        let Self { x, rank, residual_norms, backward_error, condition, sensitivity, magnification } = self;
        Ok(Solved {
            x: x.restored()?,
            rank,
            residual_norms,
            backward_error,
            condition,
            sensitivity,
            magnification,
        })
    }
}
