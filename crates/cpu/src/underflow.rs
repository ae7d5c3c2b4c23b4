//! Keeps subnormal numbers out of a Cholesky factorization.
//!
//! The factor of a sparse or quickly decaying matrix is full of entries whose products underflow, and Intel's
//! processors take ten times as long over it. Such an entry becomes zero if it is also below ε² of its row's length.

use ferrolve_core::{Scalar, ViewMut, cheap_size};

use crate::bridge::column;

/// Visits the panels of one factorization in order.
pub struct Sweeper<'a> {
    /// That of A.
    diagonal: &'a [f64],
    /// Whether tiny entries have been seen.
    is_decaying: bool,
}

/// The least number whose square is normal.
fn least_factor<T: Scalar>() -> f64 {
    if T::DTYPE.is_single() { f64::from(f32::MIN_POSITIVE).sqrt() } else { f64::MIN_POSITIVE.sqrt() }
}

#[inline]
fn is_tiny<T: Scalar>(value: T) -> bool {
    cheap_size(value) > 0.0 && cheap_size(value) < least_factor::<T>()
}

/// Zeroes the tiny entries that are below the `bound` of their row and column. A block with neither contiguous columns
/// nor contiguous rows is left as it is.
fn sweep<T: Scalar>(block: ViewMut<'_, T>, bound: impl Fn(usize, usize) -> f64) {
    let is_by_rows = block.layout().row_stride != 1;
    let mut lines = if is_by_rows { block.transposed() } else { block };
    if lines.layout().row_stride != 1 {
        return;
    }
    for line in 0..lines.cols() {
        for (at, entry) in
            column(&mut lines, line).iter_mut().enumerate().filter(|(_, entry)| is_tiny(**entry))
        {
            if cheap_size(*entry) < if is_by_rows { bound(line, at) } else { bound(at, line) } {
                *entry = T::default();
            }
        }
    }
}

impl<'a> Sweeper<'a> {
    pub fn new(diagonal: &'a [f64]) -> Self {
        Self { diagonal, is_decaying: false }
    }

    /// For the block of a Schur complement that starts at this row and column.
    pub fn before_substitution<T: Scalar>(&self, block: ViewMut<'_, T>, top: usize, left: usize) {
        if self.is_decaying {
            let root = |i: usize| T::DTYPE.epsilon() * self.diagonal[i].sqrt();
            sweep(block, |row, col| root(top + row) * root(left + col));
        }
    }

    /// For the block of L that starts at this row. Its last column says whether sweeping is worth its time.
    pub fn after_substitution<T: Scalar>(&mut self, block: ViewMut<'_, T>, top: usize) {
        self.is_decaying |= (0..block.rows()).any(|row| is_tiny(block[(row, block.cols() - 1)]));
        if self.is_decaying {
            sweep(block, |row, _| T::DTYPE.epsilon().powi(2) * self.diagonal[top + row].sqrt());
        }
    }
}

#[cfg(test)]
mod tests {
    use ferrolve_core::{HostMatrix, Order, Part};

    use crate::cholesky::factor_whole;

    /// The factor of ρ^|i − j| has ρⁱ as its first column.
    #[test]
    fn only_entries_that_are_both_tiny_and_negligible_are_lost() {
        for order in [Order::ColumnMajor, Order::RowMajor] {
            for (scale, last_kept) in [(1.0, 195), (1e-10, 149)] {
                let entry = |row: usize| scale * 0.8f64.powi(row as i32);
                let a = HostMatrix::from_fn(400, 400, |i, j| (scale * entry(i.abs_diff(j))) as f32).unwrap();
                let mut l = HostMatrix::zeros(400, 400, order).unwrap();
                l.view_mut().copy_from(a.view(), Part::Lower);
                assert!(factor_whole(&mut l.view_mut()).is_none());
                let found = |row| f64::from(l.view().at(row, 0));
                assert!((0..=last_kept).all(|row| (found(row) / entry(row) - 1.0).abs() < 1e-5), "{scale}");
                assert!((last_kept + 1..400).all(|row| found(row) == 0.0), "{scale}");
            }
        }
    }
}
