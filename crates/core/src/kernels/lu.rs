//! The leaves of LU with partial pivoting, and its row exchanges.
//!
//! Exchanges are a contiguous column of whole numbers. Row k is exchanged, in turn, with the row that lies the k-th
//! number below it, so any run of them holds for the block that starts at its first row.

use super::GeneralKernels;
use crate::{Dtype, Result, Scalar, View, ViewMut};

/// How an LU factorization is cut up.
#[derive(Clone, Copy, Debug)]
pub struct LuSizes {
    /// The most columns of a leaf.
    pub leaf: usize,
    /// The columns that are subtracted together from the rest of the matrix.
    pub panel: usize,
}

/// A back end that can factor P A = L U.
pub trait LuKernels: GeneralKernels {
    /// The sizes that suit this many rows.
    fn lu_sizes(&self, dtype: Dtype, rows: usize) -> LuSizes;

    /// Overwrites columns, which are no more than their rows, as LAPACK's `getrf` does, and finds an exchange for each.
    /// What follows the first zero on the diagonal is unspecified.
    fn factor_lu_leaf<T: Scalar>(
        &self,
        a: ViewMut<'_, T, Self::Space>,
        exchanges: ViewMut<'_, f64, Self::Space>,
    ) -> Result<()>;

    /// Makes the exchanges in A.
    fn exchange_rows<T: Scalar>(
        &self,
        exchanges: View<'_, f64, Self::Space>,
        a: ViewMut<'_, T, Self::Space>,
    ) -> Result<()>;
}

/// The row of A that each of the `rows` rows of P A is, after these exchanges.
pub fn order_after(exchanges: &[f64], rows: usize) -> Vec<usize> {
    let mut order = Vec::from_iter(0..rows);
    exchanges.iter().enumerate().for_each(|(row, &distance)| order.swap(row, row + distance as usize));
    order
}

/// For each row in turn, the later one to exchange it with, or itself, to reach an order. This is LAPACK's form.
pub fn exchanges_to(order: &[usize]) -> Vec<usize> {
    let mut rows = Vec::from_iter(0..order.len());
    let mut places = rows.clone();
    let exchange = |(place, &wanted): (usize, &usize)| {
        let from = places[wanted];
        places.swap(wanted, rows[place]);
        rows.swap(place, from);
        from
    };
    order.iter().enumerate().map(exchange).collect()
}
