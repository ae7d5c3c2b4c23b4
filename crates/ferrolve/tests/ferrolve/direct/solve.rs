//! The checked sparse solve.

use ferrolve::sparse::SparseSolveOptions;
use ferrolve::{Device, Dtype, ErrorKind, Matrix, Method, Report, Scalar, Triangle, Warning, c64};
use ferrolve_testkit::{Cases, DTYPES, Verdict, Wide, ensure, wide, with_scalar};

use super::{Sample, general, positive_definite, put};
use crate::api::support::{Devices, Residence, beside, refused};

on_devices!(Devices; cpu, gpu; [
    each_method_leaves_only_rounding,
    the_range_and_the_units_do_not_matter,
    one_triangle_is_mirrored_only_when_asked,
    doubtful_answers_come_with_a_warning,
    bad_systems_are_refused,
]);

fn solved<T: Scalar>(
    device: &Device,
    a: &Sample,
    b: &Wide,
    options: &SparseSolveOptions,
) -> Verdict<(Wide, Report)> {
    let b = if b.ncols() > 1 { Residence::Uploaded } else { Residence::Host }.put::<T>(device, b)?;
    let solution = device.sparse_solve_with(&a.put::<T>(), &b, options)?;
    Ok((beside(&b, solution.x)?, solution.report))
}

/// Solves with `given`, and requires the solution of `meant`.
fn check(
    device: &Device,
    dtype: Dtype,
    [given, meant]: [&Sample; 2],
    b: &Wide,
    options: &SparseSolveOptions,
) -> Verdict<Report> {
    let (x, report) = with_scalar!(dtype, T => solved::<T>(device, given, b, options))?;
    let errors = [
        meant.componentwise_error(&x, b),
        report.componentwise_error.unwrap(),
        report.backward_error.unwrap(),
    ];
    ensure!(errors.iter().all(|&error| error < 10.0 * dtype.epsilon()), "the errors are {errors:?}");
    Ok(report)
}

fn each_method_leaves_only_rounding(device: &Device, cases: &mut Cases) {
    for dtype in DTYPES {
        let definite =
            positive_definite().into_iter().map(|(name, a)| (name, a.turned(dtype), Method::Cholesky));
        for (name, a, due) in
            definite.chain(general(dtype).into_iter().skip(1).map(|(name, a)| (name, a, Method::Lu)))
        {
            for (method, cols) in [(None, 1), (Some(Method::Lu), 3), (Some(Method::Qr), 2), (None, 0)] {
                cases.check(format_args!("{name} {dtype} {method:?}"), || {
                    let options =
                        method.into_iter().fold(SparseSolveOptions::new(), SparseSolveOptions::method);
                    let report = check(device, dtype, [&a; 2], &a.right_hand_sides(dtype, cols), &options)?;
                    ensure!(report.method == method.unwrap_or(due) && report.fill.is_some(), "{report:?}");
                    ensure!(
                        method.is_some()
                            || report.fallback.is_some() == (name == "indefinite" || name == "cancelling"),
                        "{report:?}"
                    );
                    Ok(())
                });
            }
        }
    }
}

fn the_range_and_the_units_do_not_matter(device: &Device, cases: &mut Cases) {
    for dtype in DTYPES {
        let edge: f64 = if dtype.is_single() { 1e34 } else { 1e300 };
        let unit = |i: usize| edge.powf(((i * 7 % 11) as f64 - 5.0) / 20.0);
        for a in [Sample::gallery("poisson2d:8").turned(dtype), Sample::random(dtype, (60, 60), 3)] {
            let b = a.right_hand_sides(dtype, 1);
            let scales: [(&str, &dyn Fn(usize) -> f64); 3] =
                [("huge", &|_| edge.sqrt()), ("tiny", &|_| edge.powf(-0.5)), ("mixed", &unit)];
            for (name, scale) in scales {
                cases.check(format_args!("{name} {dtype} {}", a.shape.0), || {
                    let a = a.map(&|i, j, value| Some(value * (scale(i) * scale(j))));
                    let b = wide::rounded(&wide::map(&b, |i, _, b| b * scale(i) * scale(1)), dtype);
                    check(device, dtype, [&a; 2], &b, &SparseSolveOptions::new()).map(drop)
                });
            }
        }
    }
}

fn one_triangle_is_mirrored_only_when_asked(device: &Device, cases: &mut Cases) {
    let whole = Sample::gallery("poisson2d:6").turned(Dtype::C64);
    let (upper, options) = (whole.map(&|i, j, value| (i <= j).then_some(value)), SparseSolveOptions::new);
    let spoiled = whole.map(&|i, j, value| Some(if i <= j { value } else { f64::NAN.into() }));
    for (name, given, meant, options) in [
        ("auto", &upper, &upper, options()),
        ("cholesky", &upper, &whole, options().method(Method::Cholesky)),
        ("named", &spoiled, &whole, options().triangle(Triangle::Upper)),
        ("named for lu", &spoiled, &whole, options().triangle(Triangle::Upper).method(Method::Lu)),
    ] {
        cases.check(name, || {
            check(device, Dtype::C64, [given, meant], &meant.right_hand_sides(Dtype::C64, 1), &options)
                .map(drop)
        });
    }
}

fn doubtful_answers_come_with_a_warning(device: &Device, cases: &mut Cases) {
    let (near, options) = (1.0 + 2.0 * f64::EPSILON, SparseSolveOptions::new());
    for (name, a) in [("cholesky", [[1.0, 1.0], [1.0, near]]), ("lu", [[1.0, 1.0], [-1.0, -near]])] {
        cases.check(name, || {
            let (_, report) =
                solved::<f64>(device, &Sample::whole(&a), &wide::from_fn(2, 1, |_, _| c64::ZERO), &options)?;
            ensure!(matches!(report.warnings[..], [Warning::IllConditioned { .. }]), "{report:?}");
            Ok(())
        });
    }
    cases.check("growth", || {
        // Wilkinson's matrix, whose entries double at every step of partial pivoting.
        let n = 160;
        let entries = (0..n).flat_map(|i| {
            (0..i.min(n - 1))
                .map(move |j| (i, j, -1.0))
                .chain([(i, i, 1.0), (i, n - 1, 0.9 * f64::from(i < n - 1))])
        });
        let a =
            Sample { shape: (n, n), entries: entries.map(|(i, j, value)| (i, j, value.into())).collect() };
        let options = options.clone().ordering(ferrolve::sparse::Ordering::Natural);
        [Dtype::F32, Dtype::F64].into_iter().try_for_each(|dtype| {
            check(device, dtype, [&a; 2], &a.right_hand_sides(dtype, 1), &options).map(drop)
        })
    });
}

fn bad_systems_are_refused(device: &Device, cases: &mut Cases) {
    let (ones, unsymmetric) = (Sample::whole(&[[1.0; 2]; 2]), Sample::whole(&[[2.0, 1.0], [0.5, 2.0]]));
    let by = |method| SparseSolveOptions::new().method(method);
    let column = |values: &[f64]| put::<f64>(&wide::from_fn(values.len(), 1, |i, _| values[i].into()));
    for (a, b, options, kind, words) in [
        (&ones, Matrix::zeros(2, 0).unwrap(), SparseSolveOptions::new(), ErrorKind::Singular, "pivot 2 of 2"),
        (
            &Sample::whole(&[[1.0, 0.0], [1.0, 0.0]]),
            column(&[1.0; 2]),
            by(Method::Qr),
            ErrorKind::Singular,
            "pivot 2 of 2",
        ),
        (
            &unsymmetric,
            column(&[1.0; 2]),
            by(Method::Cholesky),
            ErrorKind::NotHermitian,
            "row 2, column 1 is 0.5",
        ),
        (&unsymmetric, column(&[1.0; 2]), by(Method::Ldl), ErrorKind::InvalidArgument, "no sparse ldl"),
        (
            &unsymmetric,
            column(&[1.0, f64::NAN]),
            by(Method::Lu),
            ErrorKind::NotFinite,
            "side is not finite at row 2",
        ),
        (
            &unsymmetric,
            column(&[1.0]),
            by(Method::Lu),
            ErrorKind::InvalidArgument,
            "the right-hand side has 1",
        ),
        (&Sample::whole(&[[1e-300]]), column(&[1e300]), by(Method::Lu), ErrorKind::Inaccurate, "too large"),
    ] {
        cases.check(words, || {
            refused(device.sparse_solve_with(&a.put(), &b, &options), kind, words).map(drop)
        });
    }
}
