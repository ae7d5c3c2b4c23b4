//! The steps of the Hermitian eigenproblem that are not matrix products.
//!
//! Except in a batch, matrices come scaled to a largest entry near 1.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::QrKernels;
use crate::{Dtype, Items, ItemsMut, Result, Scalar, View, ViewMut};

/// A real symmetric tridiagonal matrix, on the host.
#[derive(Clone, Debug, Default)]
pub struct Tridiagonal {
    /// Its diagonal.
    pub diagonal: Vec<f64>,
    /// The entry to the left of each diagonal one. The first is zero.
    pub left: Vec<f64>,
}

impl Tridiagonal {
    /// The number of rows.
    pub fn order(&self) -> usize {
        self.diagonal.len()
    }

    /// The entry to the right of a diagonal one. The last is zero.
    pub fn right(&self, row: usize) -> f64 {
        self.left.get(row + 1).copied().unwrap_or(0.0)
    }

    /// The largest sum of a row's magnitudes, which bounds the eigenvalues.
    pub fn norm(&self) -> f64 {
        let sum = |row: usize| self.left[row].abs() + self.diagonal[row].abs() + self.right(row).abs();
        (0..self.order()).map(sum).fold(0.0, f64::max)
    }

    /// How many eigenvalues are at most `x`: the pivots of T − x I that are not positive.
    pub fn count_up_to(&self, x: f64) -> usize {
        let pivots = self.diagonal.iter().zip(&self.left).scan(1.0, |pivot: &mut f64, (diagonal, left)| {
            let next = (diagonal - x) - left * left / *pivot;
            *pivot = if next == 0.0 { -f64::MIN_POSITIVE } else { next };
            Some(*pivot)
        });
        pivots.filter(|&pivot| pivot < 0.0).count()
    }

    /// One eigenvalue, counted from the least, and rounded up. Halving the run of floating-point numbers, and not the
    /// interval, finds small ones as closely as large ones.
    pub fn bisect(&self, index: usize) -> f64 {
        let number = |place: i64| f64::from_bits(place.unsigned_abs()).copysign(place as f64);
        let bound = (2.0 * self.norm() + 1.0).to_bits() as i64;
        let (mut below, mut above) = (-bound, bound);
        while below + 1 < above {
            let middle = below.midpoint(above);
            *if self.count_up_to(number(middle)) <= index { &mut below } else { &mut above } = middle;
        }
        number(above)
    }
}

/// A term of the secular equation 1 + Σ weight / (value − λ) = 0. Within one equation, values strictly ascend.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Pole {
    /// Where the term is infinite.
    pub value: f64,
    /// It is positive.
    pub weight: f64,
    /// Where the poles of its equation begin, in the list of all.
    pub first: f64,
    /// Where they end.
    pub end: f64,
}

/// What is found for a pole: the root above it, and its own entry of the eigenvectors' numerator.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Root {
    /// The pole that is nearest to the root.
    pub origin: f64,
    /// The root less that pole, to full relative accuracy.
    pub offset: f64,
    /// The square root of the weight for which the computed roots are exact (Gu and Eisenstat 1995).
    pub component: f64,
    /// What gives length 1 to the root's vector, whose entries are component / (value − λ).
    pub scale: f64,
}

/// A row of the eigenvectors of D + ρ z zᵀ. Rows whose entries of D are too close to tell apart share a pole.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct MergeRow {
    /// The value of its pole.
    pub pole: f64,
    /// Its share of that pole's component. A row with no pole has zero.
    pub component: f64,
    /// Its entry of z, or zero if that is negligible.
    pub z: f64,
    /// Its place in the order of D.
    pub rank: f64,
}

/// One of those eigenvectors: that of a root, or else one that is orthogonal to z.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct MergeColumn {
    /// The eigenvalue, with `offset`.
    pub origin: f64,
    /// As in [`Root`].
    pub offset: f64,
    /// As in [`Root`], or zero if it is not that of a root. It is then zero but for the ranks from `first` to `last`.
    pub scale: f64,
    /// The first of those ranks.
    pub first: f64,
    /// The last.
    pub last: f64,
    /// The multiple of z that it is before the last.
    pub before: f64,
    /// Its entry at the last.
    pub at_last: f64,
}

/// What became of an item of a batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// It has its results.
    Found,
    /// It holds a NaN or an infinity.
    NotFinite,
    /// The iteration ran out of sweeps.
    NotConverged,
    /// An eigenvalue is too large for the type.
    OutOfRange,
}

/// How the eigenproblem of a matrix is cut up.
#[derive(Clone, Copy, Debug)]
pub struct EigenSizes {
    /// The subdiagonals that the first stage leaves.
    pub band: usize,
    /// The columns whose reflectors update the rest of the matrix together. A multiple of `band`.
    pub panel: usize,
    /// The sweeps of the chase that are multiplied out together. A multiple of `band`.
    pub sweeps: usize,
    /// The order at which divide and conquer stops dividing.
    pub leaf: usize,
}

/// A back end that reduces a Hermitian matrix in two stages, and solves the tridiagonal one by divide and conquer.
pub trait EigenKernels: QrKernels {
    /// The sizes that suit this order.
    fn eigen_sizes(&self, dtype: Dtype, n: usize) -> EigenSizes;

    /// Reduces the band B in the lower triangle to Qᴴ B Q, and leaves that triangle as it is.
    ///
    /// Q is the product of the reflectors of n − 1 sweeps, in order. Those of sweep s cover the rows from s + 1 on, `band`
    /// at a time. They fill column n − 1 − s above the diagonal, each with τ in place of its leading 1.
    fn chase<T: Scalar>(&self, a: ViewMut<'_, T, Self::Space>) -> Result<Tridiagonal>;

    /// Multiplies out the reflectors of groups of `sweeps` sweeps, given as columns that are each one shorter than the last.
    ///
    /// The results are stacked squares of 2 `sweeps` rows, group by group. A group's k-th is the product of the reflectors
    /// that begin in the rows from k `sweeps` of its columns to the next such, so each group has one fewer than the last.
    /// Applying a group's squares to a matrix from the first on applies all its sweeps.
    fn multiply_out<T: Scalar>(
        &self,
        reflectors: View<'_, T, Self::Space>,
        sweeps: usize,
    ) -> Result<Self::Buffer<T>>;

    /// [`Tridiagonal::bisect`] for each index, to the precision of the type or better.
    fn bisect(&self, t: &Tridiagonal, indices: Range<usize>, dtype: Dtype) -> Result<Vec<f64>>;

    /// Solves the secular equations that the poles make up.
    fn solve_secular(&self, poles: &[Pole]) -> Result<Vec<Root>>;

    /// Writes the eigenvectors of merges that are stacked in a real matrix. Each has `height` of the rows and of the
    /// columns, or what is left of them.
    fn write_merges<R: Scalar>(
        &self,
        rows: &[MergeRow],
        columns: &[MergeColumn],
        height: usize,
        u: ViewMut<'_, R, Self::Space>,
    ) -> Result<()>;

    /// Finds each item's eigenvalues, ascending, from its lower triangle. They go into a column of the column-major
    /// `values`. `vectors` may have no columns. An item that fails gets NaN in both.
    fn decompose_items<T: Scalar>(
        &self,
        a: Items<'_, T, Self::Space>,
        values: ViewMut<'_, T::Real, Self::Space>,
        vectors: ItemsMut<'_, T, Self::Space>,
    ) -> Result<Vec<Outcome>>;

    /// Whether that is possible for items of this order, and quicker than one at a time.
    fn decomposes_at_once(&self, dtype: Dtype, n: usize, count: usize) -> bool;
}
