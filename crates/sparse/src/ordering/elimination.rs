//! The elimination tree of an order, and the size of each column of its Cholesky factor.

use ferrolve_core::Result;

use super::lists::{Lists, NONE, filled, inverse, zeros};
use super::{Graph, Ordering};

/// An order of elimination and what it costs.
///
/// Positions are in the new numbering. That is a postorder of the elimination tree, in which the child with
/// the largest count comes last.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Elimination {
    /// The method that found the order.
    pub ordering: Ordering,
    /// `order[new] = old`.
    pub order: Vec<u32>,
    /// The elimination tree, with `u32::MAX` at its roots.
    pub parents: Vec<u32>,
    /// The entries in each column of L, the diagonal included.
    pub counts: Vec<u32>,
}

impl Elimination {
    /// Analyzes `order`, and rearranges it into a postorder, which changes no fill.
    pub(super) fn new(graph: &Graph, ordering: Ordering, order: &[u32]) -> Result<Self> {
        let len = graph.len();
        let places = inverse(order)?;
        let earlier = Lists::build(len, graph.0.entries.len() / len.max(1), |new, list| {
            let neighbours = graph.neighbours(order[new] as usize).iter();
            list.extend(neighbours.map(|&old| places[old as usize]).filter(|&place| place < new as u32));
        })?;
        let parents = tree(&earlier)?;
        let counts = zeros(len)?;
        let mut elimination = Self { ordering, order: order.to_vec(), parents, counts }.postordered()?;
        elimination.counts = column_counts(graph, &elimination.order, &elimination.parents)?;
        elimination.postordered()
    }

    /// The entries of L.
    pub fn entries(&self) -> u64 {
        self.counts.iter().map(|&count| u64::from(count)).sum()
    }

    /// The multiply-adds of a Cholesky factorization, Σ count² / 2.
    pub fn products(&self) -> f64 {
        self.counts.iter().map(|&count| f64::from(count).powi(2)).sum::<f64>() / 2.0
    }

    /// Siblings keep their order, except that the last with the largest count goes to the end.
    fn postordered(self) -> Result<Self> {
        let Self { ordering, order, parents, counts } = self;
        let len = order.len();
        // Roots are the children of `len`.
        let parent_of = |node: usize| len.min(parents[node] as usize);
        let (mut sizes, mut heirs) = (filled(len + 1, 1)?, filled(len + 1, NONE)?);
        for node in 0..len {
            let parent = parent_of(node);
            sizes[parent] += sizes[node];
            if parent < len && counts.get(heirs[parent] as usize).is_none_or(|&most| counts[node] >= most) {
                heirs[parent] = node as u32;
            }
        }
        // A node's subtrees are laid out downwards from it; `ends` is where the next one stops.
        let (mut places, mut ends) = (filled(len + 1, NONE)?, filled(len + 1, len as u32)?);
        let mut new = Self { ordering, order: zeros(len)?, parents: zeros(len)?, counts: zeros(len)? };
        for node in (0..len).rev() {
            let parent = parent_of(node);
            let mut end = places[parent];
            if heirs[parent] != node as u32 {
                end = ends[parent];
                ends[parent] -= sizes[node];
            }
            places[node] = end - 1;
            ends[node] = end - 1 - sizes.get(heirs[node] as usize).unwrap_or(&0);
            let place = end as usize - 1;
            (new.order[place], new.counts[place]) = (order[node], counts[node]);
            new.parents[place] = places[parent];
        }
        Ok(new)
    }
}

/// Liu's algorithm: each vertex adopts the trees that hold its earlier neighbours.
fn tree(earlier: &Lists) -> Result<Vec<u32>> {
    let (mut parents, mut ancestors) = (filled(earlier.len(), NONE)?, filled(earlier.len(), NONE)?);
    for vertex in 0..earlier.len() as u32 {
        for &neighbour in earlier.of(vertex as usize) {
            let mut node = neighbour;
            while node < vertex {
                let above = std::mem::replace(&mut ancestors[node as usize], vertex);
                if above == NONE {
                    parents[node as usize] = vertex;
                }
                node = above;
            }
        }
    }
    Ok(parents)
}

/// Gilbert, Ng and Peyton's counts, for a postorder.
///
/// Row i of L is a subtree with its root at i, and a column's count is the number of those that hold it. Each puts
/// +1 on its leaves, and −1 above its root and where the paths from consecutive leaves meet. The sum over a node's
/// descendants is then 1 inside the subtree and 0 outside. Sums wrap, since only their ends are positive.
fn column_counts(graph: &Graph, order: &[u32], parents: &[u32]) -> Result<Vec<u32>> {
    let len = order.len();
    let places = inverse(order)?;
    let later = Lists::build(len, graph.0.entries.len() / len.max(1), |new, list| {
        let neighbours = graph.neighbours(order[new] as usize).iter();
        list.extend(neighbours.map(|&old| places[old as usize]).filter(|&place| place > new as u32));
    })?;
    let (mut counts, mut firsts) = (zeros::<u32>(len)?, filled(len, NONE)?);
    let (mut last_seen, mut ancestors) = (filled(len, NONE)?, filled(len, NONE)?);
    for column in 0..len {
        let first = firsts[column].min(column as u32);
        let mut count = counts[column].wrapping_add(u32::from(first == column as u32));
        for &row in later.of(column) {
            let previous = std::mem::replace(&mut last_seen[row as usize], column as u32);
            if previous == NONE {
                count = count.wrapping_add(1);
            } else if previous < first {
                count = count.wrapping_add(1);
                let meeting = unfinished_ancestor(&mut ancestors, previous);
                counts[meeting] = counts[meeting].wrapping_sub(1);
            }
        }
        counts[column] = count;
        ancestors[column] = parents[column];
        if let Some(above) = counts.get_mut(parents[column] as usize) {
            *above = above.wrapping_add(count - 1);
            firsts[parents[column] as usize] = firsts[parents[column] as usize].min(first);
        }
    }
    Ok(counts)
}

/// The top of `node`'s chain of `ancestors`, which is halved on the way.
fn unfinished_ancestor(ancestors: &mut [u32], node: u32) -> usize {
    let mut node = node as usize;
    while let Some(&above) = ancestors.get(ancestors[node] as usize) {
        if above != NONE {
            ancestors[node] = above;
        }
        node = ancestors[node] as usize;
    }
    node
}
