//! Cuts a reduction along the rows of a matrix into blocks.

use ferrolve_core::{Order, Part, Result, Scalar, View};

use crate::catalog::WORKERS;
use crate::context::{Gpu, OnGpu};
use crate::launch::{Argument, MatrixArgument};

/// The twin of `Along` in `matrix/along.cuh`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Along {
    a: MatrixArgument,
    share: i32,
    down: i32,
}

impl Argument for Along {}

/// How many shares each row has, and the blocks that takes.
pub(crate) struct Grid {
    pub shares: usize,
    pub blocks: usize,
}

impl Gpu {
    /// Rows are cut into at most `most_shares`, until there are enough blocks to keep the memory busy.
    pub(crate) fn along<T: Scalar>(
        &self,
        a: View<'_, T, OnGpu>,
        part: Part,
        most_shares: usize,
    ) -> Result<(Along, Grid)> {
        const BLOCKS_EACH: usize = 32;
        const LEAST_ENTRIES: usize = 16 * WORKERS;
        let down = a.layout().order() == Order::ColumnMajor;
        let height = if down { 32 } else { WORKERS / 32 };
        let groups = a.rows().div_ceil(height);
        let wanted = (BLOCKS_EACH * self.properties().multiprocessors / groups.max(1)).clamp(1, most_shares);
        let share = a.cols().div_ceil(wanted).max(1).next_multiple_of(LEAST_ENTRIES / height);
        let shares = a.cols().div_ceil(share).max(1);
        let along = Along { a: MatrixArgument::part(a, part)?, share: share as i32, down: down.into() };
        Ok((along, Grid { shares, blocks: groups * shares }))
    }
}
