//! The general product, and the solves and inverses that recurse on it.

use ferrolve_core::kernels::{Buffer, Factors, Operand, ProductKernels, Update};
use ferrolve_core::{Dtype, Part, Result};
use ferrolve_dense::cholesky;
use ferrolve_testkit::matrices::{self, Family};
use ferrolve_testkit::{Cases, DTYPES, Storage, Stored, Verdict, Wide, ensure, ratios, wide, with_scalar};

use super::factor::factored;
use super::rig::{Method, Rig, changing, dispatch, fetch, reading};

on_devices!(Rig; reference, cpu, gpu, gpu_portable; [
    products_of_every_shape,
    rows_of_any_size_keep_their_digits,
    solves_with_many_columns,
    inverses,
]);

/// An operand's part, and whether it is read conjugated.
type Reading = (Part, bool);

fn multiply(
    rig: &Rig,
    factors: [(&Stored, Reading); 2],
    c: &mut Stored,
    part: Part,
    update: Update,
) -> Result<()> {
    let [(x, of_x), (y, of_y)] = factors;
    dispatch!(rig, c.dtype, |k, T| reading::<_, T, _>(k, x, |x| reading(k, y, |y| changing(k, c, |c| {
        let x = Operand { view: if of_x.1 { x.conjugated() } else { x }, part: of_x.0 };
        let y = Operand { view: if of_y.1 { y.conjugated() } else { y }, part: of_y.0 };
        k.multiply(Factors::new(x, y), c, part, update)
    }))))
}

fn as_read(values: &Wide, (part, conjugated): Reading) -> Wide {
    let values = wide::map(values, |_, _, value| if conjugated { value.conj() } else { value });
    if part == Part::Lower { wide::lower(&values) } else { values }
}

/// Requires each entry of `part` to be off by no more than rounding, given the sizes of its terms.
fn check_product(dtype: Dtype, [x, y, start]: [&Wide; 3], found: &Wide, part: Part, sign: f64) -> Verdict {
    let magnitudes = |a: &Wide| wide::map(a, |_, _, value| value.norm().into());
    let exact = wide::product(x, &wide::adjoint(y));
    let sizes = wide::product(&magnitudes(x), &wide::adjoint(&magnitudes(y)));
    for (i, j) in (0..found.ncols()).flat_map(|j| part.rows_of(j, found.nrows()).map(move |i| (i, j))) {
        let error = (found[(i, j)] - start[(i, j)] - exact[(i, j)] * sign).norm();
        let allowed = ratios::LIMIT * dtype.epsilon() * (sizes[(i, j)].re + start[(i, j)].norm());
        ensure!(error <= allowed, "entry ({i}, {j}) is off by {error:.1e}, where {allowed:.1e} is allowed");
    }
    Ok(())
}

fn products_of_every_shape(rig: &Rig, cases: &mut Cases) {
    let mut turn = 0;
    for dtype in DTYPES {
        let t = rig.tile(dtype);
        for (rows, cols, depth) in [
            (1, 1, 1),
            (0, 3, 2),
            (t + 1, t - 1, 3),
            (2 * t + 5, t + 2, t),
            (t - 1, 2 * t + 1, 2 * t + 3),
            (t + 3, 3, 5 * t),
            (7, 6, 9 * t + 1),
        ] {
            let (x, y, c) = (
                matrices::random(dtype, rows, depth, 1),
                matrices::random(dtype, cols, depth, 2),
                matrices::random(dtype, rows, cols, 3),
            );
            for lower in 0..8 {
                turn += 1;
                let [of_x, of_y, part] =
                    [1, 2, 4].map(|bit| if lower & bit == 0 { Part::All } else { Part::Lower });
                let readings = [(of_x, turn % 3 == 0), (of_y, turn % 5 < 2)];
                let update = if turn % 7 < 3 { Update::Overwrite } else { Update::Subtract };
                // A GPU packs the whole depth, or a tile at a time, or nothing at all.
                for room in [usize::MAX, 5 * t * t * dtype.bytes(), 0] {
                    cases.check(
                        format!(
                            "{dtype} {rows} x {cols} x {depth} {readings:?} {part:?} {update:?} room={room}"
                        ),
                        || {
                            let store = |values, part, ahead: usize| {
                                Stored::new(dtype, values, part, Storage::turn(turn / (1 + ahead) + ahead))
                            };
                            let overwrites = update == Update::Overwrite;
                            let [given, start] = [f64::NAN, 0.0].map(|fill| {
                                wide::map(&c, |_, _, value| if overwrites { fill.into() } else { value })
                            });
                            let mut found = store(&given, part, 2);
                            let factors =
                                [(&store(&x, of_x, 0), readings[0]), (&store(&y, of_y, 1), readings[1])];
                            multiply(&rig.with_packing(room), factors, &mut found, part, update)?;
                            let terms = [&as_read(&x, readings[0]), &as_read(&y, readings[1]), &start];
                            check_product(
                                dtype,
                                terms,
                                &found.checked()?,
                                part,
                                if overwrites { 1.0 } else { -1.0 },
                            )
                        },
                    );
                }
            }
        }
    }
}

fn rows_of_any_size_keep_their_digits(rig: &Rig, cases: &mut Cases) {
    for dtype in DTYPES {
        let n = rig.tile(dtype) + 7;
        let scaled = |seed, size: fn(usize) -> f64| {
            wide::rounded(
                &wide::map(&matrices::random(dtype, n, n, seed), |i, _, value| value * size(i)),
                dtype,
            )
        };
        let x = scaled(1, |i| [1e-30, 0.0, 1e-9, 1.0, 1e6, 1e30][i % 6]);
        let (y, zeros) = (scaled(2, |i| [1e-5, 1e5][i % 2]), scaled(3, |_| 0.0));
        cases.check(dtype, || {
            let [stored_x, stored_y, mut c] =
                [&x, &y, &zeros].map(|values| Stored::new(dtype, values, Part::All, Storage::PLAIN));
            multiply(
                &rig.with_packing(usize::MAX),
                [&stored_x, &stored_y].map(|stored| (stored, (Part::All, false))),
                &mut c,
                Part::All,
                Update::Overwrite,
            )?;
            check_product(dtype, [&x, &y, &zeros], &c.read(), Part::All, 1.0)
        });
    }
}

/// Multiplies row i by dᵢ to the first power given, and column j by dⱼ to the second, where d = √diag A.
fn rescaled(values: &Wide, a: &Wide, (rows, cols): (i32, i32)) -> Wide {
    let d = |i: usize, power: i32| if power == 0 { 1.0 } else { a[(i, i)].re.sqrt().powi(power) };
    wide::map(values, |i, j, value| value * d(i, rows) * d(j, cols))
}

fn solves_with_many_columns(rig: &Rig, cases: &mut Cases) {
    let n = rig.medium();
    for (turn, dtype) in DTYPES.into_iter().enumerate() {
        for (ahead, family) in [Family::Matern, Family::Scaled].into_iter().enumerate() {
            cases.check(format!("{dtype} {family:?}"), || {
                let a = family.matrix(dtype, n);
                let b = wide::rounded(
                    &rescaled(&matrices::random(dtype, n, rig.tile(dtype) + 9, 5), &a, (1, 0)),
                    dtype,
                );
                let l = factored(rig, dtype, &a, Storage::turn(turn + ahead), Method::default())?;
                let mut x = Stored::new(dtype, &b, Part::All, Storage::turn(turn));
                rig.with_small_leaves().solve(&l, &mut x)?;
                // Scaled to a unit diagonal, so that the small rows count too.
                ratios::check_solve(
                    dtype,
                    &rescaled(&a, &a, (-1, -1)),
                    &rescaled(&x.checked()?, &a, (1, 0)),
                    &rescaled(&b, &a, (-1, 0)),
                )
            });
        }
    }
}

fn inverse(rig: &Rig, l: &Stored) -> Result<(Wide, Vec<f64>)> {
    dispatch!(rig, l.dtype, |k, T| reading::<_, T, _>(k, l, |l| {
        Ok((fetch(k, Buffer::view(&cholesky::inverse(k, l)?))?, cholesky::inverse_diagonal(k, l)?))
    }))
}

fn inverses(rig: &Rig, cases: &mut Cases) {
    for dtype in DTYPES {
        let sizes = [0, 1, rig.tile(dtype) + 1].map(|n| (Family::Wishart, n));
        // The inverse of the smallest of LAPACK's matrices is still in range.
        let families = Family::lapack(dtype).map(|family| (family, 2 * rig.tile(dtype) + 19));
        let large = [Family::Matern, Family::Scaled].map(|family| (family, rig.medium()));
        for (turn, (family, n)) in sizes.into_iter().chain(families).chain(large).enumerate() {
            cases.check(format!("{dtype} n={n} {family:?}"), || {
                let a = family.matrix(dtype, n);
                let (inverse, diagonal) = inverse(
                    &rig.with_packing(usize::MAX),
                    &factored(rig, dtype, &a, Storage::turn(turn), Method::default())?,
                )?;
                ensure!(inverse == wide::adjoint(&inverse), "the inverse is not exactly Hermitian");
                for (i, alone) in diagonal.into_iter().enumerate() {
                    let error = (alone / inverse[(i, i)].re - 1.0).abs();
                    ensure!(
                        error < ratios::LIMIT * dtype.epsilon(),
                        "diagonal entry {i} is off by {error:.1e}"
                    );
                }
                ratios::check_inverse(dtype, &rescaled(&a, &a, (-1, -1)), &rescaled(&inverse, &a, (1, 1)))
            });
        }
    }
}
