//! Dissection by distances, for the lattices of 5-point and 7-point stencils.
//!
//! The vertices at one distance from a landmark separate the nearer from the farther, in the graph and in every part
//! of it. So a few searches give each vertex coordinates, and all cuts are found by counting, without the edges. On
//! a lattice these cuts are diagonal planes, which hold fewer vertices than planes along the axes.

use ferrolve_core::Result;
use rayon::prelude::*;

use super::super::levels::Levels;
use super::super::lists::{Lists, TASK};
use super::leaf;
use super::separator::{Separator, Shares, Side};
use super::weighted::Weighted;

/// As many as a box has corners.
const LANDMARKS: usize = 8;
/// These cuts are so cheap that they pay on smaller parts than others do.
const LEAF: usize = leaf::MOST / 2;

#[derive(Clone, Copy)]
struct Point {
    /// They saturate, which leaves those of neighbours within 1 of each other.
    distances: [u16; LANDMARKS],
    vertex: u32,
    weight: u32,
}

/// The points at `distance` from a landmark.
#[derive(Clone, Copy)]
struct Cut {
    landmark: usize,
    distance: u16,
    shares: Shares,
}

impl Cut {
    fn side(self, point: &Point) -> Side {
        match point.distances[self.landmark].cmp(&self.distance) {
            std::cmp::Ordering::Less => Side::Left,
            std::cmp::Ordering::Equal => Side::Middle,
            std::cmp::Ordering::Greater => Side::Right,
        }
    }
}

/// Fills a slice with the vertices of the whole graph that some vertices of the lattice stand for.
type Expand<'a> = dyn Fn(&[u32], &mut [u32]) + Sync + 'a;

pub(super) struct Lattice {
    points: Vec<Point>,
    first: Cut,
}

impl Lattice {
    /// The coordinates of a connected graph, if they cut it well. `levels` is any search of it.
    ///
    /// Three signs tell: hardly an edge lies within a level, the coordinates span every direction, and local moves
    /// hardly improve the first cut.
    pub fn recognize(graph: &Weighted, levels: &Levels) -> Result<Option<Self>> {
        if !levels.is_layered(&graph.lists) {
            return Ok(None);
        }
        let distances_from = |landmark| {
            let mut levels = Levels::new(graph.len())?;
            levels.sweep(&graph.lists, landmark, usize::MAX);
            Ok(levels.of)
        };
        let fields: Vec<_> =
            landmarks(graph, levels).into_par_iter().map(distances_from).collect::<Result<_>>()?;
        let point = |vertex: usize| {
            let distance = |field: &Vec<u32>| u16::try_from(field[vertex]).unwrap_or(u16::MAX);
            let distances = std::array::from_fn(|landmark| fields.get(landmark).map_or(0, distance));
            Point { distances, vertex: vertex as u32, weight: graph.weights[vertex] }
        };
        let points: Vec<_> = (0..graph.len()).into_par_iter().with_min_len(TASK).map(point).collect();
        if !span_every_direction(&points, &graph.lists, levels) {
            return Ok(None);
        }
        let Some(first) = best_cut(&points, graph.total) else { return Ok(None) };
        let refined =
            Separator::new(graph, points.iter().map(|point| first.side(point)).collect()).refined(graph);
        Ok((refined.shares.cost() >= 0.9 * first.shares.cost()).then_some(Self { points, first }))
    }

    /// Fills `order` with vertices of the `whole` graph.
    pub fn dissect(mut self, order: &mut [u32], expand: &Expand, whole: &Lists) -> Result<()> {
        dissect_at(self.first, &mut self.points, order, expand, whole)
    }
}

/// Whether nearly all vertices can tell their neighbours apart by their coordinates. Otherwise cuts would run
/// parallel, and leave slices.
fn span_every_direction(points: &[Point], graph: &Lists, levels: &Levels) -> bool {
    let is_blind = |&vertex: &usize| {
        let mut around: Vec<_> =
            graph.of(vertex).iter().map(|&other| points[other as usize].distances).collect();
        around.sort_unstable();
        around.windows(2).any(|pair| pair[0] == pair[1])
    };
    20 * levels.sample().filter(is_blind).count() <= levels.sample().count()
}

/// Vertices of low degree, as corners are, spread over the graph.
fn landmarks(graph: &Weighted, levels: &Levels) -> Vec<u32> {
    // A vertex that hangs by one edge may be anywhere.
    let degree = |vertex: u32| {
        Some(graph.lists.of(vertex as usize).len()).filter(|&len| len > 1).unwrap_or(usize::MAX)
    };
    // A plane has four corners.
    let mut lowest = [usize::MAX; 4];
    for vertex in 0..graph.len() as u32 {
        if degree(vertex) < lowest[3] {
            lowest[3] = degree(vertex);
            lowest.sort_unstable();
        }
    }
    let corners: Vec<_> =
        levels.order.iter().copied().filter(|&vertex| degree(vertex) <= lowest[3]).collect();
    let count = corners.len().min(LANDMARKS);
    (0..count).map(|landmark| corners[landmark * corners.len() / count]).collect()
}

fn dissect(points: &mut [Point], order: &mut [u32], expand: &Expand, whole: &Lists) -> Result<()> {
    if order.len() > LEAF
        && let Some(cut) = best_cut(points, order.len() as u32)
    {
        return dissect_at(cut, points, order, expand, whole);
    }
    expand(&vertices(points), order);
    leaf::reorder(whole, order)
}

fn dissect_at(
    cut: Cut,
    points: &mut [Point],
    order: &mut [u32],
    expand: &Expand,
    whole: &Lists,
) -> Result<()> {
    let (left, rest) = partition(points, |point| cut.side(point) == Side::Left);
    let (right, middle) = partition(rest, |point| cut.side(point) == Side::Right);
    let (left_order, rest) = order.split_at_mut(cut.shares.0[0] as usize);
    let (right_order, last) = rest.split_at_mut(cut.shares.0[1] as usize);
    expand(&vertices(middle), last);
    let (left, right) = rayon::join(
        || dissect(left, left_order, expand, whole),
        || dissect(right, right_order, expand, whole),
    );
    left.and(right)
}

fn vertices(points: &[Point]) -> Vec<u32> {
    points.iter().map(|point| point.vertex).collect()
}

/// The balanced cut of least cost, among points that weigh `total`.
fn best_cut(points: &[Point], total: u32) -> Option<Cut> {
    let (mut nearest, mut farthest) = ([u16::MAX; LANDMARKS], [0; LANDMARKS]);
    for point in points {
        nearest = std::array::from_fn(|landmark| nearest[landmark].min(point.distances[landmark]));
        farthest = std::array::from_fn(|landmark| farthest[landmark].max(point.distances[landmark]));
    }
    let span = (0..LANDMARKS).map(|landmark| farthest[landmark] - nearest[landmark]).max()?;
    let mut weights = vec![[0; LANDMARKS]; usize::from(span) + 1];
    for point in points {
        for landmark in 0..LANDMARKS {
            weights[usize::from(point.distances[landmark] - nearest[landmark])][landmark] += point.weight;
        }
    }
    let (mut best, mut least) = (None, f64::INFINITY);
    for landmark in 0..LANDMARKS {
        let mut left = 0;
        for (distance, level) in (nearest[landmark]..=farthest[landmark]).zip(&weights) {
            let shares = Shares([left, total - left - level[landmark], level[landmark]]);
            if shares.is_balanced() && shares.cost() < least {
                (best, least) = (Some(Cut { landmark, distance, shares }), shares.cost());
            }
            left += level[landmark];
        }
    }
    best.filter(|cut| cut.shares.0[0] > 0 && cut.shares.0[1] > 0)
}

/// The points that pass a test, and the others.
fn partition(points: &mut [Point], test: impl Fn(&Point) -> bool) -> (&mut [Point], &mut [Point]) {
    let mut passed = 0;
    for at in 0..points.len() {
        if test(&points[at]) {
            points.swap(passed, at);
            passed += 1;
        }
    }
    points.split_at_mut(passed)
}
