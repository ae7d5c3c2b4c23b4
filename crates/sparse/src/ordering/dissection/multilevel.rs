//! Separators of any graph, by Karypis and Kumar's multilevel scheme: shrink the graph, cut the smallest version,
//! and refine the cut on the way back.

use ferrolve_core::Result;
use rayon::prelude::*;

use super::super::levels::Levels;
use super::super::lists::scramble;
use super::separator::{Separator, Side};
use super::weighted::Weighted;

/// The vertices of the smallest version.
const COARSEST: usize = 30;
/// The cuts that are tried on it.
const ROOTS: u32 = 2;
/// Graphs of this many vertices are cut `REPEATS` times, since their separators hold most of the fill.
const REPEATED_FROM: usize = 2000;
const REPEATS: u32 = 4;

/// A separator of a connected graph. A side is empty where there is none, as in a clique.
pub(super) fn separate(graph: &Weighted) -> Result<Separator> {
    let from_scratch = |graph: &Weighted, seed| {
        through_coarser(graph, COARSEST, seed, &|graph| {
            cheapest((0..ROOTS).map(|root| grown(graph, scramble(seed << 8 | root))).collect())
        })
    };
    if graph.len() < REPEATED_FROM {
        return from_scratch(graph, 0);
    }
    // Where a cut lies is settled on the coarse levels, so only those are worth repeating.
    through_coarser(graph, graph.len() / 16, 0, &|graph| {
        cheapest((0..REPEATS).into_par_iter().map(|seed| from_scratch(graph, seed)).collect())
    })
}

fn cheapest(trials: Vec<Result<Separator>>) -> Result<Separator> {
    let mut trials = trials.into_iter().collect::<Result<Vec<_>>>()?;
    trials.sort_by(|a, b| a.shares.cost().total_cmp(&b.shares.cost()));
    Ok(trials.swap_remove(0))
}

/// Shrinks the graph to `len` vertices, or as far as it readily goes, and refines what `cut` finds there.
fn through_coarser(
    graph: &Weighted,
    len: usize,
    seed: u32,
    cut: &dyn Fn(&Weighted) -> Result<Separator>,
) -> Result<Separator> {
    if graph.len() <= len {
        return cut(graph);
    }
    let heaviest = 2 * graph.total / len as u32;
    let (coarse, places) = graph.coarsened(heaviest, scramble(seed))?;
    if 10 * coarse.len() > 9 * graph.len() {
        return cut(graph);
    }
    let sides = through_coarser(&coarse, len, scramble(seed), cut)?.sides;
    Ok(Separator::new(graph, places.iter().map(|&place| sides[place as usize]).collect()).refined(graph))
}

/// The rim of a ball that holds half of the weight, refined.
fn grown(graph: &Weighted, seed: u32) -> Result<Separator> {
    let mut levels = Levels::new(graph.len())?;
    levels.sweep(&graph.lists, seed % graph.len() as u32, usize::MAX);
    let (mut sides, mut weight) = (vec![Side::Right; graph.len()], 0);
    for vertex in levels.order.into_iter().map(|vertex| vertex as usize) {
        if 2 * weight >= graph.total {
            break;
        }
        weight += graph.weights[vertex];
        sides[vertex] = Side::Middle;
    }
    for vertex in 0..graph.len() {
        let is_inner = || graph.lists.of(vertex).iter().all(|&other| sides[other as usize] != Side::Right);
        if sides[vertex] == Side::Middle && is_inner() {
            sides[vertex] = Side::Left;
        }
    }
    Ok(Separator::new(graph, sides).refined(graph))
}
