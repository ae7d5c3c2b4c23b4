//! The ranks, arranged in rows and columns.

use ferrolve_core::{Error, Result};

use crate::lockstep::Lockstep;
use crate::{Cyclic, Deal, Peers, check_alike};

/// Ranks are counted along its rows, as by default in BLACS.
pub struct Grid {
    /// Every rank.
    pub all: Box<dyn Peers>,
    /// Those in this one's row, ranked by their column.
    pub(crate) row: Box<dyn Peers>,
    /// Those in its column, ranked by their row.
    pub(crate) column: Box<dyn Peers>,
    pub(crate) lockstep: Lockstep,
}

impl Grid {
    /// The shape that is most nearly square, and so sends the least, with no more rows than columns.
    pub fn squarest(size: usize) -> (usize, usize) {
        let rows = (1..=size.isqrt()).rfind(|&rows| size.is_multiple_of(rows)).unwrap_or(1);
        (rows, size / rows)
    }

    /// Arranges all the ranks in this shape.
    pub fn new(all: Box<dyn Peers>, (rows, cols): (usize, usize)) -> Result<Self> {
        let size = all.size();
        check_alike(&*all, &format!("a grid of {rows} x {cols}"))?;
        if rows.checked_mul(cols) != Some(size) {
            return Err(Error::invalid(format!(
                "a grid of {rows} x {cols} does not have the {size} ranks that there are"
            )));
        }
        let (row, column) = (all.split(all.rank() / cols), all.split(all.rank() % cols));
        Ok(Self { all, row, column, lockstep: Lockstep::default() })
    }

    /// Its rows and columns.
    pub fn shape(&self) -> (usize, usize) {
        (self.column.size(), self.row.size())
    }

    /// This rank's row and column.
    pub fn position(&self) -> (usize, usize) {
        (self.column.rank(), self.row.rank())
    }

    /// The layout of a matrix on it, in blocks of at least one row.
    pub fn deal(&self, (rows, cols): (usize, usize), block: usize) -> Deal {
        let among = |len, peers: &dyn Peers| Cyclic { len, block, owners: peers.size(), me: peers.rank() };
        Deal { rows: among(rows, &*self.column), cols: among(cols, &*self.row) }
    }

    /// The side of the blocks for a matrix of this order, if local work is best in blocks of `largest`.
    ///
    /// With eight blocks each, ranks stay busy until near the end, and their panels take under 0.8 of their part's memory.
    pub fn block_size(&self, order: usize, largest: usize) -> usize {
        const BLOCKS_EACH: usize = 8;
        const SMALLEST: usize = 24;
        let (rows, cols) = self.shape();
        let most = order / (BLOCKS_EACH * rows.max(cols));
        let mut halves = (0..).map(|times| largest >> times);
        halves.find(|&block| block <= most || block / 2 < SMALLEST).expect("they fall to 0")
    }
}
