//! Equilibration of a sparse matrix by powers of two.

use ferrolve_core::{Scalar, cheap_size};
use ferrolve_dense::general::scaling::{Scales, exponent};

use super::Entries;

/// The exponents of the diagonals of R and C, in R A C. They are added where products could leave the range.
pub struct Powers {
    pub rows: Vec<i32>,
    pub cols: Vec<i32>,
}

impl Powers {
    /// Those that bring the largest entry of each row near 1, and then that of each column.
    pub fn general<T: Scalar>(a: Entries<'_, T>) -> Self {
        let (mut rows, mut tops) = (vec![0; a.order()], vec![None; a.order()]);
        for (row, power) in rows.iter_mut().enumerate() {
            let sizes = || a.row(row).filter_map(|(col, value)| Some((col, Self::of(value)?)));
            *power = -sizes().map(|(_, size)| size).max().unwrap_or(0);
            sizes().for_each(|(col, size)| tops[col] = tops[col].max(Some(size + *power)));
        }
        Self { rows, cols: tops.into_iter().map(|top| -top.unwrap_or(0)).collect() }.balanced()
    }

    /// The exponent of an entry that is not zero.
    #[inline]
    pub fn of<T: Scalar>(value: T) -> Option<i32> {
        (value != T::default()).then(|| exponent(cheap_size(value)))
    }

    /// Shares the work between R and C, which keeps b ≈ R⁻¹ and x ≈ C as far from the ends of the range as can be.
    fn balanced(mut self) -> Self {
        const MOST: i32 = f64::MAX_EXP - 2;
        let ends = |powers: &[i32]| powers.iter().min().zip(powers.iter().max()).map_or(0, |(a, b)| a + b);
        let shift = (ends(&self.rows) - ends(&self.cols)) / 4;
        self.rows.iter_mut().for_each(|power| *power = (*power - shift).clamp(-MOST, MOST));
        self.cols.iter_mut().for_each(|power| *power = (*power + shift).clamp(-MOST, MOST));
        self
    }

    pub fn scales(&self) -> Scales {
        let scales = |powers: &[i32]| powers.iter().map(|&power| 2f64.powi(power)).collect();
        Scales { rows: scales(&self.rows), cols: scales(&self.cols) }
    }
}
