//! The factor objects, held to LAPACK's ratios and to its storage.

use ferrolve::{
    Determinant, Device, Dtype, ErrorKind, LdlOptions, LuOptions, Matrix, QrOptions, Scalar, Symmetry,
    Triangle, Warning, c64,
};
use ferrolve_testkit::matrices::{self, Family};
use ferrolve_testkit::{Cases, DTYPES, Verdict, Wide, ensure, ratios, wide, with_scalar};

use super::{check_close, general_types, get, growing, identity, indefinite, put, transposed};
use crate::api::support::{Devices, Residence, beside, refused};

on_devices!(Devices; cpu, gpu; [
    lu_passes_lapacks_tests,
    ldl_passes_lapacks_tests,
    qr_passes_lapacks_tests,
    factors_are_made_in_place_and_stay_where_they_are,
    faults_are_named,
    checked_factors_warn,
    a_million_nearly_parallel_rows_keep_their_columns,
]);

mod overlapped {
    use super::*;

    on_devices!(Devices; gpu; [large_matrices_give_the_same_bits_each_time]);

    /// At this order, the panel ahead and the update behind it share multiprocessors.
    fn large_matrices_give_the_same_bits_each_time(device: &Device, cases: &mut Cases) {
        cases.check("QR in c64", || {
            let a = device.upload(&put::<c64>(&matrices::random(Dtype::C64, 8192, 8192, 1))?)?;
            let first = device.qr(&a)?.lapack_tau()?;
            for run in 2..10 {
                ensure!(device.qr(&a)?.lapack_tau()? == first, "run {run} differs");
            }
            Ok(())
        });
    }
}

const ORDERS: [usize; 12] = [0, 1, 2, 3, 8, 9, 17, 33, 64, 65, 66, 131];

fn check_condition(dtype: Dtype, a: &Wide, inverse: &Wide, estimate: f64) -> Verdict {
    let exact = (wide::norm(a) * wide::norm(inverse)).max(1.0);
    let is_known = exact * dtype.epsilon() < 1e-3;
    ensure!(
        !is_known || (0.1..1.01).contains(&(estimate / exact)),
        "the condition is {exact:e}, not {estimate:e}"
    );
    Ok(())
}

/// Beside that of a factorization of another kind, in the widest type.
fn check_determinant<T: Scalar>(found: Determinant<T>, other: Determinant<c64>, condition: f64) -> Verdict {
    let error = (found.sign.to_c64() - other.sign).norm() + (found.log_magnitude - other.log_magnitude).abs();
    let allowed = 300.0 * condition * T::DTYPE.epsilon() + 1e-14 * other.log_magnitude.abs();
    ensure!(error <= allowed, "the determinant is {found:?}, not {other:?}");
    Ok(())
}

fn check_lu<T: Scalar>(device: &Device, a: &Wide) -> Verdict {
    let (dtype, n, lu) = (T::DTYPE, a.nrows(), device.lu(&put::<T>(a)?)?);
    let (l, u) = (get(lu.l())?, get(lu.u())?);
    let permuted = wide::from_fn(n, n, |i, j| a[(lu.permutation()[i], j)]);
    check_close(dtype, "L U", &wide::product(&l, &u), &permuted)?;
    ensure!((0..n * n).all(|at| l[(at % n, at / n)].norm() <= 1.5), "a pivot was not the largest");

    let (packed, ipiv) = lu.to_lapack()?;
    let mut rows = Vec::from_iter(0..n);
    ipiv.iter().enumerate().for_each(|(row, &with)| rows.swap(row, with as usize - 1));
    ensure!(rows == lu.permutation() && (0..n).all(|row| ipiv[row] > row as i64), "ipiv is {ipiv:?}");
    ensure!(
        get(Ok(packed))? == wide::map(&u, |i, j, u| if i > j { l[(i, j)] } else { u }),
        "the packed factors differ"
    );

    let b = wide::rounded(&wide::product(a, &matrices::random(dtype, n, 3, 1)), dtype);
    ratios::check_solve(dtype, a, &get(lu.solve(&put(&b)?))?, &b)?;
    ratios::check_solve(dtype, &wide::adjoint(a), &get(lu.solve_adjoint(&put(&b)?))?, &b)?;
    ratios::check_solve(dtype, &transposed(a), &get(lu.solve_transposed(&put(&b)?))?, &b)?;
    let inverse = get(lu.inverse())?;
    ratios::check_inverse(dtype, a, &inverse)?;
    check_condition(dtype, a, &inverse, lu.condition()?)?;
    check_determinant(lu.determinant()?, device.qr(&put::<c64>(a)?)?.determinant()?, lu.condition()?)
}

fn lu_passes_lapacks_tests(device: &Device, cases: &mut Cases) {
    for (dtype, n) in DTYPES.into_iter().flat_map(|dtype| ORDERS.map(|n| (dtype, n))) {
        for (name, a) in general_types(dtype, n) {
            cases
                .check(format!("{dtype} {n} {name}"), || with_scalar!(dtype, T => check_lu::<T>(device, &a)));
        }
    }
}

/// A from what `sytrf` leaves, as LAPACK defines it: L = P(1) L(1) P(2) L(2) ⋯.
fn from_lapack(packed: &Wide, ipiv: &[i64], across: fn(&Wide) -> Wide) -> Wide {
    let (n, mut k) = (packed.nrows(), 0);
    let (mut l, mut d) = (identity(n), wide::from_fn(n, n, |_, _| c64::ZERO));
    while k < n {
        let end = k + if ipiv[k] > 0 { 1 } else { 2 };
        let with = ipiv[k].unsigned_abs() as usize - 1;
        for i in 0..n {
            (l[(i, end - 1)], l[(i, with)]) = (l[(i, with)], l[(i, end - 1)]);
            for j in k..end {
                l[(i, j)] = l[(i, j)] + (end..n).map(|row| l[(i, row)] * packed[(row, j)]).sum::<c64>();
            }
        }
        (k..end).for_each(|j| (j..end).for_each(|i| d[(i, j)] = packed[(i, j)]));
        k = end;
    }
    let mirrored = across(&d);
    let d = wide::map(&d, |i, j, value| if i < j { mirrored[(i, j)] } else { value });
    wide::product(&wide::product(&l, &d), &across(&l))
}

fn check_ldl<T: Scalar>(device: &Device, a: &Wide, symmetry: Symmetry, negative: Option<usize>) -> Verdict {
    let (dtype, n) = (T::DTYPE, a.nrows());
    let across = if symmetry == Symmetry::Hermitian { wide::adjoint } else { transposed };
    let triangle = if n % 2 == 0 { Triangle::Lower } else { Triangle::Upper };
    let given =
        wide::map(a, |i, j, value| if i != j && (i < j) == (n % 2 == 0) { f64::NAN.into() } else { value });
    let ldl =
        device.ldl_with(&put::<T>(&given)?, &LdlOptions::new().symmetry(symmetry).triangle(triangle))?;
    let (l, order) = (get(ldl.l())?, ldl.permutation());
    let product = wide::product(&wide::product(&l, &get(ldl.d())?), &across(&l));
    check_close(dtype, "L D L", &product, &wide::from_fn(n, n, |i, j| a[(order[i], order[j])]))?;
    let (packed, mut ipiv) = ldl.to_lapack()?;
    let (mut packed, mut whole) = (get(Ok(packed))?, a.clone());
    if triangle == Triangle::Upper {
        // LAPACK's upper form is its lower one, from the last row up.
        [packed, whole] = [&packed, a].map(|a| wide::from_fn(n, n, |i, j| a[(n - 1 - i, n - 1 - j)]));
        ipiv = ipiv.iter().rev().map(|&row| row.signum() * (n as i64 + 1) - row).collect();
    }
    check_close(dtype, "LAPACK's storage", &from_lapack(&packed, &ipiv, across), &whole)?;

    let b = wide::rounded(&wide::product(a, &matrices::random(dtype, n, 3, 1)), dtype);
    ratios::check_solve(dtype, a, &get(ldl.solve(&put(&b)?))?, &b)?;
    check_condition(dtype, a, &get(ldl.inverse())?, ldl.condition()?)?;
    let inertia = ldl.inertia().map(|inertia| (inertia.positive, inertia.negative));
    ensure!(inertia.is_some() == (symmetry == Symmetry::Hermitian || !dtype.is_complex()), "{inertia:?}");
    ensure!(
        negative.is_none_or(|negative| inertia == Some((n - negative, negative))),
        "the inertia is {inertia:?}"
    );
    check_determinant(ldl.determinant()?, device.lu(&put::<c64>(a)?)?.determinant()?, ldl.condition()?)
}

fn ldl_passes_lapacks_tests(device: &Device, cases: &mut Cases) {
    for (dtype, n) in DTYPES.into_iter().flat_map(|dtype| ORDERS.map(|n| (dtype, n))) {
        let mut check = |name: String, a: Wide, symmetry, negative| {
            cases.check(
                format!("{dtype} {n} {name}"),
                || with_scalar!(dtype, T => check_ldl::<T>(device, &a, symmetry, negative)),
            );
        };
        for family in Family::lapack(dtype) {
            // Negating the last corner of a definite matrix leaves a Schur complement that is negative definite.
            let (a, first) = (family.matrix(dtype, n), n - n / 3);
            let a = wide::map(&a, |i, j, value| if i.min(j) >= first { -value } else { value });
            check(format!("{family:?}"), a, Symmetry::Hermitian, Some(n / 3));
        }
        for diagonal in [1.0, 1e-3, 0.0].into_iter().filter(|&diagonal| diagonal > 0.0 || n > 1) {
            check(
                format!("Hermitian {diagonal}"),
                indefinite(dtype, n, |z| z.conj(), diagonal),
                Symmetry::Hermitian,
                None,
            );
            check(
                format!("symmetric {diagonal}"),
                indefinite(dtype, n, |z| z, diagonal),
                Symmetry::Symmetric,
                None,
            );
        }
    }
    cases.check("a small pivot whose block of two would be singular", || {
        let a = [[0.5, 1.0, 0.0], [1.0, 2.0, 10.0], [0.0, 10.0, 1.0]];
        check_ldl::<f64>(device, &wide::from_fn(3, 3, |i, j| a[i][j].into()), Symmetry::Hermitian, Some(1))
    });
}

fn check_qr<T: Scalar>(device: &Device, a: &Wide) -> Verdict {
    let (dtype, (m, n), given) = (T::DTYPE, a.shape(), put::<T>(a)?);
    let qr = device.qr(&given)?;
    let (q, full, r) = (get(qr.q())?, get(qr.full_q())?, get(qr.r())?);
    check_close(dtype, "Q R", &wide::product(&q, &r), a)?;
    check_close(dtype, "Qᴴ Q", &wide::product(&wide::adjoint(&full), &full), &identity(m))?;
    ensure!((0..m.min(n)).all(|i| r[(i, i)].im == 0.0), "R's diagonal is not real");
    let c = matrices::random(dtype, m, 3, 1);
    check_close(dtype, "Q C", &get(qr.multiply_q(&put(&c)?))?, &wide::product(&full, &c))?;
    check_close(
        dtype,
        "Qᴴ C",
        &get(qr.multiply_q_adjoint(&put(&c)?))?,
        &wide::product(&wide::adjoint(&full), &c),
    )?;

    // LAPACK's Q is H(1) H(2) ⋯, with H = I − τ v vᴴ.
    let ((packed, tau), mut image) = (qr.to_lapack()?, c.clone());
    let packed = get(Ok(packed))?;
    for (k, tau) in tau.iter().enumerate().rev() {
        let v = wide::from_fn(m, 1, |i, _| if i > k { packed[(i, k)] } else { f64::from(i == k).into() });
        let overlap = wide::product(&wide::adjoint(&v), &image);
        image = wide::map(&image, |i, j, value| value - tau.to_c64() * v[(i, 0)] * overlap[(0, j)]);
    }
    check_close(dtype, "LAPACK's storage", &image, &wide::product(&full, &c))?;
    ensure!(get(device.qr_triangle(&given))? == r, "the triangle alone differs");
    Ok(())
}

fn qr_passes_lapacks_tests(device: &Device, cases: &mut Cases) {
    for dtype in DTYPES {
        let mut all: Vec<_> =
            [0, 1, 2, 9, 33, 70].into_iter().flat_map(|n| general_types(dtype, n)).collect();
        for (m, n) in [(0, 3), (3, 0), (5, 1), (1, 5), (40, 8), (100, 33), (33, 100), (150, 64), (65, 97)] {
            let a = matrices::random(dtype, m, n, 5);
            for zero in [0, n / 2, n.max(1) - 1] {
                all.push((
                    format!("column {zero} zero"),
                    wide::map(&a, |_, j, value| value * f64::from(j != zero)),
                ));
            }
            all.push(("equal columns".into(), wide::map(&a, |i, j, _| a[(i, j / 2)])));
        }
        for (name, a) in all {
            cases.check(
                format!("{dtype} {:?} {name}", a.shape()),
                || with_scalar!(dtype, T => check_qr::<T>(device, &a)),
            );
        }
    }
}

fn factors_are_made_in_place_and_stay_where_they_are(device: &Device, cases: &mut Cases) {
    for (residence, (m, n)) in
        Residence::BOTH.into_iter().flat_map(|at| [(at, (150, 150)), (at, (90, 40)), (at, (40, 90))])
    {
        for is_row_major in [false, true] {
            cases.check(format!("{residence:?} {m} x {n} {is_row_major}"), || {
                let a = matrices::random(Dtype::F64, m, n, 1);
                let turn = |a: &Wide| if is_row_major { transposed(a) } else { a.clone() };
                let [given, mut first, mut second] =
                    [&a, &turn(&a), &turn(&a)].map(|a| residence.put::<f64>(device, a).unwrap());
                let [for_lu, for_qr] = [&mut first, &mut second]
                    .map(|a| if is_row_major { a.view_mut().transposed() } else { a.view_mut() });

                let ((packed, ipiv), lu) =
                    (device.lu(&given)?.to_lapack()?, device.lu_in_place(for_lu, &LuOptions::new())?);
                let product = wide::product(&beside(&given, lu.l()?)?, &beside(&given, lu.u()?)?);
                check_close(
                    Dtype::F64,
                    "L U",
                    &product,
                    &wide::from_fn(m, n, |i, j| a[(lu.permutation()[i], j)]),
                )?;
                ensure!(lu.lapack_pivots() == ipiv && ipiv.len() == m.min(n), "ipiv is {ipiv:?}");

                let ((reflectors, _), qr) =
                    (device.qr(&given)?.to_lapack()?, device.qr_in_place(for_qr, &QrOptions::new())?);
                check_close(
                    Dtype::F64,
                    "Q Qᴴ A",
                    &beside(&given, qr.multiply_q(&qr.multiply_q_adjoint(&given)?)?)?,
                    &a,
                )?;
                drop((lu, qr));
                for (found, packed) in [(first, packed), (second, reflectors)] {
                    check_close(
                        Dtype::F64,
                        "what is left in place",
                        &turn(&get(Ok(found))?),
                        &beside(&given, packed)?,
                    )?;
                }

                let found = device.least_squares(&given, &given)?;
                beside(&given, found.unit_covariance()?)?;
                check_close(Dtype::F64, "A A⁺ A", &wide::product(&a, &beside(&given, found.x)?), &a)?;
                (m == n).then(|| beside(&given, device.solve(&given, &given)?.x)).transpose().map(drop)
            });
        }
    }
    cases.check("what is not finite is left alone", || {
        let mut a = [2.0, 4.0, f64::INFINITY];
        refused(device.lu_in_place(&mut a, &LuOptions::new()), ErrorKind::NotFinite, "row 3")?;
        refused(device.qr_in_place(&mut a, &QrOptions::new()), ErrorKind::NotFinite, "row 3")?;
        ensure!(a == [2.0, 4.0, f64::INFINITY], "it is now {a:?}");
        Ok(())
    });
}

fn faults_are_named(device: &Device, cases: &mut Cases) {
    let (n, good) = (70, indefinite(Dtype::C32, 70, |z| z.conj(), 1.0));
    for at in [0, n / 2, n - 1] {
        cases.check(format!("row and column {at} zero"), || {
            let a =
                put::<ferrolve::c32>(&wide::map(&good, |i, j, value| value * f64::from(i != at && j != at)))?;
            ensure!(
                refused(device.lu(&a), ErrorKind::Singular, "lu: the matrix is singular")?.pivot()
                    == Some(at + 1),
                "another pivot"
            );
            refused(device.ldl(&a), ErrorKind::Singular, "ldl: the matrix is singular")?;
            refused(device.qr(&a)?.solve(&a), ErrorKind::Singular, &format!("pivot {} of", at + 1)).map(drop)
        });
        for (row, bad) in [at, n - 1].into_iter().flat_map(|row| [(row, f64::NAN), (row, f64::INFINITY)]) {
            cases.check(format!("{bad} in row {row}, column {at}"), || {
                let place = format!("not finite at row {}, column {}", row + 1, at + 1);
                // An identity has no other entries for the fault to spread by.
                for a in [&good, &identity(n)] {
                    let a = put::<ferrolve::c32>(&wide::map(a, |i, j, value| {
                        if (i, j) == (row, at) { bad.into() } else { value }
                    }))?;
                    refused(device.lu(&a), ErrorKind::NotFinite, &place)?;
                    refused(device.ldl(&a), ErrorKind::NotFinite, &place)?;
                    refused(device.qr(&a), ErrorKind::NotFinite, &place)?;
                    refused(device.qr_triangle(&a), ErrorKind::NotFinite, &place)?;
                }
                Ok(())
            });
        }
    }
    cases.check("small ones", || {
        refused(device.lu(&[[1.0; 2]; 2]), ErrorKind::Singular, "pivot 2 of 2")?;
        refused(device.lu(&[[1e38f32, 3e38], [-1e38, 3e38]]), ErrorKind::Inaccurate, "range")?;
        refused(device.qr(&[[3e38f32], [3e38]]), ErrorKind::Inaccurate, "scale")?;
        refused(device.lu(&[[1.0, 2.0]])?.solve(&[1.0]), ErrorKind::InvalidArgument, "square")?;
        refused(device.lu(&[[1.0, f64::NAN]]), ErrorKind::NotFinite, "row 1, column 2")?;
        refused(device.lu(&[[1.0]])?.solve(&[1.0, 2.0]), ErrorKind::InvalidArgument, "operand has 2")?;
        refused(device.qr(&[[1.0, 2.0]])?.solve(&[1.0]), ErrorKind::InvalidArgument, "least_squares")?;
        refused(
            device.ldl_with(&[[1.0, 2.0], [3.0, 1.0]], &LdlOptions::new().checked()),
            ErrorKind::NotHermitian,
            "row 2",
        )
        .map(drop)
    });
}

fn checked_factors_warn(device: &Device, cases: &mut Cases) {
    cases.check("nearly singular", || {
        let a = [[1.0, 1.0], [1.0, 1.0 + f64::EPSILON]];
        for report in [
            device.lu_with(&a, &LuOptions::new().checked())?.report(),
            device.ldl_with(&a, &LdlOptions::new().checked())?.report(),
            device.qr_with(&a, &QrOptions::new().checked())?.report(),
        ] {
            ensure!(matches!(report.warnings[..], [Warning::IllConditioned { .. }]), "{report:?}");
        }
        Ok(())
    });
    cases.check("growth, and mere units", || {
        let warnings = |a: &Wide| {
            Verdict::Ok(
                device.lu_with(&put::<f64>(a)?, &LuOptions::new().checked())?.report().warnings.clone(),
            )
        };
        ensure!(matches!(warnings(&growing(50))?[..], [Warning::Unstable { .. }]), "growth went unnoticed");
        let units = wide::map(&identity(9), |i, _, value| value * 1e30f64.powi(i as i32 - 4));
        ensure!(warnings(&units)?.is_empty(), "a diagonal matrix is harmless");
        Ok(())
    });
}

fn a_million_nearly_parallel_rows_keep_their_columns(device: &Device, cases: &mut Cases) {
    let (rows, noise) = (1_000_000, matrices::random(Dtype::F32, 1_000_000, 3, 1));
    let a = Matrix::from_fn(rows, 3, |i, j| (1.0 + 1e-3 * noise[(i, j)].re) as f32).unwrap();
    let wide_a = get(a.to_host()).unwrap();
    let exact = get(device.qr_triangle(&put::<f64>(&wide_a).unwrap())).unwrap();
    let b =
        put::<f32>(&wide::product(&wide_a, &wide::from_fn(3, 1, |i, _| (i as f64 + 1.0).into()))).unwrap();
    for (name, r, x) in [
        ("qr", device.qr(&a).and_then(|qr| qr.r()), device.qr(&a).and_then(|qr| qr.solve(&b))),
        ("tall", device.qr_triangle(&a), device.least_squares(&a, &b).map(|found| found.x)),
    ] {
        let (r, x) = (get(r).unwrap(), get(x).unwrap());
        cases.check(name, || {
            let is_right = |i: usize| {
                (r[(i, i)].norm() / exact[(i, i)].norm() - 1.0).abs() < 1e-3
                    && (x[(i, 0)].re - (i + 1) as f64).abs() < 1e-2
            };
            ensure!((0..3).all(is_right), "R is {r:?}, not {exact:?}, and x is {x:?}");
            Ok(())
        });
    }
}
