//! Launches the general product of `kernels/product`, and packs its operands.

use std::iter;
use std::ops::Range;

use ferrolve_core::kernels::{Factors, Operand, Precision, ProductKernels, Update};
use ferrolve_core::{Dtype, ErrorKind, Part, Result, Scalar, View, ViewMut};

use crate::catalog::{Kernel, Operands, Routine, tile};
use crate::context::{Gpu, OnGpu};
use crate::launch::{Argument, MatrixArgument};
use crate::memory::Allocation;

/// The twin of `Source` in `product/source.cuh`.
#[derive(Clone, Copy)]
#[repr(C)]
struct SourceArgument {
    matrix: MatrixArgument,
    packed: u64,
    tops: u64,
}

impl Argument for SourceArgument {}

/// Room for the packed copy of one run of an operand's columns.
struct Room {
    packed: Allocation,
    tops: Allocation,
    tile_rows: usize,
}

/// Whether the rows of Y are the leading ones of X, so that one packed copy serves both.
fn shares_rows<T: Scalar>(Factors { x, y, balance, .. }: &Factors<'_, T, OnGpu>) -> bool {
    let identity = |Operand { view, part }: &Operand<'_, T, OnGpu>| {
        (view.origin(), view.layout().row_stride, view.layout().col_stride, view.is_conjugated(), *part)
    };
    balance.is_none() && identity(x) == identity(y) && y.view.rows() <= x.view.rows()
}

impl Gpu {
    /// What does the arithmetic of general products, in words.
    pub fn product_kernels(&self, dtype: Dtype) -> &'static str {
        Operands::packed(dtype, Precision::Full, self.target)
            .unwrap_or(Operands::Direct)
            .describe(dtype, self.target)
    }

    /// Room for operands of these heights, and the columns that it holds; or none, if there is too little.
    fn rooms<T: Scalar>(&self, heights: &[usize], columns: usize) -> Result<Option<(Vec<Room>, usize)>> {
        let side = tile(T::DTYPE);
        let tile_rows = || heights.iter().map(|rows| rows.div_ceil(side));
        let tile_bytes = side * side * size_of::<T>();
        let affordable = self.profile.most_packed_bytes / (tile_rows().sum::<usize>() * tile_bytes);
        let (tiles, most) = (columns.div_ceil(side), affordable.min(self.profile.deepest_sum));
        if most == 0 {
            return Ok(None);
        }
        let depth = tiles.div_ceil(tiles.div_ceil(most));
        let room = |tile_rows: usize| {
            let packed = self.allocate_bytes(tile_rows * depth * tile_bytes)?;
            Ok(Room { packed, tops: self.allocate_bytes(tile_rows * side * size_of::<i32>())?, tile_rows })
        };
        match tile_rows().map(room).collect::<Result<_>>() {
            Err(error) if error.kind() == ErrorKind::OutOfMemory => Ok(None),
            rooms => Ok(Some((rooms?, depth * side))),
        }
    }

    /// Packs `columns` of an operand into `room`, multiplied by the balance to the given power.
    fn pack<T: Scalar>(
        &self,
        operands: Operands,
        source: SourceArgument,
        room: &Room,
        columns: Range<usize>,
        balance: Option<(View<'_, T, OnGpu>, i32)>,
    ) -> Result<()> {
        let (kernel, side) = (Kernel { routine: Routine::Pack(operands), dtype: T::DTYPE }, tile(T::DTYPE));
        let (balance, power) = match balance {
            Some((balance, power)) => (MatrixArgument::all(balance.block(columns.clone(), 0..1))?, power),
            None => (source.matrix, 0),
        };
        let blocks = room.tile_rows * columns.len().div_ceil(side);
        // SAFETY: the room has a tile for each block, and a top for each row.
        let run =
            |measuring: i32| unsafe { self.launch(kernel, blocks, [&source, &balance, &power, &measuring]) };
        if operands.planes() > 0 {
            self.fill(&room.tops, room.tile_rows * side * size_of::<i32>(), 0)?;
            run(1)?;
        }
        run(0)
    }
}

impl ProductKernels for Gpu {
    fn multiply<T: Scalar>(
        &self,
        factors: Factors<'_, T, OnGpu>,
        c: ViewMut<'_, T, OnGpu>,
        part: Part,
        update: Update,
    ) -> Result<()> {
        let (Factors { x, y, balance, is_schur }, dtype) = (&factors, T::DTYPE);
        let (depth, side) = (x.view.cols(), tile(dtype));
        assert!(depth > 0 && (x.view.rows(), y.view.rows(), y.view.cols()) == (c.rows(), c.cols(), depth));
        if c.layout().is_empty() {
            return Ok(());
        }
        let heights = &[c.rows(), c.cols()][..if shares_rows(&factors) { 1 } else { 2 }];
        let (operands, (rooms, run)) = match Operands::packed(dtype, Precision::Full, self.target) {
            Some(operands) => self.rooms::<T>(heights, depth)?.map(|rooms| (operands, rooms)),
            None => None,
        }
        .unwrap_or((Operands::Direct, (Vec::new(), self.profile.deepest_sum * side)));

        // The direct product reads both as they are stored.
        let conjugated = operands != Operands::Direct || x.view.is_conjugated() == y.view.is_conjugated();
        let kernel = Kernel { routine: Routine::Product { operands, conjugated }, dtype };
        let (blocks, target) =
            (c.rows().div_ceil(side) * c.cols().div_ceil(side), MatrixArgument::part(c.view(), part)?);
        let (sign, band) = (if update == Update::Subtract { -1 } else { 1 }, self.profile.band as i32);
        let lead =
            if *is_schur { (self.profile.lead_tiles(dtype, depth) * side).min(run).min(depth) } else { 0 };
        let runs = (lead..depth).step_by(run).map(|begin| begin..depth.min(begin + run));
        for columns in iter::once(0..lead).chain(runs).filter(|columns| !columns.is_empty()) {
            let begin = columns.start;
            let source = |operand: &Operand<'_, T, OnGpu>, room: Option<&Room>| {
                let view = operand.view.block(0..operand.view.rows(), columns.clone());
                let (packed, tops) = room.map_or((0, 0), |room| (room.packed.address, room.tops.address));
                let matrix = MatrixArgument::part(view, operand.part)?.starting_at_column(begin);
                Ok::<_, ferrolve_core::Error>(SourceArgument { matrix, packed, tops })
            };
            let sources = [source(x, rooms.first())?, source(y, rooms.last())?];
            for ((room, source), power) in rooms.iter().zip(sources).zip([-1, 1]) {
                self.pack(operands, source, room, columns.clone(), balance.map(|balance| (balance, power)))?;
            }
            let adds = i32::from(update == Update::Subtract || begin > 0);
            // SAFETY: the shapes agree, the rooms are packed, and the kernel writes only `c`, which is exclusive.
            unsafe { self.launch(kernel, blocks, [&sources[0], &sources[1], &target, &sign, &adds, &band]) }?;
        }
        Ok(())
    }

    fn leaf_rows(&self, dtype: Dtype, cols: usize) -> usize {
        self.profile.leaf_rows(dtype, cols)
    }
}
