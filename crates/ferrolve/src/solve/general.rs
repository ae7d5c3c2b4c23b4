//! The checked solve by LDL, LU or QR.

use ferrolve_core::kernels::Held;
use ferrolve_core::{HostMatrix, Part, View};
use ferrolve_dense::accuracy::{Quality, Roundoff};
use ferrolve_dense::general::scaling::Scales;
use ferrolve_dense::general::{Factored, Solved, System};
use ferrolve_dense::hermitian;
use ferrolve_dense::ldl::Ldl;
use ferrolve_dense::lu::Lu;
use ferrolve_dense::qr::Qr;

use crate::general::{begin, check_finite, completed, job, part_of};
use crate::place::{Home, with_kernels};
use crate::{
    CheapFactor, Device, ErrorKind, MatrixRef, Method, Order, Precision, Refine, Refinement, Report, Result,
    Scalar, Solution, SolveOptions, Symmetry, Triangle,
};

/// Columns are few while the order is this many times their number. A step then costs little beside the factors.
const FEW: usize = 128;

struct Problem<'a, K: Home, T: Scalar> {
    kernels: &'a K,
    system: System<'a, K, T>,
    /// A copy of B on the host.
    b: View<'a, T>,
    options: &'a SolveOptions,
}

/// X on the host, and its report.
type Answer<T> = (HostMatrix<T>, Report);

impl<K: Home, T: Scalar> Problem<'_, K, T> {
    fn has_few_columns(&self) -> bool {
        self.b.cols() <= (self.b.rows() / FEW).max(4)
    }

    /// What rounding leaves of the backward error of a direct solve, and of the residual that measures it.
    fn usual_error(&self) -> f64 {
        T::DTYPE.epsilon() * (self.b.rows() as f64).sqrt().max(4.0)
    }

    fn conclude<U: Scalar>(
        &self,
        mut report: Report,
        factors: &impl Factored<K, U>,
        solved: Solved<T>,
    ) -> Result<Answer<T>> {
        let (roundoff, Quality { backward_error, magnification }) =
            (Roundoff::new(T::DTYPE, Precision::Full), solved.quality);
        report.backward_error = Some(backward_error);
        if self.options.always_condition
            || roundoff.doubts(solved.condition_bound, magnification, self.b.rows())
        {
            let condition = self.system.condition(self.kernels, factors)?.max(solved.condition_bound);
            report.judge(T::DTYPE, condition, magnification);
        }
        Ok((solved.x, report))
    }

    /// By the factors that `factor` makes of a copy of the matrix.
    fn direct<F: Factored<K, T>>(
        &self,
        method: Method,
        factor: impl FnOnce(K::Buffer<T>) -> Result<F>,
    ) -> Result<Answer<T>> {
        let report = begin(self.kernels, method, T::DTYPE)?;
        let factors = factor(self.system.matrix(self.kernels)?)?;
        let goal = if self.has_few_columns() { 2.0 * T::DTYPE.epsilon() } else { self.usual_error() };
        let solved = self.system.solve(self.kernels, &factors, self.b, goal)?;
        Roundoff::new(T::DTYPE, Precision::Full).accept(solved.worst_error, self.b.rows())?;
        self.conclude(report, &factors, solved)
    }

    /// By an LU in single precision, unless that breaks down or refinement stalls.
    fn refined(&self) -> Result<Option<Answer<T>>> {
        let attempt = || {
            let report = begin(self.kernels, Method::Lu, T::Single::DTYPE)?;
            let factors = Lu::<K, T::Single>::new(self.kernels, self.system.matrix(self.kernels)?)?;
            let solved = self.system.solve(self.kernels, &factors, self.b, T::DTYPE.epsilon())?;
            let refinement = Some(Refinement { factor: CheapFactor::Single, steps: solved.steps });
            // Beyond that condition, the cheap factors could not tell a hard matrix from a singular one.
            let has_converged = solved.worst_error <= self.usual_error()
                && solved.condition_bound * T::Single::DTYPE.epsilon() < 1.0;
            has_converged
                .then(|| self.conclude(Report { refinement, ..report }, &factors, solved))
                .transpose()
        };
        match attempt() {
            Err(error) if matches!(error.kind(), ErrorKind::Singular | ErrorKind::Inaccurate) => Ok(None),
            outcome => outcome,
        }
    }

    fn by_lu(&self) -> Result<Answer<T>> {
        let pays = self.b.rows() >= self.kernels.refines_lu_from() && self.has_few_columns();
        let refines = !T::DTYPE.is_single()
            && (self.options.refine == Refine::Always || self.options.refine == Refine::Auto && pays);
        if refines && let Some(answer) = self.refined()? {
            return Ok(answer);
        }
        let (x, mut report) = self.direct(Method::Lu, |a| Lu::new(self.kernels, a))?;
        let setback = || {
            format!(
                "the matrix was factored in {}, because refinement from single precision did not converge",
                T::DTYPE
            )
        };
        report.fall_back(refines.then(setback));
        Ok((x, report))
    }

    fn by_qr(&self) -> Result<Answer<T>> {
        self.direct(Method::Qr, |a| {
            Qr::new(self.kernels, a).and_then(|qr| qr.check_regular(self.kernels).map(|()| qr))
        })
    }

    /// By LDL if there is a symmetry, and otherwise by the method.
    fn solve(&self, method: Method, symmetry: Option<Symmetry>) -> Result<Answer<T>> {
        let outcome = match symmetry {
            Some(symmetry) => self.direct(method, |a| Ldl::new(self.kernels, a, symmetry)),
            None if method == Method::Lu => self.by_lu(),
            None => self.by_qr(),
        };
        match outcome {
            // Pivoting lets the entries of a rare matrix double at every step. Reflections do not.
            Err(error) if error.kind() == ErrorKind::Inaccurate && self.options.method.is_none() => {
                let (x, mut report) = self.by_qr()?;
                report
                    .fall_back(Some(format!("qr took over, because the entries grew too much in {method}")));
                Ok((x, report))
            }
            outcome => outcome,
        }
    }
}

/// The first few rows and columns of a square matrix.
pub(super) fn corner<T: Scalar>(a: MatrixRef<'_, T>) -> MatrixRef<'_, T> {
    let side = a.rows().min(64);
    a.block(0..side, 0..side).unwrap_or(a)
}

/// The symmetry that LDL would go by, or else why there is none.
fn symmetry_of<K: Home, T: Scalar>(kernels: &K, a: View<'_, T, K::Space>) -> Result<Symmetry> {
    match hermitian::check(kernels, a) {
        Err(error)
            if error.kind() == ErrorKind::NotHermitian
                && T::DTYPE.is_complex()
                && kernels.is_symmetric(a)? =>
        {
            Ok(Symmetry::Symmetric)
        }
        outcome => outcome.map(|()| Symmetry::Hermitian),
    }
}

fn solve_on<K: Home, T: Scalar>(
    kernels: &K,
    (a, b): (MatrixRef<'_, T>, MatrixRef<'_, T>),
    options: &SolveOptions,
) -> Result<Solution<T>> {
    kernels.find(b)?;
    let (side, a) = (corner(a).rows(), kernels.stage(a, options.triangle.map_or(Part::All, part_of))?);
    let symmetry = match options.method {
        None | Some(Method::Ldl) if options.triangle.is_some() => Some(Symmetry::Hermitian),
        Some(Method::Ldl) => Some(symmetry_of(kernels, a.view())?),
        None => symmetry_of(kernels, a.view().block(0..side, 0..side))
            .and_then(|_| symmetry_of(kernels, a.view()))
            .ok(),
        Some(_) => None,
    };
    let method = options.method.unwrap_or(if symmetry.is_some() { Method::Ldl } else { Method::Lu });
    let a = match options.triangle.or(symmetry.map(|_| Triangle::Lower)) {
        Some(triangle) => Held::Owned(completed(kernels, a, triangle, symmetry.unwrap_or_default())?),
        None => a,
    };
    let scales = if symmetry.is_some() {
        Scales::symmetric(kernels, a.view())?
    } else {
        Scales::general(kernels, a.view())?
    };
    check_finite(b, "the right-hand side")?;
    let (x, report) = if b.rows() == 0 {
        let report = Report { backward_error: Some(0.0), ..begin(kernels, method, T::DTYPE)? };
        (HostMatrix::zeros(0, b.cols(), Order::ColumnMajor)?, report)
    } else {
        let (system, b) = (System::new(kernels, a, scales)?, b.download()?);
        Problem { kernels, system, b: b.view(), options }.solve(method, symmetry)?
    };
    Ok(Solution { x: kernels.return_to(x, b)?, report })
}

/// Solves a square system by the method of the options, or else by LDL if it is symmetric and by LU if not.
pub(super) fn solve<T: Scalar>(
    device: &Device,
    system @ (a, b): (MatrixRef<'_, T>, MatrixRef<'_, T>),
    options: &SolveOptions,
) -> Result<Solution<T>> {
    let job = job(options.method.unwrap_or(Method::Lu), a, b.cols());
    let (mut solution, fallback) = device.run(a.gpu().or(b.gpu()), job, |place| {
        with_kernels!(place, |kernels| solve_on(&kernels, system, options))
    })?;
    solution.report.fall_back(fallback);
    Ok(solution)
}
