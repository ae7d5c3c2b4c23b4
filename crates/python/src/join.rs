//! Ordering work with the streams of its operands.

use ferrolve::Result;

use crate::array::Array;
use crate::exception::invalid;
use crate::place::Place;

impl Place {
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
}
