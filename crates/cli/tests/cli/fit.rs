//! `ferrolve fit`, on tables as people save them and on NIST's reference sets.

use std::fs;

use ferrolve_testkit::needs;
use serde_json::{Value, json};

use crate::harness::{Folder, Run, number};

fn numbers(list: &Value) -> Vec<f64> {
    list.as_array().unwrap().iter().map(number).collect()
}

#[test]
fn a_table_gives_one_fit_however_it_was_saved() {
    let folder = Folder::new();
    for (text, options, remark) in [
        ("x,y\n0,1\n1,4\n2,4\n", "", ""),
        ("Survey\n\nX;Y\r\n0,0;1,0\r\n1,0;4,0\r\n\r\n2,0;4,0\r\n", "", ""),
        ("day,x,y,note\n2024-01-05,0,1,\n6 Jan,1,4,late\n,2,4,\n", "--predictors x", ""),
        (
            "day,x,y\n2024-01-05,0,1\n2024-01-06,1,4\n2024-01-07,2,4\n",
            "",
            "left out, for having no name or mostly no numbers: \"day\"",
        ),
        (",x,y\n0,0,1\n1,1,4\n2,2,4\n", "", "left out"),
        ("x,y\n0,1\n,7\n1,4\n5,NA\n2,4\n3,\n", "", "3 rows with an empty cell were dropped (lines 3, 5, 7)"),
        ("Unnamed: 0,x,y\n0,0,1\n1,1,4\n2,2,4\n", "", "left out"),
        ("x,y,note\n0,1,\n1,4,\n2,4,late; rechecked\n", "--predictors x", ""),
        ("day,x,y\n5 Jan,0,1\n6 Jan,1,4\n7 Jan,2,4\n2024-01-08,,NA\n", "--predictors x", "(line 5)"),
        ("x,y,z\n0,1,\n1,4,\n2,4,\n,,6\n", "--predictors x", "(line 5)"),
        ("x,y,w\n0,1,1\n1,4,1\n2,4,1\n9,9,0\n", "--weights w", ""),
    ] {
        let run = folder
            .put("t.csv", text)
            .run(&format!("fit t.csv --response y --json {options}"))
            .exits(0)
            .says(remark);
        let report = run.json();
        assert!(run.stderr.is_empty() == remark.is_empty(), "{run:?}");
        assert_eq!(
            (&report["coefficients"], &report["r_squared"]),
            (&json!([1.5, 1.5]), &json!(0.75)),
            "{text}"
        );
        assert!(
            (numbers(&report["standard_errors"])[1].powi(2) - 0.75).abs() < 1e-15
                && report["observations"] == 3
        );
    }
    let run = folder
        .put("t.csv", "1 6\n2 17\n3 35\n0 1\n")
        .run("fit t.csv --response 2 --degree 2")
        .succeeds_quietly();
    run.prints("intercept")
        .prints("column 1^2")
        .prints("standard error")
        .prints("R²")
        .prints("on 1 degrees of freedom");
}

#[test]
fn what_is_wrong_with_a_table_is_named() {
    let folder = Folder::new();
    for (text, options, words) in [
        ("x,y\n0,1\n1,high\n2,4\n", "", "column \"y\": line 3"),
        ("x,y\n0,1\n1O,2\n2,4\n", "", "column \"x\": line 3"),
        ("x,y\n0,1\ninf,2\n2,4\n", "", "column \"x\": line 3: the value is not finite"),
        ("x,z,y\nn.d.,n.d.,3\n0,1,1\n1,0,4\n2,2,4\n", "", "column \"x\": line 2"),
        ("x,z\n0,1\n", "", "the names are \"x\", \"z\""),
        ("x,y\n0,1\n", "", "2 coefficients need as many observations"),
        ("x,y\n0,1\n", "--predictors y", "both the response and a predictor"),
        ("x,y,z\n0,1,2\n", "--degree 2", "choose among x, z"),
        ("x,y,w\n0,1,-2\n", "--weights w", "line 2: a weight cannot be negative"),
        ("site,y\nnorth,1\n", "", "no other column has numbers"),
    ] {
        folder.put("t.csv", text).run(&format!("fit t.csv --response y {options}")).exits(2).says(words);
    }
}

/// The fewest correct digits, counted from the point where the certified value is zero.
fn digits(found: &[f64], certified: impl Iterator<Item = f64>) -> f64 {
    let errors = found
        .iter()
        .zip(certified)
        .map(|(found, exact)| (found - exact).abs() / if exact == 0.0 { 1.0 } else { exact.abs() });
    errors.map(|error| -error.log10()).fold(15.0, f64::min)
}

/// With `--nocapture` it prints the table of the manual.
#[test]
fn nists_certified_values_are_met_to_twelve_digits() {
    let Some(data) = needs::data() else { return };
    let sets = [
        ("Norris", ""),
        ("Pontius", "--degree 2"),
        ("NoInt1", "--no-intercept"),
        ("NoInt2", "--no-intercept"),
        ("Filip", "--degree 10"),
        ("Longley", ""),
    ];
    let wamplers =
        ["Wampler1", "Wampler2", "Wampler3", "Wampler4", "Wampler5"].map(|name| (name, "--degree 5"));
    for (name, options) in sets.into_iter().chain(wamplers) {
        let path = data.join(format!("strd/{name}.dat")).canonicalize().unwrap();
        let run = Run::of(Folder::new().command(&format!("fit --response y --json {options}")).arg(&path));
        let (report, text) = (run.succeeds_quietly().json(), fs::read_to_string(path).unwrap());
        // The certified values are the numbers on the lines that start with these words.
        let certified = |start: &str, place: usize| {
            let lines = text.lines().filter_map(|line| line.trim().strip_prefix(start));
            lines.filter_map(|rest| rest.split_whitespace().nth(place)?.parse().ok()).collect::<Vec<f64>>()
        };
        let found = [
            (numbers(&report["coefficients"]), certified("B", 1)),
            (numbers(&report["standard_errors"]), certified("B", 2)),
            (vec![number(&report["residual_deviation"])], certified("Standard Deviation", 0)),
            (vec![number(&report["r_squared"])], certified("R-Squared", 0)),
        ]
        .map(|(found, certified)| {
            assert_eq!(found.len(), certified.len(), "{name}");
            digits(&found, certified.into_iter())
        });
        println!("| {name} | {} |", found.map(|digits| format!("{digits:.1}")).join(" | "));
        assert!(found.iter().all(|&digits| digits >= 12.0), "{name}: {found:?}");
    }
}
