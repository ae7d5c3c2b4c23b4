//! The factors of a sparse LU, and their refactorization.

use std::fmt::{self, Debug};
use std::sync::Arc;
use std::time::Instant;

use ferrolve_core::HostMatrix;
use ferrolve_core::kernels::{Backend, Buffer};
use ferrolve_cpu::Cpu;
use ferrolve_cuda::Gpu;
use ferrolve_dense::triangular::Form;
use ferrolve_sparse::direct::{Entries, System};
use ferrolve_sparse::lu::{Factors, Orders, Settings, Structure};

use super::Pivots;
use super::operands::{Solves, check_rows, check_values, checked, column, conjugated, copy};
use super::site::Site;
use crate::place::{Home, Placed, with_placed};
use crate::sparse::{Fill, Refactorization, SparseMatrix};
use crate::{Determinant, Matrix, MatrixMut, MatrixRef, Method, Report, Result, Scalar, Solution, Warning};

/// The factors of P A Q = L U, on the device that computed them. Each solution is where its right-hand side was.
///
/// ```
/// use ferrolve::{Device, SparseMatrix};
///
/// let mut a = SparseMatrix::from_triplets((2, 2), [(0, 0, 2.0), (0, 1, 1.0), (1, 0, 1.0), (1, 1, 1.0)])?;
/// let mut lu = Device::auto().sparse_lu(&a)?;
/// assert_eq!(lu.solve(&[4.0, 3.0])?.to_vec()?, [1.0, 2.0]);
///
/// a.values_mut()[0] = 1e-30;
/// assert!(lu.refactor(&a)?.has_repivoted);
/// assert_eq!(lu.solve(&[2.0, 3.0])?.to_vec()?, [1.0, 2.0]);
/// # Ok::<(), ferrolve::Error>(())
/// ```
#[doc(alias = "cusolverRf")]
pub struct SparseLu<T: Scalar> {
    pub(super) factors: Placed<Factors<Cpu, T>, Factors<Gpu, T>>,
    pub(super) site: Site,
    structure: Arc<Structure>,
    checked: bool,
    report: Report,
}

impl<T: Scalar> Solves<T> for SparseLu<T> {
    fn order(&self) -> usize {
        self.rows()
    }

    fn overwrite(&self, form: Form, x: MatrixMut<'_, T>) -> Result<()> {
        self.site.change(x, |x| {
            with_placed!(self.factors, |kernels, factors| kernels.change(x, |x| factors.solve(form, x)))
        })
    }
}

impl<T: Scalar> SparseLu<T> {
    pub(super) fn new(
        factors: Placed<Factors<Cpu, T>, Factors<Gpu, T>>,
        (site, fill, settings): (Site, Fill, Settings),
        started: Instant,
    ) -> Result<Self> {
        let structure = with_placed!(factors, |_, factors| factors.structure.clone());
        let mut lu = Self {
            factors,
            structure,
            checked: settings.is_always_tried,
            report: site.begin(Method::Lu, fill),
            site,
        };
        lu.conclude(started).map(|()| lu)
    }

    /// The order of A.
    pub fn rows(&self) -> usize {
        self.structure.pattern.rows()
    }

    /// Where and how they were last computed, and their [size](Report::fill).
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// How their pivots did then.
    pub fn outcome(&self) -> Refactorization {
        with_placed!(self.factors, |_, factors| factors.outcome)
    }

    /// P and Q.
    pub fn pivots(&self) -> Pivots {
        let pattern = with_placed!(self.factors, |_, factors| factors.pattern());
        Pivots(Orders { rows: pattern.row_order.clone(), cols: pattern.col_order.clone() })
    }

    /// L, with its diagonal of ones, and U, on the host. They are stored scaled and by blocks, so this factors once more,
    /// and may give more entries than the report counts.
    pub fn factors(&self) -> Result<(SparseMatrix<T>, SparseMatrix<T>)> {
        let triangles = with_placed!(self.factors, |kernels, factors| factors.triangles(kernels));
        triangles.map(|both| both.map(SparseMatrix::new).into()).map_err(|error| error.during("factors"))
    }

    /// The magnitudes on the diagonal of U.
    pub(crate) fn pivot_sizes(&self) -> Result<Vec<f64>> {
        with_placed!(self.factors, |_, factors| factors.pivot_sizes())
    }

    /// det A.
    pub fn determinant(&self) -> Result<Determinant<T>> {
        with_placed!(self.factors, |_, factors| factors.determinant())
            .map_err(|error| error.during("determinant"))
    }

    /// A⁻¹ B. It checks nothing but shapes, and passes a NaN on.
    pub fn solve<'b>(&self, b: impl Into<MatrixRef<'b, T>>) -> Result<Matrix<T>> {
        <dyn Solves<T>>::solved(self, "solve", Form::Plain, b.into())
    }

    /// The same, over B.
    pub fn solve_in_place<'b>(&self, b: impl Into<MatrixMut<'b, T>>) -> Result<()> {
        <dyn Solves<T>>::in_place(self, b.into())
    }

    /// A⁻ᴴ B.
    pub fn solve_adjoint<'b>(&self, b: impl Into<MatrixRef<'b, T>>) -> Result<Matrix<T>> {
        <dyn Solves<T>>::solved(self, "solve_adjoint", Form::Adjoint, b.into())
    }

    /// A⁻ᵀ B.
    pub fn solve_transposed<'b>(&self, b: impl Into<MatrixRef<'b, T>>) -> Result<Matrix<T>> {
        <dyn Solves<T>>::transposed(self, b.into())
    }

    /// A⁻¹ B, refined and checked on the host as [`Device::sparse_solve`](crate::Device::sparse_solve) does.
    pub fn solve_checked<'b>(&self, b: impl Into<MatrixRef<'b, T>>) -> Result<Solution<T>> {
        self.check(Form::Plain, b.into()).map_err(|error| error.during("solve_checked"))
    }

    /// The same for A⁻ᴴ B.
    pub fn solve_adjoint_checked<'b>(&self, b: impl Into<MatrixRef<'b, T>>) -> Result<Solution<T>> {
        self.check(Form::Adjoint, b.into()).map_err(|error| error.during("solve_adjoint_checked"))
    }

    /// The same for A⁻ᵀ B.
    pub fn solve_transposed_checked<'b>(&self, b: impl Into<MatrixRef<'b, T>>) -> Result<Solution<T>> {
        let of_conjugate = self.check(Form::Adjoint, conjugated(b.into()));
        let solution =
            of_conjugate.and_then(|found| Ok(Solution { x: copy(conjugated(found.x.view()))?, ..found }));
        solution.map_err(|error| error.during("solve_transposed_checked"))
    }

    fn check(&self, form: Form, b: MatrixRef<'_, T>) -> Result<Solution<T>> {
        check_rows(self.rows(), b)?;
        let (values, pattern) = (self.values()?, &self.structure.pattern);
        <dyn Solves<T>>::on_host(self, |solver| {
            if form == Form::Plain {
                return checked(
                    &System::general(pattern.with(values.as_slice())),
                    solver,
                    b,
                    (&self.report, false),
                );
            }
            let (adjoint, report) = (
                pattern.to_csr(values.into_vec())?.adjoint()?,
                Report { condition: None, ..self.report.clone() },
            );
            let other = |form| if form == Form::Plain { Form::Adjoint } else { Form::Plain };
            checked(
                &System::general(Entries::square(&adjoint)?),
                &|form, x| solver(other(form), x),
                b,
                (&report, self.checked),
            )
        })
    }

    /// Factors a matrix whose entries lie within the analyzed pattern, with the pivots that it has.
    ///
    /// While those serve, nothing is analyzed or allocated. If the entries grow, a trial solve decides. If that fails, or a
    /// pivot is zero, new pivots are chosen, unless [`keep_pivots`](super::SparseLuOptions::keep_pivots) forbids it.
    /// After an error these are still the old factors.
    pub fn refactor(&mut self, a: &SparseMatrix<T>) -> Result<Refactorization> {
        let (started, values) = (Instant::now(), self.structure.pattern.values_of(&a.csr));
        values
            .and_then(|values| self.take(started, column(&values)))
            .map_err(|error| error.during("refactor"))
    }

    /// The same for values in the order of the analyzed matrix's [own](SparseMatrix::values), on the host or the GPU.
    pub fn refactor_values<'v>(&mut self, values: impl Into<MatrixRef<'v, T>>) -> Result<Refactorization> {
        self.take(Instant::now(), values.into()).map_err(|error| error.during("refactor_values"))
    }

    fn take(&mut self, started: Instant, values: MatrixRef<'_, T>) -> Result<Refactorization> {
        check_values(self.structure.pattern.nnz(), 1, values)?;
        let fetched = self.site.fetch(values)?;
        let values = fetched.as_ref().map_or(values, Matrix::view);
        let outcome = with_placed!(mut self.factors, |kernels, factors| {
            kernels.receive(values, &mut factors.values.incoming).and_then(|()| factors.refactor(kernels))
        })?;
        if outcome.has_repivoted {
            self.report.fill = Some(with_placed!(self.factors, |_, factors| factors.fill()));
        }
        self.conclude(started).map(|()| outcome)
    }

    fn values(&self) -> Result<HostMatrix<T>> {
        with_placed!(self.factors, |kernels, factors| kernels.to_host(Buffer::view(&factors.values.current)))
    }

    fn conclude(&mut self, started: Instant) -> Result<()> {
        let instability = with_placed!(self.factors, |_, factors| factors.instability());
        self.report.warnings.clear();
        self.report.warnings.extend(instability.map(|backward_error| Warning::Unstable { backward_error }));
        if self.checked {
            let values = self.values()?;
            let system = System::general(self.structure.pattern.with(values.as_slice()));
            let condition = <dyn Solves<T>>::on_host(self, |solver| system.condition(solver))?;
            self.report.judge(T::DTYPE, condition, 1.0);
        }
        self.report.time = started.elapsed();
        Ok(())
    }
}

impl<T: Scalar> Debug for SparseLu<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SparseLu({0} x {0} {1})", self.rows(), T::DTYPE)
    }
}
