//! Refinement from a cheap factor, and the kernels on Hermitian matrices that it runs on.

use ferrolve_core::kernels::Precision;
use ferrolve_core::{Dtype, Part, Result, Scalar, c64};
use ferrolve_dense::hermitian;
use ferrolve_dense::refine::{self, Rung, Setback};
use ferrolve_testkit::matrices::{self, Family};
use ferrolve_testkit::{Cases, DTYPES, Storage, Stored, Wide, ensure, ratios, wide, with_scalar};

use super::rig::{Rig, changing, dispatch, reading};

on_devices!(Rig; reference, cpu, gpu, gpu_portable; [
    hermitian_products,
    answers_match_a_direct_solve,
    the_half_rung_is_tried_where_it_can_win,
    setbacks_are_noticed_early,
]);

const DOUBLES: [Dtype; 2] = [Dtype::F64, Dtype::C64];
const SINGLE: Rung = Rung { precision: Precision::Full, most_steps: 30 };
const HALF: Rung = Rung { precision: Precision::Half, most_steps: 12 };

fn hermitian_products(rig: &Rig, cases: &mut Cases) {
    let mut turn = 0;
    for dtype in DTYPES {
        let tile = rig.tile(dtype);
        for n in [0, 1, 33, tile, 2 * tile + 9] {
            let a = Family::Dominant.matrix(dtype, n);
            for (columns, conjugated) in [(1, false), (2, true), (3, false), (8, true), (9, false)] {
                turn += 1;
                cases.check(format!("{dtype} n={n} columns={columns} {}", Storage::turn(turn)), || {
                    let given = wide::map(&a, |_, _, value| if conjugated { value.conj() } else { value });
                    let (x, b) =
                        (matrices::random(dtype, n, columns, 1), matrices::random(dtype, n, columns, 2));
                    let stored = Stored::new(dtype, &given, Part::Lower, Storage::turn(turn));
                    let [from, mut r] =
                        [&x, &b].map(|values| Stored::new(dtype, values, Part::All, Storage::turn(turn / 2)));
                    dispatch!(rig, dtype, |k, T| reading::<_, T, _>(k, &stored, |a| reading(
                        k,
                        &from,
                        |x| {
                            changing(k, &mut r, |r| {
                                hermitian::subtract_product(
                                    k,
                                    if conjugated { a.conjugated() } else { a },
                                    x,
                                    r,
                                )
                            })
                        }
                    )))?;
                    ratios::check_solve(dtype, &a, &x, &wide::difference(&b, &r.checked()?))
                });
            }
        }
    }
}

#[derive(Debug)]
struct Found {
    x: Wide,
    steps: usize,
    precision: Precision,
    condition: f64,
}

fn solve(
    rig: &Rig,
    dtype: Dtype,
    (a, b): (&Wide, &Wide),
    storage: Storage,
    ladder: &[Rung],
) -> Result<Result<Found, Setback>> {
    let (a, b) = (Stored::new(dtype, a, Part::Lower, storage), Stored::new(dtype, b, Part::All, storage));
    dispatch!(rig, dtype, |k, T| reading::<_, T, _>(k, &a, |a| {
        let refined = match refine::solve(k, a, b.view(), ladder)? {
            Ok(refined) => refined,
            Err(setback) => return Ok(Err(setback)),
        };
        let (x, steps, precision) = (refined.x.view(), refined.steps, refined.precision);
        let x = wide::from_fn(x.rows(), x.cols(), |i, j| x.at(i, j).to_c64());
        Ok(Ok(Found { x, steps, precision, condition: refined.condition(k)? }))
    }))
}

fn answers_match_a_direct_solve(rig: &Rig, cases: &mut Cases) {
    use Family::*;
    /// Refinement stops at 1, by a residual that has rounding errors of its own.
    const RATIO: f64 = 2.5;
    for dtype in DOUBLES {
        let families = [
            Wishart,
            Matern,
            Scaled,
            Dominant,
            Diagonal(1e30),
            Geometric(1e6),
            Clustered(1e5),
            OfNorm(1e-250),
            OfNorm(1e250),
        ];
        let problems = families
            .map(|family| (family, rig.medium(), 2))
            .into_iter()
            .chain([(Wishart, 1, 1), (Matern, 70, 11)]);
        for (turn, (family, n, columns)) in problems.enumerate() {
            cases.check(format!("{dtype} n={n} {family:?}"), || {
                let a = family.matrix(dtype, n);
                // The second column is far beyond the range of f32, and the third is zero.
                let b = wide::map(&matrices::random(dtype, n, columns, 3), |i, j, value| {
                    value * a[(i, i)].re.sqrt() * [1.0, 1e-60, 0.0][j % 3]
                });
                let found = solve(rig, dtype, (&a, &b), Storage::turn(turn), &[SINGLE])?
                    .map_err(|why| why.to_string())?;
                let ratio = ratios::solve_ratio(dtype, &a, &found.x, &b);
                ensure!(
                    ratio < RATIO && found.steps <= 14,
                    "the ratio is {ratio:.2} after {} steps",
                    found.steps
                );
                let is_plausible = family != Geometric(1e6) || (1e5..1e8).contains(&found.condition);
                ensure!(is_plausible, "the condition is {:.1e}", found.condition);
                Ok(())
            });
        }
    }
}

fn the_half_rung_is_tried_where_it_can_win(rig: &Rig, cases: &mut Cases) {
    let half = if let Rig::Cpu(_) = rig { Precision::Full } else { Precision::Half };
    for dtype in DOUBLES {
        let (n, hurried) = (rig.medium(), Rung { most_steps: 1, ..HALF });
        for (family, first, expected) in [
            (Family::Dominant, HALF, half),
            (Family::Wishart, HALF, half),
            (Family::Wishart, hurried, Precision::Full),
            (Family::Geometric(1e6), HALF, Precision::Full),
        ] {
            cases.check(format!("{dtype} {family:?} {first:?}"), || {
                let (a, b) = (family.matrix(dtype, n), matrices::random(dtype, n, 1, 3));
                let found = solve(rig, dtype, (&a, &b), Storage::PLAIN, &[first, SINGLE])?
                    .map_err(|why| why.to_string())?;
                ensure!(found.precision == expected, "it took {} steps in {}", found.steps, found.precision);
                ratios::check_solve(dtype, &a, &found.x, &b)
            });
        }
    }
}

fn setbacks_are_noticed_early(rig: &Rig, cases: &mut Cases) {
    for dtype in DOUBLES {
        let n = rig.medium();
        let (good, b) = (Family::Wishart.matrix(dtype, n), matrices::random(dtype, n, 1, 3));
        let with = |place, value: f64| {
            wide::map(&good, |i, j, entry| if (i, j) == place { value.into() } else { entry })
        };
        let setback =
            |a: &Wide, b: &Wide, rung| solve(rig, dtype, (a, b), Storage::PLAIN, &[rung]).map(Result::err);
        for (name, a, b, expected) in [
            ("a negative diagonal", with((4, 4), -1.0), b.clone(), Setback::Breakdown(5)),
            ("a NaN", with((9, 2), f64::NAN), b.clone(), Setback::Breakdown(10)),
            ("a NaN in b", good.clone(), wide::map(&b, |i, _, value| value / i as f64), Setback::Range),
            (
                "x overflows",
                Family::OfNorm(1e-300).matrix(dtype, n),
                wide::map(&b, |_, _, value| value * 1e20),
                Setback::Range,
            ),
        ] {
            cases.check(format!("{dtype} {name}"), || {
                let found = setback(&a, &b, SINGLE)?;
                ensure!(found == Some(expected), "{found:?}");
                Ok(())
            });
        }
        cases.check(format!("{dtype} beyond single precision"), || {
            let found = setback(&Family::Geometric(1e13).matrix(dtype, n), &b, SINGLE)?;
            ensure!(matches!(found, Some(Setback::Breakdown(_) | Setback::Stagnation(..8))), "{found:?}");
            Ok(())
        });
        cases.check(format!("{dtype} slow"), || {
            let shifted = Rung { most_steps: 8, ..HALF };
            let nearly_singular = wide::from_fn(n, n, |i, j| match (i.min(j), i.abs_diff(j)) {
                (_, 0) => c64::ONE,
                (first, 1) if first >= n / 2 && first % 2 == 0 => {
                    (1.0 - 0.5f64.powi(12) / (1 + first - n / 2).pow(2) as f64).into()
                }
                _ => c64::ZERO,
            });
            let found = setback(&nearly_singular, &b, shifted)?;
            ensure!(matches!(found, Some(Setback::Stagnation(..=5))), "{found:?}");
            Ok(())
        });
        // The shifted factor exists, and b has no share of the direction in which the matrix is negative.
        cases.check(format!("{dtype} indefinite by less than the shift"), || {
            let a = wide::from_fn(n, n, |i, j| match (i.min(j), i.abs_diff(j)) {
                (_, 0) => c64::ONE,
                (first, 1) if first == n - 2 => (1.0 + 1e-9).into(),
                _ => c64::ZERO,
            });
            let found = setback(&a, &wide::from_fn(n, 1, |_, _| c64::ONE), HALF)?;
            ensure!(matches!(found, Some(Setback::Stagnation(_))), "{found:?}");
            Ok(())
        });
    }
}
