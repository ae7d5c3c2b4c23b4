//! `spmv`, `inspect` and `tune`.

use std::fs;

use ferrolve::sparse::Format;
use ferrolve::{Device, c64};
use ferrolve_testkit::needs;

use crate::harness::{Folder, Run, number, text};

/// [[1, 0, 2], [0, 3, 0]], out of order and with one entry in two parts.
const WIDE: &str = "%%MatrixMarket matrix coordinate real general\n2 3 4\n2 2 3\n1 3 0.5\n1 1 1\n1 3 1.5\n";

#[test]
fn spmv_multiplies_by_the_matrix_or_its_adjoint() {
    let folder = Folder::new();
    folder.put("wide.mtx", WIDE).put("x.csv", "1,4\n2,5\n3,6\n").put("row.csv", "1,2,3\n");
    for (args, expected) in [
        ("", &[3.0, 3.0][..]),
        ("x.csv", &[7.0, 6.0, 16.0, 15.0]),
        ("row.csv --measure", &[7.0, 6.0]),
        ("b.csv --adjoint --expected-products 1", &[8.0, 66.0, 16.0]),
    ] {
        folder.run(&format!("spmv wide.mtx {args} -o y.npy")).succeeds_quietly();
        assert_eq!(folder.values("y.npy"), expected, "{args}");
    }
    folder.run("spmv wide.mtx").succeeds_quietly().prints("product\n  3.0\n  3.0\n");
    folder.put_matrix("complex.npy", &[[c64::new(0.0, 2.0)]]);
    folder.run("spmv complex.npy --adjoint").succeeds_quietly().prints("0.0-2.0j");
}

fn every_format_by_name(device: &str) {
    let folder = Folder::new();
    for format in Format::all().map(Format::name) {
        let args = format!(
            "gallery:poisson2d:3 --device {device} --format {} -o y.csv --json",
            format.to_uppercase()
        );
        let report = folder.run(&format!("spmv {args}")).succeeds_quietly().json();
        assert_eq!([&report["format"], &report["device"], &report["method"]], [format, device, "spmv"]);
        assert_eq!(folder.values("y.csv"), [2.0, 1.0, 2.0, 1.0, 0.0, 1.0, 2.0, 1.0, 2.0], "{format}");
    }
}

#[test]
fn every_format_can_be_named_on_the_cpu() {
    every_format_by_name("cpu");
}

#[test]
fn every_format_can_be_named_on_the_gpu() {
    if needs::present("gpu", Device::cuda(0)).is_some() {
        every_format_by_name("cuda:0");
    }
}

#[test]
fn bad_requests_are_status_2_and_write_nothing() {
    let folder = Folder::new();
    folder.put("wide.mtx", WIDE);
    for (args, words) in [
        ("spmv wide.mtx b.csv -o y.npy", "must have 3 rows"),
        ("spmv wide.mtx --format ell -o y.npy", "the formats are csr"),
        ("spmv wide.mtx --format dia-symmetric -o y.npy", "not exactly symmetric"),
        ("spmv gallery:powerlaw:20000 --format dia -o y.npy", "padding"),
        ("inspect wide.mtx --plot pattern.png", "end its name in .svg"),
        ("inspect wide.mtx --plot nowhere/pattern.svg", "nowhere"),
        ("tune wide.mtx missing.mtx", "missing.mtx"),
    ] {
        folder.run(args).exits(2).says(words);
    }
    assert_eq!(folder.names(), ["a.csv", "b.csv", "wide.mtx"]);
}

#[test]
fn a_product_that_is_not_finite_gets_a_warning() {
    let folder = Folder::new();
    folder.put("x.csv", "1e308\n1e308\n");
    folder.run("spmv a.csv x.csv").exits(0).says("holds a NaN or an infinity");
}

#[test]
fn inspect_lists_features_candidates_and_the_choice_of_spmv() {
    let folder = Folder::new();
    let args = "gallery:stencil:60x50:values=symmetric --device cpu";
    let report = folder.run(&format!("inspect {args} --json")).succeeds_quietly().json();
    let (features, candidates) = (&report["features"], report["candidates"].as_array().unwrap());
    assert!(
        features["diagonals"] == 5 && features["symmetric"] == true && features["distinct_rows"].is_null()
    );
    assert!(
        candidates.iter().map(|candidate| text(&candidate["format"])).eq(Format::all().map(Format::name))
    );
    let seconds = |candidate: &serde_json::Value| candidate["seconds"].as_f64().unwrap_or(f64::MAX);
    let best = candidates.iter().min_by(|left, right| seconds(left).total_cmp(&seconds(right))).unwrap();
    assert!(best["format"] == report["format"] && number(&best["bytes"]) > 0.0, "{report}");
    assert_eq!(folder.run(&format!("spmv {args} --json")).json()["format"], report["format"]);
    let marked = format!("* {}", text(&report["format"]));
    folder.run(&format!("inspect {args}")).prints(&marked).prints("refused: its rows repeat too little");
}

#[test]
fn a_plot_keeps_the_name_as_text_and_stays_small() {
    let folder = Folder::new();
    folder
        .put("<b>&\u{1}.mtx", WIDE)
        .put("empty.mtx", "%%MatrixMarket matrix coordinate real general\n0 0 0\n");
    let plot = |matrix: &str| {
        folder.run(&format!("inspect {matrix} --plot out.svg")).succeeds_quietly();
        String::from_utf8(folder.bytes("out.svg")).unwrap()
    };
    let svg = plot("<b>&\u{1}.mtx");
    assert!(
        svg.contains("&lt;b&gt;&amp;\u{fffd}.mtx: 2 x 3, 3 entries") && svg.contains("each diagonal"),
        "{svg}"
    );
    assert!(plot("empty.mtx").contains("0 entries"));
    assert!(plot("gallery:powerlaw:100000").len() < 5 << 20);
}

fn tuning_is_suggested_stored_and_used(device: &str) {
    let folder = Folder::new();
    let run = |args: &str| folder.run(&format!("{args} --device {device}"));
    run("doctor").prints("`ferrolve tune`");
    let matrix = "gallery:stencil:40x40";
    let tuned = run(&format!("tune {matrix} --json")).succeeds_quietly().json();
    assert_eq!(text(&tuned["output"]), folder.path("profile.json").to_str().unwrap());

    run("tune").succeeds_quietly();
    let profile: serde_json::Value = serde_json::from_slice(&folder.bytes("profile.json")).unwrap();
    let kernels = &profile["devices"][text(&tuned["devices"][0]["hardware"])]["sparse"]["kernels"];
    for size in ["small", "cached", "large"] {
        assert!(kernels.as_array().unwrap().iter().any(|entry| entry["size"] == size), "{profile}");
    }
    let used = run(&format!("spmv {matrix} --json")).succeeds_quietly().json();
    assert!(
        used["format"] == tuned["matrices"][0]["format"] && text(&used["reason"]).contains("tuned"),
        "{used}"
    );
    run("doctor").prints(&format!("{device} is tuned"));
}

#[test]
fn tuning_the_cpu() {
    tuning_is_suggested_stored_and_used("cpu");
}

#[test]
fn tuning_the_gpu() {
    if needs::present("gpu", Device::cuda(0)).is_some() {
        tuning_is_suggested_stored_and_used("cuda:0");
    }
}

#[test]
fn a_damaged_profile_gives_a_warning_until_it_is_tuned_again() {
    let folder = Folder::new();
    folder.put("profile.json", "{\"ferrolve_profile\": 1, \"dev");
    for command in ["spmv a.csv", "inspect a.csv", "doctor"] {
        folder.run(command).exits(0).says("is damaged");
    }
    folder.run("tune a.csv").succeeds_quietly();
    folder.run("spmv a.csv").succeeds_quietly();
}

#[test]
fn tune_needs_a_file_that_is_its_own() {
    let folder = Folder::new();
    let tune = |profile: &str| Run::of(folder.command("tune").env("FERROLVE_PROFILE", profile)).exits(2);
    tune("").says("no place for a profile");
    tune("a.csv").says("is not a Ferrolve profile");
    assert_eq!(fs::read_to_string(folder.path("a.csv")).unwrap(), "4,2\n2,10\n");
}
