//! cuSOLVER's way with each task, with the signatures of NVIDIA's headers.

use std::ptr;

use ferrolve::{Dtype, Scalar};

use super::problem::{Run, Task};
use crate::Result;
use crate::card::{Card, Memory};
use crate::library::{Handle, Vendor, call, code, lapack_prefix};

const LOWER: i32 = 0;
const UPPER: i32 = 1;
const LEFT: i32 = 0;
const PLAIN: i32 = 0;
const NOT_UNIT: i32 = 0;

/// What `IRSXgesv` factors in, by its own numbers.
#[derive(Clone, Copy)]
pub enum Lowest {
    Fp16 = 1205,
    Tf32 = 1207,
}

/// All that one task needs but its operands. Handles of `IRSXgesv` live as long as the process.
pub struct Cusolver<'c> {
    card: &'c Card,
    dtype: Dtype,
    shape: (usize, usize),
    task: Task,
    refinement: Option<[Handle; 2]>,
    workspace: Memory,
    host: Vec<u8>,
    /// The pivots, or τ, or the solution of `IRSXgesv`.
    vector: Memory,
    info: Memory,
}

impl<'c> Cusolver<'c> {
    /// `a` and `b` are the operands that every run will get.
    pub fn new(
        card: &'c Card,
        dtype: Dtype,
        shape @ (rows, cols): (usize, usize),
        task: Task,
        lowest: Option<Lowest>,
        [a, b]: &[Memory; 2],
    ) -> Result<Self> {
        const F64: i32 = 1203;
        /// Alone, it stops thousands of times short of a direct solve's accuracy.
        const RESTARTED_GMRES: i32 = 1103;
        if dtype.is_complex() && task == Task::Ldl || lowest.is_some() && dtype != Dtype::F64 {
            return Err("cuSOLVER has no Hermitian LDL, and IRSXgesv is timed only in f64".into());
        }
        let Vendor { solver, solver_handle: handle, parameters, .. } = &card.vendor;
        let (m, n, kind, a, vector) =
            (rows as i64, cols as i64, code(dtype), a.address, card.allocate(16 * cols)?);
        let (mut device, mut host, mut entries, mut refinement) = (0, 0, 0, None);
        // SAFETY: the queries read no matrix, and the other pointers are to live locals.
        unsafe {
            match (task, lowest) {
                (_, Some(lowest)) => {
                    let [settings, infos] = refinement.insert([ptr::null_mut(); 2]);
                    call!(solver, "cusolverDnIRSParamsCreate"(settings => *mut Handle))?;
                    call!(solver, "cusolverDnIRSInfosCreate"(infos => *mut Handle))?;
                    call!(solver, "cusolverDnIRSParamsSetSolverPrecisions"(*settings => Handle, F64 => i32, lowest as i32 => i32))?;
                    call!(solver, "cusolverDnIRSParamsSetRefinementSolver"(*settings => Handle, RESTARTED_GMRES => i32))?;
                    call!(solver, "cusolverDnIRSXgesv_bufferSize"(
                        *handle => Handle, *settings => Handle, n as i32 => i32, 1 => i32, &mut device => *mut usize,
                    ))?;
                }
                (Task::Lu | Task::System | Task::Refined, _) => call!(solver, "cusolverDnXgetrf_bufferSize"(
                    *handle => Handle, *parameters => Handle, m => i64, n => i64, kind => i32, a => u64, m => i64,
                    kind => i32, &mut device => *mut usize, &mut host => *mut usize,
                ))?,
                (Task::Ldl, _) => {
                    let name = &*format!("cusolverDn{}sytrf_bufferSize", lapack_prefix(dtype));
                    call!(solver, name(*handle => Handle, n as i32 => i32, a => u64, n as i32 => i32, &mut entries => *mut i32))?;
                    call!(solver, "cusolverDnXsytrs_bufferSize"(
                        *handle => Handle, LOWER => i32, n => i64, 1 => i64, kind => i32, a => u64, n => i64,
                        vector.address => u64, kind => i32, b.address => u64, n => i64, &mut device => *mut usize,
                        &mut host => *mut usize,
                    ))?;
                }
                _ => {
                    call!(solver, "cusolverDnXgeqrf_bufferSize"(
                        *handle => Handle, *parameters => Handle, m => i64, n => i64, kind => i32, a => u64, m => i64,
                        kind => i32, vector.address => u64, kind => i32, &mut device => *mut usize, &mut host => *mut usize,
                    ))?;
                    let (name, adjoint) = reflecting(dtype);
                    let name = &*format!("{name}_bufferSize");
                    call!(solver, name(
                        *handle => Handle, LEFT => i32, adjoint => i32, m as i32 => i32, 1 => i32, n as i32 => i32, a => u64,
                        m as i32 => i32, vector.address => u64, b.address => u64, m as i32 => i32, &mut entries => *mut i32,
                    ))?;
                }
            }
        }
        let (workspace, info) =
            (card.allocate(device.max(entries as usize * dtype.bytes()))?, card.allocate(4)?);
        Ok(Self { card, dtype, shape, task, refinement, workspace, host: vec![0; host], vector, info })
    }

    /// Overwrites the operands.
    pub fn run<T: Scalar>(&mut self, [a, b]: &[Memory; 2]) -> Result<Run<T>> {
        let (card, n) = (self.card, self.shape.1);
        // SAFETY: the operands are those that the workspaces were sized for.
        let factoring = card.seconds(|| unsafe { self.factor(a.address, b.address) })?;
        let info = card.read::<i32>(&self.info, 1)?[0];
        if info != 0 {
            return Err(format!("cuSOLVER's info is {info}").into());
        }
        if self.refinement.is_some() {
            return Ok((factoring, card.read(&self.vector, n)?));
        }
        if self.task == Task::Ldl {
            let pivots: Vec<i64> = card.read::<i32>(&self.vector, n)?.into_iter().map(i64::from).collect();
            card.write(&self.vector, &pivots)?;
        }
        // SAFETY: as above.
        let solving = card.seconds(|| unsafe { self.solve(a.address, b.address) })?;
        Ok((factoring + if self.task.solves() { solving } else { 0.0 }, card.read(b, n)?))
    }

    /// `IRSXgesv` solves too.
    unsafe fn factor(&mut self, a: u64, b: u64) -> Result<()> {
        let Self { card, dtype, workspace, host, vector, info, .. } = self;
        let Vendor { solver, solver_handle: handle, parameters, .. } = &card.vendor;
        let (m, n, kind, mut steps) = (self.shape.0 as i64, self.shape.1 as i64, code(*dtype), 0);
        // SAFETY: the caller vouches for the operands.
        unsafe {
            match (self.task, self.refinement) {
                (_, Some([settings, infos])) => call!(solver, "cusolverDnIRSXgesv"(
                    *handle => Handle, settings => Handle, infos => Handle, n as i32 => i32, 1 => i32, a => u64,
                    n as i32 => i32, b => u64, n as i32 => i32, vector.address => u64, n as i32 => i32,
                    workspace.address => u64, workspace.bytes => usize, &mut steps => *mut i32, info.address => u64,
                )),
                (Task::Lu | Task::System | Task::Refined, _) => call!(solver, "cusolverDnXgetrf"(
                    *handle => Handle, *parameters => Handle, m => i64, n => i64, kind => i32, a => u64, m => i64,
                    vector.address => u64, kind => i32, workspace.address => u64, workspace.bytes => usize,
                    host.as_mut_ptr() => *mut u8, host.len() => usize, info.address => u64,
                )),
                (Task::Ldl, _) => {
                    let name = &*format!("cusolverDn{}sytrf", lapack_prefix(*dtype));
                    call!(solver, name(
                        *handle => Handle, LOWER => i32, n as i32 => i32, a => u64, n as i32 => i32, vector.address => u64,
                        workspace.address => u64, (workspace.bytes / dtype.bytes()) as i32 => i32, info.address => u64,
                    ))
                }
                _ => call!(solver, "cusolverDnXgeqrf"(
                    *handle => Handle, *parameters => Handle, m => i64, n => i64, kind => i32, a => u64, m => i64,
                    kind => i32, vector.address => u64, kind => i32, workspace.address => u64, workspace.bytes => usize,
                    host.as_mut_ptr() => *mut u8, host.len() => usize, info.address => u64,
                )),
            }
        }
    }

    unsafe fn solve(&mut self, a: u64, b: u64) -> Result<()> {
        let Self { card, dtype, workspace, host, vector, info, .. } = self;
        let Vendor { solver, solver_handle: handle, parameters, blas, blas_handle } = &card.vendor;
        let (m, n, kind) = (self.shape.0 as i32, self.shape.1 as i64, code(*dtype));
        // SAFETY: the caller vouches for the operands.
        unsafe {
            match self.task {
                Task::Lu | Task::System | Task::Refined => call!(solver, "cusolverDnXgetrs"(
                    *handle => Handle, *parameters => Handle, PLAIN => i32, n => i64, 1 => i64, kind => i32, a => u64,
                    n => i64, vector.address => u64, kind => i32, b => u64, n => i64, info.address => u64,
                )),
                Task::Ldl => call!(solver, "cusolverDnXsytrs"(
                    *handle => Handle, LOWER => i32, n => i64, 1 => i64, kind => i32, a => u64, n => i64,
                    vector.address => u64, kind => i32, b => u64, n => i64, workspace.address => u64,
                    workspace.bytes => usize, host.as_mut_ptr() => *mut u8, host.len() => usize, info.address => u64,
                )),
                _ => {
                    let ((name, adjoint), trsv) =
                        (reflecting(*dtype), &*format!("cublas{}trsv_v2", lapack_prefix(*dtype)));
                    let (name, entries) =
                        (&*name, (workspace.bytes / dtype.bytes()).min(i32::MAX as usize) as i32);
                    call!(solver, name(
                        *handle => Handle, LEFT => i32, adjoint => i32, m => i32, 1 => i32, n as i32 => i32, a => u64, m => i32,
                        vector.address => u64, b => u64, m => i32, workspace.address => u64, entries => i32, info.address => u64,
                    ))?;
                    call!(blas, trsv(
                        *blas_handle => Handle, UPPER => i32, PLAIN => i32, NOT_UNIT => i32, n as i32 => i32, a => u64,
                        m => i32, b => u64, 1 => i32,
                    ))
                }
            }
        }
    }
}

/// The routine that applies Q, and its number for the adjoint.
fn reflecting(dtype: Dtype) -> (String, i32) {
    let (name, adjoint) = if dtype.is_complex() { ("unmqr", 2) } else { ("ormqr", 1) };
    (format!("cusolverDn{}{name}", lapack_prefix(dtype)), adjoint)
}
