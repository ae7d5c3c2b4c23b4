//! Sparse files in `solve`, `factor`, `lstsq` and `eig --near`.

use serde_json::json;

use crate::harness::{Folder, number};

const BANNER: &str = "%%MatrixMarket matrix coordinate real general";

/// With `lower.mtx`, the lower triangle of `a.csv`; `ones.mtx`, which is singular; and `turn.mtx`, whose eigenvalues are 1 ± 2i.
fn folder() -> Folder {
    let folder = Folder::new();
    folder.put("lower.mtx", &format!("{BANNER}\n2 2 3\n1 1 4\n2 1 2\n2 2 10\n"));
    folder.put("ones.mtx", &format!("{BANNER}\n2 2 4\n1 1 1\n1 2 1\n2 1 1\n2 2 1\n"));
    folder.put("turn.mtx", &format!("{BANNER}\n2 2 4\n1 1 1\n1 2 -2\n2 1 2\n2 2 1\n"));
    folder
}

#[test]
fn matrices_too_large_to_be_dense_are_solved() {
    for (matrix, method, ordering) in
        [("poisson2d:400", "cholesky", "nested-dissection"), ("circuit:150000", "lu", "amd")]
    {
        let report = Folder::new()
            .run(&format!("solve gallery:{matrix} --device cpu --json"))
            .succeeds_quietly()
            .json();
        assert!(report["method"] == method && report["ordering"] == ordering, "{report}");
        assert!(
            number(&report["componentwise_error"]) < 1e-14 && number(&report["forward_error"]) < 1e-6,
            "{report}"
        );
        assert!(number(&report["fill"]["bytes"]) < 3e8 && number(&report["condition"]) > 1.0, "{report}");
    }
}

#[test]
fn a_lone_triangle_is_mirrored_only_for_cholesky_or_on_request() {
    let folder = folder();
    for (options, x) in
        [("", [2.0, 1.8]), ("--triangle lower", [1.0, 2.0]), ("--method cholesky", [1.0, 2.0])]
    {
        let run = folder.run(&format!("solve lower.mtx b.csv -o x.csv {options}")).exits(0);
        assert_eq!(
            (folder.values("x.csv"), run.stderr.contains("mirrored")),
            (x.into(), options.contains("cholesky"))
        );
    }
    assert_eq!(folder.run("solve lower.mtx --method cholesky --json").json()["forward_error"], 0.0);
}

#[test]
fn factors_are_analyzed_and_written() {
    let folder = folder();
    for (method, entries) in [
        ("cholesky", &["L_indptr", "perm"][..]),
        ("lu", &["L_data", "U_indices", "col_perm"]),
        ("qr", &["R_shape"]),
    ] {
        let factor = |options: &str| {
            folder
                .run(&format!("factor gallery:poisson2d:12 --method {method} --json {options}"))
                .succeeds_quietly()
                .json()
        };
        let (analysis, sparse, dense) =
            (factor("--ordering RCM --analyze"), factor("--ordering rcm -o f.npz"), factor("--dense"));
        assert!(
            analysis["ordering"] == "rcm" && analysis["fill"]["entries"] == sparse["fill"]["entries"],
            "{analysis} {sparse}"
        );
        assert!(
            (number(&sparse["logdet"]) - number(&dense["logdet"])).abs() < 1e-10
                && dense.get("fill").is_none()
        );
        let archive = String::from_utf8_lossy(&folder.bytes("f.npz")).into_owned();
        assert!(entries.iter().all(|entry| archive.contains(&format!("{entry}.npy"))), "{method}");
    }
}

#[test]
fn a_singular_matrix_is_refused_and_has_a_shortest_solution() {
    let folder = folder();
    for command in ["solve ones.mtx", "factor ones.mtx --method lu"] {
        assert_eq!(folder.run(&format!("{command} --json")).exits(1).says("singular").json()["pivot"], 2);
    }
    let report = folder.run("lstsq ones.mtx b.csv -o x.csv --json").exits(0).says("rank is 1").json();
    assert!(report["rank"] == 1 && report["fill"].is_object(), "{report}");
    assert!(folder.values("x.csv").iter().all(|x| (x - 7.5).abs() < 1e-13));
}

#[test]
fn options_for_the_other_kind_of_matrix_are_refused_or_noted() {
    let folder = folder();
    for command in
        ["solve turn.mtx --jitter", "factor ones.mtx --method ldl", "lstsq turn.mtx b.csv --normal-equations"]
    {
        folder.run(command).exits(2).says("add --dense");
    }
    folder
        .run("solve turn.mtx --precision half --refine always")
        .exits(0)
        .says("--precision half had no")
        .says("--refine had no");
    folder.run("solve a.csv --ordering amd").exits(0).says("--ordering had no effect");
}

#[test]
fn eig_near_finds_one_pair_of_any_square_matrix() {
    let folder = folder();
    let report = folder.run("eig a.csv --near -1 -o w.csv --vectors v.npy --json").succeeds_quietly().json();
    let (value, vector) = (folder.values("w.csv")[0], folder.values("v.npy"));
    assert!((value - (7.0 - 13f64.sqrt())).abs() < 1e-14 && report["values"] == json!([value]), "{report}");
    assert!((4.0 * vector[0] + 2.0 * vector[1] - value * vector[0]).abs() < 1e-14);

    folder.run("eig turn.mtx --near 1").exits(2).says("complex pair");
    let report = folder.run("eig turn.mtx --near 1-1.5j --json").succeeds_quietly().json();
    assert!(report["dtype"] == "c64" && (number(&report["values"][0][1]) + 2.0).abs() < 1e-14, "{report}");
    folder.run("eig gallery:poisson2d:30 --near 50 --max-iterations 3").exits(1).says("did not converge");
    folder.run("eig a.csv --near nan").exits(2).says("finite");
    folder.run("eig a.csv --near 1 --index 0:1").exits(2);
}
