//! Cases whose matrix is in host memory: on the CPU, or on the GPU with both transfers.

pub mod cpu;
mod square;

use std::any::Any;
use std::collections::HashMap;
use std::time::Instant;

use faer::Par;
use faer::traits::ComplexField;
use ferrolve::{CholeskyOptions, Device, Scalar, Schedule};
use ferrolve_core::Part;
use ferrolve_core::kernels::{Backend, Buffer};
use ferrolve_cpu::Cpu;
use ferrolve_cuda::Gpu;
use ferrolve_dense::cholesky::{Hybrid, Step, Team};
use libloading::Library;

use self::square::Square;
use crate::Result;
use crate::cholesky::case::{Case, Family};
use crate::cholesky::check;
use crate::cholesky::table::{Outcome, Row};
use crate::library::lapack_prefix;
use crate::timing::{medians, seconds};

const BUDGET: f64 = 0.2;

/// A matrix, room to factor it in, and what the peers made of it. Cases that follow each other share it.
struct Problem<T> {
    key: (Family, usize),
    a: Square<T>,
    work: Square<T>,
    peers: HashMap<&'static str, Outcome>,
}

impl<T: Scalar + ComplexField> Problem<T> {
    fn time(&mut self, mut factor: impl FnMut(&mut Square<T>, &Square<T>) -> Result<f64>) -> Result<Outcome> {
        let [seconds] = medians(BUDGET, [&mut || factor(&mut self.work, &self.a)])?;
        Ok(Outcome { seconds, error: check::factor_error(&self.a, &self.work)? })
    }

    fn ours(&mut self, options: &CholeskyOptions, threads: Option<usize>) -> Result<Outcome> {
        let (device, pool) =
            (Device::cuda(0)?, rayon::ThreadPoolBuilder::new().num_threads(threads.unwrap_or(0)).build()?);
        self.time(|work, a| {
            let a = work.fresh(a)?;
            seconds(|| Ok(pool.install(|| device.cholesky_in_place(a, options, None)?.finish().map(drop))?))
        })
    }

    fn faer(&mut self) -> Result<Outcome> {
        let n = self.key.1;
        let mut on = |par| {
            self.time(|work, a| {
                let a = work.reset(a);
                seconds(|| cpu::faer_factor(a, n, par))
            })
        };
        let parallel = on(Par::rayon(0))?;
        Ok(if n <= 1024 { parallel.or_faster(on(Par::Seq)?) } else { parallel })
    }

    /// LAPACK's potrf from MKL, or from a library that has MKL in it.
    fn mkl(&mut self) -> Result<Outcome> {
        type Potrf<T> = unsafe extern "C" fn(*const u8, *const i32, *mut T, *const i32, *mut i32);
        let (path, n) =
            (std::env::var_os("FERROLVE_MKL").unwrap_or("libmkl_rt.so.3".into()), i32::try_from(self.key.1)?);
        let name = format!("{}potrf_", lapack_prefix(T::DTYPE).to_lowercase());
        // SAFETY: the library is MKL, and this is LAPACK's signature. Its threads outlive the call, so it stays loaded.
        let potrf = unsafe {
            let library =
                Library::new(path).map_err(|_| "MKL was not found; name its library in FERROLVE_MKL")?;
            *Box::leak(Box::new(library)).get::<Potrf<T>>(&*name)?
        };
        self.time(|work, a| {
            let (a, mut info) = (work.reset(a), 0);
            seconds(|| {
                // SAFETY: the matrix has this order.
                unsafe { potrf(b"L".as_ptr(), &n, a.as_mut_ptr(), &n, &mut info) };
                if info == 0 { Ok(()) } else { Err(format!("MKL's info is {info}").into()) }
            })
        })
    }

    /// The milliseconds of each kind of step, in a run that waits for each, so that none overlaps another.
    fn steps(&self, case: &Case, hybrid: Hybrid) -> Result<String> {
        let (gpu, pool) =
            (Gpu::open(0)?, rayon::ThreadPoolBuilder::new().num_threads(case.threads.unwrap_or(0)).build()?);
        let (mut a, mut totals) = (gpu.upload(self.a.view(), Part::Lower)?, [0.0; 4]);
        gpu.synchronize()?;
        pool.install(|| {
            let mut last = Instant::now();
            let mut observe = |step: Step| {
                let _ = gpu.synchronize();
                totals[step as usize] += last.elapsed().as_secs_f64() * 1e3;
                last = Instant::now();
            };
            let width = case.block.unwrap_or(Hybrid::WIDTH);
            Team { device: &gpu, cpu: &Cpu, width, observe: &mut observe }
                .factor(a.view_mut(), hybrid)
                .map(drop)
        })?;
        let [factor, solve, update, transfer] = totals;
        Ok(format!("factor {factor:.1}, solve {solve:.1}, update {update:.1}, transfer {transfer:.1} ms"))
    }
}

/// The last problem, of whatever type.
#[derive(Default)]
pub struct Bench(Option<Box<dyn Any>>);

impl Bench {
    pub fn measure<T: Scalar + ComplexField>(&mut self, case: &Case) -> Result<Row> {
        let key = (case.family, case.n);
        let kept =
            self.0.take().and_then(|last| last.downcast::<Problem<T>>().ok()).filter(|last| last.key == key);
        let mut problem = match kept {
            Some(problem) => problem,
            None => Box::new(Problem {
                key,
                a: Square::generate(case)?,
                work: Square::zeros(case.n)?,
                peers: HashMap::new(),
            }),
        };
        let mut options = CholeskyOptions::new();
        options = case.host_schedule.into_iter().fold(options, CholeskyOptions::schedule);
        options = case.block.into_iter().fold(options, CholeskyOptions::block_size);
        options = case.memory.into_iter().fold(options, CholeskyOptions::gpu_memory);
        let ours = problem.ours(&options, case.threads)?;

        let name = if case.memory.is_some() {
            "no budget"
        } else if case.mkl {
            "MKL"
        } else {
            "faer"
        };
        let peer = match (problem.peers.get(name), name) {
            (Some(&peer), _) => peer,
            (_, "MKL") => problem.mkl()?,
            (_, "faer") => problem.faer()?,
            _ => problem.ours(&CholeskyOptions::new(), None)?,
        };
        problem.peers.insert(name, peer);
        let hybrid = match case.host_schedule {
            Some(Schedule::LeftLookingCpuDiagonal) => Some(Hybrid::LeftLookingCpuDiagonal),
            Some(Schedule::LookAheadCpuPanel) => Some(Hybrid::LookAheadCpuPanel),
            Some(Schedule::RightLookingCpuDiagonal) => Some(Hybrid::RightLookingCpuDiagonal),
            Some(Schedule::RightLooking) => Some(Hybrid::RightLooking),
            _ => None,
        };
        let note = hybrid.map(|hybrid| problem.steps(case, hybrid)).transpose()?;
        self.0 = Some(problem);
        Ok(Row::new(case, name, ours, peer).noting(note.unwrap_or_default()))
    }
}
