//! Matrices that have no factor: the first failing pivot is reported as LAPACK's `info` is.

use ferrolve_core::{Dtype, ErrorKind, Part, c64};
use ferrolve_testkit::matrices::Family;
use ferrolve_testkit::{Cases, DTYPES, Storage, Stored, Verdict, Wide, ensure, ratios, wide};

use super::rig::{Method, Rig};

on_devices!(Rig; reference, cpu, gpu, gpu_portable; [
    the_first_failing_pivot_is_reported,
    a_value_that_is_not_finite_fails_in_its_row,
    singular_and_saddle_point_matrices,
]);

/// Requires a failure of this kind at `column`, counted from 0, and a right factor of the block before it.
fn check_failure(
    rig: &Rig,
    dtype: Dtype,
    a: &Wide,
    storage: Storage,
    column: usize,
    kind: ErrorKind,
) -> Verdict {
    let mut l = Stored::new(dtype, a, Part::Lower, storage);
    let error = rig.with_panel(2).factor(&mut l, Method::default())?.status.err().ok_or("it succeeded")?;
    ensure!(
        (error.kind(), error.pivot()) == (kind, Some(column + 1)),
        "not {kind:?} at {}: {error}",
        column + 1
    );
    ratios::check_factor(dtype, &wide::leading(a, column), &wide::leading(&l.checked()?, column))
}

fn the_first_failing_pivot_is_reported(rig: &Rig, cases: &mut Cases) {
    for dtype in DTYPES {
        let tile = rig.tile(dtype);
        for n in [20, 3 * tile - 2] {
            let good = Family::Wishart.matrix(dtype, n);
            let columns = [0, 7, 8, n / 2, tile - 1, tile, 2 * tile - 1, 2 * tile, n - 1];
            for (turn, k) in columns.into_iter().filter(|&k| k < n).enumerate() {
                let zeroed = wide::map(&good, |i, j, value| if i == k || j == k { c64::ZERO } else { value });
                // The pivots after it fail too, and must not take its place.
                let negated = wide::map(&good, |i, j, value| if i == j && i >= k { -value } else { value });
                for (name, a, storage) in
                    [("zero", zeroed, Storage::turn(turn)), ("negative", negated, Storage::turn(turn + 1))]
                {
                    cases.check(format!("{dtype} n={n} {storage} {name} at {k}"), || {
                        check_failure(rig, dtype, &a, storage, k, ErrorKind::NotPositiveDefinite)
                    });
                }
            }
        }
    }
}

fn a_value_that_is_not_finite_fails_in_its_row(rig: &Rig, cases: &mut Cases) {
    for dtype in DTYPES {
        let tile = rig.tile(dtype);
        let mut values = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY].map(c64::from).to_vec();
        values.extend(dtype.is_complex().then_some(c64::new(0.0, f64::NAN)));
        for n in [2, 3 * tile - 2] {
            let good = Family::Wishart.matrix(dtype, n);
            let places = [
                (0, 0),
                (1, 0),
                (tile, tile),
                (tile, tile - 1),
                (tile + 3, 2),
                (n - 1, 0),
                (n - 1, n - 2),
                (n - 1, n - 1),
            ];
            for (turn, (i, j)) in places.into_iter().filter(|&(i, _)| i < n).enumerate() {
                for &value in values.iter().filter(|value| i != j || value.im == 0.0) {
                    let (mut a, storage) = (good.clone(), Storage::turn(turn));
                    a[(i, j)] = value;
                    cases.check(format!("{dtype} n={n} {storage} {value} at ({i}, {j})"), || {
                        check_failure(rig, dtype, &a, storage, i, ErrorKind::NotFinite)
                    });
                }
            }
        }
    }
}

fn singular_and_saddle_point_matrices(rig: &Rig, cases: &mut Cases) {
    for dtype in DTYPES {
        let (n, k) = (3 * rig.tile(dtype), rig.tile(dtype) + 5);
        // Its zero block gives the scaling of the FP16 copy nothing to go by.
        let saddle =
            wide::map(
                &Family::Wishart.matrix(dtype, n),
                |i, j, value| if i.min(j) >= k { c64::ZERO } else { value },
            );
        let filled = |n, value: f64| wide::from_fn(n, n, |_, _| value.into());
        for (name, a, column, kind) in [
            ("saddle point", saddle, k, ErrorKind::NotPositiveDefinite),
            ("ones", filled(2, 1.0), 1, ErrorKind::NotPositiveDefinite),
            ("ones", filled(n, 1.0), 1, ErrorKind::NotPositiveDefinite),
            ("zeros", filled(n, 0.0), 0, ErrorKind::NotPositiveDefinite),
            ("NaNs", filled(2, f64::NAN), 0, ErrorKind::NotFinite),
        ] {
            cases.check(format!("{dtype} n={} {name}", a.nrows()), || {
                check_failure(rig, dtype, &a, Storage::PLAIN, column, kind)
            });
        }
    }
}
