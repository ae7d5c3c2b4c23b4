//! cuDSS 0.7 on one positive definite system, with the signatures of NVIDIA's header.

use std::ffi::CString;
use std::path::PathBuf;
use std::{env, ptr};

use ferrolve::Dtype;
use libloading::Library;

use crate::Result;
use crate::card::Memory;
use crate::library::{Handle, call, code};

pub const ANALYZE: i32 = 3;
pub const FACTOR: i32 = 4;
pub const SOLVE: i32 = 1008;

/// Its handles live as long as the process, but for the one that holds the factor.
pub struct Cudss {
    library: Library,
    handle: Handle,
    config: Handle,
    data: Handle,
    /// A, x and b.
    matrices: [Handle; 3],
}

impl Cudss {
    /// For the lower triangle of A. The memory must outlive it.
    pub fn new(n: usize, [offsets, indices, values]: &[Memory; 3], vectors: [&Memory; 2]) -> Result<Self> {
        const INDEX_32: i32 = 10;
        const POSITIVE_DEFINITE: i32 = 3;
        const LOWER: i32 = 1;
        let folder = PathBuf::from(
            env::var_os("FERROLVE_CUDSS")
                .ok_or("set FERROLVE_CUDSS to the folder of cuDSS 0.7's libraries")?,
        );
        let threads =
            CString::new(folder.join("libcudss_mtlayer_gomp.so.0").into_os_string().into_encoded_bytes())?;
        let ([mut handle, mut config, mut data], mut matrices) = ([ptr::null_mut(); 3], [ptr::null_mut(); 3]);
        let (n, nnz, kind) = (n as i64, values.bytes as i64 / 8, code(Dtype::F64));
        // SAFETY: it is NVIDIA's library, and the other pointers are to live locals.
        let library = unsafe {
            let library = Library::new(folder.join("libcudss.so.0"))?;
            call!(library, "cudssCreate"(&mut handle => *mut Handle))?;
            call!(library, "cudssSetThreadingLayer"(handle => Handle, threads.as_ptr() => *const std::ffi::c_char))?;
            call!(library, "cudssConfigCreate"(&mut config => *mut Handle))?;
            call!(library, "cudssDataCreate"(handle => Handle, &mut data => *mut Handle))?;
            call!(library, "cudssMatrixCreateCsr"(
                &mut matrices[0] => *mut Handle, n => i64, n => i64, nnz => i64, offsets.address => u64, 0 => u64,
                indices.address => u64, values.address => u64, INDEX_32 => i32, kind => i32, POSITIVE_DEFINITE => i32, LOWER => i32, 0 => i32,
            ))?;
            for (matrix, vector) in matrices[1..].iter_mut().zip(vectors) {
                call!(library, "cudssMatrixCreateDn"(matrix => *mut Handle, n => i64, 1 => i64, n => i64, vector.address => u64, kind => i32, 0 => i32))?;
            }
            library
        };
        Ok(Self { library, handle, config, data, matrices })
    }

    /// Forgets the analysis and the factor.
    pub fn reset(&mut self) -> Result<()> {
        // SAFETY: the old handle is replaced.
        unsafe {
            call!(self.library, "cudssDataDestroy"(self.handle => Handle, self.data => Handle))?;
            call!(self.library, "cudssDataCreate"(self.handle => Handle, &mut self.data => *mut Handle))
        }
    }

    pub fn run(&self, phase: i32) -> Result<()> {
        let [a, x, b] = self.matrices;
        // SAFETY: all handles are live.
        unsafe {
            call!(self.library, "cudssExecute"(
                self.handle => Handle, phase => i32, self.config => Handle, self.data => Handle, a => Handle, x => Handle, b => Handle,
            ))
        }
    }
}
