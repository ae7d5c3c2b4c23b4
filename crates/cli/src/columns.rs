//! The columns that a matrix is applied to, and the result, which takes their form.

use std::path::Path;

use ferrolve::{Matrix, MatrixRef, Scalar, io};

use crate::failure::{Failure, Result};
use crate::input::Input;
use crate::preview;
use crate::summary::Summary;

/// How the columns are laid out in their file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Columns,
    Vector,
    /// One vector, typed on one line.
    Row,
}

impl Form {
    /// How an input holds columns of length `n`, or else its name and shape. None stands for one vector.
    pub fn of(input: Option<&Input>, n: usize) -> Result<Self, (&str, usize, usize)> {
        let Some(input) = input else { return Ok(Self::Vector) };
        match input.shape() {
            (rows, _) if rows == n => Ok(if input.source.is_vector() { Self::Vector } else { Self::Columns }),
            (1, cols) if cols == n => Ok(Self::Row),
            (rows, cols) => Err((&input.name, rows, cols)),
        }
    }

    /// The same for B, in A X = B with this many rows.
    pub fn of_right_hand_side(b: Option<&Input>, n: usize) -> Result<Self> {
        Self::of(b, n).map_err(|(name, rows, cols)| {
            Failure::invalid(format!(
                "{name}: the right-hand side is {rows} x {cols}, but must have {n} rows, as the matrix has"
            ))
        })
    }

    pub fn columns<T: Scalar>(self, read: &Matrix<T>) -> MatrixRef<'_, T> {
        if self == Self::Row { read.view().transposed() } else { read.view() }
    }

    /// Writes the result to the file, or else shows it under the report.
    pub fn deliver<T: Scalar>(
        self,
        title: &str,
        result: &Matrix<T>,
        output: Option<&Path>,
        summary: &mut Summary,
    ) -> Result<()> {
        match output {
            Some(path) => summary.stage("write", &format!("writing {}", path.display()), || match self {
                Self::Columns => io::write(path, result),
                Self::Vector | Self::Row => io::write_vector(path, result),
            })?,
            None => summary.append(preview::titled(title, result)?),
        }
        Ok(())
    }
}
