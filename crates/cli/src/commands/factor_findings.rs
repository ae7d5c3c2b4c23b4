//! What `ferrolve factor` writes and finds, whether the matrix is dense or sparse.

use std::path::Path;

use ferrolve::{Determinant, Report};

use crate::args::Factor;
use crate::summary::Summary;

/// What there is to say of factors that have been written.
pub(super) struct Findings<T> {
    pub report: Report,
    /// ln |det A|, unless A has none or it is zero, and its sign if the method gives that.
    pub determinant: Option<(f64, Option<T>)>,
    /// The positive and the negative eigenvalues.
    pub inertia: Option<[usize; 2]>,
}

impl<T> Findings<T> {
    pub fn new(report: &Report, determinant: Option<Determinant<T>>) -> Self {
        let determinant = determinant.map(|determinant| (determinant.log_magnitude, Some(determinant.sign)));
        Self { report: report.clone(), determinant, inertia: None }
    }
}

pub(super) fn write(
    args: &Factor,
    summary: &mut Summary,
    write: &dyn Fn(&Path) -> ferrolve::Result<()>,
) -> ferrolve::Result<()> {
    args.output
        .iter()
        .try_for_each(|path| summary.stage("write", &format!("writing {}", path.display()), || write(path)))
}
