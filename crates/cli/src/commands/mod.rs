//! The commands, a file each.
//!
//! Each makes its cheap checks first, so that a mistyped name costs no long read. Each describes its
//! result only once it has one, so that a failure prints no half report.

mod convert;
mod doctor;
mod eig;
mod eig_near;
mod factor;
mod factor_batch;
mod factor_findings;
mod factor_sparse;
mod fit;
mod inspect;
mod inverse;
mod lstsq;
pub mod solve;
mod solve_batch;
mod spmv;
mod svd;
mod tune;

use crate::args::{Cli, Command, Factor, FactorMethod, Solve, SolveMethod};
use crate::failure::{Failure, Result};
use crate::iterative;
use crate::summary::Summary;

pub fn run(Cli { command, common }: &Cli, summary: &mut Summary) -> Result<()> {
    if let Some(threads) = common.threads {
        use_threads(threads.into())?;
    }
    if let Command::Solve(args) = command {
        iterative::check_usage(args)?;
    }
    let device = common.device.parse();
    match command {
        Command::Solve(Solve {
            batch: true,
            method: SolveMethod::Ldl | SolveMethod::Lu | SolveMethod::Qr,
            ..
        })
        | Command::Factor(Factor {
            batch: true,
            method: FactorMethod::Ldl | FactorMethod::Lu | FactorMethod::Qr,
            ..
        }) => Err(Failure::invalid("--batch is for --method cholesky")),
        Command::Solve(args) if args.batch => {
            args.sparse.note_unused(summary);
            solve_batch::run(args, &device?, common.dtype, summary)
        }
        Command::Solve(args) => solve::run(args, &device?, common.dtype, summary),
        Command::Factor(args) if args.batch => {
            args.sparse.note_unused(summary);
            factor_batch::run(args, &device?, common.dtype, summary)
        }
        Command::Factor(args) => factor::run(args, &device?, common.dtype, summary),
        Command::Inverse(args) => inverse::run(args, &device?, common.dtype, summary),
        Command::Lstsq(args) => lstsq::run(args, &device?, common.dtype, summary),
        Command::Fit(args) => fit::run(args, &device?, common.dtype, summary),
        Command::Eig(args) => eig::run(args, &device?, common.dtype, summary),
        Command::Svd(args) => svd::run(args, &device?, common.dtype, summary),
        Command::Spmv(args) => spmv::run(args, &device?, common.dtype, summary),
        Command::Inspect(args) => inspect::run(args, &device?, common.dtype, summary),
        Command::Tune(args) => tune::run(args, &device?, common.dtype, summary),
        // Converting is host work, but a device that is asked for has to exist, as everywhere.
        Command::Convert(args) => convert::run(args, device.map(|_| common.dtype)?, summary),
        Command::Doctor => doctor::run(device, common.dtype, summary),
    }
}

pub fn use_threads(threads: usize) -> Result<()> {
    rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .build_global()
        .map_err(|error| Failure::invalid(format!("--threads {threads}: {error}")))
}
