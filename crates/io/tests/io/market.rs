//! Matrix Market files, odd and broken.

use std::io::Write;

use ferrolve_core::ErrorKind::{File, OutOfMemory};
use ferrolve_core::c64;
use ferrolve_io::Source;
use flate2::Compression;
use flate2::write::GzEncoder;

use crate::{assert_fails, on_threads, read, with_file};

fn file(kind: &str, rest: &str) -> String {
    format!("%%MatrixMarket matrix {kind}\n{rest}")
}

fn gzip(text: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text.as_ref()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn fortran_numbers_windows_lines_and_capitals_are_read() {
    let text = "\u{feff}%%MATRIXMARKET MATRIX ARRAY REAL GENERAL\r\n\r\n4 1\r\n1.5D+03\r\n\r\n +2 \r\n% c\r\n-inf\r\n.1d0";
    assert_eq!(read::<f64>("A.MTX", text).unwrap(), [[1500.0], [2.0], [f64::NEG_INFINITY], [0.1]]);
}

#[test]
fn coordinates_come_in_any_order_and_duplicates_add() {
    let text = file("coordinate integer general", "2 2 6\n2 1 1\n1 2 7\n2 1 2\n1 1 5\n2 1 3\n2 1 4\n");
    assert_eq!(read::<f32>("a.mm", text).unwrap(), [[5.0, 7.0], [10.0, 0.0]]);
}

#[test]
fn a_complex_diagonal_under_a_hermitian_banner_is_read_as_written() {
    let expected = [[c64::new(1.0, 2.0), c64::new(3.0, -4.0)], [c64::new(3.0, 4.0), c64::ZERO]];
    let listed = file("coordinate complex hermitian", "2 2 2\n1 1 1 2\n1 2 3 -4\n");
    let array = file("array complex hermitian", "2 2\n1 2\n3 4\n0 0\n");
    for text in [listed, array] {
        assert_eq!(read::<c64>("a.mtx", text).unwrap(), expected);
    }
}

#[test]
fn values_under_a_pattern_banner_are_ignored_with_a_warning() {
    let text = file("coordinate pattern general", "1 2 1\n1 2 7\n");
    assert_eq!(read::<f64>("a.mtx", &text).unwrap(), [[0.0, 1.0]]);
    assert!(with_file("a.mtx", text, |source| Ok(source.warnings()[0].contains("read as 1"))).unwrap());
}

#[test]
fn faults_are_named_with_their_line() {
    for (kind, rest, words) in [
        ("array real general", "2 1\n1\n\n1e400\n", "a.mtx: line 5: \"1e400\" is too large for f64"),
        ("array real general", "1 1\n1D400\n", "line 3: \"1D400\" is too large for f64"),
        ("array real general", "1 1\n1e39\n", "line 3: 1e39 is too large for f32"),
        ("array real general", "1 1\n1.5e+\n", "line 3: \"1.5e+\" is not a number"),
        ("array real general", "1 1\n1,5\n", "line 3: \"1,5\" is not a number"),
        ("array real general", "2 2\n1 2\n3 4\n", "line 3: \"2\" follows a complete entry"),
        ("array real general", "1 1\n1\n\n2\n", "line 5: there are more entries"),
        ("array real general", "3 1\n1\n2\n", "line 4: the file ends after 2 of the 3"),
        ("array real symmetric", "3 2\n", "line 2: the banner's symmetry needs a square"),
        ("array complex general", "1 1\n1 2\n", "line 3: 1e0+2e0i is complex"),
        ("array complex general", "1 1\n1\n2\n", "line 3: the imaginary part is missing"),
        ("coordinate real general", "2 2 1\n1 1.5 1\n", "line 3: \"1.5\" is not a column"),
        ("coordinate real general", "2 2 1\n18446744073709551617 1 1\n", "is not a row"),
        ("coordinate real general", "3 3 1000000000000000\n1 1 1\n", "line 2: the header promises"),
        ("coordinate real symmetric", "2 2 2\n2 1 1\n1 2 1\n", "both (1, 2) and (2, 1)"),
    ] {
        assert_fails(read::<f32>("a.mtx", file(kind, rest)), File, words);
        // Numbers well before the end of a file take the short cut.
        assert_fails(
            read::<f32>("a.mtx", file(kind, rest) + &" ".repeat(64)),
            File,
            words.trim_start_matches("line 4"),
        );
    }
}

#[test]
fn a_size_beyond_memory_is_refused_before_allocating() {
    let text = file("coordinate real general", "4000000000 4000000000 1\n1 1 1\n");
    assert_fails(with_file("a.mtx", text, Source::dense::<c64>), OutOfMemory, "a dense 4000000000 x");
}

#[test]
fn lines_are_counted_across_blocks_and_threads() {
    const COUNT: usize = 400_000;
    for (end, threads) in [("\n", 1), ("\r\n", 1), ("\r", 3)] {
        let body: String = (0..COUNT).map(|value| format!("{value}{end}")).collect();
        let text = |count: usize, last: &str| file("array real general", &format!("{count} 1\n{body}{last}"));
        on_threads(threads, || {
            let matrix = with_file("a.mtx.gz", gzip(text(COUNT, "")), Source::dense::<f64>).unwrap();
            assert!(matrix.as_slice().iter().copied().eq((0..COUNT).map(|value| value as f64)));
            assert_fails(read::<f64>("a.mtx", text(COUNT + 1, "x")), File, "line 400003: \"x\"");
            assert_fails(read::<f64>("a.mtx", text(300_000, "x")), File, "line 300003: there are more");
        });
    }
}

#[test]
fn damaged_and_endless_gzip_is_refused() {
    let start = gzip(file("array real general", "1 1\n1\n"));
    assert_fails(read::<f64>("a.mtx.gz", &start[..start.len() - 3]), File, "damaged or cut short");
    let mut wrong_checksum = start.clone();
    wrong_checksum[start.len() - 6] ^= 1;
    assert_fails(read::<f64>("a.mtx.gz", wrong_checksum), File, "damaged or cut short");

    let comments = gzip(format!("%{}\n", " ".repeat(1022)).repeat(1024)).repeat(80);
    assert_fails(read::<f64>("a.mtx.gz", [&start[..], &comments].concat()), File, "comments or blank");
    let banner = gzip(file("array real general", ""));
    assert_fails(read::<f64>("a.mtx.gz", [banner, comments].concat()), File, "no size line in the first");
    assert_fails(read::<f64>("a.mtx.gz", gzip("0".repeat(1 << 20))), File, "line 1: the line is longer");
}
