//! What can be asked of a one-shot sparse solve.

use std::fmt::{self, Debug};
use std::ops::ControlFlow;
use std::sync::Arc;

use crate::iterative::{Limits, Preconditioning, Progress};
use crate::sparse::Ordering;
use crate::{Method, Triangle};

/// How to solve a sparse system. By default the whole matrix is read, and the method and the ordering are chosen from it.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct SparseSolveOptions {
    pub(crate) method: Option<Method>,
    pub(super) ordering: Option<Ordering>,
    pub(super) triangle: Option<Triangle>,
    pub(super) always_condition: bool,
    pub(crate) limits: Limits,
    pub(crate) preconditioner: Option<Option<Preconditioning>>,
    pub(super) callback: Option<Listener>,
}

impl SparseSolveOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Insists on Cholesky, LU, QR, CG, BiCGStab or GMRES. To Cholesky and CG, a matrix that stores one triangle stands
    /// for its Hermitian whole.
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

    /// Estimates the condition after factoring, even when a cheap bound on it gives no cause to.
    pub fn condition(self) -> Self {
        Self { always_condition: true, ..self }
    }

    /// If it iterates, stops once ‖b − A x‖₂ ≤ `tolerance` ‖b‖₂. For a method that was named, the default is
    /// [the usual one](crate::iterative::IterativeOptions::tolerance). Otherwise it goes on until only rounding is left.
    pub fn tolerance(mut self, tolerance: f64) -> Self {
        self.limits.tolerance = Some(tolerance);
        self
    }

    /// If it iterates, limits the iterations for each right-hand side. For a method that was named, the default is
    /// [the usual one](crate::iterative::IterativeOptions::max_iterations), and otherwise 2000.
    pub fn max_iterations(mut self, iterations: usize) -> Self {
        self.limits.max_iterations = Some(iterations);
        self
    }

    /// Restarts GMRES after this many iterations. The default is 30.
    pub fn restart(mut self, iterations: usize) -> Self {
        self.limits.restart = Some(iterations);
        self
    }

    /// If it iterates, insists on this preconditioner, or on none. By default CG tries multigrid and then Jacobi, and
    /// the others ILU(0) and then none.
    pub fn preconditioner(self, preconditioner: Option<Preconditioning>) -> Self {
        Self { preconditioner: Some(preconditioner), ..self }
    }

    /// If it iterates, calls this as an [iterative solver](crate::iterative::IterativeOptions::callback) does. The count
    /// starts from 0 again for each right-hand side, and for each method or preconditioner that is tried.
    pub fn callback(self, callback: impl Fn(Progress) -> ControlFlow<()> + Send + Sync + 'static) -> Self {
        Self { callback: Some(Listener(Arc::new(callback))), ..self }
    }
}

#[derive(Clone)]
pub(super) struct Listener(pub Arc<dyn Fn(Progress) -> ControlFlow<()> + Send + Sync>);

impl Debug for Listener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a callback")
    }
}
