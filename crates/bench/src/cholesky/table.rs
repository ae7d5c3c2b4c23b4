//! One result, judged and printed as a row of a Markdown table.

use std::fmt::{self, Display};

use ferrolve::{Precision, Report};
use serde::Serialize;

use crate::cholesky::case::Case;

pub const HEADER: &str = "\
| case                                         |  ours, ms | TFLOP/s | peer     |  peer, ms | speed | our error | peer's error | note |
|----------------------------------------------|----------:|--------:|----------|----------:|------:|----------:|-------------:|------|";

/// What one side achieved.
#[derive(Clone, Copy, Serialize)]
pub struct Outcome {
    pub seconds: f64,
    /// The backward error.
    pub error: f64,
}

impl Outcome {
    pub fn or_faster(self, other: Self) -> Self {
        if other.seconds < self.seconds { other } else { self }
    }
}

#[derive(Serialize)]
pub struct Row {
    #[serde(skip)]
    pub case: Case,
    name: String,
    pub peer_name: &'static str,
    pub ours: Outcome,
    pub peer: Outcome,
    speed: f64,
    note: String,
    /// Whether both results are right, and ours is as accurate as it claims.
    pub passed: bool,
}

impl Row {
    pub fn new(case: &Case, peer_name: &'static str, ours: Outcome, peer: Outcome) -> Self {
        let epsilon = case.dtype.epsilon();
        // Errors under one roundoff are not compared: they are as good as the data.
        let allowed =
            if case.precision == Precision::Half { 0.5f64.powi(10) } else { 2.0 * peer.error.max(epsilon) };
        let passed = ours.error <= allowed && peer.error <= 100.0 * epsilon;
        Self {
            case: case.clone(),
            name: case.name.clone(),
            peer_name,
            ours,
            peer,
            speed: peer.seconds / ours.seconds,
            note: String::new(),
            passed,
        }
    }

    pub fn noting(self, note: String) -> Self {
        Self { note, ..self }
    }

    /// Notes how a solve went, and its backward error in units of ε.
    pub fn about(self, report: &Report) -> Self {
        let path = report.refinement.map(|refined| refined.to_string()).or(report.fallback.clone());
        let ratio = report.backward_error.unwrap_or(f64::NAN) / self.case.dtype.epsilon();
        self.noting(format!("{}; ratio {ratio:.2}", path.as_deref().unwrap_or("direct")))
    }

    pub fn teraflops(&self, outcome: Outcome) -> f64 {
        self.case.flops() / outcome.seconds / 1e12
    }
}

impl Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, peer_name, ours, peer, speed, .. } = self;
        let (our_ms, peer_ms, rate) = (ours.seconds * 1e3, peer.seconds * 1e3, self.teraflops(*ours));
        write!(f, "| {name:44} | {our_ms:9.3} | {rate:7.2} | {peer_name:8} | {peer_ms:9.3} | {speed:5.2} ")?;
        write!(
            f,
            "| {:9.1e} | {:12.1e} | {} |{}",
            ours.error,
            peer.error,
            self.note,
            if self.passed { "" } else { " FAILED its check" }
        )
    }
}
