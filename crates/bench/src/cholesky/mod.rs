//! Dense Cholesky, beside cuSOLVER, MKL and faer.

mod case;
mod check;
mod gpu;
mod host;
mod plot;
mod table;

use std::path::PathBuf;

use ferrolve::Scalar;

use self::case::{Case, Task};
use self::table::Row;
use crate::{Result, machine, with_scalar, write_json};

#[derive(clap::Args)]
#[command(after_help = case::HELP)]
pub struct Arguments {
    /// Suites (gpu, accuracy, schedule, system, inverse, batch, host, hybrid, budget, cpu) or single cases.
    #[arg(required = true)]
    cases: Vec<String>,
    /// Also write the results as JSON.
    #[arg(long)]
    json: Option<PathBuf>,
    /// Also draw the factorizations' speed, as SVG.
    #[arg(long)]
    plot: Option<PathBuf>,
}

fn measure<T: Scalar + faer::traits::ComplexField>(
    case: &Case,
    (on_gpu, from_host): &mut (Option<gpu::Bench>, host::Bench),
) -> Result<Row> {
    match (case.on_cpu, case.task, on_gpu) {
        (true, Task::System, _) => host::cpu::system::<T>(case),
        (true, Task::Inverse, _) => host::cpu::invert::<T>(case),
        (true, Task::Batch, _) => host::cpu::batch::<T>(case),
        (true, ..) => host::cpu::factor::<T>(case),
        (_, Task::Host, _) => from_host.measure::<T>(case),
        (_, _, Some(bench)) => bench.measure::<T>(case),
        (_, _, bench) => bench.insert(gpu::Bench::open()?).measure::<T>(case),
    }
}

pub fn run(arguments: &Arguments) -> Result<bool> {
    let cases = case::expand(&arguments.cases)?;
    println!("{}\n\n{}", machine(), table::HEADER);
    let (mut bench, mut rows) = (Default::default(), Vec::new());
    for case in &cases {
        match with_scalar!(case.dtype, measure(case, &mut bench)) {
            Ok(row) => println!("{}", rows.push_mut(row)),
            Err(error) => eprintln!("{}: {error}", case.name),
        }
    }
    write_json(arguments.json.as_deref(), &rows)?;
    if let Some(path) = &arguments.plot {
        plot::draw(path, &machine(), &rows)?;
    }
    Ok(rows.len() == cases.len() && rows.iter().all(|row| row.passed))
}
