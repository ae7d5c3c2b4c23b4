//! Refinement, jitter, inverses and the schedules for host matrices, through the public API.

use ferrolve::{
    CholeskyOptions, Device, Dtype, ErrorKind, Method, Refine, Schedule, SolveOptions, Triangle, Warning,
    c32, c64,
};
use ferrolve_testkit::matrices::{self, Family};
use ferrolve_testkit::{Cases, Verdict, Wide, ensure, ratios, wide};

use super::factor::only;
use super::support::{Autoregression, Devices, Residence, beside, refused, widen};

on_devices!(Devices; cpu, auto, gpu; [
    refinement_is_reported_and_so_is_its_failure,
    refinement_hides_no_fault,
    jitter_mends_a_singular_matrix_and_says_how,
    inverses_are_where_the_matrix_was,
]);

fn refining() -> SolveOptions {
    SolveOptions::new().method(Method::Cholesky).refine(Refine::Always)
}

fn refinement_is_reported_and_so_is_its_failure(device: &Device, cases: &mut Cases) {
    let (n, dtype) = (300, Dtype::C64);
    let b = matrices::random(dtype, n, 2, 1);
    for (family, options, refines, falls_back) in [
        (Family::Matern, refining(), true, false),
        (Family::OfNorm(1e200), refining().triangle(Triangle::Upper), true, false),
        (Family::Geometric(1e12), refining(), false, true),
        (Family::Matern, SolveOptions::new().refine(Refine::Never), false, false),
        (Family::Matern, SolveOptions::new(), false, false),
    ] {
        for residence in Residence::BOTH {
            cases.check(format!("{family:?} {options:?} {residence:?}"), || {
                let (a, rhs) = (family.matrix(dtype, n), residence.put::<c64>(device, &b)?);
                let solution = device.solve_with(&residence.put(device, &a)?, &rhs, &options)?;
                let report = solution.report;
                let says_why =
                    report.fallback.as_ref().is_some_and(|why| why.contains("factored in c64, because"));
                ensure!(report.refinement.is_some() == refines && says_why == falls_back, "{report:?}");
                ensure!(
                    !refines || report.backward_error.is_some_and(|error| error <= 2.0 * dtype.epsilon()),
                    "{report:?}"
                );
                ratios::check_solve(dtype, &a, &beside(&rhs, solution.x)?, &b)
            });
        }
    }
}

fn refinement_hides_no_fault(device: &Device, cases: &mut Cases) {
    cases.check("errors", || {
        let solve = |a: [[f64; 2]; 2], b: [f64; 2]| device.solve_with(&a, &b, &refining());
        refused(solve([[1.0, 1.0], [1.0, 1.0]], [1.0, 1.0]), ErrorKind::NotPositiveDefinite, "pivot 2 of 2")?;
        refused(solve([[1.0, 0.0], [0.5, 1.0]], [1.0, 1.0]), ErrorKind::NotHermitian, "row 2, column 1")?;
        refused(solve([[1.0, 0.0], [0.0, 1.0]], [1.0, f64::NAN]), ErrorKind::NotFinite, "row 2").map(drop)
    });
    // Some of these round to a positive definite matrix in f32, and b = A·1 lacks the bad direction.
    for seed in 0..20 {
        cases.check(format!("rank 39 of 40, seed {seed}"), || {
            let g = matrices::random(Dtype::F64, 40, 39, seed);
            let a = wide::product(&g, &wide::adjoint(&g));
            let b = wide::product(&a, &wide::from_fn(40, 1, |_, _| c64::ONE));
            let [a, b] = [&a, &b].map(|values| Residence::Host.put::<f64>(device, values));
            match device.solve_with(&a?, &b?, &refining()) {
                Ok(solved) => ensure!(
                    matches!(solved.report.warnings[..], [Warning::IllConditioned { .. }]),
                    "{:?}",
                    solved.report
                ),
                outcome => drop(refused(outcome, ErrorKind::NotPositiveDefinite, "pivot 40")?),
            }
            Ok(())
        });
    }
}

fn jitter_mends_a_singular_matrix_and_says_how(device: &Device, cases: &mut Cases) {
    let (n, dtype) = (60, Dtype::C32);
    let g = matrices::random(dtype, n, 5, 1);
    let singular = wide::rounded(&wide::product(&g, &wide::adjoint(&g)), dtype);
    let plus = |shift: f64| {
        wide::map(&singular, |i, j, value| if i == j { (value.re + shift).into() } else { value })
    };
    let (options, b) =
        (CholeskyOptions::new().triangle(Triangle::Upper).jitter(), matrices::random(dtype, n, 1, 2));
    for residence in Residence::BOTH {
        let put = |values: &Wide| residence.put::<c32>(device, values);
        for (shift, jitters) in [(0.0, 1e-6..1e-3), (-1e-3, 1e-3..1e-2), (1.0, 0.0..1e-30)] {
            cases.check(format!("{residence:?} shifted by {shift}"), || {
                let mut a = put(&only(Triangle::Upper, &plus(shift)))?;
                let solution = device.solve_with(
                    &a,
                    &put(&b)?,
                    &SolveOptions::new().triangle(Triangle::Upper).jitter(),
                )?;
                ratios::check_solve(
                    dtype,
                    &plus(shift + solution.report.jitter),
                    &widen(solution.x.view())?,
                    &b,
                )?;
                let factor = device.cholesky_in_place(&mut a, &options, None)?.finish()?;
                let (jitter, l) = (factor.report().jitter, widen(factor.l()?.view())?);
                ensure!(
                    jitters.contains(&jitter) && jitters.contains(&solution.report.jitter),
                    "the jitter is {jitter:e}"
                );
                ensure!(wide::lower(&wide::adjoint(&widen(a.view())?)) == l, "the matrix does not hold U");
                ratios::check_factor(dtype, &plus(shift + jitter), &l)
            });
        }
        cases.check(format!("{residence:?} indefinite"), || {
            refused(
                device.cholesky_with(&put(&plus(-1.0))?, &options),
                ErrorKind::NotPositiveDefinite,
                "even with",
            )
            .map(drop)
        });
    }
}

fn inverses_are_where_the_matrix_was(device: &Device, cases: &mut Cases) {
    let a = Family::Matern.matrix(Dtype::C64, 150);
    for (residence, triangle) in Residence::BOTH.into_iter().zip([Triangle::Lower, Triangle::Upper]) {
        cases.check(format!("{residence:?} {triangle:?}"), || {
            let (like, mut given) =
                (residence.put::<c64>(device, &a)?, residence.put::<c64>(device, &only(triangle, &a))?);
            let factor = device
                .cholesky_in_place(&mut given, &CholeskyOptions::new().triangle(triangle), None)?
                .finish()?;
            let inverse = beside(&like, factor.inverse()?)?;
            ensure!(
                (factor.inverse_diagonal()?[149] / inverse[(149, 149)].re - 1.0).abs() < 1e-13,
                "the diagonal differs"
            );
            ratios::check_inverse(Dtype::C64, &a, &inverse)
        });
    }
}

#[test]
fn schedules_parse_from_their_names() {
    assert!(
        Schedule::all().all(|schedule| schedule.to_string().to_uppercase().parse().ok() == Some(schedule))
    );
    refused("fast".parse::<Schedule>(), ErrorKind::InvalidArgument, "use recursive, streamed").unwrap();
    let options = CholeskyOptions::new().schedule(Schedule::RightLooking);
    assert_eq!(Device::cpu().cholesky_with(&[[4.0]], &options).unwrap().report().schedule, None);
    refused(
        Device::cpu().cholesky_with(&[[4.0]], &options.block_size(0)),
        ErrorKind::InvalidArgument,
        "at least 1",
    )
    .unwrap();
}

mod from_host {
    use super::*;

    on_devices!(Devices; gpu; [every_schedule_runs_when_asked, large_matrices_follow_the_budget]);

    fn check(device: &Device, options: CholeskyOptions, expected: Schedule) -> Verdict {
        let (a, b) = (Family::Matern.matrix(Dtype::C32, 333), matrices::random(Dtype::C32, 333, 1, 1));
        let (options, rhs) = (options.triangle(Triangle::Upper), Residence::Host.put::<c32>(device, &b)?);
        let mut given = Residence::Host.put::<c32>(device, &only(Triangle::Upper, &a))?;
        let copied = device.cholesky_with(&given, &options)?;
        for factor in [copied, device.cholesky_in_place(&mut given, &options, None)?.finish()?] {
            let report = factor.report();
            ensure!(report.schedule == Some(expected) && report.fallback.is_none(), "{report:?}");
            ratios::check_solve(Dtype::C32, &a, &widen(factor.solve(&rhs)?.view())?, &b)?;
            ratios::check_inverse(Dtype::C32, &a, &widen(factor.inverse()?.view())?)?;
        }
        ratios::check_factor(Dtype::C32, &a, &wide::lower(&wide::adjoint(&widen(given.view())?)))
    }

    fn every_schedule_runs_when_asked(device: &Device, cases: &mut Cases) {
        for schedule in Schedule::all() {
            cases.check(schedule, || {
                check(device, CholeskyOptions::new().schedule(schedule).block_size(64), schedule)
            });
        }
        for (bytes, expected) in
            [(1 << 21, Schedule::Recursive), (1_200_000, Schedule::Streamed), (300_000, Schedule::OutOfCore)]
        {
            cases.check(format!("{bytes} bytes"), || {
                check(device, CholeskyOptions::new().gpu_memory(bytes), expected)
            });
        }
        cases.check("too few bytes", || {
            let options = CholeskyOptions::new().gpu_memory(20);
            refused(
                device.cholesky_with(&[[4.0, 2.0], [2.0, 10.0]], &options),
                ErrorKind::OutOfMemory,
                "needs at least",
            )
            .map(drop)
        });
    }

    fn large_matrices_follow_the_budget(device: &Device, cases: &mut Cases) {
        let process = Autoregression { n: 7001, rho: 0.99 };
        let a = process.matrix::<f64>().unwrap();
        for (bytes, expected) in [
            (usize::MAX, Schedule::Recursive),
            (560 << 20, Schedule::Streamed),
            (100 << 20, Schedule::OutOfCore),
        ] {
            cases.check(expected, || {
                let factor = device.cholesky_with(&a, &CholeskyOptions::new().gpu_memory(bytes))?;
                ensure!(factor.report().schedule == Some(expected), "{:?}", factor.report());
                process.check_logdet(factor.logdet()?)?;
                let report = device
                    .solve_with(&a, &vec![1.0; process.n], &SolveOptions::new().gpu_memory(bytes))?
                    .report;
                ensure!(
                    report.device == "cuda:0" && report.fallback.is_none() == (bytes == usize::MAX),
                    "{report:?}"
                );
                Ok(())
            });
        }
    }
}
