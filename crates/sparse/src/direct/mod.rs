//! What the sparse factorizations share: the analyzed pattern, equilibration, and the checked solve.

mod checked;
mod pattern;
mod scaling;
mod values;

pub use checked::{Solved, Solver, System};
use ferrolve_core::{Csr, Part, Result, Scalar, memory, not_finite_at};
pub use pattern::{Entries, Pattern};
use rayon::prelude::*;
pub(crate) use scaling::Powers;
pub use values::Values;

use crate::ordering::Ordering;

/// The size of sparse factors.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Fill {
    /// What ordered the unknowns, unless the caller did.
    pub ordering: Option<Ordering>,
    /// The entries of L, of L and U together, or of R.
    pub entries: u64,
    /// The memory that factoring takes, workspace included.
    pub bytes: u64,
    /// The multiply-adds of one factorization.
    pub products: f64,
}

impl Fill {
    /// Counts that are beyond 64 bits saturate.
    #[doc(hidden)]
    pub fn new(ordering: Option<Ordering>, entries: u64, bytes: u128, products: f64) -> Self {
        Self { ordering, entries, bytes: bytes.try_into().unwrap_or(u64::MAX), products }
    }

    /// Refuses factors that the host has no room for.
    #[doc(hidden)]
    pub fn check_host(&self) -> Result<()> {
        let what = format_args!("a sparse factorization with {:.2e} entries", self.entries);
        memory::check(self.bytes.into(), what)
    }
}

/// Refuses a matrix whose very analysis cannot fit, however little fill it has.
pub fn check_room<T: Scalar>(a: &Csr<T>) -> Result<()> {
    const BYTES: [u128; 3] = [64, 160, 32];
    let sizes =
        [a.rows(), a.cols(), a.nnz()].into_iter().zip(BYTES).map(|(count, bytes)| count as u128 * bytes);
    memory::check(sizes.sum(), format_args!("analyzing a sparse {} x {} matrix", a.rows(), a.cols()))
}

/// Refuses a NaN or an infinity in `part`, and names its place.
pub fn check_finite<T: Scalar>(a: Entries<'_, T>, part: Part) -> Result<()> {
    let first_in_row = |row: usize| {
        let is_amiss = |&(col, value): &(usize, T)| !value.to_c64().is_finite() && holds(part, row, col);
        a.row(row).find(is_amiss).map(|(col, _)| (row, col))
    };
    let first = (0..a.order()).into_par_iter().with_min_len(1 << 13).find_map_first(first_in_row);
    first.map_or(Ok(()), |(row, col)| Err(not_finite_at("the matrix", row, col)))
}

/// Whether an entry lies in `part`.
#[inline]
pub(crate) fn holds(part: Part, row: usize, col: usize) -> bool {
    part.rows_of(col, usize::MAX).contains(&row)
}

/// The place of each index in an order.
pub(crate) fn places_in(order: &[u32]) -> Vec<u32> {
    let mut places = vec![0; order.len()];
    order.iter().zip(0..).for_each(|(&index, place)| places[index as usize] = place);
    places
}

/// Indices, as the public API gives them.
pub fn widened(indices: &[u32]) -> Vec<usize> {
    indices.iter().map(|&index| index as usize).collect()
}
