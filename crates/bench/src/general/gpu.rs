//! A GPU, beside cuSOLVER. Both sides find A and B on the device, and are timed until their work is over.
//!
//! cuSOLVER overwrites a copy that is made off the clock, and has its workspaces ahead of time. We copy and allocate on it.

use std::sync::Arc;

use cudarc::driver::{CudaContext, CudaSlice, CudaStream, DevicePtr, result};
use ferrolve::{Device, MatrixMut, MatrixRef, Scalar};

use super::cusolver::{Cusolver, Lowest};
use super::problem::{Match, Problem, Task};
use crate::Result;
use crate::library::Vendor;
use crate::timing::seconds;

const BUDGET: f64 = 0.5;

/// The default stream, which both sides use.
pub struct Card {
    stream: Arc<CudaStream>,
    pub vendor: Vendor,
}

/// Memory of the driver's own.
pub struct Memory {
    _owner: CudaSlice<u8>,
    pub address: u64,
    pub bytes: usize,
}

impl Card {
    pub fn open() -> Result<Self> {
        // This explains a missing driver, which cudarc would panic on.
        Device::cuda(0)?;
        let context = CudaContext::new(0)?;
        // SAFETY: there is only one stream, so buffers need no events to order their use.
        unsafe { context.disable_event_tracking() };
        Ok(Self { stream: context.default_stream(), vendor: Vendor::open()? })
    }

    pub fn allocate(&self, bytes: usize) -> Result<Memory> {
        let owner = self.stream.alloc_zeros(bytes.max(1))?;
        let address = owner.device_ptr(&self.stream).0;
        Ok(Memory { _owner: owner, address, bytes })
    }

    pub fn read<V: bytemuck::Pod>(&self, memory: &Memory, len: usize) -> Result<Vec<V>> {
        let mut values = vec![V::zeroed(); len];
        assert!(size_of_val(&*values) <= memory.bytes);
        // SAFETY: the memory holds that many.
        unsafe { result::memcpy_dtoh_sync(&mut values, memory.address) }?;
        Ok(values)
    }

    pub fn write<V: bytemuck::Pod>(&self, memory: &Memory, values: &[V]) -> Result<()> {
        assert!(size_of_val(values) <= memory.bytes);
        // SAFETY: as above.
        Ok(unsafe { result::memcpy_htod_sync(memory.address, values) }?)
    }

    /// The seconds from an idle GPU until it is idle again.
    pub fn seconds(&self, work: impl FnOnce() -> Result<()>) -> Result<f64> {
        self.stream.synchronize()?;
        seconds(|| work().and_then(|()| Ok(self.stream.synchronize()?)))
    }
}

fn matrix<'a, T: Scalar>(device: &Device, memory: &'a mut Memory, rows: usize) -> Result<MatrixMut<'a, T>> {
    let shape = (rows, memory.bytes / size_of::<T>() / rows);
    // SAFETY: the memory holds that many columns, and stays borrowed.
    Ok(unsafe { MatrixMut::from_device_ptr(device, memory.address as *mut T, shape, (1, rows as isize)) }?)
}

pub fn measure<T: Scalar>(card: &Card, problem: &Problem<T>) -> Result<Vec<Match>> {
    let (device, (rows, cols)) = (Device::cuda(0)?, problem.a.shape());
    let columns = |count: usize| card.allocate(rows * count * size_of::<T>());
    let (mut given, mut work) = ([columns(cols)?, columns(1)?], [columns(cols)?, columns(1)?]);
    let [a, b] = given.each_mut().map(|memory| matrix::<T>(&device, memory, rows));
    let (mut a, mut b) = (a?, b?);
    a.copy_from(problem.a.as_ref())?;
    b.copy_from(&problem.b[..])?;
    let system: [MatrixRef<'_, T>; 2] = [a.view(), b.view()];

    let mut peers = vec![("cuSOLVER", None)];
    if problem.task == Task::Refined {
        peers.extend([("IRSXgesv, TF32", Some(Lowest::Tf32)), ("IRSXgesv, FP16", Some(Lowest::Fp16))]);
    }
    let against = |(name, lowest)| {
        let mut peer = Cusolver::new(card, T::DTYPE, (rows, cols), problem.task, lowest, &work)?;
        problem.contest(
            name,
            BUDGET,
            || problem.ours(&device, system[0], system[1]),
            || {
                for (memory, original) in work.iter_mut().zip(system) {
                    matrix(&device, memory, rows)?.copy_from(original)?;
                }
                peer.run(&work)
            },
        )
    };
    let matches = peers.into_iter().map(against).collect();
    device.release_memory()?;
    matches
}
