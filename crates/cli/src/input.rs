//! A matrix that is named on the command line: first its shape, for the checks, and later its values.

use std::path::Path;

use ferrolve::io::Source;
use ferrolve::{Dtype, Error, ErrorKind, Matrix, Scalar, SparseMatrix};

use crate::args::Factoring;
use crate::failure::{Failure, Result};
use crate::summary::Summary;
use crate::triangle;

/// An opened matrix whose values are still to be read.
pub struct Input {
    pub name: String,
    pub source: Source,
}

impl Input {
    /// Opens it, and passes on any doubts about how it was understood.
    pub fn open(path: &Path, summary: &mut Summary) -> Result<Self> {
        let name = path.display().to_string();
        // This is a stage too, because a CSV file has to be read for its shape.
        let source = summary.stage("read", &format!("opening {name}"), || Source::open(path))?;
        source.warnings().iter().for_each(|warning| summary.warn(warning));
        Ok(Self { name, source })
    }

    /// Opens a matrix that is to be factored.
    pub fn open_square(path: &Path, factoring: &Factoring, summary: &mut Summary) -> Result<Self> {
        let input = Self::open(path, summary)?;
        let (name, (rows, cols)) = (&input.name, input.shape());
        if rows != cols {
            return Err(Failure::invalid(format!(
                "{name}: the matrix is {rows} x {cols}, but must be square"
            )));
        }
        if input.source.is_sparse() && !factoring.dense {
            summary.note(
                "this version has no sparse solver, so the matrix is treated as dense, as with --dense",
            );
        }
        Ok(input)
    }

    pub fn shape(&self) -> (usize, usize) {
        (self.source.rows(), self.source.cols())
    }

    /// What there is to say of it once it has been read as `T`.
    pub fn describe<T: Scalar>(&self) -> Description {
        Description {
            name: self.name.clone(),
            shape: self.shape(),
            stored: self.source.dtype(),
            used: T::DTYPE,
        }
    }

    fn activity(&self) -> String {
        format!("{} {}", if self.name.starts_with("gallery:") { "generating" } else { "reading" }, self.name)
    }

    pub fn read<T: Scalar>(self, summary: &mut Summary) -> Result<Matrix<T>> {
        Ok(summary.stage("read", &self.activity(), || self.source.dense())?)
    }

    pub fn read_sparse<T: Scalar>(self, summary: &mut Summary) -> Result<SparseMatrix<T>> {
        Ok(summary.stage("read", &self.activity(), || self.source.sparse())?)
    }

    /// Reads a matrix that is to be factored, with both of its triangles.
    pub fn read_square<T: Scalar>(self, factoring: &Factoring, summary: &mut Summary) -> Result<Matrix<T>> {
        let mut a = self.read(summary)?;
        if let Some(given) = factoring.triangle {
            summary.stage("read", "mirroring the triangle", || triangle::complete(&mut a, given))?;
        }
        Ok(a)
    }
}

/// What outlasts an [`Input`] that has been read.
pub struct Description {
    name: String,
    shape: (usize, usize),
    stored: Dtype,
    used: Dtype,
}

impl Description {
    pub fn add_to(&self, summary: &mut Summary) {
        let Self { name, shape: (rows, cols), used, .. } = self;
        summary.line("matrix", format_args!("{name}, {rows} x {cols}, {used}"));
        summary.field("matrix", name.as_str());
        summary.field("rows", *rows);
        summary.field("cols", *cols);
        summary.field("dtype", used.to_string());
    }

    /// Adds what the library cannot know to its error: that `--dtype` rounded the matrix, or the option that helps.
    pub fn explain(&self, error: Error) -> Failure {
        let mut failure = Failure::from(error);
        if failure.kind == ErrorKind::NotPositiveDefinite && self.used.is_single() && !self.stored.is_single()
        {
            failure.message +=
                &format!(", or try --dtype {}: rounding to {} may be the cause", self.stored, self.used);
        }
        if failure.kind == ErrorKind::NotHermitian {
            failure.message += " with --triangle lower or --triangle upper";
        }
        failure
    }
}
