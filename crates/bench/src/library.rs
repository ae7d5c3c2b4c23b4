//! Loading a peer's shared library, and calling into it.

use std::env;
use std::ffi::c_void;
use std::path::Path;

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
