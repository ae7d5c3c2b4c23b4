//! The pattern of A by columns.

use std::ops::Range;

use ferrolve_core::{Error, LuInput, Result};

use crate::direct::Pattern;

/// The stored entries, column after column, each with its row of A.
#[derive(Debug)]
pub struct Columns {
    starts: Vec<u32>,
    pub entries: Vec<LuInput>,
}

impl Columns {
    pub fn of(pattern: &Pattern) -> Result<Self> {
        let (n, nnz) = (pattern.rows(), pattern.nnz());
        if nnz >= u32::MAX as usize {
            return Err(Error::invalid(format!("sparse LU takes fewer than 2^32 entries, not {nnz}")));
        }
        let mut starts = vec![0; n + 2];
        pattern.columns.iter().for_each(|&col| starts[col as usize + 2] += 1);
        (2..n + 2).for_each(|col| starts[col] += starts[col - 1]);
        let mut entries = vec![LuInput { source: 0, row: 0 }; nnz];
        for row in 0..n {
            for source in pattern.range(row) {
                let next = &mut starts[pattern.columns[source] as usize + 1];
                (entries[*next as usize], *next) =
                    (LuInput { source: source as u32, row: row as u32 }, *next + 1);
            }
        }
        starts.pop();
        Ok(Self { starts, entries })
    }

    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline]
    pub fn range(&self, col: usize) -> Range<usize> {
        self.starts[col] as usize..self.starts[col + 1] as usize
    }

    #[inline]
    pub fn get(&self, col: usize) -> &[LuInput] {
        &self.entries[self.range(col)]
    }
}
