//! The Jacobian of the power-flow equations of a transmission network, in polar form.
//!
//! Buses lie on square lattices, one to an area, and the areas on a larger one. The first bus of an area is
//! its hub, on the backbone. Each bus has a line to an earlier one, so all reach bus 0, the slack.

use ferrolve_core::c64;

use super::stamps::{Stamps, Unknown, spread};
use crate::gallery::random::Random;

/// Buses along an area's side, and in all of it.
const SIDE: usize = 12;
const AREA: usize = SIDE * SIDE;

/// The share of buses that hold their voltage's magnitude.
const GENERATORS: f64 = 0.15;
/// The share of buses inside an area that close a loop, which brings the mean degree to 2.6.
const LOOPS: f64 = 0.33;
/// The share of buses on an area's border that have a line across it.
const TIES: f64 = 0.08;
/// The share of hubs with a long line, and how many areas it may span each way.
const LONG_LINES: f64 = 0.1;
const LONGEST: usize = 4;

/// Reactances, per unit.
const LOCAL: (f64, f64) = (0.005, 0.2);
const BACKBONE: (f64, f64) = (0.001, 0.01);
/// A line's resistance, and the charging susceptance at each of its ends, over its reactance.
const RESISTANCE: (f64, f64) = (0.05, 0.4);
const CHARGING: f64 = 0.1;

pub struct PowerGrid {
    /// The first unknown of each bus, and the end of the last.
    starts: Vec<u32>,
    /// Areas in a row of the map.
    width: usize,
    design: Random,
    state: Random,
}

impl PowerGrid {
    pub fn new(n: usize, design: Random, state: Random) -> Self {
        // The slack has no unknown, a generator its angle, and a load its magnitude too.
        let (mut starts, mut end) = (vec![0, 0], 0);
        while end < n {
            end = n.min(end + if design.stream(0).uniform(starts.len()) < GENERATORS { 1 } else { 2 });
            starts.push(end as u32);
        }
        Self { width: (starts.len() / AREA).isqrt().max(1), starts, design, state }
    }

    pub fn buses(&self) -> usize {
        self.starts.len() - 1
    }

    /// The angle and the magnitude, whose equations are those of the active and the reactive power.
    fn unknowns(&self, bus: usize) -> [Unknown; 2] {
        let mut own = self.starts[bus]..self.starts[bus + 1];
        [own.next(), own.next()]
    }

    /// Within 2% of nominal. Areas differ in angle by more than the buses of one do.
    fn voltage(&self, bus: usize) -> c64 {
        let swing = |stream: usize, index: usize| {
            self.design.stream(1).stream(stream).uniform(index) - self.state.stream(stream).uniform(index)
        };
        c64::from_polar(1.0 + 0.02 * swing(0, bus), 0.03 * swing(1, bus) + 0.1 * swing(2, bus / AREA))
    }

    /// Stamps the lines from this bus to earlier ones.
    pub fn stamp(&self, bus: usize, stamps: &mut Stamps) {
        let draws = self.design.stream(2).stream(bus);
        let (x, y) = (bus % SIDE, bus % AREA / SIDE);
        // The bus at the same place in an area that lies so far to the west and north.
        let away = |west: usize, north: usize| {
            let (area, width) = (bus / AREA, self.width);
            (west <= area % width && north <= area / width).then(|| bus - (west + north * width) * AREA)
        };
        let tie = |west, north| away(west, north).filter(|_| draws.uniform(0) < TIES);
        let (ends, reactance) = match (x, y) {
            (0, 0) => {
                let long = away(1 + draws.below(LONGEST, 1), 1 + draws.below(LONGEST, 2));
                ([away(1, 0), away(0, 1), long.filter(|_| draws.uniform(0) < LONG_LINES)], BACKBONE)
            }
            (0, _) => ([Some(bus - SIDE), tie(1, 0).map(|across| across + SIDE - 1), None], LOCAL),
            (_, 0) => ([Some(bus - 1), tie(0, 1).map(|across| across + AREA - SIDE), None], LOCAL),
            _ => {
                let (one, other) = if draws.uniform(1) < 0.5 { (1, SIDE) } else { (SIDE, 1) };
                ([Some(bus - one), (draws.uniform(0) < LOOPS).then(|| bus - other), None], LOCAL)
            }
        };
        for end in ends.into_iter().flatten() {
            let draws = draws.stream(3).stream(end);
            let reactance = spread(reactance, draws.uniform(0));
            let series = (reactance * c64::new(spread(RESISTANCE, draws.uniform(1)), 1.0)).inv();
            self.stamp_flow([bus, end], series, CHARGING * reactance, stamps);
            self.stamp_flow([end, bus], series, CHARGING * reactance, stamps);
        }
    }

    /// The derivatives of the power S = |v|² conj(y + i b) − v conj(y w) that enters a line at voltage v,
    /// where w is the voltage at the far end, y the series admittance and b the charging.
    fn stamp_flow(&self, [near, far]: [usize; 2], series: c64, charging: f64, stamps: &mut Stamps) {
        let (v, w) = (self.voltage(near), self.voltage(far));
        let (own, mutual) = (v.norm_sqr() * (series + c64::I * charging).conj(), -v * (series * w).conj());
        let ([angle, magnitude], [far_angle, far_magnitude]) = (self.unknowns(near), self.unknowns(far));
        for (by, derivative) in [
            (angle, c64::I * mutual),
            (magnitude, (2.0 * own + mutual) / v.norm()),
            (far_angle, -c64::I * mutual),
            (far_magnitude, mutual / w.norm()),
        ] {
            stamps.add(angle, by, derivative.re);
            stamps.add(magnitude, by, derivative.im);
        }
    }
}
