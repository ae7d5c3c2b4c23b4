//! Solves with sparse LU factors, a block and a column at a time.

use std::ops::Range;

use ferrolve_core::{Part, Scalar, View, ViewMut, quotient};
use rayon::prelude::*;

use super::eliminate::{Checked, scaled};
use crate::bridge::{column, column_groups, instantiated};

/// y = (L U + F)⁻¹ y.
fn plain<T: Scalar>(checked: &Checked, entries: &[T], y: &mut [T]) {
    let pattern = checked.get();
    assert!(entries.len() == pattern.rows.len() && y.len() == pattern.columns.len());
    for block in pattern.block_ranges().rev() {
        let columns = block.clone().zip(&pattern.columns[block]);
        for (j, column) in columns.clone() {
            let factor = y[j];
            // SAFETY: the lengths are asserted above.
            unsafe { checked.subtract(y, entries, column.of_l(), factor) };
        }
        for (j, column) in columns.rev() {
            let solved = quotient(y[j], entries[column.pivot as usize]);
            y[j] = solved;
            // SAFETY: as above.
            unsafe { checked.subtract(y, entries, column.above(), solved) };
        }
    }
}

/// y = (L U + F)⁻ᴴ y.
fn adjoint<T: Scalar>(checked: &Checked, entries: &[T], y: &mut [T]) {
    let pattern = checked.get();
    let remainder = |y: &[T], j: usize, range: Range<usize>| {
        let terms = entries[range.clone()].iter().zip(&pattern.rows[range]);
        terms.fold(y[j], |sum, (entry, &row)| sum - entry.conjugate() * y[row as usize])
    };
    for block in pattern.block_ranges() {
        let columns = block.clone().zip(&pattern.columns[block]);
        for (j, column) in columns.clone() {
            y[j] = quotient(remainder(y, j, column.above()), entries[column.pivot as usize].conjugate());
        }
        columns.rev().for_each(|(j, column)| y[j] = remainder(y, j, column.of_l()));
    }
}

/// One right-hand side, by way of y, which is in the order and the scale of the factors.
fn solve_column<T: Scalar>(checked: &Checked, entries: &[T], x: &mut [T], is_adjoint: bool) {
    let pattern = checked.get();
    let (rows, cols) = ((&pattern.row_order, &pattern.row_scales), (&pattern.col_order, &pattern.col_scales));
    let (given, found) = if is_adjoint { (cols, rows) } else { (rows, cols) };
    let mut y: Vec<T> =
        given.0.iter().zip(given.1).map(|(&row, &scale)| scaled(x[row as usize], scale)).collect();
    if is_adjoint {
        adjoint(checked, entries, &mut y)
    } else {
        plain(checked, entries, &mut y)
    };
    found.0.iter().zip(found.1).zip(y).for_each(|((&row, &scale), y)| x[row as usize] = scaled(y, scale));
}

instantiated! {
    /// X = A⁻¹ X or A⁻ᴴ X. `factors` has one column, or one for each of X.
    pub fn solve(factors: View, x: ViewMut; checked: &Checked, is_adjoint: bool) -> () {
        /// Fewer entries than this are not worth a thread.
        const TASK: usize = 1 << 15;
        let solve = |(col, mut x): (usize, ViewMut<'_, T>)| {
            let Some(entries) = factors.column_slice(0..factors.rows(), col % factors.cols()) else { return };
            if x.layout().row_stride == 1 {
                return solve_column(checked, entries, column(&mut x, 0), is_adjoint);
            }
            let mut gathered: Vec<T> = (0..x.rows()).map(|row| x[(row, 0)]).collect();
            solve_column(checked, entries, &mut gathered, is_adjoint);
            x.copy_from(View::column(&gathered), Part::All);
        };
        if x.cols() == 1 {
            return solve((0, x));
        }
        column_groups(x, 1).into_par_iter().enumerate().with_min_len(TASK / factors.rows().max(1)).for_each(solve);
    }
}
