//! The `ferrolve-mpi` command. Every rank runs it, and rank 0 speaks and writes for all.

mod args;
mod dense;
mod machine;
mod solve;
mod sparse;

use std::ffi::OsString;
use std::process::{self, ExitCode};
use std::{env, panic};

use clap::Parser;
use ferrolve::Device;
use ferrolve_cli::{bad_usage, run_as, voice};
use ferrolve_mpi::Ranks;
use mpi::Threading;
use mpi::traits::{Communicator, CommunicatorCollectives};

use crate::args::Cli;

fn main() -> ExitCode {
    let (universe, _) = mpi::initialize_with_threading(Threading::Funneled).expect("MPI starts once");
    // Unwinding would wait in MPI_Finalize for ranks that wait for this one. The launcher ends them.
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |cause| {
        report(cause);
        process::abort()
    }));

    let (world, args) = (universe.world(), env::args_os().collect::<Vec<OsString>>());
    if world.rank() > 0 {
        voice::fall_silent();
    }
    // A launcher can give each rank a command line of its own.
    let usage = Cli::try_parse_from(&args).map(drop).map_err(|refusal| bad_usage(&refusal).into());
    let everyone =
        Ranks::new(&world, &Device::cpu()).and_then(|everyone| everyone.agree(usage).map(|()| everyone));
    let status = run_as(&args, |cli: &Cli, summary| {
        (
            cli.common.json,
            everyone.map_err(Into::into).and_then(|everyone| solve::run(cli, &world, &everyone, summary)),
        )
    });
    // The launcher ends all ranks once one has left with a failure, so rank 0 has to have had its say.
    world.barrier();
    ExitCode::from(status)
}
