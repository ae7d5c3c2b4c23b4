//! The one error type.

use std::fmt::{self, Display};

/// The result of anything in Ferrolve that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, for programs to match on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A Cholesky pivot is zero or negative; [`Error::pivot`] says which.
    NotPositiveDefinite,
    /// The method needs a symmetric or Hermitian matrix, and this one is not.
    NotHermitian,
    /// The part of the input that is read holds a NaN or an infinity.
    NotFinite,
    /// The answer failed its check, or lies outside the range of its type.
    Inaccurate,
    /// Shapes, strides, options or devices that do not fit together.
    InvalidArgument,
    /// A file cannot be read or written, or its contents make no sense.
    File,
    /// The job does not fit in host or device memory.
    OutOfMemory,
    /// The device, or a library that it needs, is missing or too old.
    DeviceUnavailable,
    /// The device or its compiler reported a failure.
    DeviceFailure,
    /// A pivot is exactly zero; [`Error::pivot`] says which.
    Singular,
    /// An iteration stopped short of its tolerance.
    NotConverged,
}

/// A failure, with a message that names the operation, the cause and, where there is one, the remedy.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    pivot: Option<usize>,
}

impl Error {
    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The pivot at which a factorization stopped, counted from 1 like LAPACK's `info`.
    pub fn pivot(&self) -> Option<usize> {
        self.pivot
    }

    /// An error of your own, such as that of an operator which a solver is to pass on.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), pivot: None }
    }

    #[doc(hidden)]
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidArgument, message)
    }

    #[doc(hidden)]
    pub fn at_pivot(self, pivot: usize) -> Self {
        Self { pivot: Some(pivot), ..self }
    }

    /// Puts the name of the operation or the file in front of the message.
    #[doc(hidden)]
    pub fn during(self, operation: impl Display) -> Self {
        Self { message: format!("{operation}: {}", self.message), ..self }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// The error for a NaN or an infinity in `what`. The place is counted from 0, and reported from 1.
pub fn not_finite_at(what: &str, row: usize, col: usize) -> Error {
    Error::new(ErrorKind::NotFinite, format!("{what} is not finite at row {}, column {}", row + 1, col + 1))
}
