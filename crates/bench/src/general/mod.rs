//! LU, LDL, QR and least squares: the cases, and their table.

mod cpu;
mod cusolver;
mod gpu;
mod problem;

use std::path::PathBuf;

use clap::ValueEnum;
use faer::traits::ComplexField;
use ferrolve::{Dtype, Scalar};

use self::problem::{Problem, Task};
use crate::card::Card;
use crate::contest::{Match, Table, dtype_named, expand};
use crate::{Result, with_scalar};

const GPU_SUITE: &str = "lu:f32:1024,4096,16384,32768 lu:f64:1024,4096,16384 lu:c32:8192 lu:c64:8192 \
    qr:f32:1024,4096,16384 qr:f64:1024,4096,16384 qr:c32:8192 qr:c64:8192 qr:f64:1048576x256 \
    ldl:f32:1024,4096,8192 ldl:f64:1024,4096,8192 system:f64:4096,16384 refined:f64:32768 \
    lstsq:f32:1048576x256 lstsq:f64:1048576x256,16384x4096 normal:f64:1048576x256";
const CPU_SUITE: &str = "cpu:lu:f32:1024,4096 cpu:lu:f64:256,1024,4096 cpu:lu:c64:2048 \
    cpu:ldl:f32:1024,4096 cpu:ldl:f64:256,1024,4096 cpu:ldl:c64:2048 \
    cpu:qr:f32:1024,4096 cpu:qr:f64:256,1024,4096 cpu:qr:c64:2048 \
    cpu:system:f64:256,1024,4096 cpu:lstsq:f64:1048576x32,131072x256 cpu:normal:f64:131072x256";

#[derive(clap::Args)]
pub struct Arguments {
    /// `gpu` or `cpu` for a suite of the manual, or `[cpu:]TASK:DTYPE:ROWS[xCOLS],...`. lu, ldl and qr factor. system,
    /// refined, lstsq and normal also solve, and ours check the answer.
    #[arg(required = true)]
    cases: Vec<String>,
    /// Also write the results as JSON.
    #[arg(long)]
    json: Option<PathBuf>,
}

struct Case {
    name: String,
    on_cpu: bool,
    task: Task,
    dtype: Dtype,
    shape: (usize, usize),
}

fn parse(text: &str) -> Option<Vec<Case>> {
    let (stem, shapes) = text.rsplit_once(':')?;
    let (task, dtype) = stem.trim_start_matches("cpu:").split_once(':')?;
    let (task, dtype) = (Task::from_str(task, true).ok()?, dtype_named(dtype)?);
    let case = |shape: &str| {
        let (name, (rows, cols)) =
            (format!("{stem}:{shape}"), shape.split_once('x').unwrap_or((shape, shape)));
        let shape @ (rows, cols) = (rows.parse().ok()?, cols.parse().ok()?);
        let is_solvable = cols > 0
            && (rows == cols || rows > cols && matches!(task, Task::Qr | Task::Lstsq | Task::Normal));
        is_solvable.then(|| Case { name, on_cpu: stem.starts_with("cpu:"), task, dtype, shape })
    };
    shapes.split(',').map(case).collect()
}

fn measure<T: Scalar + ComplexField>(case: &Case, card: Option<&Card>) -> Result<Vec<Match>> {
    let problem = Problem::<T>::new(case.task, case.shape.0, case.shape.1);
    card.filter(|_| !case.on_cpu).map_or_else(|| cpu::measure(&problem), |card| gpu::measure(card, &problem))
}

/// Our error is at most twice the peer's, and the peer's is rounding error. On the CPU, one under ε always passes.
fn passes(case: &Case, &Match { ours, peer, .. }: &Match) -> bool {
    let epsilon = case.dtype.epsilon();
    ours.error <= 2.0 * peer.error.max(if case.on_cpu { epsilon } else { 0.0 })
        && peer.error <= epsilon * 100f64.max(case.shape.1 as f64 / 40.0)
}

pub fn run(arguments: &Arguments) -> Result<bool> {
    let cases = expand(&arguments.cases, [GPU_SUITE, CPU_SUITE], parse)?;
    let card = cases.iter().any(|case| !case.on_cpu).then(Card::open).transpose()?;
    let mut table = Table::begin();
    for case in &cases {
        table.add(&case.name, with_scalar!(case.dtype, measure(case, card.as_ref())), |found| {
            passes(case, found)
        });
    }
    table.finish(arguments.json.as_deref())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_suites_are_understood_and_a_wide_system_is_not() {
        assert!(
            GPU_SUITE
                .split_whitespace()
                .chain(CPU_SUITE.split_whitespace())
                .all(|case| parse(case).is_some())
        );
        assert!(
            parse("lu:f32:3x4").is_none() && parse("cpu:qr:f32:4x3,5").is_some_and(|cases| cases.len() == 2)
        );
    }
}
