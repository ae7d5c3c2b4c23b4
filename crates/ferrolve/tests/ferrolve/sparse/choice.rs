//! What is found in a matrix, and which format follows from it.

use ferrolve::sparse::{Reason, inspect};
use ferrolve::tuning::Profile;
use ferrolve::{Device, ErrorKind, Operator, OperatorOptions, SparseMatrix};
use ferrolve_testkit::{Cases, ensure};

use super::support::{gallery, multiplies_as};
use crate::api::support::{Devices, refused};

on_devices!(Devices; cpu, gpu; [
    large_matrices_get_the_layout_that_their_values_allow,
    few_products_stay_in_csr,
    measuring_gives_a_working_operator,
    an_unsuitable_format_is_refused_with_the_reason,
]);

fn untuned() -> OperatorOptions {
    OperatorOptions::new().profile(Profile::empty())
}

#[test]
fn features_are_counted_exactly() {
    let grid = gallery::<f64>("stencil:100x80:values=constant");
    let a = SparseMatrix::from_triplets((8000, 8000), grid.triplets().chain([(5, 7000, 1.0)])).unwrap();
    let [plain, marred] =
        [&grid, &a].map(|a| inspect(&Device::cpu(), a, &Profile::empty()).unwrap().features);
    assert_eq!((plain.nnz, plain.longest_row), (5 * 8000 - 2 * 180, 5));
    let (plain, marred) = (plain.diagonal.unwrap(), marred.diagonal.unwrap());
    assert_eq!(
        (plain.diagonals, plain.largest_offset, plain.symmetric, plain.distinct_rows),
        (5, 100, true, Some(9))
    );
    assert_eq!((plain.mean, plain.fill, plain.scatter_points), (7928.0, 0.991, 0));
    assert_eq!((marred.diagonals, marred.largest_offset, marred.symmetric), (6, 6995, false));
    assert_eq!((marred.scatter_points, marred.distinct_rows), (1, Some(10)));
}

fn large_matrices_get_the_layout_that_their_values_allow(device: &Device, cases: &mut Cases) {
    for (spec, expected) in [
        ("stencil:100x100x100:values=constant", "-dictionary"),
        ("stencil:70x70x70:points=27:values=symmetric", "-symmetric"),
        ("mesh:200000", "csr"),
    ] {
        cases.check(spec, || {
            let a = gallery::<f64>(spec);
            let (op, found) =
                (Operator::with_options(device, &a, &untuned())?, inspect(device, &a, &Profile::empty())?);
            ensure!(op.format().name().contains(expected), "{op:?}");
            ensure!(
                (found.format, found.reason) == (op.format(), op.report().reason),
                "inspect says {}",
                found.format
            );
            multiplies_as(&op, a.triplets())
        });
    }
}

fn few_products_stay_in_csr(device: &Device, cases: &mut Cases) {
    let a = gallery::<f64>("stencil:1000x1000:values=constant");
    for (products, stays) in [(0, true), (1, true), (1_000_000, false), (u64::MAX, false)] {
        cases.check(products, || {
            let op = Operator::with_options(device, &a, &untuned().expected_products(products))?;
            let (is_csr, reason) = (op.format().name().starts_with("csr"), op.report().reason);
            ensure!(is_csr == stays && (reason == Reason::FewProducts) == stays, "{op:?}: {reason}");
            Ok(())
        });
    }
}

fn measuring_gives_a_working_operator(device: &Device, cases: &mut Cases) {
    for spec in ["stencil:60x50:values=symmetric:scatter=0.01", "powerlaw:20000"] {
        cases.check(spec, || {
            let a = gallery::<f32>(spec);
            let op = Operator::with_options(device, &a, &untuned().measure())?;
            ensure!(
                op.report().reason == Reason::Measured && op.report().product_seconds > 0.0,
                "{:?}",
                op.report()
            );
            multiplies_as(&op, a.triplets())
        });
    }
}

fn an_unsuitable_format_is_refused_with_the_reason(device: &Device, cases: &mut Cases) {
    // As `dia`, this would take 8 TB.
    let n = 1_000_000;
    let reversal = SparseMatrix::from_triplets((n, n), (0..n).map(|row| (row, n - 1 - row, 1.0))).unwrap();
    let varying = gallery::<f64>("stencil:50x50");
    for (a, format, words) in [
        (&reversal, "dia", "padding would make it"),
        (&varying, "dia-symmetric", "not exactly symmetric"),
        (&varying, "crsd-dictionary", "repeat too little"),
    ] {
        cases.check(format, || {
            let outcome = Operator::with_options(device, a, &untuned().format(format.parse()?));
            refused(outcome, ErrorKind::InvalidArgument, words).map(drop)
        });
    }
}

#[test]
fn rows_that_recur_only_after_a_long_line_of_the_grid_make_a_dictionary() {
    let (width, rows) = (700, 70_000);
    let band = |value: fn(usize) -> f64| {
        let entries = (0..rows).flat_map(|row| [(row, row, value(row)), (row, (row + width) % rows, -1.0)]);
        let a = ferrolve::SparseMatrix::from_triplets((rows, rows), entries).unwrap();
        let found =
            ferrolve::sparse::inspect(&Device::cpu(), &a, &ferrolve::tuning::Profile::empty()).unwrap();
        found.features.diagonal.unwrap().distinct_rows
    };
    assert_eq!(band(|row| (row % 700) as f64), Some(2 * width));
    assert_eq!(band(|row| (row % 2 * row) as f64), None);
}
