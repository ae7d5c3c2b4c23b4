//! The twin of the transfer lane. An upload spoils its target at once, and arrives only with the next join.

use ferrolve_core::kernels::{Backend, Link, Linked};
use ferrolve_core::{Host, Order, Part, Result, Scalar, View, ViewMut};

use crate::Reference;

struct Lane {
    device: Reference,
    arrivals: Vec<Box<dyn FnOnce()>>,
}

impl Link<Host> for Lane {
    fn upload<T: Scalar>(&mut self, from: View<'_, T>, mut to: ViewMut<'_, T>, part: Part) -> Result<()> {
        let in_flight = self.device.upload(from, part)?;
        to.copy_from(self.device.allocate(to.rows(), to.cols(), Order::ColumnMajor)?.view(), Part::All);
        // SAFETY: the target outlives the link, and nothing else uses it while `join` runs.
        let mut to = unsafe { ViewMut::from_raw(to.origin(), to.layout()) };
        self.arrivals.push(Box::new(move || to.copy_from(in_flight.view(), part)));
        Ok(())
    }

    fn download<T: Scalar>(&mut self, from: View<'_, T>, to: ViewMut<'_, T>, part: Part) -> Result<()> {
        self.device.download(from, to, part)
    }

    fn join(&mut self) -> Result<()> {
        self.arrivals.drain(..).for_each(|arrive| arrive());
        Ok(())
    }
}

impl Drop for Lane {
    fn drop(&mut self) {
        let _ = self.join();
    }
}

impl Linked for Reference {
    fn link(&self) -> Result<impl Link<Host>> {
        Ok(Lane { device: *self, arrivals: Vec::new() })
    }
}
