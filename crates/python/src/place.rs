//! Where work runs, and running it there: without the GIL, and in order with the streams of its operands.

use std::ptr;
use std::sync::Arc;

use ferrolve::{Device, ErrorKind, Result};
use pyo3::prelude::*;

use crate::array::Array;
use crate::exception::{Raised, invalid};
use crate::streams;
use crate::value::Value;

/// A stream that a framework works on.
#[derive(Clone)]
struct Stream {
    ordinal: usize,
    handle: usize,
    /// Whether the framework's real streams are hidden, as JAX's are, so that only the host can order work with them.
    is_awaited: bool,
    /// CuPy destroys a stream with its last reference.
    _owner: Option<Arc<Py<PyAny>>>,
}

/// The CPU, `auto`, or a stream on a GPU.
#[pyclass(frozen, module = "ferrolve._native")]
#[derive(Clone)]
pub struct Place {
    pub device: Device,
    stream: Option<Stream>,
}

#[pymethods]
impl Place {
    #[new]
    fn open(py: Python<'_>, name: &str) -> Raised<Self> {
        Ok(py.detach(|| Self::named(name))?)
    }

    #[staticmethod]
    #[pyo3(signature = (ordinal, handle, *, owner = None, awaited = false))]
    fn on_stream(ordinal: usize, handle: usize, owner: Option<Py<PyAny>>, awaited: bool) -> Raised<Self> {
        // CUDA's handles 1 and 2 are the default stream and the thread's own, which is always ordered with it.
        let handle = if handle <= 2 { 0 } else { handle };
        // SAFETY: the package passes only a framework's stream on this GPU, with its owner unless it is never destroyed.
        // All that is made on the stream keeps a clone of this place.
        let device = unsafe { Device::cuda(ordinal)?.on_stream(ptr::with_exposed_provenance_mut(handle)) }?;
        let stream = Stream { ordinal, handle, is_awaited: awaited, _owner: owner.map(Arc::new) };
        Ok(Self { device, stream: Some(stream) })
    }

    #[getter]
    fn name(&self) -> String {
        self.device.to_string()
    }
}

impl Place {
    pub fn cpu() -> Self {
        Self { device: Device::cpu(), stream: None }
    }

    /// The device of this name, on its default stream.
    pub fn named(name: &str) -> Result<Self> {
        let device: Device = name.parse()?;
        let ordinal = device.to_string().strip_prefix("cuda:").and_then(|ordinal| ordinal.parse().ok());
        let stream = ordinal.map(|ordinal| Stream { ordinal, handle: 0, is_awaited: false, _owner: None });
        Ok(Self { device, stream })
    }

    pub fn gpu(&self) -> Option<usize> {
        self.stream.as_ref().map(|stream| stream.ordinal)
    }

    pub fn is_awaited(&self) -> bool {
        self.stream.as_ref().is_some_and(|stream| stream.is_awaited)
    }

    /// Has later work at `later` follow what is queued here.
    pub fn precede(&self, later: &Self) -> Result<()> {
        if self.stream.is_some() && later.is_awaited() {
            self.device.synchronize()
        } else {
            self.order(later)
        }
    }

    fn order(&self, later: &Self) -> Result<()> {
        match (&self.stream, &later.stream) {
            (Some(ours), Some(theirs)) if ours.ordinal == theirs.ordinal && ours.handle != theirs.handle => {
                // SAFETY: both places keep their streams alive, on the same GPU.
                unsafe { streams::order(ours.ordinal, ours.handle, theirs.handle) }
            }
            _ => Ok(()),
        }
    }

    /// Does `work` here, as if it were queued on the stream of each operand: after what is there now, and before what
    /// comes later. A framework may therefore reuse an operand's memory as soon as this returns.
    pub fn joined<R>(&self, operands: &[&Array], work: impl FnOnce() -> Result<R>) -> Result<R> {
        crate::fork::do_without_lost_threads();
        let theirs = || operands.iter().filter_map(|operand| operand.place());
        for place in theirs() {
            if place.gpu() != self.gpu() {
                let (theirs, ours) = (&place.device, &self.device);
                return Err(invalid(format!(
                    "an array is on {theirs}, but the work is on {ours}; move the array, or give the matrix \
                     device=\"{theirs}\""
                )));
            }
            place.order(self)?;
        }
        let outcome = work();
        let ordered = theirs().try_for_each(|place| self.precede(place));
        outcome.and_then(|result| ordered.map(|()| result))
    }

    /// Does work that cannot be repeated, and gives its result to Python.
    pub fn run_once(
        &self,
        py: Python<'_>,
        operands: &[&Array],
        work: &mut (dyn FnMut(&Device) -> Result<Value> + Send),
    ) -> Raised {
        py.detach(|| self.joined(operands, || work(&self.device)))?.into_python(py, self)
    }

    /// The same, but if the GPU is full, the frameworks hand back their cached memory and the work starts again.
    pub fn run(
        &self,
        py: Python<'_>,
        operands: &[&Array],
        work: &mut (dyn FnMut(&Device) -> Result<Value> + Send),
    ) -> Raised {
        match py.detach(|| self.joined(operands, || work(&self.device))) {
            Err(error) if error.kind() == ErrorKind::OutOfMemory && self.stream.is_some() => {
                py.import("ferrolve._sites")?.call_method1("empty_caches", (self.gpu(),))?;
                self.run_once(py, operands, work)
            }
            outcome => outcome?.into_python(py, self),
        }
    }
}
