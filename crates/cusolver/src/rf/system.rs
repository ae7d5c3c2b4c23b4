//! The matrix that a cusolverRf handle has been set up with, and its factors.

use ferrolve::compat::Queue;
use ferrolve::compat::sparse::{boosted, small_pivot};
use ferrolve::sparse::{Pivots, SparseLuOptions};
use ferrolve::{ErrorKind, Matrix, SparseLu, SparseMatrix};

use super::arrays::Extracts;
use super::settings::Settings;
use crate::arrays::{Dense, read_indices};
use crate::call::{Fault, Outcome, Status, require};
use crate::csr::Csr;

const ZERO_PIVOT: Fault =
    Fault::Refused(Status::ZERO_PIVOT, "a pivot is zero, or within the bound that was set");

pub struct System {
    pub queue: Queue,
    /// If the caller compresses columns, this is Aᵀ, and its pivots are exchanged.
    a: SparseMatrix<f64>,
    pub is_transposed: bool,
    pub pivots: Pivots,
    /// The latest values, in device memory, unless they have to be sorted and are therefore in `a`.
    values: Option<Matrix<f64>>,
    /// There are none after a refactorization that failed, or before the first if the caller's were not those of A.
    factors: Option<SparseLu<f64>>,
    /// Whether they are those of a matrix with boosted pivots.
    pub is_boosted: bool,
    pub extracts: Extracts,
}

/// The caller's L and U, with the ones that are assumed, as the factors of what we take for A.
fn given_factors(given: Queue, [l, u]: [Csr<f64>; 2], settings: Settings) -> Outcome<[SparseMatrix<f64>; 2]> {
    let mut both = [l.read(given, 0)?.0, u.read(given, 0)?.0];
    if !settings.stores_ones() {
        let unit = &mut both[usize::from(settings.has_ones_in_u())];
        let (n, others) = (unit.rows(), unit.triplets().filter(|(row, col, _)| row != col));
        *unit = SparseMatrix::from_triplets((n, n), others.chain((0..n).map(|k| (k, k, 1.0))))?;
    }
    both.rotate_left(settings.format as usize);
    Ok(both)
}

impl System {
    /// The arrays of A, L, U, P and Q are in the memory of `given`.
    pub fn new(
        [queue, given]: [Queue; 2],
        [a, l, u]: [Csr<f64>; 3],
        [p, q]: [*const i32; 2],
        settings: Settings,
    ) -> Outcome<Self> {
        let ((a, is_in_order), is_transposed) = (a.read(given, 0)?, settings.format == 1);
        let (p, q) = (read_indices(given, p, a.rows(), "p")?, read_indices(given, q, a.rows(), "q")?);
        let pivots = if is_transposed { Pivots::new(&q, &p) } else { Pivots::new(&p, &q) }?;
        let values = is_in_order.then(|| queue.device().upload(a.values())).transpose()?;
        let [l, u] = given_factors(given, [l, u], settings)?;
        // Some programs give only the pattern of the factors, or those of a scaled matrix, and refactor at once.
        let factors = queue
            .device_or_quicker()
            .sparse_lu_from_factors(&a, (&l, &u), &pivots, &SparseLuOptions::new())
            .ok();
        Ok(Self {
            queue,
            a,
            is_transposed,
            pivots,
            values,
            factors,
            is_boosted: false,
            extracts: Extracts::default(),
        })
    }

    /// With the caller's pivots, or better ones. Boosting is the last resort, since it changes the matrix.
    fn factor_afresh(&mut self, boost: f64) -> ferrolve::Result<SparseLu<f64>> {
        if let Some(values) = &self.values {
            self.a.values_mut().copy_from_slice(&values.to_vec()?);
        }
        let device = self.queue.device_or_quicker();
        match device.sparse_lu_from_pivots(&self.a, &self.pivots, &SparseLuOptions::new()) {
            Err(error) if error.kind() == ErrorKind::Singular && boost > 0.0 => {
                boosted(&device, &self.a, &self.pivots, boost).inspect(|_| self.is_boosted = true)
            }
            outcome => outcome,
        }
    }

    /// Takes a copy of new values.
    pub fn reset(&mut self, given: Csr<f64>) -> Outcome {
        require(given.shape[0] as usize == self.a.rows(), "n")?;
        let Some(values) = &mut self.values else {
            self.a = given.read(self.queue, 0)?.0;
            return Ok(());
        };
        require(given.nnz as usize == values.rows(), "nnz")?;
        let from = Dense::column(given.values, values.rows(), "values").view(self.queue)?;
        Ok(values.view_mut().copy_from(from)?)
    }

    pub fn refactor(&mut self, settings: Settings) -> Outcome {
        // Whoever takes the factors needs them to have the caller's pivots again as soon as they can.
        let was_boosted = std::mem::take(&mut self.is_boosted);
        let is_of_use =
            |lu: &SparseLu<f64>| !was_boosted && (!self.extracts.are_wanted || lu.pivots() == self.pivots);
        let kept = self.factors.take().filter(is_of_use).map(|mut lu| match &self.values {
            Some(values) => lu.refactor_values(values).map(|_| lu),
            None => lu.refactor(&self.a).map(|_| lu),
        });
        self.factors = Some(match kept {
            Some(Err(error)) if error.kind() == ErrorKind::Singular && settings.boost > 0.0 => {
                self.factor_afresh(settings.boost)
            }
            Some(outcome) => outcome,
            None => self.factor_afresh(settings.boost),
        }?);
        let is_bounded = settings.zero > 0.0 && settings.boost == 0.0;
        if is_bounded && small_pivot(self.factors()?, settings.zero)?.is_some() {
            Err(ZERO_PIVOT)
        } else {
            Ok(())
        }
    }

    pub fn factors(&self) -> Outcome<&SparseLu<f64>> {
        const CAUSE: &str = "there are no factors: the last refactorization failed, or L U was not P A Q and none has followed";
        self.factors.as_ref().ok_or(Fault::Refused(Status::ZERO_PIVOT, CAUSE))
    }

    /// Overwrites so many columns.
    pub fn solve(&self, x: Dense<f64>, columns: usize) -> Outcome {
        let (lu, mut x) = (self.factors()?, x.shaped(self.a.rows(), columns).view_mut(self.queue)?);
        if !self.is_transposed {
            return Ok(lu.solve_in_place(x)?);
        }
        let solution = lu.solve_transposed(x.view())?;
        Ok(x.copy_from(&solution)?)
    }
}
