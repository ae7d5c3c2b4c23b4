//! Times Ferrolve and its peers in one run, and checks what both computed.

mod case;
mod check;
mod gpu;
mod host;
mod plot;
mod table;
mod timing;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use ferrolve::{Dtype, Environment, Scalar, c32, c64};

use crate::case::{Case, Task};
use crate::table::Row;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Times Ferrolve and its peers in one run, and checks what both computed.
#[derive(Parser)]
#[command(after_help = case::HELP)]
struct Arguments {
    /// Suites (gpu, accuracy, schedule, host, cpu) or single cases.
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
    bench: &mut Option<gpu::Bench>,
) -> Result<Row> {
    match (case.task, bench) {
        (Task::Cpu | Task::Host, _) => host::measure::<T>(case),
        (_, Some(bench)) => bench.measure::<T>(case),
        (_, bench) => bench.insert(gpu::Bench::open()?).measure::<T>(case),
    }
}

/// Returns whether every case ran and passed its check.
fn run(arguments: &Arguments) -> Result<bool> {
    let cases = case::expand(&arguments.cases)?;
    let found = Environment::probe();
    let gpus = found.gpus.iter().map(|gpu| format!("{}, ", gpu.name)).take(1).collect::<String>();
    let machine = format!("{gpus}{} CPU threads", found.threads);
    println!("{machine}\n\n{}", table::HEADER);

    let (mut bench, mut rows) = (None, Vec::new());
    for case in &cases {
        let row = match case.dtype {
            Dtype::F32 => measure::<f32>(case, &mut bench),
            Dtype::F64 => measure::<f64>(case, &mut bench),
            Dtype::C32 => measure::<c32>(case, &mut bench),
            _ => measure::<c64>(case, &mut bench),
        };
        match row {
            Ok(row) => println!("{}", rows.push_mut(row)),
            Err(error) => eprintln!("{}: {error}", case.name),
        }
    }

    if let Some(path) = &arguments.json {
        std::fs::write(
            path,
            serde_json::to_string_pretty(&serde_json::json!({ "machine": machine, "results": rows }))? + "\n",
        )?;
    }
    if let Some(path) = &arguments.plot {
        plot::draw(path, &machine, &rows)?;
    }
    Ok(rows.len() == cases.len() && rows.iter().all(|row| row.passed))
}

fn main() -> ExitCode {
    match run(&Arguments::parse()) {
        Ok(passed) => ExitCode::from(u8::from(!passed)),
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}
