//! Solves, products and reductions with a triangle.

use ferrolve_core::kernels::{Measure, Update};
use ferrolve_core::{Dtype, Part, c64};
use ferrolve_dense::triangular::Form;
use ferrolve_reference::Reference;
use ferrolve_testkit::matrices::{self, Family};
use ferrolve_testkit::{Cases, DTYPES, Storage, Stored, Verdict, Wide, ensure, ratios, wide};

use super::rig::{Action, Rig};

on_devices!(Rig; reference, cpu, gpu, gpu_portable; [
    solves,
    products_overwrite_nan,
    products_subtract,
    row_sums,
    first_asymmetry,
]);

fn orders(rig: &Rig, dtype: Dtype) -> [usize; 7] {
    let tile = rig.tile(dtype);
    [0, 1, 33, tile - 1, tile, tile + 1, 3 * tile + 9]
}

/// A stored triangle, the matrix that it acts as, and columns for it to act on.
struct Problem<'a> {
    dtype: Dtype,
    l: &'a Stored,
    action: Action,
    matrix: &'a Wide,
    columns: Wide,
    storage: Storage,
}

impl Problem<'_> {
    fn store(&self, values: &Wide) -> Stored {
        Stored::new(self.dtype, values, Part::All, self.storage)
    }

    /// What `update` leaves in a Y that starts as `start`.
    fn multiply(&self, rig: &Rig, start: &Wide, update: Update) -> Verdict<Wide> {
        let mut y = self.store(start);
        rig.multiply(self.l, self.action, &self.store(&self.columns), &mut y, update)?;
        y.checked()
    }
}

fn for_each_problem(rig: &Rig, cases: &mut Cases, check: &dyn Fn(&Problem) -> Verdict) {
    let mut turn = 0;
    for dtype in DTYPES {
        let conjugations = if dtype.is_complex() { &[false, true][..] } else { &[false] };
        let actions = [Form::Plain, Form::Adjoint]
            .map(|form| conjugations.iter().map(move |&conjugated| Action { form, conjugated }));
        for n in orders(rig, dtype) {
            let values = matrices::triangle(dtype, n);
            for action in actions.clone().into_iter().flatten() {
                let read =
                    wide::map(&values, |_, _, value| if action.conjugated { value.conj() } else { value });
                let matrix = if action.form == Form::Adjoint { wide::adjoint(&read) } else { read };
                // Neighbouring turns have opposite orders, so these are all four pairs of orders.
                for (of_l, storage) in [(0, 0), (1, 2), (2, 5), (3, 1)]
                    .map(|(l, x)| (Storage::turn(turn + l), Storage::turn(turn + x)))
                {
                    let l = Stored::new(dtype, &values, Part::Lower, of_l);
                    // A GPU changes kernels after 4 columns, and 130 are more than a tile.
                    for count in [0, 1, 4, 5, 130] {
                        let columns = matrices::random(dtype, n, count, 6);
                        let problem = Problem { dtype, l: &l, action, matrix: &matrix, columns, storage };
                        cases.check(
                            format!("{dtype} n={n} columns={count} L {of_l} X {storage} {action:?}"),
                            || check(&problem),
                        );
                    }
                }
                turn += 1;
            }
        }
    }
}

fn solves(rig: &Rig, cases: &mut Cases) {
    for_each_problem(rig, cases, &|problem| {
        let mut x = problem.store(&problem.columns);
        rig.solve_triangle(problem.l, problem.action, &mut x)?;
        ratios::check_solve(problem.dtype, problem.matrix, &x.checked()?, &problem.columns)
    });
}

fn products_overwrite_nan(rig: &Rig, cases: &mut Cases) {
    for_each_problem(rig, cases, &|problem| {
        let start = wide::map(&problem.columns, |_, _, _| f64::NAN.into());
        let y = problem.multiply(rig, &start, Update::Overwrite)?;
        ratios::check_solve(problem.dtype, problem.matrix, &problem.columns, &y)
    });
}

fn products_subtract(rig: &Rig, cases: &mut Cases) {
    for_each_problem(rig, cases, &|problem| {
        let y = problem.multiply(rig, &problem.columns, Update::Subtract)?;
        ratios::check_solve(
            problem.dtype,
            problem.matrix,
            &problem.columns,
            &wide::difference(&problem.columns, &y),
        )
    });
}

fn row_sums(rig: &Rig, cases: &mut Cases) {
    let variants =
        [Form::Plain, Form::Adjoint].map(|form| [(form, Measure::Magnitude), (form, Measure::Square)]);
    for dtype in DTYPES {
        for n in orders(rig, dtype) {
            let values = matrices::triangle(dtype, n);
            for storage in Storage::ALL {
                let l = Stored::new(dtype, &values, Part::Lower, storage);
                for &(form, measure) in variants.as_flattened() {
                    cases.check(format!("{dtype} n={n} {storage} {form:?} {measure:?}"), || {
                        let sums = rig.row_sums(&l, form, measure)?;
                        let oracle = Rig::Reference(Reference::default()).row_sums(&l, form, measure)?;
                        ensure!(sums.len() == n, "there are {} sums", sums.len());
                        for (row, (sum, oracle)) in sums.into_iter().zip(oracle).enumerate() {
                            let allowed = ratios::LIMIT * dtype.epsilon() * oracle;
                            ensure!((sum - oracle).abs() <= allowed, "row {row} sums to {sum}, not {oracle}");
                        }
                        Ok(())
                    });
                }
            }
        }
    }
}

fn first_asymmetry(rig: &Rig, cases: &mut Cases) {
    const TOLERANCE: f64 = 1e-3;
    let n = 100;
    let (small, large, nan) = (c64::from(TOLERANCE / 2.0), c64::from(TOLERANCE * 2.0), c64::from(f64::NAN));
    for dtype in DTYPES {
        // Each change is in units of √(aᵢᵢ aⱼⱼ), which ranges over 32 decades here.
        let mut good = Family::Scaled.matrix(dtype, n);
        let diagonal = |i: &usize, j: &usize| good[(*i, *i)].re.total_cmp(&good[(*j, *j)].re);
        let (least, most) = ((0..n).min_by(diagonal).unwrap(), (0..n).max_by(diagonal).unwrap());
        for (i, j, entry) in [(40, 3, 0.5), (5, 99, 0.5), (60, 61, 1e3), (least, most, 0.0)] {
            let entry = c64::from(entry * (good[(i, i)].re * good[(j, j)].re).sqrt());
            (good[(i, j)], good[(j, i)]) = (entry, entry);
        }
        let changes = [
            (vec![], None),
            (vec![(40, 3, small), (5, 99, small), (60, 61, 1e3 * small)], None),
            (vec![(least, most, small)], Some((least.max(most), least.min(most)))),
            (vec![(1, 0, large)], Some((1, 0))),
            (vec![(31, 32, large)], Some((32, 31))),
            (vec![(99, 98, large)], Some((99, 98))),
            (vec![(9, 8, large), (99, 7, large), (70, 7, large), (50, 40, large)], Some((70, 7))),
            (vec![(2, 64, nan)], Some((64, 2))),
            (vec![(33, 33, large * c64::I)], dtype.is_complex().then_some((33, 33))),
        ];
        for (changes, expected) in changes {
            let mut a = good.clone();
            for &(i, j, change) in &changes {
                a[(i, j)] += change * (good[(i, i)].re * good[(j, j)].re).sqrt();
            }
            for storage in Storage::ALL {
                cases.check(format!("{dtype} n={n} {storage} {changes:?}"), || {
                    let found =
                        rig.first_asymmetry(&Stored::new(dtype, &a, Part::All, storage), TOLERANCE)?;
                    ensure!(found == expected, "found {found:?}, not {expected:?}");
                    Ok(())
                });
            }
        }
    }
}
