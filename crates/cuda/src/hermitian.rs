//! Launches the kernels of `kernels/hermitian`.

use ferrolve_core::kernels::{Backend, Buffer, HermitianKernels};
use ferrolve_core::{Order, Result, Scalar, View, ViewMut, pieces};

use crate::catalog::{Kernel, Routine, SQUARE, VECTORS, tile};
use crate::context::{Gpu, OnGpu};
use crate::launch::MatrixArgument;

/// How many blocks of this side meet the lower triangle of order `n`.
fn lower_blocks(n: usize, side: usize) -> usize {
    n.div_ceil(side) * (n.div_ceil(side) + 1) / 2
}

impl HermitianKernels for Gpu {
    fn narrow<T: Scalar>(
        &self,
        a: View<'_, T, OnGpu>,
        scales: View<'_, f64, OnGpu>,
        shift: f64,
        to: ViewMut<'_, T::Single, OnGpu>,
    ) -> Result<()> {
        let n = a.rows();
        assert!([a.cols(), scales.rows(), to.rows(), to.cols()] == [n; 4] && scales.layout().row_stride == 1);
        let (from, to) = (MatrixArgument::lower(a)?, MatrixArgument::lower(to.view())?);
        let (kernel, scales) = (Kernel::of::<T>(Routine::Narrow), scales.origin() as u64);
        // SAFETY: the shapes agree, and the kernel writes only `to`, which is exclusive.
        unsafe { self.launch(kernel, lower_blocks(n, SQUARE), [&from, &to, &scales, &shift]) }
    }

    fn subtract_hermitian<T: Scalar>(
        &self,
        a: View<'_, T, OnGpu>,
        x: View<'_, T, OnGpu>,
        r: ViewMut<'_, T, OnGpu>,
    ) -> Result<()> {
        let (n, side) = (a.rows(), tile(T::DTYPE));
        assert!([a.cols(), x.rows(), r.rows()] == [n; 3] && x.cols() == r.cols());
        let slots = self.allocate::<T>(n.div_ceil(side).pow(2) * side, VECTORS, Order::ColumnMajor)?;
        let (a, slots) = (MatrixArgument::lower(a)?, MatrixArgument::all(slots.view())?);
        pieces(0..x.cols(), VECTORS).try_for_each(|columns| {
            let [x, r] = [x, r.view()].map(|view| MatrixArgument::all(view.block(0..n, columns.clone())));
            // SAFETY: each tile has its two slots, and the second kernel writes only `r`, which is exclusive.
            unsafe {
                self.launch(Kernel::of::<T>(Routine::Shares), lower_blocks(n, side), [&a, &x?, &slots])?;
                self.launch(Kernel::of::<T>(Routine::Collect), n.div_ceil(32) * columns.len(), [&slots, &r?])
            }
        })
    }

    fn mirror_lower<T: Scalar>(&self, a: ViewMut<'_, T, OnGpu>) -> Result<()> {
        assert_eq!(a.rows(), a.cols());
        let [lower, upper] = [a.view(), a.view().transposed()].map(MatrixArgument::lower);
        let kernel = Kernel::of::<T>(Routine::Mirror);
        // SAFETY: the matrix is square and exclusive, and a block writes only the image of what it has read.
        unsafe { self.launch(kernel, lower_blocks(a.rows(), SQUARE), [&lower?, &upper?]) }
    }
}
