//! Solves with a sparse Cholesky factor: the strips of `sweep.cu`, and its launch.

use bytemuck::{Pod, Zeroable};
use ferrolve_core::{Error, Front, Fronts, Levels, Result, Scalar, ViewMut, memory, pieces};

use super::tree::TreeArgument;
use crate::catalog::sparse::Sparse;
use crate::catalog::{Kernel, Routine};
use crate::context::{Gpu, OnGpu};
use crate::launch::{Argument, MatrixArgument};
use crate::memory::Allocation;
use crate::relay::Relay;

/// The twin of `Strip` in `fronts/sweep.cu`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Strip {
    front: u32,
    start: u32,
}

/// The twin of `Sweep` there.
#[repr(C)]
struct SweepArgument {
    /// The strips, the starts and the sources.
    arrays: [u64; 3],
    upward: u64,
    count: u64,
    slots: u64,
}

impl Argument for SweepArgument {}

/// Strips of the first `len` rows or columns of each front, level after level.
fn strips(nodes: &[Front], levels: &Levels, len: impl Fn(&Front) -> u32) -> Vec<Strip> {
    let of_front =
        |&front: &u32| (0..len(&nodes[front as usize])).step_by(32).map(move |start| Strip { front, start });
    levels.fronts.iter().flatten().flat_map(of_front).collect()
}

/// For each slot, where its sources start; and those, which are the slots of children, ascending.
fn sources(fronts: &Fronts) -> Result<[Vec<u32>; 2]> {
    const WHAT: &str = "the schedule of a sparse solve";
    let (n, borders) = (fronts.order.len(), fronts.borders.len());
    if n + borders >= u32::MAX as usize {
        return Err(Error::invalid("the fronts have more than 2^32 rows in all, which is the GPU's limit"));
    }
    let each_link = |visit: &mut dyn FnMut(usize, usize)| {
        for child in &fronts.nodes {
            let Some(parent) = fronts.nodes.get(child.parent as usize) else { continue };
            for (below, &place) in child.border_range().zip(&fronts.places[child.border_range()]) {
                let slot = match place.checked_sub(parent.width) {
                    None => (parent.first + place) as usize,
                    Some(row) => n + parent.below as usize + row as usize,
                };
                visit(slot, n + below);
            }
        }
    };
    // Each start is counted one place late, and filling moves it to where the next list starts.
    let mut starts: Vec<u32> = memory::zeros((n + borders + 2) as u128, WHAT)?;
    each_link(&mut |slot, _| starts[slot + 2] += 1);
    (1..starts.len()).for_each(|slot| starts[slot] += starts[slot - 1]);
    let mut sources = memory::zeros(borders as u128, WHAT)?;
    each_link(&mut |slot, source| {
        sources[starts[slot + 1] as usize] = source as u32;
        starts[slot + 1] += 1;
    });
    Ok([starts, sources])
}

/// What a solve reads besides the tree.
pub struct Sweep {
    argument: SweepArgument,
    _arrays: [Allocation; 3],
}

impl Sweep {
    pub fn new(gpu: &Gpu, fronts: &Fronts, levels: &Levels) -> Result<Self> {
        let mut both = strips(&fronts.nodes, levels, |front| front.width + front.border);
        let upward = both.len() as u64;
        both.extend(strips(&fronts.nodes, levels, |front| front.width).into_iter().rev());
        let [starts, sources] = sources(fronts)?;
        let arrays = [gpu.upload_records(&both)?, gpu.upload_slice(&starts)?, gpu.upload_slice(&sources)?];
        let argument = SweepArgument {
            arrays: arrays.each_ref().map(|array| array.address),
            upward,
            count: both.len() as u64,
            slots: (fronts.order.len() + fronts.borders.len()) as u64,
        };
        Ok(Self { argument, _arrays: arrays })
    }

    /// X = A⁻¹ X. Each call has a relay of its own, so calls may overlap.
    ///
    /// # Safety
    /// The tree must be that of the same fronts, with values of this type, and X must have its order.
    pub unsafe fn solve<T: Scalar>(
        &self,
        gpu: &Gpu,
        tree: &TreeArgument,
        x: ViewMut<'_, T, OnGpu>,
    ) -> Result<()> {
        /// The columns that share a launch, and so find each other's squares in L2.
        const MOST_COLUMNS: usize = 16;
        /// No multiprocessor runs more blocks at once.
        const RESIDENT: usize = 32;
        let (x, n, strips) = (x.view(), x.rows(), self.argument.count as usize);
        let kernel = Kernel::of::<T>(Routine::Sparse(Sparse::Sweep));
        pieces(0..x.cols(), MOST_COLUMNS).try_for_each(|columns| {
            let x = x.block(0..n, columns);
            let relay = Relay::new(gpu, T::DTYPE, x.cols() * (self.argument.slots as usize + n))?;
            let blocks = (strips * x.cols()).min(RESIDENT * gpu.properties().multiprocessors);
            let x = MatrixArgument::all(x)?;
            // SAFETY: the caller vouches for the shapes, and the kernel writes only `x` and the relay.
            unsafe {
                gpu.launch(kernel, blocks, [tree, &self.argument, &x, &relay.ticket(), &relay.scalars()])
            }
        })
    }
}
