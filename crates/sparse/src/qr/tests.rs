//! Sparse QR, against dense least squares.

use ferrolve_core::kernels::Held;
use ferrolve_core::{Csr, Dtype, ErrorKind, HostMatrix, Result, Scalar, View, c64};
use ferrolve_cpu::{Cpu, left_singular};
use ferrolve_dense::least_squares::{self as dense, Settings, default_tolerance};
use ferrolve_testkit::matrices::Random;
use ferrolve_testkit::{DTYPES, with_scalar};

use super::rank::{Independent, reveal};
use super::{Analysis, Qr, Solved, converted, least_squares};
use crate::ordering::Ordering;

type Matrix = HostMatrix<c64>;

fn cast<A: Scalar, B: Scalar>(m: &HostMatrix<A>) -> HostMatrix<B> {
    let m = m.view();
    HostMatrix::from_fn(m.rows(), m.cols(), |row, col| B::from_c64(m.at(row, col).to_c64())).unwrap()
}

fn sparse(rows: usize, cols: usize, entries: impl IntoIterator<Item = (usize, usize, f64)>) -> Csr<c64> {
    let entries: Vec<_> = entries.into_iter().map(|(row, col, value)| (row, col, value.into())).collect();
    Csr::from_triplets(rows, cols, entries).unwrap()
}

/// Small whole numbers, whose sums and products are exact in every type.
fn whole(dtype: Dtype, random: &mut Random) -> c64 {
    let mut part = || random.below(15) as f64 - 7.0;
    c64::new(part(), if dtype.is_complex() { part() } else { 0.0 })
}

fn random(dtype: Dtype, rows: usize, cols: usize, per_row: usize, seed: u64) -> Csr<c64> {
    let mut random = Random(seed);
    let entries = (0..rows * per_row).map(|at| (at / per_row, random.below(cols), whole(dtype, &mut random)));
    Csr::from_triplets(rows, cols, entries.collect::<Vec<_>>()).unwrap()
}

fn product(a: &Csr<c64>, b: &Csr<c64>) -> Csr<c64> {
    let terms = a.triplets().flat_map(|(row, k, a)| {
        b.row(k).0.iter().zip(b.row(k).1).map(move |(&col, b)| (row, col as usize, a * b))
    });
    Csr::from_triplets(a.rows(), b.cols(), terms.collect::<Vec<_>>()).unwrap()
}

fn sides(dtype: Dtype, rows: usize, cols: usize) -> Matrix {
    let mut random = Random(5);
    HostMatrix::from_fn(rows, cols, |_, _| whole(dtype, &mut random)).unwrap()
}

/// The differences along the edges of a square grid, whose null space is the constants.
fn gradient(side: usize) -> Csr<c64> {
    let lines = (0..side).flat_map(|line| (1..side).map(move |at| (line, at)));
    let edges = lines.flat_map(|(line, at)| [(line * side + at, 1), (at * side + line, side)]);
    let entries = edges.enumerate().flat_map(|(row, (to, step))| [(row, to, 1.0), (row, to - step, -1.0)]);
    sparse(2 * side * (side - 1), side * side, entries)
}

fn distance(x: &[c64], y: &[c64]) -> f64 {
    let size = y.iter().map(|y| y.norm()).fold(f64::MIN_POSITIVE, f64::max);
    x.iter().zip(y).map(|(x, y)| (x - y).norm() / size).fold(0.0, f64::max)
}

fn solve(dtype: Dtype, a: &Csr<c64>, b: &Matrix) -> Result<Solved<Matrix>> {
    with_scalar!(dtype, T => {
        let (solved, _) = least_squares(&converted(a, |_, z| T::from_c64(z))?, cast::<_, T>(b).view(), None, None)?;
        let Solved { x, rank, residual_norms, backward_error, condition, sensitivity, magnification } = solved;
        Ok(Solved { x: cast(&x), rank, residual_norms, backward_error, condition, sensitivity, magnification })
    })
}

/// Checks the rank, the solution and the report against those of the dense solver, and returns the rank.
fn compare(dtype: Dtype, a: &Csr<c64>) -> usize {
    let (b, name) = (sides(dtype, a.rows(), 2), format!("{dtype}, {} x {}", a.rows(), a.cols()));
    let tolerance = default_tolerance(dtype, a.rows(), a.cols());
    let settings = Settings { tolerance, normal_equations: false, left_singular };
    let given = [Held::Owned(a.to_dense().unwrap()), Held::Borrowed(b.view())];
    let (expected, found) =
        (dense::solve(&Cpu, given, None, settings).unwrap(), solve(dtype, a, &b).unwrap());
    assert_eq!(found.rank, expected.spectrum.rank, "{name}");
    let allowed = 50.0 * (dtype.epsilon() + expected.sensitivity * f64::EPSILON);
    let error = distance(found.x.as_slice(), expected.x.as_slice());
    assert!(error <= allowed, "{name}: {error:e} for {allowed:e}");
    assert!(found.backward_error <= 30.0 * dtype.epsilon(), "{name}: {:e}", found.backward_error);
    assert!((0.5..2.0).contains(&(found.condition / expected.spectrum.condition)), "{name}");
    assert!((found.magnification / expected.magnification - 1.0).abs() < 1e-3, "{name}");
    for (found, norm) in found.residual_norms.iter().zip(&expected.residual_norms) {
        assert!(
            (found - norm).abs() <= 1e3 * dtype.epsilon() * expected.spectrum.condition * (1.0 + norm),
            "{name}"
        );
    }

    // Q drops out of (A P)ᴴ A P = Rᴴ R.
    let qr = Qr::new(&Analysis::of(a, None).unwrap(), a, Some(tolerance)).unwrap();
    let (r, p) = (
        qr.r().unwrap(),
        sparse(a.cols(), a.cols(), (0..).zip(qr.permutation()).map(|(new, &old)| (old, new, 1.0))),
    );
    assert!(qr.rank() == found.rank && (0..r.rows()).all(|row| r.row(row).0[0] == row as u32), "{name}");
    let [of_r, of_a] = [r, product(a, &p)].map(|m| product(&m.adjoint().unwrap(), &m).to_dense().unwrap());
    assert!(distance(of_r.as_slice(), of_a.as_slice()) < 1e-13, "{name}");
    assert!(
        distance(qr.solve(b.view()).unwrap().as_slice(), expected.x.as_slice()) <= 20.0 * allowed,
        "{name}"
    );
    found.rank
}

#[test]
fn any_shape_and_rank_matches_the_dense_solver() {
    for (dtype, seed) in DTYPES.into_iter().zip((0..).step_by(100)) {
        let shapes = [
            (1, 1, 1),
            (1, 9, 5),
            (9, 1, 1),
            (33, 32, 4),
            (40, 90, 2),
            (70, 130, 6),
            (200, 110, 5),
            (90, 90, 2),
        ];
        for ((rows, cols, per_row), seed) in shapes.into_iter().zip(seed..) {
            compare(dtype, &random(dtype, rows, cols, per_row, seed));
        }
        for (rows, inner, cols) in [(80, 20, 60), (50, 30, 90), (120, 66, 70)] {
            let a = product(&random(dtype, rows, inner, 3, seed), &random(dtype, inner, cols, 6, seed + 1));
            assert!(compare(dtype, &a) <= inner);
        }
        assert_eq!(compare(dtype, &gradient(9)), 80);
    }
}

#[test]
fn a_singular_matrix_of_nine_gives_the_shortest_solution() {
    let a = sparse(3, 3, (0..9).map(|at| (at / 3, at % 3, at as f64 + 1.0)));
    let expected = [5.0, 2.0, -1.0, 2.0, 2.0, 2.0, -1.0, 2.0, 5.0].map(|x| c64::from(x / 6.0));
    for dtype in DTYPES {
        let solved = solve(dtype, &a, &a.to_dense().unwrap()).unwrap();
        assert!(solved.rank == 2 && distance(solved.x.as_slice(), &expected) < 50.0 * dtype.epsilon());
    }
}

#[test]
fn nothing_to_factor_or_to_solve_is_no_fault() {
    for (rows, cols) in [(0, 0), (0, 3), (3, 0), (4, 3), (3, 4)] {
        for count in [0, 2] {
            let solved = solve(Dtype::F64, &sparse(rows, cols, []), &sides(Dtype::F64, rows, count)).unwrap();
            assert_eq!((solved.rank, solved.condition, solved.residual_norms.len()), (0, 1.0, count));
            assert_eq!(solved.x.as_slice(), vec![c64::ZERO; cols * count]);
        }
    }
    assert_eq!(compare(Dtype::F64, &sparse(5, 4, [(1, 2, 3.0), (3, 2, 1.0), (3, 0, 0.0), (4, 3, 2.0)])), 2);
}

/// Each block has ones on its diagonal, and a singular value near 2^−side.
#[test]
fn dependences_that_no_pivot_shows_are_found() {
    for (blocks, side) in [(1, 70), (3, 60), (40, 60), (1, 3000)] {
        let n = blocks * side;
        let above = (0..n).filter(|col| col % side > 0).map(|col| (col - 1, col, -2.0));
        let a = sparse(n, n, (0..n).map(|at| (at, at, 1.0)).chain(above));
        let qr = Qr::new(&Analysis::of(&a, Some(Ordering::Natural)).unwrap(), &a, None).unwrap();
        let solved = qr.least_squares(sides(Dtype::F64, n, 1).view()).unwrap();
        assert!(solved.rank == n - blocks && solved.condition < 10.0, "{blocks} x {side}: {}", solved.rank);
        if n < 200 {
            compare(Dtype::F64, &a);
        }
    }
}

#[test]
fn a_bad_basis_among_many_dependent_columns_spoils_nothing() {
    let band = |rows: usize, cols: usize, width: usize| {
        let mut random = Random(width as u64);
        let places =
            (0..rows).flat_map(|row| (row * cols / rows..cols).take(width).map(move |col| (row, col)));
        sparse(rows, cols, places.map(|(row, col)| (row, col, random.signed())))
    };
    let a = product(&band(240, 200, 3), &band(200, 400, 6));
    assert_eq!(compare(Dtype::F64, &a), 200);
    let (analysis, threshold) = (Analysis::of(&a, None).unwrap(), 1e-13);
    let (factor, least) = reveal(&analysis, &a, threshold, 0).unwrap();
    assert!(factor.rank() > 200 && least < threshold);
    assert_eq!(Independent::new(&factor, threshold).unwrap().rows.rows(), 200);
}

#[test]
fn the_tolerance_decides_the_rank() {
    let a = sparse(2, 2, [(0, 0, 1.0), (0, 1, 1.0), (1, 1, 1e-6)]);
    let analysis = Analysis::of(&a, None).unwrap();
    for (tolerance, rank) in [(0.0, 2), (1e-7, 2), (6e-7, 1), (0.99, 1)] {
        let qr = Qr::new(&analysis, &a, Some(tolerance)).unwrap();
        assert_eq!(qr.least_squares(sides(Dtype::F64, 2, 1).view()).unwrap().rank, rank);
        let logarithm = qr.log_magnitude().unwrap();
        assert!(if rank == 2 {
            (logarithm - 1e-6f64.ln()).abs() < 1e-9
        } else {
            logarithm == f64::NEG_INFINITY
        });
    }
}

#[test]
fn a_million_rows_of_nearly_parallel_columns_keep_their_rank() {
    let (rows, step) = (1_000_000, |row: usize| (row % 7) as f32 / 4096.0);
    let values = (0..rows).flat_map(|row| [1.0, 1.0 + step(row)]).collect();
    let a = Csr::new(rows, 2, (0..=rows).map(|row| 2 * row).collect(), [0, 1].repeat(rows), values).unwrap();
    let b: Vec<f32> = (0..rows).map(|row| 5.0 + 3.0 * step(row)).collect();
    let (solved, _) = least_squares(&a, View::column(&b), None, None).unwrap();
    assert_eq!((solved.rank, solved.x.as_slice()), (2, &[2.0, 3.0][..]));
}

#[test]
fn the_ends_of_the_range_change_nothing() {
    for (dtype, powers) in
        [(Dtype::F64, [1018, -1000]), (Dtype::C64, [1018, -1000]), (Dtype::F32, [122, -140])]
    {
        for a in [random(dtype, 30, 20, 3, 1), random(dtype, 20, 30, 3, 2), gradient(5)] {
            let b = sides(dtype, a.rows(), 1);
            let expected = solve(dtype, &a, &b).unwrap();
            for scale in powers.map(|power| 2f64.powi(power)) {
                let b = HostMatrix::from_fn(a.rows(), 1, |row, _| b.as_slice()[row] * scale).unwrap();
                let solved = solve(dtype, &converted(&a, |_, value| value * scale).unwrap(), &b).unwrap();
                assert!(distance(solved.x.as_slice(), expected.x.as_slice()) < 1e3 * dtype.epsilon());
            }
        }
    }
}

#[test]
fn uneven_columns_leave_a_small_backward_error() {
    for (rows, cols, seed) in [(20, 50, 1), (40, 45, 2), (60, 60, 3)] {
        let a = random(Dtype::F64, rows, cols, 3, seed);
        let a = converted(&a, |col, value| value * 10f64.powi((col * 7 % 17) as i32 - 8)).unwrap();
        assert!(solve(Dtype::F64, &a, &sides(Dtype::F64, rows, 2)).unwrap().backward_error < 1e-15);
    }
}

#[test]
fn faults_in_the_input_are_named() {
    let (a, b) = (sparse(2, 2, [(0, 0, 1.0), (1, 1, 1e-300)]), sides(Dtype::F64, 2, 1));
    let analysis = Analysis::of(&a, None).unwrap();
    let column = |entries: [f64; 2]| HostMatrix::from_fn(2, 1, |row, _| entries[row].into()).unwrap();
    let faults = [
        (
            solve(Dtype::F64, &sparse(2, 2, [(1, 0, f64::NAN)]), &b).err(),
            ErrorKind::NotFinite,
            "row 2, column 1",
        ),
        (solve(Dtype::F64, &a, &column([1.0, f64::INFINITY])).err(), ErrorKind::NotFinite, "row 2, column 1"),
        (solve(Dtype::F64, &a, &column([1.0, 1e300])).err(), ErrorKind::Inaccurate, "too large"),
        (solve(Dtype::F64, &a, &sides(Dtype::F64, 3, 1)).err(), ErrorKind::InvalidArgument, "has 3 rows"),
        (Qr::new(&analysis, &a, Some(f64::NAN)).err(), ErrorKind::InvalidArgument, "tolerance"),
        (Qr::new(&analysis, &sparse(2, 2, [(0, 0, 1.0)]), None).err(), ErrorKind::InvalidArgument, "row 2"),
        (Analysis::new((1, 1), &[0, 1], &[1], None).err(), ErrorKind::InvalidArgument, "outside"),
    ];
    for (error, kind, words) in faults {
        assert!(
            error.as_ref().is_some_and(|error| error.kind() == kind && error.to_string().contains(words)),
            "{error:?}"
        );
    }
}

#[test]
fn a_dense_row_is_refused_with_its_size_only_if_it_fills_r() {
    let n = 400_000;
    let row = (0..n).map(|col| (0, col, 1.0));
    let a = sparse(n + 1, n, row.clone().chain((0..n).map(|col| (col + 1, col, 1.0))));
    let analysis = Analysis::of(&a, Some(Ordering::Natural)).unwrap();
    assert_eq!(analysis.entries(), n as u64 * (n as u64 + 1) / 2);
    let error = Qr::new(&analysis, &a, None).err().unwrap();
    assert!(error.kind() == ErrorKind::OutOfMemory && error.to_string().contains("TiB"), "{error}");
    assert_eq!(Analysis::of(&sparse(1, n, row), Some(Ordering::Natural)).unwrap().entries(), n as u64);
}

#[test]
fn the_threads_do_not_change_the_bits() {
    let a = random(Dtype::C64, 900, 400, 4, 3);
    for dtype in [Dtype::F64, Dtype::C64] {
        let [one, three] = [1, 3].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| solve(dtype, &a, &sides(dtype, 900, 3))).unwrap().x.into_vec()
        });
        assert!(one == three);
    }
}
