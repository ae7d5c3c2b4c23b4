//! The checked sparse solve, where it iterates.

use std::ops::ControlFlow;

use ferrolve::iterative::{Preconditioning, Stop};
use ferrolve::sparse::{Ordering, SparseSolveOptions};
use ferrolve::{Device, Dtype, ErrorKind, Method, Report, Warning};
use ferrolve_testkit::{Cases, Verdict, Wide, ensure, wide};

use super::{METHODS, chirp, convection};
use crate::api::support::{Devices, Residence, beside, refused};
use crate::direct::Sample;

on_devices!(Devices; cpu, gpu; [
    a_named_method_solves_each_column,
    a_preconditioner_that_fails_is_replaced,
    failures_name_their_cause,
    a_penalty_does_not_hide_the_other_rows,
    it_iterates_when_the_factors_would_be_too_large,
]);

fn by(method: Method) -> SparseSolveOptions {
    SparseSolveOptions::new().method(method)
}

fn solve(device: &Device, a: &Sample, b: &Wide, options: &SparseSolveOptions) -> ferrolve::Result<Report> {
    Ok(device.sparse_solve_with(&a.put::<f64>(), &Residence::Host.put(device, b)?, options)?.report)
}

fn check_report(report: &Report, method: Method, kind: Option<Preconditioning>) -> Verdict {
    let (stop, used) =
        (report.convergence.as_ref().map(|c| c.stop), report.preconditioner.as_ref().map(|m| m.kind));
    ensure!((report.method, stop, used) == (method, Some(Stop::Converged), kind), "{report:?}");
    Ok(())
}

fn a_named_method_solves_each_column(device: &Device, cases: &mut Cases) {
    let a = Sample::gallery("poisson2d:30");
    let (b, lower) = (a.right_hand_sides(Dtype::F64, 3), a.map(&|i, j, value| (i >= j).then_some(value)));
    for (method, given, options, kind) in [
        (Method::Cg, &a, by(Method::Cg), Some(Preconditioning::Multigrid)),
        (Method::Cg, &lower, by(Method::Cg).preconditioner(None), None),
        (Method::Bicgstab, &a, by(Method::Bicgstab), Some(Preconditioning::Ilu)),
        (Method::Gmres, &a, by(Method::Gmres).restart(9), Some(Preconditioning::Ilu)),
    ] {
        for residence in Residence::BOTH {
            cases.check(format!("{method} {kind:?} {residence:?}"), || {
                let (placed, options) = (residence.put::<f64>(device, &b)?, options.clone().tolerance(1e-11));
                let solution = device.sparse_solve_with(&given.put(), &placed, &options)?;
                let gap =
                    wide::difference(&b, &a.times(&beside(&placed, solution.x)?)).norm_l2() / b.norm_l2();
                ensure!(
                    gap < 1e-11 && solution.report.backward_error.is_some_and(|e| e < 1e-11),
                    "{gap:.1e}"
                );
                check_report(&solution.report, method, kind)
            });
        }
    }
}

fn a_preconditioner_that_fails_is_replaced(device: &Device, cases: &mut Cases) {
    let (a, b) = (Sample::whole(&[[0.0, 1.0], [2.0, 1.0]]), chirp(2));
    cases.check("by default", || {
        let report = solve(device, &a, &b, &by(Method::Gmres))?;
        ensure!(
            report.fallback.as_ref().is_some_and(|why| why.contains("gmres with ilu failed")),
            "{report:?}"
        );
        check_report(&report, Method::Gmres, None)
    });
    cases.check("unless it was named", || {
        let named = by(Method::Gmres).preconditioner(Some(Preconditioning::Ilu));
        let error = refused(solve(device, &a, &b, &named), ErrorKind::Singular, "pivot 1")?;
        ensure!(error.pivot() == Some(1), "{error:?}");
        Ok(())
    });
}

fn failures_name_their_cause(device: &Device, cases: &mut Cases) {
    let (grid, b) = (Sample::gallery("poisson2d:30"), chirp(900));
    let indefinite = grid.map(&|i, j, value| Some(if i == j { value - 2.0 } else { value }));
    let broken = wide::map(&b, |i, _, b| if i == 6 { f64::NAN.into() } else { b });
    let mut check = |a: &Sample, b: &Wide, options: SparseSolveOptions, kind, words: &str| {
        cases.check(format!("{words} {options:?}"), || {
            refused(solve(device, a, b, &options), kind, words).map(drop)
        });
    };
    for method in METHODS {
        check(&grid, &b, by(method).max_iterations(2), ErrorKind::NotConverged, "ran out of iterations");
        check(&grid, &b, by(method).tolerance(1e-20), ErrorKind::NotConverged, "raise the tolerance");
        check(
            &grid,
            &b,
            by(method).callback(|_| ControlFlow::Break(())),
            ErrorKind::NotConverged,
            "callback",
        );
        check(&grid, &broken, by(method), ErrorKind::NotFinite, "row 7");
    }
    check(&indefinite, &b, by(Method::Cg), ErrorKind::NotPositiveDefinite, "use gmres");
    check(&convection(Dtype::F64, 30), &b, by(Method::Cg), ErrorKind::NotHermitian, "use gmres");
}

/// One huge row makes up all of ‖b‖, so its first iteration meets any tolerance.
fn a_penalty_does_not_hide_the_other_rows(device: &Device, cases: &mut Cases) {
    let penalized = |spec: &str| {
        let a = Sample::gallery(spec).map(&|i, j, value| Some(if i + j == 0 { 1e30.into() } else { value }));
        let b = a.right_hand_sides(Dtype::F64, 1);
        (a, b)
    };
    cases.check("a named method warns", || {
        let (a, b) = penalized("poisson2d:30");
        let report = solve(device, &a, &b, &by(Method::Gmres))?;
        ensure!(matches!(report.warnings[..], [Warning::UnevenRows { .. }]), "{report:?}");
        Ok(())
    });
    cases.check("the automatic one is right or fails", || {
        let (a, b) = penalized("stencil:500x500:scatter=1");
        match solve(device, &a, &b, &SparseSolveOptions::new().ordering(Ordering::Natural)) {
            Ok(report) => ensure!(report.backward_error.is_some_and(|error| error < 1e-13), "{report:?}"),
            failure => drop(refused(failure, ErrorKind::OutOfMemory, "iterating failed too")?),
        }
        Ok(())
    });
}

/// In their natural order the factors of these matrices are all but dense.
fn it_iterates_when_the_factors_would_be_too_large(device: &Device, cases: &mut Cases) {
    let natural = SparseSolveOptions::new().ordering(Ordering::Natural);
    for (values, method) in [("symmetric", Method::Cg), ("varying", Method::Bicgstab)] {
        cases.check(values, || {
            let a = Sample::gallery(&format!("stencil:500x500:scatter=1:values={values}"));
            let report = solve(device, &a, &chirp(250_000), &natural)?;
            ensure!(report.fallback.as_ref().is_some_and(|why| why.contains("it iterated")), "{report:?}");
            ensure!(
                report.method == method && report.backward_error.is_some_and(|e| e < 1e-14),
                "{report:?}"
            );
            Ok(())
        });
    }
    cases.check("and not when they are small", || {
        let report = solve(device, &Sample::gallery("poisson2d:30"), &chirp(900), &natural)?;
        ensure!(report.method == Method::Cholesky && report.convergence.is_none(), "{report:?}");
        Ok(())
    });
}
