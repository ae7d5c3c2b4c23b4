//! Timing short kernels by graph replay, which leaves the host's launch cost out.

use std::ptr;

use cudarc::driver::{result, sys};
use ferrolve_core::Result;

use crate::context::Gpu;
use crate::driver::Checked;

const MOST_IN_A_GRAPH: f64 = 32.0;
const LEAST_REPLAYS: usize = 3;
const MOST_REPLAYS: usize = 21;
const STEP: &str = "timing a product";

/// A driver handle, destroyed on drop.
struct Owned<H: Copy>(H, unsafe fn(H) -> sys::CUresult);

impl<H: Copy> Drop for Owned<H> {
    fn drop(&mut self) {
        // SAFETY: the handle is ours, and the function is its destructor.
        let _ = unsafe { self.1(self.0) };
    }
}

/// Waits before destroying, so that nothing is still running after an error.
///
/// # Safety
/// The caller must own the stream, and not use it again.
unsafe fn finish_stream(stream: sys::CUstream) -> sys::CUresult {
    // SAFETY: the caller owns the stream.
    unsafe {
        let _ = sys::cuStreamSynchronize(stream);
        sys::cuStreamDestroy_v2(stream)
    }
}

impl Gpu {
    /// Runs `work` on a new stream, which starts after this one has finished, and waits for it.
    pub(super) fn aside<R>(&self, work: impl FnOnce(&Gpu) -> Result<R>) -> Result<R> {
        self.synchronize()?;
        let _current = self.enter()?;
        let stream = result::stream::create(result::stream::StreamKind::NonBlocking).doing(STEP)?;
        let stream = Owned(stream, finish_stream);
        // SAFETY: the stream is alive until this function returns.
        work(&unsafe { self.on_stream(stream.0.cast()) })
    }

    /// The median seconds of what `queue` puts on this stream, which must not be the default one, since that
    /// cannot be captured.
    pub fn seconds_by_replay(&self, budget: f64, queue: &mut dyn FnMut() -> Result<()>) -> Result<f64> {
        let (_current, stream) = (self.enter()?, self.stream());
        let event = || {
            result::event::create(sys::CUevent_flags::CU_EVENT_DEFAULT)
                .map(|event| Owned(event, sys::cuEventDestroy_v2))
        };
        let (start, end) = (event().doing(STEP)?, event().doing(STEP)?);
        // SAFETY: here and below, every handle is alive until this function returns.
        let time = |work: &mut dyn FnMut() -> Result<()>| unsafe {
            result::event::record(start.0, stream).doing(STEP)?;
            work()?;
            result::event::record(end.0, stream)
                .and_then(|()| result::event::synchronize(end.0))
                .doing(STEP)?;
            result::event::elapsed(start.0, end.0).map(|ms| f64::from(ms) / 1e3).doing(STEP)
        };

        // A lone launch is slower than one in a run, which only makes the graph err on the short side.
        let first = time(queue).and_then(|_| time(queue))?;
        let count = (budget / LEAST_REPLAYS as f64 / first).clamp(4.0, MOST_IN_A_GRAPH) as usize;
        // SAFETY: as above. Capture ends before anything can return.
        let replay = unsafe {
            result::stream::begin_capture(
                stream,
                sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL,
            )
            .doing(STEP)?;
            let queued = (0..count).try_for_each(|_| queue());
            let graph = Owned(result::stream::end_capture(stream).doing(STEP)?, sys::cuGraphDestroy);
            let mut replay = ptr::null_mut();
            queued.and_then(|()| sys::cuGraphInstantiateWithFlags(&mut replay, graph.0, 0).doing(STEP))?;
            Owned(replay, sys::cuGraphExecDestroy)
        };
        // SAFETY: as above.
        let mut launch = || unsafe { sys::cuGraphLaunch(replay.0, stream) }.doing(STEP);

        let (mut times, mut spent) = (Vec::new(), 0.0);
        while times.len() < LEAST_REPLAYS || times.len() < MOST_REPLAYS && spent < budget {
            // The timed replay is queued while another runs, so the GPU never waits for the host.
            launch()?;
            spent += 2.0 * *times.push_mut(time(&mut launch)?);
        }
        times.sort_by(f64::total_cmp);
        Ok(times[times.len() / 2] / count as f64)
    }
}
