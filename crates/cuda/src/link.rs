//! A second stream, on which transfers overlap the kernels.

use std::ptr;

use cudarc::driver::sys;
use ferrolve_core::kernels::{Backend, Link, Linked};
use ferrolve_core::{Part, Result, Scalar, View, ViewMut};

use crate::backend::has_contiguous_columns;
use crate::context::{Gpu, OnGpu};
use crate::driver::Checked;

struct Streams {
    main: Gpu,
    side: Gpu,
    event: sys::CUevent,
}

impl Link<OnGpu> for Streams {
    fn upload<T: Scalar>(&mut self, from: View<'_, T>, to: ViewMut<'_, T, OnGpu>, part: Part) -> Result<()> {
        self.side.upload_into(from, to, part)
    }

    fn download<T: Scalar>(
        &mut self,
        from: View<'_, T, OnGpu>,
        to: ViewMut<'_, T>,
        part: Part,
    ) -> Result<()> {
        self.side.download(from, to, part)
    }

    fn exchange<T: Scalar>(
        &mut self,
        up: (View<'_, T>, ViewMut<'_, T, OnGpu>),
        down: (View<'_, T, OnGpu>, ViewMut<'_, T>),
        part: Part,
    ) -> Result<()> {
        let both = |down: View<'_, T, OnGpu>, up| has_contiguous_columns(down) && has_contiguous_columns(up);
        if both(down.0, up.1.view()) {
            return self.side.stage_both(up, down, part);
        }
        assert!(both(down.0.transposed(), up.1.view().transposed()));
        let (up, down) = ((up.0.transposed(), up.1.transposed()), (down.0.transposed(), down.1.transposed()));
        self.side.stage_both(up, down, part.transposed())
    }

    fn join(&mut self) -> Result<()> {
        let _current = self.main.enter()?;
        for (earlier, later) in [(self.main, self.side), (self.side, self.main)] {
            // SAFETY: all three are alive, and a wait refers to the record that was last before it.
            unsafe {
                sys::cuEventRecord(self.event, earlier.stream()).doing("joining streams")?;
                sys::cuStreamWaitEvent(later.stream(), self.event, 0).doing("joining streams")?;
            }
        }
        Ok(())
    }
}

impl Drop for Streams {
    fn drop(&mut self) {
        let _ = self.join();
        if let Ok(_current) = self.main.enter() {
            // SAFETY: both are ours, and the driver keeps them until their work is over.
            unsafe {
                sys::cuEventDestroy_v2(self.event);
                sys::cuStreamDestroy_v2(self.side.stream());
            }
        }
    }
}

impl Linked for Gpu {
    fn link(&self) -> Result<impl Link<OnGpu>> {
        let (_current, mut stream) = (self.enter()?, ptr::null_mut());
        // SAFETY: the pointers are to live locals, and the stream lives as long as `side`.
        let mut streams = unsafe {
            sys::cuStreamCreate(&mut stream, sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32)
                .doing("creating a stream")?;
            let mut streams =
                Streams { main: *self, side: self.on_stream(stream.cast()), event: ptr::null_mut() };
            sys::cuEventCreate(&mut streams.event, sys::CUevent_flags::CU_EVENT_DISABLE_TIMING as u32)
                .doing("creating an event")?;
            streams
        };
        streams.join()?;
        Ok(streams)
    }
}
