//! Things that a test may need and a machine may lack.
//!
//! A test without one says that it was skipped. Listing the thing in `FERROLVE_REQUIRE`
//! (comma-separated: `gpu`, `nvrtc`, `data`) turns that skip into a failure.

use std::env;
use std::fmt::Display;
use std::io::Write;
use std::path::{Path, PathBuf};

/// The thing named `need` if it was `found`; otherwise a skip, or a failure where it is required.
pub fn present<T>(need: &str, found: Result<T, impl Display>) -> Option<T> {
    let why = match found {
        Ok(thing) => return Some(thing),
        Err(why) => why,
    };
    let required = env::var("FERROLVE_REQUIRE").is_ok_and(|list| list.split(',').any(|name| name == need));
    assert!(!required, "FERROLVE_REQUIRE lists {need}, but: {why}");
    // Written to the handle itself, because the harness hides what a passing test prints.
    let test = std::thread::current().name().unwrap_or("test").to_owned();
    assert!(need != "gpu" || test.contains(need), "GPU hosts choose tests by name, and {test} lacks `gpu`");
    let _ = writeln!(std::io::stderr(), "SKIPPED {test}: needs {need}");
    None
}

/// The folder of public test matrices: `FERROLVE_DATA`, or `../shared/data` beside the checkout.
pub fn data() -> Option<PathBuf> {
    let beside = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data");
    let folder = env::var_os("FERROLVE_DATA").map_or_else(beside, PathBuf::from);
    let missing = format!("{} has no MANIFEST.tsv", folder.display());
    present("data", folder.join("MANIFEST.tsv").is_file().then_some(folder).ok_or(missing))
}
