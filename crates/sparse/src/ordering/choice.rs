//! The choice between minimum degree and dissection, from the pattern alone.

use ferrolve_core::Result;

use super::levels::Levels;
use super::lists::{Lists, scramble};
use super::{Elimination, Graph, Ordering, order_by};

/// Vertices in each of the balls that sample a graph's shape.
const BALL: usize = 2048;
const BALLS: usize = 5;
/// What dissection takes for each vertex and each entry of a graph, on a few cores.
const SECONDS_PER_ENTRY: f64 = 2e-7;
/// The time that dissection is expected to save, in factorizations by minimum degree: half of each of four.
const SAVING: f64 = 2.0;

pub(super) fn best(graph: &Graph, seconds_per_product: f64) -> Result<Elimination> {
    if is_large_mesh(&graph.0)? {
        return order_by(graph, Ordering::NestedDissection);
    }
    let amd = order_by(graph, Ordering::Amd)?;
    let effort = SECONDS_PER_ENTRY * (graph.len() + graph.0.entries.len()) as f64;
    if SAVING * seconds_per_product * amd.products() > effort {
        let dissected = order_by(graph, Ordering::NestedDissection)?;
        if dissected.products() < amd.products() {
            return Ok(dissected);
        }
    }
    Ok(amd)
}

/// The meshes on which dissection wins, once they are large enough.
#[derive(Clone, Copy)]
enum Mesh {
    /// Of a 5-point or 7-point stencil, which is dissected in less time than AMD takes.
    Lattice,
    Solid,
    Surface,
}

impl Mesh {
    const fn least_vertices(self) -> usize {
        match self {
            Self::Lattice => 10_000,
            Self::Solid => 20_000,
            Self::Surface => 200_000,
        }
    }

    /// The kind of mesh that a ball is part of, if any.
    fn around(graph: &Lists, ball: &Levels) -> Option<Self> {
        // A network has few edges, or very uneven degrees.
        let degrees = || ball.order.iter().map(|&vertex| graph.of(vertex as usize).len() as f64);
        let mean = degrees().sum::<f64>() / ball.order.len() as f64;
        let variance = degrees().map(|degree| (degree - mean).powi(2)).sum::<f64>() / ball.order.len() as f64;
        if ball.order.len() < BALL || mean < 3.5 || variance.sqrt() > 0.4 * mean {
            return None;
        }
        // Volume grows as (radius + ½)^dimension. The last level is incomplete.
        let level = |vertex: &u32| ball.of[*vertex as usize];
        let outer = level(ball.order.last()?).checked_sub(1).filter(|&radius| radius >= 2)?;
        let volume = |radius| ball.order.partition_point(|vertex| level(vertex) <= radius) as f64;
        let stretch = (f64::from(outer) + 0.5) / (f64::from(outer / 2) + 0.5);
        match (volume(outer) / volume(outer / 2)).log(stretch) {
            1.5..3.8 if ball.is_layered(graph) => Some(Self::Lattice),
            1.5..2.4 => Some(Self::Surface),
            2.4..3.8 => Some(Self::Solid),
            _ => None,
        }
    }
}

/// Whether most samples say that AMD need not be tried.
fn is_large_mesh(graph: &Lists) -> Result<bool> {
    if graph.len() < Mesh::Lattice.least_vertices() {
        return Ok(false);
    }
    let mut ball = Levels::new(graph.len())?;
    let is_in_large_mesh = |sample: &usize| {
        ball.clear();
        ball.sweep(graph, scramble(*sample as u32) % graph.len() as u32, BALL);
        Mesh::around(graph, &ball).is_some_and(|mesh| graph.len() >= mesh.least_vertices())
    };
    Ok(2 * (0..BALLS).filter(is_in_large_mesh).count() > BALLS)
}
