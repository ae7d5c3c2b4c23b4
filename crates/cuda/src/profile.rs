//! Block sizes and crossovers, as measured on an H100.

use ferrolve_core::Dtype;

use crate::catalog::spectral::TURNS;
use crate::catalog::{Leaf, tile};

/// The numbers that tune one GPU. `None` stands for a default that depends on the size of the job.
#[derive(Clone, Copy, Debug)]
pub struct Profile {
    /// The most tile columns in one Cholesky panel.
    pub panel_tiles: Option<usize>,
    /// Tile columns that an update works on side by side, sharing their operands in L2.
    pub band: usize,
    /// The most tile columns that one update sums before it subtracts. Rounding error grows with the sum's
    /// length, and blocks that run long drift apart and stop sharing L2.
    pub deepest_sum: usize,
    /// The first columns of a double-precision factor, which are subtracted by themselves from long sums.
    pub lead_columns: usize,
    /// The length beyond which a sum counts as long.
    pub lead_beyond: usize,
    /// Up to this many right-hand sides go through the vector kernels, each reading the triangle again.
    pub most_vectors: usize,
    /// The most rows that a recursive solve leaves to substitution, when it has very many columns.
    pub leaf_rows: usize,
    /// The columns of a panel that is streamed from the host.
    pub block_columns: Option<usize>,
    /// The most memory that a general product takes for its packed operands, or a batch of eigenproblems for its wave.
    pub most_packed_bytes: usize,
    /// Whether it runs as a large one does, packed and on wide tiles, even where that costs more than it saves.
    pub always_large: bool,
    /// The columns of a panel of LU or QR.
    pub panel_columns: Option<u16>,
    /// The most columns of a leaf of LU, QR or LDL.
    pub leaf_columns: u16,
    /// The least rows that each block of such a leaf takes.
    pub slab_rows: Option<u16>,
    /// The most shared memory that it keeps them in.
    pub most_slab_bytes: u32,
    /// Up to this order, one warp factors an item of a batch.
    pub warps_up_to: Option<u16>,
    /// Up to this order, real items of a batch have tiles of half the usual side.
    pub narrow_tiles_up_to: Option<u16>,
    /// The items of a batch that are worked on together.
    pub batch_wave: usize,
    /// From this order, the real items of a batch are factored one at a time.
    pub singly_from: usize,
    /// Whether each round of the QL iteration in a batch is one sweep, however much room there is.
    pub short_rounds: bool,
    /// Whether the items of a batch are divided and conquered, rather than given to that iteration.
    pub divides_items: Option<bool>,
    /// Up to this order, one block finds the eigenpairs of a lone matrix sooner than the whole card does.
    pub lone_up_to: u16,
    /// A sparse front of more multiplications is left to the dense kernels. The default is an estimate of where their
    /// faster products make up for running alone.
    pub most_front_products: f32,
    /// The items of a sparse refactorization whose entries lie side by side, up to 32. More use memory better, and
    /// fewer leave more lanes to a long column.
    pub interleaved_items: u8,
}

impl Default for Profile {
    fn default() -> Self {
        Self {
            panel_tiles: None,
            band: 6,
            deepest_sum: 64,
            lead_columns: 512,
            lead_beyond: 4096,
            most_vectors: 4,
            leaf_rows: 512,
            block_columns: None,
            most_packed_bytes: 2 << 30,
            always_large: false,
            panel_columns: None,
            leaf_columns: 128,
            slab_rows: None,
            most_slab_bytes: u32::MAX,
            warps_up_to: None,
            narrow_tiles_up_to: None,
            batch_wave: 1024,
            singly_from: 6000,
            short_rounds: false,
            divides_items: None,
            lone_up_to: 288,
            most_front_products: 2e10,
            interleaved_items: 16,
        }
    }
}

impl Profile {
    /// Sets the width of a Cholesky panel, in columns.
    pub fn set_panel(&mut self, dtype: Dtype, columns: usize) {
        self.panel_tiles = Some(columns.div_ceil(tile(dtype)));
    }

    /// A narrow panel starts sooner and leaves less to wait for at the end, but a wide one packs less often.
    pub fn block_columns(&self, n: usize) -> usize {
        self.block_columns.unwrap_or((n / 4).next_power_of_two().clamp(512, 2048))
    }

    /// A wider panel hides more of the chain of pivots, but its tiles read their rows from memory
    /// rather than from L2. Up to `ONE_PANEL` tile columns the chain matters more.
    pub(crate) fn panel_tiles(&self, dtype: Dtype, tiles: usize) -> usize {
        const ONE_PANEL: usize = 96;
        const PANEL_COLUMNS: usize = 4096;
        let measured = if tiles <= ONE_PANEL { tiles } else { PANEL_COLUMNS / tile(dtype) };
        self.panel_tiles.unwrap_or(measured).max(1)
    }

    /// FP64 tensor cores round every few terms, against the sum so far. In a covariance matrix the first terms are
    /// nearly all of it, so once they are out of the way, the others are rounded against little.
    pub(crate) fn lead_tiles(&self, dtype: Dtype, terms: usize) -> usize {
        if dtype.is_single() || terms <= self.lead_beyond {
            0
        } else {
            self.lead_columns.div_ceil(tile(dtype))
        }
    }

    /// With fewer columns a leaf is taller, since its products then hide behind its chain of substitutions.
    pub(crate) fn leaf_rows(&self, dtype: Dtype, cols: usize) -> usize {
        const VERY_MANY: usize = 8192;
        if cols < tile(dtype) { usize::MAX } else { self.leaf_rows * (VERY_MANY / cols).max(1) }
    }

    /// A wide panel makes deeper products, but is longer in the factoring. In a small matrix, it is one leaf.
    pub(crate) fn panel_columns(&self, leaf: Leaf, n: usize) -> usize {
        let measured = if n <= 4096 { leaf.most_columns() } else { (n / 16).next_power_of_two().min(2048) };
        self.panel_columns.map_or(measured, usize::from)
    }

    /// A short slab is updated sooner, but more blocks take longer to agree, and leave fewer to the look-ahead.
    pub(crate) fn slab_rows(&self, leaf: Leaf, dtype: Dtype, rows: usize) -> usize {
        let measured = if leaf == Leaf::Ldl {
            64
        } else {
            (rows / 64).clamp(if dtype.is_single() { 128 } else { 64 }, 384)
        };
        self.slab_rows.map_or(measured, usize::from)
    }

    /// The columns of a panel of the band reduction, and the sweeps of the chase that are multiplied out together. Larger
    /// blocks make deeper products, but each costs more to prepare.
    pub(crate) fn eigen_blocks(&self, n: usize) -> (usize, usize) {
        let side = (4 * n.isqrt()).next_power_of_two().clamp(64, 512);
        (side, side)
    }

    /// A block's time grows as the cube of the order, and the whole card's, for one item, as the order.
    pub(crate) fn decomposes_at_once(&self, dtype: Dtype, n: usize, count: usize) -> bool {
        let weight = if dtype == Dtype::C64 { 2 } else { 1 };
        weight * n * n <= count.saturating_mul(usize::from(self.lone_up_to).pow(2))
    }

    /// The QL iteration does less work on small items, but has one thread for each, so it needs very many. Dividing
    /// has a thread for each row, so order 32 fills a warp, and the next few orders leave most of a second one idle.
    pub(crate) fn divides_items(&self, n: usize, count: usize, has_vectors: bool) -> bool {
        let suits = if has_vectors { n == 32 || n >= 48 } else { n > 128 };
        self.divides_items.unwrap_or(count <= 3000 || suits)
    }

    /// The runs of rotations that an item of a batch can list in one round. Nearly all need about n² rotations in 2 n sweeps.
    pub(crate) fn listed_runs(&self, n: usize) -> usize {
        if self.short_rounds { n.div_ceil(TURNS) } else { 3 * n * n / (2 * TURNS) + 2 * n + 4 }
    }

    /// Whether two rounds of Cholesky reduce this shape to its triangle sooner than reflections do.
    pub(crate) fn is_tall(&self, rows: usize, cols: usize) -> bool {
        cols > 0 && rows >= (8 * cols).max(4096)
    }

    /// A warp wastes little on a ragged order, but has no tensor cores, and reads L more often than tiles do.
    /// A few items leave most of the card idle, and are sooner done with a block to each tile.
    pub(crate) fn warps_up_to(&self, dtype: Dtype, count: usize) -> usize {
        const LEAST_ITEMS: usize = 512;
        let measured = if dtype == Dtype::C64 { 96 } else { 160 };
        self.warps_up_to.unwrap_or(if count < LEAST_ITEMS { 0 } else { measured }).into()
    }

    /// Several narrow tiles share a multiprocessor and hide each other's latency, but read twice the bytes.
    pub(crate) fn has_narrow_tiles(&self, dtype: Dtype, n: usize) -> bool {
        !dtype.is_complex()
            && n <= self.narrow_tiles_up_to.unwrap_or(if dtype.is_single() { 1024 } else { 512 }).into()
    }
}
