//! The numbers that describe a sparse matrix.

use ferrolve_core::{Csr, Scalar};

use crate::tally::Tally;

/// Running sums over some counts.
#[derive(Clone, Copy, Default)]
pub(crate) struct Moments {
    count: usize,
    sum: usize,
    squares: f64,
    most: usize,
}

impl Moments {
    pub fn of(values: impl Iterator<Item = usize>) -> Self {
        let (mut count, mut sum, mut squares, mut most) = (0, 0, 0.0, 0);
        for value in values {
            (count, sum, most) = (count + 1, sum + value, most.max(value));
            squares += (value as i64 as f64).powi(2);
        }
        Self { count, sum, squares, most }
    }

    pub fn join(self, other: Self) -> Self {
        Self {
            count: self.count + other.count,
            sum: self.sum + other.sum,
            squares: self.squares + other.squares,
            most: self.most.max(other.most),
        }
    }

    fn mean(self) -> f64 {
        self.sum as f64 / self.count.max(1) as f64
    }

    fn variance(self) -> f64 {
        (self.squares / self.count.max(1) as f64 - self.mean().powi(2)).max(0.0)
    }
}

/// The structure of a sparse matrix, in numbers.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Features {
    /// The number of rows.
    pub rows: usize,
    /// The number of columns.
    pub cols: usize,
    /// The number of stored entries.
    pub nnz: usize,
    /// The mean number of entries in a row.
    pub row_mean: f64,
    /// Their standard deviation.
    pub row_deviation: f64,
    /// The most entries in a row.
    pub longest_row: usize,
    /// In a sample of runs of 32 rows, the share of entries whose diagonal has 8 or more there.
    pub lined_up: f64,
    /// The rest, unless that share was too small to look further.
    pub diagonal: Option<DiagonalFeatures>,
}

/// How a sparse matrix lies on its diagonals, and how its values repeat.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct DiagonalFeatures {
    /// The number of diagonals that have an entry.
    pub diagonals: usize,
    /// nnz / (diagonals × rows).
    pub fill: f64,
    /// The mean number of entries on those diagonals.
    pub mean: f64,
    /// Their variance.
    pub variance: f64,
    /// The largest |column − row|.
    pub largest_offset: usize,
    /// Entries that are alone on their diagonal in their run of 32 rows.
    pub scatter_points: usize,
    /// Whether the matrix is exactly symmetric or Hermitian.
    pub symmetric: bool,
    /// How many rows differ in offsets or values, if few enough for a dictionary.
    pub distinct_rows: Option<usize>,
}

impl Features {
    pub(crate) fn new<T: Scalar>(
        a: &Csr<T>,
        lengths: Moments,
        lined_up: f64,
        diagonal: Option<DiagonalFeatures>,
    ) -> Self {
        let (row_mean, row_deviation, longest_row) =
            (lengths.mean(), lengths.variance().sqrt(), lengths.most);
        Self {
            rows: a.rows(),
            cols: a.cols(),
            nnz: a.nnz(),
            row_mean,
            row_deviation,
            longest_row,
            lined_up,
            diagonal,
        }
    }
}

impl DiagonalFeatures {
    pub(crate) fn new(rows: usize, diagonals: &[Tally], scatter_points: usize) -> Self {
        let entries = Moments::of(diagonals.iter().map(|tally| tally.entries as usize));
        Self {
            diagonals: diagonals.len(),
            fill: entries.mean() / rows.max(1) as f64,
            mean: entries.mean(),
            variance: entries.variance(),
            largest_offset: diagonals
                .iter()
                .map(|tally| tally.offset.unsigned_abs() as usize)
                .max()
                .unwrap_or(0),
            scatter_points,
            symmetric: false,
            distinct_rows: None,
        }
    }
}
