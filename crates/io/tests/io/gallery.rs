//! The generated matrices have the properties that their names promise.

use ferrolve_core::ErrorKind::{InvalidArgument, OutOfMemory};
use ferrolve_core::{Scalar, c32, c64};
use ferrolve_io::Source;

use crate::{assert_fails, on_threads, rows};

fn generate<T: Scalar>(spec: &str) -> Vec<Vec<T>> {
    rows(&Source::open(format!("gallery:{spec}")).unwrap().dense().unwrap())
}

/// The pivots of Gaussian elimination, which are all positive just when the matrix is positive definite.
fn pivots<T: Scalar>(matrix: &[Vec<T>]) -> Vec<f64> {
    let mut rest: Vec<Vec<c64>> = matrix.iter().map(|row| row.iter().map(|x| x.to_c64()).collect()).collect();
    let eliminate = || {
        let mut last = rest.pop()?;
        let pivot = last.pop()?.re;
        for row in &mut rest {
            let multiplier = row.pop()? / pivot;
            row.iter_mut().zip(&last).for_each(|(x, y)| *x -= multiplier * y);
        }
        Some(pivot)
    };
    std::iter::from_fn(eliminate).collect()
}

fn check_families<T: Scalar>() {
    for spec in [
        "wishart:270",
        "scaled:70",
        "matern:70",
        "dominant:70",
        "condition:70:1e4",
        "poisson2d:9",
        "poisson3d:4",
    ] {
        let a = on_threads(1, || generate::<T>(spec));
        assert!(a == on_threads(3, || generate(spec)), "{spec} depends on the thread count");
        assert!(
            (0..a.len()).all(|i| (0..=i).all(|j| a[i][j] == a[j][i].conjugate())),
            "{spec} is not Hermitian"
        );
        assert!(pivots(&a).iter().all(|&pivot| pivot > 0.0), "{spec} is not positive definite");
        assert_eq!(a[1][0].to_c64().im != 0.0, T::DTYPE.is_complex(), "{spec}");
        let is_random = T::DTYPE.is_complex() || !spec.starts_with("poisson");
        assert_eq!(a != generate(&format!("{spec}:seed=1")), is_random, "{spec}");
    }
}

#[test]
fn every_family_is_hermitian_positive_definite_and_reproducible() {
    check_families::<f32>();
    check_families::<f64>();
    check_families::<c32>();
    check_families::<c64>();
}

#[test]
fn the_condition_family_has_its_spectrum() {
    let a = generate::<c64>("condition:41:1e6");
    let eigenvalues = (0..41).map(|i| 1e6f64.powf(-f64::from(i) / 40.0));
    let squares: f64 = a.iter().flatten().map(c64::norm_sqr).sum();
    assert!((squares - eigenvalues.clone().map(|value| value * value).sum::<f64>()).abs() < 1e-13);
    let logdet: f64 = pivots(&a).iter().map(|pivot| pivot.ln()).sum();
    assert!((logdet - eigenvalues.map(f64::ln).sum::<f64>()).abs() < 1e-8);
}

#[test]
fn diagonals_and_stencils_are_as_documented() {
    assert_eq!(generate::<f64>("matern:3")[2][2], 1.01);
    assert_eq!(generate::<f64>("matern:3:nugget=0.5")[2][2], 1.5);
    assert_eq!(generate::<f64>("poisson2d:3")[3], [-1.0, 0.0, 0.0, 4.0, -1.0, 0.0, -1.0, 0.0, 0.0]);
    let cube = Source::open("gallery:poisson3d:20").unwrap().sparse::<f32>().unwrap();
    assert_eq!((cube.nnz(), cube.values().iter().sum()), (7 * 8000 - 6 * 400, 6.0 * 400.0));
    let mean_diagonal = |a: Vec<Vec<c64>>| (0..300).map(|i| a[i][i].re).sum::<f64>() / 300.0;
    let real = generate::<f64>("wishart:300").into_iter().map(|row| row.into_iter().map(c64::from).collect());
    for a in [real.collect(), generate("wishart:300")] {
        assert!((mean_diagonal(a) - 1.01).abs() < 0.02);
    }
}

#[test]
fn the_smallest_sizes_work() {
    for family in ["wishart:N", "scaled:N", "matern:N", "dominant:N", "condition:N:9", "poisson3d:N"] {
        assert!(generate::<c64>(&family.replace('N', "0")).is_empty());
        assert!(generate::<f64>(&family.replace('N', "1"))[0][0] > 0.0);
    }
}

#[test]
fn bad_names_and_impossible_sizes_are_refused() {
    for (spec, words) in [
        ("hilbert:4", "gallery:hilbert:4: expected gallery: and then wishart:N"),
        ("condition:4", "condition:N:KAPPA"),
        ("condition:4:nan", "the condition number must be"),
        ("matern:-4", "the size must be a whole number"),
        ("matern:4:sead=1", "no option \"sead\"; it takes seed, nugget"),
        ("dominant:4:nugget=1", "dominant has no option"),
        ("stencil:4x4:points=7", "no stencil in 2-D has 7 points"),
        ("stencil:2x2x2x2", "one to three sides"),
        ("stencil:99999x99999:holes=0.1", "would have over"),
        ("stencil:4x4:holes=2", "holes must be a number from 0.0 to 0.5"),
        ("mesh:9:values=odd", "values must be varying"),
        ("powerlaw:9:values=symmetric", "cannot be symmetric"),
        ("circuit:9:step=-1", "the step must be a whole number"),
        ("powergrid:9:values=constant", "it takes seed, step"),
        ("circuit:5000000000", "would have over"),
        ("poisson3d:99999999", "would have over"),
    ] {
        assert_fails(Source::open(format!("gallery:{spec}")), InvalidArgument, words);
    }
    assert_fails(Source::open("gallery:matern:4000000000").unwrap().sparse::<f32>(), OutOfMemory, "needs");
    assert_fails(Source::open("gallery:band:4000000000:99").unwrap().sparse::<f32>(), OutOfMemory, "needs");
    assert_fails(Source::open("gallery:circuit:4000000000").unwrap().sparse::<f32>(), OutOfMemory, "needs");
}
