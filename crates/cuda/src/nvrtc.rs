//! NVRTC: finding it, and compiling a kernel to a cubin. It runs without a GPU.
//!
//! The library is bound here rather than through cudarc, which takes the first NVRTC on the loader's
//! path whatever its release, and cannot be pointed at another.

use std::ffi::{CString, c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{env, fs, ptr};

use ferrolve_core::{Error, ErrorKind, Result};
use libloading::Library;

use crate::catalog::{Kernel, Target};
use crate::driver::{CUDA_MAJOR, unavailable};
use crate::sources::{SOURCES, source};

type Program = *mut c_void;
type Strings = *const *const c_char;
type Size = unsafe extern "C" fn(Program, *mut usize) -> c_int;
type Contents = unsafe extern "C" fn(Program, *mut u8) -> c_int;

/// The loaded compiler.
pub struct Nvrtc {
    /// Its CUDA release.
    pub version: (i32, i32),
    /// Where it was found: a path, or a bare name for the system loader's own search.
    pub path: PathBuf,
    create:
        unsafe extern "C" fn(*mut Program, *const c_char, *const c_char, c_int, Strings, Strings) -> c_int,
    compile: unsafe extern "C" fn(Program, c_int, Strings) -> c_int,
    destroy: unsafe extern "C" fn(*mut Program) -> c_int,
    log: (Size, Contents),
    cubin: (Size, Contents),
    _libraries: (Library, Option<Library>),
}

/// What the compiler made of a kernel.
pub struct Compiled {
    /// The machine code.
    pub cubin: Vec<u8>,
    /// Warnings, and the assembler's account of registers, spills and static shared memory.
    pub log: String,
}

fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// The folders to try, in order. The empty one stands for the system loader's own search.
fn folders() -> Vec<PathBuf> {
    if let Some(chosen) = env::var_os("FERROLVE_NVRTC") {
        return vec![chosen.into()];
    }
    let roots = |names: [&'static str; 2]| names.into_iter().filter_map(env::var_os).map(PathBuf::from);
    let toolkits =
        roots(["CUDA_HOME", "CUDA_PATH"]).chain(["/usr/local/cuda".into()]).map(|root| root.join("lib64"));
    let environments = roots(["VIRTUAL_ENV", "CONDA_PREFIX"]).map(|root| root.join("lib")).flat_map(|lib| {
        children(&lib)
            .map(|python| python.join(format!("site-packages/nvidia/cu{CUDA_MAJOR}/lib")))
            .chain([lib])
    });
    [PathBuf::new()].into_iter().chain(toolkits).chain(environments).collect()
}

impl Nvrtc {
    /// Loads the compiler on first use.
    pub fn get() -> Result<&'static Self> {
        static NVRTC: OnceLock<Option<Nvrtc>> = OnceLock::new();
        let found = NVRTC.get_or_init(|| folders().iter().find_map(|folder| Self::load(folder).ok()));
        found.as_ref().ok_or_else(|| {
            let place = env::var("FERROLVE_NVRTC").map_or(String::new(), |folder| format!(" in FERROLVE_NVRTC ({folder})"));
            unavailable(format!(
                "NVRTC (libnvrtc.so.{CUDA_MAJOR}), which compiles the GPU kernels, was not found{place}; install the CUDA \
                 {CUDA_MAJOR} toolkit, or run `pip install nvidia-cuda-nvrtc` in the active Python environment, or set \
                 FERROLVE_NVRTC to the folder that holds it"
            ))
        })
    }

    fn load(folder: &Path) -> Result<Self, libloading::Error> {
        // NVRTC asks the loader for its builtins by name, which finds them off its path only if they
        // are loaded already.
        let builtins = format!("libnvrtc-builtins.so.{CUDA_MAJOR}");
        let builtins = children(folder)
            .find(|path| path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(&builtins)));
        let path = folder.join(format!("libnvrtc.so.{CUDA_MAJOR}"));
        // SAFETY: these are NVIDIA's libraries, the signatures are those of nvrtc.h, and the function
        // pointers live in the same struct as the library that they point into.
        unsafe {
            let builtins = builtins.map(|path| Library::new(path)).transpose()?;
            let library = Library::new(&path)?;
            let mut version = (0, 0);
            library.get::<unsafe extern "C" fn(*mut c_int, *mut c_int) -> c_int>("nvrtcVersion")?(
                &mut version.0,
                &mut version.1,
            );
            Ok(Self {
                version,
                path,
                create: *library.get("nvrtcCreateProgram")?,
                compile: *library.get("nvrtcCompileProgram")?,
                destroy: *library.get("nvrtcDestroyProgram")?,
                log: (*library.get("nvrtcGetProgramLogSize")?, *library.get("nvrtcGetProgramLog")?),
                cubin: (*library.get("nvrtcGetCUBINSize")?, *library.get("nvrtcGetCUBIN")?),
                _libraries: (library, builtins),
            })
        }
    }

    /// Compiles one kernel, with the given codelets if it takes any.
    pub fn compile(&self, kernel: Kernel, codelets: &str, target: Target) -> Result<Compiled> {
        let text = |text: &str| CString::new(text).expect("kernel sources and options hold no NUL");
        let pointers = |texts: &[CString]| texts.iter().map(|text| text.as_ptr()).collect::<Vec<_>>();
        let (names, headers): (Vec<_>, Vec<_>) =
            SOURCES.iter().map(|(name, code)| (text(name), text(code))).unzip();
        let options: Vec<_> = kernel.options(target, codelets).iter().map(|option| text(option)).collect();
        let (name, code) = (text(kernel.name()), text(source(kernel.file())));

        let mut program = ptr::null_mut();
        // SAFETY: every string outlives the calls, the counts are the arrays' lengths, each buffer has
        // the size that NVRTC asked for, and a program that could not be created is null, which NVRTC refuses.
        let (status, log, cubin) = unsafe {
            let (count, headers, names) = (SOURCES.len() as c_int, pointers(&headers), pointers(&names));
            (self.create)(
                &mut program,
                code.as_ptr(),
                name.as_ptr(),
                count,
                headers.as_ptr(),
                names.as_ptr(),
            );
            let status = (self.compile)(program, options.len() as c_int, pointers(&options).as_ptr());
            let [log, cubin] = [self.log, self.cubin].map(|(size, contents)| {
                let mut len = 0;
                size(program, &mut len);
                let mut bytes = vec![0; len];
                if len > 0 {
                    contents(program, bytes.as_mut_ptr());
                }
                bytes
            });
            (self.destroy)(&mut program);
            (status, String::from_utf8_lossy(&log).trim_end_matches('\0').to_owned(), cubin)
        };
        if status != 0 {
            let message = format!("NVRTC could not compile {kernel:?} for {target} (status {status}): {log}");
            return Err(Error::new(ErrorKind::DeviceFailure, message));
        }
        Ok(Compiled { cubin, log })
    }
}
