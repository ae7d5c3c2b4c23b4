//! Deals the rows of a leaf out to blocks that all run at once.

use ferrolve_core::{Dtype, Result};

use crate::catalog::{Kernel, Leaf, MOST_BLOCKS, Routine};
use crate::context::Gpu;
use crate::launch::Argument;
use crate::memory::Allocation;

/// The twin of `Slabs` in `leaf/slab.cuh`.
#[repr(C)]
pub(crate) struct SlabsArgument {
    spill: u64,
    bytes: u64,
    height: i32,
    pitch: i32,
}

impl Argument for SlabsArgument {}

/// What one launch of a leaf needs.
pub(crate) struct Slabs {
    pub kernel: Kernel,
    pub blocks: usize,
    pub argument: SlabsArgument,
    pub mail: Allocation,
    _spill: Allocation,
}

/// The slabs of one leaf, whatever its width.
struct Shape {
    leaf: Leaf,
    dtype: Dtype,
    height: usize,
}

impl Shape {
    /// The padding spreads lanes that read along a row over the banks, and keeps columns aligned.
    fn pitch(&self) -> usize {
        self.height + 4
    }

    /// A place for each row, and the entries. LDL keeps both L and L D.
    fn bytes(&self, cols: usize) -> usize {
        let entries = self.pitch() * cols * if self.leaf == Leaf::Ldl { 2 } else { 1 };
        (self.height * size_of::<i32>() + entries * self.dtype.bytes()).next_multiple_of(16)
    }

    fn kernel(&self) -> Kernel {
        Kernel { routine: Routine::Leaf(self.leaf), dtype: self.dtype }
    }
}

impl Gpu {
    fn shape(&self, leaf: Leaf, dtype: Dtype, rows: usize) -> Shape {
        let least = rows.div_ceil(self.properties().multiprocessors.min(MOST_BLOCKS)).next_multiple_of(32);
        let shape = |height: usize| Shape { leaf, dtype, height };
        // A slab that is taller than it has to be must not cost the leaf any columns.
        let mut taller =
            (least..=self.profile.slab_rows(leaf, dtype, rows).next_multiple_of(32)).rev().step_by(32);
        let roomy = taller.find(|&height| self.fits(&shape(height), leaf.most_columns()));
        shape(roomy.unwrap_or(least).max(Leaf::Qr.most_columns()))
    }

    fn fits(&self, shape: &Shape, cols: usize) -> bool {
        shape.bytes(cols) <= shape.kernel().slab_bytes(self.target).min(self.profile.most_slab_bytes as usize)
    }

    /// The most columns of this height that shared memory holds, down to a width that works from global memory instead.
    pub(crate) fn leaf_columns(&self, leaf: Leaf, dtype: Dtype, rows: usize) -> usize {
        const NARROWEST: usize = 16;
        let (shape, mut cols) =
            (self.shape(leaf, dtype, rows), leaf.most_columns().min(self.profile.leaf_columns.into()));
        while cols > NARROWEST && !self.fits(&shape, cols) {
            cols /= 2;
        }
        cols
    }

    pub(crate) fn slabs(&self, leaf: Leaf, dtype: Dtype, rows: usize, cols: usize) -> Result<Slabs> {
        let shape = self.shape(leaf, dtype, rows);
        assert!(cols <= leaf.most_columns() && (leaf != Leaf::Qr || cols <= shape.height));
        let (blocks, bytes) = (rows.div_ceil(shape.height), shape.bytes(cols));
        let spill = self.allocate_bytes(if self.fits(&shape, cols) { 0 } else { blocks * bytes })?;
        let (height, pitch) = (shape.height as i32, shape.pitch() as i32);
        Ok(Slabs {
            kernel: shape.kernel(),
            blocks,
            argument: SlabsArgument { spill: spill.address, bytes: bytes as u64, height, pitch },
            mail: self.allocate_filled(leaf.mail_bytes(dtype), 0)?,
            _spill: spill,
        })
    }
}
