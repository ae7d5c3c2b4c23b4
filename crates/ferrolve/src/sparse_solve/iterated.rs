//! The iterative side of the one-shot sparse solve: when it pays, and where it runs.

use std::cell::LazyCell;

use ferrolve_core::{HostMatrix, not_finite_at};
use ferrolve_sparse::direct::{Entries, System};

use super::SparseSolveOptions;
use super::attempts::{Attempts, Subject};
use crate::sparse::beside;
use crate::{Device, MatrixRef, Method, Operator, OperatorOptions, Result, Scalar, Solution, SparseMatrix};

/// The products that one right-hand side is reckoned to take, with a preconditioner's counted in.
const PRODUCTS: usize = 300;

/// A whole, finite system whose shapes fit.
pub(super) struct Iteration<'a, T> {
    device: &'a Device,
    a: &'a SparseMatrix<T>,
    b: MatrixRef<'a, T>,
    pub attempts: Attempts<'a>,
}

impl<'a, T: Scalar> Iteration<'a, T> {
    pub fn new(
        device: &'a Device,
        a: &'a SparseMatrix<T>,
        b: MatrixRef<'a, T>,
        options: &'a SparseSolveOptions,
    ) -> Self {
        Self { device, a, b, attempts: Attempts::new(options) }
    }

    /// The seconds of factoring from which iterating is the better bet. Factors are the surer, so they get some grace.
    pub fn worth_it_from(&self) -> f64 {
        const GRACE: f64 = 10.0;
        const SECONDS_PER_ENTRY: f64 = 2e-9;
        GRACE.max(SECONDS_PER_ENTRY * self.a.nnz() as f64 * (PRODUCTS * self.b.cols()) as f64)
    }

    /// By this method, or by any.
    pub fn by(&self, method: Option<Method>) -> Result<Solution<T>> {
        let (b, products) = (&self.finite_b()?, PRODUCTS * self.b.cols().max(1));
        let (device, fallback) = self.device.for_iterating(self.a, products as f64)?;
        let expected = OperatorOptions::new().expected_products(10 * products as u64);
        let (a, entries) =
            (&Operator::with_options(&device, self.a, &expected)?, Entries::square(&self.a.csr)?);
        let system = LazyCell::new(|| System::general(entries));
        let backward_error = &|x: &[T], b: &[T]| Ok(system.backward_error(x, b));
        let subject = Subject { a, block: a, block_name: None, b, backward_error };
        let (x, mut report) = self.attempts.solve(&subject, method)?;
        report.fall_back(fallback.or(a.report().warnings.first().cloned()));
        Ok(Solution { x: beside(x, self.b)?, report })
    }

    /// On the host.
    fn finite_b(&self) -> Result<HostMatrix<T>> {
        let (b, n) = (self.b.download()?, self.b.rows());
        let Some(at) = b.as_slice().iter().position(|value| !value.to_c64().is_finite()) else {
            return Ok(b);
        };
        Err(not_finite_at("the right-hand side", at % n, at / n))
    }
}
