//! Regressions whose statistics are known. The command's tests have NIST's.

use ferrolve::{Device, ErrorKind, FitOptions, Matrix, Warning};

use crate::api::support::{Devices, assert_invalid, refused};

fn assert_near(found: &[f64], exact: &[f64]) {
    let is_near = |(found, exact): (&f64, &f64)| (found - exact).abs() <= 1e-14 * exact.abs();
    assert!(found.len() == exact.len() && found.iter().zip(exact).all(is_near), "{found:?}, not {exact:?}");
}

#[test]
fn a_line_has_the_textbook_statistics() {
    let (x, y) = ([0.0, 1.0, 2.0], [1.0, 4.0, 4.0]);
    let fit = Device::auto().fit(&x, &y).unwrap();
    assert_near(&fit.coefficients, &[1.5, 1.5]);
    assert_near(&fit.covariance.to_vec().unwrap(), &[1.25, -0.75, -0.75, 0.75]);
    assert_near(&fit.standard_errors, &[1.25f64.sqrt(), 0.75f64.sqrt()]);
    assert_near(&[fit.r_squared, fit.residual_deviation], &[0.75, 1.5f64.sqrt()]);

    let through_zero = Device::auto().fit_with(&x, &y, &FitOptions::new().no_intercept()).unwrap();
    assert_near(&[through_zero.coefficients[0], through_zero.r_squared], &[2.4, 28.8 / 33.0]);
}

#[test]
fn a_whole_weight_counts_as_that_many_rows() {
    let options = FitOptions::new().weights(&[1.0, 0.0, 2.0, 1.0]);
    let weighted = Device::auto().fit_with(&[0.0, 9.0, 1.0, 3.0], &[1.0, 1e170, 4.0, 5.0], &options).unwrap();
    let repeated = Device::auto().fit(&[0.0, 1.0, 1.0, 3.0], &[1.0, 4.0, 4.0, 5.0]).unwrap();
    assert_near(&weighted.coefficients, &repeated.coefficients);
    assert_near(&[weighted.r_squared], &[repeated.r_squared]);
    assert_eq!(weighted.degrees_of_freedom, 1);
}

#[test]
fn a_polynomial_in_years_keeps_every_digit() {
    let years: Vec<f64> = (1990..2020).map(f64::from).collect();
    let values: Vec<f64> = years.iter().map(|year| (year - 2000.0).powi(4)).collect();
    let fit = Device::auto().fit_with(&years, &values, &FitOptions::new().degree(4)).unwrap();
    assert_near(&fit.coefficients, &[16e12, -32e9, 24e6, -8e3, 1.0]);
}

#[test]
fn a_gpu_keeps_every_digit_too() {
    let (_shared, years) = (crate::GPU_MEMORY.read(), (1990..2020).map(f64::from).collect::<Vec<_>>());
    let Some(gpu) = Devices::gpu() else { return };
    let values: Vec<f64> = years.iter().map(|year| (year - 2000.0).powi(4)).collect();
    let fit =
        Device::auto().fit_with(&gpu.upload(&years).unwrap(), &values, &FitOptions::new().degree(4)).unwrap();
    assert_eq!(fit.report.device, "cuda:0");
    assert_near(&fit.coefficients, &[16e12, -32e9, 24e6, -8e3, 1.0]);
}

#[test]
fn dependent_predictors_share_their_coefficient_with_a_warning() {
    let twice = Matrix::from_fn(3, 2, |row, _| row as f64).unwrap();
    let fit = Device::auto().fit(&twice, &[1.0, 4.0, 4.0]).unwrap();
    assert!(matches!(fit.report.warnings[..], [Warning::RankDeficient { rank: 2, full: 3, .. }]), "{fit:?}");
    assert_near(&fit.coefficients, &[1.5, 0.75, 0.75]);
    assert_near(&fit.standard_errors[1..], &[0.75f64.sqrt() / 2.0; 2]);
}

#[test]
fn what_cannot_be_fitted_is_refused() {
    let (device, x, new) = (Device::auto(), [1.0, 1e200, 3.0], FitOptions::new);
    assert_invalid(device.fit(&x, &x[..2]), "the response has 2");
    assert_invalid(device.fit_with(&x, &x, &new().degree(usize::MAX)), "need as many observations");
    assert_invalid(device.fit_with(&x, &x, &new().degree(0).no_intercept()), "no predictor");
    assert_invalid(device.fit_with(&[[1.0; 2]; 3], &x, &new().degree(2)), "one predictor");
    refused(device.fit_with(&x, &x, &new().degree(2)), ErrorKind::Inaccurate, "too large for f64").unwrap();
    refused(device.fit(&x, &[1.0, f64::NAN, 2.0]), ErrorKind::NotFinite, "row 2").unwrap();
    assert!(device.fit(&x[..2], &[1.0, 2.0]).unwrap().standard_errors[0].is_nan());
}
