//! The `ferrolve` executable.

use std::process::ExitCode;

fn main() -> ExitCode {
    ferrolve_cli::run(std::env::args_os()).into()
}
