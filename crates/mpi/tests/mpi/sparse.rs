//! The operator and the iterative solvers, against one process.

use std::ops::Range;

use ferrolve::io::Source;
use ferrolve::iterative::{
    IterativeOptions, LinearOperator, Outcome, Preconditioner, Preconditioning, bicgstab, cg, gmres,
};
use ferrolve::sparse::SparseSolveOptions;
use ferrolve::{Device, Matrix, Method, Operator, Result, Scalar, SparseMatrix, c32, c64};
use ferrolve_mpi::{DistributedOperator, Ranks};
use ferrolve_testkit::{DTYPES, with_scalar};
use mpi::topology::SimpleCommunicator;

use crate::harness::{GPU_SIZES, SIZES, gap, has_gpu, on_ranks};

pub const METHODS: [Method; 3] = [Method::Cg, Method::Bicgstab, Method::Gmres];

pub fn iterate<T: Scalar>(
    method: Method,
    a: &dyn LinearOperator<T>,
    b: &[T],
    options: &IterativeOptions<T>,
) -> Result<Outcome<T>> {
    match method {
        Method::Cg => cg(a, b, options),
        Method::Bicgstab => bicgstab(a, b, options),
        _ => gmres(a, b, options),
    }
}

/// Rows of a dominant matrix, with a band and with far entries. Unless it is Hermitian, those are not mirrored.
pub fn rows_of<T: Scalar>(n: usize, rows: Range<usize>, is_hermitian: bool) -> SparseMatrix<T> {
    let near = (1..n).map(|i| (i, i - 1, c64::new(-0.9, 0.3)));
    let far =
        (0..n).step_by(3).map(|i| (i, i * 7 % (i + 1) / 2, c64::new(0.02, -0.01))).filter(|(i, j, _)| i != j);
    let mirrored =
        near.clone().chain(far.clone().filter(|_| is_hermitian)).map(|(i, j, value)| (j, i, value.conj()));
    let all = (0..n).map(|i| (i, i, c64::from(2.3 + (i % 4) as f64))).chain(near).chain(far).chain(mirrored);
    let own =
        all.filter(|(i, ..)| rows.contains(i)).map(|(i, j, value)| (i - rows.start, j, T::from_c64(value)));
    SparseMatrix::from_triplets((rows.len(), n), own).unwrap()
}

/// Runs of very different lengths. Rank 1 has nothing, unless it is the last.
fn uneven_rows(ranks: &Ranks, n: usize) -> Range<usize> {
    let start =
        |rank: usize| n * (if rank == 1 { 2 } else { rank }).min(ranks.size()).pow(2) / ranks.size().pow(2);
    start(ranks.rank())..start(ranks.rank() + 1)
}

fn agrees_with_one_process<T: Scalar>(world: &SimpleCommunicator, device: &Device) {
    let (ranks, tolerance) =
        (&Ranks::new(world, device).unwrap(), if T::DTYPE.is_single() { 1e-5 } else { 1e-11 });
    for (n, rows) in [(2, ranks.even_rows(2)), (203, uneven_rows(ranks, 203))] {
        let b: Vec<T> = (0..n).map(|i| T::from_c64(c64::cis((i * i) as f64))).collect();
        for method in METHODS {
            let (case, is_hermitian) = (format!("{method} {} {n}", T::DTYPE), method == Method::Cg);
            let one = Operator::tuned(&Device::cpu(), &rows_of::<T>(n, 0..n, is_hermitian)).unwrap();
            let many = DistributedOperator::new(ranks, &rows_of::<T>(n, rows.clone(), is_hermitian)).unwrap();
            assert_eq!((many.rows(), many.local_rows()), (n, rows.clone()));

            let x = |rows: Range<usize>| {
                Matrix::from_fn(rows.len(), 2, |i, j| b[(rows.start + i + j) % n]).unwrap()
            };
            let (mut whole, mut own) = (x(0..n), x(rows.clone()));
            one.apply(&x(0..n), &mut whole).unwrap();
            many.apply(&x(rows.clone()), &mut own).unwrap();
            let off = many
                .gather(&own)
                .unwrap()
                .map(|y| gap(y.as_slice().unwrap(), whole.as_slice().unwrap(), |_| 1.0));
            assert!(off.is_none_or(|off| off < 40.0 * T::DTYPE.epsilon()), "{case}");

            let jacobi = [&one, many.block()].map(|a| Preconditioner::jacobi(a).unwrap());
            for m in [None, Some(&jacobi)] {
                let solve = |a: &dyn LinearOperator<T>, b: &[T], which: usize| {
                    let options = IterativeOptions::new().tolerance(tolerance).restart(9);
                    let outcome =
                        iterate(method, a, b, &m.map_or(options, |m| options.preconditioner(&m[which])))
                            .unwrap();
                    (outcome.convergence().iterations, outcome.into_solution().unwrap().to_vec().unwrap())
                };
                let ((count, whole), (iterations, own)) =
                    (solve(&one, &b, 0), solve(&many, &b[rows.clone()], 1));
                assert!(iterations.abs_diff(count) <= 1, "{case}: {iterations} iterations for {count}");
                assert!(gap(&own, &whole[rows.clone()], |_| 1.0) < 30.0 * tolerance, "{case}");
            }
        }
    }
}

#[test]
fn products_and_solvers_agree_with_one_process() {
    on_ranks(&SIZES, |world| {
        DTYPES
            .into_iter()
            .for_each(|dtype| with_scalar!(dtype, T => agrees_with_one_process::<T>(world, &Device::cpu())));
    });
}

fn preconditioners_help(world: &SimpleCommunicator, device: &Device) {
    use Preconditioning::*;
    let ranks = &Ranks::new(world, device).unwrap();
    let a = DistributedOperator::<f64>::read(ranks, Source::open("gallery:poisson2d:48").unwrap()).unwrap();
    let (ones, mut b) = (vec![1.0; a.local_rows().len()], vec![0.0; a.local_rows().len()]);
    let before = ranks.bytes_sent();
    a.apply(&ones, &mut b).unwrap();
    // One line of the grid goes to each neighbour.
    let neighbours = usize::from(ranks.rank() > 0) + usize::from(ranks.rank() + 1 < ranks.size());
    assert_eq!((ranks.bytes_sent() - before) as usize, neighbours * 48 * size_of::<f64>());

    let solve = |options: SparseSolveOptions| {
        let solution = a.solve(&b, &options).unwrap();
        assert!(gap(solution.x.as_slice().unwrap(), &ones, |_| 1.0) < 1e-5, "{:?}", solution.report);
        solution.report
    };
    for (method, kind) in [(Method::Cg, Multigrid), (Method::Cg, Ic), (Method::Gmres, Ilu)] {
        let [plain, helped] = [None, Some(kind)]
            .map(|kind| solve(SparseSolveOptions::new().method(method).preconditioner(kind)));
        assert!(helped.convergence.unwrap().iterations < plain.convergence.unwrap().iterations, "{kind}");
    }
    let chosen = solve(SparseSolveOptions::new());
    assert!(chosen.method == Method::Cg && chosen.backward_error.unwrap() < 1e-15, "{chosen:?}");

    // Ranks that have no rows make preconditioners too.
    let small = DistributedOperator::<f64>::new(ranks, &rows_of(2, ranks.even_rows(2), true)).unwrap();
    for kind in [Jacobi, Ilu, Ic, Multigrid] {
        let options = SparseSolveOptions::new().method(Method::Gmres).preconditioner(Some(kind));
        let report = small.solve(&vec![1.0; small.local_rows().len()], &options).unwrap().report;
        assert!(report.backward_error.unwrap() < 1e-8, "{report:?}");
    }
}

#[test]
fn each_ranks_own_preconditioner_helps() {
    on_ranks(&SIZES, |world| preconditioners_help(world, &Device::cpu()));
}

#[test]
fn gpu_solvers_in_f64() {
    if has_gpu() {
        on_ranks(&GPU_SIZES, |world| {
            agrees_with_one_process::<f64>(world, &Ranks::gpu_for_rank(world).unwrap())
        });
    }
}

#[test]
fn gpu_solvers_in_c32() {
    if has_gpu() {
        on_ranks(&GPU_SIZES, |world| {
            agrees_with_one_process::<c32>(world, &Ranks::gpu_for_rank(world).unwrap())
        });
    }
}

#[test]
fn gpu_preconditioners() {
    if has_gpu() {
        on_ranks(&GPU_SIZES, |world| preconditioners_help(world, &Ranks::gpu_for_rank(world).unwrap()));
    }
}
