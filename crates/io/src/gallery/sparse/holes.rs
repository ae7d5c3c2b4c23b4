//! Round obstacles in a grid, one in each of its cells, of random size and place.

use std::f64::consts::PI;
use std::ops::Range;

use crate::gallery::random::Random;

/// Cells along each axis.
const CELLS: usize = 5;

/// In units of a cell's side, from the cell's corner.
struct Ball {
    centre: [f64; 3],
    radius: f64,
}

pub struct Holes {
    sides: [usize; 3],
    axes: usize,
    balls: Vec<Ball>,
}

impl Holes {
    /// Obstacles that take about `share` of a grid whose first `axes` sides count.
    pub fn new(sides: [usize; 3], axes: usize, share: f64, random: Random) -> Self {
        let unit_volume = [2.0, PI, 4.0 * PI / 3.0][axes - 1];
        let ball = |cell| {
            let draws = random.stream(cell);
            let volume = share * (0.5 + draws.uniform(3));
            let radius = (volume / unit_volume).powf(1.0 / axes as f64).min(0.5);
            Ball { centre: [0, 1, 2].map(|axis| radius + (1.0 - 2.0 * radius) * draws.uniform(axis)), radius }
        };
        Self { sides, axes, balls: (0..CELLS.pow(3)).map(ball).collect() }
    }

    /// The stretches of a grid line, along the first axis, that are left.
    pub fn kept(&self, line: usize) -> impl Iterator<Item = Range<usize>> {
        let place = [0, line % self.sides[1], line / self.sides[1]];
        let at = [0, 1, 2].map(|axis| (place[axis] as f64 + 0.5) * CELLS as f64 / self.sides[axis] as f64);
        let hole = move |cell: usize| {
            let ball = &self.balls[cell + CELLS * (at[1] as usize + CELLS * at[2] as usize)];
            let away: f64 = (1..self.axes).map(|axis| (at[axis].fract() - ball.centre[axis]).powi(2)).sum();
            let half_chord = (ball.radius.powi(2) - away).max(0.0).sqrt();
            let node = |x: f64| ((cell as f64 + x) * self.sides[0] as f64 / CELLS as f64).round() as usize;
            node(ball.centre[0] - half_chord)..node(ball.centre[0] + half_chord)
        };
        let holes = (0..CELLS).map(hole).chain(std::iter::once(self.sides[0]..self.sides[0]));
        holes.scan(0, |start, hole| Some(std::mem::replace(start, hole.end)..hole.start))
    }
}
