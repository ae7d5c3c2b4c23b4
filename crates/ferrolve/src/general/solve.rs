//! The checked solve by LDL, LU or QR.

use std::time::Instant;

use ferrolve_core::kernels::{GeneralKernels, Norm};
use ferrolve_core::{HostMatrix, View};
use ferrolve_cpu::Cpu;
use ferrolve_dense::accuracy::{Quality, Roundoff};
use ferrolve_dense::general::scaling::Scales;
use ferrolve_dense::general::{self, Factored, Solved, System, blocks};
use ferrolve_dense::hermitian;
use ferrolve_dense::ldl::Ldl;
use ferrolve_dense::lu::Lu;
use ferrolve_dense::qr::Qr;

use super::ldl::completed;
use crate::{
    CheapFactor, Device, ErrorKind, Matrix, MatrixRef, Method, Precision, Refine, Refinement, Result, Scalar,
    Solution, SolveOptions, Symmetry, Triangle,
};

/// From this order up, an f32 factor saves more than refining a few columns costs.
const REFINED_FROM: usize = 2048;
/// Columns are few while the order is this many times their number. A step then costs little beside the factors.
const FEW: usize = 128;

struct Problem<'a, T: Scalar> {
    system: System<Cpu, T>,
    b: View<'a, T>,
    options: &'a SolveOptions,
}

impl<T: Scalar> Problem<'_, T> {
    fn has_few_columns(&self) -> bool {
        self.b.cols() <= (self.b.rows() / FEW).max(4)
    }

    /// What rounding leaves of the backward error of a direct solve, and of the residual that measures it.
    fn usual_error(&self) -> f64 {
        T::DTYPE.epsilon() * (self.b.rows() as f64).sqrt().max(4.0)
    }

    fn conclude<U: Scalar>(
        &self,
        method: Method,
        factors: &impl Factored<Cpu, U>,
        solved: Solved<T>,
    ) -> Result<Solution<T>> {
        let (roundoff, mut report) =
            (Roundoff::new(T::DTYPE, Precision::Full), super::report(method, Instant::now()));
        let Quality { backward_error, magnification } = solved.quality;
        report.backward_error = Some(backward_error);
        if self.options.always_condition
            || roundoff.doubts(solved.condition_bound, magnification, self.b.rows())
        {
            report.judge(T::DTYPE, self.system.condition(&Cpu, factors)?, magnification);
        }
        Ok(Solution { x: Matrix::on_host(solved.x), report })
    }

    fn direct(&self, method: Method, factors: &impl Factored<Cpu, T>) -> Result<Solution<T>> {
        let goal = if self.has_few_columns() { 2.0 * T::DTYPE.epsilon() } else { self.usual_error() };
        let solved = self.system.solve(&Cpu, factors, self.b, goal)?;
        Roundoff::new(T::DTYPE, Precision::Full).accept(solved.worst_error, self.b.rows())?;
        self.conclude(method, factors, solved)
    }

    fn copy(&self) -> Result<HostMatrix<T>> {
        blocks::copy(&Cpu, self.system.matrix())
    }

    /// By an LU in single precision, unless that breaks down or refinement stalls.
    fn refined(&self) -> Option<Solution<T>> {
        let factors = Lu::new(&Cpu, Cpu.convert::<T, T::Single>(self.system.matrix()).ok()?).ok()?;
        let solved = self.system.solve(&Cpu, &factors, self.b, T::DTYPE.epsilon()).ok()?;
        let refinement = Refinement { factor: CheapFactor::Single, steps: solved.steps };
        let solved = Some(solved).filter(|solved| solved.worst_error <= self.usual_error())?;
        let mut solution = self.conclude(Method::Lu, &factors, solved).ok()?;
        solution.report.refinement = Some(refinement);
        Some(solution)
    }

    fn by_lu(&self) -> Result<Solution<T>> {
        let pays = self.b.rows() >= REFINED_FROM && self.has_few_columns();
        let refines = !T::DTYPE.is_single()
            && (self.options.refine == Refine::Always || self.options.refine == Refine::Auto && pays);
        if let Some(solution) = refines.then(|| self.refined()).flatten() {
            return Ok(solution);
        }
        let mut solution = self.direct(Method::Lu, &Lu::new(&Cpu, self.copy()?)?)?;
        let setback = || {
            format!(
                "the matrix was factored in {}, because refinement from single precision did not converge",
                T::DTYPE
            )
        };
        solution.report.fall_back(refines.then(setback));
        Ok(solution)
    }

    fn by_qr(&self) -> Result<Solution<T>> {
        let factors = Qr::new(&Cpu, self.copy()?)?;
        factors.check_regular(&Cpu)?;
        self.direct(Method::Qr, &factors)
    }
}

/// The symmetry that LDL would go by, or else why there is none.
fn symmetry_of<T: Scalar>(a: View<'_, T>) -> Result<Symmetry> {
    match hermitian::check(&Cpu, a) {
        Err(error)
            if error.kind() == ErrorKind::NotHermitian && T::DTYPE.is_complex() && Cpu.is_symmetric(a)? =>
        {
            Ok(Symmetry::Symmetric)
        }
        outcome => outcome.map(|()| Symmetry::Hermitian),
    }
}

/// Solves a square system by the method of the options, or else by LDL if it is symmetric and by LU if not.
pub(crate) fn solve<T: Scalar>(
    device: &Device,
    (a, b): (MatrixRef<'_, T>, MatrixRef<'_, T>),
    options: &SolveOptions,
) -> Result<Solution<T>> {
    let (a, b) = (device.on_cpu(a)?, device.on_cpu(b)?);
    let symmetry = match options.method {
        None | Some(Method::Ldl) if options.triangle.is_some() => Some(Symmetry::Hermitian),
        Some(Method::Ldl) => Some(symmetry_of(a)?),
        None => symmetry_of(a).ok(),
        Some(_) => None,
    };
    let method = options.method.unwrap_or(if symmetry.is_some() { Method::Ldl } else { Method::Lu });
    let a = match options.triangle.or(symmetry.map(|_| Triangle::Lower)) {
        Some(triangle) => completed(a, triangle, symmetry.unwrap_or_default())?,
        None => blocks::copy(&Cpu, a)?,
    };
    let scales = if symmetry.is_some() {
        Scales::symmetric(&Cpu, a.view())?
    } else {
        Scales::general(&Cpu, a.view())?
    };
    general::finite_norms(&Cpu, b, Norm::Max, "the right-hand side")?;
    if b.rows() == 0 {
        let report = crate::Report { backward_error: Some(0.0), ..super::report(method, Instant::now()) };
        return Ok(Solution { x: Matrix::zeros(0, b.cols())?, report });
    }

    let problem = Problem { system: System::new(&Cpu, a, scales)?, b, options };
    let outcome = match symmetry {
        Some(symmetry) => {
            Ldl::new(&Cpu, problem.copy()?, symmetry).and_then(|factors| problem.direct(method, &factors))
        }
        None if method == Method::Lu => problem.by_lu(),
        None => problem.by_qr(),
    };
    match outcome {
        // Pivoting lets the entries of a rare matrix double at every step. Reflections do not.
        Err(error) if error.kind() == ErrorKind::Inaccurate && options.method.is_none() => {
            let mut solution = problem.by_qr()?;
            solution
                .report
                .fall_back(Some(format!("qr took over, because the entries grew too much in {method}")));
            Ok(solution)
        }
        outcome => outcome,
    }
}
