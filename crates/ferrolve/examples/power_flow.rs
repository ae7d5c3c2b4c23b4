//! Solves the power flow of a generated grid by Newton's method, with one sparse LU that each step refactors.
//!
//! ```sh
//! cargo run --release -p ferrolve --example power_flow -- 50000
//! ```
//!
//! The argument is the number of buses. Quantities are per unit, and voltages are in polar form.

use std::process::ExitCode;
use std::time::Instant;

use ferrolve::{Device, SparseMatrix, c64};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Buses along the side of an area, and in all of it.
const SIDE: usize = 12;
const AREA: usize = SIDE * SIDE;
/// One bus in this many is a generator.
const GENERATOR_SPACING: usize = 7;
const TOLERANCE: f64 = 1e-9;
const MOST_STEPS: usize = 20;

struct Bus {
    /// Generation less load.
    power: c64,
    /// The numbers of its angle and magnitude among the unknowns, and of its active and reactive power among
    /// the equations. A generator holds its magnitude, and the slack, bus 0, its angle too.
    unknowns: [Option<usize>; 2],
}

struct Grid {
    buses: Vec<Bus>,
    /// The two ends and the admittance of each line.
    lines: Vec<(usize, usize, c64)>,
    order: usize,
}

impl Grid {
    /// Square areas of partly meshed lines, whose first buses form a backbone.
    fn generate(count: usize) -> Self {
        let mut seed = 1u64;
        let mut random = || {
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            (seed >> 11) as f64 / (1u64 << 53) as f64
        };
        let mut grid = Self { buses: Vec::new(), lines: Vec::new(), order: 0 };
        let width = (count / AREA).isqrt().max(1);
        // The backbone carries all losses from the slack, so a larger grid needs a stronger one.
        let backbone = (100.0 / count as f64).min(0.01);
        for bus in 0..count {
            let (area, x, y) = (bus / AREA, bus % SIDE, bus % AREA / SIDE);
            // How far back its neighbours to the west and north are, and whether it has a line to each.
            let (neighbours, reactance) = if x == 0 && y == 0 {
                ([(AREA, area % width > 0), (width * AREA, area >= width)], backbone)
            } else {
                let (west, both) = (random() < 0.5, random() < 0.35);
                let to_west = x > 0 && (y == 0 || west || both);
                ([(1, to_west), (SIDE, y > 0 && (!to_west || both))], 0.05)
            };
            for (back, _) in neighbours.into_iter().filter(|&(_, is_linked)| is_linked) {
                let impedance = reactance * (0.5 + random()) * c64::new(0.1 + 0.2 * random(), 1.0);
                grid.lines.push((bus, bus - back, impedance.inv()));
            }
            let is_load = bus % GENERATOR_SPACING > 0;
            let power = if is_load { -0.2 * random() * c64::new(1.0, 0.3) } else { c64::ZERO };
            let unknowns = [(bus > 0).then_some(grid.order), is_load.then_some(grid.order + 1)];
            grid.order += unknowns.iter().flatten().count();
            grid.buses.push(Bus { power, unknowns });
        }
        // Each generator covers the loads that follow it. Power that had to travel far would find no solution.
        for group in grid.buses.chunks_mut(GENERATOR_SPACING) {
            group[0].power.re = -group.iter().map(|bus| bus.power.re).sum::<f64>();
        }
        grid
    }

    /// The scheduled powers less those that flow at these voltages, and the Jacobian of the flows. Its
    /// pattern does not depend on the voltages, since entries that happen to be zero are stored too.
    fn linearize(&self, voltages: &[c64]) -> Result<(Vec<f64>, SparseMatrix<f64>)> {
        let equations = |bus: usize, power: c64| {
            let parts = self.buses[bus].unknowns.into_iter().zip([power.re, power.im]);
            parts.filter_map(|(row, part)| Some((row?, part)))
        };
        let (mut mismatch, mut terms) = (vec![0.0; self.order], Vec::new());
        for (index, bus) in self.buses.iter().enumerate() {
            equations(index, bus.power).for_each(|(row, scheduled)| mismatch[row] = scheduled);
        }
        for (near, far, y) in self.lines.iter().flat_map(|&(i, j, y)| [(i, j, y), (j, i, y)]) {
            // The power that enters the line is v conj(y (v − w)).
            let (v, w) = (voltages[near], voltages[far]);
            let flow = v * (y * (v - w)).conj();
            equations(near, flow).for_each(|(row, flow)| mismatch[row] -= flow);

            let (own, mutual) = (v.norm_sqr() * y.conj(), -v * (y * w).conj());
            let by_near = [c64::I * mutual, (2.0 * own + mutual) / v.norm()];
            let by_far = [-c64::I * mutual, mutual / w.norm()];
            for (bus, derivatives) in [(near, by_near), (far, by_far)] {
                for (col, derivative) in self.buses[bus].unknowns.into_iter().zip(derivatives) {
                    let Some(col) = col else { continue };
                    terms.extend(equations(near, derivative).map(|(row, value)| (row, col, value)));
                }
            }
        }
        Ok((mismatch, SparseMatrix::from_triplets((self.order, self.order), terms)?))
    }
}

/// Newton's method from a flat start. Returns the voltages, and the largest mismatch at each iterate.
fn solve(grid: &Grid) -> Result<(Vec<c64>, Vec<f64>)> {
    let largest =
        |values: &[f64]| values.iter().map(|value| value.abs()).max_by(f64::total_cmp).unwrap_or(0.0);
    let mut voltages = vec![c64::ONE; grid.buses.len()];
    let (mut mismatch, mut jacobian) = grid.linearize(&voltages)?;
    let mut history = vec![largest(&mismatch)];

    let start = Instant::now();
    let mut lu = Device::auto().sparse_lu(&jacobian)?;
    println!(
        "order {}, {} entries, analyzed and factored in {:.1?}",
        grid.order,
        jacobian.nnz(),
        start.elapsed()
    );
    if let Some(fill) = &lu.report().fill {
        println!("the factors have {} entries", fill.entries);
    }
    println!("\nstep   mismatch     growth   refactor      solve\n   0 {:10.2e}", history[0]);

    for step in 1..=MOST_STEPS {
        let start = Instant::now();
        let refactored = if step > 1 { Some(lu.refactor(&jacobian)?) } else { None };
        let refactoring = start.elapsed();
        let change = lu.solve_checked(&mismatch)?.x.to_vec()?;
        let solving = start.elapsed() - refactoring;

        for (voltage, bus) in voltages.iter_mut().zip(&grid.buses) {
            let [angle, magnitude] = bus.unknowns.map(|unknown| unknown.map_or(0.0, |index| change[index]));
            *voltage = c64::from_polar(voltage.norm() + magnitude, voltage.arg() + angle);
        }
        (mismatch, jacobian) = grid.linearize(&voltages)?;
        history.push(largest(&mismatch));

        let (columns, remark) = refactored.map_or((String::new(), ""), |refactored| {
            let remark = if refactored.has_repivoted { "   with new pivots" } else { "" };
            (format!("{:10.2} {refactoring:10.1?}", refactored.growth), remark)
        });
        println!("{step:4} {:10.2e} {columns:21} {solving:10.1?}{remark}", history[step]);
        if history[step] < TOLERANCE {
            return Ok((voltages, history));
        }
    }
    Err(format!("the mismatch is still above {TOLERANCE:e} after {MOST_STEPS} steps").into())
}

fn run(args: &[String]) -> Result<()> {
    let count = match args {
        [] => Some(50_000),
        [count] => count.parse().ok().filter(|count| (2..=2_000_000).contains(count)),
        _ => None,
    };
    let grid = Grid::generate(count.ok_or("usage: power_flow [BUSES], with 2 to 2000000 buses")?);
    println!("{} buses, {} lines", grid.buses.len(), grid.lines.len());
    let (voltages, _) = solve(&grid)?;
    let lowest = voltages.iter().map(|voltage| voltage.norm()).fold(1.0, f64::min);
    let widest = voltages.iter().map(|voltage| voltage.arg().abs()).fold(0.0, f64::max);
    println!("\nlowest voltage {lowest:.3}, widest angle from the slack {:.1}°", widest.to_degrees());
    Ok(())
}

fn main() -> ExitCode {
    let outcome = run(&std::env::args().skip(1).collect::<Vec<_>>());
    outcome.inspect_err(|error| eprintln!("error: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_grid_converges_quadratically() -> Result<()> {
        let (voltages, history) = solve(&Grid::generate(2000))?;
        assert!((4..=6).contains(&history.len()) && history[history.len() - 1] < 1e-9, "{history:?}");
        // Rounding sets a floor under the last step.
        assert!(history.windows(2).all(|pair| pair[1] < (10.0 * pair[0].powi(2)).max(1e-12)), "{history:?}");
        assert!(voltages.iter().all(|voltage| (0.9..1.1).contains(&voltage.norm())));
        Ok(())
    }

    #[test]
    fn the_size_is_checked() {
        let works = |count: &str| run(&[count.to_owned()]).is_ok();
        assert!(works("2") && works("145") && !["1", "many", "99999999999"].into_iter().any(works));
    }
}
