//! Preconditioners that are made from a sparse matrix.

use std::fmt::{self, Debug};
use std::sync::Arc;
use std::time::{Duration, Instant};

use ferrolve_core::kernels::Product;
use ferrolve_core::{HostMatrix, Part};
use ferrolve_cpu::Cpu;
use ferrolve_cuda::Gpu;
use ferrolve_sparse::direct::{Entries, check_finite};
use ferrolve_sparse::precondition::{
    Incomplete, Jacobi, Multigrid, Prepared, incomplete_cholesky, incomplete_lu,
};

use super::bridge::Iterates;
use super::{LinearOperator, Native};
use crate::place::{Placed, with_placed};
use crate::report::{PreconditionerReport, Preconditioning};
use crate::{Device, Error, ErrorKind, Matrix, MatrixMut, MatrixRef, Operator, Result, Scalar};

type Boxed<K, T> = Box<dyn Prepared<K, T>>;

/// A map that is near A⁻¹, on the device of A. It is set up on the host, and keeps the values that A had then.
///
/// ```
/// use ferrolve::iterative::{IterativeOptions, Preconditioner, cg};
/// use ferrolve::{Device, Operator, io::Source};
///
/// let a = Operator::tuned(&Device::auto(), &Source::open("gallery:poisson2d:50")?.sparse::<f64>()?)?;
/// let mut iterations = Vec::new();
/// for m in [Preconditioner::multigrid(&a)?, Preconditioner::ic(&a)?, Preconditioner::jacobi(&a)?] {
///     let outcome = cg(&a, &vec![1.0; 2500], &IterativeOptions::new().preconditioner(&m))?;
///     iterations.push(outcome.convergence().iterations);
/// }
/// assert!(iterations.is_sorted());
/// # Ok::<(), ferrolve::Error>(())
/// ```
pub struct Preconditioner<T: Scalar> {
    prepared: Placed<Boxed<Cpu, T>, Boxed<Gpu, T>>,
    device: Device,
    order: usize,
    report: PreconditionerReport,
}

/// By Cholesky if it can be, and otherwise by LU.
fn invert<T: Scalar>(a: HostMatrix<T>, is_hermitian: bool) -> Result<HostMatrix<T>> {
    let (a, cpu) = (Matrix::on_host(a), Device::cpu());
    let inverse = match is_hermitian.then(|| cpu.cholesky(&a)) {
        Some(Ok(factor)) => factor.inverse(),
        Some(Err(error)) if error.kind() != ErrorKind::NotPositiveDefinite => Err(error),
        _ => cpu.lu(&a)?.inverse(),
    };
    inverse?.view().download()
}

fn prepare<K: Iterates, T: Scalar>(
    kernels: &K,
    (a, product): (&Operator<T>, &Arc<dyn Product<T, K::Space>>),
    report: &mut PreconditionerReport,
) -> Result<Boxed<K, T>> {
    let csr = a.entries()?;
    let entries = Entries::square(&csr)?;
    check_finite(entries, Part::All)?;
    let factors = match report.kind {
        Preconditioning::Jacobi => return Ok(Box::new(Jacobi::new(kernels, entries)?)),
        Preconditioning::Ilu => incomplete_lu(&csr)?,
        Preconditioning::Ic => {
            incomplete_cholesky(&csr).map(|(factors, shift)| (report.shift = shift, factors).1)?
        }
        Preconditioning::Multigrid => {
            let (multigrid, levels) =
                Multigrid::new(kernels, a.selector(), (&csr, product.clone()), &invert)?;
            report.levels = levels;
            return Ok(Box::new(multigrid));
        }
    };
    Ok(Box::new(Incomplete(kernels.prepare_sweeps(factors)?)))
}

impl<T: Scalar> Preconditioner<T> {
    /// One of this kind. A matrix that is not square or not finite is an error.
    pub fn new(kind: Preconditioning, a: &Operator<T>) -> Result<Self> {
        let (started, mut report) = (
            Instant::now(),
            PreconditionerReport { kind, time: Duration::ZERO, shift: 0.0, levels: Vec::new() },
        );
        let prepared = match &a.engine {
            Placed::Cpu(product) => prepare(&Cpu, (a, product), &mut report).map(Placed::Cpu),
            Placed::Cuda(gpu, product) => {
                prepare(gpu, (a, product), &mut report).map(|made| Placed::Cuda(*gpu, made))
            }
        };
        let prepared = prepared.map_err(|error| error.during(kind))?;
        report.time = started.elapsed();
        Ok(Self { prepared, device: a.device().clone(), order: a.rows(), report })
    }

    /// Division by the diagonal, which undoes a bad scaling at almost no cost. A zero there is an error.
    pub fn jacobi(a: &Operator<T>) -> Result<Self> {
        Self::new(Preconditioning::Jacobi, a)
    }

    /// ILU(0): LU on the pattern of A, with no pivoting, for GMRES and BiCGStab. A zero pivot is an error.
    #[doc(alias = "csrilu02")]
    pub fn ilu(a: &Operator<T>) -> Result<Self> {
        Self::new(Preconditioning::Ilu, a)
    }

    /// IC(0): Cholesky on the pattern of a Hermitian A, for CG. Its pivots can turn negative although A is positive
    /// definite. The diagonal is then raised until they do not, and the [report](Self::report) says by how much.
    #[doc(alias = "csric02")]
    pub fn ic(a: &Operator<T>) -> Result<Self> {
        Self::new(Preconditioning::Ic, a)
    }

    /// One V-cycle of smoothed-aggregation multigrid. For diffusion and its like, where A times a constant is near 0, the
    /// iterations hardly grow with the grid. A zero on the diagonal is an error.
    #[doc(alias = "amg")]
    pub fn multigrid(a: &Operator<T>) -> Result<Self> {
        Self::new(Preconditioning::Multigrid, a)
    }

    /// What it is, and what it cost.
    pub fn report(&self) -> &PreconditionerReport {
        &self.report
    }
}

impl<T: Scalar> LinearOperator<T> for Preconditioner<T> {
    fn shape(&self) -> (usize, usize) {
        (self.order, self.order)
    }

    /// It takes any columns, on the host or on its device. Unlike a solver, a call allocates its room afresh.
    fn apply(&self, x: MatrixRef<'_, T>, y: MatrixMut<'_, T>) -> Result<()> {
        let shapes = [x, y.view()].map(|matrix| (matrix.rows(), matrix.cols()));
        if shapes != [(self.order, x.cols()); 2] {
            let message = format!(
                "apply: x and y must have {} rows and as many columns, but are {shapes:?}",
                self.order
            );
            return Err(Error::invalid(message));
        }
        with_placed!(self.prepared, |kernels, prepared| Iterates::apply(kernels, &**prepared, x, y))
            .map_err(|error| error.during("apply"))
    }

    fn device(&self) -> Device {
        self.device.clone()
    }

    fn native(&self) -> Option<Native<'_, T>> {
        Some(Native::of(&self.prepared, |prepared| &**prepared, |prepared| &**prepared))
    }
}

impl<T: Scalar> Debug for Preconditioner<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Preconditioner({} of order {} {} on {})",
            self.report.kind,
            self.order,
            T::DTYPE,
            self.device
        )
    }
}
