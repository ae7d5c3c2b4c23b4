//! CSR in device memory, and its two kernels.

use bytemuck::{Pod, Zeroable};
use ferrolve_core::{Csr, Error, Result, Scalar};

use super::dot::Summing;
use super::format::{Launch, Vectors};
use crate::catalog::{Kernel, Routine, SHARE, WORKERS};
use crate::context::Gpu;
use crate::function::Function;
use crate::launch::Argument;
use crate::memory::Allocation;

/// The twin of `Csr` in `spmv/product.cuh`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(super) struct CsrArgument([u64; 3]);

impl Argument for CsrArgument {}

/// Row offsets, columns and values.
pub(super) struct DeviceCsr([Allocation; 3]);

impl DeviceCsr {
    pub fn new<T: Scalar>(gpu: &Gpu, a: &Csr<T>) -> Result<Self> {
        // Kernels step a little past the end before they compare.
        if a.nnz() > u32::MAX as usize - 2 * SHARE {
            return Err(Error::invalid(format!(
                "{} entries are beyond the limit of 2^32 for CSR on a GPU",
                a.nnz()
            )));
        }
        let narrow = |first: usize, out: &mut [u32]| {
            out.iter_mut().zip(&a.row_offsets()[first..]).for_each(|(out, &offset)| *out = offset as u32)
        };
        Ok(Self([
            gpu.upload_with(a.rows() + 1, narrow)?,
            gpu.upload_slice(a.columns())?,
            gpu.upload_slice(a.values())?,
        ]))
    }

    pub fn argument(&self) -> CsrArgument {
        CsrArgument(self.0.each_ref().map(|memory| memory.address))
    }
}

/// Threads for each row: enough that most need one batch of loads. A small matrix leaves threads idle
/// anyway, and is as slow as its longest row, so it gets enough for that.
pub(super) fn lanes<T: Scalar>(a: &Csr<T>, variant: usize) -> u8 {
    const BATCH: usize = 4;
    const IDLE_THREADS: usize = 1 << 16;
    let enough = |entries: usize| entries.div_ceil(BATCH).next_power_of_two();
    let mut lanes = enough(a.nnz() / a.rows().max(1));
    if a.rows() * lanes < IDLE_THREADS {
        let longest = a.row_offsets().windows(2).map(|pair| pair[1] - pair[0]).max().unwrap_or(0);
        lanes = enough(longest).min((IDLE_THREADS / a.rows().max(1)).next_power_of_two());
    }
    let lanes = match variant {
        1 => lanes * 2,
        2 => lanes.min(32) / 2,
        _ => lanes,
    };
    lanes.clamp(1, 32) as u8
}

pub(super) struct Rows {
    csr: DeviceCsr,
    function: Function,
    summing: Option<Summing>,
    rows: i32,
    blocks: usize,
}

impl Rows {
    pub fn new<T: Scalar>(gpu: &Gpu, a: &Csr<T>, variant: usize) -> Result<Self> {
        /// Summing costs each block the same, so for many blocks of few rows a pass is cheaper.
        const MOST_SMALL_BLOCKS: usize = 4096;
        let lanes = lanes(a, variant);
        let blocks = a.rows().div_ceil(WORKERS / usize::from(lanes));
        let kernel = |dot| Kernel::of::<T>(Routine::Rows { lanes, dot });
        Ok(Self {
            csr: DeviceCsr::new(gpu, a)?,
            function: gpu.function(kernel(false), "")?,
            summing: Summing::new(kernel(true), String::new(), blocks)
                .filter(|_| lanes == 1 || blocks <= MOST_SMALL_BLOCKS),
            rows: a.rows() as i32,
            blocks,
        })
    }
}

impl<T: Scalar> Launch<T> for Rows {
    unsafe fn launch(&self, gpu: &Gpu, vectors: Vectors<T>) -> Result<()> {
        // SAFETY: the CSR was valid, and the caller vouches for the vectors.
        unsafe {
            gpu.launch_function(
                self.function,
                self.blocks,
                [&self.csr.argument(), &vectors, &self.rows, &0u64, &0u64],
            )
        }
    }

    unsafe fn launch_with_dots(&self, gpu: &Gpu, vectors: Vectors<T>, dots: u64) -> Option<Result<()>> {
        // SAFETY: as above, and the mail has room for each block's sums.
        Some(self.summing.as_ref()?.get(gpu).and_then(|(function, mail)| unsafe {
            gpu.launch_function(
                function,
                self.blocks,
                [&self.csr.argument(), &vectors, &self.rows, &dots, &mail],
            )
        }))
    }
}

/// The twin of `Share` in `spmv/balanced.cu`: the work of one block.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
struct Share {
    first_row: u32,
    rows: u32,
    first_entry: u32,
    entries: u32,
}

/// Runs of whole rows with at most `most` rows and entries, and longer rows in parts of that size.
fn shares(row_offsets: &[usize], most: usize) -> Vec<Share> {
    let (mut shares, mut row) = (Vec::new(), 0);
    let mut push = |row: usize, rows: usize, entries: std::ops::Range<usize>| {
        shares.push(Share {
            first_row: row as u32,
            rows: rows as u32,
            first_entry: entries.start as u32,
            entries: entries.len() as u32,
        });
    };
    while let Some(ends) = row_offsets.get(row + 1..).filter(|ends| !ends.is_empty()) {
        let begin = row_offsets[row];
        match ends[..ends.len().min(most)].partition_point(|&end| end - begin <= most) {
            0 => (begin..ends[0])
                .step_by(most)
                .for_each(|first| push(row, 0, first..ends[0].min(first + most))),
            rows => {
                push(row, rows, begin..ends[rows - 1]);
                row += rows - 1;
            }
        }
        row += 1;
    }
    shares
}

/// The twin of `Balance` in `spmv/balanced.cu`.
#[repr(C)]
struct BalanceArgument([u64; 4]);

impl Argument for BalanceArgument {}

pub(super) struct Balanced {
    csr: DeviceCsr,
    function: Function,
    blocks: usize,
    /// The shares, row numbers, parts and counters.
    balance: [Allocation; 4],
}

impl Balanced {
    /// With `row_numbers`, the rows of `a` are those rows of a taller matrix.
    pub fn new<T: Scalar>(gpu: &Gpu, a: &Csr<T>, row_numbers: Option<&[u32]>) -> Result<Self> {
        let (csr, shares) = (DeviceCsr::new(gpu, a)?, shares(a.row_offsets(), SHARE));
        let parts = if shares.iter().any(|share| share.rows == 0) { shares.len() } else { 0 };
        let balance = [
            gpu.upload_slice(&shares)?,
            gpu.upload_slice(row_numbers.unwrap_or_default())?,
            gpu.allocate_bytes(parts * size_of::<T>())?,
            gpu.allocate_filled(parts * size_of::<u32>(), 0)?,
        ];
        Ok(Self {
            csr,
            function: gpu.function(Kernel { routine: Routine::Balanced, dtype: T::DTYPE }, "")?,
            blocks: shares.len(),
            balance,
        })
    }
}

impl<T: Scalar> Launch<T> for Balanced {
    unsafe fn launch(&self, gpu: &Gpu, vectors: Vectors<T>) -> Result<()> {
        let balance = BalanceArgument(self.balance.each_ref().map(|memory| memory.address));
        // SAFETY: the CSR was valid, the shares cover it, and the caller vouches for the vectors and that
        // nothing else uses the counters.
        unsafe { gpu.launch_function(self.function, self.blocks, [&self.csr.argument(), &vectors, &balance]) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_cover_every_row_and_entry_once() {
        let share = |first_row, rows, first_entry, entries| Share { first_row, rows, first_entry, entries };
        assert_eq!(shares(&[0], 4), []);
        assert_eq!(
            shares(&[0, 1, 4, 13, 13, 13, 13, 13, 13, 17], 4),
            [
                share(0, 2, 0, 4),
                share(2, 0, 4, 4),
                share(2, 0, 8, 4),
                share(2, 0, 12, 1),
                share(3, 4, 13, 0),
                share(7, 2, 13, 4)
            ]
        );
    }
}
