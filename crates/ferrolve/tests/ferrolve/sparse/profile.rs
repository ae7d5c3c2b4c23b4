//! Tuning, and profiles that are old, damaged or someone else's.

use std::fs;
use std::path::Path;

use ferrolve::sparse::Reason;
use ferrolve::tuning::{Profile, Tuner};
use ferrolve::{Device, ErrorKind, Operator, OperatorOptions};
use ferrolve_testkit::{Cases, ensure};
use serde_json::Value;

use super::support::{gallery, multiplies_as};
use crate::api::support::{Devices, refused};

on_devices!(Devices; cpu, gpu; [a_tuned_matrix_is_remembered]);

/// As version 1 was written. It must open in every later release, so it is never edited.
const VERSION_1: &str = include_str!("profile-v1.json");
const REMEMBERED: &str = "poisson2d:30";

/// The CPU's operator under a profile with this text, in which `HARDWARE` stands for this machine.
fn operator(path: &Path, text: &str, spec: &str) -> Operator<f64> {
    let (device, a) = (Device::cpu(), gallery(spec));
    fs::write(path, text.replace("HARDWARE", &Profile::empty().status(&device).hardware)).unwrap();
    let op =
        Operator::with_options(&device, &a, &OperatorOptions::new().profile(Profile::open(path))).unwrap();
    multiplies_as(&op, a.triplets()).unwrap();
    op
}

fn a_tuned_matrix_is_remembered(device: &Device, cases: &mut Cases) {
    cases.check("a stencil", || {
        let (folder, a) = (tempfile::tempdir()?, gallery::<f64>("stencil:50x40:values=symmetric"));
        let mut tuner = Tuner::at(folder.path().join("new/profile.json"))?;
        let found = tuner.tune_matrix(device, "grid", &a)?;
        let profile = tuner.save()?;
        ensure!(profile.status(device).is_tuned && found.seconds > 0.0, "{found:?}");
        let options = OperatorOptions::new().profile(profile);
        let op = Operator::with_options(device, &a, &options)?;
        ensure!((op.format(), op.report().reason) == (found.format, Reason::Remembered), "{:?}", op.report());
        let other = Operator::with_options(device, &gallery::<f64>("stencil:50x40"), &options)?;
        ensure!(other.report().reason != Reason::Remembered, "another matrix was taken for it");
        multiplies_as(&op, a.triplets())
    });
}

#[test]
fn version_1_opens_whole() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("profile.json");
    let op = operator(&path, VERSION_1, REMEMBERED);
    assert_eq!((op.format().name(), op.report().reason), ("hdia", Reason::Remembered));
    // Its corrections make every kind of storage but one hopeless for a small matrix.
    let op = operator(&path, VERSION_1, "poisson2d:31");
    assert!(op.format().name() == "csr-balanced" && op.report().warnings.is_empty(), "{:?}", op.report());
}

#[test]
fn a_profile_of_no_use_gives_a_warning_and_the_defaults() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("profile.json");
    let default = operator(&path, r#"{"ferrolve_profile": 1, "devices": {}}"#, REMEMBERED);
    assert_eq!(default.report().warnings, [""; 0]);
    for (text, words) in [
        (VERSION_1[..VERSION_1.len() / 2].into(), "is damaged"),
        (String::new(), "is damaged"),
        (VERSION_1.replace("1000.0", "-1"), "is damaged"),
        (VERSION_1.replace("\"variant\": 1", "\"variant\": \"one\""), "is damaged"),
        ("[1, 2]".into(), "is not a Ferrolve profile"),
        (VERSION_1.replace("\"ferrolve_profile\": 1", "\"ferrolve_profile\": 99"), "has version 99"),
        (VERSION_1.replace("HARDWARE", "Another CPU"), "other hardware"),
    ] {
        let op = operator(&path, &text, REMEMBERED);
        assert!(
            matches!(&op.report().warnings[..], [warning] if warning.contains(words)),
            "{:?}",
            op.report()
        );
        assert_eq!((op.format(), op.report().reason), (default.format(), default.report().reason));
    }
}

#[test]
fn a_byte_order_mark_or_a_profile_of_the_gpu_alone_is_no_fault() {
    let folder = tempfile::tempdir().unwrap();
    let of_gpu = r#"{"ferrolve_profile": 1, "devices": {"Some card": {"gpu": true}}}"#;
    for text in [&format!("\u{feff}{VERSION_1}"), of_gpu] {
        assert_eq!(
            operator(&folder.path().join("profile.json"), text, REMEMBERED).report().warnings,
            [""; 0]
        );
    }
}

#[test]
fn names_and_variants_that_are_not_known_are_passed_over() {
    let folder = tempfile::tempdir().unwrap();
    let text = VERSION_1.replace("hdia", "future").replace("\"variant\": 1", "\"variant\": 77");
    assert_ne!(
        operator(&folder.path().join("profile.json"), &text, REMEMBERED).report().reason,
        Reason::Remembered
    );
}

#[test]
fn tuning_keeps_what_it_does_not_know_and_spares_other_files() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("profile.json");
    let tune = |text: &str| {
        fs::write(&path, text).unwrap();
        let mut tuner = Tuner::at(&path)?;
        tuner.tune_matrix(&Device::cpu(), "grid", &gallery::<f32>("poisson2d:5"))?;
        tuner.save().map(|profile| assert!(profile.status(&Device::cpu()).is_tuned))
    };
    let old = VERSION_1.replace("\"sparse\"", "\"later\": [1], \"sparse\"");
    tune(&old).unwrap();
    let [old, new] = [old, fs::read_to_string(&path).unwrap()].map(|text| text.parse::<Value>().unwrap());
    assert_eq!(new["devices"]["HARDWARE"], old["devices"]["HARDWARE"]);

    let damaged = "{\"ferrolve_profile\": 1, \"devi";
    tune(damaged).unwrap();
    assert_eq!(fs::read_to_string(folder.path().join("profile.json.damaged")).unwrap(), damaged);
    for text in [r#"{"name": "mine"}"#, r#"{"ferrolve_profile": 99}"#, "my notes"] {
        refused(tune(text), ErrorKind::File, "name another file").unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), text);
    }
}
