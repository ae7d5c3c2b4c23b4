//! Sparse LU with fixed pivots on a GPU: lays out the items, and launches the kernels of `kernels/refactor`.

mod jobs;
mod solve;

use std::marker::PhantomData;
use std::sync::{Arc, OnceLock};

use ferrolve_core::kernels::{Backend, Health, RefactorKernels, RefactorPlan};
use ferrolve_core::{Dtype, Error, Layout, LuPattern, Order, Part, Result, Scalar, View, ViewMut, memory};

pub(crate) use self::solve::System;
use crate::catalog::sparse::{Sparse, column_room};
use crate::catalog::{Kernel, Routine};
use crate::context::{Gpu, OnGpu};
use crate::launch::{Argument, MatrixArgument};
use crate::memory::Allocation;
use crate::relay::Relay;

/// Kernels count in 32 bits, and step a little past an end before they compare.
pub(crate) const MOST_ENTRIES: usize = u32::MAX as usize - (1 << 16);

/// The twin of `Factors` in `refactor/items.cuh`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct FactorsArgument {
    pub entries: u64,
    pub step: u64,
    pub n: i32,
    pub groups: i32,
    pub shift: u32,
}

impl Argument for FactorsArgument {}

/// The twin of `Pattern` in `refactor/refactor.cu`.
#[repr(C)]
struct PatternArgument {
    /// The jobs, schedule, columns, rows, inputs and witnesses.
    structure: [u64; 6],
    scales: [u64; 2],
}

impl Argument for PatternArgument {}

/// All of a plan that does not depend on the scalar type but through its size.
struct Factors {
    gpu: Gpu,
    dtype: Dtype,
    pattern: Arc<LuPattern>,
    count: usize,
    jobs: usize,
    argument: FactorsArgument,
    entries: Relay,
    structure: [Allocation; 6],
    /// The order and scales of the rows, then of the columns.
    sides: [[Allocation; 2]; 2],
    systems: [OnceLock<System>; 2],
    /// For whole groups, on the device and on the host.
    healths: (Allocation, Vec<Health>),
}

impl Factors {
    fn new(gpu: &Gpu, dtype: Dtype, pattern: &Arc<LuPattern>, count: usize) -> Result<Self> {
        const WHAT: &str = "the sparse factorization";
        let width = count.min(gpu.profile.interleaved_items.into()).next_power_of_two().min(32);
        let (groups, schedule) = (count.div_ceil(width), pattern.column_schedule());
        let (jobs, len) =
            jobs::jobs(&pattern.columns, &schedule, pattern.rows.len(), column_room(dtype) / width);
        let entries = Relay::new(gpu, dtype, (len * width).saturating_mul(groups))
            .map_err(|error| error.during(WHAT))?;
        if len > MOST_ENTRIES {
            return Err(Error::invalid(format!("{WHAT} has {len} entries, beyond the GPU's limit of 2^32")));
        }
        let steps = [Routine::Sparse(Sparse::Refactor), Routine::Sparse(Sparse::Substitute), Routine::Copy];
        gpu.load(&steps.map(|routine| Kernel { routine, dtype }))?;

        let healths: Vec<Health> = memory::zeros(groups as u128 * width as u128, WHAT)?;
        Ok(Self {
            gpu: *gpu,
            dtype,
            pattern: pattern.clone(),
            count,
            jobs: jobs.len(),
            argument: FactorsArgument {
                entries: entries.scalars(),
                step: (len * width) as u64,
                n: pattern.columns.len() as i32,
                groups: groups as i32,
                shift: width.ilog2(),
            },
            entries,
            structure: [
                gpu.upload_slice(&jobs)?,
                gpu.upload_slice(&schedule)?,
                gpu.upload_records(&pattern.columns)?,
                gpu.upload_slice(&pattern.rows)?,
                gpu.upload_slice(&pattern.inputs)?,
                gpu.upload_slice(&pattern.witnesses)?,
            ],
            sides: [
                [gpu.upload_slice(&pattern.row_order)?, gpu.upload_slice(&pattern.row_scales)?],
                [gpu.upload_slice(&pattern.col_order)?, gpu.upload_slice(&pattern.col_scales)?],
            ],
            systems: Default::default(),
            healths: (gpu.allocate_bytes(size_of_val(&*healths))?, healths),
        })
    }

    /// # Safety
    /// `values` must have the plan's type, a row for each stored entry of A, and a column for each item.
    unsafe fn refactor(&mut self, values: MatrixArgument, boost: f64) -> Result<&[Health]> {
        let Self { gpu, argument, healths: (on_device, healths), entries, .. } = self;
        if self.count == 0 {
            return Ok(&[]);
        }
        let pattern = PatternArgument {
            structure: self.structure.each_ref().map(|array| array.address),
            scales: self.sides.each_ref().map(|[_, scales]| scales.address),
        };
        let kernel = Kernel { routine: Routine::Sparse(Sparse::Refactor), dtype: self.dtype };
        let blocks = self.jobs * argument.groups as usize;
        entries.reset(gpu)?;
        gpu.fill(on_device, size_of_val(&**healths), 0)?;
        // SAFETY: the caller vouches for the values, and all else was laid out for this pattern.
        unsafe {
            gpu.launch(
                kernel,
                blocks,
                [argument, &pattern, &values, &boost, &on_device.address, &entries.ticket()],
            )?;
            gpu.read(on_device.address, healths)?;
        }
        Ok(&healths[..self.count])
    }
}

struct Plan<T>(Factors, PhantomData<T>);

impl<T: Scalar> RefactorPlan<T, OnGpu> for Plan<T> {
    fn refactor(&mut self, values: View<'_, T, OnGpu>, boost: f64) -> Result<&[Health]> {
        assert_eq!(values.cols(), self.0.count);
        // SAFETY: the columns are asserted, and the kernel reads a row that the view lacks as zero.
        unsafe { self.0.refactor(MatrixArgument::all(values)?, boost) }
    }

    fn solve(&self, is_adjoint: bool, x: ViewMut<'_, T, OnGpu>) -> Result<()> {
        self.0.solve(is_adjoint, x)
    }

    fn entries(&self) -> Result<Vec<T>> {
        let Factors { gpu, pattern, count, argument, .. } = &self.0;
        let len = if *count == 0 { 0 } else { pattern.rows.len() };
        let layout = Layout::contiguous(len, 1 << argument.shift, Order::RowMajor);
        // SAFETY: the entries start with those of the first group.
        let group = unsafe { View::<T, OnGpu>::from_raw(argument.entries as *const T, layout) };
        let mut entries = memory::zeros(len as u128, "a copy of the factors")?;
        gpu.download(group.block(0..len, 0..1), ViewMut::column(&mut entries), Part::All)?;
        Ok(entries)
    }
}

impl RefactorKernels for Gpu {
    fn plan_refactor<T: Scalar>(
        &self,
        pattern: &Arc<LuPattern>,
        count: usize,
    ) -> Result<Box<dyn RefactorPlan<T, OnGpu>>> {
        Ok(Box::new(Plan(Factors::new(self, T::DTYPE, pattern, count)?, PhantomData)))
    }
}
