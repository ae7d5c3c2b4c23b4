//! The reverse Cuthill-McKee order, which gathers the entries in a narrow band.

use ferrolve_core::Result;

use super::lists::{Lists, NONE, filled};

pub(super) fn reversed(graph: &Lists) -> Result<Vec<u32>> {
    let (mut levels, mut order) = (filled(graph.len(), NONE)?, Vec::with_capacity(graph.len()));
    for seed in 0..graph.len() as u32 {
        if levels[seed as usize] != NONE {
            continue;
        }
        // George and Liu's root: start again from the far end, for as long as that adds levels.
        let start = order.len();
        let mut depth = sweep(graph, seed, &mut levels, &mut order);
        loop {
            let farthest =
                order[start..].iter().rev().take_while(|&&vertex| levels[vertex as usize] == depth);
            let root = *farthest.min_by_key(|&&vertex| graph.of(vertex as usize).len()).unwrap_or(&seed);
            order.drain(start..).for_each(|vertex| levels[vertex as usize] = NONE);
            let previous = std::mem::replace(&mut depth, sweep(graph, root, &mut levels, &mut order));
            if depth <= previous {
                break;
            }
        }
    }
    order.reverse();
    Ok(order)
}

/// Appends the component of `root`, breadth first and by rising degree. Returns its last level.
fn sweep(graph: &Lists, root: u32, levels: &mut [u32], order: &mut Vec<u32>) -> u32 {
    let (mut next, mut level) = (order.len(), 0);
    levels[root as usize] = 0;
    order.push(root);
    while let Some(&vertex) = order.get(next) {
        let found = order.len();
        level = levels[vertex as usize];
        for &neighbour in graph.of(vertex as usize) {
            if levels[neighbour as usize] == NONE {
                levels[neighbour as usize] = level + 1;
                order.push(neighbour);
            }
        }
        order[found..].sort_unstable_by_key(|&vertex| (graph.of(vertex as usize).len(), vertex));
        next += 1;
    }
    level
}
