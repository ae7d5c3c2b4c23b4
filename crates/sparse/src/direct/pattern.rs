//! The pattern that an analysis was made for, and values on it.

use std::borrow::Cow;
use std::ops::Range;

use ferrolve_core::{Csr, Error, Result, Scalar, memory};

const WHAT: &str = "a copy of the sparse matrix";

/// The places of the stored entries of a matrix, in compressed rows.
#[derive(Debug)]
pub struct Pattern {
    cols: usize,
    pub(crate) offsets: Vec<usize>,
    pub(crate) columns: Vec<u32>,
}

impl Pattern {
    /// That of any matrix.
    pub fn of<T: Scalar>(a: &Csr<T>) -> Self {
        Self { cols: a.cols(), offsets: a.row_offsets().to_vec(), columns: a.columns().to_vec() }
    }

    /// That of a matrix that has to be square, and is to be analyzed.
    pub fn square<T: Scalar>(a: &Csr<T>) -> Result<Self> {
        Entries::square(a).and_then(|_| super::check_room(a)).map(|()| Self::of(a))
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.offsets.len() - 1
    }

    /// The number of stored entries.
    pub fn nnz(&self) -> usize {
        self.columns.len()
    }

    #[inline]
    pub(crate) fn range(&self, row: usize) -> Range<usize> {
        self.offsets[row]..self.offsets[row + 1]
    }

    /// The square matrix with these values.
    pub fn with<'a, T>(&'a self, values: &'a [T]) -> Entries<'a, T> {
        Entries { offsets: &self.offsets, columns: &self.columns, values }
    }

    /// The same in arrays of its own, for any shape.
    pub fn to_csr<T: Scalar>(&self, values: Vec<T>) -> Result<Csr<T>> {
        Csr::new(self.rows(), self.cols, self.offsets.clone(), self.columns.clone(), values)
    }

    /// The values of A on this pattern, with zeros where it stores nothing. An entry outside is an error that names it.
    pub fn values_of<'a, T: Scalar>(&self, a: &'a Csr<T>) -> Result<Cow<'a, [T]>> {
        let Some(places) = self.places(a.cols(), a.row_offsets(), a.columns())? else {
            return Ok(Cow::Borrowed(a.values()));
        };
        let mut values = memory::zeros(self.nnz() as u128, WHAT)?;
        places.into_iter().zip(a.values()).for_each(|(place, &value)| values[place] = value);
        Ok(Cow::Owned(values))
    }

    /// Where each entry of another pattern is in this one, unless they are the same.
    fn places(&self, cols: usize, offsets: &[usize], columns: &[u32]) -> Result<Option<Vec<usize>>> {
        let rows = offsets.len() - 1;
        if (rows, cols) != (self.rows(), self.cols) {
            let known = format!("{} x {}", self.rows(), self.cols);
            return Err(Error::invalid(format!(
                "the matrix is {rows} x {cols}, but the analyzed one is {known}"
            )));
        }
        if offsets == self.offsets && columns == self.columns {
            return Ok(None);
        }
        let place = |row: usize, col: u32| match self.columns[self.range(row)].binary_search(&col) {
            Ok(found) => Ok(self.offsets[row] + found),
            Err(_) => Err(Error::invalid(format!(
                "entry ({row}, {col}), counted from 0, is outside the analyzed pattern; analyze afresh, or store \
                 zeros where entries come and go"
            ))),
        };
        let of_row =
            |row: usize| columns[offsets[row]..offsets[row + 1]].iter().map(move |&col| place(row, col));
        (0..rows).flat_map(of_row).collect::<Result<_>>().map(Some)
    }
}

/// A square matrix whose arrays are borrowed.
#[derive(Clone, Copy, Debug)]
pub struct Entries<'a, T> {
    offsets: &'a [usize],
    columns: &'a [u32],
    pub(crate) values: &'a [T],
}

impl<'a, T: Scalar> Entries<'a, T> {
    /// Refuses any other shape.
    pub fn square(a: &'a Csr<T>) -> Result<Self> {
        if a.rows() != a.cols() {
            return Err(Error::invalid(format!(
                "the matrix is {} x {}, but must be square",
                a.rows(),
                a.cols()
            )));
        }
        Ok(Self { offsets: a.row_offsets(), columns: a.columns(), values: a.values() })
    }

    /// The number of rows, and of columns.
    pub fn order(self) -> usize {
        self.offsets.len() - 1
    }

    #[inline]
    pub(crate) fn row(self, row: usize) -> impl Iterator<Item = (usize, T)> {
        let range = self.offsets[row]..self.offsets[row + 1];
        self.columns[range.clone()]
            .iter()
            .zip(&self.values[range])
            .map(|(&col, &value)| (col as usize, value))
    }

    pub(crate) fn triplets(self) -> impl Iterator<Item = (usize, usize, T)> {
        (0..self.order()).flat_map(move |row| self.row(row).map(move |(col, value)| (row, col, value)))
    }

    /// An entry, stored or not.
    #[inline]
    pub(crate) fn at(self, row: usize, col: usize) -> T {
        let found = self.columns[self.offsets[row]..self.offsets[row + 1]].binary_search(&(col as u32));
        found.map_or(T::default(), |found| self.values[self.offsets[row] + found])
    }
}
