//! A sparse matrix that is ready to multiply, in the format that suits it and the device.

use std::borrow::Cow;
use std::fmt::{self, Debug};
use std::sync::Arc;
use std::time::Instant;

use ferrolve_core::kernels::{Hardware, Product, SpmvKernels};
use ferrolve_core::{Csr, Host};
use ferrolve_cpu::Cpu;
use ferrolve_cuda::OnGpu;
use ferrolve_sparse::{Selection, Selector, Tuned};

use super::apply::apply;
use super::import::check_pattern;
use super::placement::place;
use super::{Format, OperatorOptions, OperatorReport, SparseMatrix};
use crate::place::{Place, Placed, with_kernels};
use crate::{Device, Error, MatrixMut, MatrixRef, Result, Scalar};

/// Preconditioners share it.
type Engine<T> = Placed<Arc<dyn Product<T, Host>>, Arc<dyn Product<T, OnGpu>>>;

/// A sparse matrix, converted for fast products on one device.
///
/// ```
/// use ferrolve::{Device, Operator, io::Source};
///
/// let a = Source::open("gallery:poisson2d:100")?.sparse::<f64>()?;
/// let op = Operator::tuned(&Device::auto(), &a)?;
/// let mut y = vec![0.0; op.rows()];
/// op.apply(&vec![1.0; op.cols()], &mut y)?;
/// assert_eq!(y[..2], [2.0, 1.0]);
/// println!("{} on {}: {}", op.format(), op.device(), op.report().reason);
/// # Ok::<(), ferrolve::Error>(())
/// ```
///
/// It shares the host arrays of its [`SparseMatrix`], and so keeps them alive, to recognize the pattern
/// in [`update_values`](Self::update_values).
#[doc(alias = "spmv")]
pub struct Operator<T> {
    pub(crate) engine: Engine<T>,
    device: Device,
    /// As the caller gave it, also for an adjoint.
    matrix: Arc<Csr<T>>,
    adjoint: bool,
    hardware: Hardware,
    tuned: Arc<Tuned>,
    selection: Selection,
    report: OperatorReport,
}

/// A or Aᴴ.
pub(super) fn oriented<T: Scalar>(a: &Csr<T>, adjoint: bool) -> Result<Cow<'_, Csr<T>>> {
    Ok(if adjoint { Cow::Owned(a.adjoint()?) } else { Cow::Borrowed(a) })
}

impl<T: Scalar> Operator<T> {
    /// Analyses the matrix, and converts it to the format that should be the fastest on the device.
    ///
    /// [`Device::auto`] picks a GPU if the matrix came from one, or if products would be quicker there even
    /// with x and y on the host. If your vectors live on a GPU, name it.
    pub fn tuned(device: &Device, a: &SparseMatrix<T>) -> Result<Self> {
        Self::with_options(device, a, &OperatorOptions::new())
    }

    /// The same, with a say in the choice.
    ///
    /// [`OperatorOptions`] has an example.
    pub fn with_options(device: &Device, a: &SparseMatrix<T>, options: &OperatorOptions) -> Result<Self> {
        Self::set_up(device, a, options).map_err(|error| error.during("operator"))
    }

    fn set_up(device: &Device, a: &SparseMatrix<T>, options: &OperatorOptions) -> Result<Self> {
        let start = Instant::now();
        let (csr, profile, request) =
            (oriented(&a.csr, options.adjoint)?, options.chosen_profile(), options.request);
        let prepare = |place| {
            let hardware = with_kernels!(place, |kernels| kernels.hardware());
            let (tuned, warning) = profile.entry(&hardware);
            let selector = Selector { hardware: &hardware, tuned: &tuned };
            let (selection, engine) = match place {
                Place::Cpu => {
                    let (selection, product) = selector.prepare(&Cpu, &csr, request)?;
                    (selection, Engine::Cpu(product.into()))
                }
                Place::Cuda(gpu) => {
                    let (selection, product) = selector.prepare(&gpu, &csr, request)?;
                    (selection, Engine::Cuda(gpu, product.into()))
                }
            };
            Ok((engine, selection, hardware, tuned, warning))
        };
        let ((engine, selection, hardware, tuned, warning), device, fallback) =
            place(device, a, request.products, prepare)?;
        let report = OperatorReport {
            reason: selection.reason,
            bytes: selection.offer.candidate.footprint.bytes,
            product_seconds: selection.offer.seconds,
            time: start.elapsed(),
            fallback,
            warnings: warning.into_iter().collect(),
        };
        let (matrix, adjoint) = (Arc::clone(&a.csr), options.adjoint);
        Ok(Self { engine, device, matrix, adjoint, hardware, tuned, selection, report })
    }

    /// y = A x, for each column of x. What y held does not matter.
    ///
    /// Columns that are contiguous and on the operator's device are used where they are: nothing is
    /// allocated, and on a GPU the work is only queued. Others are copied there and back. A CUDA graph may
    /// capture that work. It is valid until the operator is updated or dropped, and its launches must be ordered
    /// with the operator's stream.
    ///
    /// A format that pads multiplies zeros by entries of x that a row does not use, so an infinity or a
    /// NaN there can make that row NaN. The CSR formats never do.
    pub fn apply<'x, 'y>(
        &self,
        x: impl Into<MatrixRef<'x, T>>,
        y: impl Into<MatrixMut<'y, T>>,
    ) -> Result<()> {
        self.apply_scaled(T::from_f64(1.0), x, T::default(), y)
    }

    /// y = α A x + β y, otherwise as [`apply`](Self::apply). With β = 0, y is not read.
    ///
    /// ```
    /// # use ferrolve::{Device, Operator, SparseMatrix};
    /// let a = SparseMatrix::from_triplets((2, 2), [(0, 0, 2.0), (1, 0, 1.0), (1, 1, 3.0)])?;
    /// let mut residual = [2.0, 5.0];
    /// Operator::tuned(&Device::cpu(), &a)?.apply_scaled(-1.0, &[1.0, 1.0], 1.0, &mut residual)?;
    /// assert_eq!(residual, [0.0, 1.0]);
    /// # Ok::<(), ferrolve::Error>(())
    /// ```
    #[doc(alias = "csrmv")]
    pub fn apply_scaled<'x, 'y>(
        &self,
        alpha: T,
        x: impl Into<MatrixRef<'x, T>>,
        beta: T,
        y: impl Into<MatrixMut<'y, T>>,
    ) -> Result<()> {
        self.multiply(alpha, x.into(), beta, y.into()).map_err(|error| error.during("apply"))
    }

    fn multiply(&self, alpha: T, x: MatrixRef<'_, T>, beta: T, mut y: MatrixMut<'_, T>) -> Result<()> {
        let (rows, cols, result) = (self.rows(), self.cols(), y.view().layout());
        if (x.rows(), result.rows, result.cols) != (cols, rows, x.cols()) {
            return Err(Error::invalid(format!(
                "the operator is {rows} x {cols}, so x must have {cols} rows, and y {rows} rows and as many \
                 columns; but x is {} x {} and y is {} x {}",
                x.rows(),
                x.cols(),
                result.rows,
                result.cols
            )));
        }
        match &self.engine {
            _ if result.is_empty() => Ok(()),
            Engine::Cuda(gpu, product) => apply(gpu, &**product, alpha, x, beta, y),
            Engine::Cpu(_) if !x.is_on_host() => self.multiply(alpha, x.to_host()?.view(), beta, y),
            Engine::Cpu(_) if !y.view().is_on_host() => {
                let mut copy = y.view().to_host()?;
                self.multiply(alpha, x, beta, copy.view_mut())?;
                y.copy_from(&copy)
            }
            Engine::Cpu(product) => apply(&Cpu, &**product, alpha, x, beta, y),
        }
    }

    /// Takes the values of a matrix with the same pattern, without analysing the pattern or choosing again.
    /// An adjoint operator takes A, as it did at first.
    ///
    /// Values that are no longer symmetric, or no longer repeat, move from that layout to a plain one, of
    /// the same format if that was named, and back when they allow it again. Another pattern is an error that
    /// names an entry. After any error the operator works as before.
    ///
    /// The new values go into new memory, so a graph that captured a product has to be captured again.
    ///
    /// ```
    /// # use ferrolve::{Device, Operator, SparseMatrix};
    /// let mut a = SparseMatrix::from_triplets((2, 2), [(0, 0, 2.0), (1, 1, 3.0)])?;
    /// let mut op = Operator::tuned(&Device::cpu(), &a)?;
    /// a.values_mut()[1] = 5.0;
    /// op.update_values(&a)?;
    /// let mut y = [0.0; 2];
    /// op.apply(&[1.0, 1.0], &mut y)?;
    /// assert_eq!(y, [2.0, 5.0]);
    /// # Ok::<(), ferrolve::Error>(())
    /// ```
    pub fn update_values(&mut self, a: &SparseMatrix<T>) -> Result<()> {
        self.rebuild(&a.csr).map_err(|error| error.during("update_values"))
    }

    fn rebuild(&mut self, matrix: &Arc<Csr<T>>) -> Result<()> {
        let start = Instant::now();
        check_pattern(&self.matrix, matrix)?;
        let csr = oriented(matrix, self.adjoint)?;
        let selector = Selector { hardware: &self.hardware, tuned: &self.tuned };
        match &mut self.engine {
            Engine::Cpu(product) => *product = selector.update(&Cpu, &csr, &mut self.selection)?.into(),
            Engine::Cuda(gpu, product) => *product = selector.update(gpu, &csr, &mut self.selection)?.into(),
        }
        self.matrix = Arc::clone(matrix);
        let Selection { offer, reason, .. } = &self.selection;
        (self.report.reason, self.report.time) = (*reason, start.elapsed());
        (self.report.bytes, self.report.product_seconds) = (offer.candidate.footprint.bytes, offer.seconds);
        Ok(())
    }

    /// The matrix that it multiplies by.
    pub(crate) fn entries(&self) -> Result<Cow<'_, Csr<T>>> {
        oriented(&self.matrix, self.adjoint)
    }

    /// What chose its format.
    pub(crate) fn selector(&self) -> Selector<'_> {
        Selector { hardware: &self.hardware, tuned: &self.tuned }
    }

    /// The length of y.
    pub fn rows(&self) -> usize {
        if self.adjoint { self.matrix.cols() } else { self.matrix.rows() }
    }

    /// The length of x.
    pub fn cols(&self) -> usize {
        if self.adjoint { self.matrix.rows() } else { self.matrix.cols() }
    }

    /// The format that it is stored in.
    pub fn format(&self) -> Format {
        self.selection.offer.candidate.format
    }

    /// Where it runs, which is never `auto`. Vectors that are [uploaded](Device::upload) there need no copy.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Why it has its format, and what that cost.
    pub fn report(&self) -> &OperatorReport {
        &self.report
    }
}

impl<T: Scalar> Debug for Operator<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Operator({} x {} {}, {} on {})",
            self.rows(),
            self.cols(),
            T::DTYPE,
            self.format(),
            self.device
        )
    }
}
