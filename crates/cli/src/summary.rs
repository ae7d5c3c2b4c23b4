//! What a run tells its user: notes and warnings as they arise, and at the end a report or JSON on stdout.
//!
//! Nothing here uses `println!`, which panics when its reader has gone.

use std::fmt::Display;
use std::path::Path;
use std::time::{Duration, Instant};

use ferrolve::iterative::{Convergence, PreconditionerReport};
use ferrolve::sparse::{Fill, Format, Reason};
use ferrolve::{Precision, Refinement, Report};
use serde_json::{Map, Value, json};

use crate::failure::Failure;
use crate::progress;
use crate::voice::tell;

/// Gathers the same facts twice: as labelled lines for people, and as fields for programs.
pub struct Summary {
    started: Instant,
    lines: Vec<(String, String)>,
    appendix: String,
    fields: Map<String, Value>,
    stages: Vec<(&'static str, Duration)>,
    notes: Vec<String>,
    warnings: Vec<String>,
}

pub fn brief_time(seconds: f64) -> String {
    match seconds {
        ..1e-5 => format!("{:.2} µs", seconds * 1e6),
        ..1e-4 => format!("{:.1} µs", seconds * 1e6),
        ..1e-3 => format!("{:.0} µs", seconds * 1e6),
        ..1e-2 => format!("{:.2} ms", seconds * 1e3),
        ..1.0 => format!("{:.0} ms", seconds * 1e3),
        _ => format!("{seconds:.2} s"),
    }
}

impl Summary {
    pub(crate) fn new() -> Self {
        Self {
            started: Instant::now(),
            lines: Vec::new(),
            appendix: String::new(),
            fields: Map::new(),
            stages: Vec::new(),
            notes: Vec::new(),
            warnings: Vec::new(),
        }
    }

    /// Says at once that something was done other than the user may expect.
    pub fn note(&mut self, message: impl Display) {
        tell("note", &message);
        self.notes.push(message.to_string());
    }

    /// Says at once that there is a reason to doubt the result.
    pub fn warn(&mut self, message: impl Display) {
        tell("warning", &message);
        self.warnings.push(message.to_string());
    }

    /// Does the work under a spinner that shows `activity`, and adds its time to the stage `name`.
    pub fn stage<R>(&mut self, name: &'static str, activity: &str, work: impl FnOnce() -> R) -> R {
        self.timed(name, || progress::show(activity, work))
    }

    /// The same for work that shows its own progress.
    pub fn timed<R>(&mut self, name: &'static str, work: impl FnOnce() -> R) -> R {
        let started = Instant::now();
        let result = work();
        match self.stages.iter_mut().find(|(stage, _)| *stage == name) {
            Some((_, time)) => *time += started.elapsed(),
            None => self.stages.push((name, started.elapsed())),
        }
        result
    }

    /// Adds a line to the report.
    pub fn line(&mut self, label: &str, text: impl Display) {
        self.lines.push((label.into(), text.to_string()));
    }

    /// Adds a field to the JSON object.
    pub fn field(&mut self, key: &str, value: impl Into<Value>) {
        self.fields.insert(key.into(), value.into());
    }

    /// Adds text that reads the same in both.
    pub fn text(&mut self, key: &str, text: impl Display) {
        self.line(key, &text);
        self.field(key, text.to_string());
    }

    /// Adds a whole number.
    pub fn count(&mut self, key: &str, count: usize) {
        self.line(key, count);
        self.field(key, count);
    }

    /// Adds why a slower path was taken, if one was.
    pub fn fallback(&mut self, reason: Option<&str>) {
        self.line("fallback", reason.unwrap_or("none"));
        self.field("fallback", reason);
    }

    /// Adds a sparse format, and why it was chosen.
    pub fn choice(&mut self, format: Format, reason: Reason) {
        self.line("format", format_args!("{format} ({reason})"));
        self.field("format", format.name());
        self.field("reason", reason.to_string());
    }

    /// Adds a number of which people need two digits. If there is none, the field is null.
    pub fn estimate(&mut self, key: &str, value: Option<f64>, meaning: &str) {
        if let Some(value) = value {
            self.line(&key.replace('_', " "), format!("{value:.1e} {meaning}").trim_end());
        }
        self.field(key, value);
    }

    /// Adds the errors of a solution. The forward one is known when the right-hand side is A·1.
    pub fn errors(&mut self, backward: Option<f64>, forward: Option<f64>) {
        self.estimate("backward_error", backward, "");
        self.estimate("forward_error", forward, "(largest difference from the solution of all ones)");
    }

    /// Adds the library's account of an operation for which the precision `asked` was asked.
    pub fn report(&mut self, report: &Report, asked: Precision) {
        self.text("device", &report.device);
        self.text("method", report.method);
        self.text("kernels", &report.kernels);
        report.fill.iter().for_each(|fill| self.fill(fill));
        if let Some(convergence) = &report.convergence {
            self.preconditioner(report.preconditioner.as_ref());
            self.convergence(convergence);
        }
        self.text("precision", report.precision);
        report.schedule.iter().for_each(|schedule| self.line("schedule", schedule));
        self.field("schedule", report.schedule.map(|schedule| schedule.to_string()));
        report.refinement.iter().for_each(|refinement| self.line("refinement", refinement));
        let refinement = report
            .refinement
            .map(|Refinement { steps, factor, .. }| json!({ "steps": steps, "factor": factor.to_string() }));
        self.field("refinement", refinement);
        self.fallback(report.fallback.as_deref());
        self.jitter(report.jitter);
        self.estimate("condition", report.condition, "(estimated, after scaling)");
        if report.precision != asked {
            self.note(format_args!(
                "the factor has {} precision: {asked} speeds up only large f32 and c32 matrices on a GPU, \
                 under the recursive schedule",
                report.precision
            ));
        }
        report.warnings.iter().for_each(|warning| self.warn(warning));
    }

    /// Adds the size of sparse factors.
    pub fn fill(&mut self, &Fill { ordering, entries, bytes, products, .. }: &Fill) {
        ordering.iter().for_each(|ordering| self.text("ordering", ordering));
        let memory = indicatif::HumanBytes(bytes);
        self.line(
            "fill",
            format_args!("{entries} entries, {memory} to factor, {products:.1e} multiply-adds"),
        );
        self.field("fill", json!({ "entries": entries, "bytes": bytes, "products": products }));
    }

    fn preconditioner(&mut self, report: Option<&PreconditionerReport>) {
        let Some(PreconditionerReport { kind, time, shift, levels, .. }) = report else {
            self.field("set_up", Value::Null);
            return self.text("preconditioner", "none");
        };
        let seconds = time.as_secs_f64();
        let mut words = format!("{kind}, set up in {}", brief_time(seconds));
        if !levels.is_empty() {
            let rows: Vec<_> = levels.iter().map(|level| level.rows.to_string()).collect();
            words += &format!(", with levels of {} rows", rows.join(", "));
        }
        if *shift > 0.0 {
            words += &format!(", with the diagonal raised by a share of {shift:.1e}");
        }
        self.line("preconditioner", words);
        self.field("preconditioner", kind.to_string());
        let levels: Value =
            levels.iter().map(|level| json!({ "rows": level.rows, "entries": level.entries })).collect();
        self.field("set_up", json!({ "seconds": seconds, "shift": shift, "levels": levels }));
    }

    fn convergence(&mut self, &Convergence { stop, iterations, residual, .. }: &Convergence) {
        self.count("iterations", iterations);
        self.text("stop", stop);
        self.estimate("residual", Some(residual), "(relative to the right-hand side)");
    }

    fn jitter(&mut self, jitter: f64) {
        self.field("jitter", jitter);
        if jitter > 0.0 {
            self.line("jitter", format_args!("{jitter:.2e}"));
            self.warn(format_args!(
                "the matrix is not positive definite, so {jitter:.2e} was added to its diagonal; the results are those of the sum"
            ));
        }
    }

    /// Ends the report with the file that was written, if any, and the time of each stage.
    pub fn conclude(&mut self, output: Option<&Path>) {
        match output {
            Some(path) => self.text("output", path.display()),
            None => self.field("output", Value::Null),
        }
        let total = self.started.elapsed();
        let stages: Vec<_> = self
            .stages
            .iter()
            .map(|(name, time)| format!("{} {}", name.replace('_', "-"), brief_time(time.as_secs_f64())))
            .collect();
        self.line("time", format_args!("{} ({})", brief_time(total.as_secs_f64()), stages.join(", ")));
        let times = self.stages.iter().copied().chain([("total", total)]);
        self.field("seconds", times.map(|(name, time)| (name, time.as_secs_f64())).collect::<Value>());
    }

    /// Puts text below the report. JSON goes without it.
    pub fn append(&mut self, text: String) {
        self.appendix = text;
    }

    /// The report for people.
    pub fn into_text(self) -> String {
        let width = self.lines.iter().map(|(label, _)| label.chars().count()).max().unwrap_or(0);
        let lines: String =
            self.lines.iter().map(|(label, text)| format!("{label:width$}  {text}\n")).collect();
        if self.appendix.is_empty() { lines } else { format!("{lines}\n{}", self.appendix) }
    }

    /// The JSON object, on one line.
    pub fn into_json(mut self, failure: Option<&Failure>) -> String {
        if let Some(failure) = failure {
            self.field("error", failure.message.as_str());
            self.field("error_kind", failure.code());
            self.field("pivot", failure.pivot);
        }
        self.fields.extend([("warnings".into(), self.warnings.into()), ("notes".into(), self.notes.into())]);
        format!("{}\n", Value::Object(self.fields))
    }
}
