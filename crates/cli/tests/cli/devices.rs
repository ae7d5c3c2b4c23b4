//! `doctor` and `--device`, with a GPU and without.

use ferrolve::Device;
use ferrolve_testkit::needs;

use crate::harness::{Folder, Run, number, text};

#[test]
fn asking_for_a_missing_gpu_is_status_2() {
    let folder = Folder::new();
    for args in ["solve a.csv", "factor a.csv --method cholesky", "convert a.csv a.npy", "doctor"] {
        let report = folder.run_without_gpu(&format!("{args} --device cuda --json")).exits(2).json();
        assert_eq!(report["error_kind"], "device_unavailable", "{args}");
    }
    folder.run_without_gpu("doctor --device cuda").exits(2).prints("driver");
}

#[test]
fn doctor_is_content_with_a_cpu() {
    let folder = Folder::new();
    folder
        .run_without_gpu("doctor")
        .succeeds_quietly()
        .prints("unavailable")
        .prints("works")
        .prints("on the CPU");

    let report = folder.run_without_gpu("doctor --threads 3 --dtype c64 --json").succeeds_quietly().json();
    let [cpu] = &report["devices"].as_array().unwrap()[..] else { panic!("{report}") };
    assert!(cpu["usable"] == true && cpu["threads"] == 3 && cpu["dtype"] == "c64", "{report}");
    assert!(number(&cpu["backward_error"]) < 1e-14 && report["driver"]["error"].is_string(), "{report}");
}

#[test]
fn doctor_says_how_to_get_nvrtc() {
    let folder = Folder::new();
    Run::of(folder.command("doctor").env("FERROLVE_NVRTC", folder.path("absent")))
        .exits(0)
        .prints("pip install");
}

#[test]
fn doctor_tries_the_cache_and_leaves_nothing() {
    let folder = Folder::new();
    for (cache, writable) in [("new/kernels", true), ("a.csv/kernels", false)] {
        let mut command = folder.command("doctor --json");
        let report =
            Run::of(command.env("FERROLVE_CACHE", cache).env("CUDA_VISIBLE_DEVICES", "")).exits(0).json();
        assert!(report["cache"]["path"] == cache && report["cache"]["writable"] == writable, "{report}");
    }
    assert_eq!(folder.names(), ["a.csv", "b.csv"]);
}

#[test]
fn doctor_proves_the_gpu() {
    let Some(_) = needs::present("gpu", Device::cuda(0)) else { return };
    let report = Folder::new().run("doctor --device cuda --json").succeeds_quietly().json();
    let gpu = &report["devices"][1];
    assert!(gpu["device"] == "cuda:0" && text(&gpu["kernels"]).contains("split FP16"), "{report}");
}

#[test]
fn the_gpu_agrees_with_the_cpu_to_the_precision_that_is_asked_for() {
    let Some(_) = needs::present("gpu", Device::cuda(0)) else { return };
    let folder = Folder::new();
    let factor = |options: &str| {
        let args = format!("factor gallery:dominant:1000 --method cholesky -o l.npz --json {options}");
        folder.run(&args).succeeds_quietly().json()
    };
    let exact = number(&factor("--device cpu")["logdet"]);
    for (dtype, precision, limit) in [("f64", "full", 1e-13), ("f32", "full", 1e-6), ("f32", "half", 1e-3)] {
        let report = factor(&format!("--device cuda --dtype {dtype} --precision {precision}"));
        assert_eq!([&report["device"], &report["precision"]], ["cuda:0", precision]);
        assert!((number(&report["logdet"]) / exact - 1.0).abs() < limit, "{report}");
    }
}
