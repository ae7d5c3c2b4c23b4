//! A second stream, on which transfers overlap the kernels.

use ferrolve_core::kernels::{Backend, Link, Linked};
use ferrolve_core::{Part, Result, Scalar, View, ViewMut};

use crate::backend::has_contiguous_columns;
use crate::context::{Gpu, OnGpu};
use crate::streams::Streams;

impl Link<OnGpu> for Streams {
    fn upload<T: Scalar>(&mut self, from: View<'_, T>, to: ViewMut<'_, T, OnGpu>, part: Part) -> Result<()> {
        self.side.upload_into(from, to, part)
    }

    fn download<T: Scalar>(
        &mut self,
        from: View<'_, T, OnGpu>,
        to: ViewMut<'_, T>,
        part: Part,
    ) -> Result<()> {
        self.side.download(from, to, part)
    }

    fn exchange<T: Scalar>(
        &mut self,
        up: (View<'_, T>, ViewMut<'_, T, OnGpu>),
        down: (View<'_, T, OnGpu>, ViewMut<'_, T>),
        part: Part,
    ) -> Result<()> {
        let both = |down: View<'_, T, OnGpu>, up| has_contiguous_columns(down) && has_contiguous_columns(up);
        if both(down.0, up.1.view()) {
            return self.side.stage_both(up, down, part);
        }
        assert!(both(down.0.transposed(), up.1.view().transposed()));
        let (up, down) = ((up.0.transposed(), up.1.transposed()), (down.0.transposed(), down.1.transposed()));
        self.side.stage_both(up, down, part.transposed())
    }

    fn join(&mut self) -> Result<()> {
        self.order()
    }
}

impl Linked for Gpu {
    fn link(&self) -> Result<impl Link<OnGpu>> {
        Streams::new(self)
    }
}
