//! A matrix that is named on the command line: first its shape, for the checks, and later its values.

use std::path::Path;

use ferrolve::inside::make_hermitian;
use ferrolve::io::Source;
use ferrolve::{Dtype, Error, ErrorKind, Matrix, Scalar, SparseMatrix};

use crate::args::Triangle;
use crate::failure::{Failure, Result};
use crate::summary::Summary;

/// An opened matrix whose values are still to be read.
pub struct Input {
    pub name: String,
    pub source: Source,
}

impl Input {
    /// Opens one matrix.
    pub fn open(path: &Path, summary: &mut Summary) -> Result<Self> {
        let input = Self::open_any(path, summary)?;
        match input.source.batch_shape() {
            None => Ok(input),
            Some(_) => Err(Failure::invalid(format!(
                "{}: the shape {} is that of a batch, which only `factor`, `solve` and `eig` take, with --batch",
                input.name,
                input.spelled_shape()
            ))),
        }
    }

    /// Opens a matrix or a 3-D array, and passes on any doubts about how it was understood.
    pub fn open_any(path: &Path, summary: &mut Summary) -> Result<Self> {
        let name = path.display().to_string();
        // This is a stage too, because a CSV file has to be read for its shape.
        let source = summary.stage("read", &format!("opening {name}"), || Source::open_batch(path))?;
        source.warnings().iter().for_each(|warning| summary.warn(warning));
        Ok(Self { name, source })
    }

    /// Opens one that has to be square.
    pub fn open_square(path: &Path, summary: &mut Summary) -> Result<Self> {
        let input = Self::open(path, summary)?;
        let (name, (rows, cols)) = (&input.name, input.shape());
        if rows != cols {
            return Err(Failure::invalid(format!(
                "{name}: the matrix is {rows} x {cols}, but must be square; `lstsq` takes any shape"
            )));
        }
        Ok(input)
    }

    pub fn shape(&self) -> (usize, usize) {
        (self.source.rows(), self.source.cols())
    }

    /// Its shape as NumPy prints it.
    pub fn spelled_shape(&self) -> String {
        match self.source.batch_shape() {
            Some([count, rows, cols]) => format!("({count}, {rows}, {cols})"),
            None if self.source.is_vector() => format!("({},)", self.source.rows()),
            None => format!("{:?}", self.shape()),
        }
    }

    /// What there is to say of it once it has been read as `T`.
    pub fn describe<T: Scalar>(&self) -> Description {
        Description {
            name: self.name.clone(),
            shape: self.shape(),
            count: None,
            stored: self.source.dtype(),
            used: T::DTYPE,
        }
    }

    /// What reading it is called.
    pub fn activity(&self) -> String {
        format!("{} {}", if self.name.starts_with("gallery:") { "generating" } else { "reading" }, self.name)
    }

    pub fn read<T: Scalar>(self, summary: &mut Summary) -> Result<Matrix<T>> {
        Ok(summary.stage("read", &self.activity(), || self.source.dense())?)
    }

    pub fn read_sparse<T: Scalar>(self, summary: &mut Summary) -> Result<SparseMatrix<T>> {
        Ok(summary.stage("read", &self.activity(), || self.source.sparse())?)
    }

    /// Reads a matrix, or a stack of them, that is to be factored, with both triangles. A·1 and the checks then all
    /// see the same matrix.
    pub fn read_square<T: Scalar>(
        self,
        triangle: Option<Triangle>,
        summary: &mut Summary,
    ) -> Result<Matrix<T>> {
        let mut a = self.read(summary)?;
        if let Some(given) = triangle {
            summary.stage("read", "mirroring the triangle", || make_hermitian(&mut a, given.into()))?;
        }
        Ok(a)
    }
}

/// What outlasts an [`Input`] that has been read.
pub struct Description {
    name: String,
    shape: (usize, usize),
    /// The number of items, if it is a batch. The shape is then that of each.
    count: Option<usize>,
    stored: Dtype,
    used: Dtype,
}

impl Description {
    /// The same input, as square items that are stacked.
    pub fn batch_of(self, count: usize) -> Self {
        Self { shape: (self.shape.1, self.shape.1), count: Some(count), ..self }
    }

    pub fn add_to(&self, summary: &mut Summary) {
        let Self { name, shape: (rows, cols), used, .. } = self;
        let items = self.count.map_or(String::new(), |count| format!("a batch of {count}, each "));
        summary.line("matrix", format_args!("{name}, {items}{rows} x {cols}, {used}"));
        self.count.iter().for_each(|&count| summary.field("count", count));
        summary.field("matrix", name.as_str());
        summary.field("rows", *rows);
        summary.field("cols", *cols);
        summary.field("dtype", used.to_string());
    }

    /// Adds what the library cannot know to its error: that `--dtype` rounded the matrix, or the option that helps.
    pub fn explain(&self, error: Error) -> Failure {
        let mut failure = Failure::from(error);
        if matches!(failure.kind, ErrorKind::NotPositiveDefinite | ErrorKind::Singular)
            && self.used.is_single()
            && !self.stored.is_single()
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
