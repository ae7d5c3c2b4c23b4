//! A22 -= L21 L21ᴴ on one rank, whose share of the lower triangle is a staircase.
//!
//! The staircase is cut into rectangles by halving. A product for each block column would pack its rows again each time.

use std::ops::Range;

use ferrolve_core::kernels::{self, Factors};
use ferrolve_core::{Part, Scalar, View, ViewMut};

use crate::failure::Fault;
use crate::{Cyclic, Deal, RankKernels};

/// A back end that blocks this thread works in so many strips, so that transfers are helped along between them.
const STRIPS: usize = 4;

/// A panel that is ready to be subtracted.
pub(super) struct Update<'a, K: RankKernels, T> {
    pub kernels: &'a K,
    pub deal: Deal,
    pub fault: &'a Fault,
    /// The block with which the operands start.
    pub first: usize,
    /// L21, in this rank's rows and in its columns.
    pub for_rows: View<'a, T, K::Space>,
    pub for_cols: View<'a, T, K::Space>,
}

/// Rows and columns of blocks, and what is wanted of them.
type Piece = (Range<usize>, Range<usize>, Part);

/// Cuts up the triangle of these blocks.
fn triangle(blocks: Range<usize>, pieces: &mut Vec<Piece>) {
    if blocks.len() <= 1 {
        return pieces.push((blocks.clone(), blocks, Part::Lower));
    }
    let middle = blocks.start.midpoint(blocks.end);
    triangle(blocks.start..middle, pieces);
    pieces.push((middle..blocks.end, blocks.start..middle, Part::All));
    triangle(middle..blocks.end, pieces);
}

impl<K: RankKernels, T: Scalar> Update<'_, K, T> {
    /// Subtracts it from these block columns, of which `a` is this rank's share, and calls `poll` after each product.
    pub fn subtract(&self, columns: Range<usize>, mut a: ViewMut<'_, T, K::Space>, poll: &mut dyn FnMut()) {
        let (Deal { rows, cols }, mut pieces) = (self.deal, Vec::new());
        let width = columns.len().div_ceil(if K::QUEUES { 1 } else { STRIPS }).max(1);
        for strip in ferrolve_core::pieces(columns.clone(), width) {
            if rows == cols {
                pieces.push((strip.start..rows.blocks(), strip, Part::Lower));
            } else {
                triangle(strip.clone(), &mut pieces);
                pieces.push((strip.end..rows.blocks(), strip, Part::All));
            }
        }
        let from = |first: usize, axis: Cyclic, blocks: &Range<usize>| {
            axis.local(first..blocks.start).len()..axis.local(first..blocks.end).len()
        };
        for (down, across, part) in pieces {
            let c = a.reborrow().block(from(0, rows, &down), from(columns.start, cols, &across));
            if !c.layout().is_empty() {
                let x = self.for_rows.block(from(self.first, rows, &down), 0..self.for_rows.cols());
                let y = self.for_cols.block(from(self.first, cols, &across), 0..self.for_cols.cols());
                self.fault.attempt(|| {
                    self.kernels.multiply(Factors::eliminating(x, y), c, part, kernels::Update::Subtract)
                });
                poll();
            }
        }
    }
}
