//! R P A Q C = L U + F for any square sparse matrix, and the same again for new values.
//!
//! R and C equilibrate, and F lies above the diagonal blocks of a block triangular form. The host chooses the pivots and
//! finds their fill; a back end does the arithmetic.

mod analysis;
mod batch;
mod blocks;
mod columns;
mod export;
mod factors;
mod matching;
mod pivoting;
mod symbolic;
mod watch;

pub use analysis::{Analysis, Orders, Structure};
pub use batch::Batch;
pub use export::check_factors;
pub use factors::Factors;
use ferrolve_core::{Dtype, Error, ErrorKind};
pub use watch::Refactorization;

use crate::ordering::Ordering;

/// No index.
const NONE: u32 = u32::MAX;

/// How pivots are chosen and kept.
#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    /// `None` chooses it.
    pub ordering: Option<Ordering>,
    /// A planned pivot is kept unless it is below this share of its column's largest candidate. `None` goes by the type.
    pub threshold: Option<f64>,
    /// A kept pivot is raised to this share of the largest entry of its column of the scaled A.
    pub boost: f64,
    /// Whether pivots that will not do are an error, rather than replaced.
    pub keeps_pivots: bool,
    /// Whether factors get a trial solve even if their entries did not grow.
    pub is_always_tried: bool,
}

impl Settings {
    /// Single precision has no digits to spare for growth.
    fn threshold(self, dtype: Dtype) -> f64 {
        self.threshold.unwrap_or(if dtype.is_single() { 0.1 } else { 0.01 })
    }

    fn limits(self, dtype: Dtype) -> watch::Limits {
        watch::Limits::new(dtype, self.is_always_tried)
    }
}

/// The error for a column of A, counted from 0, that is left with no pivot.
pub fn singular(col: usize, n: usize) -> Error {
    let message = format!(
        "the matrix is singular (pivot {} of {n}, counted by columns, is zero); least squares gives its rank and the \
         solution of least norm",
        col + 1
    );
    Error::new(ErrorKind::Singular, message).at_pivot(col + 1)
}
