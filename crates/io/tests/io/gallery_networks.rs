//! Circuits and power grids have their shapes, are not singular, and keep their pattern from step to step.

use ferrolve_core::{Csr, c32, c64};

use crate::gallery_sparse::{generate, longest_row};
use crate::on_threads;

const FAMILIES: [&str; 2] = ["circuit", "powergrid"];

fn has_entry(a: &Csr<f64>, row: usize, col: usize) -> bool {
    a.row(row).0.binary_search(&(col as u32)).is_ok()
}

/// The smallest pivot of Gaussian elimination with partial pivoting, with rows scaled to a largest entry of 1.
fn smallest_pivot(a: &Csr<f64>) -> f64 {
    let mut rows = vec![vec![0.0; a.cols()]; a.rows()];
    for (row, col, value) in a.triplets() {
        rows[row][col] = value / a.row(row).1.iter().fold(0.0, |largest, value| value.abs().max(largest));
    }
    (0..a.cols()).fold(1.0, |smallest, col| {
        let best = (0..rows.len()).max_by(|&i, &j| rows[i][col].abs().total_cmp(&rows[j][col].abs()));
        let pivot = rows.swap_remove(best.unwrap());
        assert!(pivot[col].is_normal());
        for row in rows.iter_mut().filter(|row| row[col] != 0.0) {
            let multiplier = row[col] / pivot[col];
            row.iter_mut().zip(&pivot).for_each(|(entry, above)| *entry -= multiplier * above);
        }
        pivot[col].abs().min(smallest)
    })
}

#[test]
fn the_seed_fixes_the_pattern_and_the_step_changes_the_values() {
    for family in FAMILIES {
        let spec = format!("{family}:20000");
        let a = on_threads(1, || generate::<c32>(&spec));
        assert!(a == on_threads(3, || generate(&format!("{spec}:step=0"))), "{spec} depends on the threads");
        assert!(
            a.columns() != generate::<c32>(&format!("{spec}:seed=1")).columns(),
            "{spec} ignores its seed"
        );
        for step in [1, usize::MAX] {
            let later = generate::<c32>(&format!("{spec}:step={step}"));
            assert!(a.row_offsets() == later.row_offsets() && a.columns() == later.columns(), "{spec}");
            let changed = a.values().iter().zip(later.values()).filter(|(old, new)| old != new).count();
            assert!(changed > a.nnz() * 2 / 3, "{spec}: {changed} of {} values changed", a.nnz());
        }
    }
}

#[test]
fn every_order_is_exact_and_not_singular() {
    for family in FAMILIES {
        for n in (0..40).chain([265, 266, 267, 268, 1200]) {
            let a = generate::<f64>(&format!("{family}:{n}:seed={n}:step={}", n % 3));
            assert_eq!(a.rows(), n);
            assert!(smallest_pivot(&a) > 1e-9, "{family}:{n}");
        }
    }
}

#[test]
fn the_complex_twins_differ_by_phases() {
    for spec in ["circuit:500", "powergrid:500"] {
        let (real, complex) = (generate::<f64>(spec), generate::<c64>(spec));
        assert!(real.columns() == complex.columns() && complex.values().iter().any(|value| value.im != 0.0));
        for (real, complex) in real.values().iter().zip(complex.values()) {
            assert!((complex.norm() / real.abs() - 1.0).abs() < 1e-14, "{spec}: {real}, {complex}");
        }
    }
}

#[test]
fn a_circuit_has_dense_nets_sources_and_one_way_couplings() {
    let (n, a) = (20000, generate::<f64>("circuit:20000"));
    assert!((4 * n..7 * n).contains(&a.nnz()), "{} entries", a.nnz());
    assert!(longest_row(&a) > n / 10 && longest_row(&a.adjoint().unwrap()) > n / 10);
    let sources = (0..n).filter(|&row| !has_entry(&a, row, row)).count();
    assert!((n / 100..n / 20).contains(&sources), "{sources} zeros on the diagonal");
    let one_way = a.triplets().filter(|&(row, col, _)| !has_entry(&a, col, row)).count();
    assert!(one_way > a.nnz() / 20, "{one_way} entries have no mirror image");
    for decade in -8..0 {
        assert!(a.values().iter().any(|value| value.abs().log10().floor() == f64::from(decade)), "{decade}");
    }
}

#[test]
fn a_power_grid_has_its_degree_and_its_generators() {
    let a = generate::<f64>("powergrid:20000");
    assert!(a.triplets().all(|(row, col, _)| has_entry(&a, col, row) && has_entry(&a, row, row)));
    // The two rows of a load have the same columns.
    let starts_bus = |row: usize| row == 0 || a.row(row).0 != a.row(row - 1).0;
    let buses = (0..a.rows()).filter(|&row| starts_bus(row)).count() as f64;
    let couplings = a.triplets().filter(|&(row, col, _)| row != col && starts_bus(row) && starts_bus(col));
    let (degree, generators) = (couplings.count() as f64 / buses, 2.0 - a.rows() as f64 / buses);
    assert!((degree - 2.6).abs() < 0.05 && (generators - 0.15).abs() < 0.02, "{degree}, {generators}");
}
