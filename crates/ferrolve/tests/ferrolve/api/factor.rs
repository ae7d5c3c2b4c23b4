//! Making a `Cholesky`, and everything that can be done with one.

use ferrolve::{
    Cholesky, CholeskyOptions, Device, Dtype, ErrorKind, Matrix, MatrixMut, Method, Precision, Result,
    Scalar, Triangle, Workspace,
};
use ferrolve_core::Part;
use ferrolve_testkit::matrices::{self, Family, Random};
use ferrolve_testkit::{Cases, DTYPES, Storage, Stored, Verdict, Wide, ensure, ratios, wide, with_scalar};

use super::support::{Autoregression, Devices, Residence, beside, refused, widen};

on_devices!(Devices; cpu, auto, gpu; [
    every_method_from_either_triangle,
    random_problems_in_strided_host_memory,
    failures_name_the_pivot,
    the_checked_option,
    half_precision_is_reported,
    condition_estimates,
    bad_shapes_are_errors,
]);

const TRIANGLES: [Triangle; 2] = [Triangle::Lower, Triangle::Upper];

/// One triangle of `a`, with NaN in the other.
pub fn only(triangle: Triangle, a: &Wide) -> Wide {
    wide::map(
        a,
        |i, j, value| {
            if i == j || (i > j) == (triangle == Triangle::Lower) { value } else { f64::NAN.into() }
        },
    )
}

/// L, from a matrix that was factored in place.
fn factor_in(triangle: Triangle, a: &Wide) -> Wide {
    if triangle == Triangle::Lower { wide::lower(a) } else { wide::lower(&wide::adjoint(a)) }
}

/// Checks every method against L, and returns L.
fn check_methods<T: Scalar>(device: &Device, factor: &Cholesky<'_, T>, a: &Wide) -> Verdict<Wide> {
    let (dtype, n, l) = (T::DTYPE, a.nrows(), widen(factor.l()?.view())?);
    ratios::check_factor(dtype, a, &l)?;
    ensure!(factor.rows() == n && factor.report().method == Method::Cholesky, "{:?}", factor.report());
    let (logdet, expected) = (factor.logdet()?, (0..n).map(|i| 2.0 * l[(i, i)].re.ln()).sum::<f64>());
    ensure!((logdet - expected).abs() < 1e-10, "logdet is {logdet}, not {expected}");

    let adjoint = wide::adjoint(&l);
    for (residence, columns) in [(Residence::Host, 0), (Residence::Host, 6), (Residence::Uploaded, 1)] {
        // `auto` uploads to a GPU, which is no place for the operands of a factor that it kept on the CPU.
        let residence = if factor.report().device == "cpu" { Residence::Host } else { residence };
        let values = matrices::random(dtype, n, columns, 1);
        let b = residence.put::<T>(device, &values)?;
        let mut overwritten = residence.put::<T>(device, &values)?;
        factor.solve_in_place(&mut overwritten)?;
        for (name, matrix, result) in [
            ("solve", a, factor.solve(&b)?),
            ("solve_in_place", a, overwritten),
            ("solve_l", &l, factor.solve_l(&b)?),
            ("solve_l_adjoint", &adjoint, factor.solve_l_adjoint(&b)?),
            ("multiply_l", &l, factor.multiply_l(&b)?),
            ("multiply_l_adjoint", &adjoint, factor.multiply_l_adjoint(&b)?),
        ] {
            let verdict = beside(&b, result).and_then(|result| {
                let (x, product) =
                    if name.starts_with("solve") { (&result, &values) } else { (&values, &result) };
                ratios::check_solve(dtype, matrix, x, product)
            });
            verdict.map_err(|why| format!("{name}, {columns} columns, {residence:?}: {why}"))?;
        }
    }
    Ok(l)
}

fn check_both_forms<T: Scalar>(
    device: &Device,
    a: &Wide,
    triangle: Triangle,
    residence: Residence,
) -> Verdict {
    let options = CholeskyOptions::new().triangle(triangle);
    let mut input = residence.put::<T>(device, &only(triangle, a))?;
    let factor = device.cholesky_with(&input, &options)?;
    check_methods(device, &factor, a)?;
    beside(&input, factor.l()?)?;
    ensure!(factor_in(triangle, &widen(input.view())?) == wide::lower(a), "the input changed");
    let (asked, ran) = (device.to_string(), &factor.report().device);
    ensure!(asked == "auto" || *ran == asked, "it ran on {ran}");

    let mut workspace = Workspace::new(device, device.cholesky_workspace_bytes::<T>(a.nrows(), &options))?;
    let factor = device.cholesky_in_place(&mut input, &options, Some(&mut workspace))?.finish()?;
    ensure!(factor.report().fallback.is_none(), "in place, it fell back: {:?}", factor.report());
    let l = check_methods(device, &factor, a).map_err(|why| format!("in place: {why}"))?;
    drop(factor);
    ensure!(factor_in(triangle, &widen(input.view())?) == l, "the matrix does not hold its factor");
    Ok(())
}

fn every_method_from_either_triangle(device: &Device, cases: &mut Cases) {
    for dtype in DTYPES {
        for n in [0, 1, 33, 256] {
            let a = Family::Wishart.matrix(dtype, n);
            for triangle in TRIANGLES {
                for residence in Residence::BOTH {
                    cases.check(
                        format!("{dtype} n={n} {triangle:?} {residence:?}"),
                        || with_scalar!(dtype, T => check_both_forms::<T>(device, &a, triangle, residence)),
                    );
                }
            }
        }
    }
}

fn strided<T: Scalar>(stored: &mut Stored) -> Result<MatrixMut<'_, T>> {
    let (values, layout) = stored.values_mut();
    MatrixMut::from_strided(values, (layout.rows, layout.cols), (layout.row_stride, layout.col_stride))
}

fn random_problems_in_strided_host_memory(device: &Device, cases: &mut Cases) {
    let mut random = Random(2024);
    for seed in 0..100 {
        let (dtype, triangle) = (DTYPES[random.below(4)], TRIANGLES[random.below(2)]);
        let (n, columns) = (random.below(300) >> random.below(4), random.below(9));
        let family = Family::Geometric(10f64.powi(random.below(5) as i32));
        let [of_a, of_b] = [(); 2].map(|()| Storage::turn(random.below(Storage::ALL.len())));
        cases.check(format!("{dtype} n={n} {family:?} {triangle:?} {of_a}, {columns} columns {of_b}"), || {
            let (a, b) = (family.matrix(dtype, n), matrices::random(dtype, n, columns, seed));
            let part = if triangle == Triangle::Lower { Part::Lower } else { Part::Upper };
            let (mut l, mut x) = (Stored::new(dtype, &a, part, of_a), Stored::new(dtype, &b, Part::All, of_b));
            let options = CholeskyOptions::new().triangle(triangle);
            with_scalar!(dtype, T => {
                device.cholesky_in_place(strided::<T>(&mut l)?, &options, None)?.finish()?.solve_in_place(strided(&mut x)?)?
            });
            ratios::check_factor(dtype, &a, &factor_in(triangle, &l.checked()?))?;
            ratios::check_solve(dtype, &a, &x.checked()?, &b)
        });
    }
}

fn failures_name_the_pivot(device: &Device, cases: &mut Cases) {
    let good = Family::Wishart.matrix(Dtype::F32, 256);
    for (value, kind) in [(-1.0, ErrorKind::NotPositiveDefinite), (f64::NAN, ErrorKind::NotFinite)] {
        for residence in Residence::BOTH {
            cases.check(format!("{value} on the diagonal, {residence:?}"), || {
                let mut bad = good.clone();
                bad[(199, 199)] = value.into();
                let (mut a, options) = (residence.put::<f32>(device, &bad)?, CholeskyOptions::new());
                let error = refused(device.cholesky(&a), kind, "pivot 200 of 256")?;
                ensure!(
                    error.pivot() == Some(200) && error.to_string().starts_with("cholesky: "),
                    "{error:?}"
                );

                let mut workspace =
                    Workspace::new(device, device.cholesky_workspace_bytes::<f32>(256, &options))?;
                let pending = device.cholesky_in_place(&mut a, &options, Some(&mut workspace))?;
                refused(pending.finish(), kind, "pivot 200 of 256")?;
                let l = wide::lower(&wide::leading(&widen(a.view())?, 199));
                ratios::check_factor(Dtype::F32, &wide::leading(&good, 199), &l)?;

                // The failure must not linger in the workspace.
                let mut a = residence.put::<f32>(device, &good)?;
                let factor = device.cholesky_in_place(&mut a, &options, Some(&mut workspace))?.finish()?;
                ratios::check_factor(Dtype::F32, &good, &widen(factor.l()?.view())?)
            });
        }
    }
}

fn the_checked_option(device: &Device, cases: &mut Cases) {
    let checked = CholeskyOptions::new().checked();
    cases.check("unsymmetric", || {
        let mut a = [[4.0, 1.0], [2.0, 10.0]];
        refused(device.cholesky_with(&a, &checked), ErrorKind::NotHermitian, "row 2, column 1 is 2")?;
        refused(
            device.cholesky_in_place(&mut a, &checked, None),
            ErrorKind::NotHermitian,
            "row 2, column 1 is 2",
        )?;
        ensure!(a == [[4.0, 1.0], [2.0, 10.0]], "a refused matrix became {a:?}");
        Ok(())
    });
    for triangle in TRIANGLES {
        cases.check(format!("unsymmetric, named from the {triangle:?} triangle"), || {
            let (mut a, options) = ([[4.0, 1.0], [2.0, 10.0]], checked.clone().triangle(triangle));
            refused(device.cholesky_with(&a, &options), ErrorKind::NotHermitian, "row 1, column 2 is 1")?;
            refused(
                device.cholesky_in_place(&mut a, &options, None),
                ErrorKind::NotHermitian,
                "row 1, column 2 is 1",
            )
            .map(drop)
        });
    }
    for (near_one, warnings) in [(0.5f32, 0), (0.999_999_5, 1)] {
        cases.check(format!("correlation {near_one}"), || {
            let a = [[1.0, near_one], [near_one, 1.0]];
            let (lean, checked) = (device.cholesky(&a)?, device.cholesky_with(&a, &checked)?);
            ensure!(lean.report().condition.is_none(), "{:?}", lean.report());
            let report = checked.report();
            ensure!(report.condition.is_some() && report.warnings.len() == warnings, "{report:?}");
            Ok(())
        });
    }
}

fn half_precision_is_reported(device: &Device, cases: &mut Cases) {
    cases.check("f32 n=700", || {
        let (a, half) =
            (Family::Wishart.matrix(Dtype::F32, 700), CholeskyOptions::new().precision(Precision::Half));
        let factor = device.cholesky_with(&Residence::Uploaded.put::<f32>(device, &a)?, &half)?;
        let (error, report) = (ratios::scaled_factor_error(&a, &widen(factor.l()?.view())?), factor.report());
        let is_half = report.precision == Precision::Half;
        ensure!(is_half == (report.device != "cpu"), "{report:?}");
        ensure!(error < 5e-4 && (error > 5e-6) == is_half, "the error is {error:.1e}: {report:?}");
        Ok(())
    });
}

fn check_conditions<T: Scalar>(device: &Device, a: &Wide, exact: [f64; 2]) -> Verdict {
    let factor = device.cholesky(&Residence::Uploaded.put::<T>(device, a)?)?;
    let estimates = [factor.condition()?, factor.scaled_condition()?];
    let is_close = |k: usize| (1.0 / 3.0..1.01).contains(&(estimates[k] / exact[k]));
    ensure!(is_close(0) && is_close(1), "the plain and scaled estimates are {estimates:?}, not {exact:?}");
    Ok(())
}

fn condition_estimates(device: &Device, cases: &mut Cases) {
    let process = Autoregression { n: 300, rho: 0.9 };
    let correlated = widen(process.matrix::<f64>().unwrap().view()).unwrap();
    let times = |scale: f64| wide::map(&correlated, |_, _, value| value * scale);
    // For odd n, tridiag(−1, 2, −1) has norm 4, and its inverse (n + 1)² / 8.
    let laplacian = wide::from_fn(99, 99, |i, j| [2.0, -1.0, 0.0][i.abs_diff(j).min(2)].into());
    for dtype in DTYPES {
        for (name, a, exact) in [
            ("empty", wide::leading(&laplacian, 0), [1.0; 2]),
            ("one entry", wide::leading(&laplacian, 1), [1.0; 2]),
            ("diagonal", Family::Diagonal(1e12).matrix(dtype, 150), [1e12, 1.0]),
            ("Laplacian", laplacian.clone(), [5000.0; 2]),
            ("autoregression", times(1.0), [process.condition(); 2]),
            ("tiny autoregression", times(1e-30), [process.condition(); 2]),
            ("huge autoregression", times(1e37), [process.condition(); 2]),
        ] {
            cases.check(
                format!("{dtype} {name}"),
                || with_scalar!(dtype, T => check_conditions::<T>(device, &a, exact)),
            );
        }
    }
}

fn bad_shapes_are_errors(device: &Device, cases: &mut Cases) {
    let invalid =
        |outcome: Result<()>, words: &str| refused(outcome, ErrorKind::InvalidArgument, words).map(drop);
    for (rows, cols) in [(2, 3), (3, 2), (0, 1)] {
        cases.check(format!("{rows} x {cols}"), || {
            let (mut a, words) =
                (Matrix::<f64>::zeros(rows, cols)?, format!("is {rows} x {cols}, but must be square"));
            invalid(device.cholesky(&a).map(drop), &words)?;
            invalid(device.solve(&a, &vec![1.0; rows]).map(drop), &words)?;
            for triangle in TRIANGLES {
                let options = CholeskyOptions::new().triangle(triangle);
                invalid(device.cholesky_with(&a, &options).map(drop), &words)?;
                invalid(device.cholesky_in_place(&mut a, &options, None).map(drop), &words)?;
            }
            Ok(())
        });
    }
    cases.check("an operand of 3 rows", || {
        let (a, mut b) = ([[4.0, 2.0], [2.0, 10.0]], [1.0; 3]);
        let factor = device.cholesky(&a)?;
        let results = [
            factor.solve(&b),
            factor.solve_l(&b),
            factor.solve_l_adjoint(&b),
            factor.multiply_l(&b),
            factor.multiply_l_adjoint(&b),
        ];
        results.into_iter().try_for_each(|result| invalid(result.map(drop), "has 3 rows"))?;
        invalid(device.solve(&a, &b).map(drop), "has 3 rows")?;
        invalid(factor.solve_in_place(&mut b), "has 3 rows")
    });
}
