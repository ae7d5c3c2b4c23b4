//! What the public API adds: triangles, residence, pairs of matrices, limits and errors.

use ferrolve::{
    Device, Dtype, EighOptions, ErrorKind, JacobiOptions, Matrix, Method, Order, SolveOptions, SvdOptions,
    Triangle, c32, c64,
};
use ferrolve_dense::svd::Vectors;
use ferrolve_testkit::matrices::{self, Family};
use ferrolve_testkit::{Cases, DTYPES, ensure, wide, with_scalar};

use super::checks::{check_dual, check_pairs, check_small, hermitian, stretched};
use super::subject::{Subject, widened};
use crate::api::support::{Devices, Residence, beside, refused, widen};

on_devices!(Devices; cpu, gpu; [
    known_values_come_from_either_triangle,
    pairs_of_matrices_are_solved_or_refused,
    jacobi_stops_where_it_is_told,
    batches_may_be_stacked_empty_or_very_long,
    faults_are_named,
    large_cases_converge,
]);

fn known_values_come_from_either_triangle(device: &Device, cases: &mut Cases) {
    let lower: [&[(f64, f64)]; 4] = [
        &[(195.01, 0.0)],
        &[(20.49, 18.11), (182.72, 0.0)],
        &[(52.17, 31.23), (51.15, -9.87), (239.84, 0.0)],
        &[(26.81, 39.98), (41.55, -4.35), (45.49, -5.10), (223.32, 0.0)],
    ];
    let entry = |i: usize, j: usize| c64::new(lower[i][j].0, lower[i][j].1);
    let a = wide::from_fn(4, 4, |i, j| if i >= j { entry(i, j) } else { entry(j, i).conj() });
    for (triangle, residence) in [Triangle::Lower, Triangle::Upper].into_iter().zip(Residence::BOTH) {
        cases.check(format!("{triangle:?}"), || {
            let half = wide::map(&a, |i, j, a| {
                if i == j || (i > j) == (triangle == Triangle::Lower) { a } else { f64::NAN.into() }
            });
            let half = residence.put::<c64>(device, &half)?;
            let found = device.eigh_with(&half, &EighOptions::new().triangle(triangle))?;
            let known = [136.8219, 158.9064, 192.3585, 352.8033];
            ensure!(
                found.values.iter().zip(known).all(|(found, known)| (found - known).abs() < 1e-4),
                "{:?}",
                found.values
            );
            ensure!(
                found.report.method == Method::Tridiagonal && found.report.device == device.to_string(),
                "{:?}",
                found.report
            );
            check_pairs(Dtype::C64, &a, &found.values, &beside(&half, found.vectors)?)
        });
    }
    cases.check("2, 3 and 4", || {
        let values = device.eigvalsh::<f32>(&[[3.5, 0.5, 0.0], [0.5, 3.5, 0.0], [0.0, 0.0, 2.0f32]])?;
        ensure!(
            values.iter().zip([2.0, 3.0, 4.0]).all(|(found, known)| (found - known).abs() < 1e-6),
            "{values:?}"
        );
        Ok(())
    });
    cases.check("singular vectors stay on the device", || {
        let a = device.upload(&[[3.0, 4.0f64]])?;
        let found = device.svd(&a)?;
        let (u, vt) = (beside(&a, found.u)?, beside(&a, found.vt)?);
        ensure!((u[(0, 0)] * found.values[0] * vt[(0, 1)] - 4.0).norm() < 1e-14, "{u:?} {vt:?}");
        Ok(())
    });
}

fn pairs_of_matrices_are_solved_or_refused(device: &Device, cases: &mut Cases) {
    for (dtype, (n, residence)) in DTYPES.into_iter().flat_map(|dtype| {
        [0, 1, 150].into_iter().zip(Residence::BOTH.into_iter().cycle()).map(move |case| (dtype, case))
    }) {
        cases.check(format!("{dtype} {n}"), || {
            let (a, b) = (
                hermitian(dtype, &matrices::random(dtype, n, n, 2)),
                Family::Geometric(10.0).matrix(dtype, n),
            );
            let options = EighOptions::new().checked().indices(n / 3..n);
            let (values, x) = with_scalar!(dtype, T => {
                let a = residence.put::<T>(device, &a)?;
                let found = device.eigh_generalized(&a, &Residence::Host.put::<T>(device, &b)?, &options)?;
                (widened(found.values), beside(&a, found.vectors)?)
            });
            ensure!(values.len() == n - n / 3 && values.is_sorted(), "{values:?}");
            let bx = wide::product(&b, &x);
            let residual = wide::difference(&wide::product(&a, &x), &stretched(&bx, &values));
            check_small(dtype, "the residual", wide::norm(&residual), wide::norm(&a) * wide::norm(&x), n)?;
            check_dual(dtype, &x, &bx)
        });
    }
    cases.check("bad pairs", || {
        let (a, plain) = ([[1.0, 0.0], [0.0, 2.0]], EighOptions::new());
        let error = refused(
            device.eigh_generalized(&a, &[[1.0, 2.0], [2.0, 1.0]], &plain),
            ErrorKind::NotPositiveDefinite,
            "B: ",
        )?;
        ensure!(error.pivot() == Some(2), "{error:?}");
        refused(device.eigh_generalized(&a, &[[1.0]], &plain), ErrorKind::InvalidArgument, "B is 1 x 1")?;
        refused(
            device.eigh_generalized(&a, &[[1.0, 0.0], [0.0, f64::NAN]], &plain),
            ErrorKind::NotFinite,
            "B: ",
        )?;
        refused(
            device.eigh_generalized(&[[1e300]], &[[1e-300]], &plain),
            ErrorKind::Inaccurate,
            "too large",
        )?;
        refused(
            device.eigh_generalized(&[[1e-300]], &[[1e300]], &plain),
            ErrorKind::Inaccurate,
            "too small",
        )?;
        let found = device.eigh_generalized(&a, &[[1.0, 1.0], [1.0, 1.0 + 4.0 * f64::EPSILON]], &plain)?;
        ensure!(found.report.warnings.len() == 1, "a nearly singular B got no warning");
        Ok(())
    });
}

fn jacobi_stops_where_it_is_told(device: &Device, cases: &mut Cases) {
    cases.check("f64", || {
        let a = hermitian(Dtype::F64, &matrices::random(Dtype::F64, 50, 50, 3));
        let given = Residence::Host.put::<f64>(device, &a)?;
        let run = |limits| device.eigh_with(&given, &EighOptions::new().checked().jacobi(limits));
        let (rough, fine) = (run(JacobiOptions::new().tolerance(1e-2))?, run(JacobiOptions::new())?);
        let [stop, end] = [&rough, &fine].map(|found| found.convergence.unwrap());
        ensure!(
            stop.sweeps < end.sweeps && stop.residual <= 1e-2 && end.residual < 1.2e-16,
            "{stop:?} {end:?}"
        );
        let v = widen(rough.vectors.view())?;
        let residual =
            wide::difference(&wide::product(&a, &v), &stretched(&v, &rough.values)).norm_l2() / a.norm_l2();
        ensure!((residual / stop.residual - 1.0).abs() < 1e-6, "the residual is {residual:e}, not {stop:?}");
        run(JacobiOptions::new().max_sweeps(end.sweeps))?;
        refused(run(JacobiOptions::new().max_sweeps(2)), ErrorKind::NotConverged, "after 2 sweeps")?;
        refused(run(JacobiOptions::new().tolerance(f64::NAN)), ErrorKind::InvalidArgument, "tolerance")
            .map(drop)
    });
}

fn batches_may_be_stacked_empty_or_very_long(device: &Device, cases: &mut Cases) {
    cases.check("stacked upper triangles", || {
        let items: Vec<_> =
            (0..3).map(|seed| hermitian(Dtype::C32, &matrices::random(Dtype::C32, 5, 5, seed))).collect();
        let stacked =
            wide::from_fn(15, 5, |i, j| if i % 5 <= j { items[i / 5][(i % 5, j)] } else { f64::NAN.into() });
        let a = Residence::Uploaded.put::<c32>(device, &stacked)?;
        let found = device.eigh_batch_with(&a, &EighOptions::new().triangle(Triangle::Upper))?;
        let (values, vectors) = (widened(found.values.to_vec()?), beside(&a, found.vectors)?);
        let vectors = |item: usize| wide::from_fn(5, 5, |i, j| vectors[(5 * item + i, j)]);
        (0..3).try_for_each(|item| {
            check_pairs(Dtype::C32, &items[item], &values[5 * item..][..5], &vectors(item))
        })
    });
    cases.check("no items", || {
        let found = device.eigh_batch(&Matrix::<f64>::zeros(0, 4)?)?;
        ensure!((found.values.rows(), found.values.cols(), found.vectors.rows()) == (4, 0, 0), "{found:?}");
        Ok(())
    });
    cases.check("more items than a grid has rows", || {
        let count = 70_000;
        let entries = (0..count).flat_map(|item| [item as f64, 0.0, 0.0, -1.0]).collect();
        let values =
            device.eigh_batch(&Matrix::from_vec(entries, 2 * count, 2, Order::RowMajor)?)?.values.to_vec()?;
        ensure!(
            values.chunks(2).zip(0..).all(|(found, item)| found == [-1.0, item.into()]),
            "an item is wrong"
        );
        Ok(())
    });
}

fn faults_are_named(device: &Device, cases: &mut Cases) {
    use ErrorKind::*;
    cases.check("each", || {
        let (a, with) = ([[1.0, 5.0], [2.0, 1.0]], EighOptions::new);
        refused(device.eigh_with(&a, &with().checked()), NotHermitian, "not symmetric")?;
        refused(device.eigh(&[[1.0, 0.0], [f64::NAN, 1.0]]), NotFinite, "row 2, column 1")?;
        refused(device.eigh(&[[1.0, 0.0]]), InvalidArgument, "must be square")?;
        refused(device.eigh_with(&a, &with().indices(1..3)), InvalidArgument, "the 2 eigenvalues")?;
        refused(device.eigh_with(&a, &with().interval(2.0, 1.0)), InvalidArgument, "no interval")?;
        refused(device.eigvalsh(&[[f64::MAX; 2]; 2]), Inaccurate, "too large for f64")?;
        refused(device.eigh_batch_with(&a, &with().indices(0..1)), InvalidArgument, "no subsets")?;
        refused(device.eigh_batch_with(&a, &with().checked()), NotHermitian, "item 0")?;
        refused(device.svd(&[[1.0, 2.0, f64::INFINITY]]), NotFinite, "row 1, column 3")?;
        refused(device.svd_with(&[[f64::MAX; 3]; 2], &SvdOptions::new().full()), Inaccurate, "too large")?;
        refused(
            device.solve_with(&a, &[1.0, 1.0], &SolveOptions::new().method(Method::Svd)),
            InvalidArgument,
            "svd",
        )
        .map(drop)
    });
}

fn large_cases_converge(device: &Device, cases: &mut Cases) {
    let (subject, dtype) = (Subject::Device(device.clone()), Dtype::F32);
    cases.check("low rank", || {
        let g = matrices::random(dtype, 1100, 5, 4);
        subject.check_eigh(dtype, &hermitian(dtype, &wide::product(&g, &wide::adjoint(&g))), false).map(drop)
    });
    for (rows, cols) in [(50_000, 10), (10, 50_000)] {
        cases.check(format!("{rows} x {cols}"), || {
            let a = matrices::random(dtype, rows, cols, 5);
            let values = subject.check_svd(dtype, &a, Vectors::Thin)?;
            // LAPACK's ratios allow much at this length.
            let error = values.iter().map(|value| value * value).sum::<f64>().sqrt() / a.norm_l2() - 1.0;
            check_small(dtype, "the norm", error.abs(), 1.0, 1)
        });
    }
}
