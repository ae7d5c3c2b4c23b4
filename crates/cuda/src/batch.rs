//! Launches the kernels of `kernels/batch`.

use bytemuck::Zeroable;
use ferrolve_core::kernels::{BatchKernels, Breakdown, Statuses};
use ferrolve_core::{Items, ItemsMut, Part, Result, Scalar};

use crate::catalog::{Kernel, Routine, WORKERS, small_shapes};
use crate::cholesky::StatusWord;
use crate::context::{Gpu, OnGpu};
use crate::launch::{Argument, MatrixArgument};
use crate::memory::Allocation;

/// The twin of `Items` in `batch/items.cuh`.
#[repr(C)]
pub(crate) struct ItemsArgument {
    first: MatrixArgument,
    step: i64,
    count: i64,
}

impl Argument for ItemsArgument {}

impl ItemsArgument {
    pub fn new<T: Scalar>(items: Items<'_, T, OnGpu>, part: Part) -> Result<Self> {
        let first = MatrixArgument::part(items.first(), part)?;
        Ok(Self { first, step: items.step() as i64, count: items.count() as i64 })
    }
}

/// A status word for each item.
struct Words {
    gpu: Gpu,
    memory: Allocation,
    count: usize,
}

impl Statuses for Words {
    fn read(&self) -> Result<Vec<(usize, Breakdown)>> {
        let mut words = vec![StatusWord::zeroed(); self.count];
        // SAFETY: the memory holds that many.
        unsafe { self.gpu.read(self.memory.address, &mut words) }?;
        Ok(words.iter().enumerate().filter_map(|(item, word)| Some((item, word.breakdown()?))).collect())
    }
}

/// The lanes of a warp that share a column of `n` entries.
fn lanes_for(n: usize) -> usize {
    n.next_power_of_two().min(32)
}

impl BatchKernels for Gpu {
    fn copy_lower_items<T: Scalar>(
        &self,
        from: Items<'_, T, OnGpu>,
        to: ItemsMut<'_, T, OnGpu>,
    ) -> Result<()> {
        let (n, to) = (from.first().rows(), to.view());
        assert!([from.first().cols(), to.first().rows(), to.first().cols()] == [n; 3]);
        assert_eq!(from.count(), to.count());
        let blocks = (n * n * to.count()).div_ceil(WORKERS);
        let (from, to) = (ItemsArgument::new(from, Part::Lower)?, ItemsArgument::new(to, Part::All)?);
        // SAFETY: the shapes agree, and the kernel writes only `to`, which is exclusive.
        unsafe { self.launch(Kernel::of::<T>(Routine::CopyItems), blocks, [&from, &to]) }
    }

    fn factor_items<T: Scalar>(&self, a: ItemsMut<'_, T, OnGpu>) -> Result<Box<dyn Statuses>> {
        let (n, count) = (a.view().first().rows(), a.view().count());
        assert_eq!(n, a.view().first().cols());
        if n == 0 {
            return Ok(Box::new(Vec::new()));
        }
        let (items, bytes) = (ItemsArgument::new(a.view(), Part::Lower)?, count * size_of::<StatusWord>());
        let memory = self.allocate_bytes(bytes)?;
        let order = a.view().first().layout().order();
        let small = small_shapes(T::DTYPE, order).find(|(lanes, rows)| usize::from(lanes * rows) >= n);
        let in_one_warp = match small {
            Some((lanes, rows)) => Some((Routine::Small { lanes, rows, order }, lanes)),
            None => (n <= self.profile.warps_up_to(T::DTYPE, count)).then_some((Routine::Medium, 32)),
        };
        if let Some((routine, lanes)) = in_one_warp {
            let kernel = Kernel::of::<T>(routine);
            let blocks = (count * usize::from(lanes)).div_ceil(kernel.threads(self.target));
            // SAFETY: the items are exclusive and fit the kernel, and each has a status word.
            unsafe { self.launch(kernel, blocks, [&items, &memory.address]) }?;
        } else {
            let kernel =
                Kernel::of::<T>(Routine::Tiled { narrow: self.profile.has_narrow_tiles(T::DTYPE, n) });
            let (tiles, wave) = (n.div_ceil(kernel.tile()), self.profile.batch_wave as i32);
            let counters = self.allocate_filled((1 + count * tiles) * size_of::<i32>(), 0)?;
            self.fill(&memory, bytes, 0)?;
            let blocks = count * (tiles * (tiles + 1) / 2);
            // SAFETY: as above, and each tile row has a counter.
            unsafe { self.launch(kernel, blocks, [&items, &memory.address, &counters.address, &wave]) }?;
        }
        Ok(Box::new(Words { gpu: *self, memory, count }))
    }

    fn solve_lower_items<T: Scalar>(&self, l: Items<'_, T, OnGpu>, x: ItemsMut<'_, T, OnGpu>) -> Result<()> {
        let (n, x) = (l.first().rows(), x.view());
        assert!(l.first().cols() == n && x.first().rows() == n && l.count() == x.count());
        let (blocks, lanes) =
            ((x.count() * x.first().cols() * lanes_for(n)).div_ceil(WORKERS), lanes_for(n) as i32);
        let (l, x) = (ItemsArgument::new(l, Part::Lower)?, ItemsArgument::new(x, Part::All)?);
        // SAFETY: the shapes agree, and the kernel writes only `x`, which is exclusive.
        unsafe { self.launch(Kernel::of::<T>(Routine::SolveItems), blocks, [&l, &x, &lanes]) }
    }

    fn logdet_items<T: Scalar>(&self, l: Items<'_, T, OnGpu>) -> Result<Vec<f64>> {
        let (mut logdets, lanes) = (vec![0.0; l.count()], lanes_for(l.first().rows()));
        if logdets.is_empty() {
            return Ok(logdets);
        }
        let output = self.allocate_bytes(size_of_val(&*logdets))?;
        let (blocks, l) = ((l.count() * lanes).div_ceil(WORKERS), ItemsArgument::new(l, Part::Lower)?);
        // SAFETY: the output has a place for each item.
        unsafe {
            self.launch(
                Kernel::of::<T>(Routine::LogdetItems),
                blocks,
                [&l, &output.address, &(lanes as i32)],
            )?;
            self.read(output.address, &mut logdets)?;
        }
        Ok(logdets)
    }

    /// The packed operands of a lone factorization pay once it has the tiles to fill the card.
    fn factors_singly<T: Scalar>(&self, n: usize) -> bool {
        n >= self.profile.singly_from / if T::DTYPE.is_complex() { 2 } else { 1 }
    }

    /// One warp a column takes time like n², however few there are, and each column reads L again.
    fn solves_singly(&self, n: usize, count: usize, cols: usize) -> bool {
        const ENTRIES_PER_LAUNCH: usize = 25_000;
        count <= n * n / ENTRIES_PER_LAUNCH
            || cols > self.profile.most_vectors && n * cols >= 4 * ENTRIES_PER_LAUNCH
    }
}
