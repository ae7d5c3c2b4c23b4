//! Sparse QR behind an interface in `c64`, so that it is compiled here, once for real and once for complex numbers.

use std::f64::consts::LN_2;
use std::sync::OnceLock;

use ferrolve_core::{Csr, Dtype, Result, c64};
use ferrolve_dense::general::scaling::shifted;
use ferrolve_dense::least_squares::Spectrum;

use super::factor::Factor;
use super::problem::{Problem, Scaled, Sides, converted};
use super::rank::{Independent, QUICK, THOROUGH, reveal};
use super::shortest::{ByRows, Shortest};
use super::vectors::Double;
use super::{Analysis, Solved};
use crate::ordering::Ordering;

/// What [`Qr`](super::Qr) offers.
pub trait Solver: Send + Sync {
    fn rank(&self) -> usize;
    fn is_revealing(&self) -> bool;
    fn permutation(&self) -> &[usize];
    fn r(&self) -> Result<Csr<c64>>;
    fn log_magnitude(&self) -> Option<f64>;
    fn condition(&self) -> Result<f64>;
    fn solve(&self, b: Sides<'_>) -> Result<Scaled>;
    fn least_squares(&self, b: Sides<'_>) -> Result<Solved<Scaled>>;
}

/// Â P = Q R.
struct Factored<W> {
    problem: Problem<W>,
    factor: Factor<W>,
    /// The least singular value of R₁₁.
    least_live: f64,
    /// What stands in for R if R₁₁ is singular.
    independent: Option<Independent<W>>,
    /// The least singular value of R that counts, and what finds the shortest solution. Each may take another
    /// factorization, so it waits to be needed.
    least: OnceLock<f64>,
    shortest: OnceLock<Shortest<W>>,
}

/// Threads that race each compute the value. Were one to wait, rayon could hand the other a task that waits too.
fn cached<V>(cell: &OnceLock<V>, compute: impl FnOnce() -> Result<V>) -> Result<&V> {
    match cell.get() {
        Some(value) => Ok(value),
        None => compute().map(|value| cell.get_or_init(|| value)),
    }
}

impl<W: Double> Factored<W> {
    fn new(analysis: &Analysis, problem: Problem<W>, rounds: usize) -> Result<Self> {
        let (factor, least_live) = reveal(analysis, &problem.a, problem.threshold, rounds)?;
        let independent = (least_live < problem.threshold)
            .then(|| Independent::new(&factor, problem.threshold))
            .transpose()?;
        Ok(Self {
            problem,
            factor,
            least_live,
            independent,
            least: OnceLock::new(),
            shortest: OnceLock::new(),
        })
    }

    fn shortest(&self) -> Result<&Shortest<W>> {
        let Factor { r, permutation, .. } = &self.factor;
        cached(&self.shortest, || {
            let d = self.problem.sizes(permutation.iter().copied());
            match &self.independent {
                Some(independent) => Shortest::by_rows(&independent.rows, d),
                None => Shortest::new(r, d),
            }
        })
    }

    /// The map from b̂ to y.
    fn inverse(&self) -> Result<impl Fn(Vec<W>) -> Vec<W> + Sync> {
        let (factor, shortest) = (&self.factor, self.shortest()?);
        Ok(move |b| {
            let c = factor.split(b).0;
            factor.unpermuted(&match &self.independent {
                Some(independent) => shortest.solve(&independent.rows, independent.reduce(&c)),
                None => shortest.solve(&factor.r, c),
            })
        })
    }

    fn spectrum(&self) -> Result<Spectrum> {
        let r = &self.factor.r;
        let compute = || match &self.independent {
            Some(Independent { inverse, factor, .. }) => Ok(inverse.least_singular(&factor.r)),
            None if r.rows() == r.cols() => Ok(self.least_live),
            None if self.problem.is_even() => Ok(self.shortest()?.least_singular(r)),
            None => Ok(Shortest::new(r, vec![1.0; r.cols()])?.least_singular(r)),
        };
        let dropped = self.factor.dropped + self.independent.as_ref().map_or(0.0, |rows| rows.factor.dropped);
        Ok(self.problem.spectrum(self.rank(), *cached(&self.least, compute)?, dropped))
    }
}

impl<W: Double> Solver for Factored<W> {
    fn rank(&self) -> usize {
        self.independent.as_ref().map_or(&self.factor, |rows| &rows.factor).rank()
    }

    fn is_revealing(&self) -> bool {
        self.independent.is_none()
    }

    fn permutation(&self) -> &[usize] {
        &self.factor.permutation
    }

    fn r(&self) -> Result<Csr<c64>> {
        converted(&self.factor.r, |col, value| {
            shifted(value, self.problem.powers[self.factor.permutation[col]])
        })
    }

    fn log_magnitude(&self) -> Option<f64> {
        let (Problem { a, powers, .. }, r) = (&self.problem, &self.factor.r);
        let term = |row: usize| {
            r.row(row).1[0].magnitude().ln() + f64::from(powers[self.factor.permutation[row]]) * LN_2
        };
        let is_regular = self.rank() == r.cols();
        (a.rows() == a.cols())
            .then(|| if is_regular { (0..r.rows()).map(term).sum() } else { f64::NEG_INFINITY })
    }

    fn condition(&self) -> Result<f64> {
        Ok(self.spectrum()?.condition)
    }

    fn solve(&self, b: Sides<'_>) -> Result<Scaled> {
        self.problem.check_sides(b)?;
        self.problem.solve(&self.inverse()?, b)
    }

    fn least_squares(&self, b: Sides<'_>) -> Result<Solved<Scaled>> {
        self.problem.check_sides(b)?;
        self.problem.least_squares(&self.inverse()?, self.spectrum()?, b)
    }
}

/// A matrix of the type `dtype`, widened, and the tolerance for its rank.
#[derive(Clone, Copy)]
pub struct Given<'a> {
    pub a: &'a Csr<c64>,
    pub dtype: Dtype,
    pub tolerance: Option<f64>,
}

pub fn factor(analysis: &Analysis, Given { a, dtype, tolerance }: Given<'_>) -> Result<Box<dyn Solver>> {
    analysis.check_pattern(a)?;
    Ok(if dtype.is_complex() {
        Box::new(Factored::<c64>::new(analysis, Problem::new(a, dtype, tolerance)?, THOROUGH)?)
    } else {
        Box::new(Factored::<f64>::new(analysis, Problem::new(a, dtype, tolerance)?, THOROUGH)?)
    })
}

/// The solution, and the analysis of the matrix that was factored for it.
type Found = (Solved<Scaled>, Analysis);

pub fn least_squares(
    Given { a, dtype, tolerance }: Given<'_>,
    b: Sides<'_>,
    ordering: Option<Ordering>,
) -> Result<Found> {
    if dtype.is_complex() {
        of_any_shape(Problem::<c64>::new(a, dtype, tolerance)?, b, ordering)
    } else {
        of_any_shape(Problem::<f64>::new(a, dtype, tolerance)?, b, ordering)
    }
}

fn of_any_shape<W: Double>(problem: Problem<W>, b: Sides<'_>, ordering: Option<Ordering>) -> Result<Found> {
    problem.check_sides(b)?;
    if problem.a.rows() < problem.a.cols()
        && let Some(found) = of_independent_rows(&problem, b, ordering)?
    {
        return Ok(found);
    }
    let analysis = Analysis::of(&problem.a, ordering)?;
    Ok((Factored::new(&analysis, problem, QUICK)?.least_squares(b)?, analysis))
}

/// Solves by the factors of the adjoint, which are far sparser than those of a wide matrix, if its rank is full.
fn of_independent_rows<W: Double>(
    problem: &Problem<W>,
    b: Sides<'_>,
    ordering: Option<Ordering>,
) -> Result<Option<Found>> {
    let (adjoint, rows) = (problem.a.adjoint()?, problem.a.rows());
    let analysis = Analysis::of(&adjoint, ordering)?;
    let (factor, least) = reveal(&analysis, &adjoint, problem.threshold, 0)?;
    if factor.rank() < rows || least < problem.threshold {
        return Ok(None);
    }
    let d = problem.sizes(0..adjoint.rows());
    let by_rows = if problem.is_even() {
        ByRows { factor, d }
    } else {
        drop(factor);
        ByRows::new(&analysis, &adjoint, d)?
    };
    let solved = problem.least_squares(&|b| by_rows.solve(&b), problem.spectrum(rows, least, 0.0), b)?;
    Ok(Some((solved, analysis)))
}
