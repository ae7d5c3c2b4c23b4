//! Permutations, scalings and reductions, in every layout.

use ferrolve_core::kernels::{Buffer, GeneralKernels, Norm};
use ferrolve_core::{Dtype, Part, Result, Scalar, c64};
use ferrolve_testkit::{Cases, DTYPES, Storage, Stored, Verdict, Wide, ensure, matrices, wide, with_scalar};

use super::rig::{Rig, changing, dispatch, fetch, reading};

on_devices!(Rig; reference, cpu, gpu; [columns_are_reduced, entries_are_moved_and_scaled_exactly, symmetry_is_exact]);

const SHAPES: [(usize, usize); 7] = [(0, 3), (3, 0), (1, 1), (1, 70), (33, 31), (1500, 1), (1100, 41)];

/// Powers of two.
fn scales(count: usize) -> Vec<f64> {
    (0..count).map(|i| 2f64.powi(i as i32 % 7 - 3)).collect()
}

/// The sums, the maxima with scaled rows, and the lengths.
fn reductions(rig: &Rig, a: &Stored) -> Result<[Vec<f64>; 3]> {
    dispatch!(rig, a.dtype, |k, T| reading::<_, T, _>(k, a, |a| {
        Ok([
            k.column_norms(a, None, Norm::One)?,
            k.column_norms(a, Some(&scales(a.rows())), Norm::Max)?,
            k.column_lengths(a)?,
        ])
    }))
}

fn check_reductions(dtype: Dtype, a: &Wide, found: [Vec<f64>; 3]) -> Verdict {
    for j in 0..a.ncols() {
        let sizes = || (0..a.nrows()).map(|i| a[(i, j)].norm());
        let scaled = sizes().zip(scales(a.nrows())).map(|(size, scale)| size * scale);
        let exact = [sizes().sum(), wide::largest(scaled), sizes().fold(0.0, f64::hypot)];
        for (found, exact) in found.iter().zip(exact) {
            let is_right = (found[j] - exact).abs() <= 100.0 * dtype.epsilon() * exact;
            ensure!(
                is_right || !exact.is_finite() && !found[j].is_finite(),
                "column {j} has {}, not {exact}",
                found[j]
            );
        }
    }
    Ok(())
}

fn columns_are_reduced(rig: &Rig, cases: &mut Cases) {
    for (turn, (dtype, (m, n))) in
        DTYPES.into_iter().flat_map(|dtype| SHAPES.map(|shape| (dtype, shape))).enumerate()
    {
        // Squares of these are out of range.
        let large = if dtype.is_single() { 1e30 } else { 1e290 };
        let a = wide::map(&matrices::random(dtype, m, n, 1), |i, j, value| match j % 6 {
            4 if i == m / 2 => f64::NAN.into(),
            kind => value * [1.0, large, 1.0 / large, 0.0, 1.0, 1.0][kind],
        });
        let a = wide::rounded(&a, dtype);
        for storage in [turn, turn + 1].map(Storage::turn) {
            cases.check(format!("{dtype} {m} x {n} {storage}"), || {
                check_reductions(dtype, &a, reductions(rig, &Stored::new(dtype, &a, Part::All, storage))?)
            });
        }
    }
}

fn entries_are_moved_and_scaled_exactly(rig: &Rig, cases: &mut Cases) {
    for (turn, (dtype, (m, n))) in
        DTYPES.into_iter().flat_map(|dtype| SHAPES.map(|shape| (dtype, shape))).enumerate()
    {
        cases.check(format!("{dtype} {m} x {n}"), || {
            let (a, rows, cols) = (matrices::random(dtype, m, n, 2), scales(m), scales(n));
            let order: Vec<usize> = (0..m).rev().step_by(2).collect();
            let mut stored = Stored::new(dtype, &a, Part::All, Storage::turn(turn));
            let (gathered, narrowed) =
                dispatch!(rig, dtype, |k, T| changing::<_, T, _>(k, &mut stored, |a| {
                    let gathered = fetch(k, Buffer::view(&k.gather_rows(a.view().conjugated(), &order)?))?;
                    let narrowed = fetch(
                        k,
                        Buffer::view(&k.convert::<T, <T as Scalar>::Single>(a.view(), Some(&rows), None)?),
                    )?;
                    k.scale(a, Some(&rows), Some(&cols)).map(|()| (gathered, narrowed))
                }))?;
            let single = if dtype.is_complex() { Dtype::C32 } else { Dtype::F32 };
            ensure!(
                gathered == wide::from_fn(order.len(), n, |i, j| a[(order[i], j)].conj()),
                "gathering is wrong"
            );
            ensure!(
                narrowed == wide::rounded(&wide::map(&a, |i, _, a| a * rows[i]), single),
                "narrowing is wrong"
            );
            ensure!(stored.checked()? == wide::map(&a, |i, j, a| a * rows[i] * cols[j]), "scaling is wrong");
            Ok(())
        });
    }
}

fn symmetry_is_exact(rig: &Rig, cases: &mut Cases) {
    for (turn, dtype) in DTYPES.into_iter().enumerate() {
        let g = matrices::random(dtype, 70, 70, 3);
        for nudge in [0.0, 4.0 * dtype.epsilon()] {
            cases.check(format!("{dtype} {nudge}"), || {
                let entry = |i: usize, j: usize, _: c64| {
                    g[(i.max(j), i.min(j))] * (1.0 + nudge * f64::from((i, j) == (2, 69)))
                };
                let a = Stored::new(dtype, &wide::map(&g, entry), Part::All, Storage::turn(turn));
                let found = dispatch!(rig, dtype, |k, T| reading::<_, T, _>(k, &a, |a| k.is_symmetric(a)))?;
                ensure!(found == (nudge == 0.0), "it says {found}");
                Ok(())
            });
        }
    }
}
