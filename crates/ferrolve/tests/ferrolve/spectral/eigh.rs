//! The eigenproblem of one matrix: whole, in part, and by Jacobi's method.

use ferrolve_core::Dtype;
use ferrolve_dense::eigen::{Subset, Wanted};
use ferrolve_testkit::{Cases, DTYPES, Verdict, Wide, ensure, matrices, wide};

use super::checks::{check_pairs, check_values, diagonal, hermitian, hermitian_types};
use super::subject::Subject;

on_devices!(Subject; reference, cpu, gpu; [
    every_type_passes_lapacks_tests,
    jacobi_passes_them_too,
    subsets_are_those_of_the_whole,
    a_diagonal_matrix_has_exact_values_and_intervals,
]);

on_devices!(Subject; gpu_in_stages; [
    every_type_passes_lapacks_tests,
    subsets_are_those_of_the_whole,
    a_diagonal_matrix_has_exact_values_and_intervals,
]);

on_devices!(Subject; gpu_portable; [every_type_passes_lapacks_tests]);

/// Every type of matrix at the last order, and in turns at the others.
fn each_case(orders: &[usize], cases: &mut Cases, check: impl Fn(Dtype, &Wide) -> Verdict) {
    for (first, dtype) in DTYPES.into_iter().enumerate() {
        for (second, &n) in orders.iter().enumerate() {
            for (turn, (name, a)) in (first + second..).zip(hermitian_types(dtype, n)) {
                if turn % 4 == 0 || name == "random" || second + 1 == orders.len() {
                    cases.check(format!("{dtype} {n} {name}"), || check(dtype, &a));
                }
            }
        }
    }
}

fn every_type_passes_lapacks_tests(subject: &Subject, cases: &mut Cases) {
    each_case(subject.orders(), cases, |dtype, a| subject.check_eigh(dtype, a, false).map(drop));
}

fn jacobi_passes_them_too(subject: &Subject, cases: &mut Cases) {
    each_case(&[0, 1, 2, 3, 8, 17, 33], cases, |dtype, a| subject.check_eigh(dtype, a, true).map(drop));
    cases.check("many equal values", || {
        let n = subject.most().min(100);
        subject
            .check_eigh(Dtype::F64, &wide::from_fn(n, n, |i, j| f64::from(i == j || i * j == 0).into()), true)
            .map(drop)
    });
}

fn subsets_are_those_of_the_whole(subject: &Subject, cases: &mut Cases) {
    let n = subject.most().min(130) - 2;
    each_case(&[n], cases, |dtype, a| {
        let all = subject.eigh(dtype, a, &Wanted { subset: Subset::All, has_vectors: false }, false)?.values;
        // The first two are few enough for inverse iteration.
        for (indices, has_vectors) in
            [(0..n / 32, true), (n - n / 32..n, true), (n / 3..n / 2, true), (5..7, false), (4..4, true)]
        {
            let found = subject.eigh(
                dtype,
                a,
                &Wanted { subset: Subset::Indices(indices.clone()), has_vectors },
                false,
            )?;
            ensure!(
                found.first == indices.start && !found.fell_back,
                "{indices:?} began at {}, or fell back",
                found.first
            );
            check_values(dtype, a, &found.values, &all[indices])?;
            check_pairs(dtype, a, &found.values[..found.vectors.ncols()], &found.vectors)?;
            ensure!(
                found.vectors.ncols() == found.values.len() * usize::from(has_vectors),
                "vectors are missing"
            );
        }
        Ok(())
    });
    for (dtype, by_jacobi) in DTYPES.into_iter().zip([false, true, true, false]) {
        cases.check(format!("{dtype} in an interval"), || {
            let a = wide::map(&hermitian(dtype, &matrices::random(dtype, 40, 40, 1)), |_, _, a| a * 1024.0);
            let all = subject.check_eigh(dtype, &a, by_jacobi)?;
            let subset = Subset::Interval(all[9].midpoint(all[10]), all[24].midpoint(all[25]));
            let found = subject.eigh(dtype, &a, &Wanted { subset, has_vectors: true }, by_jacobi)?;
            ensure!(found.first == 10, "the first is number {}", found.first);
            check_values(dtype, &a, &found.values, &all[10..25]).and(check_pairs(
                dtype,
                &a,
                &found.values,
                &found.vectors,
            ))
        });
    }
}

fn a_diagonal_matrix_has_exact_values_and_intervals(subject: &Subject, cases: &mut Cases) {
    let (a, everything) = (diagonal(5, |i| [3.0, 0.0, -7.0, 1.0, 3.0][i]), f64::INFINITY);
    for (dtype, has_vectors) in DTYPES.into_iter().flat_map(|dtype| [(dtype, false), (dtype, true)]) {
        for (low, high, exact) in [
            (-everything, everything, &[-7.0, 0.0, 1.0, 3.0, 3.0][..]),
            (0.0, 3.0, &[1.0, 3.0, 3.0]),
            (-7.0, 0.0, &[0.0]),
            (3.0, everything, &[]),
            (1.0, 1.0, &[]),
        ] {
            cases.check(format!("{dtype} ({low}, {high}] {has_vectors}"), || {
                let found = subject.eigh(
                    dtype,
                    &a,
                    &Wanted { subset: Subset::Interval(low, high), has_vectors },
                    false,
                )?;
                ensure!(found.values == exact, "{:?}", found.values);
                Ok(())
            });
        }
    }
}
