//! A GPU, beside cuSOLVER. Both sides find A on the device, and are timed until their work is over.
//!
//! cuSOLVER overwrites a copy that is made off the clock, and has its workspaces ahead of time. We copy and allocate on it.

use std::ptr;

use ferrolve::{Device, MatrixRef, Order, Scalar};

use super::problem::{Answer, Ours, Problem, Side, Task};
use crate::Result;
use crate::card::{Card, Memory};
use crate::contest::Match;
use crate::library::{Handle, Vendor, call, code, lapack_prefix};

const BUDGET: f64 = 0.3;
const LOWER: i32 = 0;
const THIN: i8 = b'S' as i8;

#[derive(Clone, Copy, PartialEq)]
enum Routine {
    Syevd,
    SyevBatched,
    SyevjBatched,
    Gesvdp,
    Gesvd,
}

struct Cusolver<'a, T> {
    card: &'a Card,
    problem: &'a Problem<T>,
    given: MatrixRef<'a, T>,
    routine: Routine,
    /// A, U, V, the values, and each item's `info`.
    memory: [Memory; 5],
    workspace: Memory,
    host: Vec<u8>,
    /// The settings of `syevjBatched`, which live as long as the process.
    jacobi: Handle,
}

/// Calls a routine, whose arguments end with a workspace and then these; or with no workspace, asks for its sizes.
macro_rules! size_or_run {
    ($peer:ident, $sizes:expr, $name:literal($($argument:expr => $type:ty),*) $(then $($extra:expr => $extra_type:ty),*)? $(; $last:expr => $last_type:ty)?) => {{
        let (Vendor { solver, solver_handle: handle, parameters, .. }, query) = (&$peer.card.vendor, concat!($name, "_bufferSize"));
        match $sizes {
            Some([device, host]) => call!(solver, query(
                *handle => Handle, *parameters => Handle, $($argument => $type,)* device => *mut usize, host => *mut usize,
                $($last => $last_type)?
            )),
            None => call!(solver, $name(
                *handle => Handle, *parameters => Handle, $($argument => $type,)* $peer.workspace.address => u64,
                $peer.workspace.bytes => usize, $peer.host.as_mut_ptr() => *mut u8, $peer.host.len() => usize,
                $peer.memory[4].address => u64, $($($extra => $extra_type,)*)? $($last => $last_type)?
            )),
        }
    }};
}

impl<'a, T: Scalar> Cusolver<'a, T> {
    fn new(
        card: &'a Card,
        problem: &'a Problem<T>,
        given: MatrixRef<'a, T>,
        routine: Routine,
    ) -> Result<Self> {
        let (matrix, mut sizes) = (size_of_val(&*problem.a), [0; 2]);
        let vectors = if problem.task == Task::Svd { matrix } else { 0 };
        let [a, u, v, values, info] =
            [matrix, vectors, vectors, problem.n * problem.count * 8, problem.count * 4]
                .map(|bytes| card.allocate(bytes));
        let (memory, workspace) = ([a?, u?, v?, values?, info?], card.allocate(0)?);
        let mut peer = Self {
            card,
            problem,
            given,
            routine,
            memory,
            workspace,
            host: Vec::new(),
            jacobi: ptr::null_mut(),
        };
        // SAFETY: the pointers are to live values, and a query reads no matrix.
        unsafe {
            call!(card.vendor.solver, "cusolverDnCreateSyevjInfo"(&mut peer.jacobi => *mut Handle))?;
            peer.call(Some(&mut sizes))?;
        }
        Ok(Self { workspace: card.allocate(sizes[0])?, host: vec![0; sizes[1]], ..peer })
    }

    /// Runs the routine, or finds the bytes that it needs on the device and on the host. The signatures are NVIDIA's.
    unsafe fn call(&mut self, sizes: Option<&mut [usize; 2]>) -> Result<()> {
        let (n, count, vectors) =
            (self.problem.n as i64, self.problem.count as i64, i32::from(self.problem.task != Task::Values));
        let (kind, real, [a, u, v, values, info]) =
            (code(T::DTYPE), code(T::Real::DTYPE), self.memory.each_ref().map(|memory| memory.address));
        // SAFETY: the memory has these shapes, and the caller vouches for the workspaces.
        unsafe {
            match self.routine {
                Routine::Syevd => size_or_run!(self, sizes, "cusolverDnXsyevd"(
                    vectors => i32, LOWER => i32, n => i64, kind => i32, a => u64, n => i64, real => i32, values => u64, kind => i32
                )),
                Routine::SyevBatched => size_or_run!(self, sizes, "cusolverDnXsyevBatched"(
                    vectors => i32, LOWER => i32, n => i64, kind => i32, a => u64, n => i64, real => i32, values => u64, kind => i32
                ); count => i64),
                Routine::Gesvdp => size_or_run!(self, sizes, "cusolverDnXgesvdp"(
                    vectors => i32, 1 => i32, n => i64, n => i64, kind => i32, a => u64, n => i64, real => i32, values => u64,
                    kind => i32, u => u64, n => i64, kind => i32, v => u64, n => i64, kind => i32
                ) then &mut 0.0 => *mut f64),
                Routine::Gesvd => size_or_run!(self, sizes, "cusolverDnXgesvd"(
                    THIN => i8, THIN => i8, n => i64, n => i64, kind => i32, a => u64, n => i64, real => i32, values => u64,
                    kind => i32, u => u64, n => i64, kind => i32, v => u64, n => i64, kind => i32
                )),
                Routine::SyevjBatched => {
                    let (Vendor { solver, solver_handle: handle, .. }, n, count) =
                        (&self.card.vendor, n as i32, count as i32);
                    let name = format!(
                        "cusolverDn{}{}evjBatched",
                        lapack_prefix(T::DTYPE),
                        if T::DTYPE.is_complex() { "he" } else { "sy" }
                    );
                    let (name, query, mut entries) = (
                        &*name,
                        &*format!("{name}_bufferSize"),
                        (self.workspace.bytes / size_of::<T>()) as i32,
                    );
                    let Some([device, _]) = sizes else {
                        return call!(solver, name(
                            *handle => Handle, vectors => i32, LOWER => i32, n => i32, a => u64, n => i32, values => u64,
                            self.workspace.address => u64, entries => i32, info => u64, self.jacobi => Handle, count => i32,
                        ));
                    };
                    call!(solver, query(
                        *handle => Handle, vectors => i32, LOWER => i32, n => i32, a => u64, n => i32, values => u64,
                        &mut entries => *mut i32, self.jacobi => Handle, count => i32,
                    ))
                    .map(|()| *device = entries as usize * size_of::<T>())
                }
            }
        }
    }
}

impl<T: Scalar> Side<T> for Cusolver<'_, T> {
    fn run(&mut self) -> Result<f64> {
        self.memory[0].matrix(&Device::cuda(0)?, self.problem.n)?.copy_from(self.given)?;
        // SAFETY: the workspaces have the sizes that were asked for.
        let seconds = self.card.seconds(|| unsafe { self.call(None) })?;
        let failure =
            self.card.read::<i32>(&self.memory[4], self.problem.count)?.into_iter().find(|&info| info != 0);
        failure.map_or(Ok(seconds), |info| Err(format!("cuSOLVER's info is {info}").into()))
    }

    fn answer(&mut self) -> Result<Answer<T>> {
        let (Problem { task, n, count, .. }, device, [a, u, v, values, _]) =
            (self.problem, Device::cuda(0)?, &mut self.memory);
        let values = self.card.read::<T::Real>(values, n * count)?.into_iter().map(Into::into).collect();
        let read = |memory: &mut Memory, adjoint: bool| -> Result<Vec<T>> {
            let matrix = memory.matrix::<T>(&device, *n)?;
            Ok(if adjoint {
                matrix.view().transposed().to_vec()?.into_iter().map(T::conjugate).collect()
            } else {
                matrix.view().to_vec()?
            })
        };
        Ok(match task {
            Task::Values => Answer { values, u: Vec::new(), v: Vec::new() },
            Task::Svd => Answer { values, u: read(u, false)?, v: read(v, self.routine == Routine::Gesvd)? },
            _ => Answer { values, u: read(a, false)?, v: Vec::new() },
        })
    }
}

pub fn measure<T: Scalar>(card: &Card, problem: &Problem<T>) -> Result<Vec<Match>> {
    let device = Device::cuda(0)?;
    let a = device.upload(MatrixRef::from_slice(
        &problem.a,
        problem.n,
        problem.n * problem.count,
        Order::ColumnMajor,
    )?)?;
    let peers: &[_] = match problem.task {
        Task::Svd => &[("gesvdp", Routine::Gesvdp), ("gesvd", Routine::Gesvd)],
        // Beyond that order, Jacobi's is many times slower.
        Task::Batch if problem.n <= 64 => {
            &[("syevjBatched", Routine::SyevjBatched), ("syevBatched", Routine::SyevBatched)]
        }
        Task::Batch => &[("syevBatched", Routine::SyevBatched)],
        _ => &[("syevd", Routine::Syevd)],
    };
    let against = |&(name, routine)| {
        let mut peer = Cusolver::new(card, problem, a.view(), routine)?;
        problem.contest(name, BUDGET, &mut Ours::new(device.clone(), problem.task, a.view()), &mut peer)
    };
    let matches = peers.iter().map(against).collect();
    device.release_memory()?;
    matches
}
