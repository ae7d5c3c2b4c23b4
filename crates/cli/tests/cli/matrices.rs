//! Real matrices from the public collections.

use std::path::Path;

use ferrolve::Device;
use ferrolve_testkit::needs;
use serde_json::Value;

use crate::harness::{Folder, Run, number, text};

fn solve(data: &Path, name: &str, options: &str) -> Run {
    let matrix = data.join(format!("matrices/{name}.mtx.gz")).canonicalize().unwrap();
    Run::of(Folder::new().command(&format!("solve --dense --json {options}")).arg(matrix))
}

#[test]
fn matrices_beyond_f32_get_a_warning_or_a_refusal() {
    let Some(data) = needs::data() else { return };
    for name in ["plat362", "nos2", "nos7", "bcsstk25"] {
        match solve(&data, name, "--dtype f32") {
            run @ Run { status: Some(0), .. } => run.says("warning: the matrix is ill-conditioned"),
            run => run.exits(1),
        };
    }
}

#[test]
fn in_their_own_type_real_and_complex_files_are_solved_without_remark() {
    let Some(data) = needs::data() else { return };
    for (name, dtype) in [("nos7", "f64"), ("gr_30_30", "f64"), ("mhd1280b", "c64")] {
        let report = solve(&data, name, "").succeeds_quietly().json();
        assert!(report["dtype"] == dtype && number(&report["backward_error"]) < 1e-15, "{report}");
    }
}

fn dubcova1(data: &Path, options: &str) -> Value {
    let report = solve(data, "Dubcova1", &format!("--dtype f32 {options}")).succeeds_quietly().json();
    assert!(report["fallback"].is_null() && report["precision"] == "full", "{report}");
    assert!(number(&report["backward_error"]) < 1e-6 && number(&report["forward_error"]) < 1e-3, "{report}");
    report
}

#[test]
fn dubcova1_goes_to_the_gpus_tensor_cores_by_itself() {
    let Some((data, _)) = needs::data().zip(needs::present("gpu", Device::cuda(0))) else { return };
    let report = dubcova1(&data, "");
    assert!(report["device"] == "cuda:0" && text(&report["kernels"]).contains("split FP16"), "{report}");
}

#[test]
fn dubcova1_goes_to_faer_on_the_cpu() {
    let Some(data) = needs::data() else { return };
    let report = dubcova1(&data, "--device cpu");
    assert!(report["device"] == "cpu" && text(&report["kernels"]).contains("faer"), "{report}");
}
