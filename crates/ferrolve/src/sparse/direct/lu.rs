//! Sparse LU: its options, its analysis, and the ways to start one.

use std::fmt::{self, Debug};
use std::sync::Arc;
use std::time::Instant;

use ferrolve_core::Csr;
use ferrolve_sparse::direct::{Entries, Pattern};
use ferrolve_sparse::lu::{Analysis, Factors, Settings, Structure, check_factors};

use super::site::Site;
use super::{Pivots, SparseLu};
use crate::general::check_tolerance;
use crate::place::{Placed, placed};
use crate::sparse::{Fill, Ordering, SparseMatrix};
use crate::{Device, Error, Method, Result, Scalar};

/// How to find a [`SparseLu`], and what its refactorizations do about pivots that no longer suit.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct SparseLuOptions(pub(super) Settings);

impl SparseLuOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Insists on one ordering. By default it is chosen from the pattern.
    pub fn ordering(self, ordering: Ordering) -> Self {
        Self(Settings { ordering: Some(ordering), ..self.0 })
    }

    /// The pivot that the analysis planned is taken unless it is below this share of its column's largest candidate.
    /// The default is 0.01, or 0.1 in single precision. With 1, which is partial pivoting, there is usually more fill.
    pub fn pivot_threshold(self, threshold: f64) -> Self {
        Self(Settings { threshold: Some(threshold), ..self.0 })
    }

    /// Makes it an [`Inaccurate`](crate::ErrorKind::Inaccurate) error when kept pivots will not do, instead of choosing
    /// new ones, which takes as long as the first factorization.
    pub fn keep_pivots(self) -> Self {
        Self(Settings { keeps_pivots: true, ..self.0 })
    }

    /// Raises a kept pivot to this share of the largest entry in its column of the scaled A; about √ε is usual. The factors
    /// are then those of a nearby matrix, which [`solve_checked`](SparseLu::solve_checked) makes up for or refuses.
    pub fn boost(self, share: f64) -> Self {
        Self(Settings { boost: share, ..self.0 })
    }

    /// After each factorization, makes a trial solve and estimates the condition after equilibration. The report warns if
    /// either is bad.
    pub fn checked(self) -> Self {
        Self(Settings { is_always_tried: true, ..self.0 })
    }

    fn settings(&self) -> Result<Settings> {
        let Settings { threshold, boost, .. } = self.0;
        if let Some(threshold) = threshold.filter(|threshold| !(0.0..=1.0).contains(threshold)) {
            return Err(Error::invalid(format!(
                "the pivot threshold is {threshold}, but must be from 0 to 1"
            )));
        }
        check_tolerance(boost, "the boost").map(|()| self.0)
    }
}

/// The pivots that a sparse LU plans to take, and the fill that they leave. It is cheap to clone.
#[derive(Clone)]
pub struct LuAnalysis {
    inner: Arc<Analysis>,
    fill: Fill,
    pub(super) site: Site,
    settings: Settings,
}

impl LuAnalysis {
    pub(super) fn new<T: Scalar>(device: &Device, a: &Csr<T>, options: &SparseLuOptions) -> Result<Self> {
        let (settings, structure) = (options.settings()?, Structure::new(Pattern::square(a)?)?);
        let inner = Arc::new(Analysis::new(&structure, a.values(), settings.ordering)?);
        let fill = inner.fill(T::DTYPE);
        Ok(Self { site: Site::for_lu(device, fill, inner.longest_row)?, fill, inner, settings })
    }

    /// The size of the factors, in the type of the matrix that was analyzed. It is a bound if every planned pivot is taken,
    /// and otherwise an estimate.
    pub fn fill(&self) -> Fill {
        self.fill
    }

    /// Where its factors go. If [`Device::auto`] chose a GPU and that is full by then, the CPU takes over.
    pub fn device(&self) -> Device {
        Device::at(self.site.place)
    }

    /// The planned pivots.
    pub fn pivots(&self) -> Pivots {
        Pivots(self.inner.orders.clone())
    }

    /// Factors a matrix whose entries lie within the analyzed pattern, with pivoting. Factors that cannot fit are refused,
    /// with their size.
    pub fn factor<T: Scalar>(&self, a: &SparseMatrix<T>) -> Result<SparseLu<T>> {
        self.factor_since(Instant::now(), &a.csr).map_err(|error| error.during(Method::Lu))
    }

    pub(super) fn factor_since<T: Scalar>(&self, started: Instant, a: &Csr<T>) -> Result<SparseLu<T>> {
        let values = self.inner.structure.pattern.values_of(a)?;
        let ((factors, fill), site) = self.site.make(|place| {
            placed!(place, |kernels| Factors::new(kernels, &self.inner, &values, self.settings)
                .map(with_fill))
        })?;
        SparseLu::new(factors, (site, fill, self.settings), started)
    }
}

impl Debug for LuAnalysis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "LuAnalysis({:?})", self.fill)
    }
}

fn with_fill<K: crate::place::Home, T: Scalar>(factors: Factors<K, T>) -> (Factors<K, T>, Fill) {
    let fill = factors.fill();
    (factors, fill)
}

fn check_order(what: &str, order: usize, n: usize) -> Result<()> {
    if order == n {
        Ok(())
    } else {
        Err(Error::invalid(format!("the order of {what} is {order}, but that of the matrix is {n}")))
    }
}

impl Device {
    /// Plans the pivots of a square sparse matrix, on the host. The values are read, to put large ones on the diagonal. If
    /// the nonzeros cannot fill a diagonal, the matrix is refused as singular.
    ///
    /// ```
    /// let a = ferrolve::SparseMatrix::from_triplets((2, 2), [(0, 1, 2.0), (1, 0, 4.0)])?;
    /// let analysis = ferrolve::Device::auto().analyze_lu(&a, &Default::default())?;
    /// println!("the factors will take {} bytes", analysis.fill().bytes);
    /// assert_eq!(analysis.factor(&a)?.solve(&[4.0, 4.0])?.to_vec()?, [1.0, 2.0]);
    /// # Ok::<(), ferrolve::Error>(())
    /// ```
    pub fn analyze_lu<T: Scalar>(
        &self,
        a: &SparseMatrix<T>,
        options: &SparseLuOptions,
    ) -> Result<LuAnalysis> {
        LuAnalysis::new(&self.beside(a, None), &a.csr, options).map_err(|error| error.during("analyze_lu"))
    }

    /// Analyzes and factors a square sparse matrix, with scaling and pivoting. The host chooses the pivots.
    ///
    /// If it is singular, [`Error::pivot`] is the column of A that was left with no pivot.
    ///
    /// [`SparseLu`] has an example.
    #[doc(alias = "csrlu", alias = "klu", alias = "splu")]
    pub fn sparse_lu<T: Scalar>(&self, a: &SparseMatrix<T>) -> Result<SparseLu<T>> {
        self.sparse_lu_with(a, &SparseLuOptions::new())
    }

    /// [`sparse_lu`](Self::sparse_lu), with options.
    ///
    /// ```
    /// let a = ferrolve::SparseMatrix::from_triplets((2, 2), [(0, 0, 2.0), (0, 1, 1.0), (1, 1, 4.0)])?;
    /// let options = ferrolve::sparse::SparseLuOptions::new().keep_pivots().checked();
    /// assert!(ferrolve::Device::auto().sparse_lu_with(&a, &options)?.report().condition.is_some());
    /// # Ok::<(), ferrolve::Error>(())
    /// ```
    pub fn sparse_lu_with<T: Scalar>(
        &self,
        a: &SparseMatrix<T>,
        options: &SparseLuOptions,
    ) -> Result<SparseLu<T>> {
        let (started, analysis) = (Instant::now(), LuAnalysis::new(&self.beside(a, None), &a.csr, options));
        analysis
            .and_then(|analysis| analysis.factor_since(started, &a.csr))
            .map_err(|error| error.during(Method::Lu))
    }

    /// Factors with the caller's pivots. They are watched, and replaced or refused, as in [`SparseLu::refactor`].
    ///
    /// [`Pivots`] has an example.
    pub fn sparse_lu_from_pivots<T: Scalar>(
        &self,
        a: &SparseMatrix<T>,
        pivots: &Pivots,
        options: &SparseLuOptions,
    ) -> Result<SparseLu<T>> {
        let started = Instant::now();
        let factor = || {
            let (settings, structure) = (options.settings()?, Structure::new(Pattern::square(&a.csr)?)?);
            check_order("the pivots", pivots.0.rows.len(), a.rows())?;
            // The fill is not known yet, but is at least A.
            let least = Fill::new(None, a.nnz() as u64, 0, a.nnz() as f64);
            let longest_row = a.row_offsets().windows(2).map(|ends| ends[1] - ends[0]).max().unwrap_or(0);
            let site = Site::for_lu(&self.beside(a, None), least, longest_row)?;
            let ((factors, fill), site) = site.make(|place| {
                let (structure, pivots) = (structure.clone(), pivots.0.clone());
                placed!(place, |kernels| Factors::with_pivots(
                    kernels,
                    structure,
                    a.values(),
                    pivots,
                    settings
                )
                .map(with_fill))
            })?;
            SparseLu::new(factors, (site, fill, settings), started)
        };
        factor().map_err(|error| error.during(Method::Lu))
    }

    /// The same, once the caller's L and U are found to give P A Q. L need not store its diagonal of ones.
    ///
    /// The fill is found afresh, since other libraries drop entries that happen to be zero. Factors on a GPU come in through
    /// [`SparseMatrix::from_device_csr`] and [`Pivots::from_device_ptr`].
    ///
    /// [`Pivots`] has an example.
    #[doc(alias = "cusolverRfSetupHost", alias = "cusolverRfSetupDevice")]
    pub fn sparse_lu_from_factors<T: Scalar>(
        &self,
        a: &SparseMatrix<T>,
        (l, u): (&SparseMatrix<T>, &SparseMatrix<T>),
        pivots: &Pivots,
        options: &SparseLuOptions,
    ) -> Result<SparseLu<T>> {
        let check = || {
            let [a, l, u] = [a, l, u].map(|matrix| Entries::square(&matrix.csr));
            let (a, l, u) = (a?, l?, u?);
            let orders = [("L", l.order()), ("U", u.order()), ("the pivots", pivots.0.rows.len())];
            orders.into_iter().try_for_each(|(what, order)| check_order(what, order, a.order()))?;
            check_factors(a, [l, u], &pivots.0)
        };
        check().map_err(|error| error.during(Method::Lu))?;
        self.sparse_lu_from_pivots(a, pivots, options)
    }
}
