//! `--batch`: shapes in and out, and the account of each item.

use ferrolve::io::{self, Source};
use ferrolve::{Device, MatrixRef, Order};
use ferrolve_testkit::needs;
use serde_json::json;

use crate::harness::{Folder, number};

/// Three items, whose solutions for `SIDES` are (1, 2), (3, 4) and (5, 6).
const ITEMS: [f64; 12] = [4.0, 2.0, 2.0, 10.0, 1.0, 0.0, 0.0, 4.0, 1.0, 1.0, 1.0, 2.0];
const SIDES: [f64; 6] = [8.0, 22.0, 3.0, 16.0, 11.0, 17.0];

fn put(folder: &Folder, name: &str, values: &[f64], shape: [usize; 3]) {
    let stacked = MatrixRef::from_slice(values, shape[0] * shape[1], shape[2], Order::RowMajor).unwrap();
    io::write_batch(folder.path(name), stacked, shape).unwrap();
}

fn with_items() -> Folder {
    let folder = Folder::new();
    put(&folder, "a.npy", &ITEMS, [3, 2, 2]);
    folder
}

fn holds(bytes: &[u8], part: &[u8]) -> bool {
    bytes.windows(part.len()).any(|window| window == part)
}

#[test]
fn solutions_take_the_shape_of_the_right_hand_sides() {
    let folder = with_items();
    put(&folder, "items.npy", SIDES.map(|b| [b, -b]).as_flattened(), [3, 2, 2]);
    folder
        .run("solve --batch a.npy items.npy -o x.npy")
        .succeeds_quietly()
        .prints("a batch of 3, each 2 x 2");
    let x = Source::open_batch(folder.path("x.npy")).unwrap();
    assert_eq!(x.batch_shape(), Some([3, 2, 2]));
    assert_eq!(x.dense::<f64>().unwrap().to_vec().unwrap()[4..8], [5.0, 6.0, -1.0, -2.0]);

    folder.put("rows.csv", "8,22\n3,16\n11,17\n").run("convert rows.csv rows.mtx").succeeds_quietly();
    for rows in ["rows.csv", "rows.mtx"] {
        folder.run(&format!("solve --batch a.npy {rows} -o x.csv")).succeeds_quietly();
        assert_eq!(folder.bytes("x.csv"), b"1.0,2.0\n3.0,4.0\n5.0,6.0\n");
    }
    folder
        .put_matrix("stacked.csv", &SIDES)
        .run("solve --batch a.npy stacked.csv -o x.npy")
        .succeeds_quietly();
    assert!(folder.source("x.npy").is_vector() && folder.values("x.npy") == [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);

    for dtype in ["f32", "f64", "c32", "c64"] {
        let report =
            folder.run(&format!("solve --batch a.npy --dtype {dtype} --json")).succeeds_quietly().json();
        assert!(report["count"] == 3 && report["forward_error"] == 0.0 && report["failures"] == json!([]));
    }
}

#[test]
fn factors_take_the_shape_of_the_matrices() {
    let folder = with_items();
    put(&folder, "stacked.csv", &ITEMS, [3, 2, 2]);
    for (name, shape) in [("a.npy", "(3,2,2,)"), ("stacked.csv", "(6,2,)")] {
        let report = folder
            .run(&format!("factor --batch {name} --method cholesky -o l.npz --json"))
            .succeeds_quietly()
            .json();
        assert!((number(&report["logdet"][0]) - 36f64.ln()).abs() < 1e-14 && report["logdet"][2] == 0.0);
        let l = [2.0, 0.0, 1.0, 3.0, 1.0, 0.0, 0.0, 2.0, 1.0, 0.0, 1.0, 1.0].map(f64::to_ne_bytes);
        assert!(
            holds(&folder.bytes("l.npz"), shape.as_bytes())
                && holds(&folder.bytes("l.npz"), l.as_flattened())
        );
    }
    put(&folder, "none.npy", &[], [0, 2, 2]);
    for command in ["solve", "factor --method cholesky"] {
        assert_eq!(
            folder.run(&format!("{command} --batch none.npy --json")).succeeds_quietly().json()["logdet"],
            json!([])
        );
    }
}

fn one_item_fails(device: &str) {
    let folder = Folder::new();
    folder.put("k.csv", "4,2\n2,10\n1,1\n1,1\n1,0\n0,1\n-1,0\n0,1\n");
    for command in ["factor --method cholesky", "solve -o x.csv"] {
        let run = folder.run(&format!("{command} --batch k.csv --device {device} --json")).exits(1);
        let report =
            run.says("2 of 4 items failed").says("item 1: the matrix is not positive definite").json();
        let failure =
            |item, pivot| json!({ "item": item, "pivot": pivot, "error_kind": "not_positive_definite" });
        assert_eq!(report["failures"], json!([failure(1, 2), failure(3, 1)]));
        assert!(report["logdet"][1].is_null() && report["logdet"][2] == 0.0, "{report}");
    }
    let x = folder.values("x.csv");
    assert!(x.chunks(2).all(|pair| (pair[0] - 1.0).abs() < 1e-14 && pair[1].is_nan()), "{x:?}");
}

#[test]
fn a_failed_item_is_named_and_spares_the_others() {
    one_item_fails("cpu");
}

#[test]
fn so_it_does_on_a_gpu() {
    needs::present("gpu", Device::cuda(0)).iter().for_each(|_| one_item_fails("cuda"));
}

#[test]
fn every_item_is_checked() {
    let folder = Folder::new();
    folder.put("u.csv", "4,2\n2,10\n1,9\n0,4\n").put("nan.csv", "4,2\n2,10\n1,nan\n0,4\n");
    folder.put("ill.csv", "4,2\n2,10\n1,1\n1,1.0000000000000004\n");
    for command in ["solve --batch", "factor --batch --method cholesky"] {
        folder
            .run(&format!("{command} u.csv"))
            .exits(2)
            .says("item 1: the matrix is not symmetric")
            .says("--triangle");
        folder.run(&format!("{command} nan.csv")).exits(2).says("item 1: the matrix is not finite");
        folder
            .run(&format!("{command} nan.csv --triangle upper"))
            .exits(2)
            .says("item 1: the matrix is not finite");
        folder.run(&format!("{command} nan.csv --triangle lower")).succeeds_quietly();
        let report = folder.run(&format!("{command} ill.csv --json")).exits(0).says("ill-conditioned").json();
        assert_eq!(report["doubtful"], json!([1]));
    }
    folder.put("tiny.csv", "1\n1e-30\n").put("huge.csv", "1\n1e30\n").put("inf.csv", "1\ninf\n");
    let run = folder.run("solve --batch tiny.csv huge.csv --dtype f32 --json").exits(1);
    assert_eq!(
        run.says("item 1: the solution failed its check").json()["failures"][0]["error_kind"],
        "inaccurate"
    );
    folder.run("solve --batch tiny.csv inf.csv").exits(2).says("item 1: the right-hand side is not finite");
}

#[test]
fn shapes_that_do_not_fit_are_refused() {
    let folder = with_items();
    for args in ["solve a.npy", "solve a.csv a.npy", "factor a.npy --method cholesky", "inverse a.npy"] {
        folder.run(args).exits(2).says("(3, 2, 2)").says("--batch");
    }
    put(&folder, "oblong.npy", &ITEMS, [2, 3, 2]);
    folder.run("solve --batch oblong.npy").exits(2).says("(count, n, n)");
    for b in ["oblong.npy", "b.csv"] {
        folder.run(&format!("solve --batch a.npy {b}")).exits(2).says("must be (3, 2, k), (3, 2)");
    }
}
