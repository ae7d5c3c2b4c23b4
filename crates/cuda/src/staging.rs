//! Moving pageable host matrices through pinned memory.
//!
//! The driver stages pageable memory on one thread, at a seventh of the link's speed. Here all threads
//! fill one pinned slot while the link empties the other, and only the wanted triangle travels.

use std::ops::Range;
use std::ptr;

use bytemuck::Pod;
use cudarc::driver::sys::{self, CUmemorytype};
use ferrolve_core::{Layout, Order, Part, Result, Scalar, View, ViewMut};
use rayon::prelude::*;

use crate::context::{Gpu, OnGpu, lock};
use crate::driver::Checked;
use crate::memory::Allocation;
use crate::pinned::{SLOT_BYTES, Slot, Staging};

/// What one task fills of a slot.
const FILL_BYTES: usize = 128 << 10;

/// A run of whole or partial columns that fits in a slot.
#[derive(Clone, Debug)]
struct Piece {
    rows: Range<usize>,
    cols: Range<usize>,
}

/// Cuts `part` of a matrix into pieces of at most `capacity` entries. Where a piece meets the diagonal,
/// it takes in a corner of the other triangle.
fn pieces(rows: usize, cols: usize, part: Part, capacity: usize) -> Vec<Piece> {
    let (height, width) = (rows.min(capacity).max(1), (capacity / rows.max(1)).max(1));
    let mut pieces = Vec::new();
    for left in (0..cols).step_by(width) {
        let right = cols.min(left + width);
        let (top, bottom) = (part.rows_of(left, rows).start, part.rows_of(right - 1, rows).end);
        pieces.extend(
            (top..bottom)
                .step_by(height)
                .map(|top| Piece { rows: top..bottom.min(top + height), cols: left..right }),
        );
    }
    pieces
}

impl Piece {
    /// Copies the entries of `part` between two views of this piece.
    fn copy<T: Scalar>(&self, from: View<'_, T>, mut to: ViewMut<'_, T>, part: Part) {
        let (height, all) = (self.rows.len(), 0..self.cols.len());
        // The piece's row in which the diagonal crosses its first column.
        let crossing = self.cols.start.saturating_sub(self.rows.start).min(height);
        let (whole, cut) = match part {
            Part::Upper => (0..crossing, crossing..height),
            Part::Lower if self.rows.start == self.cols.start => (0..0, 0..height),
            _ => (0..height, 0..0),
        };
        to.reborrow().block(whole.clone(), all.clone()).copy_from(from.block(whole, all.clone()), Part::All);
        to.block(cut.clone(), all.clone()).copy_from(from.block(cut, all), part);
    }
}

impl Slot {
    /// Waits for the last transfer, and lends the memory as a piece.
    fn view<T: Scalar>(&mut self, piece: &Piece) -> Result<ViewMut<'_, T>> {
        let layout = Layout::contiguous(piece.rows.len(), piece.cols.len(), Order::ColumnMajor);
        // SAFETY: pieces are cut to fit, and after the event the GPU has finished with the memory.
        unsafe {
            sys::cuEventSynchronize(self.idle).doing("waiting for a transfer")?;
            Ok(ViewMut::from_raw(self.memory.cast(), layout))
        }
    }

    /// Starts to move a piece of `device`, whose columns are contiguous, to or from this slot.
    ///
    /// # Safety
    /// For an upload, the caller must have the right to write `device`.
    unsafe fn transfer<T: Scalar>(
        &mut self,
        gpu: &Gpu,
        device: View<'_, T, OnGpu>,
        piece: &Piece,
        direction: Direction,
    ) -> Result<()> {
        let device = device.block(piece.rows.clone(), piece.cols.clone());
        let width = device.rows() * size_of::<T>();
        let pitch =
            if device.cols() > 1 { device.layout().col_stride as usize * size_of::<T>() } else { width };
        let (pinned, device_memory) = ((self.memory as u64, width), (device.origin() as u64, pitch));
        let (from, to) =
            if direction == Direction::Upload { (pinned, device_memory) } else { (device_memory, pinned) };
        let copy = sys::CUDA_MEMCPY2D {
            srcMemoryType: CUmemorytype::CU_MEMORYTYPE_UNIFIED,
            srcDevice: from.0,
            srcPitch: from.1,
            dstMemoryType: CUmemorytype::CU_MEMORYTYPE_UNIFIED,
            dstDevice: to.0,
            dstPitch: to.1,
            WidthInBytes: width,
            Height: device.cols(),
            srcXInBytes: 0,
            srcY: 0,
            srcHost: ptr::null(),
            srcArray: ptr::null_mut(),
            dstXInBytes: 0,
            dstY: 0,
            dstHost: ptr::null_mut(),
            dstArray: ptr::null_mut(),
        };
        // SAFETY: both sides hold the piece, and the slot is not used again before the event.
        unsafe {
            sys::cuMemcpy2DAsync_v2(&copy, gpu.stream()).doing("moving a matrix")?;
            sys::cuEventRecord(self.idle, gpu.stream()).doing("moving a matrix")
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Upload,
    Download,
}

/// One transfer, piece by piece. A step for a piece past the last does nothing.
struct Lane<'a, T> {
    gpu: &'a Gpu,
    slots: &'a mut [Slot; 2],
    device: View<'a, T, OnGpu>,
    part: Part,
    pieces: Vec<Piece>,
}

impl<'a, T: Scalar> Lane<'a, T> {
    fn new(gpu: &'a Gpu, slots: &'a mut [Slot; 2], device: View<'a, T, OnGpu>, part: Part) -> Self {
        let pieces = pieces(device.rows(), device.cols(), part, SLOT_BYTES / size_of::<T>());
        Self { gpu, slots, device, part, pieces }
    }

    /// Fills a slot with a piece, and starts it on its way.
    ///
    /// # Safety
    /// The caller must have the right to write the device's matrix.
    unsafe fn send(&mut self, i: usize, from: View<'_, T>) -> Result<()> {
        let (Some(piece), slot) = (self.pieces.get(i), &mut self.slots[i % 2]) else { return Ok(()) };
        piece.copy(from.block(piece.rows.clone(), piece.cols.clone()), slot.view(piece)?, self.part);
        // SAFETY: the caller has that right.
        unsafe { slot.transfer(self.gpu, self.device, piece, Direction::Upload) }
    }

    /// Starts a piece on its way to a slot.
    fn fetch(&mut self, i: usize) -> Result<()> {
        let Some(piece) = self.pieces.get(i) else { return Ok(()) };
        // SAFETY: a download only reads the device.
        unsafe { self.slots[i % 2].transfer(self.gpu, self.device, piece, Direction::Download) }
    }

    /// Fetches the next piece, and meanwhile empties the slot of this one.
    fn receive(&mut self, i: usize, to: ViewMut<'_, T>) -> Result<()> {
        self.fetch(i + 1)?;
        let Some(piece) = self.pieces.get(i) else { return Ok(()) };
        let arrived = self.slots[i % 2].view(piece)?;
        piece.copy(arrived.view(), to.block(piece.rows.clone(), piece.cols.clone()), self.part);
        Ok(())
    }
}

impl Gpu {
    /// Lends a pair of slots. They are out of the shared list meanwhile, so that no lock is held while
    /// rayon runs, and threads that transfer at once each have their own. Slots that another stream has yet to
    /// empty are passed over, since that could take as long as all its work.
    fn with_slots(&self, work: impl FnOnce(&mut [Slot; 2]) -> Result<()>) -> Result<()> {
        let _current = self.enter()?;
        let mut spares = lock(&self.shared.staging);
        let spare = spares
            .iter()
            .rposition(|staging| staging.stream == self.stream || staging.slots.iter().all(Slot::is_idle));
        let spare = spare.map(|at| spares.swap_remove(at));
        drop(spares);
        let mut slots = match spare {
            Some(staging) => staging.slots,
            None => [Slot::new()?, Slot::new()?],
        };
        let outcome = work(&mut slots);
        lock(&self.shared.staging).push(Staging { slots, stream: self.stream });
        outcome
    }

    /// Uploads `part` into a matrix with contiguous columns. Entries beside the diagonal in the other
    /// triangle may be overwritten. `from` is no longer needed when this returns.
    pub(crate) fn stage_up<T: Scalar>(
        &self,
        from: View<'_, T>,
        to: ViewMut<'_, T, OnGpu>,
        part: Part,
    ) -> Result<()> {
        self.with_slots(|slots| {
            let mut lane = Lane::new(self, slots, to.view(), part);
            // SAFETY: `to` is exclusive.
            (0..lane.pieces.len()).try_for_each(|i| unsafe { lane.send(i, from) })
        })
    }

    /// A new array of `len` values, which `fill(first, values)` writes straight into pinned memory, on all
    /// threads. Each call but the last is for `FILL_BYTES`.
    pub(crate) fn upload_with<V: Pod + Send>(
        &self,
        len: usize,
        fill: impl Fn(usize, &mut [V]) + Sync,
    ) -> Result<Allocation> {
        const { assert!(FILL_BYTES.is_multiple_of(size_of::<V>())) };
        let (memory, run, capacity) = (
            self.allocate_bytes(len * size_of::<V>())?,
            FILL_BYTES / size_of::<V>(),
            SLOT_BYTES / size_of::<V>(),
        );
        if len == 0 {
            return Ok(memory);
        }
        self.with_slots(|slots| {
            (0..len).step_by(capacity).try_for_each(|first| {
                slots.swap(0, 1);
                let (Slot { memory: pinned, idle }, count) = (&slots[0], capacity.min(len - first));
                // SAFETY: after the event the GPU has finished with the slot, which is aligned to a page and
                // holds `count` values. Any bits are a `V`.
                let values = unsafe {
                    sys::cuEventSynchronize(*idle).doing("waiting for a transfer")?;
                    std::slice::from_raw_parts_mut(pinned.cast::<V>(), count)
                };
                values.par_chunks_mut(run).enumerate().for_each(|(i, values)| fill(first + i * run, values));
                let target = memory.address + (first * size_of::<V>()) as u64;
                // SAFETY: the target lies in the new array, and the slot is not used again before the event.
                unsafe {
                    sys::cuMemcpyHtoDAsync_v2(target, pinned.cast(), size_of_val(values), self.stream())
                        .doing("moving an array")?;
                    sys::cuEventRecord(*idle, self.stream()).doing("moving an array")
                }
            })
        })?;
        Ok(memory)
    }

    pub(crate) fn upload_slice<V: Pod + Send + Sync>(&self, from: &[V]) -> Result<Allocation> {
        self.upload_with(from.len(), |first, values| values.copy_from_slice(&from[first..][..values.len()]))
    }

    /// Uploads structs that are made of 32-bit words, whatever their size.
    pub(crate) fn upload_records<V: Pod>(&self, records: &[V]) -> Result<Allocation> {
        self.upload_slice(bytemuck::cast_slice::<V, u32>(records))
    }

    /// Downloads `part` from a matrix with contiguous columns.
    pub(crate) fn stage_down<T: Scalar>(
        &self,
        from: View<'_, T, OnGpu>,
        mut to: ViewMut<'_, T>,
        part: Part,
    ) -> Result<()> {
        self.with_slots(|slots| {
            let mut lane = Lane::new(self, slots, from, part);
            lane.fetch(0)?;
            (0..lane.pieces.len()).try_for_each(|i| lane.receive(i, to.reborrow()))
        })
    }

    /// Both at once. Alone, a short transfer leaves the threads idle while its first or last piece travels.
    pub(crate) fn stage_both<T: Scalar>(
        &self,
        up: (View<'_, T>, ViewMut<'_, T, OnGpu>),
        mut down: (View<'_, T, OnGpu>, ViewMut<'_, T>),
        part: Part,
    ) -> Result<()> {
        assert!(up.0.rows() == up.1.rows() && up.0.cols() == up.1.cols());
        assert!(down.0.rows() == down.1.rows() && down.0.cols() == down.1.cols());
        self.with_slots(|outward| {
            self.with_slots(|homeward| {
                let mut outward = Lane::new(self, outward, up.1.view(), part);
                let mut homeward = Lane::new(self, homeward, down.0, part);
                homeward.fetch(0)?;
                (0..outward.pieces.len().max(homeward.pieces.len())).try_for_each(|i| {
                    // SAFETY: the upload's target is exclusive.
                    unsafe { outward.send(i, up.0) }?;
                    homeward.receive(i, down.1.reborrow())
                })
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use ferrolve_core::HostMatrix;

    use super::*;

    #[test]
    fn pieces_move_exactly_the_part() {
        for (rows, cols) in [(0, 3), (3, 0), (1, 1), (7, 7), (9, 4), (4, 9), (20, 20)] {
            for part in [Part::All, Part::Lower, Part::Upper] {
                for capacity in [1, 3, 7, 25, 64, 1000] {
                    let from = HostMatrix::from_fn(rows, cols, |i, j| (1 + i + 100 * j) as f64).unwrap();
                    let mut to = HostMatrix::zeros(rows, cols, Order::ColumnMajor).unwrap();
                    let mut expected = to.clone();
                    expected.view_mut().copy_from(from.view(), part);
                    for piece in pieces(rows, cols, part, capacity) {
                        assert!(piece.rows.len() * piece.cols.len() <= capacity);
                        let (r, c) = (piece.rows.clone(), piece.cols.clone());
                        piece.copy(from.view().block(r.clone(), c.clone()), to.view_mut().block(r, c), part);
                    }
                    assert_eq!(to.as_slice(), expected.as_slice(), "{rows} x {cols}, {part:?}, {capacity}");
                }
            }
        }
    }
}
