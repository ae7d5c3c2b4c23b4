//! Factors of many matrices that share a pattern and its pivots.

use std::sync::Arc;

use ferrolve_core::kernels::{Buffer, RefactorKernels, RefactorPlan};
use ferrolve_core::{LuPattern, Part, Result, Scalar, View, ViewMut};
use ferrolve_dense::triangular::Form;

use super::analysis::Structure;
use super::factors::Factors;
use super::watch::{Limits, Refactorization, outcome, trials};

/// The pivots are never chosen afresh: an item that they do not suit fails.
pub struct Batch<K: RefactorKernels, T: Scalar> {
    /// The pattern of every item.
    pub structure: Arc<Structure>,
    /// How each item went.
    pub outcomes: Vec<Result<Refactorization>>,
    pattern: Arc<LuPattern>,
    plan: Box<dyn RefactorPlan<T, K::Space>>,
    limits: Limits,
    boost: f64,
}

impl<K: RefactorKernels, T: Scalar> Batch<K, T> {
    /// Factors each column of `values` with the pivots of `first`.
    pub fn new(kernels: &K, first: &Factors<K, T>, values: View<'_, T, K::Space>) -> Result<Self> {
        let (structure, pattern) = (first.structure.clone(), first.pivoted.pattern.clone());
        let (plan, limits, boost) =
            (kernels.plan_refactor(&pattern, values.cols())?, first.limits, first.settings.boost);
        let mut batch = Self { structure, outcomes: Vec::new(), pattern, plan, limits, boost };
        batch.refactor(kernels, values).map(|()| batch)
    }

    /// Factors as many columns again.
    pub fn refactor(&mut self, kernels: &K, values: View<'_, T, K::Space>) -> Result<()> {
        let healths = self.plan.refactor(values, self.boost)?;
        self.outcomes.clear();
        self.outcomes.extend(healths.iter().map(|health| Ok(outcome(health, None))));
        let doubted: Vec<usize> =
            (0..healths.len()).filter(|&item| !self.limits.trust(&healths[item])).collect();
        if doubted.is_empty() {
            return Ok(());
        }
        let healths = healths.to_vec();
        let on_host = kernels.to_host(values);
        let errors = on_host.and_then(|values| {
            trials(kernels, &*self.plan, (&self.structure.pattern, values.view()), &doubted)
        });
        for (place, &item) in doubted.iter().enumerate() {
            let error = errors.as_ref().map_err(Clone::clone).and_then(|errors| errors[place].clone());
            self.outcomes[item] =
                error.and_then(|error| self.limits.judge(&self.pattern, &healths[item], Some(error)));
        }
        self.limits = self.outcomes.iter().flatten().fold(self.limits, Limits::having_seen);
        errors.map(drop)
    }

    /// Each column of X becomes its own item's A⁻¹ or A⁻ᴴ times it, or NaN if that item failed.
    pub fn solve(&self, kernels: &K, form: Form, mut x: ViewMut<'_, T, K::Space>) -> Result<()> {
        if x.layout().is_empty() {
            return Ok(());
        }
        self.plan.solve(form == Form::Adjoint, x.reborrow())?;
        let (n, mut failed) =
            (x.rows(), (0..x.cols()).filter(|&item| self.outcomes[item].is_err()).peekable());
        if failed.peek().is_some() {
            let nan = kernels.upload(View::column(&vec![T::from_f64(f64::NAN); n]), Part::All)?;
            failed.try_for_each(|item| {
                kernels.copy(nan.view(), x.reborrow().block(0..n, item..item + 1), Part::All)
            })?;
        }
        Ok(())
    }
}
