//! Loading a peer's shared library, and calling into it.

use std::ffi::c_void;
use std::path::Path;
use std::{env, ptr};

use ferrolve::Dtype;
use libloading::Library;

use crate::Result;

pub type Handle = *mut c_void;

/// Calls a function by name, with the given argument types, and fails unless its status is 0.
macro_rules! call {
    ($library:expr, $name:tt($($argument:expr => $type:ty),* $(,)?)) => {
        match $library.get::<unsafe extern "C" fn($($type),*) -> i32>($name)?($($argument),*) {
            0 => Ok::<(), Box<dyn std::error::Error>>(()),
            status => Err(format!("{} returned status {status}", $name).into()),
        }
    };
}
pub(crate) use call;

/// CUDA's number for a type.
pub fn code(dtype: Dtype) -> i32 {
    4 * i32::from(dtype.is_complex()) + i32::from(!dtype.is_single())
}

/// A library of the CUDA toolkit.
pub fn load(name: &str) -> Result<Library> {
    let toolkit =
        Path::new(&env::var_os("CUDA_HOME").unwrap_or("/usr/local/cuda".into())).join("lib64").join(name);
    // SAFETY: these are NVIDIA's libraries.
    let library = unsafe { Library::new(name).or_else(|_| Library::new(toolkit)) };
    library.map_err(|_| format!("{name} was not found; install the CUDA 13 toolkit, or set CUDA_HOME").into())
}

/// LAPACK's letter for a type.
pub fn lapack_prefix(dtype: Dtype) -> &'static str {
    [["D", "S"], ["Z", "C"]][usize::from(dtype.is_complex())][usize::from(dtype.is_single())]
}

/// cuSOLVER and cuBLAS, on the default stream. The handles live as long as the process.
pub struct Vendor {
    pub solver: Library,
    pub blas: Library,
    pub solver_handle: Handle,
    pub parameters: Handle,
    pub blas_handle: Handle,
}

impl Vendor {
    pub fn open() -> Result<Self> {
        let (blas, solver) = (load("libcublas.so.13")?, load("libcusolver.so.12")?);
        let [mut solver_handle, mut parameters, mut blas_handle] = [ptr::null_mut(); 3];
        // SAFETY: the signatures are those of NVIDIA's headers.
        unsafe {
            call!(solver, "cusolverDnCreate"(&mut solver_handle => *mut Handle))?;
            call!(solver, "cusolverDnCreateParams"(&mut parameters => *mut Handle))?;
            call!(blas, "cublasCreate_v2"(&mut blas_handle => *mut Handle))?;
        }
        Ok(Self { solver, blas, solver_handle, parameters, blas_handle })
    }
}

/// For a scalar that is passed by address. NVIDIA's complex types are aligned to their size, and ours to half of it.
#[repr(C, align(16))]
pub struct Aligned<V>(pub V);
