//! Cholesky of a distributed matrix: the lean factor, and the solve that checks.

use std::ptr;
use std::time::Instant;

use ferrolve::inside::{self, Bridge};
use ferrolve::{Error, Method, Report, Result, Scalar, SolveOptions};
use ferrolve_distributed::check_alike;
use ferrolve_distributed::dense::Checked;

use crate::DistributedMatrix;
use crate::matrix::with_site;

/// A = L Lᴴ, in the place of A.
#[derive(Debug)]
pub struct DistributedCholesky<'a, T: Scalar>(&'a DistributedMatrix<'a, T>);

impl<T: Scalar> DistributedMatrix<'_, T> {
    /// Factors a Hermitian positive definite matrix in place. It reads and overwrites only the lower triangle, whose
    /// contents are unspecified after an error.
    ///
    /// Beside its part, a rank needs a few panels: at the [usual block size](crate::Ranks::block_size), under 0.8 as much.
    #[doc(alias = "pdpotrf", alias = "cusolverMgPotrf")]
    pub fn cholesky_in_place(&mut self) -> Result<DistributedCholesky<'_, T>> {
        check_alike(&*self.ranks.grid.all, &self.description())
            .and_then(|()| self.check_square())
            .and_then(|()| {
                with_site!(self, |site| site.factor(site.kernels.view_of(self.local_mut())?, false))
            })
            .map_err(|error| error.during("cholesky"))?;
        Ok(DistributedCholesky(self))
    }

    /// Overwrites B with the solution of A X = B, by Cholesky, and checks as [`Device::solve`](ferrolve::Device::solve) does.
    /// The condition is always estimated. B must have the same ranks and block size. The factor takes the place of A.
    ///
    /// It takes no more memory than [factoring](Self::cholesky_in_place), since the upper triangle keeps A for the checks. Of the
    /// options, the triangle and jitter count. The precision is always full, and there is no refinement.
    ///
    /// ```
    /// # use ferrolve_mpi::{DistributedMatrix, Ranks, mpi};
    /// # let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled).unwrap();
    /// # let ranks = Ranks::new(&universe.world(), &ferrolve::Device::cpu())?;
    /// let source = ranks.agree(ferrolve::io::Source::open("gallery:matern:50"))?;
    /// let mut a = DistributedMatrix::<f64>::read(&ranks, source, 16)?;
    /// let mut x = DistributedMatrix::from_fn(&ranks, (50, 1), 16, |_, _| 1.0)?;
    /// let (report, _factor) = a.solve_checked(&mut x, &Default::default())?;
    /// assert!(report.backward_error.unwrap() < 1e-14);
    /// # Ok::<(), ferrolve::Error>(())
    /// ```
    #[doc(alias = "pdposv")]
    pub fn solve_checked(
        &mut self,
        b: &mut DistributedMatrix<'_, T>,
        options: &SolveOptions,
    ) -> Result<(Report, DistributedCholesky<'_, T>)> {
        let report = self.solve_and_check(b, options).map_err(|error| error.during("solve"))?;
        Ok((report, DistributedCholesky(self)))
    }

    fn solve_and_check(
        &mut self,
        b: &mut DistributedMatrix<'_, T>,
        options: &SolveOptions,
    ) -> Result<Report> {
        let (started, choices @ (method, triangle, may_jitter), columns) =
            (Instant::now(), inside::choices_of(options), b.deal.cols);
        self.check_system(b, &format!(" with {choices:?}"))?;
        if let Some(method) = method.filter(|&method| method != Method::Cholesky) {
            return Err(Error::invalid(format!(
                "a distributed dense matrix is solved by cholesky, not by {method}"
            )));
        }
        let Checked { quality, condition, jitter } = with_site!(self, |site| {
            let (a, b) = (site.kernels.view_of(self.local_mut())?, site.kernels.view_of(b.local_mut())?);
            site.solve_checked(a, (b, columns), triangle, may_jitter)
        })?;
        let mut report = inside::report(self.ranks.device(), T::DTYPE, quality, condition);
        (report.jitter, report.time) = (jitter, started.elapsed());
        Ok(report)
    }

    fn check_system(&self, b: &DistributedMatrix<'_, T>, how: &str) -> Result<()> {
        let (a_is, b_is) = (self.description(), b.description());
        let others = if ptr::eq(self.ranks, b.ranks) { "" } else { " on other ranks" };
        check_alike(&*self.ranks.grid.all, &format!("{a_is} and {b_is}{others}{how}"))?;
        self.check_square()?;
        if b.deal.rows != self.deal.rows || !others.is_empty() {
            let needed = "must have as many rows, in the same blocks and on the same ranks";
            return Err(Error::invalid(format!(
                "the matrix is {a_is}, and the right-hand side {needed}, but is {b_is}{others}"
            )));
        }
        Ok(())
    }
}

impl<'a, T: Scalar> DistributedCholesky<'a, T> {
    /// Overwrites B with A⁻¹ B. It must have the same ranks and block size. Nothing is checked.
    #[doc(alias = "pdpotrs")]
    pub fn solve_in_place(&self, b: &mut DistributedMatrix<'_, T>) -> Result<()> {
        let (Self(l), columns) = (self, b.deal.cols);
        let mut solve = || {
            l.check_system(b, "")?;
            with_site!(l, |site| site.solve(
                site.kernels.held(l.local())?.view(),
                site.kernels.view_of(b.local_mut())?,
                columns
            ))
        };
        solve().map_err(|error| error.during("solve"))
    }

    /// ln det A, on all ranks.
    pub fn logdet(&self) -> Result<f64> {
        let logdet = || with_site!(self.0, |site| site.logdet(site.kernels.held(self.0.local())?.view()));
        logdet().map_err(|error| error.during("logdet"))
    }

    /// The matrix whose lower triangle is L.
    pub fn lower(&self) -> &'a DistributedMatrix<'a, T> {
        self.0
    }
}
