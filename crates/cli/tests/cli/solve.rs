//! `solve`: its answers, their shapes and types, and its reports.

use ferrolve::io::Source;
use ferrolve::{Dtype, MatrixRef, Order, c32, c64};
use serde_json::json;

use crate::harness::{Folder, number, text};

#[test]
fn the_report_is_followed_by_a_small_solution() {
    let run = Folder::new().run("solve a.csv b.csv").succeeds_quietly().prints("a.csv, 2 x 2, f64");
    for label in
        ["device", "method", "kernels", "precision", "fallback", "condition", "backward error", "time"]
    {
        assert!(run.stdout.lines().any(|line| line.starts_with(label)), "no {label} in {run:#?}");
    }
    assert!(run.stdout.ends_with("\n\nsolution\n  1.0\n  2.0\n"), "{run:#?}");
}

#[test]
fn a_long_or_wide_solution_is_abbreviated() {
    let run =
        Folder::new().run("solve gallery:matern:100 gallery:matern:100").succeeds_quietly().prints("-o FILE");
    let rows: Vec<_> = run.stdout.lines().skip_while(|line| !line.starts_with("solution")).skip(1).collect();
    assert!(
        rows.len() == 7 && rows.iter().all(|row| row.split_whitespace().nth(3) == Some("...")),
        "{run:#?}"
    );
}

#[test]
fn json_describes_the_solve() {
    let report = Folder::new().run("solve a.csv b.csv -o x.npy --json").succeeds_quietly().json();
    let expected = json!({
        "matrix": "a.csv", "rows": 2, "cols": 2, "dtype": "f64", "right_hand_sides": 1, "device": "cpu",
        "method": "cholesky", "precision": "full", "fallback": null, "backward_error": 0.0,
        "forward_error": null, "output": "x.npy", "warnings": [], "notes": [],
    });
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(report.get(key), Some(value), "{key}");
    }
    assert!((1.0..2.0).contains(&number(&report["condition"])));
    let [read, solve, write, total] =
        ["read", "solve", "write", "total"].map(|key| number(&report["seconds"][key]));
    assert!(read + solve + write <= total);
}

#[test]
fn without_b_the_solution_is_all_ones_in_every_type_and_storage_order() {
    let folder = Folder::new();
    // Complex, so that summing columns for rows would show. It spans several bands of the row sums.
    let a = Source::open("gallery:dominant:600").unwrap().dense::<c64>().unwrap().to_vec().unwrap();
    folder.put_matrix("rows.npy", MatrixRef::from_slice(&a, 600, 600, Order::RowMajor).unwrap());
    let cases = ["f32", "f64", "c32", "c64"].map(|dtype| ("gallery:dominant:600", dtype));
    for (a, dtype) in cases.into_iter().chain([("rows.npy", "c64")]) {
        let report =
            folder.run(&format!("solve {a} --dtype {dtype} -o x.npy --json")).succeeds_quietly().json();
        let x = folder.source("x.npy");
        assert!(x.is_vector() && x.dtype().to_string() == dtype);
        let limit = 300.0 * x.dtype().epsilon();
        let error =
            x.dense::<c64>().unwrap().to_vec().unwrap().iter().map(|x| (x - 1.0).norm()).fold(0.0, f64::max);
        assert!(error < limit && number(&report["backward_error"]) < limit, "{report}");
        assert!((number(&report["forward_error"]) - error).abs() <= 1e-9 * error, "{report}");
    }
}

#[test]
fn one_triangle_stands_for_the_matrix() {
    let (folder, n) = (Folder::new(), 70);
    let a = Source::open("gallery:dominant:70").unwrap().dense::<c64>().unwrap();
    folder.put_matrix("whole.npy", &a);
    let logdet = |args: &str| {
        number(
            &folder.run(&format!("factor {args} --method cholesky --json")).succeeds_quietly().json()["logdet"],
        )
    };
    let a = a.to_vec().unwrap();
    for (triangle, order) in
        ["lower", "upper"].into_iter().flat_map(|name| [(name, Order::ColumnMajor), (name, Order::RowMajor)])
    {
        let entry = |at: usize| {
            let (i, j) = if order == Order::RowMajor { (at / n, at % n) } else { (at % n, at / n) };
            if i == j || (i > j) == (triangle == "lower") { a[i + j * n] } else { f64::NAN.into() }
        };
        let half: Vec<c64> = (0..n * n).map(entry).collect();
        folder.put_matrix("half.npy", MatrixRef::from_slice(&half, n, n, order).unwrap());
        let half = format!("half.npy --triangle {triangle}");
        assert!((logdet(&half) - logdet("whole.npy")).abs() < 1e-10, "{triangle} {order:?}");
        let report = folder.run(&format!("solve {half} --json")).succeeds_quietly().json();
        assert!(number(&report["forward_error"]) < 1e-13, "{report}");
        folder.run(&format!("solve {half} whole.npy -o x.npy")).succeeds_quietly();
        assert!((folder.matrix::<c64>("x.npy").get(1, 1).unwrap() - 1.0).norm() < 1e-13);
    }
}

#[test]
fn the_extension_picks_the_output_format() {
    let folder = Folder::new();
    for (name, start) in [
        ("x.mtx", &b"%%MatrixMarket"[..]),
        ("x.mtx.gz", b"\x1f\x8b"),
        ("x.NPY", b"\x93NUMPY"),
        ("x.npz", b"PK"),
        ("x.csv", b"1"),
    ] {
        let run = folder.run(&format!("solve a.csv b.csv -o {name}")).succeeds_quietly().prints(name);
        assert!(!run.stdout.contains("solution"), "{run:#?}");
        assert!(folder.bytes(name).starts_with(start), "{name}");
        assert_eq!(folder.values(name), [1.0, 2.0], "{name}");
    }
}

#[test]
fn the_solution_has_the_form_of_the_right_hand_side() {
    let folder = Folder::new();
    folder.put("row.csv", "8,22\n").put("two.csv", "8,4\n22,2\n").put_matrix("column.npy", &[8.0, 22.0]);
    for (b, is_vector, x) in [
        ("b.csv", true, &[1.0, 2.0][..]),
        ("row.csv", true, &[1.0, 2.0]),
        ("column.npy", false, &[1.0, 2.0]),
        ("two.csv", false, &[1.0, 2.0, 1.0, 0.0]),
    ] {
        folder.run(&format!("solve a.csv {b} -o x.npy")).succeeds_quietly();
        assert_eq!((folder.source("x.npy").is_vector(), &folder.values("x.npy")[..]), (is_vector, x), "{b}");
    }
    // Beside a 1 x 1 matrix, a row is several right-hand sides.
    folder.put("one.csv", "4\n").run("solve one.csv row.csv").succeeds_quietly().prints("\n  2.0  5.5\n");
}

#[test]
fn the_default_type_is_the_narrowest_that_holds_both() {
    let folder = Folder::new();
    folder.put_matrix("a.npy", &[[4f32, 2.0], [2.0, 10.0]]).put_matrix("b.npy", &[8f32, 22.0]);
    folder.put_matrix("z.npy", &[c32::new(8.0, -4.0), c32::new(22.0, -2.0)]);
    for (inputs, dtype) in [
        ("a.npy", Dtype::F32),
        ("a.npy b.npy", Dtype::F32),
        ("a.npy b.csv", Dtype::F64),
        ("a.csv b.npy", Dtype::F64),
        ("a.npy z.npy", Dtype::C32),
        ("a.csv z.npy", Dtype::C64),
    ] {
        folder.run(&format!("solve {inputs} -o x.npy")).succeeds_quietly();
        assert_eq!(folder.source("x.npy").dtype(), dtype, "{inputs}");
    }
    folder.run("solve a.npy z.npy").prints("\n  1.0-1.0j\n");
    folder.run("solve a.npy z.npy --dtype f64").exits(2).says("z.npy");
}

#[test]
fn an_empty_system_is_solved() {
    let folder = Folder::new();
    folder
        .put("empty.mtx", "%%MatrixMarket matrix array real general\n0 0\n")
        .run("solve empty.mtx")
        .succeeds_quietly();
}

#[test]
fn a_sparse_matrix_stays_so_unless_dense_is_asked_for_or_needed() {
    let run = |args: &str| Folder::new().run(&format!("{args} gallery:poisson2d:5 --json"));
    assert!(run("solve").succeeds_quietly().json()["fill"].is_object());
    assert!(run("solve --dense").succeeds_quietly().json().get("fill").is_none());
    assert_eq!(run("inverse").exits(0).says("--dense").json()["notes"].as_array().map(Vec::len), Some(1));
}

#[test]
fn half_precision_on_the_cpu_is_full_and_says_so() {
    let run =
        Folder::new().run("solve a.csv --precision half --device cpu --json").exits(0).says("full precision");
    assert_eq!(run.json()["precision"], "full");
}

#[test]
fn doubts_are_warnings_on_stderr_and_in_json() {
    let folder = Folder::new();
    folder.put("close.csv", "1,0.9999999\n0.9999999,1\n").put("counted.csv", "id,b\n1,8\n2,22\n3,5\n");
    for (args, doubt) in [
        ("solve close.csv --dtype f32", "ill-conditioned"),
        ("factor close.csv --method cholesky --dtype f32", "ill-conditioned"),
        ("solve gallery:scaled:200 --dtype f32", "badly scaled"),
        ("solve gallery:matern:3 counted.csv", "counted.csv"),
    ] {
        let run = folder.run(&format!("{args} --json")).exits(0).says(doubt);
        assert_eq!(run.stderr, format!("warning: {}\n", text(&run.json()["warnings"][0])));
    }
    folder.run("solve close.csv").succeeds_quietly();
}
