//! Batches, whose items fail or succeed by themselves.

use ferrolve_core::ErrorKind;
use ferrolve_testkit::{Cases, DTYPES, Wide, ensure, wide};

use super::checks::{check_pairs, check_values, hermitian_types};
use super::subject::Subject;

on_devices!(Subject; reference, cpu, gpu, gpu_portable, gpu_iterating; [each_item_is_right_or_is_named]);

/// The orders are on both sides of a warp, of what shared memory holds, and of the reference's limit.
fn each_item_is_right_or_is_named(subject: &Subject, cases: &mut Cases) {
    for dtype in DTYPES {
        let beyond_shared = (240_000 / dtype.bytes()).isqrt();
        for n in [1, 2, 7, 9, 32, 33, 65, beyond_shared].into_iter().filter(|&n| n <= subject.most() / 4) {
            cases.check(format!("{dtype} {n}"), || {
                let mut items: Vec<Wide> = hermitian_types(dtype, n).into_iter().map(|(_, a)| a).collect();
                let huge = if dtype.is_single() { f32::MAX.into() } else { f64::MAX };
                items.insert(
                    1,
                    wide::map(&items[3], |i, j, a| if (i, j) == (n - 1, 0) { f64::NAN.into() } else { a }),
                );
                items.insert(4, wide::from_fn(n, n, |_, _| if n > 1 { huge } else { f64::INFINITY }.into()));
                // The upper triangles are not to be read.
                let a = wide::from_fn(n, n * items.len(), |i, j| {
                    if i < j % n { f64::NAN.into() } else { items[j / n][(i, j % n)] }
                });
                let (found, alone) = (subject.batch(dtype, &a, true)?, subject.batch(dtype, &a, false)?);
                let due = [
                    (1, ErrorKind::NotFinite),
                    (4, if n > 1 { ErrorKind::Inaccurate } else { ErrorKind::NotFinite }),
                ];
                for failures in [&found.failures, &alone.failures] {
                    ensure!(
                        failures.iter().map(|(item, error)| (*item, error.kind())).eq(due),
                        "{failures:?}"
                    );
                }
                ensure!(alone.vectors.ncols() == 0, "there are vectors that were not asked for");
                for (item, a) in items.iter().enumerate() {
                    let [values, alone] = [&found, &alone]
                        .map(|batch| (0..n).map(|i| batch.values[(i, item)].re).collect::<Vec<_>>());
                    let v = wide::from_fn(n, n, |i, j| found.vectors[(i, item * n + j)]);
                    if item == 1 || item == 4 {
                        ensure!(
                            values.iter().chain(&alone).all(|value| value.is_nan()) && v[(n - 1, 0)].is_nan(),
                            "item {item} has results"
                        );
                    } else {
                        check_pairs(dtype, a, &values, &v)
                            .and(check_values(dtype, a, &alone, &values))
                            .map_err(|why| format!("item {item}: {why}"))?;
                    }
                }
                Ok(())
            });
        }
    }
}
