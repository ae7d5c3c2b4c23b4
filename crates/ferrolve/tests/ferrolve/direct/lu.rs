//! The first sparse LU of a matrix.

use ferrolve::sparse::{Ordering, Pivots, SparseLuOptions};
use ferrolve::{Device, Dtype, ErrorKind, Matrix, Order, Scalar, c64};
use ferrolve_testkit::{Cases, DTYPES, Verdict, ensure, with_scalar};

use super::{ORDERINGS, Sample, general, get, put};
use crate::api::support::{Devices, Residence, assert_invalid, beside, refused};

on_devices!(Devices; cpu, gpu; [
    factors_multiply_back_and_solve_in_every_form,
    determinants_match_the_dense_ones,
    singular_matrices_name_their_column,
    it_starts_from_the_factors_of_another,
]);

fn check_factors<T: Scalar>(device: &Device, a: &Sample, ordering: Ordering) -> Verdict {
    let lu = device.sparse_lu_with(&a.put::<T>(), &SparseLuOptions::new().ordering(ordering))?;
    let ((l, u), pivots) = (lu.factors()?, lu.pivots());
    ensure!(
        l.triplets().all(|(i, j, l)| i > j || (i == j && l == T::from_f64(1.0))),
        "L is not a unit triangle"
    );
    ensure!(u.triplets().all(|(i, j, _)| i <= j) && lu.report().warnings.is_empty(), "{:?}", lu.report());
    a.check_product(T::DTYPE, [&Sample::of(&l), &Sample::of(&u)], [&pivots.rows(), &pivots.cols()])?;

    let (b, adjoint) = (a.right_hand_sides(T::DTYPE, 3), a.adjoint());
    let transposed = adjoint.map(&|_, _, value| Some(value.conj()));
    let given = Residence::Uploaded.put::<T>(device, &b)?;
    let mut by_rows = Matrix::from_vec(given.view().transposed().to_vec()?, b.nrows(), 3, Order::RowMajor)?;
    lu.solve_in_place(&mut by_rows)?;
    a.check_solve(T::DTYPE, &get(Ok(by_rows))?, &b)?;
    for (a, lean, checked) in [
        (a, lu.solve(&given)?, lu.solve_checked(&given)?),
        (&adjoint, lu.solve_adjoint(&given)?, lu.solve_adjoint_checked(&given)?),
        (&transposed, lu.solve_transposed(&given)?, lu.solve_transposed_checked(&given)?),
    ] {
        a.check_solve(T::DTYPE, &beside(&given, lean)?, &b)?;
        let error = a.componentwise_error(&beside(&given, checked.x)?, &b);
        ensure!(error < 8.0 * T::DTYPE.epsilon(), "the componentwise error is {error:.1e}");
    }
    Ok(())
}

fn factors_multiply_back_and_solve_in_every_form(device: &Device, cases: &mut Cases) {
    for dtype in DTYPES {
        for (name, a) in general(dtype) {
            for ordering in ORDERINGS {
                cases.check(
                    format_args!("{name} {dtype} {ordering}"),
                    || with_scalar!(dtype, T => check_factors::<T>(device, &a, ordering)),
                );
            }
        }
    }
}

fn determinants_match_the_dense_ones(device: &Device, cases: &mut Cases) {
    for (name, a) in general(Dtype::C64) {
        cases.check(name, || {
            let found = device.sparse_lu(&a.put::<c64>())?.determinant()?;
            let exact = Device::cpu().lu(&put::<c64>(&a.dense()))?.determinant()?;
            ensure!(
                (found.log_magnitude - exact.log_magnitude).abs() + (found.sign - exact.sign).norm() < 1e-8,
                "{found:?}, not {exact:?}"
            );
            Ok(())
        });
    }
}

fn singular_matrices_name_their_column(device: &Device, cases: &mut Cases) {
    let grid = Sample::gallery("poisson2d:10");
    for (name, a, column) in [
        ("ones", Sample::whole(&[[1.0; 2]; 2]), 2),
        ("no entries", Sample { shape: (3, 3), entries: Vec::new() }, 1),
        ("an empty column", grid.map(&|_, j, value| (j != 41).then_some(value)), 42),
        ("a column of stored zeros", grid.map(&|_, j, value| Some(value * f64::from(j != 41))), 42),
        ("an empty row", grid.map(&|i, _, value| (i != 41).then_some(value)), 42),
    ] {
        for dtype in DTYPES {
            cases.check(format_args!("{name} {dtype}"), || {
                let error = refused(
                    with_scalar!(dtype, T => device.sparse_lu(&a.put::<T>()).map(drop)),
                    ErrorKind::Singular,
                    "singular",
                )?;
                ensure!(error.pivot() == Some(column), "{error}");
                Ok(())
            });
        }
    }
    let spoiled = grid.map(&|i, j, value| Some(if (i, j) == (3, 13) { f64::INFINITY.into() } else { value }));
    cases.check("infinity", || {
        refused(device.sparse_lu(&spoiled.put::<f64>()), ErrorKind::NotFinite, "row 4, column 14").map(drop)
    });
}

fn it_starts_from_the_factors_of_another(device: &Device, cases: &mut Cases) {
    let (a, options) = (Sample::random(Dtype::F64, (80, 80), 3), SparseLuOptions::new().keep_pivots());
    let (given, b) = (a.put::<f64>(), a.right_hand_sides(Dtype::F64, 1));
    let dense = Device::cpu().lu(&put::<f64>(&a.dense())).unwrap();
    let (l, u, natural) = (get(dense.l()).unwrap(), get(dense.u()).unwrap(), Vec::from_iter(0..80));
    let nonzeros = |m: &ferrolve_testkit::Wide| {
        let entries = (0..80 * 80).map(|at| (at / 80, at % 80, m[(at / 80, at % 80)]));
        Sample { shape: (80, 80), entries: entries.filter(|entry| entry.2 != c64::ZERO).collect() }
    };
    let (l, u, pivots) =
        (nonzeros(&l), nonzeros(&u).put::<f64>(), Pivots::new(dense.permutation(), &natural).unwrap());
    for (name, l) in [("whole", l.clone()), ("no diagonal", l.map(&|i, j, value| (i != j).then_some(value)))]
    {
        cases.check(name, || {
            let lu = device.sparse_lu_from_factors(&given, (&l.put(), &u), &pivots, &options)?;
            ensure!(lu.pivots() == pivots && !lu.outcome().has_repivoted, "the pivots were not kept");
            a.check_solve(Dtype::F64, &get(lu.solve(&put(&b)))?, &b)
        });
    }
    cases.check("pivots that will not do", || {
        let unmoved = Pivots::new(&natural, &natural)?;
        refused(
            device.sparse_lu_from_factors(&given, (&l.put(), &u), &unmoved, &options),
            ErrorKind::InvalidArgument,
            "differs from P A Q",
        )?;
        refused(device.sparse_lu_from_pivots(&given, &unmoved, &options), ErrorKind::Inaccurate, "is zero")?;
        let lu = device.sparse_lu_from_pivots(&given, &unmoved, &SparseLuOptions::new())?;
        ensure!(lu.outcome().has_repivoted, "{:?}", lu.outcome());
        a.check_solve(Dtype::F64, &get(lu.solve(&put(&b)))?, &b)
    });
}

#[test]
fn gpu_pivots_come_from_device_memory() {
    let Some(device) = Devices::gpu() else { return };
    let both = device.upload(&[2u32, 0, 1, 1, 2, 0].map(f32::from_bits)).unwrap();
    let address = both.view().as_ptr().cast::<i32>();
    // SAFETY: three indices lie at each address.
    let pivots = unsafe { Pivots::from_device_ptr(&device, 3, address, address.wrapping_add(3)) }.unwrap();
    assert_eq!((pivots.rows(), pivots.cols()), (vec![2, 0, 1], vec![1, 2, 0]));
}

#[test]
fn the_analysis_bounds_the_fill_of_its_own_pivots() {
    let a = Sample::gallery("mesh:3000:scatter=0.1").put::<f64>();
    let analysis = Device::cpu().analyze_lu(&a, &SparseLuOptions::new()).unwrap();
    let lu = analysis.factor(&a).unwrap();
    assert_eq!(lu.pivots(), analysis.pivots());
    assert!((a.nnz() as u64..=analysis.fill().entries).contains(&lu.report().fill.unwrap().entries));
}

#[test]
fn a_threshold_that_proves_too_lax_costs_little_fill() {
    let a = Sample::gallery("circuit:3000").put::<f64>();
    let analysis = Device::cpu().analyze_lu(&a, &SparseLuOptions::new().pivot_threshold(0.0)).unwrap();
    let lu = analysis.factor(&a).unwrap();
    assert!(lu.pivots() != analysis.pivots() && lu.report().warnings.is_empty());
    assert!(lu.report().fill.unwrap().entries < analysis.fill().entries * 5 / 4);
}

#[test]
fn a_matching_that_would_take_quadratic_time_is_cut_short() {
    let n = 20_000;
    let row = |i: usize| {
        [(i.wrapping_sub(2), 0.3), (i, 1e-6), (i + 1, 1.0)].map(|(j, value)| (i, j, c64::from(value)))
    };
    let a = Sample { shape: (n, n), entries: (0..n).flat_map(row).filter(|entry| entry.1 < n).collect() };
    let pivots = Device::cpu().analyze_lu(&a.put::<f64>(), &SparseLuOptions::new()).unwrap().pivots();
    assert!(pivots.rows() == pivots.cols());
}

#[test]
fn bad_arguments_are_named() {
    let (device, a, options) = (Device::cpu(), Sample::whole(&[[2.0]]).put::<f64>(), SparseLuOptions::new);
    assert_invalid(Pivots::new(&[0, 0], &[0, 1]), "rows[1] is 0, which comes twice");
    assert_invalid(Pivots::new(&[0, 1], &[-1, 1]), "cols[0] is -1");
    assert_invalid(Pivots::new(&[0, 1], &[0]), "2 rows and 1 columns");
    assert_invalid(
        device.sparse_lu_from_pivots(&a, &Pivots::new(&[0, 1], &[0, 1]).unwrap(), &options()),
        "order of the pivots",
    );
    assert_invalid(device.sparse_lu_with(&a, &options().pivot_threshold(f64::NAN)), "pivot threshold");
    assert_invalid(device.sparse_lu_with(&a, &options().boost(-1.0)), "the boost");
    assert_invalid(device.sparse_lu(&a).unwrap().solve(&[1.0, 2.0]), "the right-hand side has 2");
    assert_invalid(device.sparse_lu(&a).unwrap().refactor_values(&[1.0, 2.0]), "must be 1 x 1");
}
