//! Handles and the other opaque objects, with their streams and settings.
//!
//! If the real library is in the process it makes them, and hears of every setting, so that its own routines work on
//! them. We keep our side of each in a table, by its address.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::{env, ptr};

use ferrolve::compat::Queue;

use crate::arrays::{get, integers, put};
use crate::call::{Call, Fault, Outcome, Status, require, unavailable};
use crate::export::export;
use crate::real;

/// The address of an opaque object, or a stream.
pub type Handle = *mut c_void;

struct Entry<S> {
    is_theirs: bool,
    state: Mutex<S>,
}

/// The live objects of one kind.
pub struct Table<S>(Mutex<BTreeMap<usize, Arc<Entry<S>>>>);

/// Passes a call on, and fails as the real library does.
pub fn tell_them(call: &Call<'_>) -> Outcome<bool> {
    match call.forward() {
        None => Ok(false),
        Some(Status::SUCCESS) => Ok(true),
        Some(status) => Err(Fault::Theirs(status)),
    }
}

impl<S: Default> Table<S> {
    pub const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    fn entries<R>(&self, work: impl FnOnce(&mut BTreeMap<usize, Arc<Entry<S>>>) -> R) -> R {
        work(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn find(&self, handle: Handle) -> Outcome<Arc<Entry<S>>> {
        if handle.is_null() {
            return Err(Fault::Refused(Status::NOT_INITIALIZED, "the handle is null"));
        }
        self.entries(|all| all.get(&handle.addr()).cloned())
            .ok_or(Fault::Declined(Status::NOT_INITIALIZED, "the handle is not one that we know"))
    }

    /// Makes an object. If it is to be our own, `check` may refuse.
    pub fn create(&self, call: &Call<'_>, to: *mut Handle, check: fn() -> Outcome) -> Outcome {
        require(!to.is_null(), "handle")?;
        let entry = Arc::new(Entry { is_theirs: tell_them(call)?, state: Mutex::default() });
        if !entry.is_theirs {
            check()?;
            real::stand_alone();
            put(to, Arc::as_ptr(&entry).cast_mut().cast(), "handle")?;
        }
        let handle = get(to, "handle")?;
        self.entries(|all| all.insert(handle.addr(), entry));
        Ok(())
    }

    pub fn destroy(&self, call: &Call<'_>, handle: Handle) -> Outcome {
        let entry = self.find(handle)?;
        // Once it is freed, another thread may be given the same address.
        self.entries(|all| all.remove(&handle.addr()));
        if entry.is_theirs { tell_them(call).map(drop) } else { Ok(()) }
    }

    /// Works on our side of an object.
    pub fn with<R>(&self, handle: Handle, work: impl FnOnce(&mut S) -> Outcome<R>) -> Outcome<R> {
        work(&mut self.find(handle)?.state.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Changes a setting on both sides.
    pub fn set(&self, call: &Call<'_>, handle: Handle, change: impl FnOnce(&mut S) -> Outcome) -> Outcome {
        if self.find(handle)?.is_theirs {
            tell_them(call)?;
        }
        self.with(handle, change)
    }
}

/// What a dense or sparse handle keeps.
#[derive(Default)]
pub struct Context {
    stream: usize,
    /// The determinism and the math mode, less 1, and the emulation strategy. None changes what we compute.
    modes: [i32; 3],
}

static DENSE: Table<Context> = Table::new();
static SPARSE: Table<Context> = Table::new();
static PARAMETERS: Table<()> = Table::new();

/// This thread's GPU and a stream on it, unless the environment says that all memory is the host's.
pub fn queue_on(stream: Handle) -> Outcome<Queue> {
    static ON_HOST: LazyLock<bool> = LazyLock::new(|| {
        env::var_os("FERROLVE_CUSOLVER_DEVICE").is_some_and(|name| name.eq_ignore_ascii_case("cpu"))
    });
    // SAFETY: the stream is the one that the caller set, and all work is queued from this thread.
    if *ON_HOST { Ok(Queue::HOST) } else { unsafe { Queue::current(stream) }.map_err(unavailable) }
}

pub fn has_a_device() -> Outcome {
    queue_on(ptr::null_mut()).map(drop)
}

/// The stream of a handle. The real library knows best, since a program may reach it by ways that pass us by.
fn stream_of(table: &Table<Context>, handle: Handle, getter: &str) -> Outcome<Handle> {
    type Getter = unsafe extern "C" fn(Handle, *mut Handle) -> Status;
    let mut stream = table.with(handle, |context| Ok(ptr::with_exposed_provenance_mut(context.stream)))?;
    if table.find(handle)?.is_theirs
        && let Some(address) = real::solver(getter)
    {
        // SAFETY: that is its signature, and the handle is one of its own.
        unsafe { std::mem::transmute::<*mut c_void, Getter>(address)(handle, &mut stream) };
    }
    Ok(stream)
}

pub fn sparse_queue(handle: Handle) -> Outcome<Queue> {
    queue_on(stream_of(&SPARSE, handle, "cusolverSpGetStream")?)
}

/// For the `Host` forms, which need no GPU.
pub fn host_queue(handle: Handle) -> Outcome<Queue> {
    SPARSE.with(handle, |_| Ok(Queue::HOST))
}

pub fn dense_queue(handle: Handle) -> Outcome<Queue> {
    queue_on(stream_of(&DENSE, handle, "cusolverDnGetStream")?)
}

impl Call<'_> {
    /// The queue of a dense handle. From now on a bad argument is reported in `info`.
    pub fn open(&mut self, handle: Handle, info: *mut i32) -> Outcome<Queue> {
        let queue = dense_queue(handle)?;
        self.info = Some((queue, integers(info, 1)));
        Ok(queue)
    }

    /// The same where `info` has an entry for each item, and so may have none.
    pub fn open_batch(&mut self, handle: Handle, info: *mut i32, count: i64) -> Outcome<Queue> {
        self.open(handle, if count > 0 { info } else { ptr::null_mut() })
    }
}

macro_rules! family {
    ($name:literal, $table:ident) => {
        export!(concat!($name, "Create"), (handle: *mut Handle) |call| $table.create(call, handle, has_a_device));
        export!(concat!($name, "Destroy"), (handle: Handle) |call| $table.destroy(call, handle));
        export!(concat!($name, "SetStream"), (handle: Handle, stream: Handle)
            |call| $table.set(call, handle, |context| { context.stream = stream.expose_provenance(); Ok(()) }));
        export!(concat!($name, "GetStream"), (handle: Handle, stream: *mut Handle)
            |_call| put(stream, stream_of(&$table, handle, concat!($name, "GetStream"))?, "stream"));
    };
}

family!("cusolverDn", DENSE);
family!("cusolverSp", SPARSE);

macro_rules! mode {
    ($name:literal, $index:literal, $values:expr) => {
        export!(concat!("cusolverDnSet", $name), (handle: Handle, mode: i32) |call| DENSE.set(call, handle, |context| {
            require($values.contains(&mode), "mode").map(|()| context.modes[$index] = mode - $values.start())
        }));
        export!(concat!("cusolverDnGet", $name), (handle: Handle, mode: *mut i32)
            |_call| DENSE.with(handle, |context| put(mode, context.modes[$index] + $values.start(), "mode")));
    };
}

mode!("DeterministicMode", 0, 1..=2);
mode!("MathMode", 1, 1..=2);
mode!("EmulationStrategy", 2, 0..=2);

export!("cusolverDnCreateParams", (handle: *mut Handle) |call| PARAMETERS.create(call, handle, || Ok(())));
export!("cusolverDnDestroyParams", (handle: Handle) |call| PARAMETERS.destroy(call, handle));
export!("cusolverDnSetAdvOptions", (handle: Handle, function: i32, algo: i32) |call| PARAMETERS.set(call, handle, |()| {
    require((0..=2).contains(&function), "function").and(require((0..=2).contains(&algo), "algo"))
}));
