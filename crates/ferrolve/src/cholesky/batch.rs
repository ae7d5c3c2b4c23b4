//! Cholesky of many matrices of one order.

use std::time::Instant;

use ferrolve_core::kernels::{Buffer, Statuses};
use ferrolve_core::{Arrangement, Items, ItemsMut, Part, View, ViewMut};
use ferrolve_dense::cholesky;

use super::factor::{Cholesky, Stored};
use crate::device::Job;
use crate::matrix::with_view;
use crate::place::{Found, Home, with_kernels};
use crate::{
    Device, Error, Matrix, MatrixMut, MatrixRef, Order, Precision, Report, Result, Scalar, Triangle,
};

/// How to factor a batch. The default reads each item's lower triangle.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct BatchOptions {
    triangle: Triangle,
    checked: bool,
}

impl BatchOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The triangle of each item that is read. In place it becomes L, or U = Lᴴ.
    pub fn triangle(self, triangle: Triangle) -> Self {
        Self { triangle, ..self }
    }

    /// Also refuses a batch with an item that is not finite or whose triangles disagree, and finds the
    /// [ill-conditioned items](CholeskyBatch::doubtful). Both wait for the GPU, and work on the host.
    pub fn checked(self) -> Self {
        Self { checked: true, ..self }
    }
}

/// How a matrix is cut into square items.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cut {
    pub n: usize,
    pub count: usize,
    pub arrangement: Arrangement,
    pub checked: bool,
    /// Whether L, or the lower triangle of A, is each item's adjoint.
    upper: bool,
}

impl Cut {
    pub fn of<T: Scalar>(a: MatrixRef<'_, T>, options: &BatchOptions) -> Result<Self> {
        let (rows, cols) = (a.rows(), a.cols());
        // No rows of n columns are no items of order n.
        let (n, long) =
            if rows.min(cols) == 0 { (rows.max(cols), 0) } else { (rows.min(cols), rows.max(cols)) };
        if !long.is_multiple_of(n) {
            return Err(Error::invalid(format!(
                "a {rows} x {cols} matrix is no batch: square items must be stacked, or side by side"
            )));
        }
        let arrangement = if cols == n { Arrangement::Stacked } else { Arrangement::SideBySide };
        let (checked, upper) = (options.checked, options.triangle == Triangle::Upper);
        Self { n, count: long / n.max(1), arrangement, checked, upper }.check(a)
    }

    pub fn lower<T: Scalar, S>(self, whole: View<'_, T, S>) -> Items<'_, T, S> {
        let items = Items::new(whole, self.count, self.arrangement);
        if self.upper { items.transposed().conjugated() } else { items }
    }

    /// A new batch with the lower triangles, in which each item is contiguous.
    fn copy<K: Home, T: Scalar>(
        self,
        kernels: &K,
        whole: View<'_, T, K::Space>,
        to: Arrangement,
    ) -> Result<K::Buffer<T>> {
        let mut copy = match to {
            Arrangement::Stacked => kernels.allocate(self.n * self.count, self.n, Order::RowMajor),
            Arrangement::SideBySide => kernels.allocate(self.n, self.n * self.count, Order::ColumnMajor),
        }?;
        if self.count > 0 {
            kernels.copy_lower_items(self.lower(whole), ItemsMut::new(copy.view_mut(), self.count, to))?;
        }
        Ok(copy)
    }

    fn factor<K: Home, T: Scalar>(
        self,
        kernels: &K,
        whole: ViewMut<'_, T, K::Space>,
    ) -> Result<Box<dyn Statuses>> {
        if self.count == 0 {
            return Ok(Box::new(Vec::new()));
        }
        // Aᵀ = conj(A) = Uᵀ (Uᵀ)ᴴ, so an upper triangle is the lower one of the transposed view.
        let items = ItemsMut::new(whole, self.count, self.arrangement);
        cholesky::factor_items(kernels, if self.upper { items.transposed() } else { items })
    }

    fn solve<K: Home, T: Scalar>(
        self,
        kernels: &K,
        l: View<'_, T, K::Space>,
        x: ViewMut<'_, T, K::Space>,
    ) -> Result<()> {
        let (rows, cols, Self { n, count, .. }) = (x.rows(), x.cols(), self);
        let arrangement = match rows {
            _ if rows == n * count => Arrangement::Stacked,
            _ if rows == n && cols.is_multiple_of(count) => Arrangement::SideBySide,
            _ => {
                return Err(Error::invalid(format!(
                    "the right-hand sides are {rows} x {cols}, but {count} items of order {n} need {} rows, \
                     or {n} rows and a multiple of {count} columns",
                    n * count
                )));
            }
        };
        if x.layout().is_empty() {
            return Ok(());
        }
        cholesky::solve_items(kernels, self.lower(l), ItemsMut::new(x, count, arrangement))
    }

    fn job<T: Scalar>(self, crossings: f64) -> Job {
        let (n, count) = (self.n as f64, self.count as f64);
        Job { dtype: T::DTYPE, products: count * n.powi(3) / 6.0, traffic: crossings * count * n * n }
    }
}

/// The factors of many matrices of one order, on the device that computed them.
///
/// A batch is one matrix whose items are stacked, as in a C array of shape `(count, n, n)`, or side by side,
/// as in a Fortran array of shape `(n, n, count)`. Right-hand sides are too, whichever way the items are.
///
/// An item that is not positive definite does not affect the others. [`failures`](Self::failures) names it,
/// and its solutions and its determinant are NaN.
///
/// ```
/// let stacked = [[4.0, 2.0], [2.0, 10.0], /* the second item: */ [1.0, 1.0], [1.0, 1.0]];
/// let batch = ferrolve::Device::auto().cholesky_batch(&stacked)?;
/// let x: Vec<f64> = batch.solve(&[8.0, 22.0, 1.0, 1.0])?.to_vec()?;
/// assert!(x[..2] == [1.0, 2.0] && x[2].is_nan());
/// let (item, error) = &batch.failures()?[0];
/// assert_eq!((*item, error.pivot()), (1, Some(2)));
/// # Ok::<(), ferrolve::Error>(())
/// ```
#[must_use = "some items may not be positive definite; `failures` says which"]
pub struct CholeskyBatch<'a, T> {
    pub(super) stored: Stored<'a, T>,
    pub(super) cut: Cut,
    /// How A was arranged, and whether it came from the host.
    given: (Arrangement, bool),
    statuses: Box<dyn Statuses>,
    pub(super) report: Report,
    pub(super) doubtful: Vec<usize>,
}

impl<T: Scalar> std::fmt::Debug for CholeskyBatch<'_, T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("CholeskyBatch")
            .field("count", &self.count())
            .field("rows", &self.rows())
            .finish_non_exhaustive()
    }
}

impl<T: Scalar> CholeskyBatch<'_, T> {
    /// The number of items.
    pub fn count(&self) -> usize {
        self.cut.count
    }

    /// The number of rows, and of columns, of each.
    pub fn rows(&self) -> usize {
        self.cut.n
    }

    /// Where and how they were computed. Its time ends when the work was queued.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// Waits, and lists the items that failed, counted from 0, each with its error and pivot.
    pub fn failures(&self) -> Result<Vec<(usize, Error)>> {
        let explain = |(item, breakdown)| {
            (
                item,
                cholesky::explain(breakdown, self.rows(), self.cut.checked)
                    .during(format_args!("cholesky: item {item}")),
            )
        };
        Ok(self.statuses.read().map_err(|error| error.during("cholesky"))?.into_iter().map(explain).collect())
    }

    /// The factor of one item, with no copy. If that item failed, its results hold NaN.
    ///
    /// ```
    /// let batch = ferrolve::Device::auto().cholesky_batch(&[[1.0], [4.0]])?;
    /// assert_eq!(batch.item(1)?.solve_l(&[6.0])?.to_vec()?, [3.0]);
    /// assert!(batch.item(2).is_err());
    /// # Ok::<(), ferrolve::Error>(())
    /// ```
    pub fn item(&self, index: usize) -> Result<Cholesky<'_, T>> {
        let Cut { n, count, arrangement, upper, .. } = self.cut;
        if index >= count {
            return Err(Error::invalid(format!(
                "item: there are {count} items, counted from 0, and so no item {index}"
            )));
        }
        let (all, own) = (self.stored.view(), index * n..(index + 1) * n);
        let item =
            if arrangement == Arrangement::Stacked { all.block(own, 0..n) } else { all.block(0..n, own) }?;
        let stored = Stored::Borrowed(if upper { item.transposed() } else { item });
        Ok(Cholesky {
            stored,
            conjugated: upper,
            on_host: self.given.1,
            gpu_memory: None,
            report: self.report.clone(),
        })
    }

    /// A copy of every L, with zeros above its diagonal, arranged as A was and where A was.
    pub fn l(&self) -> Result<Matrix<T>> {
        let (arrangement, on_host) = self.given;
        with_view!(self.stored.view(), |kernels, l| {
            self.cut.copy(&kernels, l, arrangement).and_then(|copy| kernels.hand_over(copy, on_host))
        })
        .map_err(|error| error.during("l"))
    }

    /// A⁻¹ B for each item, arranged as B is and where B is.
    #[doc(alias = "potrsBatched")]
    pub fn solve<'b>(&self, b: impl Into<MatrixRef<'b, T>>) -> Result<Matrix<T>> {
        let b = b.into();
        with_view!(self.stored.view(), |kernels, l| kernels.working_copy(b, Part::All).and_then(|mut x| {
            self.cut.solve(&kernels, l, Buffer::view_mut(&mut x))?;
            kernels.deliver(x, b)
        }))
        .map_err(|error| error.during("solve"))
    }

    /// Overwrites B with A⁻¹ B for each item.
    pub fn solve_in_place<'b>(&self, b: impl Into<MatrixMut<'b, T>>) -> Result<()> {
        with_view!(self.stored.view(), |kernels, l| kernels
            .change(b.into(), |x| self.cut.solve(&kernels, l, x)))
        .map_err(|error| error.during("solve"))
    }

    /// The natural logarithm of each item's determinant.
    pub fn logdet(&self) -> Result<Vec<f64>> {
        use ferrolve_core::kernels::BatchKernels;
        with_view!(self.stored.view(), |kernels, l| kernels.logdet_items(self.cut.lower(l)))
            .map_err(|error| error.during("logdet"))
    }
}

/// A batch that has been queued. Without a copy, the factors are in the caller's matrix.
struct Queued<T> {
    copy: Option<Matrix<T>>,
    cut: Cut,
    statuses: Box<dyn Statuses>,
    device: String,
}

impl<T: Scalar> Queued<T> {
    fn from_copy<K: Home>(kernels: &K, a: MatrixRef<'_, T>, given: Cut) -> Result<Self> {
        let cut = Cut { arrangement: Arrangement::SideBySide, upper: false, ..given };
        let mut copy = given.copy(kernels, kernels.stage(a, Part::All)?.view(), cut.arrangement)?;
        let statuses = cut.factor(kernels, copy.view_mut())?;
        Ok(Self { copy: Some(K::own(copy)), cut, statuses, device: kernels.name() })
    }

    fn in_place<K: Home>(kernels: &K, a: MatrixMut<'_, T>, cut: Cut) -> Result<Self> {
        let (copy, statuses) = match kernels.find_mut(a)? {
            Found::Here(a) => (None, cut.factor(kernels, a)?),
            Found::OnHost(a) => {
                let mut copy = kernels.upload(a.view(), Part::All)?;
                let statuses = cut.factor(kernels, copy.view_mut())?;
                kernels.download(copy.view(), a, Part::All)?;
                (Some(K::own(copy)), statuses)
            }
        };
        Ok(Self { copy, cut, statuses, device: kernels.name() })
    }

    fn into_batch<'a>(
        self,
        a: MatrixRef<'a, T>,
        given: Cut,
        fallback: Option<String>,
        started: Instant,
    ) -> CholeskyBatch<'a, T> {
        let Self { copy, cut, statuses, device } = self;
        let report =
            Report { fallback, time: started.elapsed(), ..Report::new(device, Precision::Full, "batched") };
        let stored = copy.map_or(Stored::Borrowed(a), Stored::Owned);
        CholeskyBatch {
            stored,
            cut,
            given: (given.arrangement, a.is_on_host()),
            statuses,
            report,
            doubtful: Vec::new(),
        }
    }
}

impl Device {
    /// Factors each item of a [batch](CholeskyBatch) from its lower triangle. On a GPU this only queues work.
    ///
    /// [`CholeskyBatch`] has an example.
    #[doc(alias = "potrfBatched")]
    pub fn cholesky_batch<'a, T: Scalar>(
        &self,
        a: impl Into<MatrixRef<'a, T>>,
    ) -> Result<CholeskyBatch<'static, T>> {
        self.cholesky_batch_with(a, &BatchOptions::new())
    }

    /// [`cholesky_batch`](Self::cholesky_batch), with options.
    ///
    /// ```
    /// use ferrolve::{BatchOptions, Device, Triangle};
    ///
    /// let options = BatchOptions::new().triangle(Triangle::Upper);
    /// let batch = Device::auto().cholesky_batch_with(&[[4.0, 2.0], [0.0, 10.0]], &options)?;
    /// assert_eq!(batch.l()?.get(1, 0)?, 1.0);
    /// # Ok::<(), ferrolve::Error>(())
    /// ```
    pub fn cholesky_batch_with<'a, T: Scalar>(
        &self,
        a: impl Into<MatrixRef<'a, T>>,
        options: &BatchOptions,
    ) -> Result<CholeskyBatch<'static, T>> {
        let (a, started) = (a.into(), Instant::now());
        let factor = |cut: Cut| {
            let queue = |place| with_kernels!(place, |kernels| Queued::from_copy(&kernels, a, cut));
            let (queued, fallback) = self.run(a.gpu(), cut.job::<T>(1.0), queue)?;
            let CholeskyBatch { stored, cut, given, statuses, report, doubtful } =
                queued.into_batch(a, cut, fallback, started);
            let Stored::Owned(copy) = stored else { unreachable!("the factors are in a copy") };
            Ok(CholeskyBatch { stored: Stored::Owned(copy), cut, given, statuses, report, doubtful })
        };
        Cut::of(a, options).and_then(factor).map_err(|error| error.during("cholesky"))?.check()
    }

    /// Overwrites one triangle of each item with its factor. On a GPU this is fastest when the columns of a
    /// lower triangle, or the rows of an upper one, are contiguous.
    ///
    /// ```
    /// let mut side_by_side = [[4.0, 0.0, 1.0, 0.0], [2.0, 10.0, 0.0, 4.0]];
    /// let batch = ferrolve::Device::auto().cholesky_batch_in_place(&mut side_by_side, &Default::default())?;
    /// assert!(batch.failures()?.is_empty());
    /// drop(batch);
    /// assert_eq!(side_by_side, [[2.0, 0.0, 1.0, 0.0], [1.0, 3.0, 0.0, 2.0]]);
    /// # Ok::<(), ferrolve::Error>(())
    /// ```
    pub fn cholesky_batch_in_place<'a, T: Scalar>(
        &self,
        a: impl Into<MatrixMut<'a, T>>,
        options: &BatchOptions,
    ) -> Result<CholeskyBatch<'a, T>> {
        let (mut a, started) = (a.into(), Instant::now());
        let (cut, resident) =
            (Cut::of(a.view(), options).map_err(|error| error.during("cholesky"))?, a.view().gpu());
        let queue = |place| with_kernels!(place, |kernels| Queued::in_place(&kernels, a.view_mut(), cut));
        let (queued, fallback) =
            self.run(resident, cut.job::<T>(2.0), queue).map_err(|error| error.during("cholesky"))?;
        queued.into_batch(a.into_view(), cut, fallback, started).check()
    }
}
