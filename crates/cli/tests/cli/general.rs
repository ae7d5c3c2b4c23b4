//! `solve`, `factor` and `inverse` on matrices that are not positive definite, and `lstsq`.

use ferrolve::Device;
use ferrolve_testkit::needs;
use serde_json::{Value, json};

use crate::harness::{Folder, number};

fn folder() -> Folder {
    let folder = Folder::new();
    folder
        .put("general.csv", "0.0,1.0\n2.0,4.0\n")
        .put("saddle.csv", "1,2\n2,0\n")
        .put("complex.csv", "1j,2\n2,0\n");
    folder.put("tall.csv", "1,0\n1,1\n1,2\n").put("y.csv", "1\n4\n4\n");
    folder
}

#[track_caller]
fn assert_near(found: &[f64], exact: &[f64]) {
    let is_near = found.iter().zip(exact).all(|(found, exact)| (found - exact).abs() < 1e-14);
    assert!(found.len() == exact.len() && is_near, "{found:?}, not {exact:?}");
}

#[test]
fn solve_and_inverse_pick_the_method_and_name_it() {
    let folder = folder();
    for (args, method) in
        [("general.csv", "lu"), ("saddle.csv", "ldl"), ("complex.csv", "ldl"), ("a.csv --method QR", "qr")]
    {
        let report = folder.run(&format!("solve {args} --json")).succeeds_quietly().json();
        assert!(report["method"] == method && number(&report["forward_error"]) < 1e-15, "{report}");
    }
    for (args, method, inverse) in [
        ("general.csv", "lu", &[-2.0, 1.0, 0.5, 0.0][..]),
        ("saddle.csv", "ldl", &[0.0, 0.5, 0.5, -0.25]),
        ("saddle.csv --method lu --diagonal", "lu", &[0.0, -0.25]),
    ] {
        assert_eq!(
            folder.run(&format!("inverse {args} -o i.npy --json")).succeeds_quietly().json()["method"],
            method
        );
        assert_near(&folder.values("i.npy"), inverse);
    }
    let report =
        folder.put("ones.csv", "1,1\n1,1\n").run("solve ones.csv --method lu --json").exits(1).json();
    assert_eq!((&report["error_kind"], &report["pivot"]), (&json!("singular"), &json!(2)));
    folder.run("solve a.csv --method lu --batch").exits(2).says("--method cholesky");
    folder.run("factor a.csv --method lu --jitter").exits(2).says("--method cholesky");
}

#[test]
fn factor_reports_the_determinant_and_writes_each_factor() {
    let folder = folder();
    for (args, determinant, sign, inertia, entries) in [
        ("general.csv --method lu", Some(2.0), json!(-1.0), Value::Null, &["L", "U", "perm"][..]),
        (
            "saddle.csv --method ldl",
            Some(4.0),
            json!(-1.0),
            json!({"positive": 1, "negative": 1}),
            &["L", "D", "perm"],
        ),
        ("complex.csv --method ldl", Some(4.0), json!([-1.0, 0.0]), Value::Null, &["L", "D", "perm"]),
        ("general.csv --method qr", Some(2.0), json!(-1.0), Value::Null, &["Q", "R"]),
        ("tall.csv --method qr", None, Value::Null, Value::Null, &["Q", "R"]),
    ] {
        let report = folder.run(&format!("factor {args} -o f.npz --json")).succeeds_quietly().json();
        assert_near(report["logdet"].as_f64().map(f64::exp).as_slice(), determinant.as_slice());
        assert_eq!((&report["sign"], &report["inertia"]), (&sign, &inertia), "{args}");
        let archive = String::from_utf8_lossy(&folder.bytes("f.npz")).into_owned();
        assert!(entries.iter().all(|entry| archive.contains(&format!("{entry}.npy"))), "{args}");
    }
    folder.run("factor general.csv --method ldl").exits(2).says("not symmetric");
}

#[test]
fn lstsq_gives_the_solution_its_rank_and_its_errors() {
    let folder = folder();
    folder.put("w.csv", "1,0,1\n").put("c.csv", "2,0,0\n0,2,0\n0,0,2\n");
    for (options, x) in [
        ("", [1.5, 1.5]),
        ("--normal-equations", [1.5, 1.5]),
        ("--covariance c.csv", [1.5, 1.5]),
        ("--weights w.csv", [1.0, 1.5]),
    ] {
        let report =
            folder.run(&format!("lstsq tall.csv y.csv -o x.npy --json {options}")).succeeds_quietly().json();
        assert_eq!(report["rank"], 2);
        assert_near(&folder.values("x.npy"), &x);
    }
    folder.run("lstsq tall.csv y.csv --standard-errors e.csv").succeeds_quietly().prints("residual norm");
    assert_near(&folder.values("e.csv"), &[1.25f64.sqrt(), 0.75f64.sqrt()]);

    folder.put("nine.csv", "1,2,3\n4,5,6\n7,8,9\n");
    assert_eq!(folder.run("lstsq nine.csv nine.csv --json").exits(0).says("least norm").json()["rank"], 2);
    folder.run("lstsq nine.csv y.csv --normal-equations").exits(1).says("use qr");
    folder.run("lstsq tall.csv b.csv").exits(2).says("must have 3 rows");
    folder.run("lstsq tall.csv y.csv --weights b.csv").exits(2).says("vector of 3");
    folder.run("lstsq a.csv b.csv -o no.npy --standard-errors e.csv").exits(2).says("no more observations");
    folder.run("lstsq tall.csv y.csv -o no.npy --standard-errors no.npy").exits(2).says("two results");
    assert!(!folder.path("no.npy").exists());
}

#[test]
fn a_gpu_takes_every_method() {
    let Some(_) = needs::present("gpu", Device::cuda(0)) else { return };
    let folder = folder();
    for (args, method) in [
        ("solve general.csv", "lu"),
        ("solve complex.csv", "ldl"),
        ("inverse saddle.csv -o i.npy", "ldl"),
        ("factor general.csv --method qr -o f.npz", "qr"),
        ("fit tall.csv --response 2 --predictors 1 --no-intercept", "qr"),
        ("lstsq tall.csv y.csv -o x.npy", "qr"),
    ] {
        let report = folder.run(&format!("{args} --device cuda --json")).exits(0).json();
        assert!(report["method"] == method && report["device"] == "cuda:0", "{report}");
    }
    assert_near(&folder.values("i.npy"), &[0.0, 0.5, 0.5, -0.25]);
    assert_near(&folder.values("x.npy"), &[1.5, 1.5]);
}
