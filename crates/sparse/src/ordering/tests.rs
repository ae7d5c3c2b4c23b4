//! The orderings, against a plain symbolic factorization.

use std::collections::BTreeSet;

use ferrolve_core::{ErrorKind, Part};

use super::Ordering::{Amd, Natural, NestedDissection, ReverseCuthillMcKee};
use super::*;

const ALL: [Ordering; 4] = [Natural, ReverseCuthillMcKee, Amd, NestedDissection];
const CPU: f64 = 2e-11;
const GPU: f64 = 1e-13;

/// Seeded numbers below a bound.
fn random(mut state: u64) -> impl FnMut(usize) -> usize {
    move |bound| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % bound
    }
}

/// Compressed rows, with the entries of each in the order given.
fn pattern(rows: usize, entries: impl IntoIterator<Item = (usize, usize)>) -> (Vec<usize>, Vec<u32>) {
    let mut entries: Vec<_> = entries.into_iter().collect();
    entries.sort_by_key(|entry| entry.0);
    let offsets = (0..=rows).map(|row| entries.partition_point(|entry| entry.0 < row));
    (offsets.collect(), entries.iter().map(|entry| entry.1 as u32).collect())
}

fn graph(len: usize, edges: impl IntoIterator<Item = (usize, usize)>) -> Graph {
    let (offsets, columns) = pattern(len, edges);
    Graph::new(&offsets, &columns, Part::All).unwrap()
}

fn grid_edges(side: usize, dimensions: u32) -> impl Iterator<Item = (usize, usize)> {
    (0..side.pow(dimensions)).flat_map(move |vertex| {
        let strides = (0..dimensions).map(move |axis| side.pow(axis));
        strides.filter(move |stride| vertex / stride % side > 0).map(move |stride| (vertex, vertex - stride))
    })
}

fn grid(side: usize, dimensions: u32) -> Graph {
    graph(side.pow(dimensions), grid_edges(side, dimensions))
}

/// The graph of a 9-point or 27-point stencil.
fn full_grid(side: usize, dimensions: u32) -> Graph {
    let len = side.pow(dimensions);
    let mut edges: Vec<_> = (0..len).map(|vertex| (vertex, vertex)).collect();
    for stride in (0..dimensions).map(|axis| side.pow(axis)) {
        let steps = |(from, to): (usize, usize)| {
            let at = to / stride % side;
            (at.max(1) - 1..side.min(at + 2)).map(move |next| (from, to + next * stride - at * stride))
        };
        edges = edges.into_iter().flat_map(steps).collect();
    }
    graph(len, edges)
}

/// A tree of short branches, with a few loops.
fn network(len: usize) -> Graph {
    let mut next = random(3);
    graph(len, (1..len).chain((1..len).step_by(3)).map(|vertex| (vertex, vertex - 1 - next(vertex.min(40)))))
}

fn is_permutation(order: &[u32], len: usize) -> bool {
    order.len() == len && order.iter().copied().collect::<BTreeSet<_>>().into_iter().eq(0..len as u32)
}

/// The parent and the count of each column.
fn eliminate(graph: &Graph, order: &[u32]) -> (Vec<u32>, Vec<u32>) {
    let places = lists::inverse(order).unwrap();
    let mut columns = vec![Vec::new(); order.len()];
    let column = |new: usize| {
        let mut below = std::mem::take(&mut columns[new]);
        below.extend(graph.neighbours(order[new] as usize).iter().map(|&old| places[old as usize]));
        below.retain(|&row| row as usize > new);
        below.sort();
        below.dedup();
        if let Some(&parent) = below.first() {
            columns[parent as usize].extend(&below);
        }
        (below.first().copied().unwrap_or(u32::MAX), below.len() as u32 + 1)
    };
    (0..order.len()).map(column).unzip()
}

fn check(graph: &Graph, found: &Elimination) {
    let Elimination { order, parents, counts, .. } = found;
    assert!(is_permutation(order, graph.len()));
    assert_eq!(eliminate(graph, order), (parents.clone(), counts.clone()));
    let (mut sizes, mut firsts) = (vec![1; order.len()], (0..order.len()).collect::<Vec<_>>());
    for (node, parent) in parents.iter().map(|&parent| parent as usize).enumerate() {
        assert_eq!(firsts[node] + sizes[node], node + 1, "a subtree is contiguous");
        if parent < order.len() {
            sizes[parent] += sizes[node];
            firsts[parent] = firsts[parent].min(firsts[node]);
            assert!(counts[node] <= counts[parent - 1], "the largest child is last");
        }
    }
}

fn odd_graphs() -> Vec<Graph> {
    let mut next = random(1);
    let mut graphs = vec![
        graph(0, []),
        graph(1, [(0, 0)]),
        graph(300, []),
        graph(500, (1..500).map(|leaf| (0, leaf))),
        graph(90, (1..90).map(|leaf| (0, leaf))),
        graph(500, (1..500).map(|vertex| (vertex, vertex - 1))),
        graph(700, (1..700).map(|vertex| (vertex, vertex / 2))),
        graph(400, (0..400).flat_map(|i| (0..3).map(move |j| (i, j)))),
        graph(900, grid_edges(20, 2).flat_map(|(i, j)| [(2 * i, 2 * j), (2 * i + 1, 2 * j + 1)])),
        graph(901, grid_edges(30, 2).chain((0..900).map(|vertex| (900, vertex)))),
        graph(432, grid_edges(12, 2).flat_map(|(i, j)| (0..9).map(move |k| (3 * i + k / 3, 3 * j + k % 3)))),
        grid(9, 3),
    ];
    graphs.extend([2, 80, 150].map(|len| graph(len, (0..len).flat_map(|i| (0..i).map(move |j| (i, j))))));
    for round in 0..60 {
        let len = 1 + next(if round % 4 == 0 { 400 } else { 40 });
        graphs.push(graph(len, (0..next(4 * len)).map(|_| (next(len), next(len)))));
    }
    graphs
}

#[test]
fn a_graph_mirrors_the_part_that_is_read() {
    let (offsets, columns) = pattern(4, [(0, 3), (0, 0), (0, 1), (0, 3), (1, 0), (2, 1), (3, 3)]);
    let lists = |part| {
        let graph = Graph::new(&offsets, &columns, part).unwrap();
        (0..4).map(|vertex| graph.neighbours(vertex).to_vec()).collect::<Vec<_>>()
    };
    assert_eq!(lists(Part::All), [vec![1, 3], vec![0, 2], vec![1], vec![0]]);
    assert_eq!(lists(Part::Lower), [vec![1], vec![0, 2], vec![1], vec![]]);
    assert_eq!(lists(Part::Upper), [vec![1, 3], vec![0], vec![], vec![0]]);
}

#[test]
fn broken_patterns_are_refused() {
    let broken: [(&[usize], &[u32]); 5] =
        [(&[], &[]), (&[1, 1], &[0]), (&[0, 2], &[0]), (&[0, 2, 1], &[0]), (&[0, 1], &[1])];
    for (offsets, columns) in broken {
        assert_eq!(Graph::new(offsets, columns, Part::All).unwrap_err().kind(), ErrorKind::InvalidArgument);
        assert_eq!(order_columns(offsets, columns, 1, None).unwrap_err().kind(), ErrorKind::InvalidArgument);
    }
    assert_eq!(order_columns(&[0], &[], usize::MAX, None).unwrap_err().kind(), ErrorKind::InvalidArgument);
}

#[test]
fn trees_and_counts_match_a_plain_elimination() {
    for graph in odd_graphs() {
        for ordering in ALL {
            let found = order(&graph, Some(ordering), CPU).unwrap();
            assert_eq!(found.ordering, ordering);
            check(&graph, &found);
        }
        check(&graph, &order(&graph, None, CPU).unwrap());
        let counts = eliminate(&graph, &(0..graph.len() as u32).collect::<Vec<_>>()).1;
        let natural = order(&graph, Some(Natural), CPU).unwrap();
        assert!(natural.order.iter().map(|&old| counts[old as usize]).eq(natural.counts));
    }
}

#[test]
fn cuthill_mckee_finds_the_band_of_a_shuffled_grid() {
    let shuffled = graph(900, grid_edges(30, 2).map(|(i, j)| ((i * 7 + 450) % 900, (j * 7 + 450) % 900)));
    let found = order(&shuffled, Some(ReverseCuthillMcKee), CPU).unwrap();
    assert!(found.counts.iter().all(|&count| count <= 32));
}

#[test]
fn columns_of_any_shape_are_ordered() {
    let mut next = random(2);
    for round in 0..300 {
        let bound = if round % 10 == 0 { 400 } else { 12 };
        let (rows, cols) = (next(bound), next(bound));
        let len = next(4 * bound).min(rows * cols);
        let mut entries: Vec<_> = (0..len).map(|_| (next(rows), next(cols))).collect();
        if round % 3 == 0 && len > 0 {
            entries.extend((0..cols).map(|col| (0, col)).chain((0..rows).map(|row| (row, cols - 1))));
        }
        let (offsets, columns) = pattern(rows, entries);
        for ordering in ALL {
            let (used, order) = order_columns(&offsets, &columns, cols, Some(ordering)).unwrap();
            assert!(used == ordering && is_permutation(&order, cols), "{ordering}, {rows} × {cols}");
        }
    }
}

#[test]
fn column_orders_cut_the_fill_and_ignore_a_dense_row() {
    // AᵀA is the grid, for the matrix A with a row for each edge.
    let entries = grid_edges(40, 2).enumerate().flat_map(|(row, (i, j))| [(row + 1, i), (row + 1, j)]);
    let (offsets, columns) = pattern(3121, entries.chain((0..1600).step_by(3).map(|col| (0, col))));
    let fill = |ordering| {
        let order = order_columns(&offsets, &columns, 1600, Some(ordering)).unwrap().1;
        eliminate(&grid(40, 2), &order).1.iter().sum::<u32>()
    };
    assert!(4 * fill(ReverseCuthillMcKee) < 3 * fill(Natural));
    assert!(2 * fill(Amd) < fill(Natural));
    assert!(2 * fill(NestedDissection) < fill(Natural));
}

/// Dissection's multiply-adds over AMD's.
fn dissection_over_amd(graph: &Graph) -> f64 {
    let products = |ordering| order(graph, Some(ordering), CPU).unwrap().products();
    products(NestedDissection) / products(Amd)
}

#[test]
fn dissection_beats_minimum_degree_on_meshes() {
    let triples = grid_edges(14, 3).flat_map(|(i, j)| {
        (0..9).flat_map(move |k| [(i, j), (i, i), (j, j)].map(|(i, j)| (3 * i + k / 3, 3 * j + k % 3)))
    });
    let bordered = grid_edges(20, 3).chain((0..8000).map(|vertex| (8000, vertex)));
    let meshes = [
        (grid(150, 2), 0.7),
        (grid(20, 3), 0.45),
        (full_grid(16, 3), 0.5),
        (graph(3 * 14 * 14 * 14, triples), 0.6),
        (graph(8001, bordered), 0.4),
    ];
    for (mesh, bound) in meshes {
        let ratio = dissection_over_amd(&mesh);
        assert!(ratio < bound, "{ratio} on {} vertices", mesh.len());
    }
}

#[test]
fn a_lattice_is_not_sliced_when_its_landmarks_lie_together() {
    // A tail at one corner holds all the vertices of lowest degree.
    let tail = (8000..8020).map(|vertex| (vertex, vertex - 1));
    assert!(dissection_over_amd(&graph(8020, grid_edges(20, 3).chain(tail))) < 0.9);
}

#[test]
fn long_and_scattered_graphs_are_dissected() {
    // The path is longer than a lattice's coordinates can count.
    let len = 150_000;
    let path = graph(len, (1..len).map(|vertex| (vertex, vertex - 1)));
    let pairs = graph(len, (0..len).map(|vertex| (vertex, vertex ^ 1)));
    let stars = graph(len, (1..len).map(|vertex| (vertex, vertex / 400)));
    for graph in [path, pairs, stars] {
        let found = order(&graph, Some(NestedDissection), CPU).unwrap();
        assert!(is_permutation(&found.order, len) && found.entries() <= 3 * len as u64);
    }
}

#[test]
fn dissection_does_not_depend_on_the_threads() {
    for graph in [grid(150, 2), full_grid(140, 2), network(5000)] {
        let [one, five] = [1, 5].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| order(&graph, Some(NestedDissection), CPU).unwrap())
        });
        assert!(one == five);
        check(&graph, &one);
    }
}

#[test]
fn the_choice_follows_the_shape_and_the_cost_of_a_product() {
    let band = graph(30_000, (4..30_000).flat_map(|i| (1..5).map(move |step| (i, i - step))));
    let cases = [
        (grid(30, 2), [Amd, Amd]),
        (network(30_000), [Amd, Amd]),
        (band, [Amd, Amd]),
        (full_grid(110, 2), [Amd, Amd]),
        (grid(110, 2), [NestedDissection, NestedDissection]),
        (grid(24, 3), [NestedDissection, NestedDissection]),
    ];
    for (graph, expected) in cases {
        assert_eq!([CPU, GPU].map(|cost| order(&graph, None, cost).unwrap().ordering), expected);
    }
    let small_solid = full_grid(14, 3);
    assert_eq!(order(&small_solid, None, 10.0 * CPU).unwrap().ordering, NestedDissection);
    assert_eq!(order(&small_solid, None, GPU).unwrap().ordering, Amd);
}
