//! The eigenpair nearest a shift.

use std::f64::consts::PI;

use ferrolve::sparse::EigenpairOptions;
use ferrolve::{Device, Dtype, ErrorKind, Scalar, c64};
use ferrolve_testkit::{Cases, DTYPES, Verdict, ensure, wide, with_scalar};

use super::Sample;
use crate::api::support::{Devices, refused};

on_devices!(Devices; cpu, gpu; [the_nearest_is_found, a_shift_on_an_eigenvalue_finds_it, what_cannot_be_found_is_explained]);

fn check<T: Scalar>(device: &Device, a: &Sample, shift: c64, spectrum: &[c64]) -> Verdict {
    let pair = device.eigenpair_near(&a.put::<T>(), T::from_c64(shift))?;
    let (value, x) = (pair.value.to_c64(), wide::from_fn(a.shape.0, 1, |i, _| pair.vector[i].to_c64()));
    let (least, size) = (
        spectrum.iter().map(|exact| (exact - shift).norm()).fold(f64::MAX, f64::min),
        wide::norm(&a.dense()),
    );
    let slack = 100.0 * T::DTYPE.epsilon() * (size + shift.norm());
    ensure!(((value - shift).norm() - least).abs() <= slack, "{value} is not the nearest, at {least}");
    let residual = wide::map(&a.times(&x), |i, _, ax| ax - value * x[(i, 0)]);
    ensure!(
        residual.norm_l2() <= slack && (x.norm_l2() - 1.0).abs() < 1e-5,
        "the residual is {:.1e}",
        residual.norm_l2()
    );
    Ok(())
}

fn rotation() -> Sample {
    Sample::whole(&[[1.0, -2.0, 0.0], [2.0, 1.0, 1.0], [0.0, 0.0, 7.0]])
}

fn the_nearest_is_found(device: &Device, cases: &mut Cases) {
    let path = |k: usize| 2.0 - 2.0 * ((k + 1) as f64 * PI / 14.0).cos();
    let of_grid: Vec<c64> = (0..169).map(|k| (path(k / 13) + path(k % 13)).into()).collect();
    let diagonal = Sample { shape: (50, 50), entries: (0..50).map(|i| (i, i, (i as f64).into())).collect() };
    let of_diagonal: Vec<c64> = diagonal.entries.iter().map(|entry| entry.2).collect();
    let mut triangle = diagonal.clone();
    triangle.entries.extend((1..50).map(|i| (i - 1, i, c64::ONE)));
    let (zero, of_rotation) = (
        Sample { shape: (3, 3), entries: Vec::new() },
        [c64::new(1.0, 2.0), c64::new(1.0, -2.0), 7.0.into()],
    );
    for dtype in DTYPES {
        let (grid, rotation) = (Sample::gallery("poisson2d:13").turned(dtype), rotation());
        let subjects: [(&str, &Sample, &[c64], &[f64]); 5] = [
            ("grid", &grid, &of_grid, &[0.0, -3.0, 1.234, 4.0, 30.0]),
            ("diagonal", &diagonal, &of_diagonal, &[7.0, 7.5, 7.499, 7.501, 0.0]),
            ("triangle", &triangle, &of_diagonal, &[20.3, 49.0]),
            ("rotation", &rotation, &of_rotation, if dtype.is_complex() { &[6.0, 0.0] } else { &[6.0] }),
            ("zero", &zero, &[c64::ZERO], &[0.0, 1.0]),
        ];
        for (name, a, spectrum, shifts) in subjects {
            for &shift in shifts {
                cases.check(
                    format_args!("{name} {dtype} {shift}"),
                    || with_scalar!(dtype, T => check::<T>(device, a, shift.into(), spectrum)),
                );
            }
        }
    }
}

fn a_shift_on_an_eigenvalue_finds_it(device: &Device, cases: &mut Cases) {
    let jordan = |value: f64| Sample::whole(&[[value, 1.0, 0.0], [0.0, value, 1.0], [0.0, 0.0, value]]);
    let stiff = Sample::whole(&[[1e15, 0.0, 0.0], [0.0, 2.0, 0.0], [0.0, 0.0, 3.0]]);
    for (a, shift, value) in
        [(stiff, 3.0, 3.0), (jordan(1.0), 1.0, 1.0), (jordan(0.0), 0.0, 0.0), (jordan(1.0), 0.0, 1.0)]
    {
        cases.check(format_args!("{value} from {shift}"), || {
            let pair = device.eigenpair_near(&a.put::<f64>(), shift)?;
            // A triple eigenvalue is known only to the cube root of ε.
            ensure!((pair.value - value).abs() < 1e-4, "{pair:?}");
            Ok(())
        });
    }
}

fn what_cannot_be_found_is_explained(device: &Device, cases: &mut Cases) {
    let (grid, hurried) = (
        Sample::gallery("poisson2d:30").turned(Dtype::F64).put::<f64>(),
        EigenpairOptions::new().max_iterations(5),
    );
    cases.check("a complex pair", || {
        refused(
            device.eigenpair_near(&rotation().put(), 0.0),
            ErrorKind::InvalidArgument,
            "1.000000e0 ± 2.000000e0i",
        )
        .map(drop)
    });
    cases.check("a far shift", || {
        refused(device.eigenpair_near_with(&grid, 100.0, &hurried), ErrorKind::NotConverged, "closer")
            .map(drop)
    });
    cases.check("no shift", || {
        refused(device.eigenpair_near(&grid, f64::NAN), ErrorKind::InvalidArgument, "finite").map(drop)
    });
}
