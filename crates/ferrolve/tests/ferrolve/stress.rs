//! Every kind of job on one device: from many threads, ten thousand times over, and as its memory runs out.

use std::process::Command;
use std::{env, fs, thread};

use ferrolve::iterative::{IterativeOptions, Preconditioner, cg, gmres};
use ferrolve::{
    Device, EighOptions, ErrorKind, JacobiOptions, Matrix, MatrixRef, Operator, OperatorOptions, Order,
    Refine, Result, SolveOptions, SparseMatrix, Workspace,
};
use ferrolve_cuda::Gpu;
use ferrolve_testkit::{Cases, Verdict, ensure, needs};

use crate::api::support::{Autoregression, Devices, use_up};
use crate::sparse::support::gallery;

on_devices!(Devices; cpu; [eight_threads_get_the_bits_of_one]);
on_devices!(Devices; gpu; [eight_threads_get_the_bits_of_one, small_jobs_agree_with_the_cpu]);
on_devices!(Devices; gpu_portable; [small_jobs_agree_with_the_cpu]);

/// On the host, so that each job makes its own transfers.
struct Inputs {
    dense: Matrix<f64>,
    single: Matrix<f32>,
    /// Side by side.
    items: Matrix<f64>,
    grid: SparseMatrix<f64>,
    b: Vec<f64>,
}

impl Inputs {
    /// All have `side`² rows, but for the items, which are `side` of that order.
    fn new(side: usize) -> Result<Self> {
        let process = Autoregression { n: side * side, rho: 0.8 };
        Ok(Self {
            dense: process.matrix()?,
            single: process.matrix()?,
            items: items(side, side)?,
            grid: gallery(&format!("poisson2d:{side}")),
            b: (0..process.n).map(|i| (i as f64).sin() + 2.0).collect(),
        })
    }
}

/// Positive definite matrices of order `n`, side by side.
fn items(n: usize, count: usize) -> Result<Matrix<f64>> {
    Matrix::from_fn(n, n * count, |i, j| (0.5 + (j / n % 100) as f64 * 1e-3).powi(i.abs_diff(j % n) as i32))
}

/// Values, and then their vectors without the signs, which each device chooses for itself.
fn pairs(values: Vec<f64>, vectors: &Matrix<f64>) -> Result<Vec<f64>> {
    Ok(values.into_iter().chain(vectors.to_vec()?.into_iter().map(f64::abs)).collect())
}

type Job = fn(&Device, &Inputs) -> Result<Vec<f64>>;

const JOBS: [(&str, Job); 16] = [
    ("cholesky", |device, given| device.cholesky(&given.dense)?.solve(&given.b)?.to_vec()),
    ("inverse in f32", |device, given| {
        Ok(device.cholesky(&given.single)?.inverse()?.to_vec()?.into_iter().map(f64::from).collect())
    }),
    ("checked solve", |device, given| device.solve(&given.dense, &given.b)?.x.to_vec()),
    ("batch", |device, given| device.cholesky_batch(&given.items)?.l()?.to_vec()),
    ("lu", |device, given| device.lu(&given.dense)?.solve(&given.b)?.to_vec()),
    ("ldl", |device, given| device.ldl(&given.dense)?.solve(&given.b)?.to_vec()),
    ("least squares", |device, given| device.least_squares(&given.dense, &given.b)?.x.to_vec()),
    ("eigh", |device, given| device.eigh(&given.dense).and_then(|found| pairs(found.values, &found.vectors))),
    ("jacobi", |device, given| {
        let first = Autoregression { n: given.items.rows(), rho: 0.5 }.matrix::<f64>()?;
        let found = device.eigh_with(&first, &EighOptions::new().jacobi(JacobiOptions::new()))?;
        pairs(found.values, &found.vectors)
    }),
    ("eigh of a batch", |device, given| {
        device.eigh_batch(&given.items).and_then(|found| pairs(found.values.to_vec()?, &found.vectors))
    }),
    ("svd", |device, given| device.svd(&given.dense).and_then(|found| pairs(found.values, &found.u))),
    ("sparse cholesky", |device, given| device.sparse_cholesky(&given.grid)?.solve(&given.b)?.to_vec()),
    ("sparse lu", |device, given| device.sparse_lu(&given.grid)?.solve(&given.b)?.to_vec()),
    ("batch of refactorizations", |device, Inputs { grid, b, .. }| {
        let (values, b) = (grid.values().repeat(3), b.repeat(3));
        let columns =
            |entries| MatrixRef::from_slice(entries, <[f64]>::len(entries) / 3, 3, Order::ColumnMajor);
        device.sparse_lu(grid)?.refactor_batch(columns(&values)?)?.solve(columns(&b)?)?.to_vec()
    }),
    ("cg with multigrid", |device, given| {
        let a = Operator::tuned(device, &given.grid)?;
        let multigrid = Preconditioner::multigrid(&a)?;
        cg(&a, &given.b, &IterativeOptions::new().preconditioner(&multigrid))?.into_solution()?.to_vec()
    }),
    ("gmres with ilu", |device, given| {
        let a = Operator::tuned(device, &given.grid)?;
        let ilu = Preconditioner::ilu(&a)?;
        gmres(&a, &given.b, &IterativeOptions::new().preconditioner(&ilu))?.into_solution()?.to_vec()
    }),
];

/// These reach more of the kernels that share memory among threads.
const RARER_JOBS: [(&str, Job); 7] = [
    ("refined solve", |device, given| {
        device.solve_with(&given.dense, &given.b, &SolveOptions::new().refine(Refine::Always))?.x.to_vec()
    }),
    ("many columns", |device, given| {
        let factor = device.cholesky(&given.dense)?;
        factor.multiply_l(&factor.solve(&given.dense)?)?.to_vec()
    }),
    ("fronts of several tiles", |device, _| {
        device.sparse_cholesky(&gallery("poisson3d:10"))?.solve(&[1.0; 1000])?.to_vec()
    }),
    ("many medium items", |device, _| device.cholesky_batch(&items(65, 512)?)?.l()?.to_vec()),
    ("items of several tiles", |device, _| device.cholesky_batch(&items(140, 2)?)?.l()?.to_vec()),
    ("eigh of very many items", |device, _| {
        device.eigh_batch(&items(4, 3001)?).and_then(|found| pairs(found.values.to_vec()?, &found.vectors))
    }),
    ("balanced product", |device, given| {
        let (options, mut y) = (OperatorOptions::new().format("csr-balanced".parse()?), given.b.clone());
        Operator::with_options(device, &given.grid, &options)?.apply(&given.b, &mut y)?;
        Ok(y)
    }),
];

fn run_all(device: &Device, given: &Inputs) -> Result<Vec<Vec<f64>>> {
    JOBS.iter().map(|(_, job)| job(device, given)).collect()
}

fn eight_threads_get_the_bits_of_one(device: &Device, cases: &mut Cases) {
    let given = &Inputs::new(17).unwrap();
    let alone = &run_all(device, given).unwrap();
    // Each starts with another job, so that unlike ones meet.
    let turns = |thread: usize| (0..JOBS.len()).map(move |turn| (turn + 2 * thread) % JOBS.len());
    thread::scope(|scope| {
        let work = |thread| Vec::from_iter(turns(thread).map(|job| (job, JOBS[job].1(device, given))));
        for thread in Vec::from_iter((0..8).map(|thread| scope.spawn(move || work(thread)))) {
            for (job, found) in thread.join().unwrap() {
                cases.check(JOBS[job].0, || {
                    ensure!(found.clone()? == alone[job], "the bits differ");
                    Ok(())
                });
            }
        }
    });
}

/// These are small enough for racecheck, and the larger have several tiles.
fn small_jobs_agree_with_the_cpu(device: &Device, cases: &mut Cases) {
    for (side, rarer) in [(6, &[][..]), (17, &RARER_JOBS)] {
        let given = Inputs::new(side).unwrap();
        for (name, job) in rarer.iter().chain(&JOBS) {
            cases.check(side, || check_close(name, &job(device, &given)?, &job(&Device::cpu(), &given)?));
        }
    }
}

fn check_close(name: &str, found: &[f64], due: &[f64]) -> Verdict {
    let tolerance = 1e-4 * due.iter().fold(0.0, |most, due| due.abs().max(most));
    let is_close = found.iter().zip(due).all(|(found, due)| (found - due).abs() <= tolerance);
    ensure!(is_close && found.len() == due.len(), "{name} gives another result");
    Ok(())
}

/// These have the GPU to themselves.
mod gpu_is_full {
    use super::*;

    /// The kilobytes of this process that are in memory, the driver's among them.
    fn resident() -> Verdict<usize> {
        let status = fs::read_to_string("/proc/self/status")?;
        Ok(status
            .split_whitespace()
            .skip_while(|&word| word != "VmRSS:")
            .nth(1)
            .ok_or("no VmRSS")?
            .parse()?)
    }

    #[test]
    fn ten_thousand_calls_keep_no_memory() -> Verdict {
        let Some(backend) = needs::present("gpu", Gpu::open(0)) else { return Ok(()) };
        let (_alone, this) = (crate::GPU_MEMORY.write(), thread::current());
        // Other tests would count, so it needs a process of its own.
        if let Some(name) = this.name().filter(|&name| env::args().all(|argument| argument != name)) {
            let output = Command::new(env::current_exe()?).args(["--exact", name]).output()?;
            ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
            return Ok(());
        }
        let (gpu, given) = (Device::cuda(0)?, Inputs::new(6)?);
        let first = run_all(&gpu, &given)?;
        let repeat = |calls: usize| -> Verdict<(usize, usize)> {
            for _ in 0..calls / JOBS.len() {
                ensure!(run_all(&gpu, &given)? == first, "the bits differ");
            }
            gpu.release_memory()?;
            Ok((backend.free_memory()?, resident()?))
        };
        let ((free, kept), (free_after, kept_after)) = (repeat(1000)?, repeat(10_000)?);
        ensure!(free_after >= free, "the GPU has lost {} bytes", free - free_after);
        ensure!(kept_after < kept + 2000, "the process has grown by {} kB", kept_after - kept);
        Ok(())
    }

    #[test]
    fn a_job_that_runs_out_of_memory_says_so_and_harms_no_other() -> Verdict {
        let Some(gpu) = Devices::gpu() else { return Ok(()) };
        let (_alone, given) = (crate::GPU_MEMORY.write(), Inputs::new(32)?);
        let due = run_all(&gpu, &given)?;
        // Giving these back one at a time moves the point of failure through each job.
        let mut spare =
            (0..9).map(|step| Workspace::new(&gpu, 1 << (25 - step))).collect::<Result<Vec<_>>>()?;
        let (held, mut refusals) = (use_up(&gpu, 12)?, 0);
        for _ in 0..=spare.len() {
            for ((name, job), due) in JOBS.iter().zip(&due) {
                match job(&gpu, &given) {
                    Ok(found) => check_close(name, &found, due)?,
                    Err(error) if error.kind() == ErrorKind::OutOfMemory => refusals += 1,
                    Err(error) => return Err(format!("{name}: {error:?}").into()),
                }
            }
            spare.pop();
        }
        drop(held);
        gpu.release_memory()?;
        ensure!(refusals > JOBS.len(), "only {refusals} jobs ran out of memory");
        ensure!(run_all(&gpu, &given)? == due, "the bits differ afterwards");
        Ok(())
    }
}
