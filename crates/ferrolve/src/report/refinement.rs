//! How a solution was refined.

use std::fmt::{self, Display};

/// The factor that a double-precision solution was refined from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CheapFactor {
    /// One in `f32` or `c32`.
    Single,
    /// The same with [`Precision::Half`](crate::Precision::Half).
    Half,
}

/// `single` or `half`.
impl Display for CheapFactor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if *self == Self::Half { "half" } else { "single" })
    }
}

/// How a solution was refined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Refinement {
    /// What from.
    pub factor: CheapFactor,
    /// The steps of conjugate gradients, or with LU the corrections.
    pub steps: usize,
}

impl Display for Refinement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let steps = if self.steps == 1 { "step" } else { "steps" };
        write!(f, "{} {steps} from a {}-precision factor", self.steps, self.factor)
    }
}
