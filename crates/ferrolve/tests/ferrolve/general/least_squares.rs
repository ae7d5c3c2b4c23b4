//! Least squares of every shape and rank, beside problems whose answers are known.

use ferrolve::{Device, Dtype, ErrorKind, LeastSquaresOptions, Matrix, Method, Scalar, Warning, c64};
use ferrolve_testkit::matrices::{self, Family};
use ferrolve_testkit::{Cases, DTYPES, Verdict, Wide, ensure, wide, with_scalar};

use super::{get, identity, put};
use crate::api::support::{Devices, refused};

on_devices!(Devices; cpu, gpu; [
    the_rank_and_the_shortest_solution_are_found,
    dependent_columns_are_found_however_tall,
    weights_and_covariances_whiten,
    normal_equations_are_as_accurate_or_refused,
    small_cases_are_exact,
    bad_problems_are_refused,
]);

fn check_near(dtype: Dtype, found: &Wide, exact: &Wide, roundoffs: f64) -> Verdict {
    let (error, size) = (wide::norm(&wide::difference(found, exact)), wide::norm(exact));
    ensure!(
        error <= roundoffs * dtype.epsilon() * size,
        "the error is {:.0} ε",
        error / size / dtype.epsilon()
    );
    Ok(())
}

fn inverse(a: &Wide) -> Verdict<Wide> {
    Ok(get(Device::cpu().cholesky(&put::<c64>(a)?)?.inverse())?)
}

/// For A = F G with both of full rank, A⁺ = Gᴴ (G Gᴴ)⁻¹ (Fᴴ F)⁻¹ Fᴴ.
fn check_rank<T: Scalar>(device: &Device, [m, n, rank]: [usize; 3]) -> Verdict {
    let (dtype, lift) = (T::DTYPE, |i, j, value: c64| value + f64::from(i == j) * 3.0 * (rank as f64).sqrt());
    let f = wide::map(&matrices::random(dtype, m, rank, 1), lift);
    let g =
        wide::map(&matrices::random(dtype, rank, n, 2), |i, j, value| lift(i, j, value) * (1 + j % 5) as f64);
    let (fh, gh, b) = (wide::adjoint(&f), wide::adjoint(&g), matrices::random(dtype, m, 3, 3));
    let middle = wide::product(&inverse(&wide::product(&g, &gh))?, &inverse(&wide::product(&fh, &f))?);
    let (a, pseudo) = (wide::product(&f, &g), wide::product(&wide::product(&gh, &middle), &fh));

    let found = device.least_squares(&put::<T>(&a)?, &put::<T>(&b)?)?;
    let warns = matches!(found.report.warnings[..], [Warning::RankDeficient { .. }]);
    ensure!(
        found.rank == rank && warns == (rank < m.min(n)) && found.degrees_of_freedom == m - rank,
        "{found:?}"
    );
    let exact = wide::product(&pseudo, &b);
    check_near(dtype, &get(found.x.to_host())?, &exact, 300.0)?;
    let unit = wide::product(&pseudo, &wide::adjoint(&pseudo));
    check_near(dtype, &get(found.unit_covariance())?, &unit, 300.0)?;
    if m == rank {
        return refused(found.standard_errors(0), ErrorKind::InvalidArgument, "no more observations")
            .map(drop);
    }
    let r = wide::difference(&b, &wide::product(&a, &exact));
    let variance = (0..m).map(|i| r[(i, 2)].norm_sqr()).sum::<f64>() / (m - rank) as f64;
    check_near(dtype, &get(found.covariance(2))?, &wide::map(&unit, |_, _, value| value * variance), 1000.0)?;
    let errors = found.standard_errors(2)?;
    check_near(
        dtype,
        &wide::from_fn(n, 1, |i, _| errors[i].into()),
        &wide::from_fn(n, 1, |i, _| (unit[(i, i)] * variance).sqrt()),
        1000.0,
    )
}

fn the_rank_and_the_shortest_solution_are_found(device: &Device, cases: &mut Cases) {
    let shapes = [
        (0usize, 0),
        (0, 3),
        (3, 0),
        (1, 1),
        (5, 1),
        (1, 5),
        (40, 40),
        (120, 33),
        (33, 120),
        (30_000, 5),
        (5, 300),
    ];
    for (dtype, (m, n)) in DTYPES.into_iter().flat_map(|dtype| shapes.map(|shape| (dtype, shape))) {
        for rank in [m.min(n), m.min(n).saturating_sub(1), m.min(n) / 2, 0] {
            cases.check(
                format!("{dtype} {m} x {n} of rank {rank}"),
                || with_scalar!(dtype, T => check_rank::<T>(device, [m, n, rank])),
            );
        }
    }
}

/// An intercept beside a full set of indicators, where the rounding errors of long sums all go one way.
fn dependent_columns_are_found_however_tall(device: &Device, cases: &mut Cases) {
    for (dtype, rows) in
        DTYPES.into_iter().flat_map(|dtype| [7, 300, 9000, 300_001].map(|rows| (dtype, rows)))
    {
        cases.check(format!("{dtype} {rows}"), || {
            with_scalar!(dtype, T => {
                let entry = |i: usize, j: usize| [0.1, 1e6 * (i as f64).sin()].get(j).copied().unwrap_or(f64::from(i % 3 + 2 == j));
                let a = Matrix::from_fn(rows, 5, |i, j| T::from_f64(entry(i, j)))?;
                let found = device.least_squares(&a, &Matrix::from_fn(rows, 1, |i, _| T::from_f64((i % 3) as f64))?)?;
                ensure!(found.rank == 4, "{found:?}");
                Ok(())
            })
        });
    }
}

fn weights_and_covariances_whiten(device: &Device, cases: &mut Cases) {
    let (m, dtype) = (50, Dtype::C64);
    let (a, b) = (matrices::random(dtype, m, 4, 1), matrices::random(dtype, m, 2, 2));
    let (weights, covariance) =
        ((0..m).map(|i| (i % 7) as f64).collect::<Vec<_>>(), Family::Wishart.matrix(dtype, m));
    let given = put::<c64>(&covariance).unwrap();
    for (name, options, w, observations) in [
        (
            "weights",
            LeastSquaresOptions::new().weights(&weights),
            wide::map(&identity(m), |i, _, one| one * weights[i]),
            42,
        ),
        ("covariance", LeastSquaresOptions::new().covariance(&given), inverse(&covariance).unwrap(), m),
    ] {
        cases.check(name, || {
            let found = device.least_squares_with(&put::<c64>(&a)?, &put::<c64>(&b)?, &options)?;
            let left = wide::product(&wide::adjoint(&a), &w);
            let unit = inverse(&wide::product(&left, &a))?;
            ensure!(found.degrees_of_freedom == observations - 4, "{found:?}");
            check_near(
                dtype,
                &get(found.x.to_host())?,
                &wide::product(&unit, &wide::product(&left, &b)),
                100.0,
            )?;
            check_near(dtype, &get(found.unit_covariance())?, &unit, 100.0)
        });
    }
    for weight in [1e-86, 1e-36, 1e80] {
        cases.check(format!("every weight {weight:e}"), || {
            let weights = [weight; 2];
            let options = LeastSquaresOptions::new().weights(&weights);
            let found = device.least_squares_with(&[[1.0f32], [1.0]], &[1e-30, 3e-30], &options)?;
            let length = found.residual_norms[0] / (1e-30 * (2.0 * weight).sqrt());
            ensure!(
                (found.x.get(0, 0)? / 2e-30 - 1.0).abs() < 1e-6 && (length - 1.0).abs() < 1e-6,
                "{found:?}"
            );
            Ok(())
        });
    }
    cases.check("a heavy row last", || {
        let options = LeastSquaresOptions::new().weights(&[1.0, 1.0, 1e24]);
        let x =
            device.least_squares_with(&[[1.0, 0.0], [0.0, 1.0], [1.0, 1.0]], &[0.0, 1.0, 2.0], &options)?.x;
        check_near(dtype, &get(Ok(x))?, &wide::from_fn(2, 1, |i, _| (0.5 + i as f64).into()), 20.0)
    });
}

fn normal_equations_are_as_accurate_or_refused(device: &Device, cases: &mut Cases) {
    for dtype in DTYPES {
        let limit = (1e-3 / dtype.epsilon()).sqrt();
        for condition in [2.0, limit / 4.0, limit * 4.0, 0.1 / dtype.epsilon()] {
            cases.check(format!("{dtype} {condition:e}"), || {
                let a = wide::rounded(&wide::product(&matrices::random(dtype, 400, 12, 1), &Family::Geometric(condition).matrix(dtype, 12)), dtype);
                let exact = matrices::random(dtype, 12, 2, 2);
                with_scalar!(dtype, T => {
                    let (b, options) = (put::<T>(&wide::product(&a, &exact))?, LeastSquaresOptions::new().normal_equations());
                    let outcome = device.least_squares_with(&put::<T>(&a)?, &b, &options);
                    if condition > limit {
                        return refused(outcome, ErrorKind::Inaccurate, "use qr").map(drop);
                    }
                    let found = outcome?;
                    ensure!(found.report.method == Method::Cholesky, "{found:?}");
                    check_near(dtype, &get(Ok(found.x))?, &exact, 4.0 * condition)
                })
            });
        }
    }
}

fn small_cases_are_exact(device: &Device, cases: &mut Cases) {
    cases.check("1 to 9", || {
        let a = [[1.0, 2.0, 3.0], [4.0, 5.0, 6.0], [7.0, 8.0, 9.0]];
        let (found, null) = (device.least_squares(&a, &a)?, [1.0, -2.0, 1.0]);
        ensure!(found.rank == 2, "{found:?}");
        let projection = wide::map(&identity(3), |i, j, one| one - null[i] * null[j] / 6.0);
        check_near(Dtype::F64, &get(Ok(found.x))?, &projection, 100.0)
    });
    cases.check("units decide no rank, but do decide the shortest solution", || {
        let found =
            device.least_squares(&[[1e200, 0.0], [0.0, 1e-200], [0.0, 0.0]], &[1e100, 1e-100, 1.0])?;
        ensure!(found.rank == 2 && (found.x.get(1, 0)? / 1e100 - 1.0f64).abs() < 1e-14, "{found:?}");
        let x = device.least_squares(&[[1.0, 1e3], [2.0, 2e3]], &[1.0, 2.0])?.x;
        check_near(
            Dtype::F64,
            &get(Ok(x))?,
            &wide::from_fn(2, 1, |i, _| ([1.0, 1e3][i] / (1.0 + 1e6)).into()),
            20.0,
        )
    });
    cases.check("large columns that repeat share their coefficient evenly", || {
        let t = |i: usize| 1e9 * (1.3 * i as f64).sin();
        let a = Matrix::from_fn(40, 4, |i, j| [1.0, t(i), 0.1 * t(i) + 0.9 * t(i), (i % 3) as f64][j])?;
        let found =
            device.least_squares(&a, &Matrix::from_fn(40, 1, |i, _| 2.0 + 1e-9 * t(i) + (i % 3) as f64)?)?;
        let is_near = |(x, exact): (f64, f64)| (x / exact - 1.0).abs() < 1e-12;
        ensure!(found.x.to_vec()?.into_iter().zip([2.0, 5e-10, 5e-10, 1.0]).all(is_near), "{found:?}");
        Ok(())
    });
    cases.check("the units of equations that can all be met cost no digits", || {
        let found = device.least_squares(&[[1e-12, 2e-12, 3e-12], [1.0, -1.0, 2.0]], &[1e-12, 1.0])?;
        ensure!(found.report.warnings.is_empty(), "{found:?}");
        let exact = wide::from_fn(3, 1, |i, _| ([10.0, -7.0, 21.0][i] / 59.0).into());
        check_near(Dtype::F64, &get(Ok(found.x))?, &exact, 20.0)
    });
    cases.check("a small column's coefficient may be lost", || {
        let found = device.least_squares(&[[1.0f32, 1e-9], [1.0, -1e-9], [1.0, 0.0]], &[1.0; 3])?;
        ensure!(matches!(found.report.warnings[..], [Warning::BadlyScaled { .. }]), "{found:?}");
        Ok(())
    });
    cases.check("a tolerance, and a large residual", || {
        let (a, b) = ([[1.0, 1.0], [0.0, 1e-9], [0.0, 0.0]], [1.0, 0.0, 1.0]);
        let found = device.least_squares(&a, &b)?;
        ensure!(
            found.rank == 2 && matches!(found.report.warnings[..], [Warning::IllConditioned { .. }]),
            "{found:?}"
        );
        ensure!(
            device.least_squares_with(&a, &b, &LeastSquaresOptions::new().rank_tolerance(1e-6))?.rank == 1,
            "it was ignored"
        );
        Ok(())
    });
}

fn bad_problems_are_refused(device: &Device, cases: &mut Cases) {
    let (a, b, new) = ([[1.0], [2.0]], [1.0, 2.0], LeastSquaresOptions::new);
    for (options, kind, words) in [
        (new().weights(&[1.0]), ErrorKind::InvalidArgument, "1 weights for 2 rows"),
        (new().weights(&[1.0, -1.0]), ErrorKind::InvalidArgument, "weight 2 is -1"),
        (new().weights(&[f64::NAN, 1.0]), ErrorKind::InvalidArgument, "weight 1 is NaN"),
        (new().covariance(&[[1.0]]), ErrorKind::InvalidArgument, "covariance is 1 x 1"),
        (new().covariance(&[[1.0; 2]; 2]), ErrorKind::NotPositiveDefinite, "the covariance"),
        (new().rank_tolerance(f64::NAN), ErrorKind::InvalidArgument, "tolerance"),
    ] {
        cases.check(words, || refused(device.least_squares_with(&a, &b, &options), kind, words).map(drop));
    }
    cases.check("values and shapes", || {
        refused(device.least_squares(&a, &[1.0]), ErrorKind::InvalidArgument, "has 1 rows")?;
        refused(
            device.least_squares(&[[1.0], [f64::NAN]], &b),
            ErrorKind::NotFinite,
            "matrix is not finite at row 2",
        )?;
        refused(
            device.least_squares(&a, &[f64::INFINITY, 1.0]),
            ErrorKind::NotFinite,
            "side is not finite at row 1",
        )?;
        refused(device.least_squares(&[[1e-300]], &[1e300]), ErrorKind::Inaccurate, "too large").map(drop)
    });
}
