//! Sparse Cholesky on a GPU: lays out the tree, and launches the kernels of `kernels/fronts`, two to a level.

mod schedule;
mod sweep;
mod tree;

use std::marker::PhantomData;
use std::sync::Arc;

use bytemuck::Zeroable;
use ferrolve_core::kernels::{Backend, Breakdown, Buffer, FrontKernels, FrontPlan, LargeFront};
use ferrolve_core::{
    Dtype, Fronts, Layout, Levels, Order, Part, Result, Scalar, Target, View, ViewMut, memory,
};

use self::schedule::{FrontTile, Level, Schedule, Share};
use self::sweep::Sweep;
use self::tree::TreeArgument;
use crate::catalog::sparse::Sparse;
use crate::catalog::{Kernel, Routine, WORKERS};
use crate::cholesky::StatusWord;
use crate::context::{Gpu, OnGpu};
use crate::launch::MatrixArgument;
use crate::memory::Allocation;

/// All of a plan that does not depend on the scalar type but through its size.
struct Factor {
    gpu: Gpu,
    dtype: Dtype,
    fronts: Arc<Fronts>,
    levels: Vec<Level>,
    update_starts: Vec<u64>,
    tree: TreeArgument,
    sweep: Sweep,
    /// The panels, then the room for updates.
    values: Allocation,
    /// The statuses, the word that names a failure, and the counters. Each factorization clears them.
    state: Allocation,
    state_bytes: usize,
    targets: Allocation,
    shares: Allocation,
    tiles: Allocation,
    _structure: [Allocation; 6],
}

impl Factor {
    fn new(gpu: &Gpu, dtype: Dtype, fronts: &Arc<Fronts>) -> Result<Self> {
        let levels = Levels::of(&fronts.nodes);
        let values = gpu
            .allocate_bytes(fronts.entries().saturating_add(levels.room).saturating_mul(dtype.bytes()))
            .map_err(|error| error.during("the sparse factor"))?;
        let eliminate = Kernel { routine: Routine::eliminate(dtype), dtype };
        let others = [Sparse::Spread, Sparse::Assemble, Sparse::Sweep]
            .map(|step| Kernel { routine: Routine::Sparse(step), dtype });
        let schedule =
            Schedule::new(&fronts.nodes, &levels, eliminate.tile(), gpu.profile.most_front_products.into());
        let needed = others.into_iter().chain((!schedule.tiles.is_empty()).then_some(eliminate));
        gpu.load(&needed.collect::<Vec<_>>())?;

        let structure = [
            gpu.upload_records(&fronts.nodes)?,
            gpu.upload_slice(&fronts.children)?,
            gpu.upload_slice(&fronts.borders)?,
            gpu.upload_slice(&fronts.places)?,
            gpu.upload_slice(&fronts.order)?,
            gpu.upload_slice(&levels.updates)?,
        ];
        let statuses = fronts.nodes.len() * size_of::<StatusWord>();
        let state_bytes = statuses + (1 + schedule.counters) * size_of::<u32>();
        let state = gpu.allocate_filled(state_bytes, 0)?;
        Ok(Self {
            gpu: *gpu,
            dtype,
            fronts: fronts.clone(),
            tree: TreeArgument {
                structure: structure.each_ref().map(|array| array.address),
                panels: values.address,
                updates: values.address + (fronts.entries() * dtype.bytes()) as u64,
                statuses: state.address,
                failure: state.address + statuses as u64,
            },
            sweep: Sweep::new(gpu, fronts, &levels)?,
            values,
            state,
            state_bytes,
            targets: gpu.upload_slice(&fronts.targets)?,
            shares: gpu.upload_records(&schedule.shares)?,
            tiles: gpu.upload_records(&schedule.tiles)?,
            levels: schedule.levels,
            update_starts: levels.updates,
            _structure: structure,
        })
    }

    fn kernel(&self, routine: Routine) -> Kernel {
        Kernel { routine, dtype: self.dtype }
    }

    /// Assembles a level, and eliminates all but its large fronts.
    fn climb(&self, level: &Level) -> Result<()> {
        let Level { shares, for_blocks, tiles, .. } = level;
        let blocks = for_blocks + (shares.len() - for_blocks).div_ceil(Sparse::Assemble.warps());
        let first_share = self.shares.address + (shares.start * size_of::<Share>()) as u64;
        let first_tile = self.tiles.address + (tiles.start * size_of::<FrontTile>()) as u64;
        let counters = self.tree.failure + size_of::<u32>() as u64;
        let (assemble, eliminate) = (Routine::Sparse(Sparse::Assemble), Routine::eliminate(self.dtype));
        let (for_blocks, count) = (*for_blocks as i32, shares.len() as i32);
        // SAFETY: the schedule was made from this tree, and gives each entry to one team.
        unsafe {
            self.gpu.launch(
                self.kernel(assemble),
                blocks,
                [&self.tree, &first_share, &for_blocks, &count],
            )?;
            self.gpu.launch(self.kernel(eliminate), tiles.len(), [&self.tree, &first_tile, &counters])
        }
    }

    fn breakdown(&self) -> Result<Option<Breakdown>> {
        let (mut failure, mut status) = ([0u32], [StatusWord::zeroed()]);
        // SAFETY: the word is in the state.
        unsafe { self.gpu.read(self.tree.failure, &mut failure) }?;
        let index = !failure[0] as usize;
        let Some(front) = self.fronts.nodes.get(index) else { return Ok(None) };
        // SAFETY: so is a status for each front.
        unsafe { self.gpu.read(self.tree.statuses + (index * size_of_val(&status)) as u64, &mut status) }?;
        Ok(status[0].breakdown().map(|own| Breakdown { column: front.first as usize + own.column, ..own }))
    }
}

struct Plan<T>(Factor, PhantomData<T>);

impl<T: Scalar> Plan<T> {
    /// The column-major matrix that starts this many scalars after an address.
    ///
    /// # Safety
    /// It must lie in the plan's values, and nothing else may write it while the view lives.
    unsafe fn part(&self, address: u64, start: u64, rows: usize, cols: usize) -> ViewMut<'_, T, OnGpu> {
        let origin = (address + start * size_of::<T>() as u64) as *mut T;
        // SAFETY: the caller vouches for it.
        unsafe { ViewMut::from_raw(origin, Layout::contiguous(rows, cols, Order::ColumnMajor)) }
    }

    /// # Safety
    /// There must be a target in the panels for each value, and the side that is written must be exclusive.
    unsafe fn spread(&self, values: View<'_, T, OnGpu>, targets: &Allocation, gathers: bool) -> Result<()> {
        let (Factor { gpu, tree, .. }, blocks) = (&self.0, values.rows().div_ceil(WORKERS));
        let (kernel, values) =
            (Kernel::of::<T>(Routine::Sparse(Sparse::Spread)), MatrixArgument::all(values)?);
        // SAFETY: the caller vouches for it.
        unsafe { gpu.launch(kernel, blocks, [&values, &targets.address, &tree.panels, &i32::from(gathers)]) }
    }

    fn download(&self, column: View<'_, T, OnGpu>) -> Result<Vec<T>> {
        let mut values = memory::zeros(column.rows() as u128, "a copy of the factor")?;
        self.0.gpu.download(column, ViewMut::column(&mut values), Part::All)?;
        Ok(values)
    }
}

impl<T: Scalar> FrontPlan<T, OnGpu> for Plan<T> {
    fn load(&mut self, values: View<'_, T, OnGpu>) -> Result<()> {
        let Factor { gpu, fronts, state, state_bytes, targets, .. } = &self.0;
        assert_eq!((values.rows(), values.cols()), (fronts.targets.len(), 1));
        gpu.fill(&self.0.values, fronts.entries() * size_of::<T>(), 0)?;
        gpu.fill(state, *state_bytes, 0)?;
        // SAFETY: the length is asserted, and the plan is exclusive.
        unsafe { self.spread(values, targets, false) }
    }

    fn levels(&self) -> usize {
        self.0.levels.len()
    }

    fn eliminate(&mut self, level: usize) -> Result<Vec<LargeFront<'_, T, OnGpu>>> {
        let Factor { fronts, levels, update_starts, tree, .. } = &self.0;
        self.0.climb(&levels[level])?;
        let lend = |&index: &u32| {
            let (front, start) = (&fronts.nodes[index as usize], update_starts[index as usize]);
            let (width, border) = (front.width as usize, front.border as usize);
            // SAFETY: the parts of a level's fronts do not overlap, and the plan stays borrowed.
            unsafe {
                LargeFront {
                    first: front.first as usize,
                    panel: self.part(tree.panels, front.panel, front.height(), width),
                    update: self.part(tree.updates, start, border, border),
                }
            }
        };
        Ok(levels[level].large.iter().map(lend).collect())
    }

    fn finish(&mut self) -> Result<Option<Breakdown>> {
        self.0.breakdown()
    }

    fn solve(&self, x: ViewMut<'_, T, OnGpu>) -> Result<()> {
        let Factor { gpu, fronts, tree, sweep, .. } = &self.0;
        assert_eq!(x.rows(), fronts.order.len());
        // SAFETY: both were made from these fronts, and the order is asserted.
        unsafe { sweep.solve(gpu, tree, x) }
    }

    fn diagonal(&self) -> Result<Vec<T>> {
        let Factor { gpu, fronts, .. } = &self.0;
        let targets: Vec<_> = fronts.diagonal_places().map(|place| Target::new(place, false)).collect();
        let diagonal = gpu.allocate::<T>(targets.len(), 1, Order::ColumnMajor)?;
        // SAFETY: the column is ours, and has a place for each target.
        unsafe { self.spread(diagonal.view(), &gpu.upload_slice(&targets)?, true) }?;
        self.download(diagonal.view())
    }

    fn panels(&self) -> Result<Vec<T>> {
        // SAFETY: the values start with the panels, which are only read.
        self.download(unsafe { self.part(self.0.tree.panels, 0, self.0.fronts.entries(), 1) }.into_view())
    }
}

impl FrontKernels for Gpu {
    fn plan_fronts<T: Scalar>(&self, fronts: &Arc<Fronts>) -> Result<Box<dyn FrontPlan<T, OnGpu>>> {
        Ok(Box::new(Plan(Factor::new(self, T::DTYPE, fronts)?, PhantomData)))
    }
}
