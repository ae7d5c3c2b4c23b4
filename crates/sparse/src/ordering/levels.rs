//! Breadth-first search.

use ferrolve_core::{Result, memory};

use super::lists::{Lists, NONE, filled};

/// How many turns ahead the neighbours of a vertex are fetched: a level lies scattered over memory.
const AHEAD: usize = 8;

/// The vertices that searches have reached so far.
pub(super) struct Levels {
    /// Each vertex's distance from its root, or `NONE`.
    pub of: Vec<u32>,
    /// The vertices in the order in which they were reached.
    pub order: Vec<u32>,
}

impl Levels {
    pub fn new(len: usize) -> Result<Self> {
        Ok(Self { of: filled(len, NONE)?, order: Vec::with_capacity(len) })
    }

    /// Adds the component of `root`, or stops soon after `enough` vertices have been reached in all.
    pub fn sweep(&mut self, graph: &Lists, root: u32, enough: usize) {
        let mut next = self.order.len();
        self.of[root as usize] = 0;
        self.order.push(root);
        while next < self.order.len() && self.order.len() < enough {
            if let Some(&later) = self.order.get(next + 2 * AHEAD) {
                memory::prefetch(&graph.offsets[later as usize]);
                memory::prefetch(graph.of(self.order[next + AHEAD] as usize).as_ptr());
            }
            let vertex = self.order[next] as usize;
            let level = self.of[vertex] + 1;
            for &neighbour in graph.of(vertex) {
                if self.of[neighbour as usize] == NONE {
                    self.of[neighbour as usize] = level;
                    self.order.push(neighbour);
                }
            }
            next += 1;
        }
    }

    /// Whether hardly an edge lies within a level, as on the lattice of a 5-point or 7-point stencil.
    pub fn is_layered(&self, graph: &Lists) -> bool {
        let (mut edges, mut within) = (0, 0);
        for vertex in self.sample() {
            edges += graph.of(vertex).len();
            within +=
                graph.of(vertex).iter().filter(|&&other| self.of[other as usize] == self.of[vertex]).count();
        }
        50 * within <= edges
    }

    /// Up to a thousand of the vertices reached, evenly spaced.
    pub fn sample(&self) -> impl Iterator<Item = usize> {
        self.order.iter().step_by(self.order.len() / 1000 + 1).map(|&vertex| vertex as usize)
    }

    /// Forgets all searches.
    pub fn clear(&mut self) {
        self.order.drain(..).for_each(|vertex| self.of[vertex as usize] = NONE);
    }
}
