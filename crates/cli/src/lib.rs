//! The `ferrolve` command, as a function that any executable or language binding can call.
//!
//! It turns arguments into calls of the `ferrolve` crate, and their results into reports. Its hidden modules
//! serve `ferrolve-mpi`, and change without notice.

#![forbid(unsafe_code)]

#[doc(hidden)]
pub mod args;
mod batch;
#[doc(hidden)]
pub mod columns;
#[doc(hidden)]
pub mod commands;
#[doc(hidden)]
pub mod failure;
#[doc(hidden)]
pub mod input;
#[doc(hidden)]
pub mod iterative;
mod observations;
#[doc(hidden)]
pub mod options;
mod output;
mod plot;
mod preview;
#[doc(hidden)]
pub mod progress;
#[doc(hidden)]
pub mod residuals;
#[doc(hidden)]
pub mod scalar;
mod size;
#[doc(hidden)]
pub mod sparse;
mod spectrum;
#[doc(hidden)]
pub mod summary;
#[doc(hidden)]
pub mod voice;

use std::ffi::OsString;
use std::io::{self, Write};

use clap::Parser;
use ferrolve::ErrorKind;

use crate::args::Cli;
use crate::failure::Failure;
use crate::summary::Summary;
use crate::voice::{is_silent, tell};

/// Runs a command line, whose first word is the program's name, and returns its exit status: 0 when
/// done, 1 when the mathematics failed, and 2 for bad usage, input or environment.
///
/// The status is a number because a binding cannot read one out of an `ExitCode`. `--threads` sizes
/// rayon's global pool, which a process can do only once.
///
/// ```
/// assert_eq!(ferrolve_cli::run(["ferrolve", "solve", "gallery:matern:10"]), 0);
/// ```
pub fn run(args: impl IntoIterator<Item = impl Into<OsString>>) -> u8 {
    let args: Vec<OsString> = args.into_iter().map(Into::into).collect();
    run_as(&args, |cli: &Cli, summary| (cli.common.json, commands::run(cli, summary)))
}

/// The same for any grammar. The command also says whether it was asked for JSON.
#[doc(hidden)]
pub fn run_as<P: Parser>(
    args: &[OsString],
    command: impl FnOnce(&P, &mut Summary) -> (bool, Result<(), Failure>),
) -> u8 {
    let mut summary = Summary::new();
    let (json, failure) = match P::try_parse_from(args) {
        Ok(cli) => {
            let (json, outcome) = command(&cli, &mut summary);
            (json, outcome.inspect_err(|failure| tell("error", &failure.message)).err())
        }
        Err(refusal) => {
            if !is_silent() {
                let _ = refusal.print();
            }
            // Help and the version come as errors too.
            if !refusal.use_stderr() {
                return 0;
            }
            (asks_for_json(args), Some(bad_usage(&refusal)))
        }
    };
    let text = if json { summary.into_json(failure.as_ref()) } else { summary.into_text() };
    let unprinted = print(&text).inspect_err(|failure| tell("error", &failure.message)).err();
    failure.or(unprinted).map_or(0, |failure| failure.status())
}

/// Whether a command line that could not be parsed was meant to give JSON.
fn asks_for_json(args: &[OsString]) -> bool {
    args.iter().take_while(|arg| *arg != "--").any(|arg| arg == "--json")
}

/// The first paragraph of clap's message, on one line.
#[doc(hidden)]
pub fn bad_usage(refusal: &clap::Error) -> Failure {
    let message = refusal.to_string();
    let lines = message.trim_start_matches("error: ").lines().take_while(|line| !line.is_empty());
    Failure::invalid(lines.map(str::trim).collect::<Vec<_>>().join(" "))
}

/// A reader that has left, like `head`, has had all that it wanted. A full disk is a failure.
fn print(text: &str) -> Result<(), Failure> {
    let (mut stdout, text) = (io::stdout().lock(), if is_silent() { "" } else { text });
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::new(ErrorKind::File, format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}
