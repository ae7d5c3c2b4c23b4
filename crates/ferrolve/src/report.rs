//! What an operation says about itself.

use std::fmt::{self, Display};
use std::time::Duration;

use crate::Precision;

/// A way to solve a linear system.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Method {
    /// A = L Lᴴ, for Hermitian positive definite matrices.
    Cholesky,
}

impl Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Cholesky => "cholesky",
        })
    }
}

/// A reason to doubt a result that was nevertheless computed properly.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Warning {
    /// The matrix is too ill-conditioned for the precision: the answer may have no correct digit.
    #[non_exhaustive]
    IllConditioned {
        /// The estimated 1-norm condition number, after scaling to a unit diagonal.
        condition: f64,
    },
    /// The solution is accurate once scaled by D, the root of A's diagonal. But D varies so much that x
    /// itself may have no correct digit, in the entries where D is small.
    #[non_exhaustive]
    BadlyScaled {
        /// The estimated 1-norm condition number, after scaling to a unit diagonal.
        condition: f64,
        /// The largest ‖D x‖∞ / (min dᵢ ‖x‖∞): how much larger the relative error of x can be than that of D x.
        magnification: f64,
    },
}

impl Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::IllConditioned { condition } => write!(
                f,
                "the matrix is ill-conditioned for this precision (condition {condition:.1e} after scaling), so \
                 the result may have no correct digit; use a wider type, or add a multiple of the identity"
            ),
            Self::BadlyScaled { condition, magnification } => write!(
                f,
                "the system is badly scaled for this precision (condition {condition:.1e} after scaling, times \
                 {magnification:.1e} to undo it), so the solution may have no correct digit where the matrix's \
                 diagonal is small; use a wider type"
            ),
        }
    }
}

/// Where and how an operation ran, and how good its result is.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// `cpu` or `cuda:N`.
    pub device: String,
    /// The method that gave the result.
    pub method: Method,
    /// The accuracy that the factor has, which may be more than was asked for.
    pub precision: Precision,
    /// What did the arithmetic, in words for people.
    pub kernels: String,
    /// Why a slower path was taken, if one was.
    pub fallback: Option<String>,
    /// From the call until the result was known, with any transfers, compiling and checks.
    pub time: Duration,
    /// For a checked solve: the largest ‖D⁻¹ (b − A x)‖₁ / (‖D⁻¹ A D⁻¹‖₁ ‖D x‖₁ + ‖D⁻¹ b‖₁) over the
    /// right-hand sides, from above. D is the root of A's diagonal.
    pub backward_error: Option<f64>,
    /// The estimated 1-norm condition number after scaling to a unit diagonal, if it was computed.
    pub condition: Option<f64>,
    /// Reasons to doubt the result.
    pub warnings: Vec<Warning>,
}
