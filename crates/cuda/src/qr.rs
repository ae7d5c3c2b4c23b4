//! Launches the leaf of `kernels/qr`.

use ferrolve_core::kernels::{QrKernels, QrSizes};
use ferrolve_core::{Dtype, Result, Scalar, ViewMut};

use crate::catalog::Leaf;
use crate::context::{Gpu, OnGpu};
use crate::launch::MatrixArgument;

impl QrKernels for Gpu {
    fn qr_sizes(&self, dtype: Dtype, rows: usize, cols: usize) -> QrSizes {
        QrSizes {
            leaf: self.leaf_columns(Leaf::Qr, dtype, rows),
            panel: self.profile.panel_columns(Leaf::Qr, rows.min(cols)),
            slab: usize::MAX,
            prefers_cholesky: self.profile.is_tall(rows, cols),
        }
    }

    fn factor_qr_leaf<T: Scalar>(
        &self,
        a: ViewMut<'_, T, OnGpu>,
        v: ViewMut<'_, T, OnGpu>,
        t: ViewMut<'_, T, OnGpu>,
    ) -> Result<()> {
        assert!(
            a.cols() <= a.rows() && a.rows() == v.rows() && [v.cols(), t.rows(), t.cols()] == [a.cols(); 3]
        );
        let slabs = self.slabs(Leaf::Qr, T::DTYPE, a.rows(), a.cols())?;
        let [a, v, t] = [a.view(), v.view(), t.view()].map(MatrixArgument::all);
        // SAFETY: the slabs are of this shape, and the kernel writes only them and the three exclusive views.
        unsafe {
            self.launch(slabs.kernel, slabs.blocks, [&a?, &v?, &t?, &slabs.argument, &slabs.mail.address])
        }
    }
}
