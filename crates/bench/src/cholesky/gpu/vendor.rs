//! The few calls into cuSOLVER and cuBLAS that this benchmark makes, with the signatures of NVIDIA's headers.

use std::ffi::c_void;

use ferrolve::Dtype;

use crate::Result;
use crate::library::{Handle, Vendor, call, code, lapack_prefix};

const LOWER: i32 = 0;

impl Vendor {
    /// The bytes of device and of host workspace that `potrf` wants.
    pub fn potrf_workspace(&self, dtype: Dtype, n: usize, a: u64) -> Result<(usize, usize)> {
        let (mut device, mut host, n, code) = (0, 0, n as i64, code(dtype));
        // SAFETY: the query reads no matrix.
        unsafe {
            call!(self.solver, "cusolverDnXpotrf_bufferSize"(
                self.solver_handle => Handle, self.parameters => Handle, LOWER => i32, n => i64, code => i32, a => u64,
                n => i64, code => i32, &mut device => *mut usize, &mut host => *mut usize,
            ))?;
        }
        Ok((device, host))
    }

    /// # Safety
    /// `a` holds n x n values, `info` an integer, and the workspaces what `potrf_workspace` asked for.
    pub unsafe fn potrf(
        &self,
        dtype: Dtype,
        n: usize,
        a: u64,
        device: (u64, usize),
        host: &mut [u8],
        info: u64,
    ) -> Result<()> {
        let (n, code) = (n as i64, code(dtype));
        // SAFETY: the caller vouches for the memory.
        unsafe {
            call!(self.solver, "cusolverDnXpotrf"(
                self.solver_handle => Handle, self.parameters => Handle, LOWER => i32, n => i64, code => i32, a => u64,
                n => i64, code => i32, device.0 => u64, device.1 => usize, host.as_mut_ptr() => *mut u8,
                host.len() => usize, info => u64,
            ))
        }
    }

    /// # Safety
    /// `l` holds n x n values, `b` n x `rhs`, and `info` an integer.
    pub unsafe fn potrs(
        &self,
        dtype: Dtype,
        (n, rhs): (usize, usize),
        l: u64,
        b: u64,
        info: u64,
    ) -> Result<()> {
        let (n, code) = (n as i64, code(dtype));
        // SAFETY: the caller vouches for the memory.
        unsafe {
            call!(self.solver, "cusolverDnXpotrs"(
                self.solver_handle => Handle, self.parameters => Handle, LOWER => i32, n => i64, rhs as i64 => i64,
                code => i32, l => u64, n => i64, code => i32, b => u64, n => i64, info => u64,
            ))
        }
    }

    /// The entries of workspace that `potri` wants.
    pub fn potri_workspace(&self, dtype: Dtype, n: usize, a: u64) -> Result<i32> {
        let (name, mut entries) = (&*format!("cusolverDn{}potri_bufferSize", lapack_prefix(dtype)), 0);
        // SAFETY: the query reads no matrix.
        unsafe {
            call!(self.solver, name(
                self.solver_handle => Handle, LOWER => i32, n as i32 => i32, a => u64, n as i32 => i32,
                &mut entries => *mut i32,
            ))?;
        }
        Ok(entries)
    }

    /// # Safety
    /// `l` holds n x n values, `info` an integer, and the workspace what `potri_workspace` asked for.
    pub unsafe fn potri(
        &self,
        dtype: Dtype,
        n: usize,
        l: u64,
        workspace: (u64, i32),
        info: u64,
    ) -> Result<()> {
        let name = &*format!("cusolverDn{}potri", lapack_prefix(dtype));
        // SAFETY: the caller vouches for the memory.
        unsafe {
            call!(self.solver, name(
                self.solver_handle => Handle, LOWER => i32, n as i32 => i32, l => u64, n as i32 => i32,
                workspace.0 => u64, workspace.1 => i32, info => u64,
            ))
        }
    }

    /// # Safety
    /// `pointers` holds `count` addresses of n x n values, and `info` as many integers.
    pub unsafe fn potrf_batched(
        &self,
        dtype: Dtype,
        (n, count): (usize, usize),
        pointers: u64,
        info: u64,
    ) -> Result<()> {
        let name = &*format!("cusolverDn{}potrfBatched", lapack_prefix(dtype));
        // SAFETY: the caller vouches for the memory.
        unsafe {
            call!(self.solver, name(
                self.solver_handle => Handle, LOWER => i32, n as i32 => i32, pointers => u64, n as i32 => i32,
                info => u64, count as i32 => i32,
            ))
        }
    }

    /// A = G Gᴴ.
    ///
    /// # Safety
    /// Both hold n x n values.
    pub unsafe fn gram(&self, dtype: Dtype, n: usize, g: u64, a: u64) -> Result<()> {
        const PLAIN: i32 = 0;
        const ADJOINT: i32 = 2;
        const ANY_ALGORITHM: i32 = -1;
        let (single, double, zero) = ([1f32, 0.0], [1f64, 0.0], [0f64; 2]);
        let (one, arithmetic) =
            if dtype.is_single() { (single.as_ptr().cast(), 68) } else { (double.as_ptr().cast(), 70) };
        let (n, code) = (n as i32, code(dtype));
        // SAFETY: the caller vouches for the memory, and the scalars are wide enough for any type.
        unsafe {
            call!(self.blas, "cublasGemmEx"(
                self.blas_handle => Handle, PLAIN => i32, ADJOINT => i32, n => i32, n => i32, n => i32,
                one => *const c_void, g => u64, code => i32, n => i32, g => u64, code => i32, n => i32,
                zero.as_ptr() => *const f64, a => u64, code => i32, n => i32, arithmetic => i32, ANY_ALGORITHM => i32,
            ))
        }
    }
}
