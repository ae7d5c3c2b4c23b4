//! Orders of elimination that keep sparse factors sparse, and the choice among them.

mod choice;
mod cuthill_mckee;
mod dissection;
mod elimination;
mod graph;
mod levels;
mod lists;
mod minimum_degree;
#[cfg(test)]
mod tests;

use std::fmt::{self, Display};

use ferrolve_core::Result;

pub use elimination::Elimination;
pub use graph::Graph;
use graph::dense_above;
use lists::{Lists, check_pattern, sort_tail};

/// The order in which a sparse factorization eliminates the unknowns. It decides the size of the factors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Ordering {
    /// The matrix's own order. Unknowns that do not depend on each other may still be regrouped, which changes no
    /// fill.
    Natural,
    /// Reverse Cuthill-McKee, which gathers the entries in a band. It suits long, thin structures.
    #[doc(alias = "rcm")]
    ReverseCuthillMcKee,
    /// Approximate minimum degree, or COLAMD where only columns are ordered. It suits circuits and networks.
    #[doc(alias = "colamd")]
    Amd,
    /// Nested dissection, which suits meshes, above all in three dimensions.
    #[doc(alias = "metis")]
    NestedDissection,
}

impl Display for Ordering {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Natural => "natural",
            Self::ReverseCuthillMcKee => "rcm",
            Self::Amd => "amd",
            Self::NestedDissection => "nested-dissection",
        })
    }
}

/// Orders a symmetric pattern. `None` chooses the method.
///
/// `seconds_per_product` is what one multiply-add of the numeric phases will cost the caller: about 2e-11 on two
/// cores and 1e-13 on a GPU. It decides how much effort a better order is worth.
pub fn order(graph: &Graph, ordering: Option<Ordering>, seconds_per_product: f64) -> Result<Elimination> {
    match ordering {
        Some(ordering) => order_by(graph, ordering),
        None => choice::best(graph, seconds_per_product),
    }
}

fn order_by(graph: &Graph, ordering: Ordering) -> Result<Elimination> {
    let order = match ordering {
        Ordering::Natural => (0..graph.len() as u32).collect(),
        Ordering::ReverseCuthillMcKee => cuthill_mckee::reversed(&graph.0)?,
        Ordering::Amd => minimum_degree::amd(&graph.0)?,
        Ordering::NestedDissection => dissection::order(&graph.0)?,
    };
    Elimination::new(graph, ordering, &order)
}

/// Orders the columns of a pattern in compressed rows, for LU with partial pivoting or for QR: `order[new] = old`.
///
/// `Amd` and `None` mean COLAMD, and `Natural` moves nothing. The others work on the graph of AᵀA, without the dense
/// rows of A.
pub fn order_columns(
    row_offsets: &[usize],
    columns: &[u32],
    cols: usize,
    ordering: Option<Ordering>,
) -> Result<(Ordering, Vec<u32>)> {
    let rows = check_pattern(row_offsets, columns, cols)?;
    let ordering = ordering.unwrap_or(Ordering::Amd);
    if ordering == Ordering::Natural {
        return Ok((ordering, (0..cols as u32).collect()));
    }
    let row = |i: usize| &columns[row_offsets[i]..row_offsets[i + 1]];
    let unsorted = Lists::transposed(rows, cols, |i| row(i).iter().copied())?;
    let by_column = Lists::build(cols, columns.len() / cols.max(1) + 1, |col, list| {
        let start = list.len();
        list.extend_from_slice(unsorted.of(col));
        sort_tail(list, start);
    })?;
    if ordering == Ordering::Amd {
        return Ok((ordering, minimum_degree::colamd(rows, &by_column)?));
    }
    let longest = dense_above(cols);
    let graph = Graph::of_columns(|i| if row(i).len() > longest { &[] } else { row(i) }, &by_column)?;
    Ok((ordering, order_by(&graph, ordering)?.order))
}
