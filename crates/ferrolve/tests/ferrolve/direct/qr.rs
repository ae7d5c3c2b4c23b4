//! Sparse QR and least squares. The method itself is tested beside its code.

use ferrolve::sparse::{SparseLeastSquaresOptions, SparseQrOptions};
use ferrolve::{Device, Dtype, LeastSquaresOptions, Scalar, Warning};
use ferrolve_testkit::{Cases, DTYPES, Verdict, ensure, matrices, wide, with_scalar};

use super::{Sample, get, put};
use crate::api::support::{Devices, Residence, assert_invalid, beside};

on_devices!(Devices; cpu, gpu; [least_squares_match_the_dense_ones]);

fn check_against_dense<T: Scalar>(device: &Device, a: &Sample) -> Verdict {
    let (b, weights) = (
        matrices::random(T::DTYPE, a.shape.0, 2, 1),
        Vec::from_iter((0..a.shape.0).map(|row| (row % 7) as f64)),
    );
    let (given, options) =
        (Residence::Uploaded.put::<T>(device, &b)?, SparseLeastSquaresOptions::new().weights(&weights));
    let found = device.sparse_least_squares_with(&a.put::<T>(), &given, &options)?;
    let exact = Device::cpu().least_squares_with(
        &put::<T>(&a.dense()),
        &put::<T>(&b),
        &LeastSquaresOptions::new().weights(&weights),
    )?;
    ensure!(
        (found.rank, found.degrees_of_freedom) == (exact.rank, exact.degrees_of_freedom),
        "{found:?}, not {exact:?}"
    );
    ensure!(
        found.report.device == "cpu" && found.report.fallback.is_some() == (device.to_string() != "cpu"),
        "{found:?}"
    );
    ensure!(found.report.warnings.len() == exact.report.warnings.len(), "{found:?}, not {exact:?}");
    let (x, exact) = (beside(&given, found.x)?, get(Ok(exact.x))?);
    ensure!(
        wide::norm(&wide::difference(&x, &exact)) <= 1e3 * T::DTYPE.epsilon() * wide::norm(&exact),
        "the solutions differ"
    );
    Ok(())
}

fn least_squares_match_the_dense_ones(device: &Device, cases: &mut Cases) {
    for dtype in DTYPES {
        let tall = Sample::random(dtype, (90, 30), 3);
        let deficient = tall.map(&|_, j, value| (j % 10 > 0).then_some(value));
        for (name, a) in [("wide", tall.adjoint()), ("tall", tall), ("deficient", deficient)] {
            cases.check(
                format_args!("{name} {dtype}"),
                || with_scalar!(dtype, T => check_against_dense::<T>(device, &a)),
            );
        }
    }
}

#[test]
fn the_factors_give_the_rank_and_the_shortest_solution() -> Verdict {
    let a = Sample::whole(&[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0], [7.0, 8.0, 9.0]]);
    let analysis = Device::auto().analyze_qr(&a.put::<f64>(), &SparseQrOptions::new())?;
    let qr = analysis.factor(&a.put::<f64>())?;
    assert!(analysis.fill().entries >= 6 && qr.rank() == 2 && qr.reveals_rank() && qr.logabsdet().is_none());
    assert!(matches!(qr.report().warnings[..], [Warning::RankDeficient { rank: 2, full: 3, .. }]));
    let (r, order) = (Sample::of(&qr.r()?), qr.permutation());
    let gram = a.adjoint().times(&a.dense());
    let entries = (0..9).map(|at| (at / 3, at % 3, gram[(at / 3, at % 3)])).collect();
    Sample { shape: (3, 3), entries }.check_product(Dtype::F64, [&r.adjoint(), &r], [&order, &order])?;
    // It is the projection away from (1, −2, 1).
    let null = [1.0, -2.0, 1.0];
    let gap = wide::map(&get(qr.solve(&put(&a.dense())))?, |i, j, x| {
        x - f64::from(i == j) + null[i] * null[j] / 6.0
    });
    assert!(wide::norm(&gap) < 1e-13);
    assert_invalid(
        Device::cpu().sparse_qr_with(&a.put::<f64>(), &SparseQrOptions::new().rank_tolerance(2.0)),
        "rank tolerance",
    );
    Ok(())
}
