//! Recording work as a CUDA graph, to replay it without the host's cost for each launch.

use std::ptr;

use cudarc::driver::{result, sys};
use ferrolve_core::Result;
use ferrolve_core::kernels::Recording;

use crate::context::{DIVERSION, Gpu};
use crate::driver::Checked;
use crate::streams::Spare;

const STEP: &str = "recording a graph";

/// A capture that is under way. The default stream cannot be captured, and on any other the work of other threads
/// would be caught too, so it has a stream of its own.
struct Capture {
    spare: Spare,
    outer: Option<[Gpu; 2]>,
}

impl Capture {
    fn begin(gpu: &Gpu) -> Result<Self> {
        let (spare, mode) = (Spare::new(gpu)?, sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
        // SAFETY: the stream is ours alone.
        unsafe { result::stream::begin_capture(spare.0.stream(), mode) }.doing(STEP)?;
        Ok(Self { outer: DIVERSION.replace(Some([*gpu, spare.0])), spare })
    }

    /// Ends it, if it has not ended, and makes what it caught ready to launch.
    fn end(&self) -> Result<sys::CUgraphExec> {
        let mut ready = ptr::null_mut();
        // SAFETY: the stream is ours, and so is the graph, which the ready one does not need.
        unsafe {
            let graph = result::stream::end_capture(self.spare.0.stream()).doing(STEP)?;
            let outcome = sys::cuGraphInstantiateWithFlags(&mut ready, graph, 0);
            sys::cuGraphDestroy(graph);
            outcome.doing(STEP).map(|()| ready)
        }
    }
}

impl Drop for Capture {
    /// After an error or a panic the stream is still capturing.
    fn drop(&mut self) {
        DIVERSION.set(self.outer);
        let stream = self.spare.0.stream();
        // SAFETY: as above.
        unsafe {
            let idle = sys::CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE;
            if result::stream::is_capturing(stream) != Ok(idle)
                && let Ok(graph) = result::stream::end_capture(stream)
            {
                sys::cuGraphDestroy(graph);
            }
        }
    }
}

/// Recorded work, for the stream that it was meant for.
pub(crate) struct Graph {
    gpu: Gpu,
    ready: sys::CUgraphExec,
}

impl Gpu {
    /// Records, rather than runs, what `queue` puts on this stream from this thread.
    pub(crate) fn capture(&self, queue: &mut dyn FnMut() -> Result<()>) -> Result<Graph> {
        let _current = self.enter()?;
        let capture = Capture::begin(self)?;
        queue()?;
        Ok(Graph { gpu: *self, ready: capture.end()? })
    }
}

impl Recording for Graph {
    fn replay(&self) -> Result<()> {
        let _current = self.gpu.enter()?;
        // SAFETY: both handles are alive.
        unsafe { sys::cuGraphLaunch(self.ready, self.gpu.stream()) }.doing("launching a graph")
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        if let Ok(_current) = self.gpu.enter() {
            // SAFETY: it is ours, and the driver keeps it until its launches are over.
            unsafe { sys::cuGraphExecDestroy(self.ready) };
        }
    }
}
