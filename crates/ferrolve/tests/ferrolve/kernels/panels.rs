//! LU, LDL and QR, in every way that a back end cuts them up.
//!
//! LU and LDL are held to bounds on each entry, and QR on each column, so that an error in a small row or column cannot
//! hide behind a large one.

use ferrolve_core::kernels::{Backend, Buffer, Symmetry};
use ferrolve_core::{Dtype, Order, Part, Result};
use ferrolve_dense::general::{Factored, blocks};
use ferrolve_dense::ldl::Ldl;
use ferrolve_dense::lu::Lu;
use ferrolve_dense::qr::{self, Qr};
use ferrolve_dense::triangular::{self, Form};
use ferrolve_testkit::matrices::{self, Family, Random};
use ferrolve_testkit::{Cases, DTYPES, Storage, Stored, Verdict, Wide, ensure, ratios, wide, with_scalar};

use super::rig::{Rig, changing, dispatch, fetch, reading};

on_devices!(Rig; reference, cpu, gpu, gpu_portable; [
    lu_is_accurate_whatever_the_units,
    ldl_is_accurate_whatever_the_units,
    qr_is_accurate_whatever_the_units,
    pivots_are_the_references,
    tall_triangles_are_accurate_at_any_condition,
]);

/// Powers of two that span far more than FP16 does, or ones.
fn units(count: usize, seed: u64, vary: bool) -> Vec<f64> {
    let mut random = Random(seed);
    (0..count).map(|_| (25.0 * random.signed() * f64::from(vary)).round().exp2()).collect()
}

fn magnitudes(a: &Wide) -> Wide {
    wide::map(a, |_, _, value| value.norm().into())
}

/// Requires the product of the factors to be off from A by no more than rounding its terms accounts for.
fn check_entries(dtype: Dtype, a: &Wide, factors: &[Wide]) -> Verdict {
    let product = |factors: Vec<Wide>| factors.into_iter().reduce(|x, y| wide::product(&x, &y)).unwrap();
    let (found, sizes) = (product(factors.to_vec()), product(factors.iter().map(magnitudes).collect()));
    let errors = wide::map(&wide::difference(&found, a), |i, j, error| {
        (error.norm() / sizes[(i, j)].re.max(f64::MIN_POSITIVE)).into()
    });
    let ratio = wide::largest((0..a.ncols()).flat_map(|j| errors.col_as_slice(j)).map(|error| error.re))
        / dtype.epsilon();
    ensure!(ratio < ratios::LIMIT, "an entry is off by {ratio:.1e} roundings of its terms");
    Ok(())
}

/// Each cut with each type and shape. Units and layouts take turns.
fn each_case(
    rig: &Rig,
    cases: &mut Cases,
    shapes: &[(usize, usize)],
    check: impl Fn(&Rig, Dtype, (usize, usize), usize) -> Verdict,
) {
    for (first, (name, rig)) in rig.cuts().into_iter().enumerate() {
        for (second, dtype) in DTYPES.into_iter().enumerate() {
            for (turn, &shape) in (first + second..).zip(shapes) {
                cases.check(format!("{name} {dtype} {shape:?}"), || check(&rig, dtype, shape, turn));
            }
        }
    }
}

/// A square with several panels, a tall one with many slabs, and a wide one.
fn shapes(rig: &Rig) -> [(usize, usize); 3] {
    let n = rig.medium();
    [(n * 2 / 3, n * 2 / 3), (7 * n, n / 9), (n / 4, n / 2)]
}

/// L, U and the order of the rows.
fn lu(rig: &Rig, a: &mut Stored) -> Result<(Wide, Wide, Vec<usize>)> {
    dispatch!(rig, a.dtype, |k, T| changing::<_, T, _>(k, a, |a| {
        let lu = Lu::in_place(k, a)?;
        Ok((fetch(k, Buffer::view(&lu.l(k)?))?, fetch(k, Buffer::view(&lu.u(k)?))?, lu.order))
    }))
}

fn lu_is_accurate_whatever_the_units(rig: &Rig, cases: &mut Cases) {
    each_case(rig, cases, &shapes(rig), |rig, dtype, (m, n), turn| {
        let (rows, cols) = (units(m, 1, turn % 4 < 3), units(n, 2, true));
        let a = wide::map(&matrices::random(dtype, m, n, 3), |i, j, value| value * rows[i] * cols[j]);
        let mut stored = Stored::new(dtype, &a, Part::All, Storage::turn(turn));
        let (l, u, order) = lu(rig, &mut stored)?;
        stored.checked()?;
        let largest = wide::largest((0..l.ncols()).flat_map(|j| l.col_as_slice(j)).map(|l| l.norm()));
        ensure!(largest <= if dtype.is_complex() { 1.42 } else { 1.0 }, "a pivot was not the largest");
        check_entries(dtype, &wide::from_fn(m, n, |i, j| a[(order[i], j)]), &[l, u])
    });
}

/// L, D and the order of the rows.
fn ldl(rig: &Rig, a: &Stored, symmetry: Symmetry) -> Result<(Wide, Wide, Vec<usize>)> {
    dispatch!(rig, a.dtype, |k, T| reading::<_, T, _>(k, a, |a| {
        let ldl = Ldl::new(k, k.duplicate(a, Part::Lower, Order::ColumnMajor)?, symmetry)?;
        let l = blocks::unit_lower(k, Buffer::view(&ldl.packed))?;
        Ok((fetch(k, Buffer::view(&l))?, fetch(&ferrolve_cpu::Cpu, ldl.d()?.view())?, ldl.order))
    }))
}

/// A random matrix with this symmetry and these units. With zeros on its diagonal, nearly every pivot is a block.
fn indefinite(dtype: Dtype, symmetry: Symmetry, units: &[f64], has_diagonal: bool) -> Wide {
    let g = matrices::random(dtype, units.len(), units.len(), 4);
    let entry = |i, j, value| {
        (value + symmetry.mirror(g[(j, i)])) * units[i] * units[j] * f64::from(i != j || has_diagonal)
    };
    wide::rounded(&wide::map(&g, entry), dtype)
}

fn ldl_is_accurate_whatever_the_units(rig: &Rig, cases: &mut Cases) {
    each_case(rig, cases, &[shapes(rig)[0], (rig.medium() / 4, 0)], |rig, dtype, (n, _), turn| {
        let symmetry = if turn % 2 == 0 { Symmetry::Hermitian } else { Symmetry::Symmetric };
        let a = indefinite(dtype, symmetry, &units(n, 5, turn % 3 > 0), turn % 4 < 2);
        let (l, d, order) = ldl(rig, &Stored::new(dtype, &a, Part::Lower, Storage::turn(turn)), symmetry)?;
        let across = wide::from_fn(n, n, |i, j| symmetry.mirror(l[(j, i)]));
        check_entries(dtype, &wide::from_fn(n, n, |i, j| a[(order[i], order[j])]), &[l, d, across])
    });
}

/// Requires each column to be A's, to rounding in its own length.
fn check_columns(dtype: Dtype, found: &Wide, a: &Wide) -> Verdict {
    let error = wide::difference(found, a);
    let shares = (0..a.ncols()).map(|j| error.col(j).norm_l2() / a.col(j).norm_l2());
    let ratio = wide::largest(shares) / dtype.epsilon();
    ensure!(ratio < 2.0 * ratios::LIMIT, "a column is off by {ratio:.1e} roundings");
    Ok(())
}

fn qr_is_accurate_whatever_the_units(rig: &Rig, cases: &mut Cases) {
    each_case(rig, cases, &shapes(rig), |rig, dtype, (m, n), turn| {
        let (rows, cols) = (units(m, 1, turn % 3 == 0), units(n, 2, true));
        let a = wide::map(&matrices::random(dtype, m, n, 3), |i, j, value| value * rows[i] * cols[j]);
        let mut stored = Stored::new(dtype, &a, Part::All, Storage::turn(2 * turn));
        let (q, r) = dispatch!(rig, dtype, |k, T| changing::<_, T, _>(k, &mut stored, |a| {
            let qr = Qr::in_place(k, a)?;
            let r = blocks::triangle(k, qr.upper(), Part::Upper)?;
            Ok((fetch(k, Buffer::view(&qr.q(k, qr.count())?))?, fetch(k, Buffer::view(&r))?))
        }))?;
        stored.checked()?;
        let loss = wide::map(&wide::product(&wide::adjoint(&q), &q), |i, j, value| value - f64::from(i == j));
        let ratio = wide::norm(&loss) / (m.min(n) as f64 * dtype.epsilon());
        ensure!(ratio < 3.0, "the ratio of orthogonality is {ratio:.1e}");
        check_columns(dtype, &wide::product(&q, &r), &a)
    });
}

/// In double precision, rounding is too small to change a choice.
fn pivots_are_the_references(rig: &Rig, cases: &mut Cases) {
    let (oracle, n) = (Rig::reference().unwrap(), rig.medium().min(200));
    let stored = |dtype, a: &Wide| Stored::new(dtype, a, Part::All, Storage::PLAIN);
    for ((name, rig), dtype) in rig.cuts().into_iter().flat_map(|cut| [(cut, Dtype::F64), (cut, Dtype::C64)])
    {
        cases.check(format!("{name} {dtype}"), || {
            let a = stored(dtype, &indefinite(dtype, Symmetry::Hermitian, &units(n, 0, false), true));
            ensure!(
                ldl(&rig, &a, Symmetry::Hermitian)?.2 == ldl(&oracle, &a, Symmetry::Hermitian)?.2,
                "LDL's differ"
            );
            // Of equal entries, the first is the pivot.
            let ties = wide::map(&matrices::random(dtype, n, n, 6), |_, j, value| {
                if j == 0 { value.re.signum().into() } else { value.re.into() }
            });
            ensure!(
                lu(&rig, &mut stored(dtype, &ties))?.2 == lu(&oracle, &mut stored(dtype, &ties))?.2,
                "LU's differ"
            );
            Ok(())
        });
    }
}

fn tall_triangles_are_accurate_at_any_condition(rig: &Rig, cases: &mut Cases) {
    let (m, n) = (7 * rig.medium(), rig.medium() / 15);
    for dtype in DTYPES {
        let edge = dtype.epsilon().sqrt().recip();
        for (turn, condition) in
            [2.0, edge / 30.0, edge / 2.0, edge * 3.0, 0.01 / dtype.epsilon()].into_iter().enumerate()
        {
            cases.check(format!("{dtype} {condition:.0e}"), || {
                let a = wide::product(
                    &matrices::random(dtype, m, n, 1),
                    &Family::Geometric(condition).matrix(dtype, n),
                );
                let a = wide::rounded(&a, dtype);
                let b = wide::rounded(&wide::product(&a, &matrices::random(dtype, n, 2, 2)), dtype);
                let [given, rhs] =
                    [&a, &b].map(|values| Stored::new(dtype, values, Part::All, Storage::turn(turn)));
                let (r, x, plain) =
                    dispatch!(rig, dtype, |k, T| reading::<_, T, _>(k, &given, |a| reading(k, &rhs, |b| {
                        let qr::Reduced { r, mut c } = qr::reduce(k, a, b)?;
                        triangular::solve_upper(k, Buffer::view(&r), Form::Plain, Buffer::view_mut(&mut c))?;
                        let plain = Qr::new(k, blocks::copy(k, a)?)?.solve(k, Form::Plain, b)?;
                        Ok((
                            fetch(k, Buffer::view(&r))?,
                            fetch(k, Buffer::view(&c))?,
                            fetch(k, Buffer::view(&plain))?,
                        ))
                    })))?;
                // Reflections leave either sign on the diagonal.
                let by_cholesky = (0..n).all(|i| r[(i, i)].re > 0.0);
                ensure!(turn > 1 || by_cholesky || matches!(rig, Rig::Cpu(_)), "the quick path was given up");
                let [found, plain] = [x, plain].map(|x| ratios::solve_ratio(dtype, &a, &x, &b));
                ensure!(
                    found < 2.0 * plain.max(1.0),
                    "the solve ratio is {found:.1}, and {plain:.1} by reflections"
                );
                check_columns(
                    dtype,
                    &wide::product(&wide::adjoint(&r), &r),
                    &wide::product(&wide::adjoint(&a), &a),
                )
            });
        }
    }
}
