//! `ferrolve eig` and `ferrolve svd`.

use ferrolve::{Device, c64};
use ferrolve_testkit::needs;
use serde_json::{Value, json};

use crate::harness::{Folder, number};

/// Its eigenvalues are 2, 3 and 4.
const SMALL: &str = "3.5,0.5,0\n0.5,3.5,0\n0,0,2\n";

#[track_caller]
fn assert_near(found: &[f64], exact: &[f64]) {
    assert!(
        found.len() == exact.len()
            && found.iter().zip(exact).all(|(found, exact)| (found - exact).abs() < 1e-13),
        "{found:?}"
    );
}

fn values(report: &Value) -> Vec<f64> {
    report["values"].as_array().unwrap().iter().map(number).collect()
}

#[test]
fn eig_finds_all_or_some_by_either_method() {
    let folder = Folder::new();
    folder
        .put("s.csv", SMALL)
        .run("eig s.csv")
        .succeeds_quietly()
        .prints("tridiagonal")
        .prints("3, from index 0");
    for (options, first, exact) in [
        ("", 0, &[2.0, 3.0, 4.0][..]),
        ("--index 1:3", 1, &[3.0, 4.0]),
        ("--index :1", 0, &[2.0]),
        ("--range -1:3.5", 0, &[2.0, 3.0]),
        ("--range 2.5:", 1, &[3.0, 4.0]),
        ("--method Jacobi --index 2:", 2, &[4.0]),
    ] {
        let report = folder
            .run(&format!("eig s.csv -o w.npy --vectors v.npy --json {options}"))
            .succeeds_quietly()
            .json();
        assert!(report["first"] == first && number(&report["backward_error"]) < 1e-14, "{report}");
        assert_near(&values(&report), exact);
        assert_near(&folder.values("w.npy"), exact);
        assert!(folder.source("w.npy").is_vector() && folder.source("v.npy").cols() == exact.len());
    }
    assert_near(&folder.values("v.npy").iter().map(|v| v * v).collect::<Vec<_>>(), &[0.5, 0.5, 0.0]);
    assert_eq!(
        folder.run("eig s.csv --range 8:9 --vectors v.npy --json").succeeds_quietly().json()["values"],
        json!([])
    );
}

#[test]
fn eig_takes_a_second_matrix_a_triangle_or_a_batch() {
    let folder = Folder::new();
    folder
        .put("twice.csv", "2,0\n0,2\n")
        .put("lower.csv", "2,99\n1,2\n")
        .put("items.csv", "2,1\n1,2\n5,0\n0,4\n");
    assert_near(
        &values(&folder.run("eig lower.csv twice.csv --triangle lower --json").succeeds_quietly().json()),
        &[0.5, 1.5],
    );
    let report =
        folder.run("eig --batch items.csv -o w.csv --vectors v.csv --json").succeeds_quietly().json();
    assert!(report["count"] == 2 && report["failures"] == json!([]), "{report}");
    assert_near(&folder.values("w.csv"), &[1.0, 4.0, 3.0, 5.0]);
    assert_eq!(folder.source("v.csv").rows(), 4);
    folder
        .put("huge.csv", "1,0\n0,1\n1e308,1e308\n1e308,1e308\n")
        .run("eig --batch huge.csv")
        .exits(1)
        .says("1 of 2 items failed");
}

#[test]
fn eig_says_what_is_wrong() {
    let folder = Folder::new();
    folder
        .put("u.csv", "1,2\n3,4\n")
        .put("wide.csv", "1,2,3\n4,5,6\n")
        .put("s.csv", SMALL)
        .put("i.csv", "1,2\n2,1\n");
    let report = folder.run("eig u.csv -o w.csv --json").exits(2).says("not symmetric").says("`svd`").json();
    assert_eq!(report["error_kind"], "not_hermitian");
    folder.run("eig s.csv -o w.csv --vectors ./w.csv").exits(2).says("two results");
    folder.run("eig wide.csv").exits(2).says("must be square");
    folder.run("eig s.csv a.csv").exits(2).says("but A is 3 x 3");
    folder.run("eig a.csv i.csv").exits(1).says("B: the matrix is not positive definite");
    folder.run("eig s.csv --index 1:4").exits(2).says("within 0:3");
    folder.run("eig s.csv --index 1").exits(2).says("colon");
    folder.run("eig s.csv --range 3:1").exits(2).says("no interval");
    folder.run("eig s.csv --tol 1e-3").exits(2).says("--method jacobi");
    let report =
        folder.run("eig gallery:matern:30 --method jacobi --max-sweeps 1 -o w.csv --json").exits(1).json();
    assert!(report["error_kind"] == "not_converged" && !folder.path("w.csv").exists(), "{report}");
}

#[test]
fn svd_writes_factors_whose_product_is_the_matrix() {
    let (folder, entry) =
        (Folder::new(), |i: usize, j: usize| c64::new((i + 2 * j) as f64, (i * j) as f64 - 1.0));
    folder.put_matrix("c.npy", &ferrolve::Matrix::from_fn(2, 3, entry).unwrap());
    for (options, rows) in [("", 2), ("--full", 3)] {
        folder
            .run(&format!("svd c.npy -o s.csv --u u.npy --vt vt.mtx {options}"))
            .succeeds_quietly()
            .prints("backward error");
        let (u, s, vt) =
            (folder.matrix::<c64>("u.npy"), folder.values("s.csv"), folder.matrix::<c64>("vt.mtx"));
        let product = |i, j| (0..2).map(|k| u.get(i, k).unwrap() * s[k] * vt.get(k, j).unwrap()).sum::<c64>();
        assert!(
            vt.rows() == rows
                && (0..6).all(|at| (product(at % 2, at / 2) - entry(at % 2, at / 2)).norm() < 1e-13)
        );
    }
    assert_near(
        &values(
            &folder
                .put("r.csv", "3,0\n4,0\n0,2\n")
                .run("svd r.csv --full --json")
                .exits(0)
                .says("--full")
                .json(),
        ),
        &[5.0, 2.0],
    );
}

#[test]
fn a_gpu_finds_the_same_spectra() {
    let Some(_) = needs::present("gpu", Device::cuda(0)) else { return };
    let folder = Folder::new();
    folder.put("s.csv", SMALL);
    for (args, exact) in [
        ("eig s.csv --vectors v.npy", [2.0, 3.0, 4.0]),
        ("eig s.csv --method jacobi", [2.0, 3.0, 4.0]),
        ("eig s.csv s.csv", [1.0; 3]),
        ("eig s.csv --batch", [2.0, 3.0, 4.0]),
        ("svd s.csv --u u.npy", [4.0, 3.0, 2.0]),
    ] {
        let report = folder.run(&format!("{args} -o w.npy --device cuda --json")).succeeds_quietly().json();
        assert_eq!(report["device"], "cuda:0");
        assert_near(&folder.values("w.npy"), &exact);
    }
}

#[test]
fn any_spectrum_is_plotted_and_its_name_stays_text() {
    let folder = Folder::new();
    folder
        .put("<b>.csv", SMALL)
        .put("zero.csv", "0,0\n0,0\n")
        .put("ends.csv", "-1.7e308,0,0\n0,1e-310,0\n0,0,1.7e308\n");
    for (args, points) in [
        ("eig <b>.csv", 6),
        ("svd zero.csv", 2),
        ("eig a.csv --range 99:", 0),
        ("eig ends.csv --index 2:", 2),
    ] {
        folder.run(&format!("{args} --plot p.svg")).succeeds_quietly();
        let svg = String::from_utf8(folder.bytes("p.svg")).unwrap();
        assert!(svg.matches("<circle").count() == points && !svg.contains("<b>"), "{args}: {svg}");
    }
    folder.run("svd a.csv --plot p.png").exits(2).says(".svg");
}
