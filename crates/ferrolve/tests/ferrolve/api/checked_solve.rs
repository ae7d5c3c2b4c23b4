//! The one-shot solve gives a right answer, a warning or an error, and never a wrong answer in silence.

use ferrolve::{
    CholeskyOptions, Device, Dtype, ErrorKind, Method, Precision, Report, Result, Scalar, SolveOptions,
    Triangle, Warning, c64,
};
use ferrolve_testkit::matrices::{self, Family};
use ferrolve_testkit::{Cases, DTYPES, Verdict, Wide, ensure, ratios, wide, with_scalar};

use super::factor::only;
use super::support::{Devices, Residence, beside, refused, widen};

on_devices!(Devices; cpu, auto, gpu; [
    solutions_and_their_reports,
    bad_matrices_are_refused,
    bad_right_hand_sides_are_refused,
    ill_conditioning_warns_unasked,
    a_choice_of_units_costs_no_accuracy,
    small_rows_are_checked_too,
    the_backward_error_ignores_the_scale,
    a_solution_lost_to_scaling_warns_unasked,
    overflow_from_a_finite_matrix_is_indefiniteness,
    half_precision_is_judged_as_such,
]);

fn solve(
    device: &Device,
    dtype: Dtype,
    a: &Wide,
    b: &Wide,
    options: &SolveOptions,
) -> Result<(Wide, Report)> {
    with_scalar!(dtype, T => {
        let (a, b) = (Residence::Host.put::<T>(device, a)?, Residence::Host.put(device, b)?);
        let solution = device.solve_with(&a, &b, options)?;
        Ok((widen(solution.x.view())?, solution.report))
    })
}

fn check_solution<T: Scalar>(
    device: &Device,
    a: &Wide,
    b: &Wide,
    residences: [Residence; 2],
    triangle: Option<Triangle>,
) -> Verdict {
    let options = SolveOptions::new().method(Method::Cholesky);
    let (given, options) =
        triangle.map_or((a.clone(), options.clone()), |read| (only(read, a), options.triangle(read)));
    let rhs = residences[1].put::<T>(device, b)?;
    let solution = device.solve_with(&residences[0].put(device, &given)?, &rhs, &options)?;
    ratios::check_solve(T::DTYPE, a, &beside(&rhs, solution.x)?, b)?;
    let report = solution.report;
    let is_small = report.backward_error.is_some_and(|error| error < ratios::LIMIT * T::DTYPE.epsilon());
    ensure!(is_small && report.warnings.is_empty() && report.fallback.is_none(), "{report:?}");
    Ok(())
}

fn solutions_and_their_reports(device: &Device, cases: &mut Cases) {
    use Residence::{Host, Uploaded};
    for dtype in DTYPES {
        for (n, columns) in [(0, 2), (1, 1), (40, 0), (129, 1), (256, 7)] {
            let (a, b) = (Family::Wishart.matrix(dtype, n), matrices::random(dtype, n, columns, 1));
            // A zero column has a zero solution, whose backward error is not 0 / 0.
            let b = wide::map(&b, |_, j, value| if j == 3 { c64::ZERO } else { value });
            for residences in [[Host, Host], [Host, Uploaded], [Uploaded, Host], [Uploaded, Uploaded]] {
                for triangle in [None, Some(Triangle::Lower), Some(Triangle::Upper)] {
                    cases.check(format!("{dtype} n={n} columns={columns} {residences:?} {triangle:?}"), || {
                        with_scalar!(dtype, T => check_solution::<T>(device, &a, &b, residences, triangle))
                    });
                }
            }
        }
    }
}

fn by_cholesky() -> SolveOptions {
    SolveOptions::new().method(Method::Cholesky)
}

fn bad_matrices_are_refused(device: &Device, cases: &mut Cases) {
    use ErrorKind::{NotFinite, NotHermitian, NotPositiveDefinite};
    for dtype in DTYPES {
        let good = Family::Wishart.matrix(dtype, 150);
        let mut changes = vec![
            ((140, 2), c64::from(0.5), NotHermitian, "row 141, column 3 is 0.5"),
            ((2, 140), 0.5.into(), NotHermitian, "row 3, column 141 is 0.5"),
            ((140, 2), f64::NAN.into(), NotFinite, "row 141, column 3"),
            ((2, 140), f64::INFINITY.into(), NotFinite, "row 3, column 141"),
            ((9, 9), f64::NAN.into(), NotFinite, "row 10, column 10"),
            ((9, 9), f64::INFINITY.into(), NotFinite, "row 10, column 10"),
            ((9, 9), 0.0.into(), NotPositiveDefinite, "pivot 10 of 150"),
        ];
        changes.extend(dtype.is_complex().then_some((
            (9, 9),
            c64::new(2.0, 1.0),
            NotHermitian,
            "must be real",
        )));
        for (place, value, kind, words) in changes {
            let mut a = good.clone();
            a[place] = value;
            // The matrix is judged even when there is nothing to solve for.
            for columns in [0, 1] {
                cases.check(format!("{dtype} {value} at {place:?}, {columns} columns"), || {
                    let b = matrices::random(dtype, 150, columns, 2);
                    refused(solve(device, dtype, &a, &b, &by_cholesky()), kind, words).map(drop)
                });
            }
        }
    }
    cases.check("a 2 x 2 of ones", || {
        refused(
            device.solve_with(&[[1.0; 2]; 2], &[1.0; 2], &by_cholesky()),
            NotPositiveDefinite,
            "solve: the matrix is not",
        )
        .map(drop)
    });
}

fn bad_right_hand_sides_are_refused(device: &Device, cases: &mut Cases) {
    for dtype in DTYPES {
        let (a, b) = (Family::Wishart.matrix(dtype, 20), matrices::random(dtype, 20, 6, 3));
        let times = |m: &Wide, scale: f64| wide::map(m, |_, _, value| value * scale);
        let spoilt =
            |bad: f64| wide::map(&b, |i, j, value| if (i, j) == (4, 5) { bad.into() } else { value });
        let far = if dtype.is_single() { 1e30 } else { 1e200 };
        for (name, a, b, kind, words) in [
            ("NaN", a.clone(), spoilt(f64::NAN), ErrorKind::NotFinite, "row 5, column 6"),
            ("infinity", a.clone(), spoilt(f64::INFINITY), ErrorKind::NotFinite, "row 5, column 6"),
            ("x overflows", times(&a, 1.0 / far), times(&b, far), ErrorKind::Inaccurate, "scale the system"),
            ("x underflows", times(&a, far), times(&b, 1.0 / far), ErrorKind::Inaccurate, "scale the system"),
        ] {
            cases.check(format!("{dtype} {name}"), || {
                refused(solve(device, dtype, &a, &b, &SolveOptions::new()), kind, words).map(drop)
            });
        }
    }
}

/// L Lᴴ for the L with ones on its diagonal and `below` under them. Every pivot is 1, and cancels little,
/// while the inverse grows like `below` to the power 2n.
fn with_harmless_pivots(n: usize, below: f64) -> Wide {
    let l = wide::from_fn(n, n, |i, j| {
        if i == j {
            1.0
        } else if i == j + 1 {
            below
        } else {
            0.0
        }
        .into()
    });
    wide::product(&l, &wide::adjoint(&l))
}

fn ill_conditioning_warns_unasked(device: &Device, cases: &mut Cases) {
    for dtype in DTYPES {
        let limit = 0.1 / dtype.epsilon();
        for (name, a, warns) in [
            ("geometric spectrum", Family::Geometric(limit).matrix(dtype, 200), true),
            ("harmless pivots", with_harmless_pivots(if dtype.is_single() { 14 } else { 30 }, -2.0), true),
            ("well within the type", Family::Geometric(limit / 1e3).matrix(dtype, 200), false),
        ] {
            let b = matrices::random(dtype, a.nrows(), 1, 4);
            for options in [SolveOptions::new(), SolveOptions::new().condition()] {
                cases.check(format!("{dtype} {name} {options:?}"), || {
                    let (_, report) = solve(device, dtype, &a, &b, &options)?;
                    let as_due = match report.warnings[..] {
                        [Warning::IllConditioned { condition, .. }] => {
                            warns && report.condition == Some(condition)
                        }
                        _ => !warns && report.warnings.is_empty(),
                    };
                    ensure!(as_due, "{report:?}");
                    Ok(())
                });
            }
        }
    }
}

fn a_choice_of_units_costs_no_accuracy(device: &Device, cases: &mut Cases) {
    let n = 256;
    for dtype in DTYPES {
        let a = Family::Scaled.matrix(dtype, n);
        let unit = |i: usize| a[(i, i)].re.sqrt();
        let exact = wide::map(&matrices::random(dtype, n, 1, 5), |i, _, value| value / unit(i));
        cases.check(format!("{dtype} n={n}"), || {
            let (x, report) =
                solve(device, dtype, &a, &wide::product(&a, &exact), &SolveOptions::new().condition())?;
            ensure!(
                report.warnings.is_empty() && report.condition.is_some_and(|condition| condition < 1e4),
                "{report:?}"
            );
            let error =
                wide::largest((0..n).map(|i| (x[(i, 0)] - exact[(i, 0)]).norm() * unit(i))) / dtype.epsilon();
            ensure!(error < 300.0, "in its own units, an entry is off by {error:.1e} ε");
            Ok(())
        });
    }
}

fn small_rows_are_checked_too(device: &Device, cases: &mut Cases) {
    for dtype in DTYPES {
        // The least number of the type, so the factorization's products have no digits to round to.
        let least = if dtype.is_single() { f32::from_bits(1).into() } else { f64::from_bits(1) };
        let rows = [[1.0, 0.0, 0.0], [0.0, 3.0 * least, least], [0.0, least, 2.0 * least]];
        let a = wide::from_fn(3, 3, |i, j| rows[i][j].into());
        // In the smaller of these, a plain residual underflows to nothing.
        for size in [1.0, 2f64.powi(50)] {
            let b = wide::from_fn(3, 1, |i, _| if i == 0 { 0.0 } else { 5.0 * least * size }.into());
            cases.check(format!("{dtype} x of size {size}"), || {
                match solve(device, dtype, &a, &b, &SolveOptions::new()) {
                    Ok((x, _)) => ensure!((x[(1, 0)] / size - 1.0).norm() < 1e-5, "wrong in silence: {x:?}"),
                    outcome => drop(refused(outcome, ErrorKind::Inaccurate, "scale the system")?),
                }
                Ok(())
            });
        }
    }
}

fn the_backward_error_ignores_the_scale(device: &Device, cases: &mut Cases) {
    let n = 200;
    for dtype in DTYPES {
        // Its norm is near n, so at the top of the range that overflows, while every entry is finite.
        let a = wide::from_fn(n, n, |i, j| 0.995f64.powi(i.abs_diff(j) as i32).into());
        let b = wide::map(&matrices::random(dtype, n, 2, 7), |_, _, value| value / 1024.0);
        let reach = if dtype.is_single() { [-80, 126] } else { [-900, 1022] };
        let error_at = |power: i32| -> Verdict<f64> {
            let [a, b] = [&a, &b].map(|m| wide::map(m, |_, _, value| value * 2f64.powi(power)));
            let (_, report) = solve(device, dtype, &a, &b, &SolveOptions::new())?;
            Ok(report.backward_error.ok_or("no backward error")?)
        };
        for power in reach {
            cases.check(format!("{dtype} times 2^{power}"), || {
                let (plain, scaled) = (error_at(0)?, error_at(power)?);
                ensure!((0.1..10.0).contains(&(scaled / plain)), "{scaled:e}, but {plain:e} unscaled");
                Ok(())
            });
        }
    }
}

fn a_solution_lost_to_scaling_warns_unasked(device: &Device, cases: &mut Cases) {
    for dtype in DTYPES {
        let a = Family::Scaled.matrix(dtype, 200);
        // The zero column must not hide its neighbour.
        let b = wide::product(&a, &wide::from_fn(200, 2, |_, j| (j as f64).into()));
        cases.check(dtype.to_string(), || {
            let (_, report) = solve(device, dtype, &a, &b, &SolveOptions::new())?;
            ensure!(matches!(report.warnings[..], [Warning::BadlyScaled { .. }]), "{report:?}");
            Ok(())
        });
    }
}

fn overflow_from_a_finite_matrix_is_indefiniteness(device: &Device, cases: &mut Cases) {
    use ErrorKind::{NotFinite, NotPositiveDefinite};
    let (a, b) = ([[1.0, 1e200], [1e200, 1.0]], [1.0; 2]);
    cases.check("solve", || {
        refused(device.solve_with(&a, &b, &by_cholesky()), NotPositiveDefinite, "pivot 2 of 2").map(drop)
    });
    for triangle in [Triangle::Lower, Triangle::Upper] {
        cases.check(format!("{triangle:?}"), || {
            let options = by_cholesky().triangle(triangle);
            refused(device.solve_with(&a, &b, &options), NotPositiveDefinite, "pivot 2 of 2")?;
            let infinite = [[1.0, f64::INFINITY], [f64::INFINITY, 1.0]];
            refused(device.solve_with(&infinite, &b, &options), NotFinite, "pivot 2 of 2")?;
            let options = CholeskyOptions::new().triangle(triangle).checked();
            refused(device.cholesky_with(&a, &options), NotPositiveDefinite, "pivot 2 of 2").map(drop)
        });
    }
}

fn half_precision_is_judged_as_such(device: &Device, cases: &mut Cases) {
    cases.check("f32 n=700", || {
        let (a, b) =
            (Family::Geometric(300.0).matrix(Dtype::F32, 700), matrices::random(Dtype::F32, 700, 1, 6));
        let (_, report) = solve(device, Dtype::F32, &a, &b, &SolveOptions::new().precision(Precision::Half))?;
        // This condition is nothing to FP32, and too much for FP16.
        ensure!(report.warnings.is_empty() == (report.precision == Precision::Full), "{report:?}");
        ensure!(report.backward_error.is_some_and(|error| error < 1e-3), "{report:?}");
        Ok(())
    });
}
