//! What the algorithms ask of a communicator.

use std::ops::Range;

use bytemuck::Pod;
use ferrolve_core::kernels::Parcel;
use ferrolve_core::{Scalar, c64};

/// The memory of a message, on the host or on a device.
#[derive(Clone, Copy, Debug)]
pub struct Wire {
    /// Its first byte.
    pub address: *mut u8,
    /// Its length.
    pub bytes: usize,
}

impl Wire {
    pub(crate) fn of<V: Pod>(values: &mut [V]) -> Self {
        Self { address: values.as_mut_ptr().cast(), bytes: size_of_val(values) }
    }

    pub(crate) fn within<T: Scalar, S>(parcel: &mut impl Parcel<T, S>, entries: Range<usize>) -> Self {
        assert!(entries.end <= parcel.view().rows());
        Self {
            address: parcel.wire().wrapping_add(entries.start).cast(),
            bytes: entries.len() * size_of::<T>(),
        }
    }
}

/// A transfer that has started. Dropping it waits for it.
pub trait Request {
    /// Helps all transfers along, and says whether this one is over.
    fn is_over(&mut self) -> bool;
}

/// Any of them.
pub type Pending = Box<dyn Request>;

/// Some ranks, as one of them sees them. A failure of the network itself ends the job.
///
/// # Safety of the transfers
///
/// The memory must stay valid until the result drops. Meanwhile nothing may write it, or read it if it is received into.
#[expect(clippy::missing_safety_doc, reason = "it is the trait's")]
pub trait Peers {
    /// This one, counted from 0.
    fn rank(&self) -> usize;

    /// How many there are.
    fn size(&self) -> usize;

    /// Those that give the same colour, in the same order.
    fn split(&self, colour: usize) -> Box<dyn Peers>;

    /// Whether a wire may be in a device's memory.
    fn reaches_devices(&self) -> bool;

    /// Gives each rank one number, and takes one from each.
    fn all_to_all(&self, numbers: &[u64]) -> Vec<u64>;

    /// Starts to copy the root's bytes to all.
    unsafe fn start_broadcast(&self, wire: Wire, root: usize) -> Pending;

    /// Starts to replace some `f64` on the host by their totals, which have the same bits on all.
    unsafe fn start_sum(&self, wire: Wire) -> Pending;

    /// Starts to send. Messages between two ranks arrive in order.
    unsafe fn start_send(&self, wire: Wire, to: usize) -> Pending;

    /// Starts to receive a message of just this length.
    unsafe fn start_receive(&self, wire: Wire, from: usize) -> Pending;
}

impl dyn Peers + '_ {
    /// Copies the root's values to all.
    pub fn broadcast<V: Pod>(&self, values: &mut [V], root: usize) {
        // SAFETY: the values are borrowed until it is over.
        drop(unsafe { self.start_broadcast(Wire::of(values), root) });
    }

    /// Replaces the values by their totals, which are taken in double precision.
    pub fn sum<T: Scalar>(&self, values: &mut [T]) {
        if self.size() == 1 {
            return;
        }
        if !T::DTYPE.is_single() {
            // SAFETY: the values are made of `f64`, and are borrowed until it is over.
            drop(unsafe { self.start_sum(Wire::of(values)) });
        } else {
            let mut wide: Vec<c64> = values.iter().map(|value| value.to_c64()).collect();
            self.sum(&mut wide);
            values.iter_mut().zip(wide).for_each(|(value, total)| *value = T::from_c64(total));
        }
    }

    /// The number of each rank.
    pub fn gather_all(&self, number: u64) -> Vec<u64> {
        self.all_to_all(&vec![number; self.size()])
    }

    /// Sends each list to its rank, and fills each of the others from its rank.
    pub(crate) fn exchange<V: Pod>(
        &self,
        outgoing: &mut [(usize, Vec<V>)],
        incoming: &mut [(usize, Vec<V>)],
    ) {
        // SAFETY: the lists are borrowed until all transfers are over.
        let transfers = unsafe {
            let receives = incoming.iter_mut().map(|(from, list)| self.start_receive(Wire::of(list), *from));
            let sends = outgoing.iter_mut().map(|(to, list)| self.start_send(Wire::of(list), *to));
            receives.chain(sends).collect::<Vec<_>>()
        };
        drop(transfers);
    }
}
