//! The SVD, of every shape and rank.

use ferrolve_core::{Dtype, c64};
use ferrolve_dense::svd::Vectors;
use ferrolve_testkit::{Cases, DTYPES, Wide, ensure, matrices, wide};

use super::checks::{check_values, hermitian_types};
use super::subject::Subject;

on_devices!(Subject; reference, cpu, gpu; [every_type_and_shape_passes_lapacks_tests, small_values_are_not_lost_to_squaring]);

/// Corners of Hermitian matrices whose rows are moved, and matrices that are graded one way.
fn types(dtype: Dtype, rows: usize, cols: usize) -> Vec<(String, Wide)> {
    let (n, random) = (rows.max(cols), matrices::random(dtype, rows, cols, 9));
    let grade = |i: usize, count: usize| (-40.0 * i as f64 / count as f64).floor().exp2();
    let corner =
        |(name, a): (String, Wide)| (name, wide::from_fn(rows, cols, |i, j| a[((i + n / 3) % n, j)]));
    // faer's divide and conquer gets only four digits of this one.
    let gaps = |i: usize, j: usize| {
        c64::from(f64::from(i == j) * (i % 3) as f64 + f64::from(i + 1 == j) * 0.8f64.powi(i as i32))
    };
    let others = [
        ("graded rows", wide::map(&random, |i, _, a| a * grade(rows - i, rows))),
        ("graded columns", wide::map(&random, |_, j, a| a * grade(j, cols))),
        ("repeated columns", wide::map(&random, |i, j, _| random[(i, j / 2)])),
        ("a graded bidiagonal with gaps", wide::rounded(&wide::from_fn(rows, cols, gaps), dtype)),
        ("a shift", wide::from_fn(rows, cols, |i, j| c64::from(f64::from(i + 1 == j)))),
    ];
    others
        .map(|(name, a)| (name.into(), a))
        .into_iter()
        .chain(hermitian_types(dtype, n).into_iter().map(corner))
        .collect()
}

fn every_type_and_shape_passes_lapacks_tests(subject: &Subject, cases: &mut Cases) {
    let n = subject.orders().last().unwrap() / 2;
    let shapes = [(0, 0), (0, 3), (3, 0), (1, 1), (1, 4), (4, 1), (2, 2), (n + 1, n), (n / 3, 2 * n), (n, n)];
    for (first, dtype) in DTYPES.into_iter().enumerate() {
        for (second, (rows, cols)) in shapes.into_iter().enumerate() {
            for (turn, (name, a)) in (first + second..).zip(types(dtype, rows, cols)) {
                let vectors = if turn % 8 == 0 { Vectors::Full } else { Vectors::Thin };
                if turn % 4 == 0 || (rows, cols) == (n, n) {
                    cases.check(format!("{dtype} {rows} x {cols} {name} {vectors:?}"), || {
                        subject.check_svd(dtype, &a, vectors).map(drop)
                    });
                }
            }
        }
    }
}

/// Läuchli's matrix, whose Aᴴ A rounds to rank one.
fn small_values_are_not_lost_to_squaring(subject: &Subject, cases: &mut Cases) {
    for dtype in DTYPES {
        cases.check(dtype, || {
            let small = (dtype.epsilon().log2() / 2.0 - 2.0).floor().exp2();
            let a =
                wide::from_fn(5, 4, |i, j| if i == 0 { 1.0 } else { small * f64::from(i == j + 1) }.into());
            let values = subject.check_svd(dtype, &a, Vectors::Thin)?;
            ensure!((values[3] / small - 1.0).abs() < 0.01, "the least is {:e}, not {small:e}", values[3]);
            check_values(dtype, &a, &values, &[small.hypot(2.0), small, small, small])
        });
    }
}
