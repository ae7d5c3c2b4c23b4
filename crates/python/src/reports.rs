//! What operations say about themselves, as the records of `ferrolve._reports`.

use ferrolve::iterative::{Convergence, PreconditionerReport};
use ferrolve::sparse::{Fill, Inspection, OperatorReport, Refactorization};
use ferrolve::{JacobiConvergence, Report, Result};

use crate::value::{Kept, Value, record, tuple, unknown};

/// Few callers look at a report, so it stays in Rust until one does. Factors pass on to it the queries that they lack.
impl Kept for Report {
    fn query(&self, name: &str) -> Result<Value> {
        match name {
            "report" => Ok(self.into()),
            "warnings" => Ok(Value::each(self.warnings.iter().map(Value::text))),
            _ => Err(unknown(name)),
        }
    }
}

impl From<&Report> for Value {
    fn from(report: &Report) -> Self {
        let refinement = report.refinement.map(|refinement| {
            record!(Refinement { factor: Self::text(refinement.factor), steps: refinement.steps })
        });
        record!(Report {
            device: &report.device,
            method: Self::text(report.method),
            precision: Self::text(report.precision),
            kernels: &report.kernels,
            schedule: report.schedule.map(Self::text),
            refinement: refinement,
            jitter: report.jitter,
            fallback: report.fallback.as_ref(),
            seconds: report.time,
            backward_error: report.backward_error,
            componentwise_error: report.componentwise_error,
            fill: report.fill,
            convergence: report.convergence.as_ref(),
            preconditioner: report.preconditioner.as_ref(),
            condition: report.condition,
            warnings: Self::each(report.warnings.iter().map(Self::text)),
        })
    }
}

impl From<Fill> for Value {
    fn from(fill: Fill) -> Self {
        let ordering = fill.ordering.map(Self::text);
        record!(Fill {
            ordering: ordering,
            entries: fill.entries,
            bytes: fill.bytes,
            products: fill.products
        })
    }
}

impl From<&Convergence> for Value {
    fn from(convergence: &Convergence) -> Self {
        record!(Convergence {
            stop: Self::text(convergence.stop),
            iterations: convergence.iterations,
            residual: convergence.residual,
            history: Self::each(convergence.history.iter().copied()),
        })
    }
}

impl From<JacobiConvergence> for Value {
    fn from(jacobi: JacobiConvergence) -> Self {
        record!(Convergence {
            stop: "converged",
            iterations: jacobi.sweeps,
            residual: jacobi.residual,
            history: Self::Tuple(Vec::new()),
        })
    }
}

impl From<&PreconditionerReport> for Value {
    fn from(report: &PreconditionerReport) -> Self {
        record!(PreconditionerReport {
            kind: Self::text(report.kind),
            seconds: report.time,
            shift: report.shift,
            levels: Self::each(report.levels.iter().map(|level| tuple!(level.rows, level.entries))),
        })
    }
}

impl From<Refactorization> for Value {
    fn from(outcome: Refactorization) -> Self {
        record!(Refactorization {
            growth: outcome.growth,
            backward_error: outcome.backward_error,
            has_repivoted: outcome.has_repivoted,
            boosted: outcome.boosted,
        })
    }
}

impl From<&OperatorReport> for Value {
    fn from(report: &OperatorReport) -> Self {
        record!(OperatorReport {
            reason: Self::text(report.reason),
            bytes: report.bytes,
            product_seconds: report.product_seconds,
            seconds: report.time,
            fallback: report.fallback.as_ref(),
            warnings: Self::each(&report.warnings),
        })
    }
}

impl From<Inspection> for Value {
    fn from(found: Inspection) -> Self {
        let candidates = found.candidates.into_iter().map(|(format, estimate)| {
            record!(Candidate {
                format: format.name(),
                bytes: estimate.as_ref().ok().map(|estimate| estimate.bytes),
                seconds: estimate.as_ref().ok().map(|estimate| estimate.seconds),
                refusal: estimate.err().map(Self::text),
            })
        });
        let (features, diagonal) = (&found.features, found.features.diagonal.as_ref());
        record!(Inspection {
            device: Self::text(found.device),
            format: found.format.name(),
            reason: Self::text(found.reason),
            candidates: Self::each(candidates),
            nnz: features.nnz,
            row_mean: features.row_mean,
            row_deviation: features.row_deviation,
            longest_row: features.longest_row,
            lined_up: features.lined_up,
            diagonals: diagonal.map(|diagonal| diagonal.diagonals),
            diagonal_fill: diagonal.map(|diagonal| diagonal.fill),
            diagonal_mean: diagonal.map(|diagonal| diagonal.mean),
            diagonal_variance: diagonal.map(|diagonal| diagonal.variance),
            largest_offset: diagonal.map(|diagonal| diagonal.largest_offset),
            scatter_points: diagonal.map(|diagonal| diagonal.scatter_points),
            distinct_rows: diagonal.and_then(|diagonal| diagonal.distinct_rows),
            symmetric: diagonal.map(|diagonal| diagonal.symmetric),
            warnings: Self::each(&found.warnings),
        })
    }
}
