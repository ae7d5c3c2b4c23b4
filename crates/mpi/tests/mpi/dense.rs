//! Cholesky, its solves and its checks, against one process.

use ferrolve::io::Source;
use ferrolve::{Device, Matrix, MatrixMut, Order, Scalar, SolveOptions, Triangle, Warning, c32, c64};
use ferrolve_core::HostMatrix;
use ferrolve_distributed::dense::Site;
use ferrolve_mpi::{DistributedMatrix, Ranks};
use ferrolve_reference::Reference;
use ferrolve_testkit::{DTYPES, with_scalar};
use mpi::topology::SimpleCommunicator;
use mpi::traits::Communicator;

use crate::harness::{GPU_SIZES, SIZES, definite, gap, grids, has_gpu, on_ranks, scale, side};

/// Orders, blocks and right-hand sides: empty, smaller than a block, ragged, and exact.
const SMALL: [(usize, usize, usize); 6] =
    [(0, 4, 1), (1, 4, 0), (5, 8, 2), (13, 1, 3), (37, 8, 11), (64, 16, 1)];

type Entry<T> = fn(usize, usize) -> T;

/// Not finite, so that reading it would show.
fn mark<T: Scalar>() -> T {
    T::from_f64(f64::INFINITY)
}

fn lower_alone<T: Scalar>(i: usize, j: usize) -> T {
    if i >= j { definite(i, j) } else { mark() }
}

/// What one process finds.
struct Expected<T> {
    l: Vec<T>,
    x: Vec<T>,
    logdet: f64,
}

impl<T: Scalar> Expected<T> {
    fn new(n: usize, sides: usize) -> Self {
        let factor = Device::cpu().cholesky(&Matrix::from_fn(n, n, definite::<T>).unwrap()).unwrap();
        let x = factor.solve(&Matrix::from_fn(n, sides, side::<T>).unwrap()).unwrap().to_vec().unwrap();
        Self { l: factor.l().unwrap().to_vec().unwrap(), x, logdet: factor.logdet().unwrap() }
    }

    fn check_factor(&self, found: &[T], case: &str) {
        let (n, mut found) = (self.l.len().isqrt(), found.to_vec());
        for (_, entry) in found.iter_mut().enumerate().filter(|(at, _)| at % n < at / n) {
            assert_eq!(std::mem::take(entry), mark(), "{case}");
        }
        let gap = gap(&found, &self.l, |at| 1.0 / scale(at % n)) / T::DTYPE.epsilon();
        assert!(gap < 40.0, "{case}: L is off by {gap} ε");
    }

    fn check_solution(&self, found: &[T], case: &str) {
        let gap = gap(found, &self.x, |at| scale(at % self.l.len().isqrt())) / T::DTYPE.epsilon();
        assert!(gap < 200.0, "{case}: X is off by {gap} ε");
    }
}

/// The entries that a factorization sends, over all ranks.
fn entries_sent(n: usize, block: usize, (rows, cols): (usize, usize)) -> usize {
    let below = (block..n).step_by(block).map(|end| n - end);
    below.map(|below| (rows + cols - 2) * below * block + (rows - 1) * block * block).sum()
}

fn agrees_with_one_process<T: Scalar>(
    world: &SimpleCommunicator,
    device: &Device,
    cases: &[(usize, usize, usize)],
) {
    for &(n, block, sides) in cases {
        let expected = Expected::<T>::new(n, sides);
        for grid in grids(world.size() as usize) {
            let (ranks, case) = (
                &Ranks::with_grid(world, device, grid).unwrap(),
                format!("{} {n} / {block} on {grid:?}", T::DTYPE),
            );
            let whole =
                |matrix: &DistributedMatrix<T>| matrix.gather().unwrap().map(|whole| whole.to_vec().unwrap());
            let matrix =
                |shape, entry: Entry<T>| DistributedMatrix::from_fn(ranks, shape, block, entry).unwrap();

            let (mut a, before) = (matrix((n, n), lower_alone), ranks.bytes_sent());
            let factor = a.cholesky_in_place().unwrap();
            let sent: u64 = ranks.inside().all.gather_all(ranks.bytes_sent() - before).into_iter().sum();
            // The ranks also compare their arguments.
            let beyond = sent as usize - entries_sent(n, block, grid) * size_of::<T>();
            assert!(beyond <= 50 * (ranks.size() - 1), "{case}: {sent} bytes");

            let mut x = matrix((n, sides), side);
            factor.solve_in_place(&mut x).unwrap();
            whole(factor.lower()).inspect(|l| expected.check_factor(l, &case));
            whole(&x).inspect(|x| expected.check_solution(x, &case));
            assert!(
                (factor.logdet().unwrap() - expected.logdet).abs() <= 20.0 * n as f64 * T::DTYPE.epsilon(),
                "{case}"
            );

            let upper_alone = |i, j| lower_alone::<T>(j, i).conjugate();
            let ways: [(Entry<T>, _); 3] = [
                (definite, None),
                (lower_alone, Some(Triangle::Lower)),
                (upper_alone, Some(Triangle::Upper)),
            ];
            for (entry, triangle) in ways {
                let (mut x, options) = (
                    matrix((n, sides), side),
                    triangle.into_iter().fold(SolveOptions::new(), SolveOptions::triangle),
                );
                let report = matrix((n, n), entry).solve_checked(&mut x, &options).unwrap().0;
                whole(&x).inspect(|x| expected.check_solution(x, &case));
                assert!(report.backward_error.unwrap() < 4.0 * T::DTYPE.epsilon(), "{case}: {report:?}");
                assert!(
                    report.condition.unwrap() < 100.0 && report.warnings.is_empty(),
                    "{case}: {report:?}"
                );
                assert_eq!(report.device, device.to_string());
            }
        }
    }
}

#[test]
fn cholesky_agrees_with_one_process() {
    on_ranks(&SIZES, |world| {
        let cases = [&SMALL[..], &[(150, 40, 45)]].concat();
        DTYPES.into_iter().for_each(
            |dtype| with_scalar!(dtype, T => agrees_with_one_process::<T>(world, &Device::cpu(), &cases)),
        );
    });
}

/// Blocks of whole tiles and of ragged ones, and products that are large enough to be packed.
fn on_gpus<T: Scalar>() {
    if has_gpu() {
        on_ranks(&GPU_SIZES, |world| {
            let device = Ranks::gpu_for_rank(world).unwrap();
            agrees_with_one_process::<T>(
                world,
                &device,
                &[(0, 4, 1), (5, 8, 2), (330, 100, 7), (2300, 768, 2)],
            );
            agrees_with_one_process::<T>(world, &device.with_portable_kernels(), &[(600, 256, 1)]);
        });
    }
}

#[test]
fn gpu_cholesky_in_f32() {
    on_gpus::<f32>();
}

#[test]
fn gpu_cholesky_in_f64() {
    on_gpus::<f64>();
}

#[test]
fn gpu_cholesky_in_c32() {
    on_gpus::<c32>();
}

#[test]
fn gpu_cholesky_in_c64() {
    on_gpus::<c64>();
}

/// It has a GPU's order of work, its staging, its tall panels and its split products.
#[test]
fn the_reference_device_agrees_too() {
    fn check<T: Scalar>(ranks: &Ranks, (n, block, sides): (usize, usize, usize)) {
        let (kernels, grid, expected) = (&Reference::default(), ranks.inside(), Expected::<T>::new(n, sides));
        let [a, b] = [n, sides].map(|cols| Site { kernels, grid, deal: grid.deal((n, cols), block) });
        let part = |site: &Site<_>, entry: Entry<T>| {
            let ((rows, cols), deal) = (site.deal.local_shape(), site.deal);
            HostMatrix::from_fn(rows, cols, |i, j| entry(deal.rows.global(i), deal.cols.global(j))).unwrap()
        };
        let (mut l, mut x, case) = (
            part(&a, lower_alone),
            part(&b, side),
            format!("{} {n} / {block} on {:?}", T::DTYPE, ranks.grid()),
        );
        a.factor(l.view_mut(), false).unwrap();
        a.gather(l.view(), 0).unwrap().inspect(|l| expected.check_factor(l.as_slice(), &case));
        a.solve_checked(part(&a, definite).view_mut(), (x.view_mut(), b.deal.cols), None, false).unwrap();
        b.gather(x.view(), 0).unwrap().inspect(|x| expected.check_solution(x.as_slice(), &case));
    }
    on_ranks(&SIZES, |world| {
        for grid in grids(world.size() as usize) {
            let ranks = &Ranks::with_grid(world, &Device::cpu(), grid).unwrap();
            SMALL.into_iter().for_each(|case| (check::<c32>(ranks, case), check::<f64>(ranks, case)).0);
        }
    });
}

#[test]
fn a_callers_own_arrays_and_communicator_serve() {
    on_ranks(&[3, 6], |world| {
        // Two jobs side by side, of different sizes.
        let is_first = world.rank() < world.size() / 3;
        let own = world.split_by_color(mpi::topology::Color::with_value(is_first.into())).unwrap();
        let (ranks, n) = (&Ranks::new(&own, &Device::cpu()).unwrap(), if is_first { 21 } else { 30 });
        let pattern = DistributedMatrix::from_fn(ranks, (n, n), 4, |_, _| 0.0).unwrap();
        let (rows, cols): (Vec<_>, Vec<_>) = (pattern.local_rows().collect(), pattern.local_cols().collect());
        let (mut values, shape) = (vec![f64::NAN; rows.len() * (cols.len() + 3)], (rows.len(), cols.len()));
        for (at, &i) in rows.iter().enumerate() {
            cols.iter()
                .zip(&mut values[at * (cols.len() + 3)..])
                .for_each(|(&j, value)| *value = lower_alone(i, j));
        }
        let local = MatrixMut::from_strided(&mut values, shape, (cols.len() as isize + 3, 1)).unwrap();
        let mut a = DistributedMatrix::from_local(ranks, (n, n), 4, local).unwrap();
        let factor = a.cholesky_in_place().unwrap();
        let mut b: Vec<f64> = rows.iter().map(|&i| side(i, 0)).collect();
        let width = usize::from(ranks.position().1 == 0);
        let local =
            MatrixMut::from_slice(&mut b[..rows.len() * width], rows.len(), width, Order::ColumnMajor)
                .unwrap();
        let mut x = DistributedMatrix::from_local(ranks, (n, 1), 4, local).unwrap();
        factor.solve_in_place(&mut x).unwrap();
        let expected = Expected::<f64>::new(n, 1);
        factor
            .lower()
            .gather()
            .unwrap()
            .inspect(|l| expected.check_factor(&l.to_vec().unwrap(), "row-major"));
        x.gather().unwrap().inspect(|x| expected.check_solution(&x.to_vec().unwrap(), "row-major"));
    });
}

#[test]
fn the_report_is_that_of_one_process() {
    on_ranks(&[1, 4, 6], |world| {
        let ranks = &Ranks::new(world, &Device::cpu()).unwrap();
        let both = |a: Matrix<f32>, options: SolveOptions| {
            let (n, values) = (a.rows(), a.to_vec().unwrap());
            let one =
                Device::cpu().solve_with(&a, &vec![1.0; n], &options.clone().condition()).unwrap().report;
            let mut a = DistributedMatrix::from_fn(ranks, (n, n), 7, |i, j| values[j * n + i]).unwrap();
            let (many, _) = a
                .solve_checked(
                    &mut DistributedMatrix::from_fn(ranks, (n, 1), 7, |_, _| 1.0).unwrap(),
                    &options,
                )
                .unwrap();
            assert!(
                (0.5..2.0).contains(&(many.condition.unwrap() / one.condition.unwrap())),
                "{one:?} {many:?}"
            );
            assert_eq!((many.jitter, many.warnings.len()), (one.jitter, one.warnings.len()));
            many
        };
        both(Source::open("gallery:matern:90").unwrap().dense().unwrap(), SolveOptions::new());
        let beam = |i: usize, j: usize| [6.0, -4.0, 1.0].get(i.abs_diff(j)).copied().unwrap_or(0.0);
        let report = both(Matrix::from_fn(110, 110, beam).unwrap(), SolveOptions::new());
        assert!(matches!(report.warnings[..], [Warning::IllConditioned { .. }]), "{report:?}");
        let nearly = |i: usize, j: usize| if i == j { 0.997 } else { 1.0 };
        assert!(both(Matrix::from_fn(40, 40, nearly).unwrap(), SolveOptions::new().jitter()).jitter > 0.003);
    });
}
