//! What the commands share when a matrix stays sparse.

use ferrolve::sparse::Ordering;
use ferrolve::{Scalar, SparseMatrix, Triangle};

use crate::args::{self, Factoring, Precision, Sparse};
use crate::failure::{Failure, Result};
use crate::input::Input;
use crate::options::note_unused;
use crate::summary::Summary;

impl Sparse {
    /// Whether the matrix stays sparse. If it does not, these options get a note.
    pub fn applies(&self, a: &Input, is_declared_dense: bool, summary: &mut Summary) -> bool {
        let applies = a.source.is_sparse() && !is_declared_dense;
        if !applies {
            self.note_unused(summary);
        }
        applies
    }

    pub fn note_unused(&self, summary: &mut Summary) {
        if self.ordering.chosen().is_some() {
            note_unused("--ordering", "the matrix is treated as dense", summary);
        }
    }

    /// Gives the library's options the ordering, if one was chosen.
    pub fn order<O>(&self, options: O, set: fn(O, Ordering) -> O) -> O {
        self.ordering.chosen().into_iter().fold(options, set)
    }
}

/// Refuses the first of these options that was given, since the result would not be what was asked for.
pub fn refuse_dense_only(options: &[(&str, bool)]) -> Result<()> {
    options.iter().find(|(_, is_given)| *is_given).map_or(Ok(()), |(option, _)| {
        Err(Failure::invalid(format!(
            "{option} is for dense matrices; add --dense to treat this sparse one as dense"
        )))
    })
}

/// Notes those that were given, of options that only affect speed.
pub fn note_dense_only(options: &[(&str, bool)], summary: &mut Summary) {
    for (option, _) in options.iter().filter(|(_, is_given)| *is_given) {
        note_unused(option, "it is for dense matrices", summary);
    }
}

pub fn check_factoring(factoring: &Factoring, is_ldl: bool, summary: &mut Summary) -> Result<()> {
    refuse_dense_only(&[("--method ldl", is_ldl), ("--jitter", factoring.jitter)])?;
    let is_half = factoring.precision == Precision::Half;
    note_dense_only(
        &[("--precision half", is_half), ("--gpu-memory", factoring.gpu_memory.is_some())],
        summary,
    );
    Ok(())
}

/// Reads a matrix, or the Hermitian one that its `triangle` stands for.
pub fn read<T: Scalar>(
    a: Input,
    triangle: Option<args::Triangle>,
    summary: &mut Summary,
) -> Result<SparseMatrix<T>> {
    let a = a.read_sparse(summary)?;
    let Some(triangle) = triangle else { return Ok(a) };
    Ok(summary.stage("read", "mirroring the triangle", || a.to_hermitian(triangle.into()))?)
}

/// The one triangle that has entries off the diagonal, with a note on what Cholesky makes of that.
pub fn lone_triangle<T: Scalar>(a: &SparseMatrix<T>, summary: &mut Summary) -> Option<Triangle> {
    let has = |side| a.triplets().any(|(row, col, _)| row.cmp(&col) == side);
    let (triangle, name) = match (has(std::cmp::Ordering::Greater), has(std::cmp::Ordering::Less)) {
        (true, false) => (Triangle::Lower, "lower"),
        (false, true) => (Triangle::Upper, "upper"),
        _ => return None,
    };
    summary.note(format_args!(
        "only the {name} triangle is stored, so it is mirrored, as with --triangle {name}"
    ));
    Some(triangle)
}
