//! What an operation says about itself.

mod preconditioner;
mod refinement;
mod schedule;

use std::fmt::{self, Display};
use std::time::Duration;

use ferrolve_dense::accuracy::Roundoff;
use ferrolve_sparse::direct::Fill;
use ferrolve_sparse::krylov::Convergence;
pub use preconditioner::{PreconditionerReport, Preconditioning};
pub use refinement::{CheapFactor, Refinement};
pub use schedule::Schedule;

use crate::{Dtype, Precision};

/// A way to solve a linear system, or to find a spectrum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Method {
    /// A = L Lᴴ, for Hermitian positive definite matrices.
    Cholesky,
    /// P A Pᵀ = L D Lᴴ or L D Lᵀ, for Hermitian or symmetric ones.
    Ldl,
    /// P A = L U, for square ones.
    Lu,
    /// A = Q R, for any.
    Qr,
    /// A = V Λ Vᴴ, by way of a tridiagonal matrix.
    Tridiagonal,
    /// The same by Jacobi's rotations.
    Jacobi,
    /// A = U Σ Vᴴ.
    Svd,
    /// One eigenpair, by solves with a shifted matrix.
    InverseIteration,
    /// Conjugate gradients, for Hermitian positive definite matrices.
    Cg,
    /// BiCGStab, for square ones.
    Bicgstab,
    /// Restarted GMRES, likewise.
    Gmres,
}

impl Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Cholesky => "cholesky",
            Self::Ldl => "ldl",
            Self::Lu => "lu",
            Self::Qr => "qr",
            Self::Tridiagonal => "tridiagonal",
            Self::Jacobi => "jacobi",
            Self::Svd => "svd",
            Self::InverseIteration => "inverse-iteration",
            Self::Cg => "cg",
            Self::Bicgstab => "bicgstab",
            Self::Gmres => "gmres",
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
        /// The estimated condition number of the problem, after [scaling](Report::condition).
        condition: f64,
    },
    /// The solution is accurate once scaled by D, the sizes of A's columns. But D varies so much that x
    /// itself may have no correct digit, in the entries where D is small.
    #[non_exhaustive]
    BadlyScaled {
        /// The estimated condition number, after [scaling](Report::condition).
        condition: f64,
        /// The largest ‖D x‖∞ / (min dᵢ ‖x‖∞): how much larger the relative error of x can be than that of D x.
        magnification: f64,
    },
    /// The columns are dependent, so many solutions fit equally well. A solve gives the one of least norm.
    #[non_exhaustive]
    RankDeficient {
        /// The number of independent columns.
        rank: usize,
        /// The most that this shape allows.
        full: usize,
    },
    /// A solve by these factors alone loses more digits than the condition accounts for, because their entries
    /// grew or the matrix is badly scaled. [`Device::solve`](crate::Device::solve) copes with both.
    #[non_exhaustive]
    Unstable {
        /// That of a trial solve, after equilibration.
        backward_error: f64,
    },
    /// An iterative solve met its tolerance, but the residual's length says little of rows that are small beside others.
    #[non_exhaustive]
    UnevenRows {
        /// That of the solution, after equilibration.
        backward_error: f64,
    },
}

impl Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::IllConditioned { condition } => write!(
                f,
                "the matrix is ill-conditioned for this precision (condition {condition:.1e} after scaling), so \
                 the result may have no correct digit; use a wider type, or regularize it"
            ),
            Self::BadlyScaled { condition, magnification } => write!(
                f,
                "the system is badly scaled for this precision (condition {condition:.1e} after scaling, times \
                 {magnification:.1e} to undo it), so the solution may have no correct digit in the unknowns \
                 whose columns are small; use a wider type"
            ),
            Self::RankDeficient { rank, full } => write!(
                f,
                "the rank is {rank} of a possible {full}, so many solutions fit equally well; a solve gives the one of least norm"
            ),
            Self::UnevenRows { backward_error } => write!(
                f,
                "the tolerance is met, but the rows differ so much in size that the backward error is {backward_error:.1e}; \
                 scale them, lower the tolerance, or use a direct method"
            ),
            Self::Unstable { backward_error } => write!(
                f,
                "a trial solve by these factors has a backward error of {backward_error:.1e}, because their entries \
                 grew or the matrix is badly scaled; the checked solve copes with both"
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
    /// The accuracy that the result has, which may be more than was asked for.
    pub precision: Precision,
    /// What did the arithmetic, in words for people.
    pub kernels: String,
    /// How a GPU went about factoring a matrix in host memory.
    pub schedule: Option<Schedule>,
    /// How a solution was refined, if it came from a cheaper factor.
    pub refinement: Option<Refinement>,
    /// The multiple of the identity that was added to the matrix. All results are those of that sum.
    pub jitter: f64,
    /// Why a slower path was taken, or a GPU's [profile](crate::tuning::Profile) was of no use.
    pub fallback: Option<String>,
    /// From the call until the result was known, with any transfers, compiling and checks.
    pub time: Duration,
    /// For a checked solve: the largest ‖b − A x‖₁ / (‖A‖₁ ‖x‖₁ + ‖b‖₁) over the right-hand sides, from above,
    /// of the [scaled](Self::condition) system. For least squares: ‖Aᴴ (b − A x)‖₂ / (‖A‖₂ (‖A‖₂ ‖x‖₂ + ‖b‖₂)).
    /// For eigenvectors or singular vectors: the largest of ‖(A V − U Σ) x‖₂ / ‖A‖_F, ‖(I − Uᴴ U) x‖₂ and the same for V, with
    /// one x of length 1 that has no structure. A sparse solve gives the largest |b − A x|ᵢ / (‖aᵢ‖₁ ‖x‖∞ + |bᵢ|) over the
    /// scaled rows aᵢ, and a sparse eigenpair ‖A x − λ x‖₂ / ‖A‖∞.
    pub backward_error: Option<f64>,
    /// For a checked sparse solve: the largest |b − A x|ᵢ / (|A| |x| + |b|)ᵢ. The solution is exact for entries of A and b
    /// that are each off by this share. It can stay large where exact zeros of x meet zeros of b, which does no harm.
    pub componentwise_error: Option<f64>,
    /// The size of sparse factors.
    pub fill: Option<Fill>,
    /// How an iterative solve went, for the right-hand side that took the longest.
    pub convergence: Option<Convergence>,
    /// What it was preconditioned by.
    pub preconditioner: Option<PreconditionerReport>,
    /// The estimated condition number after scaling, if it was computed. Cholesky scales to a unit diagonal, and
    /// other square systems to rows and columns whose largest entries are near 1; these are in the 1-norm. QR and
    /// least squares scale the columns to lengths near 1, and are in the 2-norm.
    pub condition: Option<f64>,
    /// Reasons to doubt the result.
    pub warnings: Vec<Warning>,
}

impl Report {
    pub(crate) fn new(device: String, precision: Precision, kernels: &str) -> Self {
        Self {
            device,
            method: Method::Cholesky,
            precision,
            kernels: kernels.into(),
            schedule: None,
            refinement: None,
            jitter: 0.0,
            fallback: None,
            time: Duration::ZERO,
            backward_error: None,
            componentwise_error: None,
            fill: None,
            convergence: None,
            preconditioner: None,
            condition: None,
            warnings: Vec::new(),
        }
    }

    /// Adds a reason for a slower path to those that it has.
    pub(crate) fn fall_back(&mut self, reason: Option<String>) {
        self.fallback =
            reason.into_iter().chain(self.fallback.take()).reduce(|new, old| format!("{new}; {old}"));
    }

    /// Records the scaled condition of a system of this type, and warns if it is too much, alone or with the
    /// `magnification` that undoing the scaling brings to a solution's error.
    pub(crate) fn judge(&mut self, dtype: Dtype, condition: f64, magnification: f64) {
        let roundoff = Roundoff::new(dtype, self.precision);
        if roundoff.is_overwhelmed_by(condition) {
            self.warnings.push(Warning::IllConditioned { condition });
        } else if roundoff.is_overwhelmed_by(condition * magnification) {
            self.warnings.push(Warning::BadlyScaled { condition, magnification });
        }
        self.condition = Some(condition);
    }
}
