//! Refinement, jitter, schedules and the GPU's budget.

use ferrolve::{Device, Schedule};
use ferrolve_testkit::needs;

use crate::harness::{Folder, number};

const COMMANDS: [&str; 3] = ["solve", "factor --method cholesky", "inverse"];

#[test]
fn refinement_is_reported() {
    let folder = Folder::new();
    let solve = |options: &str| folder.run(&format!("solve gallery:matern:200 {options}")).succeeds_quietly();
    let report = solve("--refine ALWAYS --json").json();
    assert!(report["refinement"]["factor"] == "single" && number(&report["refinement"]["steps"]) > 0.0);
    assert!(number(&report["backward_error"]) < 1e-15, "{report}");
    solve("--refine always").prints("from a single-precision factor");
    assert!(solve("--refine never --json").json()["refinement"].is_null());
}

#[test]
fn a_jitter_that_was_added_is_a_warning() {
    let folder = Folder::new();
    folder.put("s.csv", "1,1\n1,1\n").put("far.csv", "1,2\n2,1\n");
    for command in COMMANDS {
        let run = folder.run(&format!("{command} s.csv --jitter --json")).exits(0);
        assert_eq!(
            run.says("warning: the matrix is not positive definite, so 1.00e-12 was added").json()["jitter"],
            1e-12
        );
        assert_eq!(
            folder.run(&format!("{command} a.csv --jitter --json")).succeeds_quietly().json()["jitter"],
            0.0
        );
        folder.run(&format!("{command} far.csv --jitter")).exits(1).says("even with");
    }
}

#[test]
fn an_option_without_effect_gets_a_note() {
    let folder = Folder::new();
    for (command, option) in [
        ("solve --dtype f32", "--refine always"),
        ("solve --batch", "--refine always"),
        ("solve", "--gpu-memory 4GiB"),
        ("inverse", "--gpu-memory 500mb"),
        ("inverse", "--block-size 64"),
        ("factor --method cholesky", "--gpu-memory 1.5G"),
        ("factor --method cholesky", "--schedule Right-Looking"),
    ] {
        let name = option.split(' ').next().unwrap();
        let run = folder.run(&format!("{command} a.csv {option} --device cpu --json")).exits(0);
        assert!(run.says(&format!("note: {name}")).says("had no effect").json()["schedule"].is_null());
    }
}

#[test]
fn bad_values_are_refused() {
    let folder = Folder::new();
    for size in ["4", "0GB", "-1GB", "GiB", "4GiBs", "nanGB", "4é"] {
        folder.run(&format!("solve a.csv --gpu-memory={size}")).exits(2).says("such as 4GiB");
    }
    folder.run("inverse a.csv --schedule fast").exits(2).says("out-of-core");
    folder.run("inverse a.csv --block-size 0").exits(2).says("--block-size");
    folder.run("solve a.csv --batch --jitter").exits(2).says("cannot be used with");
}

#[test]
fn a_gpu_keeps_to_the_schedule_and_the_budget() {
    let Some(_) = needs::present("gpu", Device::cuda(0)) else { return };
    let factor = |options: &str| {
        let args = format!("factor gallery:matern:1000 --method cholesky --json {options}");
        Folder::new().run(&args).succeeds_quietly().json()
    };
    let expected = number(&factor("--device cpu")["logdet"]);
    let asked = Schedule::all().map(|schedule| (format!("--schedule {schedule}"), schedule));
    for (option, schedule) in asked.chain([("--gpu-memory 6MB --block-size 64".into(), Schedule::OutOfCore)])
    {
        let report = factor(&format!("--device cuda {option}"));
        assert_eq!(report["schedule"], schedule.to_string());
        assert!((number(&report["logdet"]) - expected).abs() < 1e-7, "{report}");
    }
}
