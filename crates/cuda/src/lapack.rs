//! Launches the kernels of `kernels/lapack`.

use cudarc::driver::sys;
use ferrolve_core::kernels::{
    Backend, Buffer, Flaw, LapackKernels, LdlPivots, Pivoting, Status, Symmetry, Way,
};
use ferrolve_core::{
    Dtype, Error, Integers, Items, ItemsMut, Layout, Order, Part, Result, Scalar, Scattered, View, ViewMut,
};

use crate::batch::ItemsArgument;
use crate::catalog::lapack::Chore;
use crate::catalog::{WORKERS, tile};
use crate::context::{Gpu, OnGpu};
use crate::driver::Checked;
use crate::launch::{Argument, MatrixArgument};
use crate::memory::DeviceMatrix;

/// The twin of `Pivots` in `lapack/pivots.cuh`.
#[repr(C)]
struct PivotsArgument {
    origin: u64,
    count: i32,
    is_wide: i32,
    pivoting: Pivoting,
}

impl PivotsArgument {
    fn new(n: usize, (pivots, pivoting): (Integers<'_>, Pivoting)) -> Self {
        assert!(pivots.is_empty() || pivots.len() == n);
        let origin = if pivots.is_empty() { 0 } else { pivots.origin() as u64 };
        Self { origin, count: n as i32, is_wide: pivots.is_wide().into(), pivoting }
    }
}

/// The twin of `Steps` there.
#[repr(C)]
struct StepsArgument(u64, u64);

impl StepsArgument {
    fn new(steps: View<'_, f64, OnGpu>, n: usize) -> Self {
        assert_eq!(steps.layout(), Layout::contiguous(n, 3, Order::ColumnMajor));
        Self(steps.origin() as u64, n as u64)
    }
}

impl Argument for PivotsArgument {}
impl Argument for StepsArgument {}
impl Argument for Way {}
impl Argument for Flaw {}

/// The address of some 32-bit integers, or 0 if there are none.
pub(crate) fn narrow(integers: Integers<'_>) -> u64 {
    assert!(!integers.is_wide());
    if integers.is_empty() { 0 } else { integers.origin() as u64 }
}

fn blocks_for<T: Scalar>(a: View<'_, T, OnGpu>) -> usize {
    (a.rows() * a.cols()).div_ceil(WORKERS)
}

impl LapackKernels for Gpu {
    fn set_integers(&self, to: Integers<'_>, value: i32) -> Result<()> {
        if to.is_empty() {
            return Ok(());
        }
        let _current = self.enter()?;
        // SAFETY: whoever made the integers vouches for them.
        unsafe { sys::cuMemsetD32Async(narrow(to), value as u32, to.len(), self.stream()) }
            .doing("setting info")
    }

    fn report_breakdown(&self, status: &dyn Status, info: Integers<'_>) -> Result<()> {
        let Some(address) = status.info_address().filter(|_| !info.is_empty()) else {
            return self.set_integers(info, 0);
        };
        let _current = self.enter()?;
        // SAFETY: the status is alive, and whoever made the integers vouches for them.
        unsafe { sys::cuMemcpyAsync(narrow(info), address, size_of::<i32>(), self.stream()) }
            .doing("setting info")
    }

    fn locate<T: Scalar>(
        &self,
        a: Items<'_, T, OnGpu>,
        flaw: Flaw,
        pivots: (Integers<'_>, Pivoting),
        info: Integers<'_>,
    ) -> Result<()> {
        assert!(info.is_empty() || info.len() == a.count());
        let (pivots, items) =
            (PivotsArgument::new(a.first().diagonal().rows(), pivots), ItemsArgument::new(a, Part::All)?);
        // SAFETY: each item has an integer, and each diagonal entry a pivot if any has.
        unsafe {
            self.launch(
                Chore::Locate.of::<T>(),
                (32 * info.len()).div_ceil(WORKERS),
                [&items, &flaw, &pivots, &narrow(info)],
            )
        }
    }

    fn write_pivots<T: Scalar>(
        &self,
        exchanges: View<'_, f64, OnGpu>,
        below: View<'_, T, OnGpu>,
        to: (Integers<'_>, Pivoting),
    ) -> Result<()> {
        let (n, layout) = (to.0.len(), exchanges.layout());
        assert!(
            n <= layout.rows && layout.row_stride == 1 && (to.1 == Pivoting::Lu || below.is_column_of(n + 1))
        );
        let below = if to.1 == Pivoting::Lu { 0 } else { below.origin() as u64 };
        let arguments: [&dyn Argument; _] = [
            &(exchanges.origin() as u64),
            &(layout.cols as i32),
            &(layout.col_stride as i32),
            &below,
            &PivotsArgument::new(n, to),
        ];
        // SAFETY: the lengths agree, and the kernel writes only the pivots.
        unsafe { self.launch(Chore::WritePivots.of::<T>(), n.div_ceil(WORKERS), arguments) }
    }

    fn read_pivots(
        &self,
        n: usize,
        pivots: (Integers<'_>, Pivoting),
        (info, complaint): (Integers<'_>, i32),
    ) -> Result<DeviceMatrix<f64>> {
        let (steps, spill) =
            (self.allocate(n, 3, Order::ColumnMajor)?, self.allocate_bytes(n * size_of::<i32>())?);
        let arguments: [&dyn Argument; _] = [
            &PivotsArgument::new(n, pivots),
            &StepsArgument::new(steps.view(), n),
            &spill.address,
            &narrow(info),
            &complaint,
        ];
        // SAFETY: the lengths agree, and the kernel follows no pivot out of them.
        unsafe { self.launch(Chore::ReadPivots.of::<f64>(), 1, arguments) }.map(|()| steps)
    }

    fn permute_rows<T: Scalar>(
        &self,
        steps: View<'_, f64, OnGpu>,
        way: Way,
        from: View<'_, T, OnGpu>,
        to: ViewMut<'_, T, OnGpu>,
    ) -> Result<()> {
        assert_eq!((from.rows(), from.cols()), (to.rows(), to.cols()));
        let (steps, blocks) = (StepsArgument::new(steps, to.rows()), blocks_for(from));
        let [from, to] = [from, to.view()].map(MatrixArgument::all);
        // SAFETY: the shapes agree, and the kernel writes only within `to`, which is exclusive.
        unsafe { self.launch(Chore::PermuteRows.of::<T>(), blocks, [&steps, &way, &from?, &to?]) }
    }

    fn unpivoted_leaf(&self, dtype: Dtype) -> usize {
        tile(dtype)
    }

    fn factor_unpivoted_leaf<T: Scalar>(&self, a: ViewMut<'_, T, OnGpu>) -> Result<()> {
        assert!(a.rows() == a.cols() && a.rows() <= tile(T::DTYPE));
        // SAFETY: the view is exclusive.
        unsafe { self.launch(Chore::Unpivoted.of::<T>(), 1, [&MatrixArgument::all(a.view())?]) }
    }

    fn factor_symmetric<T: Scalar>(&self, a: ViewMut<'_, T, OnGpu>) -> Result<LdlPivots<Self, T>> {
        self.queue_ldl(a, if T::DTYPE.is_complex() { Symmetry::Symmetric } else { Symmetry::Hermitian })
    }

    fn restate_ldl<T: Scalar>(
        &self,
        steps: View<'_, f64, OnGpu>,
        way: Way,
        below: View<'_, T, OnGpu>,
        l: ViewMut<'_, T, OnGpu>,
    ) -> Result<()> {
        assert!(l.rows() == l.cols() && (way == Way::In || below.is_column_of(l.rows() + 1)));
        let (kernel, steps) = (Chore::Restate.of::<T>(), StepsArgument::new(steps, l.rows()));
        let (blocks, l) = (l.cols().div_ceil(kernel.threads(self.target)), MatrixArgument::lower(l.view())?);
        // SAFETY: the shapes agree, and the kernel writes only within `l`, which is exclusive.
        unsafe { self.launch(kernel, blocks, [&steps, &way, &(below.origin() as u64), &l]) }
    }

    fn divide_by_blocks<T: Scalar>(
        &self,
        steps: View<'_, f64, OnGpu>,
        d: View<'_, T, OnGpu>,
        x: ViewMut<'_, T, OnGpu>,
    ) -> Result<()> {
        let (steps, blocks) = (StepsArgument::new(steps, x.rows()), blocks_for(x.view()));
        let (d, x) = (MatrixArgument::lower(d)?, MatrixArgument::all(x.view())?);
        // SAFETY: the kernel stays within both views, and writes only `x`, which is exclusive.
        unsafe { self.launch(Chore::DivideBlocks.of::<T>(), blocks, [&steps, &d, &x]) }
    }

    fn move_items<T: Scalar>(
        &self,
        theirs: Scattered<'_, T>,
        way: Way,
        ours: ItemsMut<'_, T, OnGpu>,
        part: Part,
    ) -> Result<()> {
        let (ours, layout) = (ours.view(), theirs.layout());
        assert_eq!(
            (theirs.count(), layout.rows, layout.cols),
            (ours.count(), ours.first().rows(), ours.first().cols())
        );
        let entries = i32::try_from(ours.count() * layout.rows * layout.cols)
            .map_err(|_| Error::invalid("an item of a batch must have fewer than 2^31 entries"))?;
        // SAFETY: this view only carries the layout, and the kernel gives it each item's address.
        let shape =
            MatrixArgument::part(unsafe { View::<T, OnGpu>::from_raw(std::ptr::null(), layout) }, part)?;
        let arguments: [&dyn Argument; _] =
            [&(theirs.addresses() as u64), &shape, &way, &ItemsArgument::new(ours, part)?];
        // SAFETY: the shapes agree, ours are exclusive, and whoever listed theirs vouches for them.
        unsafe { self.launch(Chore::MoveItems.of::<T>(), (entries as usize).div_ceil(WORKERS), arguments) }
    }
}
