//! The checked solve takes any square matrix.

use ferrolve::{Device, Dtype, ErrorKind, Method, Refine, Report, SolveOptions, Triangle, Warning, c64};
use ferrolve_testkit::matrices::{self, Family, Random};
use ferrolve_testkit::{Cases, DTYPES, Verdict, Wide, ensure, ratios, wide, with_scalar};

use super::{general_types, get, growing, indefinite, put};
use crate::api::support::{Devices, refused};

on_devices!(Devices; cpu, auto, gpu; [
    the_method_follows_from_the_matrix,
    every_type_is_solved_or_warned_of,
    units_do_no_harm,
    growth_is_mended,
    a_single_precision_lu_is_refined_or_given_up,
    bad_systems_are_refused,
]);

fn solve(
    device: &Device,
    dtype: Dtype,
    [a, b]: [&Wide; 2],
    options: &SolveOptions,
) -> ferrolve::Result<(Wide, Report)> {
    with_scalar!(dtype, T => {
        let solution = device.solve_with(&put::<T>(a)?, &put::<T>(b)?, options)?;
        Ok((get(Ok(solution.x))?, solution.report))
    })
}

/// Solves for a known X. Its residual must be rounding error, and it must be near unless the report warns.
fn check(device: &Device, dtype: Dtype, a: &Wide, options: &SolveOptions) -> Verdict<Report> {
    let exact = matrices::random(dtype, a.nrows(), 2, 3);
    let b = wide::rounded(&wide::product(a, &exact), dtype);
    let (x, report) = solve(device, dtype, [a, &b], options)?;
    let ratio = ratios::solve_ratio(dtype, a, &x, &b);
    ensure!(ratio < 6.0, "the solve ratio is {ratio:.1}: {report:?}");
    let error = wide::norm(&wide::difference(&x, &exact));
    ensure!(
        error <= 0.5 * wide::norm(&exact) || !report.warnings.is_empty(),
        "x is off by {error:e} in silence"
    );
    Ok(report)
}

fn the_method_follows_from_the_matrix(device: &Device, cases: &mut Cases) {
    cases.check("a penalty hides no asymmetry, and a zero on the diagonal makes none of rounding", || {
        let penalized = device.solve(&[[1.0, 1.0], [0.0, 1e30]], &[2.0, 1e30])?;
        ensure!(penalized.report.method == Method::Lu && penalized.x.get(0, 0)? == 1.0, "{penalized:?}");
        let saddle = device.solve(&[[1.0, 0.1 + 0.2], [0.3, 0.0]], &[1.0, 1.0])?;
        ensure!(saddle.report.method == Method::Ldl, "{saddle:?}");
        Ok(())
    });
    for dtype in DTYPES {
        for (a, method) in [
            (Family::Wishart.matrix(dtype, 90), Method::Cholesky),
            (indefinite(dtype, 90, |z| z.conj(), 0.0), Method::Ldl),
            (indefinite(dtype, 90, |z| z, 1.0), Method::Ldl),
            (matrices::random(dtype, 90, 90, 1), Method::Lu),
        ] {
            cases.check(format!("{dtype} {method}"), || {
                let report = check(device, dtype, &a, &SolveOptions::new())?;
                ensure!(report.method == method && report.warnings.is_empty(), "{report:?}");
                for named in [method, Method::Lu, Method::Qr] {
                    let report = check(device, dtype, &a, &SolveOptions::new().method(named))?;
                    ensure!(report.method == named && report.fallback.is_none(), "{report:?}");
                }
                Ok(())
            });
        }
    }
    cases.check("one triangle", || {
        let solution = device.solve_with(
            &[[0.0, 2.0], [f64::NAN, 1.0]],
            &[4.0, 4.0],
            &SolveOptions::new().triangle(Triangle::Upper),
        )?;
        let says_why =
            solution.report.fallback.as_ref().is_some_and(|why| why.contains("not positive definite"));
        ensure!(solution.x.to_vec()? == [1.0, 2.0] && says_why, "{solution:?}");
        Ok(())
    });
}

fn every_type_is_solved_or_warned_of(device: &Device, cases: &mut Cases) {
    for (dtype, n) in DTYPES.into_iter().flat_map(|dtype| [0, 1, 2, 33, 100].map(|n| (dtype, n))) {
        for (name, a) in general_types(dtype, n) {
            for method in [Method::Lu, Method::Qr] {
                cases.check(format!("{dtype} {n} {name} {method}"), || {
                    let options = SolveOptions::new().method(method);
                    let (quiet, asked) = (
                        check(device, dtype, &a, &options)?,
                        check(device, dtype, &a, &options.condition())?,
                    );
                    ensure!(quiet.warnings == asked.warnings, "it warns only when asked: {asked:?}");
                    Ok(())
                });
            }
        }
    }
}

fn units_do_no_harm(device: &Device, cases: &mut Cases) {
    for (dtype, is_symmetric) in DTYPES.into_iter().flat_map(|dtype| [(dtype, false), (dtype, true)]) {
        cases.check(format!("{dtype} {is_symmetric}"), || {
            let (n, mut random, range) = (60, Random(1), if dtype.is_single() { 50.0 } else { 400.0 });
            let [rows, cols] = [(); 2]
                .map(|()| (0..n).map(|_| (range * random.signed()).round().exp2()).collect::<Vec<_>>());
            let cols = if is_symmetric { &rows } else { &cols };
            let plain = if is_symmetric {
                indefinite(dtype, n, |z| z.conj(), 1.0)
            } else {
                matrices::random(dtype, n, n, 2)
            };
            let b = matrices::random(dtype, n, 1, 4);
            let system =
                [wide::map(&plain, |i, j, a| a * rows[i] * cols[j]), wide::map(&b, |i, _, b| b * rows[i])];
            let (x, report) = solve(device, dtype, system.each_ref(), &SolveOptions::new())?;
            let ratio = ratios::solve_ratio(dtype, &plain, &wide::map(&x, |i, _, x| x * cols[i]), &b);
            ensure!(
                ratio < ratios::LIMIT || !report.warnings.is_empty(),
                "the ratio without units is {ratio:e}: {report:?}"
            );
            ensure!(is_symmetric || ratio < ratios::LIMIT, "the ratio without units is {ratio:e}");
            Ok(())
        });
    }
}

fn growth_is_mended(device: &Device, cases: &mut Cases) {
    for (dtype, n, method) in
        [(Dtype::F64, 40, Method::Lu), (Dtype::F64, 300, Method::Qr), (Dtype::F32, 300, Method::Qr)]
    {
        cases.check(format!("{dtype} {n}"), || {
            let report = check(device, dtype, &growing(n), &SolveOptions::new())?;
            ensure!(
                report.method == method && report.fallback.is_some() == (method == Method::Qr),
                "{report:?}"
            );
            Ok(())
        });
    }
    cases.check("when LU is insisted on", || {
        let (a, options) = (growing(300), SolveOptions::new().method(Method::Lu));
        refused(solve(device, Dtype::F64, [&a, &a], &options), ErrorKind::Inaccurate, "").map(drop)
    });
}

/// A random matrix, two of whose columns are within `gap` of combinations of the others.
fn nearly_singular(dtype: Dtype, n: usize, gap: f64) -> Wide {
    let a = matrices::random(dtype, n, n, 1);
    wide::map(&a, |i, j, own| if j < 2 { a[(i, j + 2)] - a[(i, j + 4)] + gap * n as f64 * own } else { own })
}

fn a_single_precision_lu_is_refined_or_given_up(device: &Device, cases: &mut Cases) {
    let options = SolveOptions::new().method(Method::Lu).refine(Refine::Always);
    for dtype in [Dtype::F64, Dtype::C64] {
        let random = matrices::random(dtype, 150, 150, 1);
        for (name, a, is_refined) in [
            ("beyond f32's range", wide::map(&random, |i, _, a| a * 1e200 * (i + 1) as f64), true),
            ("random", random, true),
            ("two directions that plain steps are slow in", nearly_singular(dtype, 150, 3e-7), true),
            ("ill-conditioned", Family::Geometric(1e11).matrix(dtype, 150), false),
        ] {
            cases.check(format!("{dtype} {name}"), || {
                let report = check(device, dtype, &a, &options)?;
                ensure!(
                    report.refinement.is_some() == is_refined && report.fallback.is_none() == is_refined,
                    "{report:?}"
                );
                Ok(())
            });
        }
    }
    for seed in 0..10 {
        cases.check(format!("rank 39 of 40, seed {seed}"), || {
            let a = wide::product(
                &matrices::random(Dtype::F64, 40, 39, seed),
                &matrices::random(Dtype::F64, 39, 40, 99),
            );
            match solve(device, Dtype::F64, [&a, &wide::from_fn(40, 1, |i, _| a[(i, 0)])], &options) {
                Ok((_, report)) => {
                    ensure!(matches!(report.warnings[..], [Warning::IllConditioned { .. }]), "{report:?}")
                }
                outcome => drop(refused(outcome, ErrorKind::Singular, "pivot 40")?),
            }
            Ok(())
        });
    }
}

fn bad_systems_are_refused(device: &Device, cases: &mut Cases) {
    cases.check("all", || {
        let (turn, none) = ([[0.0, -1.0], [1.0, 0.0]], wide::from_fn(2, 0, |_, _| c64::ZERO));
        let singular = wide::from_fn(2, 2, |_, j| (j as f64 + 1.0).into());
        refused(
            solve(device, Dtype::F32, [&singular, &none], &SolveOptions::new()),
            ErrorKind::Singular,
            "pivot 2 of 2",
        )?;
        refused(
            device.solve(&[[1.0; 2]; 2], &[1.0; 2]),
            ErrorKind::Singular,
            "solve: the matrix is singular (pivot 2",
        )?;
        refused(
            device.solve(&turn, &[1.0, f64::NAN]),
            ErrorKind::NotFinite,
            "right-hand side is not finite at row 2",
        )?;
        refused(
            device.solve(&[[0.0, 1.0, 2.0], [3.0, 4.0, f64::NAN], [1.0; 3]], &[1.0; 3]),
            ErrorKind::NotFinite,
            "row 2, column 3",
        )?;
        refused(device.solve(&[[-1e-300]], &[1e300]), ErrorKind::Inaccurate, "too large or too small")?;
        refused(device.solve(&[[-1e300]], &[1e-300]), ErrorKind::Inaccurate, "too large or too small")?;
        refused(
            device.solve_with(&turn, &[1.0; 2], &SolveOptions::new().method(Method::Ldl)),
            ErrorKind::NotHermitian,
            "row 2",
        )?;
        let jitter = SolveOptions::new().jitter();
        refused(device.solve_with(&turn, &[1.0; 2], &jitter), ErrorKind::NotHermitian, "row 2")?;
        refused(
            device.solve_with(&turn, &[1.0; 2], &jitter.method(Method::Lu)),
            ErrorKind::InvalidArgument,
            "jitter",
        )
        .map(drop)
    });
}
