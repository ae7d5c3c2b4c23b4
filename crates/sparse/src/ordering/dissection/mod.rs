//! Nested dissection: a small set of vertices that cuts the graph in two goes last, and the halves are ordered
//! likewise, in parallel. No step depends on the number of threads.

mod lattice;
mod leaf;
mod multilevel;
mod separator;
mod weighted;

use ferrolve_core::{Result, memory};
use rayon::prelude::*;

use super::graph::dense_above;
use super::levels::Levels;
use super::lists::{Lists, NONE, TASK, filled, scramble, zeros};
use lattice::Lattice;
use separator::{Separator, Side};
use weighted::Weighted;

/// A generous bound on the memory in use at one time, for each vertex and each entry of the graph.
const BYTES_PER_ENTRY: u128 = 48;

pub(super) fn order(graph: &Lists) -> Result<Vec<u32>> {
    memory::check(BYTES_PER_ENTRY * (graph.len() + graph.entries.len()) as u128, "nested dissection")?;
    let longest = dense_above(graph.len());

    // Twins, such as the unknowns at one node of a mesh, are dissected as one vertex, named after the first.
    let leaders = leaders(graph, longest);
    let twins = Lists::grouped(&leaders)?;
    let (mut names, mut dense, mut places) = (Vec::new(), Vec::new(), filled(graph.len(), NONE)?);
    for vertex in 0..graph.len() as u32 {
        if graph.of(vertex as usize).len() > longest {
            dense.push(vertex);
        } else if leaders[vertex as usize] == vertex {
            places[vertex as usize] = names.len() as u32;
            names.push(vertex);
        }
    }
    let lists = graph.induced(&names, &places)?;
    let weights = names.iter().map(|&name| twins.of(name as usize).len() as u32).collect();
    drop((leaders, places));

    // Dense vertices would lie in every separator, so they go last at once.
    let mut order = zeros(graph.len())?;
    let (sparse, last) = order.split_at_mut(graph.len() - dense.len());
    last.copy_from_slice(&dense);
    let piece = Piece { graph: Weighted::new(lists, weights), names, is_cut: false };
    Dissection { graph, twins }.dissect(&piece, sparse)?;
    Ok(order)
}

/// For each vertex, the first that has the same neighbours, itself counted among them.
fn leaders(graph: &Lists, longest: usize) -> Vec<u32> {
    let vertices = || (0..graph.len() as u32).into_par_iter().with_min_len(TASK);
    let of = |vertex: u32| graph.of(vertex as usize);
    let digest = |vertex| of(vertex).iter().fold(scramble(vertex), |sum, &other| sum ^ scramble(other));
    let digests: Vec<_> = vertices().map(digest).collect();
    let are_twins = |a: u32, b: u32| {
        let without = |vertex, twin| of(vertex).iter().filter(move |&&other| other != twin);
        digests[a as usize] == digests[b as usize]
            && of(a).len() <= longest
            && without(a, b).eq(without(b, a))
    };
    let earlier = |vertex| of(vertex).iter().copied().take_while(move |&other| other < vertex);
    vertices()
        .map(|vertex| earlier(vertex).find(|&other| are_twins(vertex, other)).unwrap_or(vertex))
        .collect()
}

/// A part of the graph that is yet to be ordered.
struct Piece {
    graph: Weighted,
    /// What each vertex is called in the whole graph.
    names: Vec<u32>,
    /// Whether a separator bounds it. If so, it is part of what proved to be no lattice.
    is_cut: bool,
}

struct Dissection<'a> {
    graph: &'a Lists,
    /// The vertices that each name stands for.
    twins: Lists,
}

impl Dissection<'_> {
    /// Fills `order` with the vertices of `piece`. Each cut takes off a fixed share of the weight at least, so the
    /// depth of the recursion is logarithmic.
    fn dissect(&self, piece: &Piece, order: &mut [u32]) -> Result<()> {
        let graph = &piece.graph;
        let mut levels = Levels::new(graph.len())?;
        let mut ends = Vec::new();
        for root in 0..graph.len() as u32 {
            if levels.of[root as usize] == NONE {
                levels.sweep(&graph.lists, root, usize::MAX);
                ends.push(levels.order.len());
            }
        }
        if ends.len() != 1 {
            let starts = std::iter::once(&0).chain(&ends);
            let components: Vec<_> =
                starts.zip(&ends).map(|(&start, &end)| &levels.order[start..end]).collect();
            return self.dissect_parts(piece, &components, piece.is_cut, order);
        }
        if !piece.is_cut
            && let Some(lattice) = Lattice::recognize(graph, &levels)?
        {
            return lattice.dissect(
                order,
                &|vertices, order| self.expand(piece, vertices, order),
                self.graph,
            );
        }

        let Separator { sides, shares, .. } = multilevel::separate(graph)?;
        if !shares.is_balanced() || shares.0.contains(&0) {
            self.expand(piece, &levels.order, order);
            return leaf::reorder(self.graph, order);
        }
        // The halves are numbered breadth first, which keeps neighbours close in memory.
        let [left, right, middle]: [Vec<_>; 3] = [Side::Left, Side::Right, Side::Middle].map(|side| {
            levels.order.iter().copied().filter(|&vertex| sides[vertex as usize] == side).collect()
        });
        drop((levels, sides));
        let (halves, last) = order.split_at_mut(order.len() - graph.weight_of(&middle));
        self.expand(piece, &middle, last);
        self.dissect_parts(piece, &[&left, &right], true, halves)
    }

    /// Orders parts of a piece that no edge joins, one after another in `order`.
    fn dissect_parts(
        &self,
        piece: &Piece,
        parts: &[&[u32]],
        is_cut: bool,
        mut order: &mut [u32],
    ) -> Result<()> {
        let mut places = filled(piece.graph.len(), NONE)?;
        let mut tasks = Vec::with_capacity(parts.len());
        for &part in parts {
            part.iter().zip(0..).for_each(|(&vertex, place)| places[vertex as usize] = place);
            let share;
            (share, order) = order.split_at_mut(piece.graph.weight_of(part));
            tasks.push((part, share));
        }
        tasks.into_par_iter().try_for_each(|(part, order)| {
            if order.len() <= leaf::MOST {
                self.expand(piece, part, order);
                return leaf::reorder(self.graph, order);
            }
            let pick = |all: &[u32]| part.iter().map(|&vertex| all[vertex as usize]).collect();
            let lists = piece.graph.lists.induced(part, &places)?;
            let graph = Weighted::new(lists, pick(&piece.graph.weights));
            self.dissect(&Piece { graph, names: pick(&piece.names), is_cut }, order)
        })
    }

    /// Fills `order` with what some vertices of a piece stand for.
    fn expand(&self, piece: &Piece, vertices: &[u32], order: &mut [u32]) {
        let twins = vertices.iter().flat_map(|&vertex| self.twins.of(piece.names[vertex as usize] as usize));
        order.iter_mut().zip(twins).for_each(|(place, &twin)| *place = twin);
    }
}
