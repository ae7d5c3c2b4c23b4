//! The command line itself, and the streams that the command writes to.

use std::fs::File;
use std::io;

use clap::{Command, CommandFactory, Parser};
use ferrolve_cli::args::Cli;

use crate::harness::{Folder, Run, text};

#[test]
fn help_and_the_version_go_to_stdout() {
    let folder = Folder::new();
    folder.run("--version").succeeds_quietly().prints(concat!("ferrolve ", env!("CARGO_PKG_VERSION")));
    for command in ["", "solve", "factor", "inverse", "convert", "doctor"] {
        folder
            .run(&format!("{command} --help"))
            .succeeds_quietly()
            .prints("Usage: ferrolve")
            .prints("--device");
    }
    folder.run("").exits(2).says("Usage: ferrolve");
}

#[test]
fn every_command_has_examples_that_parse() {
    let folder = Folder::new();
    for command in Cli::command().get_subcommands().map(Command::get_name) {
        let (help, start) =
            (folder.run(&format!("{command} --help")).stdout, format!("  ferrolve {command}"));
        let examples: Vec<_> = help.lines().filter(|line| line.starts_with(&start)).collect();
        assert!(!examples.is_empty(), "{help}");
        for example in examples {
            Cli::try_parse_from(example.split_whitespace()).expect(example);
        }
    }
}

#[test]
fn bad_usage_is_status_2_and_still_gives_json() {
    let folder = Folder::new();
    for (args, cause) in [
        ("solve", "<A>"),
        ("dissolve a.csv", "dissolve"),
        ("solve a.csv --method guess", "cholesky"),
        ("solve a.csv --dtype f16", "f32"),
        ("solve a.csv --threads 0", "--threads"),
        ("solve a.csv --device tpu", "cuda:N"),
        ("doctor --device tpu", "cuda:N"),
        ("factor a.csv", "--method"),
    ] {
        assert_eq!(folder.run(args).exits(2).says(cause).stdout, "");
        let report = folder.run(&format!("{args} --json")).exits(2).says(cause).json();
        assert!(
            text(&report["error"]).contains(cause) && report["error_kind"] == "invalid_argument",
            "{report}"
        );
    }
}

#[test]
fn values_come_in_any_case_and_common_options_in_any_place() {
    let args = "--json --dtype F32 solve a.csv --device CPU --method Cholesky --precision FULL --threads 1";
    assert_eq!(Folder::new().run(args).succeeds_quietly().json()["dtype"], "f32");
}

#[test]
fn closed_pipes_do_not_change_the_status() {
    let folder = Folder::new();
    for (args, status) in
        [("solve gallery:poisson2d:3", 0), ("doctor --json", 0), ("--help", 0), ("solve b.csv", 2)]
    {
        let (reader, writer) = io::pipe().unwrap();
        drop(reader);
        Run::of(folder.command(args).stdout(writer.try_clone().unwrap()).stderr(writer)).exits(status);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_report_that_cannot_be_written_is_status_2() {
    let full = File::options().write(true).open("/dev/full").unwrap();
    Run::of(Folder::new().command("solve a.csv").stdout(full)).exits(2).says("standard output");
}
