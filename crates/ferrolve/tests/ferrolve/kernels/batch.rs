//! Batches, at orders on both sides of every change of kernel.

use ferrolve_core::kernels::{BatchKernels, Breakdown};
use ferrolve_core::{Arrangement, Dtype, Items, ItemsMut, Part, Result, c64};
use ferrolve_dense::cholesky;
use ferrolve_testkit::matrices::{self, Family};
use ferrolve_testkit::{Cases, DTYPES, Storage, Stored, Verdict, Wide, ensure, ratios, wide, with_scalar};

use super::rig::{Rig, changing, dispatch, reading};

on_devices!(Rig; reference, cpu, gpu, gpu_portable; [items_are_factored_and_solved_and_failures_stay_apart]);

/// What stands above each diagonal. It must be neither read nor changed.
const ABOVE: c64 = c64::new(7e30, 0.0);

#[derive(Clone, Copy, Debug)]
struct Shape {
    count: usize,
    arrangement: Arrangement,
}

impl Shape {
    fn join(self, items: &[Wide]) -> Wide {
        let (rows, cols) = items[0].shape();
        match self.arrangement {
            Arrangement::Stacked => {
                wide::from_fn(rows * self.count, cols, |i, j| items[i / rows][(i % rows, j)])
            }
            Arrangement::SideBySide => {
                wide::from_fn(rows, cols * self.count, |i, j| items[j / cols][(i, j % cols)])
            }
        }
    }

    fn item(self, whole: &Wide, item: usize) -> Wide {
        let (rows, cols) = whole.shape();
        match self.arrangement {
            Arrangement::Stacked => {
                wide::from_fn(rows / self.count, cols, |i, j| whole[(item * rows / self.count + i, j)])
            }
            Arrangement::SideBySide => {
                wide::from_fn(rows, cols / self.count, |i, j| whole[(i, item * cols / self.count + j)])
            }
        }
    }
}

type Findings = (Vec<(usize, Breakdown)>, Vec<f64>);

/// Factors A, solves for X, and copies the factors out.
fn run(rig: &Rig, Shape { count, arrangement }: Shape, [a, x, copy]: [&mut Stored; 3]) -> Result<Findings> {
    dispatch!(rig, a.dtype, |k, T| {
        let failures = changing::<_, T, _>(k, a, |a| {
            cholesky::factor_items(k, ItemsMut::new(a, count, arrangement))?.read()
        })?;
        reading::<_, T, _>(k, a, |l| {
            let l = Items::new(l, count, arrangement);
            changing(k, x, |x| cholesky::solve_items(k, l, ItemsMut::new(x, count, arrangement)))?;
            changing(k, copy, |copy| k.copy_lower_items(l, ItemsMut::new(copy, count, arrangement)))?;
            Ok((failures, k.logdet_items(l)?))
        })
    })
}

fn check(rig: &Rig, dtype: Dtype, n: usize, shape: Shape, storage: Storage) -> Verdict {
    let families = [Family::Matern, Family::Scaled, Family::Wishart].map(|family| family.matrix(dtype, n));
    // Items 1 and 4 fail, at their last pivot and in the middle.
    let faults = [(1, n - 1, -1.0), (4, n / 2, f64::NAN)];
    let item = |item: usize| {
        let fault = faults.iter().find(|fault| fault.0 == item);
        wide::map(&families[item % 3], |i, j, value| match fault {
            Some(&(_, k, bad)) if i == k && j == k => bad.into(),
            _ => value * (1 << (item % 5)) as f64,
        })
    };
    let a: Vec<Wide> = (0..shape.count).map(item).collect();
    let b: Vec<Wide> =
        (0..shape.count).map(|item| matrices::random(dtype, n, 1 + n % 3, item as u64)).collect();
    let given: Vec<Wide> =
        a.iter().map(|a| wide::map(a, |i, j, value| if i < j { ABOVE } else { value })).collect();
    let mut stored =
        [&given, &b, &given].map(|items| Stored::new(dtype, &shape.join(items), Part::All, storage));
    let (failures, logdets) = run(rig, shape, stored.each_mut())?;
    let (factors, solutions, copies) = (stored[0].checked()?, stored[1].checked()?, stored[2].checked()?);

    let failed: Vec<_> = failures.iter().map(|(item, breakdown)| (*item, breakdown.column)).collect();
    ensure!(failed == faults.map(|(item, k, _)| (item, k)), "the failures are {failures:?}");
    for item in 0..shape.count {
        let (left, x) = (shape.item(&factors, item), shape.item(&solutions, item));
        let above_is_kept = (0..n).all(|j| (0..j).all(|i| (left[(i, j)] / ABOVE - 1.0).norm() < 1e-6));
        ensure!(above_is_kept, "item {item} was written above its diagonal");
        if faults.iter().any(|fault| fault.0 == item) {
            let is_nan = logdets[item].is_nan() && x.col_iter().all(|x| x.iter().all(|x| x.is_nan()));
            ensure!(is_nan, "item {item} failed, but has results");
            continue;
        }
        let (l, named) = (wide::lower(&left), |why| format!("item {item}: {why}"));
        ensure!(shape.item(&copies, item) == l, "the copy of item {item} differs");
        ratios::check_factor(dtype, &a[item], &l).map_err(named)?;
        ratios::check_solve(dtype, &a[item], &x, &b[item]).map_err(named)?;
        let error = ratios::scaled_factor_error(&a[item], &l) / dtype.epsilon();
        ensure!(error < 4.0 + (n as f64).sqrt(), "item {item} has an error of {error:.1} ε");
        let logdet: f64 = (0..n).map(|k| 2.0 * l[(k, k)].re.ln()).sum();
        ensure!(
            (logdets[item] - logdet).abs() < 1e-9,
            "item {item} has logdet {}, not {logdet}",
            logdets[item]
        );
    }
    Ok(())
}

fn items_are_factored_and_solved_and_failures_stay_apart(rig: &Rig, cases: &mut Cases) {
    let mut turn = 0;
    let mut add = |rig: Rig, dtype, n: usize, count, note: &str| {
        turn += 1;
        let arrangement = if turn % 4 < 2 { Arrangement::SideBySide } else { Arrangement::Stacked };
        let (shape, storage) = (Shape { count, arrangement }, Storage::turn(turn));
        cases.check(format!("{dtype} n={n} {shape:?} {storage} {note}"), || {
            check(&rig, dtype, n, shape, storage)
        });
    };
    for dtype in DTYPES {
        for n in [1, 2, 4, 5, 8, 9, 16, 17, 24, 25, 32, 33, 48, 49, 64, 65] {
            add(*rig, dtype, n, 5 + 200 / n, "");
        }
        let Rig::Gpu(gpu) = *rig else { continue };
        let (mut warps, mut tiles) = (gpu, gpu);
        (warps.profile.warps_up_to, tiles.profile.warps_up_to) = (Some(u16::MAX), Some(0));
        for n in [65, 80, 96, 97, 128, 129, 161, 261] {
            add(Rig::Gpu(warps), dtype, n, 5, "one to a warp");
        }
        let (mut waves, mut wide_tiles, mut singly) = (tiles, tiles, gpu);
        (waves.profile.batch_wave, wide_tiles.profile.narrow_tiles_up_to, singly.profile.singly_from) =
            (2, Some(0), 0);
        for n in [127, 128, 129, 261] {
            add(Rig::Gpu(waves), dtype, n, 7, "in waves");
            add(Rig::Gpu(wide_tiles), dtype, n, 5, "with wide tiles");
        }
        add(Rig::Gpu(singly), dtype, 400, 5, "one at a time");
    }
}
