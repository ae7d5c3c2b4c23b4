//! The eigenpairs of a batch: its waves, and the three kernels that each takes.

use ferrolve_core::kernels::Outcome;
use ferrolve_core::{Dtype, ErrorKind, Integers, Items, Part, Result, Scalar};

use crate::batch::ItemsArgument;
use crate::catalog::lapack::Chore;
use crate::catalog::spectral::{LANE_ROWS, MOST_SWEEPS_EACH, PATCH, ROW_BYTES, Spectral, TURNS, lane_cols};
use crate::catalog::{Kernel, Routine, WORKERS};
use crate::context::{Gpu, OnGpu};
use crate::function::Function;
use crate::lapack::narrow;
use crate::launch::Argument;
use crate::memory::Allocation;

pub(super) fn kernel(step: Spectral, dtype: Dtype) -> Kernel {
    Kernel { routine: Routine::Spectral(step), dtype }
}

/// The twins of `Outcome` in `eigen/wave.cuh`, but for its last, `Unfinished`.
const OUTCOMES: [Outcome; 4] =
    [Outcome::Found, Outcome::NotFinite, Outcome::NotConverged, Outcome::OutOfRange];

/// The twin of `Wave` there.
#[repr(C)]
struct WaveArgument {
    arrays: [u64; 8],
    n: i32,
    capacity: i32,
}

impl Argument for WaveArgument {}

/// A kernel, as it is launched for one order.
struct Stage {
    function: Function,
    threads: usize,
}

/// The kernels for items that are divided and conquered, or else for the QL iteration.
pub(super) fn item_kernels(dtype: Dtype, divides: bool) -> [Kernel; 3] {
    use Spectral::*;
    let [solve, finish] = if divides { [DivideItems, ReflectItems] } else { [IterateItems, RotateItems] };
    [kernel(ReduceItems, dtype), kernel(solve, dtype.real()), kernel(finish, dtype)]
}

/// Room for the items that are in progress.
pub(super) struct Wave {
    gpu: Gpu,
    dtype: Dtype,
    argument: WaveArgument,
    divides: bool,
    /// The most items that it takes.
    pub size: usize,
    _arrays: Vec<Allocation>,
}

impl Wave {
    pub fn new(gpu: &Gpu, dtype: Dtype, n: usize, count: usize, has_vectors: bool) -> Result<Self> {
        let (real, divides) = (dtype.real().bytes(), gpu.profile.divides_items(n, count, has_vectors));
        let capacity = if has_vectors && !divides { gpu.profile.listed_runs(n) } else { 0 };
        gpu.load(&item_kernels(dtype, divides))?;
        let bytes = [
            4,
            16,
            2 * n * real,
            n * (n | 1) * dtype.bytes(),
            capacity * TURNS * 2 * real,
            if divides { 3 * n.next_multiple_of(PATCH).pow(2) * real } else { 0 },
            capacity * 2,
            n * 2,
        ];
        let mut most = (gpu.profile.most_packed_bytes / bytes.iter().sum::<usize>()).max(1);
        let (size, arrays) = loop {
            let size = count.div_ceil(count.div_ceil(most).max(1)).max(1);
            match bytes.iter().map(|bytes| gpu.allocate_bytes(bytes * size)).collect::<Result<Vec<_>>>() {
                Err(error) if error.kind() == ErrorKind::OutOfMemory && size > 1 => most = size / 2,
                arrays => break (size, arrays?),
            }
        };
        let addresses = std::array::from_fn(|index| arrays[index].address);
        let argument = WaveArgument { arrays: addresses, n: n as i32, capacity: capacity as i32 };
        Ok(Self { gpu: *gpu, dtype, argument, divides, size, _arrays: arrays })
    }

    /// With the most threads, up to `wanted`, that can each have so much shared memory.
    fn stage(&self, step: Spectral, dtype: Dtype, wanted: usize, bytes_each: usize) -> Result<Stage> {
        let kernel = kernel(step, dtype);
        let threads = 1 << wanted.min(kernel.shared_bytes(self.gpu.target) / bytes_each).ilog2();
        Ok(Stage { function: self.gpu.function(kernel, "")?.shaped(threads, threads * bytes_each), threads })
    }

    /// # Safety
    /// The items must have the wave's type and order, and be no more than its size.
    unsafe fn reduce(&self, a: &ItemsArgument, count: usize) -> Result<()> {
        let (gpu, n, kernel) =
            (&self.gpu, self.argument.n as usize, kernel(Spectral::ReduceItems, self.dtype));
        let threads = (n * n / 32).next_multiple_of(32).clamp(32, kernel.threads(gpu.target));
        let bytes = |kept: usize| (4 * n + n.max(threads) + kept * (kept | 1)) * self.dtype.bytes();
        // A small part of a large item would save less than the blocks that it crowds out.
        let kept = (n / 2..=n).rfind(|&kept| bytes(kept) <= kernel.shared_bytes(gpu.target)).unwrap_or(0);
        let function = gpu.function(kernel, "")?.shaped(threads, bytes(kept));
        // SAFETY: the caller vouches for the items, and the kernel writes only the wave.
        unsafe { gpu.launch_function(function, count, [a, &self.argument, &(kept as i32)]) }
    }

    /// Divide and conquer on the reduced items.
    ///
    /// # Safety
    /// As for [`decompose`](Self::decompose).
    unsafe fn divide(&self, count: usize, values: u64, vectors: &ItemsArgument, cols: usize) -> Result<()> {
        let (Self { gpu, dtype, argument, .. }, n) = (self, self.argument.n as usize);
        let [_, divide, reflect] = item_kernels(*dtype, true);
        // Threads beyond one for each row help only with the products.
        let each = if count <= gpu.properties().multiprocessors { 4 } else { 1 };
        let threads = (each * n).next_multiple_of(32).min(divide.threads(gpu.target));
        let divide = gpu.function(divide, "")?.shaped(threads, n * ROW_BYTES);
        let lanes = n.div_ceil(LANE_ROWS).next_power_of_two();
        let blocks = (count * cols.div_ceil(lane_cols(*dtype)) * lanes).div_ceil(reflect.threads(gpu.target));
        // SAFETY: the caller's promises.
        unsafe {
            gpu.launch_function(divide, count, [argument, &values, &i32::from(cols > 0)])?;
            gpu.launch(reflect, blocks, [argument, vectors, &(lanes as i32)])
        }
    }

    /// A round of the QL iteration on them.
    ///
    /// # Safety
    /// As for [`decompose`](Self::decompose).
    unsafe fn iterate(
        &self,
        count: usize,
        values: u64,
        vectors: &ItemsArgument,
        is_first: bool,
    ) -> Result<()> {
        let (Self { gpu, dtype, argument, .. }, n) = (self, self.argument.n as usize);
        // The items of a warp wait for each other, so they share one only when the schedulers are all busy.
        let sharing = count.div_ceil(4 * gpu.properties().multiprocessors).min(32);
        let iterate =
            self.stage(Spectral::IterateItems, dtype.real(), sharing, (2 * n + 1) * dtype.real().bytes())?;
        // SAFETY: the caller's promises.
        unsafe {
            gpu.launch_function(
                iterate.function,
                count.div_ceil(iterate.threads),
                [argument, &(count as i32), &values],
            )
        }?;
        if argument.capacity == 0 {
            return Ok(());
        }
        let rotate = self.stage(Spectral::RotateItems, *dtype, 32, (n + TURNS) * dtype.bytes())?;
        let blocks = (n * count).div_ceil(rotate.threads);
        // SAFETY: as above.
        unsafe { gpu.launch_function(rotate.function, blocks, [argument, vectors, &i32::from(is_first)]) }
    }

    /// # Safety
    /// The items must have the wave's type and order, and be no more than its size. `values` is the address of a column
    /// for each. Those and the vectors, which have no columns unless the wave is for them, must be exclusive.
    ///
    /// With an `info` for each item, this does not wait for the outcomes, and returns none.
    pub unsafe fn decompose<T: Scalar>(
        &self,
        a: Items<'_, T, OnGpu>,
        values: u64,
        vectors: Items<'_, T, OnGpu>,
        info: Option<Integers<'_>>,
    ) -> Result<Vec<Outcome>> {
        let (Self { gpu, argument, .. }, count, cols) = (self, a.count(), vectors.first().cols());
        let (a, vectors) = (ItemsArgument::new(a, Part::Lower)?, ItemsArgument::new(vectors, Part::All)?);
        // SAFETY: the caller vouches for all of them.
        unsafe { self.reduce(&a, count) }?;
        // SAFETY: as above.
        let round = |is_first: bool| unsafe {
            match self.divides {
                true => self.divide(count, values, &vectors, cols),
                false => self.iterate(count, values, &vectors, is_first),
            }
        };
        round(true)?;
        if let Some(info) = info {
            (1..self.most_rounds()).try_for_each(|_| round(false))?;
            let (kernel, blocks) = (Chore::Outcomes.of::<f64>(), info.len().div_ceil(WORKERS));
            // SAFETY: there are no more integers than items.
            unsafe {
                gpu.launch(kernel, blocks, [argument, &(info.len().min(count) as i32), &narrow(info)])
            }?;
            return Ok(Vec::new());
        }
        let mut outcomes = vec![0u32; count];
        loop {
            // SAFETY: each item has an outcome.
            unsafe { gpu.read(argument.arrays[0], &mut outcomes) }?;
            match outcomes.iter().map(|&outcome| OUTCOMES.get(outcome as usize).copied()).collect() {
                Some(outcomes) => return Ok(outcomes),
                None => round(false)?,
            }
        }
    }

    /// The rounds after which every item is finished or has run out of sweeps. Nearly all need only the first.
    fn most_rounds(&self) -> usize {
        let (n, capacity) = (self.argument.n as usize, self.argument.capacity as usize);
        if capacity == 0 { 1 } else { (MOST_SWEEPS_EACH * n).div_ceil(capacity / n.div_ceil(TURNS)) }
    }
}
