//! The sparse likenesses have the shapes and values that their options promise.

use std::collections::HashSet;

use ferrolve_core::{Csr, Scalar, c32, c64};
use ferrolve_io::Source;

use crate::on_threads;

const UNDIRECTED: [&str; 8] = [
    "stencil:90x70:points=9:periodic=1",
    "stencil:20x18x16:points=19:unknowns=2:holes=0.2",
    "stencil:90x70:broken=0.4:periodic=1",
    "stencil:5000:points=5:scatter=0.1:dense-rows=2",
    "stencil:2x1x3:points=125:periodic=1",
    "band:5000:20:fill=0.6",
    "blocks:5003:size=3:degree=9",
    "mesh:5000:degree=30",
];

pub fn generate<T: Scalar>(spec: &str) -> Csr<T> {
    let source = Source::open(format!("gallery:{spec}")).unwrap();
    let rows = source.rows();
    let a = source.sparse().unwrap();
    assert_eq!((a.rows(), a.cols()), (rows, rows), "{spec}");
    a
}

fn diagonals(a: &Csr<f64>) -> usize {
    a.triplets().map(|(row, col, _)| col.wrapping_sub(row)).collect::<HashSet<_>>().len()
}

pub fn longest_row(a: &Csr<f64>) -> usize {
    (0..a.rows()).map(|row| a.row(row).0.len()).max().unwrap()
}

#[test]
fn a_name_and_its_seed_fix_the_matrix() {
    for spec in UNDIRECTED.into_iter().chain(["powerlaw:5000"]) {
        let a = on_threads(1, || generate::<c32>(spec));
        assert!(a == on_threads(3, || generate(spec)), "{spec} depends on the thread count");
        assert!(a != generate(&format!("{spec}:seed=1")), "{spec} ignores its seed");
    }
}

#[test]
fn all_but_varying_values_are_hermitian_and_dominant() {
    for spec in UNDIRECTED {
        for values in ["varying", "symmetric", "constant", "piecewise"] {
            let a = generate::<c64>(&format!("{spec}:values={values}"));
            assert_eq!(a == a.adjoint().unwrap(), values != "varying", "{spec}, {values}");
            let signed = |(row, col, value): (_, _, c64)| if row == col { value.re } else { -value.norm() };
            assert!((a.triplets().map(signed).sum::<f64>() / a.rows() as f64 - 1.0).abs() < 1e-9, "{spec}");
        }
    }
}

#[test]
fn stencils_have_their_diagonals() {
    let plain = generate::<f64>("stencil:3x3:values=constant");
    assert_eq!(plain.row(3), (&[0, 3, 4, 6][..], &[-1.0, 4.0, -1.0, -1.0][..]));
    assert_eq!(diagonals(&generate("stencil:21x8x49:points=27:unknowns=3")), 99);
    assert_eq!(diagonals(&generate("stencil:30x30:points=25")), 25);
    assert_eq!(generate::<f32>("stencil:9x8x7:periodic=1").nnz(), 7 * 9 * 8 * 7);
}

#[test]
fn shares_and_degrees_are_about_as_asked() {
    assert!((generate::<f32>("stencil:50x50x50:holes=0.2").rows() as f64 / 125e3 - 0.8).abs() < 0.02);
    for (spec, length) in [
        ("stencil:200x200:points=25:broken=0.5", 13.0),
        ("stencil:200x200:scatter=1", 6.0),
        ("band:9506:84:fill=0.7", 118.6),
        ("blocks:50000", 35.0),
        ("mesh:50000", 15.0),
        ("powerlaw:50000", 12.0),
    ] {
        let a = generate::<f32>(spec);
        assert!(
            (a.nnz() as f64 / a.rows() as f64 / length - 1.0).abs() < 0.1,
            "{spec} has {} entries",
            a.nnz()
        );
    }
    assert!(longest_row(&generate("stencil:100x100:dense-rows=1")) >= 1250);
    assert!(longest_row(&generate("powerlaw:50000")) > 1000);
    assert!(diagonals(&generate("mesh:5000")) > 1000);
}

#[test]
fn the_smallest_sizes_work() {
    for family in ["stencil:NxN:holes=0.01:broken=0.5", "band:N:3", "blocks:N", "mesh:N", "powerlaw:N"] {
        for n in 0..4 {
            generate::<f64>(&format!(
                "{}:scatter=1:dense-rows=1:values=piecewise",
                family.replace('N', &n.to_string())
            ));
        }
    }
}
