//! LU, LDL, QR and least squares: the cases, and their table.

mod cpu;
mod cusolver;
mod gpu;
mod problem;

use std::path::PathBuf;

use clap::ValueEnum;
use faer::traits::ComplexField;
use ferrolve::{Dtype, Scalar};
use serde_json::json;

use self::gpu::Card;
use self::problem::{Match, Problem, Task};
use crate::{Result, machine, with_scalar, write_json};

const GPU_SUITE: &str = "lu:f32:1024,4096,16384,32768 lu:f64:1024,4096,16384 lu:c32:8192 lu:c64:8192 \
    qr:f32:1024,4096,16384 qr:f64:1024,4096,16384 qr:c32:8192 qr:c64:8192 qr:f64:1048576x256 \
    ldl:f32:1024,4096,8192 ldl:f64:1024,4096,8192 system:f64:4096,16384 refined:f64:32768 \
    lstsq:f32:1048576x256 lstsq:f64:1048576x256,16384x4096 normal:f64:1048576x256";
const CPU_SUITE: &str = "cpu:lu:f32:1024,4096 cpu:lu:f64:256,1024,4096 cpu:lu:c64:2048 \
    cpu:ldl:f32:1024,4096 cpu:ldl:f64:256,1024,4096 cpu:ldl:c64:2048 \
    cpu:qr:f32:1024,4096 cpu:qr:f64:256,1024,4096 cpu:qr:c64:2048 \
    cpu:system:f64:1024,4096 cpu:lstsq:f64:1048576x32,131072x256 cpu:normal:f64:131072x256";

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
    let task = Task::from_str(task, true).ok()?;
    let dtype = [Dtype::F32, Dtype::F64, Dtype::C32, Dtype::C64]
        .into_iter()
        .find(|known| known.to_string() == dtype)?;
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
    let words = arguments.cases.iter().flat_map(|word| match word.as_str() {
        "gpu" => GPU_SUITE.split_whitespace(),
        "cpu" => CPU_SUITE.split_whitespace(),
        case => case.split_whitespace(),
    });
    let parsed =
        words.map(|word| parse(word).ok_or_else(|| format!("`{word}` is not understood; see --help").into()));
    let cases: Vec<Case> = parsed.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
    let card = cases.iter().any(|case| !case.on_cpu).then(Card::open).transpose()?;
    println!(
        "{}\n\n| case | peer | ours, ms | peer, ms | speed | our error | peer's error |\n|---|---|--:|--:|--:|--:|--:|",
        machine()
    );
    let (mut all_passed, mut results) = (true, Vec::new());
    for case in &cases {
        let matches = with_scalar!(case.dtype, measure(case, card.as_ref()))
            .inspect_err(|error| println!("| {} | FAILED: {error} |", case.name));
        all_passed &= matches.is_ok();
        for outcome @ Match { against, ours, peer } in matches.unwrap_or_default() {
            let passed = passes(case, &outcome);
            println!(
                "| {} | {against} | {:.2} | {:.2} | {:.2} | {:.1e} | {:.1e} |{}",
                case.name,
                ours.seconds * 1e3,
                peer.seconds * 1e3,
                peer.seconds / ours.seconds,
                ours.error,
                peer.error,
                if passed { "" } else { " FAILED its check" }
            );
            results.push(json!({ "name": case.name, "against": against, "ours": ours, "peer": peer, "passed": passed }));
            all_passed &= passed;
        }
    }
    write_json(arguments.json.as_deref(), results)?;
    Ok(all_passed)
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
