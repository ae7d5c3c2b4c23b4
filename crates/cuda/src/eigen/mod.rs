//! Launches the kernels of `kernels/eigen`.

mod items;

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use ferrolve_core::kernels::{
    Backend, Buffer, EigenKernels, EigenSizes, JacobiKernels, MergeColumn, MergeRow, Outcome, Pole, Root,
    Tridiagonal, rounds,
};
use ferrolve_core::{
    Arrangement, Dtype, Integers, Items, ItemsMut, Layout, Order, Part, Result, Scalar, Triangle, View,
    ViewMut,
};

use self::items::{Wave, item_kernels, kernel};
use crate::catalog::WORKERS;
use crate::catalog::spectral::{BISECTING_LANES, GROUP, LARGEST_ITEM, MERGE_RUN, Spectral, band};
use crate::context::{Gpu, OnGpu};
use crate::launch::MatrixArgument;
use crate::memory::DeviceMatrix;

impl Gpu {
    /// Compiles, side by side, what an eigendecomposition would otherwise compile one kernel at a time.
    pub fn prepare_eigen(&self, dtype: Dtype) -> Result<()> {
        use Spectral::*;
        let steps = [(Chase, dtype), (MultiplyOut, dtype), (Merge, dtype.real()), (Secular, Dtype::F64)];
        self.load(
            &[&steps.map(|(step, dtype)| kernel(step, dtype))[..], &item_kernels(dtype.real(), true)]
                .concat(),
        )
    }

    /// A table whose fields are all `f64`.
    fn upload_table<V: Pod>(&self, table: &[V]) -> Result<DeviceMatrix<f64>> {
        self.upload(View::column(bytemuck::cast_slice(table)), Part::All)
    }

    /// The band of a lower triangle as `chase.cu` wants it: twice as deep, with each column from its diagonal down.
    fn band_of<T: Scalar>(&self, a: View<'_, T, OnGpu>) -> Result<DeviceMatrix<T>> {
        let (n, width, layout) = (a.rows(), band(T::DTYPE), a.layout());
        let (mut band, whole) =
            (self.zeros(2 * width, n + width, Order::ColumnMajor)?, n.saturating_sub(width));
        let skewed = Layout { rows: width + 1, cols: whole, col_stride: layout.offset(1, 1), ..layout };
        // SAFETY: entry (i, j) of this view is (i + j, j) of A, whose first columns have that many rows.
        let skewed = unsafe { View::from_raw(a.origin(), skewed) };
        self.copy(skewed, band.view_mut().block(0..width + 1, 0..whole), Part::All)?;
        let straight =
            Layout { rows: n - whole, cols: n - whole, row_stride: 1, col_stride: 2 * width as isize - 1 };
        let origin = band.view_mut().split_cols(whole).1.origin();
        // SAFETY: entry (i, j) of this one is (i − j, j) of the band's last columns, or above the diagonal, in the column before.
        let corner = unsafe { ViewMut::from_raw(origin, straight) };
        self.copy(a.block(whole..n, whole..n), corner, Part::Lower).map(|()| band)
    }
}

impl EigenKernels for Gpu {
    fn eigen_sizes(&self, dtype: Dtype, n: usize) -> EigenSizes {
        let (panel, sweeps) = self.profile.eigen_blocks(n);
        EigenSizes { band: band(dtype), panel, sweeps, leaf: 64 }
    }

    fn chase<T: Scalar>(&self, a: ViewMut<'_, T, OnGpu>) -> Result<Tridiagonal> {
        let (n, band) = (a.rows(), self.band_of(a.view())?);
        assert_eq!(n, a.cols());
        let counters = self.allocate_filled((1 + n) * size_of::<i32>(), 0)?;
        let reflectors = MatrixArgument::all(a.view().reversed().rows_reversed())?;
        // Sweeps are nearly two steps apart. Idle blocks would make others share a multiprocessor.
        let blocks = n.div_ceil(band.view().rows()) + 4;
        // SAFETY: the band and the counters are new, and of A the kernel writes only the upper triangle.
        unsafe {
            self.launch(
                kernel(Spectral::Chase, T::DTYPE),
                blocks,
                [&band.memory.address, &reflectors, &counters.address],
            )
        }?;
        let found = self.to_host(band.view().block(0..2, 0..n))?;
        let row = |row: usize| found.as_slice().iter().skip(row).step_by(2).map(|entry| entry.to_c64().re);
        Ok(Tridiagonal {
            diagonal: row(0).collect(),
            left: [0.0].into_iter().chain(row(1)).take(n).collect(),
        })
    }

    fn multiply_out<T: Scalar>(
        &self,
        reflectors: View<'_, T, OnGpu>,
        sweeps: usize,
    ) -> Result<DeviceMatrix<T>> {
        let (kernel, side) = (kernel(Spectral::MultiplyOut, T::DTYPE), 2 * sweeps);
        let (threads, steps) = (kernel.threads(self.target), sweeps / band(T::DTYPE));
        assert!(reflectors.cols() <= reflectors.rows());
        assert!(side.is_multiple_of(threads) && steps * band(T::DTYPE) == sweeps);
        let of_group = |first: usize| (reflectors.rows() - first).div_ceil(sweeps);
        let count: usize = (0..reflectors.cols()).step_by(sweeps).map(of_group).sum();
        let squares = self.allocate(count * side, side, Order::RowMajor)?;
        let [from, to] = [reflectors, squares.view()].map(MatrixArgument::all);
        // SAFETY: each thread has a column of a square, and those are new.
        unsafe { self.launch(kernel, squares.view().rows() / threads, [&from?, &(steps as i32), &to?]) }
            .map(|()| squares)
    }

    fn bisect(&self, t: &Tridiagonal, indices: Range<usize>, dtype: Dtype) -> Result<Vec<f64>> {
        let rows: Vec<_> =
            t.diagonal.iter().zip(&t.left).map(|(&diagonal, left)| [diagonal, left * left]).collect();
        let (rows, values) =
            (self.upload_table(&rows)?, self.allocate::<f64>(indices.len(), 1, Order::ColumnMajor)?);
        // A few bits more than f32 has leave the rounding to it.
        let (bound, coarseness) = (2.0 * t.norm() + 1.0, if dtype.is_single() { 26 } else { 0 });
        let ([n, first, count], blocks) = (
            [t.order(), indices.start, indices.len()].map(|n| n as i32),
            (indices.len() * BISECTING_LANES).div_ceil(WORKERS),
        );
        // SAFETY: there are that many rows, and a place for each value.
        unsafe {
            self.launch(
                kernel(Spectral::Bisect, Dtype::F64),
                blocks,
                [&rows.memory.address, &n, &bound, &coarseness, &first, &count, &values.memory.address],
            )
        }?;
        Ok(self.to_host(values.view())?.into_vec())
    }

    fn solve_secular(&self, poles: &[Pole]) -> Result<Vec<Root>> {
        let mut roots = vec![Root::zeroed(); poles.len()];
        if poles.is_empty() {
            return Ok(roots);
        }
        assert!(poles.iter().all(|pole| pole.first >= 0.0 && pole.end <= poles.len() as f64));
        let (table, output) = (self.upload_table(poles)?, self.allocate_bytes(size_of_val(&*roots))?);
        let (blocks, count) = ((32 * poles.len()).div_ceil(WORKERS), poles.len() as i32);
        // SAFETY: each equation lies within the list, and each pole has a root.
        unsafe {
            for phase in 0..3 {
                self.launch(
                    kernel(Spectral::Secular, Dtype::F64),
                    blocks,
                    [&table.memory.address, &count, &output.address, &phase],
                )?;
            }
            self.read(output.address, &mut roots)?;
        }
        Ok(roots)
    }

    fn write_merges<R: Scalar>(
        &self,
        rows: &[MergeRow],
        columns: &[MergeColumn],
        height: usize,
        u: ViewMut<'_, R, OnGpu>,
    ) -> Result<()> {
        assert!(rows.len() == u.rows() && !R::DTYPE.is_complex());
        let (blocks, count) =
            (u.rows().div_ceil(WORKERS) * u.cols().div_ceil(MERGE_RUN), columns.len() as i32);
        let (rows, columns, u) =
            (self.upload_table(rows)?, self.upload_table(columns)?, MatrixArgument::all(u.view())?);
        // SAFETY: the tables are that long, and the kernel writes only `u`, which is exclusive.
        unsafe {
            self.launch(
                kernel(Spectral::Merge, R::DTYPE),
                blocks,
                [&rows.memory.address, &columns.memory.address, &count, &(height as i32), &u],
            )
        }
    }

    fn decompose_items<T: Scalar>(
        &self,
        a: Items<'_, T, OnGpu>,
        values: ViewMut<'_, T::Real, OnGpu>,
        vectors: ItemsMut<'_, T, OnGpu>,
    ) -> Result<Vec<Outcome>> {
        // SAFETY: the vectors are exclusive.
        unsafe { self.in_waves(a, values, vectors.view(), None) }
    }

    fn decomposes_at_once(&self, dtype: Dtype, n: usize, count: usize) -> bool {
        n <= LARGEST_ITEM && self.profile.decomposes_at_once(dtype, n, count)
    }
}

impl Gpu {
    /// # Safety
    /// The caller must have the right to write the vectors. Each item's may be the item itself.
    unsafe fn in_waves<T: Scalar>(
        &self,
        a: Items<'_, T, OnGpu>,
        mut values: ViewMut<'_, T::Real, OnGpu>,
        vectors: Items<'_, T, OnGpu>,
        info: Option<Integers<'_>>,
    ) -> Result<Vec<Outcome>> {
        let (n, count) = (a.first().rows(), a.count());
        assert!((1..=LARGEST_ITEM).contains(&n) && a.first().cols() == n);
        assert!(
            values.layout() == Layout::contiguous(n, count, Order::ColumnMajor) && vectors.count() == count
        );
        let has_vectors = vectors.first().cols() > 0;
        assert!(!has_vectors || [vectors.first().rows(), vectors.first().cols()] == [n; 2]);
        let (wave, mut outcomes) = (Wave::new(self, T::DTYPE, n, count, has_vectors)?, Vec::new());
        for first in (0..count).step_by(wave.size) {
            let some = first..count.min(first + wave.size);
            let values = values.reborrow().block(0..n, some.clone()).origin() as u64;
            let info = info.map(|info| info.range(some.clone()));
            // SAFETY: the shapes are asserted, and the results are exclusive.
            outcomes
                .extend(unsafe { wave.decompose(a.range(some.clone()), values, vectors.range(some), info) }?);
        }
        Ok(outcomes)
    }

    /// [`decompose_items`](EigenKernels::decompose_items) in place, for items side by side, and without waiting. Those
    /// that fail get an `info` of n + 1.
    pub fn queue_eigenpairs<T: Scalar>(
        &self,
        a: ViewMut<'_, T, OnGpu>,
        (triangle, has_vectors): (Triangle, bool),
        values: ViewMut<'_, T::Real, OnGpu>,
        info: Integers<'_>,
    ) -> Result<()> {
        let items =
            |cols| Items::new(a.view().block(0..a.rows(), 0..cols), values.cols(), Arrangement::SideBySide);
        let (given, vectors) = (items(a.cols()), items(if has_vectors { a.cols() } else { 0 }));
        let lower = if triangle == Triangle::Upper { given.transposed().conjugated() } else { given };
        // SAFETY: the view is exclusive.
        unsafe { self.in_waves(lower, values, vectors, Some(info)) }.map(drop)
    }
}

impl JacobiKernels for Gpu {
    fn sweep<T: Scalar>(
        &self,
        a: ViewMut<'_, T, OnGpu>,
        v: ViewMut<'_, T, OnGpu>,
        negligible: f64,
    ) -> Result<()> {
        let (n, kernel) = (a.rows(), kernel(Spectral::Jacobi, T::DTYPE));
        assert!(a.cols() == n && v.cols() == n && [0, n].contains(&v.rows()));
        let pairs = n.div_ceil(2 * GROUP);
        let lists = self.allocate::<T>(4, pairs * rounds(2 * GROUP) * GROUP, Order::ColumnMajor)?;
        let (a, v) = (MatrixArgument::all(a.view())?, MatrixArgument::all(v.view())?);
        for round in 0..rounds(2 * pairs) as i32 {
            for (finds, blocks) in [(1, pairs), (0, pairs * (pairs - 1))] {
                // SAFETY: each pair has a list, and the kernel writes only those and the two exclusive views.
                unsafe {
                    self.launch(
                        kernel,
                        blocks,
                        [&a, &v, &(pairs as i32), &round, &negligible, &lists.memory.address, &finds],
                    )
                }?;
            }
        }
        Ok(())
    }
}
