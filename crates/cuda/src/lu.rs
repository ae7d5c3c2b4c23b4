//! Launches the kernels of `kernels/lu`.

use ferrolve_core::kernels::{LuKernels, LuSizes};
use ferrolve_core::{Dtype, Result, Scalar, View, ViewMut};

use crate::catalog::{Kernel, Leaf, Routine, WORKERS};
use crate::context::{Gpu, OnGpu};
use crate::launch::MatrixArgument;

fn address(exchanges: View<'_, f64, OnGpu>) -> u64 {
    assert!(exchanges.cols() == 1 && exchanges.layout().row_stride == 1);
    exchanges.origin() as u64
}

impl LuKernels for Gpu {
    fn lu_sizes(&self, dtype: Dtype, rows: usize) -> LuSizes {
        LuSizes {
            leaf: self.leaf_columns(Leaf::Lu, dtype, rows),
            panel: self.profile.panel_columns(Leaf::Lu, rows),
        }
    }

    fn factor_lu_leaf<T: Scalar>(
        &self,
        a: ViewMut<'_, T, OnGpu>,
        exchanges: ViewMut<'_, f64, OnGpu>,
    ) -> Result<()> {
        assert!(a.cols() <= a.rows() && a.cols() == exchanges.rows());
        let slabs = self.slabs(Leaf::Lu, T::DTYPE, a.rows(), a.cols())?;
        let (a, exchanges) = (MatrixArgument::all(a.view())?, address(exchanges.view()));
        // SAFETY: the slabs are of this shape, and the kernel writes only them and the two exclusive views.
        unsafe {
            self.launch(slabs.kernel, slabs.blocks, [&a, &exchanges, &slabs.argument, &slabs.mail.address])
        }
    }

    fn exchange_rows<T: Scalar>(
        &self,
        exchanges: View<'_, f64, OnGpu>,
        a: ViewMut<'_, T, OnGpu>,
    ) -> Result<()> {
        assert!(exchanges.rows() <= a.rows());
        if a.layout().is_empty() {
            return Ok(());
        }
        let moves = self.allocate_bytes(exchanges.rows() * size_of::<[i32; 2]>())?;
        let (blocks, count) = (exchanges.rows().div_ceil(WORKERS), exchanges.rows() as i32);
        let (cols, a) = (a.cols(), MatrixArgument::all(a.view())?);
        // SAFETY: each exchange has a move. A leaf of as many rows found them, so they stay inside `a`.
        unsafe {
            self.launch(
                Kernel::of::<T>(Routine::Trace),
                blocks,
                [&address(exchanges), &count, &moves.address],
            )?;
            self.launch(Kernel::of::<T>(Routine::MoveRows), cols, [&a, &count, &moves.address])
        }
    }
}
