//! The public test matrices, against their manifest.

use std::fs;

use ferrolve_core::{ErrorKind, c64};
use ferrolve_io::Source;
use ferrolve_testkit::needs;

use crate::{assert_fails, rows};

#[test]
fn every_file_matches_the_manifest() {
    let Some(data) = needs::data() else { return };
    let mut checked = 0;
    for line in fs::read_to_string(data.join("MANIFEST.tsv")).unwrap().lines() {
        let fields: Vec<&str> = line.split('\t').collect();
        let name = fields[0];
        if !name.contains(".mtx") {
            continue;
        }
        let matrix = Source::open(data.join(name)).and_then(Source::sparse::<c64>);
        checked += 1;
        if name.starts_with("mmformat/invalid") {
            assert_fails(matrix, ErrorKind::File, &format!("{name}: line "));
            continue;
        }
        let matrix = matrix.unwrap();
        let found = [matrix.rows(), matrix.cols(), matrix.nnz()].map(|count| count.to_string());
        // The manifest has no sizes for vectors, and counts the small files' duplicates and zeros its own way.
        let compared = if !name.starts_with("mmformat") { 3 } else { 2 * usize::from(!fields[1].is_empty()) };
        assert_eq!(found[..compared], fields[1..=compared], "{name}");
    }
    assert!(checked > 150, "only {checked} files");
}

#[test]
fn a_stored_triangle_equals_its_general_twin() {
    let Some(data) = needs::data() else { return };
    let read = |name: &str| {
        let source = Source::open(data.join(format!("mmformat/valid/fmm_{name}.mtx"))).unwrap();
        rows(&source.dense::<c64>().unwrap())
    };
    let arrays = ["hermitian", "symmetric", "skew-symmetric"].map(|kind| format!("array_{kind}"));
    let lists = ["hermitian", "symmetric", "skew_symmetric", "pattern_symmetric"];
    for name in arrays.into_iter().chain(lists.map(|kind| format!("coordinate_{kind}_row"))) {
        assert_eq!(read(&name), read(&format!("{name}_general")), "{name}");
    }
}

#[test]
fn a_published_table_with_dates_and_a_name_missing_is_read() {
    let Some(data) = needs::data() else { return };
    let source = Source::open(data.join("tables/co2-mm-mlo.csv")).unwrap();

    assert!(source.warnings().concat().contains("line 1: there are 6 names for 7 columns"));
    assert_eq!(rows(&source.dense::<f64>().unwrap())[0], [1958.2027, 315.71, 314.44, -1.0, -9.99, -0.99]);
}
