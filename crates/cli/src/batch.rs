//! `--batch`: an input that holds many matrices, and the account of how each fared.

use std::path::Path;

use ferrolve::{Error, Matrix, Order, Report, Scalar, c64};
use serde_json::{Value, json};

use crate::args::Factoring;
use crate::failure::{Failure, Result};
use crate::input::{Description, Input};
use crate::options;
use crate::summary::Summary;

/// `count` stacked items of order `n`.
#[derive(Clone, Copy)]
pub struct Batch {
    pub count: usize,
    pub n: usize,
}

/// How the items fared.
pub struct Outcome<'a> {
    pub report: &'a Report,
    pub logdet: &'a [f64],
    pub failures: &'a [(usize, Error)],
    pub doubtful: &'a [usize],
}

impl Batch {
    pub fn open(path: &Path, summary: &mut Summary) -> Result<(Self, Input)> {
        let input = Input::open_any(path, summary)?;
        let (rows, n) = input.shape();
        if n > 0
            && rows.is_multiple_of(n)
            && input.source.batch_shape().is_none_or(|[_, height, _]| height == n)
        {
            return Ok((Self { count: rows / n, n }, input));
        }
        Err(Failure::invalid(format!(
            "{}: the shape is {}, but a batch must be (count, n, n), or stacked as (count * n, n), with n above 0",
            input.name,
            input.spelled_shape()
        )))
    }

    /// Fills the failed items of a stacked host matrix with NaN, so that no part of one passes for a result.
    pub fn blank<T: Scalar>(self, stacked: &mut Matrix<T>, failures: &[(usize, Error)]) {
        let (rows, cols, by_rows) = (stacked.rows(), stacked.cols(), stacked.order() == Order::RowMajor);
        let values = stacked.as_mut_slice().expect("a result is where its input was");
        for row in failures.iter().flat_map(|(item, _)| item * self.n..(item + 1) * self.n) {
            for col in 0..cols {
                values[if by_rows { row * cols + col } else { col * rows + row }] =
                    T::from_c64(c64::new(f64::NAN, f64::NAN));
            }
        }
    }
}

impl Outcome<'_> {
    pub fn add_to(&self, factoring: &Factoring, summary: &mut Summary) {
        let Self { report, logdet, failures, doubtful } = *self;
        if let Some(first) = doubtful.first() {
            summary.warn(format_args!(
                "{} of {} items may have no correct digit; the first is item {first}, and the next warning is about the worst",
                doubtful.len(),
                logdet.len()
            ));
        }
        factoring.report(report, summary);
        if factoring.gpu_memory.is_some() && report.device != "cpu" {
            options::note_unused("--gpu-memory", "a batch goes to the GPU whole", summary);
        }
        let mut logdet = logdet.to_vec();
        failures.iter().for_each(|&(item, _)| logdet[item] = f64::NAN);
        summary.field("logdet", logdet);
        list_failures(failures, summary);
        summary.field("doubtful", doubtful);
    }

    /// A failure if any item failed.
    pub fn verdict(&self, matrix: &Description) -> Result<()> {
        verdict(self.failures, self.logdet.len(), matrix)
    }
}

pub fn list_failures(failures: &[(usize, Error)], summary: &mut Summary) {
    let entry = |(item, error): &(usize, Error)| json!({ "item": item, "error_kind": Failure::from(error.clone()).code(), "pivot": error.pivot() });
    summary.line("failures", failures.len());
    summary.field("failures", failures.iter().map(entry).collect::<Value>());
}

/// A failure if any of `count` items failed.
pub fn verdict(failures: &[(usize, Error)], count: usize, matrix: &Description) -> Result<()> {
    let Some((_, first)) = failures.first() else { return Ok(()) };
    let mut failure = matrix.explain(first.clone());
    failure.message = format!(
        "{} of {count} items failed, and their results are NaN; the first, counting from 0: {}",
        failures.len(),
        failure.message
    );
    Err(failure)
}
