//! Sparse Cholesky: its analysis, and its factor.

use std::fmt::{self, Debug};
use std::sync::Arc;
use std::time::Instant;

use ferrolve_core::kernels::{Backend, Buffer};
use ferrolve_core::{Csr, HostMatrix};
use ferrolve_cpu::Cpu;
use ferrolve_cuda::Gpu;
use ferrolve_dense::triangular::Form;
use ferrolve_sparse::cholesky::{Analysis, Factor, Given, Processor};
use ferrolve_sparse::direct::{Entries, Pattern, System, widened};

use super::operands::{Solves, check_rows, check_values, checked, column};
use super::site::Site;
use crate::place::{Home, Place, Placed, placed, with_placed};
use crate::sparse::{Fill, Ordering, SparseMatrix};
use crate::{Device, Matrix, MatrixMut, MatrixRef, Method, Report, Result, Scalar, Solution, Triangle};

/// How to find a [`SparseCholesky`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct SparseCholeskyOptions {
    pub(super) ordering: Option<Ordering>,
    pub(super) triangle: Option<Triangle>,
    pub(super) checked: bool,
}

impl SparseCholeskyOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Insists on one ordering. By default it is chosen from the pattern.
    pub fn ordering(self, ordering: Ordering) -> Self {
        Self { ordering: Some(ordering), ..self }
    }

    /// Reads only this triangle, and the real part of the diagonal. By default a matrix that stores one triangle stands
    /// for its Hermitian whole, and one that stores both must be Hermitian to rounding.
    pub fn triangle(self, triangle: Triangle) -> Self {
        Self { triangle: Some(triangle), ..self }
    }

    /// Estimates the condition after each factorization, with the diagonal scaled to 1. The report warns if it is bad.
    pub fn checked(self) -> Self {
        Self { checked: true, ..self }
    }
}

/// What is known of a sparse Cholesky factor from the pattern alone. It is cheap to clone.
///
/// ```
/// use ferrolve::{Device, io::Source};
///
/// let a = Source::open("gallery:poisson2d:30")?.sparse::<f64>()?;
/// let analysis = Device::auto().analyze_cholesky(&a, &Default::default())?;
/// assert!(analysis.fill().entries < 20_000 && analysis.fill().bytes < 1 << 20);
/// assert!(analysis.factor(&a)?.logdet()? > 0.0);
/// # Ok::<(), ferrolve::Error>(())
/// ```
#[derive(Clone)]
pub struct CholeskyAnalysis {
    inner: Arc<Analysis>,
    fill: Fill,
    pub(super) site: Site,
    checked: bool,
}

fn processor(place: Place) -> Processor {
    if place.gpu().is_some() { Processor::Gpu } else { Processor::Cpu }
}

impl CholeskyAnalysis {
    pub(super) fn new<T: Scalar>(
        device: &Device,
        a: &Csr<T>,
        options: &SparseCholeskyOptions,
    ) -> Result<Self> {
        let pattern = Pattern::square(a)?;
        let given = Given::of(&pattern, options.triangle);
        let inner = Analysis::new(pattern, given, options.ordering, processor(device.place_or_cpu(None)))?;
        let site = Site::for_cholesky(device, T::DTYPE, inner.fill(T::DTYPE, Processor::Gpu))?;
        let fill = inner.fill(T::DTYPE, processor(site.place));
        Ok(Self { fill, inner: Arc::new(inner), site, checked: options.checked })
    }

    /// Where its factors go. If [`Device::auto`] chose a GPU and that is full by then, the CPU takes over.
    pub fn device(&self) -> Device {
        Device::at(self.site.place)
    }

    /// The size of the factor, in the type of the matrix that was analyzed.
    pub fn fill(&self) -> Fill {
        self.fill
    }

    /// The row of A that each row of L is, counted from 0.
    pub fn permutation(&self) -> Vec<usize> {
        widened(&self.inner.order)
    }

    /// Factors a matrix whose entries lie within the analyzed pattern. A factor that cannot fit is refused, with its size.
    pub fn factor<T: Scalar>(&self, a: &SparseMatrix<T>) -> Result<SparseCholesky<T>> {
        self.factor_since(Instant::now(), &a.csr).map_err(|error| error.during(Method::Cholesky))
    }

    pub(super) fn factor_since<T: Scalar>(&self, started: Instant, a: &Csr<T>) -> Result<SparseCholesky<T>> {
        let values = self.inner.pattern.values_of(a)?;
        self.inner.given.check(self.inner.pattern.with(&values))?;
        let fill = |place| self.inner.fill(T::DTYPE, processor(place));
        let ((factor, ()), site) = self.site.make(|place| {
            place.gpu().map_or_else(|| fill(place).check_host(), |_| Ok(()))?;
            placed!(place, |kernels| Factor::new(kernels, &self.inner, &values).map(|factor| (factor, ())))
        })?;
        let report = site.begin(Method::Cholesky, fill(site.place));
        let mut factor = SparseCholesky { factor, analysis: Self { site, ..self.clone() }, report };
        factor.conclude(started).map(|()| factor)
    }
}

impl Debug for CholeskyAnalysis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "CholeskyAnalysis({:?})", self.fill)
    }
}

impl Device {
    /// Orders a sparse positive definite matrix, on the host, and finds the size of its factor. No value is read.
    ///
    /// [`CholeskyAnalysis`] has an example.
    pub fn analyze_cholesky<T: Scalar>(
        &self,
        a: &SparseMatrix<T>,
        options: &SparseCholeskyOptions,
    ) -> Result<CholeskyAnalysis> {
        CholeskyAnalysis::new(&self.beside(a, None), &a.csr, options)
            .map_err(|error| error.during("analyze_cholesky"))
    }

    /// Analyzes and factors a sparse positive definite matrix, of which either triangle or both are stored.
    ///
    /// If it is not positive definite, [`Error::pivot`](crate::Error::pivot) is the row of A at which that showed.
    ///
    /// [`SparseCholesky`] has an example.
    #[doc(alias = "csrchol", alias = "cholmod")]
    pub fn sparse_cholesky<T: Scalar>(&self, a: &SparseMatrix<T>) -> Result<SparseCholesky<T>> {
        self.sparse_cholesky_with(a, &SparseCholeskyOptions::new())
    }

    /// [`sparse_cholesky`](Self::sparse_cholesky), with options.
    ///
    /// ```
    /// use ferrolve::sparse::{Ordering, SparseCholeskyOptions};
    ///
    /// let a = ferrolve::SparseMatrix::from_triplets((2, 2), [(0, 0, 4.0), (1, 0, 2.0), (1, 1, 10.0)])?;
    /// let options = SparseCholeskyOptions::new().ordering(Ordering::Natural);
    /// assert_eq!(ferrolve::Device::auto().sparse_cholesky_with(&a, &options)?.l()?.values(), [2.0, 1.0, 3.0]);
    /// # Ok::<(), ferrolve::Error>(())
    /// ```
    pub fn sparse_cholesky_with<T: Scalar>(
        &self,
        a: &SparseMatrix<T>,
        options: &SparseCholeskyOptions,
    ) -> Result<SparseCholesky<T>> {
        let (started, analysis) =
            (Instant::now(), CholeskyAnalysis::new(&self.beside(a, None), &a.csr, options));
        analysis
            .and_then(|analysis| analysis.factor_since(started, &a.csr))
            .map_err(|error| error.during(Method::Cholesky))
    }
}

/// The factor of P A Pᵀ = L Lᴴ, on the device that computed it. Each solution is where its right-hand side was.
///
/// ```
/// use ferrolve::{Device, SparseMatrix};
///
/// let mut lower = SparseMatrix::from_triplets((2, 2), [(0, 0, 4.0), (1, 0, 2.0), (1, 1, 10.0)])?;
/// let mut factor = Device::auto().sparse_cholesky(&lower)?;
/// assert_eq!(factor.solve(&[8.0, 22.0])?.to_vec()?, [1.0, 2.0]);
///
/// lower.values_mut()[2] = 5.0;
/// factor.refactor(&lower)?;
/// assert!((factor.logdet()? - 16f64.ln()).abs() < 1e-14);
/// # Ok::<(), ferrolve::Error>(())
/// ```
pub struct SparseCholesky<T: Scalar> {
    factor: Placed<Factor<Cpu, T>, Factor<Gpu, T>>,
    analysis: CholeskyAnalysis,
    report: Report,
}

impl<T: Scalar> Solves<T> for SparseCholesky<T> {
    fn order(&self) -> usize {
        self.rows()
    }

    fn overwrite(&self, _: Form, x: MatrixMut<'_, T>) -> Result<()> {
        self.analysis.site.change(x, |x| {
            with_placed!(self.factor, |kernels, factor| kernels.change(x, |x| factor.solve(x)))
        })
    }
}

impl<T: Scalar> SparseCholesky<T> {
    /// The order of A.
    pub fn rows(&self) -> usize {
        self.analysis.inner.order.len()
    }

    /// Where and how it was last computed, and its [size](Report::fill).
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// The row of A that each row of L is, counted from 0.
    pub fn permutation(&self) -> Vec<usize> {
        self.analysis.permutation()
    }

    /// A copy of L, on the host.
    pub fn l(&self) -> Result<SparseMatrix<T>> {
        with_placed!(self.factor, |_, factor| factor.l())
            .map(SparseMatrix::new)
            .map_err(|error| error.during("l"))
    }

    /// The diagonal of L.
    pub(crate) fn diagonal(&self) -> Result<Vec<T>> {
        with_placed!(self.factor, |_, factor| factor.diagonal())
    }

    /// The natural logarithm of det A.
    pub fn logdet(&self) -> Result<f64> {
        with_placed!(self.factor, |_, factor| factor.logdet()).map_err(|error| error.during("logdet"))
    }

    /// A⁻¹ B. It checks nothing but shapes, and passes a NaN on.
    pub fn solve<'b>(&self, b: impl Into<MatrixRef<'b, T>>) -> Result<Matrix<T>> {
        <dyn Solves<T>>::solved(self, "solve", Form::Plain, b.into())
    }

    /// The same, over B.
    pub fn solve_in_place<'b>(&self, b: impl Into<MatrixMut<'b, T>>) -> Result<()> {
        <dyn Solves<T>>::in_place(self, b.into())
    }

    /// A⁻¹ B, refined and checked on the host as [`Device::sparse_solve`] does.
    pub fn solve_checked<'b>(&self, b: impl Into<MatrixRef<'b, T>>) -> Result<Solution<T>> {
        let b = b.into();
        let solve = |system: &System<'_, T>| {
            <dyn Solves<T>>::on_host(self, |solver| checked(system, solver, b, (&self.report, false)))
        };
        check_rows(self.rows(), b)
            .and_then(|()| self.with_system(solve))
            .map_err(|error| error.during("solve_checked"))
    }

    /// Factors a matrix whose entries lie within the analyzed pattern. After an error it is still the old factor.
    pub fn refactor(&mut self, a: &SparseMatrix<T>) -> Result<()> {
        let (started, analysis) = (Instant::now(), self.analysis.inner.clone());
        let refactor = analysis.pattern.values_of(&a.csr).and_then(|values| {
            analysis.given.check(analysis.pattern.with(&values))?;
            self.take(started, column(&values))
        });
        refactor.map_err(|error| error.during("refactor"))
    }

    /// The same for values in the order of the analyzed matrix's [own](SparseMatrix::values), on the host or the GPU.
    /// If both triangles are stored and none was named, only the lower one is read.
    pub fn refactor_values<'v>(&mut self, values: impl Into<MatrixRef<'v, T>>) -> Result<()> {
        self.take(Instant::now(), values.into()).map_err(|error| error.during("refactor_values"))
    }

    fn take(&mut self, started: Instant, values: MatrixRef<'_, T>) -> Result<()> {
        check_values(self.analysis.inner.pattern.nnz(), 1, values)?;
        let fetched = self.analysis.site.fetch(values)?;
        let values = fetched.as_ref().map_or(values, Matrix::view);
        with_placed!(mut self.factor, |kernels, factor| {
            kernels.receive(values, &mut factor.values.incoming).and_then(|()| factor.refactor(kernels))
        })?;
        self.conclude(started)
    }

    fn conclude(&mut self, started: Instant) -> Result<()> {
        if self.analysis.checked {
            let condition =
                self.with_system(|system| <dyn Solves<T>>::on_host(self, |solver| system.condition(solver)))?;
            self.report.warnings.clear();
            self.report.judge(T::DTYPE, condition, 1.0);
        }
        self.report.time = started.elapsed();
        Ok(())
    }

    /// Has `work` use the whole of A, on the host.
    fn with_system<R>(&self, work: impl FnOnce(&System<'_, T>) -> Result<R>) -> Result<R> {
        let values: HostMatrix<T> = with_placed!(self.factor, |kernels, factor| kernels
            .to_host(Buffer::view(&factor.values.current)))?;
        let Analysis { pattern, given, .. } = &*self.analysis.inner;
        let whole = given.completed(pattern.with(values.as_slice()))?;
        work(&System::positive_definite(Entries::square(&whole)?))
    }
}

impl<T: Scalar> Debug for SparseCholesky<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "SparseCholesky({0} x {0} {1}, {2} entries)",
            self.rows(),
            T::DTYPE,
            self.analysis.fill.entries
        )
    }
}
