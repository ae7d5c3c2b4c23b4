//! Where work runs, and the order between two such places.

use std::ptr;
use std::sync::Arc;

use ferrolve::{Device, Result};
use pyo3::prelude::*;

use crate::exception::Raised;
use crate::streams;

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

    /// The same, without waiting for a framework whose streams are hidden.
    pub fn order(&self, later: &Self) -> Result<()> {
        match (&self.stream, &later.stream) {
            (Some(ours), Some(theirs)) if ours.ordinal == theirs.ordinal && ours.handle != theirs.handle => {
                // SAFETY: both places keep their streams alive, on the same GPU.
                unsafe { streams::order(ours.ordinal, ours.handle, theirs.handle) }
            }
            _ => Ok(()),
        }
    }
}
