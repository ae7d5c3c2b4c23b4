//! Sparse QR, which runs on the host whatever the device.

use std::fmt::{self, Debug};
use std::sync::Arc;
use std::time::Instant;

use ferrolve_core::Csr;
use ferrolve_sparse::direct::{Pattern, check_room};
use ferrolve_sparse::qr::{Analysis, Qr};

use super::operands::{beside, check_rows};
use super::site::Site;
use crate::general::check_tolerance;
use crate::sparse::{Fill, Ordering, SparseMatrix};
use crate::{Device, Dtype, Matrix, MatrixRef, Method, Report, Result, Scalar, Warning};

/// How to find a [`SparseQr`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct SparseQrOptions {
    pub(super) ordering: Option<Ordering>,
    pub(super) rank_tolerance: Option<f64>,
    pub(super) checked: bool,
}

impl SparseQrOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Insists on one ordering of the columns. The default is COLAMD.
    pub fn ordering(self, ordering: Ordering) -> Self {
        Self { ordering: Some(ordering), ..self }
    }

    /// As [`LeastSquaresOptions::rank_tolerance`](crate::LeastSquaresOptions::rank_tolerance), with the same default.
    pub fn rank_tolerance(self, tolerance: f64) -> Self {
        Self { rank_tolerance: Some(tolerance), ..self }
    }

    /// Estimates the condition of the independent columns, once they are scaled. The report warns if it is bad.
    pub fn checked(self) -> Self {
        Self { checked: true, ..self }
    }

    pub(super) fn check<T: Scalar>(&self, a: &Csr<T>) -> Result<()> {
        check_room(a)?;
        self.rank_tolerance.map_or(Ok(()), |tolerance| check_tolerance(tolerance, "the rank tolerance"))
    }
}

pub(super) fn fill_of(analysis: &Analysis, dtype: Dtype) -> Fill {
    Fill::new(Some(analysis.ordering()), analysis.entries(), analysis.bytes(dtype), analysis.products())
}

/// The report of factors with this rank, out of the most that their shape allows.
pub(super) fn report(device: &Device, fill: Fill, rank: usize, full: usize) -> Report {
    let mut report = Site::HOST.begin(Method::Qr, fill);
    report.fall_back(device.gpu().map(|_| "sparse qr runs on the host by design".into()));
    report.warnings.extend((rank < full).then_some(Warning::RankDeficient { rank, full }));
    report
}

/// What is known of a sparse QR from the pattern alone. It is cheap to clone.
#[derive(Clone)]
pub struct QrAnalysis {
    inner: Arc<(Analysis, Pattern)>,
    fill: Fill,
    device: Device,
    options: SparseQrOptions,
}

impl QrAnalysis {
    pub(super) fn new<T: Scalar>(device: &Device, a: &Csr<T>, options: &SparseQrOptions) -> Result<Self> {
        let analysis = options.check(a).and_then(|()| Analysis::of(a, options.ordering))?;
        let fill = fill_of(&analysis, T::DTYPE);
        Ok(Self {
            inner: Arc::new((analysis, Pattern::of(a))),
            fill,
            device: device.clone(),
            options: options.clone(),
        })
    }

    /// The size of the factors, in the type of the matrix that was analyzed. Dependent columns change it a little.
    pub fn fill(&self) -> Fill {
        self.fill
    }

    /// Factors a matrix whose entries lie within the analyzed pattern. Factors that cannot fit are refused, with their size.
    pub fn factor<T: Scalar>(&self, a: &SparseMatrix<T>) -> Result<SparseQr<T>> {
        self.factor_since(Instant::now(), &a.csr).map_err(|error| error.during(Method::Qr))
    }

    pub(super) fn factor_since<T: Scalar>(&self, started: Instant, a: &Csr<T>) -> Result<SparseQr<T>> {
        let (analysis, pattern) = &*self.inner;
        let factors = Qr::new(
            analysis,
            &pattern.to_csr(pattern.values_of(a)?.into_owned())?,
            self.options.rank_tolerance,
        )?;
        let mut report =
            report(&self.device, fill_of(analysis, T::DTYPE), factors.rank(), a.rows().min(a.cols()));
        if self.options.checked {
            report.judge(T::DTYPE, factors.condition()?, 1.0);
        }
        report.time = started.elapsed();
        Ok(SparseQr { factors, rows: a.rows(), report })
    }
}

impl Debug for QrAnalysis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "QrAnalysis({:?})", self.fill)
    }
}

impl Device {
    /// Orders the columns of a sparse matrix of any shape, and finds the size of its QR. No value is read.
    ///
    /// ```
    /// let a = ferrolve::SparseMatrix::from_triplets((2, 1), [(0, 0, 3.0), (1, 0, 4.0)])?;
    /// let analysis = ferrolve::Device::auto().analyze_qr(&a, &Default::default())?;
    /// println!("the factors will take {} bytes", analysis.fill().bytes);
    /// assert_eq!(analysis.factor(&a)?.rank(), 1);
    /// # Ok::<(), ferrolve::Error>(())
    /// ```
    pub fn analyze_qr<T: Scalar>(
        &self,
        a: &SparseMatrix<T>,
        options: &SparseQrOptions,
    ) -> Result<QrAnalysis> {
        QrAnalysis::new(self, &a.csr, options).map_err(|error| error.during("analyze_qr"))
    }

    /// Analyzes and factors a sparse matrix of any shape and rank. This runs on the host whatever the device.
    ///
    /// [`SparseQr`] has an example.
    #[doc(alias = "csrqr", alias = "spqr")]
    pub fn sparse_qr<T: Scalar>(&self, a: &SparseMatrix<T>) -> Result<SparseQr<T>> {
        self.sparse_qr_with(a, &SparseQrOptions::new())
    }

    /// [`sparse_qr`](Self::sparse_qr), with options.
    ///
    /// ```
    /// let a = ferrolve::SparseMatrix::from_triplets((2, 2), [(0, 0, 1.0), (0, 1, 1.0), (1, 1, 1e-9)])?;
    /// let options = ferrolve::sparse::SparseQrOptions::new().rank_tolerance(1e-6);
    /// assert_eq!(ferrolve::Device::auto().sparse_qr_with(&a, &options)?.rank(), 1);
    /// # Ok::<(), ferrolve::Error>(())
    /// ```
    pub fn sparse_qr_with<T: Scalar>(
        &self,
        a: &SparseMatrix<T>,
        options: &SparseQrOptions,
    ) -> Result<SparseQr<T>> {
        let (started, analysis) = (Instant::now(), QrAnalysis::new(self, &a.csr, options));
        analysis
            .and_then(|analysis| analysis.factor_since(started, &a.csr))
            .map_err(|error| error.during(Method::Qr))
    }
}

/// The factors of A P = Q R, in host memory. P puts the dependent columns last, and Q is kept as reflectors.
///
/// ```
/// let a = ferrolve::SparseMatrix::from_triplets((3, 2), [(0, 1, 3.0f64), (2, 1, 4.0)])?;
/// let qr = ferrolve::Device::auto().sparse_qr(&a)?;
/// assert_eq!((qr.rank(), qr.permutation()), (1, vec![1, 0]));
/// assert!((qr.solve(&[6.0, 1.0, 8.0])?.get(1, 0)? - 2.0).abs() < 1e-14);
/// # Ok::<(), ferrolve::Error>(())
/// ```
pub struct SparseQr<T: Scalar> {
    pub(super) factors: Qr<T>,
    rows: usize,
    report: Report,
}

impl<T: Scalar> SparseQr<T> {
    /// The rows of A.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The columns of A.
    pub fn cols(&self) -> usize {
        self.factors.permutation().len()
    }

    /// How they were computed, and their [size](Report::fill). It warns if the rank is not full.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// The number of independent columns.
    pub fn rank(&self) -> usize {
        self.factors.rank()
    }

    /// The column of A that each column of R is, counted from 0.
    pub fn permutation(&self) -> Vec<usize> {
        self.factors.permutation().to_vec()
    }

    /// Whether R has just [`rank`](Self::rank) rows, and that many leading columns are independent within the tolerance.
    /// When many columns are dependent, mostly in wide matrices, it may not. The rank and the solutions hold either way.
    pub fn reveals_rank(&self) -> bool {
        self.factors.is_revealing()
    }

    /// A copy of R, an upper trapezoid without its rows of zeros.
    pub fn r(&self) -> Result<SparseMatrix<T>> {
        self.factors.r().map(SparseMatrix::new).map_err(|error| error.during("r"))
    }

    /// The natural logarithm of |det A|, if A is square and of full rank.
    pub fn logabsdet(&self) -> Option<f64> {
        self.factors.log_magnitude().filter(|logdet| logdet.is_finite())
    }

    /// The shortest X that minimizes ‖B − A X‖, where B is. If the rank is not full, the first solve factors once more.
    pub fn solve<'b>(&self, b: impl Into<MatrixRef<'b, T>>) -> Result<Matrix<T>> {
        let b = b.into();
        let x = check_rows(self.rows, b).and_then(|()| crate::matrix::on_host(b, |b| self.factors.solve(b)));
        x.and_then(|x| beside(x, b)).map_err(|error| error.during("solve"))
    }
}

impl<T: Scalar> Debug for SparseQr<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SparseQr({} x {} {}, rank {})", self.rows, self.cols(), T::DTYPE, self.rank())
    }
}
