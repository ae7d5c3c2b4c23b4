//! Refactorization, of one matrix and of batches.

use ferrolve::sparse::{Pivots, SparseLuOptions};
use ferrolve::{Device, Dtype, ErrorKind, Matrix, Scalar, SparseLu, Warning, c64};
use ferrolve_testkit::{Cases, DTYPES, Verdict, Wide, ensure, wide, with_scalar};

use super::{Sample, allocations, get, put};
use crate::api::support::{Devices, Residence, beside, refused};

on_devices!(Devices; cpu, gpu; [
    new_values_keep_their_pivots,
    stale_pivots_are_replaced_or_refused,
    harmless_growth_keeps_the_pivots,
    rows_that_change_their_scale_hide_nothing,
    boosted_pivots_are_counted_and_refined_away,
    refused_values_lose_nothing,
    each_item_of_a_batch_stands_alone,
]);

fn step(dtype: Dtype, step: usize) -> Sample {
    Sample::gallery(&format!("circuit:400:step={step}")).turned(dtype)
}

fn check_solves<T: Scalar>(lu: &SparseLu<T>, a: &Sample) -> Verdict {
    let b = a.right_hand_sides(T::DTYPE, 1);
    a.check_solve(T::DTYPE, &get(lu.solve(&put(&b)))?, &b)
}

fn check_steps<T: Scalar>(device: &Device) -> Verdict {
    let mut lu = device.sparse_lu(&step(T::DTYPE, 0).put::<T>())?;
    let (pivots, [first, second]) = (lu.pivots(), [1, 2].map(|number| step(T::DTYPE, number)));
    lu.refactor(&first.put())?;
    check_solves(&lu, &first)?;
    lu.refactor_values(&device.upload(second.put::<T>().values())?)?;
    check_solves(&lu, &second)?;
    let fewer = second.map(&|i, j, value| (i < 20 || j >= 12).then_some(value));
    lu.refactor(&fewer.put())?;
    ensure!(lu.pivots() == pivots && fewer.entries.len() < second.entries.len(), "{:?}", lu.outcome());
    check_solves(&lu, &fewer)
}

fn new_values_keep_their_pivots(device: &Device, cases: &mut Cases) {
    for dtype in DTYPES {
        cases.check(dtype, || with_scalar!(dtype, T => check_steps::<T>(device)));
    }
}

fn with_corner(corner: f64) -> Sample {
    Sample::whole(&[[corner, 1.0, 0.3], [1.0, 3.0, 0.7], [0.2, 1.0, 4.0]])
}

fn unmoved<T: Scalar>(device: &Device, options: SparseLuOptions) -> ferrolve::Result<SparseLu<T>> {
    device.sparse_lu_from_pivots(&with_corner(2.0).put(), &Pivots::new(&[0, 1, 2], &[0, 1, 2])?, &options)
}

fn check_stale<T: Scalar>(device: &Device, corner: f64) -> Verdict {
    let (a, mut lu) = (with_corner(corner), unmoved::<T>(device, SparseLuOptions::new())?);
    ensure!(
        lu.refactor(&a.put())?.has_repivoted && !lu.refactor(&a.put())?.has_repivoted,
        "{:?}",
        lu.outcome()
    );
    check_solves(&lu, &a)?;
    let mut lu = unmoved::<T>(device, SparseLuOptions::new().keep_pivots())?;
    refused(lu.refactor(&a.put()), ErrorKind::Inaccurate, "need other pivots")?;
    check_solves(&lu, &with_corner(2.0))
}

fn stale_pivots_are_replaced_or_refused(device: &Device, cases: &mut Cases) {
    for (dtype, corner) in
        DTYPES.into_iter().flat_map(|dtype| [0.0, 1e-30, 1e-7].map(|corner| (dtype, corner)))
    {
        cases.check(
            format_args!("{dtype} {corner}"),
            || with_scalar!(dtype, T => check_stale::<T>(device, corner)),
        );
    }
}

fn harmless_growth_keeps_the_pivots(device: &Device, cases: &mut Cases) {
    cases.check("a row in other units", || {
        let a = with_corner(2.0).map(&|i, _, value| Some(if i == 2 { value * 1e9 } else { value }));
        let outcome = unmoved::<f64>(device, SparseLuOptions::new())?.refactor(&a.put())?;
        ensure!(
            outcome.growth > 1e6 && outcome.backward_error.unwrap() < 1e-15 && !outcome.has_repivoted,
            "{outcome:?}"
        );
        Ok(())
    });
}

fn rows_that_change_their_scale_hide_nothing(device: &Device, cases: &mut Cases) {
    let (tiny, first) = (1e-20, Sample::whole(&[[1.0, 1.0, 0.0], [0.0, 1.0, 0.5], [0.0, 0.5, 1.0]]));
    // In the old scales, no entry of either's factors exceeds the largest of its column.
    for (name, rows) in [
        ("one grows", [[1.0, 1.0, 0.0], [0.0, 1.0, 1.0 / tiny], [0.0, 1.0, 1.0]]),
        ("one shrinks", [[1.0, 1.0, 0.0], [0.0, tiny, 1.0], [0.0, tiny, tiny]]),
    ] {
        cases.check(name, || {
            let (a, unmoved) = (Sample::whole(&rows), Pivots::new(&[0, 1, 2], &[0, 1, 2])?);
            let mut lu =
                device.sparse_lu_from_pivots(&first.put::<f64>(), &unmoved, &SparseLuOptions::new())?;
            ensure!(lu.refactor_batch(a.put::<f64>().values())?.outcomes()[0].is_err(), "the batch kept it");
            ensure!(lu.refactor(&a.put())?.has_repivoted, "{:?}", lu.outcome());
            let b = a.right_hand_sides(Dtype::F64, 1);
            ensure!(a.componentwise_error(&get(lu.solve(&put(&b)))?, &b) < 1e-15, "a row was lost");
            Ok(())
        });
    }
}

fn boosted_pivots_are_counted_and_refined_away(device: &Device, cases: &mut Cases) {
    cases.check("a zero", || {
        let (a, mut lu) = (with_corner(0.0), unmoved::<f64>(device, SparseLuOptions::new().boost(1e-8))?);
        let (outcome, b) = (lu.refactor(&a.put())?, a.right_hand_sides(Dtype::F64, 2));
        ensure!(outcome.boosted == 1 && !outcome.has_repivoted, "{outcome:?}");
        ensure!(matches!(lu.report().warnings[..], [Warning::Unstable { .. }]), "{:?}", lu.report());
        a.check_solve(Dtype::F64, &get(lu.solve_checked(&put(&b)).map(|solution| solution.x))?, &b)
    });
    cases.check("a singular matrix", || {
        let mut lu = unmoved::<f64>(device, SparseLuOptions::new().boost(1e-8))?;
        lu.refactor(&Sample::whole(&[[1.0; 3]; 3]).put())?;
        refused(lu.solve_checked(&[1.0, 2.0, 3.0]), ErrorKind::Inaccurate, "failed its check").map(drop)
    });
}

fn refused_values_lose_nothing(device: &Device, cases: &mut Cases) {
    let good = Sample::gallery("poisson2d:8").map(&|i, j, value| (j != 0 || i == 0).then_some(value));
    let with = |place: (usize, usize), new: f64| {
        good.map(&|i, j, value| Some(if (i, j) == place { new.into() } else { value }))
    };
    let mut outside = good.clone();
    outside.entries.push((2, 60, c64::ONE));
    for (a, kind, words) in [
        (outside, ErrorKind::InvalidArgument, "entry (2, 60)"),
        (with((9, 10), f64::NAN), ErrorKind::NotFinite, "row 10, column 11"),
        (with((0, 1), f64::INFINITY), ErrorKind::NotFinite, "row 1, column 2"),
        (with((0, 0), 0.0), ErrorKind::Singular, "pivot 1 of 64"),
    ] {
        cases.check(words, || {
            let mut lu = device.sparse_lu(&good.put::<f64>())?;
            refused(lu.refactor(&a.put()), kind, words)?;
            check_solves(&lu, &good)
        });
    }
}

fn check_batch<T: Scalar>(device: &Device, count: usize, residence: Residence) -> Verdict {
    const FAILING: usize = 2;
    let lu = device.sparse_lu(&step(T::DTYPE, 0).put::<T>())?;
    let mut items: Vec<Sample> = (0..count).map(|item| step(T::DTYPE, item % 5)).collect();
    let values = |items: &[Sample], nnz: usize| {
        residence.put::<T>(device, &wide::from_fn(nnz, count, |entry, item| items[item].entries[entry].2))
    };
    let nnz = step(T::DTYPE, 0).entries.len();
    let by_rows = values(&items, nnz)?.view().transposed().to_host()?;
    let mut batch = lu.refactor_batch(by_rows.view().transposed())?;
    ensure!(batch.count() == count && batch.outcomes().iter().all(Result::is_ok), "{:?}", batch.outcomes());
    items.reverse();
    items
        .iter_mut()
        .skip(FAILING)
        .take(1)
        .for_each(|item| *item = item.map(&|i, _, value| Some(value * f64::from(i != 50))));
    batch.refactor(&values(&items, nnz)?)?;

    let b = ferrolve_testkit::matrices::random(T::DTYPE, lu.rows(), count, 1);
    let given = residence.put::<T>(device, &b)?;
    let [plain, adjoint] =
        [beside(&given, batch.solve(&given)?)?, beside(&given, batch.solve_adjoint(&given)?)?];
    for (item, (a, outcome)) in items.iter().zip(batch.outcomes()).enumerate() {
        let own = |all: &Wide| wide::from_fn(all.nrows(), 1, |i, _| all[(i, item)]);
        ensure!(
            outcome.is_err() == (item == FAILING) && plain[(0, item)].is_nan() == outcome.is_err(),
            "item {item}: {outcome:?}"
        );
        if outcome.is_ok() {
            a.check_solve(T::DTYPE, &own(&plain), &own(&b))?;
            a.adjoint().check_solve(T::DTYPE, &own(&adjoint), &own(&b))?;
        }
    }
    refused(batch.solve(&Matrix::zeros(lu.rows(), count + 1)?), ErrorKind::InvalidArgument, "one each")
        .map(drop)
}

fn each_item_of_a_batch_stands_alone(device: &Device, cases: &mut Cases) {
    for dtype in DTYPES {
        for (count, residence) in
            [(0, Residence::Host), (1, Residence::Uploaded), (5, Residence::Host), (37, Residence::Uploaded)]
        {
            cases.check(
                format_args!("{dtype} {count}"),
                || with_scalar!(dtype, T => check_batch::<T>(device, count, residence)),
            );
        }
    }
}

#[test]
fn a_refactorization_allocates_nothing_unless_new_growth_needs_a_trial() {
    let (first, later) = (step(Dtype::F64, 0), step(Dtype::F64, 1).put::<f64>());
    let mut lu = Device::cpu().sparse_lu(&first.put::<f64>()).unwrap();
    let mut count = |a| allocations::during(|| assert!(!lu.refactor(a).unwrap().has_repivoted));
    let near = first.map(&|i, _, value| Some(value * (1.0 + (i % 3) as f64 / 10.0))).put();
    assert_eq!([&near, &later, &later].map(|a| count(a) > 0), [false, true, false]);
}
