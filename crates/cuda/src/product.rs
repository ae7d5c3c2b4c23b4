//! Launches the general product of `kernels/product`, and packs its operands.

use std::iter;
use std::ops::Range;

use ferrolve_core::kernels::{Backend, Balance, Buffer, Factors, Operand, Precision, ProductKernels, Update};
use ferrolve_core::{Dtype, ErrorKind, Order, Part, Result, Scalar, View, ViewMut, pieces};

use crate::catalog::{Kernel, Operands, Routine, VECTORS, tile};
use crate::context::{Gpu, OnGpu};
use crate::cut::{Cut, Work};
use crate::launch::{Argument, MatrixArgument};
use crate::memory::{Allocation, DeviceMatrix};

/// What a product loses on average, since tensor cores truncate as they add.
const TRUNCATION: f64 = f32::EPSILON as f64;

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
    matches!(balance, Balance::Even) && identity(x) == identity(y) && y.view.rows() <= x.view.rows()
}

impl Gpu {
    /// What does the arithmetic of large general products, in words.
    pub fn product_kernels(&self, dtype: Dtype) -> &'static str {
        Operands::packed(dtype, Precision::Full, self.target)
            .unwrap_or(Operands::Direct)
            .describe(dtype, self.target)
    }

    /// The quickest cut of a product with operands of these heights, and room for those that it packs.
    fn prepare<T: Scalar>(
        &self,
        heights: &[usize],
        (rows, cols, part): (usize, usize, Part),
        depth: usize,
    ) -> Result<(Cut, Vec<Room>)> {
        let side = tile(T::DTYPE);
        let tile_rows = || heights.iter().map(|rows| rows.div_ceil(side));
        let work = Work { dtype: T::DTYPE, rows, cols, part, tile_rows: tile_rows().sum(), depth };
        let quickest = |packed| work.quickest(packed, &self.profile, self.properties().multiprocessors);
        let cut = quickest(Operands::packed(T::DTYPE, Precision::Full, self.target));
        let room = |tile_rows: usize| {
            let packed = self.allocate_bytes(tile_rows * cut.share * cut.splits * side * size_of::<T>())?;
            let tops = self.allocate_bytes(if cut.operands.planes() > 0 {
                tile_rows * side * size_of::<i32>()
            } else {
                0
            })?;
            Ok(Room { packed, tops, tile_rows })
        };
        match tile_rows().filter(|_| cut.operands != Operands::Direct).map(room).collect::<Result<_>>() {
            Err(error) if error.kind() == ErrorKind::OutOfMemory => Ok((quickest(None), Vec::new())),
            rooms => Ok((cut, rooms?)),
        }
    }

    /// The largest entry of each column.
    fn measure<T: Scalar>(&self, x: View<'_, T, OnGpu>) -> Result<DeviceMatrix<T>> {
        let ((columns, grid), tops) = (
            self.along(x.transposed(), Part::All, usize::MAX)?,
            self.zeros(x.cols(), 1, Order::ColumnMajor)?,
        );
        // SAFETY: there is a top for each column.
        unsafe {
            self.launch(Kernel::of::<T>(Routine::Balance), grid.blocks, [&columns, &tops.memory.address])
        }
        .map(|()| tops)
    }

    /// Has `fill` write shares of the shape of C, side by side, and puts their sum into `part` of C or adds it.
    fn by_shares<T: Scalar>(
        &self,
        (c, part, adds): (ViewMut<'_, T, OnGpu>, Part, bool),
        count: usize,
        fill: impl FnOnce(MatrixArgument) -> Result<()>,
    ) -> Result<()> {
        let (rows, cols) = (c.rows(), c.cols());
        let mut shares = self.allocate::<T>(rows * cols * count, 1, Order::ColumnMajor)?;
        fill(
            MatrixArgument::part(shares.view_mut().reshaped(rows, cols, Order::ColumnMajor).view(), part)?
                .with_columns_apart(rows),
        )?;
        let (entries, grid) = self.along(
            shares.view_mut().reshaped(rows * cols, count, Order::ColumnMajor).view(),
            Part::All,
            1,
        )?;
        let (c, adds) = (MatrixArgument::part(c.view(), part)?, i32::from(adds));
        // SAFETY: the shares have a row for each entry of `c`, which is exclusive and all that the kernel writes.
        unsafe { self.launch(Kernel::of::<T>(Routine::Combine), grid.blocks, [&entries, &c, &adds]) }
    }

    /// A product with so few columns that it is bound by reading X.
    fn multiply_few<T: Scalar>(
        &self,
        Factors { x, y, .. }: Factors<'_, T, OnGpu>,
        mut c: ViewMut<'_, T, OnGpu>,
        update: Update,
    ) -> Result<()> {
        let ((rows, grid), subtracts) = (self.along(x.view, x.part, usize::MAX)?, update == Update::Subtract);
        pieces(0..c.cols(), VECTORS).try_for_each(|some| {
            let sign = if subtracts { -1 } else { 1 };
            let y = MatrixArgument::all(y.view.block(some.clone(), 0..y.view.cols()))?;
            self.by_shares(
                (c.reborrow().block(0..x.view.rows(), some), Part::All, subtracts),
                grid.shares,
                |shares| {
                    // SAFETY: the shapes agree, and the kernel writes only the shares, which are new.
                    unsafe {
                        self.launch(Kernel::of::<T>(Routine::Few), grid.blocks, [&rows, &y, &shares, &sign])
                    }
                },
            )
        })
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
        mut c: ViewMut<'_, T, OnGpu>,
        part: Part,
        update: Update,
    ) -> Result<()> {
        let (Factors { x, y, balance, is_schur, is_unbiased }, dtype) = (&factors, T::DTYPE);
        let (depth, side) = (x.view.cols(), tile(dtype));
        assert!(depth > 0 && (x.view.rows(), y.view.rows(), y.view.cols()) == (c.rows(), c.cols(), depth));
        if c.layout().is_empty() {
            return Ok(());
        }
        if c.cols() <= self.profile.most_vectors && [y.part, part] == [Part::All; 2] {
            return self.multiply_few(factors, c, update);
        }
        let heights = &[c.rows(), c.cols()][..if shares_rows(&factors) { 1 } else { 2 }];
        let (Cut { operands, narrow, share, splits }, rooms) =
            self.prepare::<T>(heights, (c.rows(), c.cols(), part), depth)?;
        let run = share * splits;
        let measured = (matches!(balance, Balance::Measured) && operands.planes() > 0)
            .then(|| self.measure(x.view))
            .transpose()?;
        let balance = if let Balance::Given(balance) = balance {
            Some(*balance)
        } else {
            measured.as_ref().map(Buffer::view)
        };

        // The direct product reads both as they are stored.
        let conjugated = operands != Operands::Direct || x.view.is_conjugated() == y.view.is_conjugated();
        let kernel = Kernel { routine: Routine::Product { operands, conjugated, narrow }, dtype };
        let tiles = c.rows().div_ceil(kernel.tile()) * c.cols().div_ceil(kernel.tile());
        let size = if *is_unbiased && dtype.is_single() { 1.0 + TRUNCATION } else { 1.0 };
        let (factor, band) =
            (if update == Update::Subtract { -size } else { size }, self.profile.band as i32);
        let lead =
            if *is_schur { (self.profile.lead_tiles(dtype, depth) * side).min(run).min(depth) } else { 0 };
        for columns in
            iter::once(0..lead).chain(pieces(lead..depth, run)).filter(|columns| !columns.is_empty())
        {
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
            let (adds, splits) = (update == Update::Subtract || begin > 0, columns.len().div_ceil(share));
            let launch = |to: MatrixArgument, adds: bool| {
                let arguments: [&dyn Argument; _] =
                    [&sources[0], &sources[1], &to, &factor, &i32::from(adds), &band, &(share as i32)];
                // SAFETY: the shapes agree, the rooms are packed, and the kernel writes only `c` or its shares.
                unsafe { self.launch(kernel, tiles * splits, arguments) }
            };
            if splits == 1 {
                launch(MatrixArgument::part(c.view(), part)?, adds)?;
            } else {
                self.by_shares((c.reborrow(), part, adds), splits, |shares| launch(shares, false))?;
            }
        }
        Ok(())
    }

    fn leaf_rows(&self, dtype: Dtype, cols: usize) -> usize {
        self.profile.leaf_rows(dtype, cols)
    }
}
