//! Finds the rows of each front, and where every entry of A and of an update goes.

use ferrolve_core::{Front, Fronts, Levels, Part, Result, Target, memory};
use rayon::prelude::*;

use crate::direct::{Pattern, holds, places_in};
use crate::ordering::Graph;

/// Fronts to a task.
const FRONTS: usize = 32;
/// Rows of A to a task.
const ROWS: usize = 1 << 12;

fn children(nodes: &[Front]) -> Vec<u32> {
    let mut next: Vec<u32> = nodes.iter().map(|front| front.first_child).collect();
    let mut children = vec![0; nodes.last().map_or(0, |front| front.end_child as usize)];
    for (index, front) in (0..).zip(nodes) {
        if let Some(place) = next.get_mut(front.parent as usize) {
            (children[*place as usize], *place) = (index, *place + 1);
        }
    }
    children
}

/// A border is what its front's own columns of A, and its children's borders, reach beyond the front.
fn borders(fronts: &Fronts, graph: &Graph, places: &[u32]) -> Vec<u32> {
    let mut borders = vec![Vec::new(); fronts.nodes.len()];
    for level in Levels::of(&fronts.nodes).fronts {
        let border = |&index: &u32| {
            let front = &fronts.nodes[index as usize];
            let (end, mut rows) = (front.first + front.width, Vec::new());
            for &row in &fronts.order[front.columns()] {
                let neighbours = graph.neighbours(row as usize).iter();
                rows.extend(
                    neighbours.map(|&neighbour| places[neighbour as usize]).filter(|&row| row >= end),
                );
            }
            for border in fronts.children_of(front).iter().map(|&child| &borders[child as usize]) {
                let border: &Vec<u32> = border;
                rows.extend_from_slice(&border[border.partition_point(|&row| row < end)..]);
            }
            rows.sort(); // This sort merges the runs that it finds.
            rows.dedup();
            assert_eq!(rows.len(), front.border as usize, "the counts are exact");
            rows
        };
        let found: Vec<Vec<u32>> = level.par_iter().with_min_len(FRONTS).map(border).collect();
        level.iter().zip(found).for_each(|(&index, rows)| borders[index as usize] = rows);
    }
    borders.concat()
}

/// The row of a front's panel that holds a row of L.
#[inline]
fn row_in(fronts: &Fronts, front: &Front, row: u32) -> u32 {
    if row < front.first + front.width {
        return row - front.first;
    }
    front.width + fronts.borders[front.border_range()].partition_point(|&other| other < row) as u32
}

fn parent_places(fronts: &Fronts) -> Vec<u32> {
    let of_task = |task: &[Front]| {
        let mut places = Vec::new();
        for front in task {
            let border = fronts.borders[front.border_range()].iter();
            places.extend(border.map(|&row| row_in(fronts, &fronts.nodes[front.parent as usize], row)));
        }
        places
    };
    fronts.nodes.par_chunks(8 * FRONTS).map(of_task).collect::<Vec<_>>().concat()
}

fn targets(fronts: &Fronts, pattern: &Pattern, part: Part, places: &[u32]) -> Vec<Target> {
    let owners = fronts.nodes.iter().flat_map(|front| std::iter::repeat_n(front, front.width as usize));
    let owners: Vec<&Front> = owners.collect();
    let target = |i: usize, j: usize| {
        if !holds(part, i, j) {
            return Target::IGNORED;
        }
        let (row, col) = (places[i].max(places[j]), places[i].min(places[j]));
        let front = owners[col as usize];
        let place = (col - front.first) as usize * front.height() + row_in(fronts, front, row) as usize;
        Target::new(front.panel as usize + place, places[i] < places[j])
    };
    let of_task = |task: usize| {
        let mut targets = Vec::new();
        for i in task * ROWS..pattern.rows().min((task + 1) * ROWS) {
            targets.extend(pattern.columns[pattern.range(i)].iter().map(|&j| target(i, j as usize)));
        }
        targets
    };
    (0..pattern.rows().div_ceil(ROWS)).into_par_iter().map(of_task).collect::<Vec<_>>().concat()
}

/// The bytes of what [`complete`] adds.
pub fn index_bytes(nodes: &[Front], nnz: usize) -> u128 {
    let rows = nodes.last().map_or(0, |front| front.border_range().end);
    (2 * size_of::<u32>()) as u128 * rows as u128 + (size_of_val(nodes) + nnz * size_of::<Target>()) as u128
}

/// Completes fronts of which only the sizes and the order are known. The graph is that of `part` of the pattern.
pub fn complete(
    nodes: Vec<Front>,
    order: Vec<u32>,
    graph: &Graph,
    (pattern, part): (&Pattern, Part),
) -> Result<Fronts> {
    memory::check(2 * index_bytes(&nodes, pattern.nnz()), "the structure of the sparse factor")?;
    let (places, children) = (places_in(&order), children(&nodes));
    let mut fronts =
        Fronts { order, nodes, children, borders: Vec::new(), places: Vec::new(), targets: Vec::new() };
    fronts.borders = borders(&fronts, graph, &places);
    fronts.places = parent_places(&fronts);
    fronts.targets = targets(&fronts, pattern, part, &places);
    Ok(fronts)
}
