//! What a checked iterative solve tries, in which order, and how each answer is judged.

use std::cell::Cell;
use std::ops::ControlFlow;

use ferrolve_core::{HostMatrix, Order, c64};
use ferrolve_dense::accuracy::Roundoff;
use ferrolve_dense::general::largest;
use ferrolve_sparse::cholesky::{Given, has_positive_diagonal};
use ferrolve_sparse::direct::Entries;
use ferrolve_sparse::krylov::{Team, concluded};

use super::SparseSolveOptions;
use crate::iterative::{
    Convergence, IterativeOptions, Limits, LinearOperator, Preconditioner, Preconditioning, Progress, Stop,
    iterate,
};
use crate::{Error, ErrorKind, Method, Operator, Precision, Report, Result, Scalar, Warning};

/// A backward error of this many times the tolerance is worth a warning.
const UNEVEN: f64 = 1000.0;

/// Of x, for b.
type BackwardError<'a, T> = &'a dyn Fn(&[T], &[T]) -> Result<f64>;

/// A finite system that is ready to iterate on, or one process's rows of it.
pub struct Subject<'a, T> {
    /// A.
    pub a: &'a dyn LinearOperator<T>,
    /// What preconditioners are made from: A, or the block of it whose rows and columns are both this process's.
    pub block: &'a Operator<T>,
    /// What goes in front of their errors, if anything.
    pub block_name: Option<String>,
    /// B, column-major.
    pub b: &'a HostMatrix<T>,
    /// How a solution is measured.
    pub backward_error: BackwardError<'a, T>,
}

impl<T: Scalar> Subject<'_, T> {
    fn team(&self) -> Option<&dyn Team> {
        self.a.team().map(|team| team.0)
    }

    /// Solves it as a one-shot solve that has to iterate does.
    pub fn solve(&self, options: &SparseSolveOptions) -> Result<(HostMatrix<T>, Report)> {
        let choice = match (options.method, options.triangle) {
            (_, Some(_)) => Err(Error::invalid("a triangle cannot stand for the whole here; give both")),
            (method @ (None | Some(Method::Cg | Method::Bicgstab | Method::Gmres)), None) => Ok(method),
            (Some(method), None) => Err(Error::invalid(format!(
                "{method} is direct, and cannot run here; use cg, gmres or bicgstab"
            ))),
        };
        Attempts::new(options).solve(self, concluded(self.team(), choice)?)
    }

    fn may_be_definite(&self) -> Result<bool> {
        let csr = self.block.entries()?;
        let block = Entries::square(&csr)?;
        let is_likely = has_positive_diagonal(block) && Given::Whole.check(block).is_ok();
        let mut doubts = [c64::from(f64::from(!is_likely))];
        concluded(self.team(), self.team().map_or(Ok(()), |team| team.add(&mut doubts)))?;
        Ok(doubts == [c64::ZERO])
    }
}

/// A method, and its preconditioner.
type Attempt = (Method, Option<Preconditioning>);

pub(super) struct Attempts<'a> {
    options: &'a SparseSolveOptions,
    /// Why the last solve stopped.
    stop: Cell<Option<Stop>>,
    /// Whether it had gone as far as rounding lets any iteration go.
    is_at_rounding: Cell<bool>,
}

impl<'a> Attempts<'a> {
    pub fn new(options: &'a SparseSolveOptions) -> Self {
        Self { options, stop: Cell::new(None), is_at_rounding: Cell::new(false) }
    }

    /// Whether another method might do better.
    pub fn may_go_on_after(&self, failure: &Error) -> bool {
        use ErrorKind::*;
        matches!(
            failure.kind(),
            NotConverged | NotPositiveDefinite | NotHermitian | Singular | Inaccurate | OutOfMemory
        ) && self.stop.get() != Some(Stop::Interrupted)
    }

    /// What a method tries, in order.
    fn of(&self, method: Method) -> Vec<Attempt> {
        let kinds = match self.options.preconditioner {
            Some(named) => vec![named],
            None if method == Method::Cg => {
                vec![Some(Preconditioning::Multigrid), Some(Preconditioning::Jacobi), None]
            }
            None => vec![Some(Preconditioning::Ilu), None],
        };
        kinds.into_iter().map(|kind| (method, kind)).collect()
    }

    /// With no method, it is in place of a direct solve, and so by default to its accuracy.
    pub fn solve<T: Scalar>(
        &self,
        subject: &Subject<'_, T>,
        method: Option<Method>,
    ) -> Result<(HostMatrix<T>, Report)> {
        const MOST_ITERATIONS: usize = 2000;
        let limits = self.options.limits;
        if let Some(method) = method {
            return self.try_each(subject, &self.of(method), limits);
        }
        let first = self.of(Method::Cg).into_iter().take(if subject.may_be_definite()? { 2 } else { 0 });
        let attempts =
            first.chain(self.of(Method::Bicgstab)).chain(self.of(Method::Gmres).into_iter().take(1));
        let tolerance = limits.tolerance.or(Some(8.0 * T::DTYPE.epsilon()));
        let max_iterations = limits.max_iterations.or(Some(MOST_ITERATIONS));
        self.try_each(subject, &attempts.collect::<Vec<_>>(), Limits { tolerance, max_iterations, ..limits })
    }

    /// The first that works. The error is that of the last, with a word on the others.
    fn try_each<T: Scalar>(
        &self,
        subject: &Subject<'_, T>,
        attempts: &[Attempt],
        limits: Limits,
    ) -> Result<(HostMatrix<T>, Report)> {
        let mut failed = Vec::new();
        for (index, &attempt @ (method, kind)) in attempts.iter().enumerate() {
            self.stop.set(None);
            self.is_at_rounding.set(false);
            let failure = match self.attempt(subject, attempt, limits) {
                Ok((x, mut report)) => {
                    report.fall_back((!failed.is_empty()).then(|| failed.join("; ")));
                    return Ok((x, report));
                }
                Err(failure) => failure,
            };
            // A limit that the caller has set, or a method's own, is not spent twice.
            let is_spent = self.stop.get() == Some(Stop::OutOfIterations)
                && (self.options.method.is_some() || self.options.limits.max_iterations.is_some());
            if index + 1 == attempts.len()
                || is_spent
                || self.is_at_rounding.get()
                || !self.may_go_on_after(&failure)
            {
                let earlier =
                    failed.iter().map(|reason| format!("; before that, {reason}")).collect::<String>();
                let error = Error::new(failure.kind(), format!("{failure}{earlier}"));
                return Err(failure.pivot().into_iter().fold(error, Error::at_pivot));
            }
            let with = kind.map_or("no preconditioner".into(), |kind| kind.to_string());
            let cause = self.stop.get().map_or_else(|| failure.to_string(), |stop| stop.to_string());
            failed.push(format!("{method} with {with} failed ({cause})"));
        }
        unreachable!("there is at least one attempt")
    }

    fn attempt<T: Scalar>(
        &self,
        subject @ Subject { a, block, block_name, b, .. }: &Subject<'_, T>,
        (method, kind): Attempt,
        limits: Limits,
    ) -> Result<(HostMatrix<T>, Report)> {
        let (rows, cols) = (b.view().rows(), b.view().cols());
        let made = kind.map(|kind| Preconditioner::new(kind, block)).transpose();
        let made = made.map_err(|error| block_name.iter().fold(error, Error::during));
        let room = |m| Ok((m, HostMatrix::zeros(rows, cols, Order::ColumnMajor)?));
        let (m, mut x) = concluded(subject.team(), made.and_then(room))?;
        let tell = |now: Progress| {
            self.options.callback.as_ref().map_or(ControlFlow::Continue(()), |tell| tell.0(now))
        };
        let options = IterativeOptions {
            limits,
            guess: None,
            preconditioner: m.as_ref().map(|m| m as _),
            callback: Some(&tell),
        };
        let n = subject.team().map_or(rows, Team::order);
        let is_to_rounding = self.options.method.is_none() && self.options.limits.tolerance.is_none();

        let (mut worst, mut longest) = (0.0, None::<Convergence>);
        for own in (0..cols).map(|col| col * rows..(col + 1) * rows) {
            let (b, x) = (&b.as_slice()[own.clone()], &mut x.as_mut_slice()[own]);
            let mut outcome = iterate(method, *a, b.into(), &options)?;
            x.copy_from_slice(outcome.x.as_slice().expect("x is where b was"));
            let backward_error = (subject.backward_error)(x, b)?;
            let is_rounding = Roundoff::new(T::DTYPE, Precision::Full).accept(backward_error, n).is_ok();
            // A huge x has a small backward error whatever its residual is, and here no condition would warn of that.
            if is_to_rounding && is_rounding && outcome.convergence.residual < T::DTYPE.epsilon().cbrt() {
                outcome.convergence.stop = Stop::Converged;
            }
            self.stop.set(Some(outcome.convergence.stop));
            self.is_at_rounding.set(outcome.is_at_rounding());
            outcome.check()?;
            // The residual's length hides rows that are small beside others.
            if is_to_rounding {
                self.stop.set(None);
                Roundoff::new(T::DTYPE, Precision::Full).accept(backward_error, n)?;
            }
            worst = largest([worst, backward_error]);
            longest = longest.into_iter().chain([outcome.convergence]).max_by_key(|found| found.iterations);
        }
        let goal = limits.settings::<T>()?.tolerance.max(UNEVEN * T::DTYPE.epsilon());
        let kernels = format!("fused passes, and products in {}", block.format());
        let report = Report {
            method,
            backward_error: Some(worst),
            warnings: Vec::from_iter(
                (worst > UNEVEN * goal).then_some(Warning::UnevenRows { backward_error: worst }),
            ),
            convergence: longest,
            preconditioner: m.as_ref().map(|m| m.report().clone()),
            ..Report::new(a.device().to_string(), Precision::Full, &kernels)
        };
        Ok((x, report))
    }
}
