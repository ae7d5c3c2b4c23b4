//! Factors and solves of positive definite matrices.
//!
//! The upper triangle of a column-major matrix reaches the kernels as the lower triangle of a row-major
//! one, and the reverse, so the two orders cover both triangles.

use ferrolve_core::kernels::Precision;
use ferrolve_core::{Dtype, Part, c64};
use ferrolve_dense::cholesky::Schedule;
use ferrolve_testkit::matrices::{self, Family};
use ferrolve_testkit::{Cases, DTYPES, Storage, Stored, Verdict, Wide, ensure, ratios, wide};

use super::rig::{Method, Rig};

on_devices!(Rig; reference, cpu, gpu, gpu_portable; [
    every_order_and_storage,
    every_schedule_and_panel_width,
    updates_wider_than_a_band,
    lapack_matrix_types,
    imaginary_parts_on_the_diagonal_are_ignored,
    repeated_runs_give_the_same_bits,
]);

/// The factor, provided that it came from the fastest kernels and that nothing else was written.
pub fn factored(rig: &Rig, dtype: Dtype, a: &Wide, storage: Storage, method: Method) -> Verdict<Stored> {
    let mut l = Stored::new(dtype, a, Part::Lower, storage);
    let outcome = rig.factor(&mut l, method)?;
    outcome.status.clone()?;
    ensure!(outcome.fallback.is_none(), "fell back: {outcome:?}");
    // Below that order, single precision may do without the packed copy by design.
    if a.nrows() >= rig.medium() {
        let is_half = method.precision == Precision::Half && dtype.is_single() && !matches!(rig, Rig::Cpu(_));
        ensure!((outcome.precision == Precision::Half) == is_half, "the wrong precision: {outcome:?}");
        if let Rig::Gpu(gpu) = rig {
            let path = if gpu.target.is_hopper() { "wgmma" } else { "portable" };
            let expected = if dtype.is_single() { path } else { "FP64" };
            ensure!(outcome.kernels.contains(expected), "not on {expected}: {outcome:?}");
        }
    }
    l.checked()?;
    Ok(l)
}

fn check_factor(rig: &Rig, dtype: Dtype, a: &Wide, storage: Storage, method: Method) -> Verdict<Stored> {
    let l = factored(rig, dtype, a, storage, method)?;
    let values = l.read();
    ratios::check_factor(dtype, a, &values)?;
    // The ratio's factor n would let a tile of FP16 accuracy through.
    if dtype.is_single() && a.nrows() > 0 {
        let error = ratios::scaled_factor_error(a, &values) / dtype.epsilon();
        ensure!(error < ratios::LIMIT, "the scaled error is {error:.1} ε");
    }
    Ok(l)
}

fn check_factor_and_solves(rig: &Rig, dtype: Dtype, a: &Wide, storage: Storage) -> Verdict {
    let l = check_factor(rig, dtype, a, storage, Method::default())?;
    for columns in [1, 5] {
        let b = wide::rounded(&wide::product(a, &matrices::random(dtype, a.nrows(), columns, 4)), dtype);
        let mut x = Stored::new(dtype, &b, Part::All, storage);
        rig.solve(&l, &mut x)?;
        ratios::check_solve(dtype, a, &x.checked()?, &b)
            .map_err(|why| format!("{columns} columns: {why}"))?;
    }
    Ok(())
}

fn every_order_and_storage(rig: &Rig, cases: &mut Cases) {
    for dtype in DTYPES {
        for n in rig.orders() {
            let a = Family::Wishart.matrix(dtype, n);
            // Large orders take every other storage, which still gives each of them both orders.
            let storages = if n < 300 { 0..6 } else { 3 * n..3 * n + 3 };
            for storage in storages.map(Storage::turn) {
                cases.check(format!("{dtype} n={n} {storage}"), || {
                    check_factor_and_solves(rig, dtype, &a, storage)
                });
            }
        }
    }
}

fn every_schedule_and_panel_width(rig: &Rig, cases: &mut Cases) {
    let widths = if let Rig::Cpu(_) = rig { 1..=1 } else { 1..=3 };
    for dtype in DTYPES {
        for n in [2 * rig.tile(dtype), 4 * rig.tile(dtype) - 1, rig.medium()] {
            let a = Family::Wishart.matrix(dtype, n);
            for (turn, schedule) in [(n, Schedule::Recursive), (n + 3, Schedule::Blocked)] {
                for width in widths.clone() {
                    let (storage, method) =
                        (Storage::turn(turn + width), Method { schedule, ..Method::default() });
                    cases.check(format!("{dtype} n={n} {storage} {schedule:?} panel={width}"), || {
                        check_factor(&rig.with_panel(width), dtype, &a, storage, method).map(drop)
                    });
                }
            }
        }
    }
}

/// A GPU walks an update in bands of eight tile columns. These have a full band and a partial one,
/// and sums that are cut into three launches.
fn updates_wider_than_a_band(rig: &Rig, cases: &mut Cases) {
    let mut rig = *rig;
    if let Rig::Gpu(gpu) = &mut rig {
        gpu.profile.deepest_sum = 3;
    }
    for (turn, dtype) in DTYPES.into_iter().enumerate() {
        let tile = if let Rig::Cpu(_) = rig { 64 } else { rig.tile(dtype) };
        for (n, schedule) in [(16 * tile + 5, Schedule::Recursive), (12 * tile - 3, Schedule::Blocked)] {
            let (a, storage) = (Family::Matern.matrix(dtype, n), Storage::turn(turn + n / tile));
            cases.check(format!("{dtype} n={n} {storage} {schedule:?} panel=2"), || {
                check_factor(&rig.with_panel(2), dtype, &a, storage, Method { schedule, ..Method::default() })
                    .map(drop)
            });
        }
    }
}

fn lapack_matrix_types(rig: &Rig, cases: &mut Cases) {
    for dtype in DTYPES {
        for (turn, family) in Family::lapack(dtype).into_iter().enumerate() {
            for n in [1, 2, 5, 50, 3 * rig.tile(dtype) - 5] {
                let (a, storage) = (family.matrix(dtype, n), Storage::turn(turn + n));
                cases.check(format!("{dtype} n={n} {storage} {family:?} panel=2"), || {
                    check_factor_and_solves(&rig.with_panel(2), dtype, &a, storage)
                });
            }
        }
    }
}

fn imaginary_parts_on_the_diagonal_are_ignored(rig: &Rig, cases: &mut Cases) {
    for dtype in [Dtype::C32, Dtype::C64] {
        for n in [1, 20, 3 * rig.tile(dtype)] {
            let (rig, a) = (rig.with_panel(1), Family::Wishart.matrix(dtype, n));
            for im in [3.0, f64::NAN] {
                let spoilt = wide::map(&a, |i, j, value| if i == j { c64::new(value.re, im) } else { value });
                cases.check(format!("{dtype} n={n} im={im}"), || {
                    let l = factored(&rig, dtype, &spoilt, Storage::PLAIN, Method::default())?;
                    ratios::check_factor(dtype, &a, &l.read())
                });
            }
        }
    }
}

fn repeated_runs_give_the_same_bits(rig: &Rig, cases: &mut Cases) {
    let n = rig.medium();
    for dtype in DTYPES {
        let a = Family::Matern.matrix(dtype, n);
        for (width, columns) in [(2, 1), (32, 5)] {
            let (rig, b) = (rig.with_panel(width), matrices::random(dtype, n, columns, 5));
            let run = || -> Verdict<_> {
                let l = factored(&rig, dtype, &a, Storage::PLAIN, Method::default())?;
                let mut x = Stored::new(dtype, &b, Part::All, Storage::PLAIN);
                rig.solve(&l, &mut x)?;
                Ok((l, x))
            };
            cases.check(format!("{dtype} n={n} panel={width} columns={columns}"), || {
                let first = run()?;
                for repeat in 1..=4 {
                    let again = run()?;
                    ensure!(again.0 == first.0, "the factor differs in repeat {repeat}");
                    ensure!(again.1 == first.1, "the solution differs in repeat {repeat}");
                }
                Ok(())
            });
        }
    }
}
