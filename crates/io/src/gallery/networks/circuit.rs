//! Modified nodal analysis of a hierarchy of small transistor cells, at one step of a transient simulation.
//!
//! The matrix is never singular. Apart from the probes' inputs every device is passive, every node has a
//! path to ground, and the voltage sources form no loop. Nothing depends on a probe, so its input lies off
//! the diagonal of a block triangular form.

use std::ops::Range;

use super::stamps::{Stamps, Unknown, spread};
use crate::gallery::random::Random;

const GROUND: Unknown = None;
/// Two supplies and two clocks. Each takes three unknowns: the net, its pad, and the current of its source.
const GLOBAL_NETS: u32 = 4;
/// Unknowns in a cell.
const CELL_SIZES: Range<usize> = 3..14;

/// The shares of cells that are probes, that have a voltage source, and that take a clock.
const PROBES: f64 = 0.04;
const SOURCES: f64 = 0.15;
const CLOCKED: f64 = 0.25;
/// The share of nodes with a transistor to the supply, and of gates that another cell drives.
const PULLED_UP: f64 = 0.3;
const WIRED: f64 = 0.5;
/// A group of c cells has about c to this power wires to the rest. Below 1/2, fill is linear in the order.
const RENT_EXPONENT: f64 = 0.3;

/// Conductances, in siemens. A capacitance C counts as C / h, for a time step h of about 1.
const PACKAGE: (f64, f64) = (1.0, 10.0);
const RESISTOR: (f64, f64) = (1e-5, 1e-1);
const CHANNEL: (f64, f64) = (1e-8, 1e-3);
const GATE: (f64, f64) = (1e-6, 1e-4);
const PARASITIC: (f64, f64) = (1e-7, 1e-5);
/// The factors by which h, and a transistor's channel, vary from step to step.
const TIME_STEP: (f64, f64) = (0.5, 2.0);
const BIAS: (f64, f64) = (0.3, 3.0);

pub struct Circuit {
    /// The first unknown of each cell, and the end of the last. The global nets come before them.
    starts: Vec<u32>,
    design: Random,
    state: Random,
    time_step: f64,
}

impl Circuit {
    pub fn new(n: usize, design: Random, state: Random) -> Self {
        // A circuit too small for the global nets has ground in their place.
        let globals = 3 * GLOBAL_NETS as usize;
        let mut end = if n > globals { globals } else { 0 };
        let mut starts = vec![end as u32];
        while end < n {
            end = n.min(end + CELL_SIZES.start + design.stream(0).below(CELL_SIZES.len(), starts.len()));
            starts.push(end as u32);
        }
        let time_step = spread(TIME_STEP, state.uniform(0));
        Self { starts, design, state: state.stream(1), time_step }
    }

    pub fn cells(&self) -> usize {
        self.starts.len() - 1
    }

    fn global(&self, net: usize) -> Unknown {
        Some(3 * net as u32).filter(|&node| node < self.starts[0])
    }

    fn is_probe(&self, cell: usize) -> bool {
        cell > 0 && self.design.stream(1).uniform(cell) < PROBES
    }

    /// The node that a cell drives others with. A probe passes on that of its parent.
    fn output(&self, mut cell: usize) -> Unknown {
        while self.is_probe(cell) {
            cell = parent(cell);
        }
        Some(self.starts[cell])
    }

    /// A cell in the same group of 2ᵏ as this one, where a large k is rare.
    fn relative(&self, cell: usize, wiring: &mut Wiring<'_>) -> usize {
        let reach = 2.0 * (1.0 - wiring.draw()).powf(1.0 / (RENT_EXPONENT - 1.0));
        let group = (reach as usize).min(self.cells()).next_power_of_two();
        let first = cell / group * group;
        first + wiring.below(group.min(self.cells() - first))
    }

    pub fn stamp(&self, cell: usize, stamps: &mut Stamps) {
        let (design, state) = (self.design.stream(2).stream(cell), self.state.stream(cell));
        let mut wiring = Wiring { stamps, design, state, drawn: 0, time_step: self.time_step };
        if cell == 0 {
            (0..self.starts[0]).step_by(3).for_each(|net| wiring.global_net(net));
        }

        let (first, end) = (self.starts[cell], self.starts[cell + 1]);
        let has_source = end - first > 2 && wiring.chance(SOURCES);
        let nodes = first..end - u32::from(has_source);
        if has_source {
            let minus = if wiring.chance(0.5) { Some(nodes.end - 2) } else { GROUND };
            wiring.voltage_source([Some(nodes.end - 1), minus], Some(nodes.end));
        }
        nodes.clone().for_each(|node| wiring.capacitor([Some(node), GROUND], PARASITIC));

        let input = self.output(parent(cell));
        if self.is_probe(cell) {
            // A filter, which senses its input without loading it.
            let gain = spread(PARASITIC, wiring.draw());
            wiring.controlled_current([Some(first), GROUND], [input, GROUND], gain);
            nodes.skip(1).for_each(|node| wiring.resistor([Some(node), Some(node - 1)], RESISTOR));
            return;
        }

        // The second supply serves the last quarter of the cells, and the second clock the last half.
        let supply = self.global(usize::from(cell >= self.cells() - self.cells() / 4));
        let clock = self.global(2 + usize::from(cell >= self.cells() - self.cells() / 2));
        let other_input = self.output(self.relative(cell, &mut wiring));
        wiring.transistor(Some(first), input, supply);
        wiring.transistor(Some(nodes.end - 1), other_input, GROUND);
        if wiring.chance(CLOCKED) {
            wiring.transistor(Some(first), clock, Some(nodes.end - 1));
        }
        for node in nodes.clone().skip(1) {
            let earlier = Some(first + wiring.below((node - first) as usize) as u32);
            let gate = if wiring.chance(WIRED) {
                self.output(self.relative(cell, &mut wiring))
            } else {
                Some(first + wiring.below(nodes.len()) as u32)
            };
            if wiring.chance(0.4) {
                wiring.resistor([Some(node), earlier], RESISTOR);
            } else {
                wiring.transistor(earlier, gate, Some(node));
            }
            if wiring.chance(PULLED_UP) {
                wiring.transistor(Some(node), gate, supply);
            }
        }
    }
}

/// The first cell of the smallest group of 2ᵏ that this one is in and does not lead.
fn parent(cell: usize) -> usize {
    cell & cell.saturating_sub(1)
}

/// Stamps the devices of one cell, with sizes drawn in turn.
struct Wiring<'a> {
    stamps: &'a mut Stamps,
    design: Random,
    state: Random,
    drawn: usize,
    time_step: f64,
}

impl Wiring<'_> {
    fn draw(&mut self) -> f64 {
        self.drawn += 1;
        self.design.uniform(self.drawn)
    }

    fn below(&mut self, end: usize) -> usize {
        self.drawn += 1;
        self.design.below(end, self.drawn)
    }

    fn chance(&mut self, share: f64) -> bool {
        self.draw() < share
    }

    /// A current of gain · (v₊ − v₋), from one node to another.
    fn controlled_current(&mut self, [from, to]: [Unknown; 2], [plus, minus]: [Unknown; 2], gain: f64) {
        if from != to && plus != minus {
            self.stamps.add(from, plus, gain);
            self.stamps.add(from, minus, -gain);
            self.stamps.add(to, plus, -gain);
            self.stamps.add(to, minus, gain);
        }
    }

    fn resistor(&mut self, ends: [Unknown; 2], range: (f64, f64)) {
        let conductance = spread(range, self.draw());
        self.controlled_current(ends, ends, conductance);
    }

    fn capacitor(&mut self, ends: [Unknown; 2], range: (f64, f64)) {
        let conductance = spread(range, self.draw()) / self.time_step;
        self.controlled_current(ends, ends, conductance);
    }

    /// It takes the power g_ds v_ds² + g_m v_ds v_gs + g_gs v_gs², which is positive for g_m² < 4 g_ds g_gs.
    fn transistor(&mut self, drain: Unknown, gate: Unknown, source: Unknown) {
        let g_ds = spread(CHANNEL, self.draw()) * spread(BIAS, self.state.uniform(self.drawn));
        let g_gs = spread(GATE, self.draw()) / self.time_step;
        let g_m = (1.0 + 0.9 * self.state.uniform(self.drawn)) * (g_ds * g_gs).sqrt();
        self.controlled_current([drain, source], [drain, source], g_ds);
        self.controlled_current([gate, source], [gate, source], g_gs);
        self.controlled_current([drain, source], [gate, source], g_m);
    }

    /// Its current is an unknown, whose equation gives v₊ − v₋ and has nothing on the diagonal.
    fn voltage_source(&mut self, [plus, minus]: [Unknown; 2], current: Unknown) {
        for (node, sign) in [(plus, 1.0), (minus, -1.0)] {
            self.stamps.add(node, current, sign);
            self.stamps.add(current, node, sign);
        }
    }

    /// The package's resistance keeps the net's voltage unknown, and so its row in the largest block.
    fn global_net(&mut self, net: u32) {
        let [net, pad, current] = [net, net + 1, net + 2].map(Some);
        self.resistor([net, pad], PACKAGE);
        self.voltage_source([pad, GROUND], current);
    }
}
