//! Judges whether pivots still suit the values.
//!
//! The backward error of LU is at most about ε |L| |U|, so factors whose entries have not grown need no other check.
//! Growth is often harmless, though, so where there is some, the residual of a trial solve decides.

use ferrolve_core::kernels::{Buffer, Health, RefactorKernels, RefactorPlan};
use ferrolve_core::{Dtype, Error, ErrorKind, HostMatrix, LuPattern, Order, Part, Result, Scalar, View};

use crate::direct::{Pattern, System, check_finite};

/// How a sparse LU, or a refactorization, went.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Refactorization {
    /// The largest of the entries of L, and of those of U over the largest of their column of A, all after scaling.
    /// It is multiplied by how far the sizes of the rows have drifted apart since the pivots were chosen.
    pub growth: f64,
    /// That of a trial solve, if the growth gave cause for one, or the options asked for it.
    pub backward_error: Option<f64>,
    /// Whether the old pivots would not do, so that new ones were chosen.
    pub has_repivoted: bool,
    /// The number of pivots that were raised. If there are any, the factors are those of a slightly different matrix.
    pub boosted: usize,
}

/// What pivots are allowed.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Up to this, no trial is made.
    growth: f64,
    /// That can rise to this, at which growth elsewhere could cost a third of the digits unseen.
    most_growth: f64,
    /// That of a trial.
    pub error: f64,
}

impl Limits {
    const QUIET_GROWTH: f64 = 256.0;
    const ROOM: f64 = 4.0;

    /// They let a solve lose four digits, or three in single precision, which one step of refinement wins back.
    pub fn new(dtype: Dtype, is_always_tried: bool) -> Self {
        let growth = if is_always_tried { -1.0 } else { Self::QUIET_GROWTH };
        Self {
            growth,
            most_growth: dtype.epsilon().cbrt().recip(),
            error: if dtype.is_single() { 1e3 } else { 1e4 } * dtype.epsilon(),
        }
    }

    /// Leaves room for the error that fresh pivots had, since choosing them again would not lessen it.
    pub fn allowing(self, fresh: &Refactorization) -> Self {
        Self {
            error: self.error.max(Self::ROOM * fresh.backward_error.unwrap_or(0.0)),
            ..self.having_seen(fresh)
        }
    }

    /// Growth that a trial found harmless needs no other trial, nor does a little more.
    pub fn having_seen(self, outcome: &Refactorization) -> Self {
        let is_harmless =
            self.growth > 0.0 && outcome.backward_error.is_some_and(|error| error <= self.error);
        let seen = if is_harmless { self.most_growth.min(Self::ROOM * outcome.growth) } else { self.growth };
        Self { growth: self.growth.max(seen), ..self }
    }

    pub fn trust(self, health: &Health) -> bool {
        health.growth_by_rows() <= self.growth && health.from_zero == 0 && health.boosted == 0
    }

    /// Refuses pivots that were zero, or that failed their trial without the excuse of boosting.
    pub fn judge(self, pattern: &LuPattern, health: &Health, trial: Option<f64>) -> Result<Refactorization> {
        let (growth, Health { from_zero, boosted, .. }) = (health.growth_by_rows(), *health);
        let refusal = |cause: String| {
            Error::new(ErrorKind::Inaccurate, format!("{cause}; these values need other pivots"))
        };
        if from_zero > 0 {
            let col = pattern.col_order[pattern.columns.len() - from_zero as usize] as usize + 1;
            return Err(refusal(format!("the pivot of column {col} is zero")).at_pivot(col));
        }
        match trial {
            Some(error) if !error.is_finite() || error > self.error && boosted == 0 => Err(refusal(format!(
                "the entries of the factors grew {growth:.1e} times, and a trial solve has a backward error of {error:.1e}"
            ))),
            _ => Ok(outcome(health, trial)),
        }
    }
}

pub fn outcome(health: &Health, backward_error: Option<f64>) -> Refactorization {
    Refactorization {
        growth: health.growth_by_rows(),
        backward_error,
        has_repivoted: false,
        boosted: health.boosted as usize,
    }
}

/// The backward error of a trial solve for each of the `doubted` items, or the place where it is not finite.
/// `values` has a column for each item of the plan, and is column-major.
pub fn trials<K: RefactorKernels, T: Scalar>(
    kernels: &K,
    plan: &dyn RefactorPlan<T, K::Space>,
    (pattern, values): (&Pattern, View<'_, T>),
    doubted: &[usize],
) -> Result<Vec<Result<f64>>> {
    let (n, mut b) = (pattern.rows(), HostMatrix::zeros(pattern.rows(), values.cols(), Order::ColumnMajor)?);
    let system = |&item: &usize| {
        let a = pattern.with(values.column_slice(0..values.rows(), item).unwrap_or_default());
        let system = check_finite(a, Part::All).map(|()| System::general(a))?;
        b.as_mut_slice()[item * n..][..n].copy_from_slice(&system.trial());
        Ok(system)
    };
    let systems: Vec<Result<System<'_, T>>> = doubted.iter().map(system).collect();
    let mut x = kernels.upload(b.view(), Part::All)?;
    if n > 0 {
        plan.solve(false, x.view_mut())?;
    }
    let x = kernels.to_host(x.view())?;
    let error = |(system, &item): (Result<System<'_, T>>, &usize)| {
        Ok(system?.backward_error(&x.as_slice()[item * n..][..n], &b.as_slice()[item * n..][..n]))
    };
    Ok(systems.into_iter().zip(doubted).map(error).collect())
}
