//! A GPU: its context, shared by the whole process, and a stream to work on.

use std::cell::Cell;
use std::collections::HashMap;
use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr;
use std::sync::{Mutex, MutexGuard, PoisonError};

use cudarc::driver::{result, sys};
use ferrolve_core::Result;

use crate::catalog::{Kernel, Target};
use crate::driver::{Checked, Properties, driver_version, gpus, unavailable};
use crate::function::Function;
use crate::nvrtc::Nvrtc;
use crate::pinned::Staging;
use crate::pool::create_pool;
use crate::profile::Profile;

/// Marks views of GPU memory.
#[derive(Debug)]
pub enum OnGpu {}

/// What every user of one GPU shares. It lives as long as the process.
pub(crate) struct Shared {
    properties: Properties,
    /// The primary context, which is the one that the CUDA runtime, and so PyTorch, uses.
    context: sys::CUcontext,
    /// `cudaDeviceReset` changes it, and destroys all that is kept here.
    context_id: u64,
    pub pool: sys::CUmemoryPool,
    pub functions: Mutex<HashMap<(Kernel, Target, String), Function>>,
    pub staging: Mutex<Vec<Staging>>,
    /// Side streams that are not in use. A new one delays its first kernel by a tenth of a millisecond.
    pub idle_streams: Mutex<Vec<usize>>,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Sync for Shared {}

/// A GPU and a stream on it. All work is ordered on that stream.
#[derive(Clone, Copy)]
pub struct Gpu {
    pub(crate) shared: &'static Shared,
    /// The handle, which is the same while a graph is recorded.
    pub(crate) stream: usize,
    /// What kernels are compiled for.
    pub target: Target,
    /// Block sizes and crossovers.
    pub profile: Profile,
}

thread_local! {
    /// While this thread records: the stream whose work it records, and the one which takes that work.
    pub(crate) static DIVERSION: Cell<Option<[Gpu; 2]>> = const { Cell::new(None) };
}

/// None of our locks guards an invariant that a panic could break.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn id_of(context: sys::CUcontext) -> Result<u64> {
    let mut id = 0;
    // SAFETY: the context is retained for the life of the process, and the pointer is to a live local.
    unsafe { sys::cuCtxGetId(context, &mut id) }.doing("opening the GPU").map(|()| id)
}

impl Shared {
    fn open(ordinal: usize) -> Result<Self> {
        let gpus = gpus()?;
        let absent =
            || unavailable(format!("there is no cuda:{ordinal}; the driver lists {} GPU(s)", gpus.len()));
        let properties = gpus.get(ordinal).ok_or_else(absent)?.clone();
        let Properties { name, capability: (major, minor), .. } = &properties;
        if *major < 8 {
            return Err(unavailable(format!(
                "{name} has compute capability {major}.{minor}; 8.0 (Ampere) or newer is needed"
            )));
        }
        Nvrtc::get()?;
        // SAFETY: the handle came from the driver.
        let context = unsafe { result::primary_ctx::retain(properties.handle) }.doing("opening the GPU")?;
        let _current = Current::push(context)?;
        let pool = create_pool(&properties)?;
        let (functions, staging, idle_streams) = Default::default();
        Ok(Self { properties, context, context_id: id_of(context)?, pool, functions, staging, idle_streams })
    }
}

impl Gpu {
    /// The GPU with this number, on its legacy default stream.
    pub fn open(ordinal: usize) -> Result<Self> {
        static OPEN: Mutex<Vec<&'static Shared>> = Mutex::new(Vec::new());
        let mut open = lock(&OPEN);
        open.retain(|shared| {
            shared.properties.ordinal != ordinal
                || id_of(shared.context).is_ok_and(|id| id == shared.context_id)
        });
        let shared = match open.iter().find(|shared| shared.properties.ordinal == ordinal) {
            Some(shared) => *shared,
            None => *open.push_mut(Box::leak(Box::new(Shared::open(ordinal)?))),
        };
        let target = Target { capability: shared.properties.capability, portable: false };
        Ok(Self { shared, stream: 0, target, profile: Profile::default() })
    }

    /// The GPU that this thread's calls to the CUDA runtime go to.
    pub fn current() -> Result<Self> {
        driver_version()?;
        let Some(context) = result::ctx::get_current().doing("finding the current GPU")? else {
            return Self::open(0);
        };
        let mut ordinal = 0;
        // SAFETY: the pointer is to a live local.
        unsafe { sys::cuCtxGetDevice(&mut ordinal) }.doing("finding the current GPU")?;
        let gpu = Self::open(ordinal as usize)?;
        (gpu.shared.context == context)
            .then_some(gpu)
            .ok_or_else(|| unavailable("this thread's CUDA context is not the GPU's primary one"))
    }

    /// The same GPU, on another stream.
    ///
    /// # Safety
    /// `stream` must be a `CUstream` of this GPU's primary context, and outlive all that is made on it.
    pub unsafe fn on_stream(self, stream: *mut c_void) -> Self {
        Self { stream: stream.expose_provenance(), ..self }
    }

    /// What the GPU is.
    pub fn properties(&self) -> &'static Properties {
        &self.shared.properties
    }

    /// Whether both are the same stream of the same GPU, so that work on one follows work on the other.
    pub fn shares_stream_with(&self, other: &Self) -> bool {
        ptr::eq(self.shared, other.shared) && self.stream == other.stream
    }

    /// Waits for all work on the stream.
    pub fn synchronize(&self) -> Result<()> {
        let _current = self.enter()?;
        // SAFETY: the stream is alive.
        unsafe { sys::cuStreamSynchronize(self.stream()) }.doing("waiting for the GPU")
    }

    /// Whether a graph is capturing the stream.
    pub(crate) fn is_captured(&self) -> Result<bool> {
        let _current = self.enter()?;
        // SAFETY: the stream is alive.
        let status = unsafe { result::stream::is_capturing(self.stream()) }.doing("asking about a stream")?;
        Ok(status != sys::CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE)
    }

    /// The stream to queue work on, which is another while this thread records a graph.
    pub fn stream(&self) -> sys::CUstream {
        let diversion = DIVERSION.get().filter(|[from, _]| from.shares_stream_with(self));
        ptr::with_exposed_provenance_mut(diversion.map_or(self.stream, |[_, to]| to.stream))
    }

    /// Makes the context current until the guard drops, which restores the caller's own.
    pub fn enter(&self) -> Result<Current> {
        Current::push(self.shared.context)
    }
}

impl std::fmt::Debug for Gpu {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "cuda:{}", self.properties().ordinal)
    }
}

/// A context that is current on this thread.
pub struct Current(PhantomData<sys::CUcontext>);

impl Current {
    fn push(context: sys::CUcontext) -> Result<Self> {
        // SAFETY: the context is retained for the life of the process.
        unsafe { sys::cuCtxPushCurrent_v2(context) }.doing("selecting the GPU")?;
        Ok(Self(PhantomData))
    }
}

impl Drop for Current {
    fn drop(&mut self) {
        // SAFETY: this pops what `push` pushed, on the same thread.
        let _ = unsafe { sys::cuCtxPopCurrent_v2(&mut ptr::null_mut()) };
    }
}
