//! Shapes and strides: where the entries of a matrix lie, and which of them are meant.

use std::ops::Range;

use crate::{Error, Result};

/// The order in which a contiguous matrix stores its entries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Order {
    /// Column after column, as in LAPACK.
    #[default]
    ColumnMajor,
    /// Row after row, as in C and NumPy.
    RowMajor,
}

/// The half of a square matrix that is stored, diagonal included.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Triangle {
    /// On and below the diagonal.
    #[default]
    Lower,
    /// On and above the diagonal.
    Upper,
}

/// The entries that an operation reads or writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// Every entry.
    All,
    /// On and below the diagonal.
    Lower,
    /// On and above the diagonal.
    Upper,
}

impl Part {
    /// The same entries, seen in the transpose.
    pub fn transposed(self) -> Self {
        match self {
            Self::All => Self::All,
            Self::Lower => Self::Upper,
            Self::Upper => Self::Lower,
        }
    }

    /// The rows that this part holds in `column` of a matrix with `rows` rows.
    pub fn rows_of(self, column: usize, rows: usize) -> Range<usize> {
        match self {
            Self::All => 0..rows,
            Self::Lower => column.min(rows)..rows,
            Self::Upper => 0..rows.min(column + 1),
        }
    }
}

/// Entry (i, j) lies `i * row_stride + j * col_stride` elements after entry (0, 0).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    /// The number of rows.
    pub rows: usize,
    /// The number of columns.
    pub cols: usize,
    /// Elements from one row to the next.
    pub row_stride: isize,
    /// Elements from one column to the next.
    pub col_stride: isize,
}

impl Layout {
    /// A matrix with no gaps.
    pub fn contiguous(rows: usize, cols: usize, order: Order) -> Self {
        let (row_stride, col_stride) = match order {
            Order::ColumnMajor => (1, rows as isize),
            Order::RowMajor => (cols as isize, 1),
        };
        Self { rows, cols, row_stride, col_stride }
    }

    /// The order that this layout is nearer to, which is the quicker one to walk it in.
    pub fn order(self) -> Order {
        let down_columns = self.row_stride.unsigned_abs() <= self.col_stride.unsigned_abs();
        if self.cols <= 1 || self.rows > 1 && down_columns { Order::ColumnMajor } else { Order::RowMajor }
    }

    /// Whether there are no entries.
    pub fn is_empty(self) -> bool {
        self.rows == 0 || self.cols == 0
    }

    /// The layout of the transpose.
    pub fn transposed(self) -> Self {
        Self { rows: self.cols, cols: self.rows, row_stride: self.col_stride, col_stride: self.row_stride }
    }

    /// How many elements after entry (0, 0) the given entry lies.
    #[inline]
    pub fn offset(self, row: usize, col: usize) -> isize {
        (row as isize)
            .wrapping_mul(self.row_stride)
            .wrapping_add((col as isize).wrapping_mul(self.col_stride))
    }

    /// Checks that every entry lies in the `len` elements that start at entry (0, 0).
    pub fn check_fits(self, len: usize) -> Result<()> {
        let reach = |count: usize, stride: isize| usize::try_from(stride).ok()?.checked_mul(count - 1);
        let last = || reach(self.rows, self.row_stride)?.checked_add(reach(self.cols, self.col_stride)?);
        if self.is_empty() || last().is_some_and(|last| last < len) {
            return Ok(());
        }
        Err(Error::invalid(format!("{self} does not fit in {len} elements")))
    }

    /// Checks that no two entries share an element, as they must not in a matrix that is written.
    pub fn check_distinct(self) -> Result<()> {
        let Self { rows, cols, row_stride, col_stride } =
            if self.order() == Order::ColumnMajor { self } else { self.transposed() };
        let (near, far) = (row_stride.unsigned_abs(), col_stride.unsigned_abs());
        if self.is_empty() || (rows == 1 || near > 0) && (cols == 1 || far > near.saturating_mul(rows - 1)) {
            return Ok(());
        }
        Err(Error::invalid(format!("{self} overlaps itself, so it cannot be written")))
    }
}

impl std::fmt::Display for Layout {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { rows, cols, row_stride, col_stride } = self;
        write!(f, "a {rows} x {cols} matrix with strides ({row_stride}, {col_stride})")
    }
}

/// A range, in pieces of `most`, which is not 0. The last may be shorter.
#[inline]
pub fn pieces(all: Range<usize>, most: usize) -> impl Iterator<Item = Range<usize>> {
    let end = all.end;
    all.step_by(most).map(move |start| start..end.min(start + most))
}
