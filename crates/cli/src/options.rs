//! The options of the dense commands: as the library takes them, and which of them had no effect.

use ferrolve::{CholeskyOptions, Dtype, Method, Report, Schedule, SolveOptions};

use crate::args::{Blocking, Factoring, Refine, Solve};
use crate::summary::Summary;

pub fn for_factor(factoring: &Factoring, blocking: &Blocking) -> CholeskyOptions {
    let options = CholeskyOptions::new().checked().precision(factoring.precision.into());
    let options = if factoring.jitter { options.jitter() } else { options };
    let options = factoring.gpu_memory.into_iter().fold(options, CholeskyOptions::gpu_memory);
    let options = blocking.schedule.into_iter().fold(options, CholeskyOptions::schedule);
    blocking.block_size.into_iter().map(usize::from).fold(options, CholeskyOptions::block_size)
}

pub fn for_solve(Solve { factoring, refine, method, .. }: &Solve) -> SolveOptions {
    let options = SolveOptions::new().condition().precision(factoring.precision.into());
    let options = if factoring.jitter { options.jitter() } else { options }.refine((*refine).into());
    let options = factoring.gpu_memory.into_iter().fold(options, SolveOptions::gpu_memory);
    with_method(options, method.chosen())
}

pub fn with_method(options: SolveOptions, method: Option<Method>) -> SolveOptions {
    method.into_iter().fold(options, SolveOptions::method)
}

pub fn note_unused(option: &str, reason: &str, summary: &mut Summary) {
    summary.note(format_args!("{option} had no effect: {reason}"));
}

/// A refinement that was tried and given up needs no note: the report's fallback says why.
pub fn note_unused_refinement(args: &Solve, dtype: Dtype, method: Method, summary: &mut Summary) {
    if args.refine == Refine::Always
        && (args.batch || dtype.is_single() || matches!(method, Method::Ldl | Method::Qr))
    {
        note_unused(
            "--refine always",
            "only a single f64 or c64 system is refined, by cholesky or lu",
            summary,
        );
    }
}

impl Factoring {
    /// Adds the library's report, with notes on what was asked for and not done.
    pub fn report(&self, report: &Report, summary: &mut Summary) {
        summary.report(report, if report.fill.is_some() { report.precision } else { self.precision.into() });
        if self.gpu_memory.is_some() && report.device == "cpu" && report.fill.is_none() {
            note_unused("--gpu-memory", "the work ran on the CPU", summary);
        }
    }
}

impl Blocking {
    pub fn note_unused(&self, report: &Report, summary: &mut Summary) {
        let reason = match report.schedule {
            Some(schedule) => format!("the schedule was {schedule}"),
            None if report.fill.is_some() => "a sparse matrix has no schedules".into(),
            None if report.device == "cpu" => "the work ran on the CPU, which has no schedules".into(),
            None => "a batch has no schedules".into(),
        };
        if self.schedule.is_some() && self.schedule != report.schedule {
            note_unused("--schedule", &reason, summary);
        }
        if self.block_size.is_some() && report.schedule.is_none_or(|ran| ran == Schedule::Recursive) {
            note_unused("--block-size", &reason, summary);
        }
    }
}
