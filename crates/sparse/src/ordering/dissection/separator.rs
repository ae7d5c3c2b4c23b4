//! Vertex separators, what they cost, and their improvement by local moves.

use std::collections::BinaryHeap;

use super::weighted::Weighted;

/// The share of the weight that one side may hold.
const LARGEST_SIDE: f64 = 0.75;
const MOST_PASSES: usize = 6;
/// A pass ends after this many moves without a new best, or three for each vertex of a small separator.
const PATIENCE: usize = 300;
/// It also ends once the cost is this many times the best.
const HOPELESS: f64 = 1.4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Left,
    Right,
    /// In the separator.
    Middle,
}

/// The weights to the left of a separator, to its right and in it.
#[derive(Clone, Copy)]
pub(super) struct Shares(pub [u32; 3]);

impl Shares {
    /// Whether neither side holds so much that the dissection would grow deep.
    pub fn is_balanced(self) -> bool {
        let [left, right, middle] = self.0.map(f64::from);
        left.max(right) <= LARGEST_SIDE * (left + right + middle)
    }

    /// The separator's weight, raised where the sides are uneven. Only costs on one graph compare.
    pub fn cost(self) -> f64 {
        let [left, right, middle] = self.0.map(f64::from);
        middle / ((left + 0.5) * (right + 0.5))
    }
}

/// A division of a graph in which no edge joins the left to the right.
pub(super) struct Separator {
    pub sides: Vec<Side>,
    pub shares: Shares,
    /// The vertices in the middle.
    middle: Vec<u32>,
}

impl Separator {
    pub fn new(graph: &Weighted, sides: Vec<Side>) -> Self {
        let (mut left, mut middle) = (0, Vec::new());
        for ((vertex, &side), &weight) in (0..).zip(&sides).zip(&graph.weights) {
            left += weight * u32::from(side == Side::Left);
            if side == Side::Middle {
                middle.push(vertex);
            }
        }
        let inside = graph.weight_of(&middle) as u32;
        Self { sides, shares: Shares([left, graph.total - left - inside, inside]), middle }
    }

    /// Pushes the separator to each side in turn, for as long as that lowers its cost.
    pub fn refined(self, graph: &Weighted) -> Self {
        let [left, right, _] = self.shares.0;
        let mut turns = if left < right { [Side::Left, Side::Right] } else { [Side::Right, Side::Left] };
        let gains = vec![0; graph.len()];
        let mut search =
            Search { graph, separator: self, gains, queue: BinaryHeap::new(), moves: Vec::new() };
        for pass in 0..MOST_PASSES {
            if !search.pass(turns) && pass > 0 {
                break;
            }
            turns.reverse();
        }
        search.separator
    }

    fn put(&mut self, graph: &Weighted, vertex: u32, side: Side) {
        let weight = graph.weights[vertex as usize];
        self.shares.0[std::mem::replace(&mut self.sides[vertex as usize], side) as usize] -= weight;
        self.shares.0[side as usize] += weight;
    }
}

/// Fiduccia and Mattheyses's search, for vertices and in one direction at a time.
///
/// A vertex that leaves the middle for one side pulls in its neighbours from the other. Its gain is its weight less
/// theirs, and can only rise during a pass, so the queue needs no removals: the latest entry comes out first.
struct Search<'a> {
    graph: &'a Weighted,
    separator: Separator,
    gains: Vec<i32>,
    /// A gain in the upper half, and its vertex in the lower.
    queue: BinaryHeap<i64>,
    /// The vertices moved in this pass, each with the side that it left.
    moves: Vec<(u32, Side)>,
}

impl Search<'_> {
    /// Makes the best moves, even at a loss, and then returns to the best state seen. Says whether that is new.
    fn pass(&mut self, [to, from]: [Side; 2]) -> bool {
        let graph = self.graph;
        let mut middle = std::mem::take(&mut self.separator.middle);
        self.queue.clear();
        self.moves.clear();
        middle.iter().for_each(|&vertex| self.rate(vertex, from));
        let patience = PATIENCE.min(3 * middle.len());
        let (mut least, mut kept, mut fruitless) = (self.separator.shares.cost(), 0, 0);
        while fruitless < patience
            && let Some(entry) = self.queue.pop()
        {
            let vertex = entry as u32;
            if self.separator.sides[vertex as usize] != Side::Middle {
                continue;
            }
            self.shift(vertex, to);
            if !self.separator.shares.is_balanced() {
                break;
            }
            for &neighbour in graph.lists.of(vertex as usize) {
                if self.separator.sides[neighbour as usize] == from {
                    self.shift(neighbour, Side::Middle);
                    self.pulled(neighbour, from);
                }
            }
            fruitless += 1;
            let cost = self.separator.shares.cost();
            if cost < least {
                (least, kept, fruitless) = (cost, self.moves.len(), 0);
            } else if cost > HOPELESS * least {
                break;
            }
        }
        self.moves.drain(kept..).rev().for_each(|(vertex, side)| self.separator.put(graph, vertex, side));
        middle.extend(self.moves.iter().filter(|&&(_, side)| side == from).map(|&(vertex, _)| vertex));
        middle.retain(|&vertex| self.separator.sides[vertex as usize] == Side::Middle);
        self.separator.middle = middle;
        kept > 0
    }

    fn shift(&mut self, vertex: u32, side: Side) {
        self.moves.push((vertex, self.separator.sides[vertex as usize]));
        self.separator.put(self.graph, vertex, side);
    }

    /// Rates a vertex that has just entered the middle, and its neighbours there, which no longer pay for it.
    fn pulled(&mut self, vertex: u32, from: Side) {
        let graph = self.graph;
        let weight = graph.weights[vertex as usize] as i32;
        for &neighbour in graph.lists.of(vertex as usize) {
            if self.separator.sides[neighbour as usize] == Side::Middle {
                self.offer(neighbour, self.gains[neighbour as usize] + weight);
            }
        }
        self.rate(vertex, from);
    }

    fn rate(&mut self, vertex: u32, from: Side) {
        let (weights, sides) = (&self.graph.weights, &self.separator.sides);
        let pull = |&other: &u32| weights[other as usize] * u32::from(sides[other as usize] == from);
        let loss: u32 = self.graph.lists.of(vertex as usize).iter().map(pull).sum();
        self.offer(vertex, weights[vertex as usize] as i32 - loss as i32);
    }

    fn offer(&mut self, vertex: u32, gain: i32) {
        self.gains[vertex as usize] = gain;
        self.queue.push(i64::from(gain) << 32 | i64::from(vertex));
    }
}
