//! Eigenvalues and singular values: the cases, and their table.

mod cpu;
mod cusolver;
mod problem;

use std::path::PathBuf;

use clap::ValueEnum;
use faer::traits::ComplexField;
use ferrolve::{Dtype, Scalar};

use self::problem::{Problem, Task};
use crate::card::Card;
use crate::contest::{Match, Table, dtype_named, expand};
use crate::{Result, with_scalar};

const GPU_SUITE: &str = "eigh:f32:64,256,512,1024,4096,16384 eigh:f64:64,256,512,1024,4096,16384 eigh:c32:4096 eigh:c64:4096 \
    values:f32:4096,16384 values:f64:4096,16384 svd:f32:1024,4096 svd:f64:1024,4096 \
    batch:f32:32x20000,33x20000,64x10000,128x1000,256x200,512x64 \
    batch:f64:32x20000,33x20000,64x10000,128x1000,256x200,512x64";
const CPU_SUITE: &str = "cpu:eigh:f32:2048 cpu:eigh:f64:256,2048 cpu:eigh:c64:1024 cpu:values:f64:2048 \
    cpu:svd:f64:1024 cpu:batch:f64:8x20000,32x2000";

#[derive(clap::Args)]
pub struct Arguments {
    /// `gpu` or `cpu` for a suite of the manual, or `[cpu:]TASK:DTYPE:N[xITEMS],...`. values finds eigenvalues alone; eigh,
    /// svd and batch find vectors too.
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
    n: usize,
    count: usize,
}

fn parse(text: &str) -> Option<Vec<Case>> {
    let (stem, sizes) = text.rsplit_once(':')?;
    let (task, dtype) = stem.trim_start_matches("cpu:").split_once(':')?;
    let (task, dtype) = (Task::from_str(task, true).ok()?, dtype_named(dtype)?);
    let case = |size: &str| {
        let (n, count) = size.split_once('x').unwrap_or((size, "1"));
        let (name, n, count) = (format!("{stem}:{size}"), n.parse().ok()?, count.parse().ok()?);
        let makes_sense = n > 0 && (count == 1 || count > 1 && task == Task::Batch);
        makes_sense.then(|| Case { name, on_cpu: stem.starts_with("cpu:"), task, dtype, n, count })
    };
    sizes.split(',').map(case).collect()
}

fn measure<T: Scalar + ComplexField>(case: &Case, card: Option<&Card>) -> Result<Vec<Match>> {
    let problem = Problem::<T>::new(case.task, case.n, case.count);
    card.filter(|_| !case.on_cpu)
        .map_or_else(|| cpu::measure(&problem), |card| cusolver::measure(card, &problem))
}

pub fn run(arguments: &Arguments) -> Result<bool> {
    let cases = expand(&arguments.cases, [GPU_SUITE, CPU_SUITE], parse)?;
    let card = cases.iter().any(|case| !case.on_cpu).then(Card::open).transpose()?;
    let mut table = Table::begin();
    for case in &cases {
        // Our error is at most twice the peer's, or two roundings.
        let passes = |found: &Match| found.ours.error <= 2.0 * found.peer.error.max(case.dtype.epsilon());
        table.add(&case.name, with_scalar!(case.dtype, measure(case, card.as_ref())), passes);
    }
    table.finish(arguments.json.as_deref())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_suites_are_understood_and_only_a_batch_has_items() {
        assert!(
            GPU_SUITE
                .split_whitespace()
                .chain(CPU_SUITE.split_whitespace())
                .all(|case| parse(case).is_some())
        );
        assert!(
            parse("svd:f32:3x4").is_none()
                && parse("cpu:batch:f32:4x3,5").is_some_and(|cases| cases.len() == 2)
        );
    }
}
