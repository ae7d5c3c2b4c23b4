//! The structure of sparse LU factors, once their pivots are chosen.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

/// Where the parts of a column lie among the factors' entries. `Column` in `refactor/items.cuh` is its twin.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct LuColumn {
    /// Its first entry, which starts those of F.
    pub start: u32,
    /// Its first of U.
    pub upper: u32,
    /// Its diagonal entry, which those of L follow.
    pub pivot: u32,
    /// The end of those.
    pub end: u32,
    /// Where its [inputs](LuPattern::inputs) start.
    pub first_input: u32,
    /// Where they end.
    pub end_input: u32,
}

impl LuColumn {
    /// Its entries of U, without the pivot.
    #[inline]
    pub fn of_u(&self) -> Range<usize> {
        self.upper as usize..self.pivot as usize
    }

    /// Its entries of F and U, without the pivot.
    #[inline]
    pub fn above(&self) -> Range<usize> {
        self.start as usize..self.pivot as usize
    }

    /// Its entries of L.
    #[inline]
    pub fn of_l(&self) -> Range<usize> {
        self.pivot as usize + 1..self.end as usize
    }

    /// Its inputs.
    #[inline]
    pub fn inputs(&self) -> Range<usize> {
        self.first_input as usize..self.end_input as usize
    }
}

/// An entry of A, as a column of the factors takes it in.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct LuInput {
    /// Its place among the stored values of A.
    pub source: u32,
    /// Its row in the factors.
    pub row: u32,
}

/// The entry that was the largest of its row of R A C, at about 1, when the scales were chosen.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Witness {
    /// Its place among the stored values of A, or their number if the row has none.
    pub source: u32,
    /// Its column in the factors.
    pub col: u32,
}

/// R P A Q C = L U + F, where L and U are block diagonal, L has ones on its diagonal, and F lies above the blocks.
#[derive(Debug)]
pub struct LuPattern {
    /// The row of A that each row of the factors is.
    pub row_order: Vec<u32>,
    /// The same for columns.
    pub col_order: Vec<u32>,
    /// The diagonal of R, in powers of two.
    pub row_scales: Vec<f64>,
    /// That of C.
    pub col_scales: Vec<f64>,
    /// One for each row. They show when a row has outgrown its scale.
    pub witnesses: Vec<Witness>,
    /// Where each block starts, and where the last ends.
    pub blocks: Vec<u32>,
    /// The columns.
    pub columns: Vec<LuColumn>,
    /// The row of each entry, ascending in each column. All fill is there, whatever the values.
    pub rows: Vec<u32>,
    /// The entries of A, by columns.
    pub inputs: Vec<LuInput>,
}

impl LuPattern {
    /// The columns of each diagonal block.
    pub fn block_ranges(&self) -> impl DoubleEndedIterator<Item = Range<usize>> {
        self.blocks.windows(2).map(|ends| ends[0] as usize..ends[1] as usize)
    }

    /// The multiplications of a refactorization.
    pub fn products(&self) -> f64 {
        let of_entry = |&row: &u32| self.columns[row as usize].of_l().len();
        self.columns
            .iter()
            .map(|column| self.rows[column.of_u()].iter().map(of_entry).sum::<usize>() as f64)
            .sum()
    }
}
