//! The order in which tile columns are factored and subtracted.

use ferrolve_core::kernels::{CholeskyKernels, CholeskyPlan, Precision, Status, Tiles};
use ferrolve_core::{Result, Scalar, ViewMut, pieces};

/// How the work is cut up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Schedule {
    /// Halve the columns until they make one panel. Half of all flops fall to one product of depth n/2.
    #[default]
    Recursive,
    /// The textbook right-looking loop over panels, whose products are all one panel deep.
    Blocked,
}

/// Overwrites the lower triangle of `a` with L, by the default schedule and at full precision. It waits for nothing.
pub(crate) fn overwrite<K: CholeskyKernels, T: Scalar>(
    kernels: &K,
    a: ViewMut<'_, T, K::Space>,
) -> Result<Box<dyn Status>> {
    let mut plan = kernels.plan_cholesky(a, Precision::Full, None)?;
    factor(&mut plan, Schedule::Recursive)?;
    Ok(plan.into_status())
}

/// Runs every step of the plan. Its status says whether the matrix was positive definite.
pub fn factor<'w>(plan: &mut impl CholeskyPlan<'w>, schedule: Schedule) -> Result<()> {
    let (tiles, lead) = (plan.tiles(), plan.lead_tiles().min(plan.tiles()));
    for columns in [0..lead, lead..tiles].into_iter().filter(|columns| !columns.is_empty()) {
        if columns.start > 0 {
            plan.subtract(columns.clone(), 0..columns.start)?;
        }
        match schedule {
            Schedule::Recursive => recursive(plan, columns)?,
            Schedule::Blocked => blocked(plan, columns)?,
        }
    }
    Ok(())
}

/// Factors `columns`, from the diagonal down, once all earlier columns are subtracted.
///
/// Panels have full height, so the triangular solve and the symmetric update of each level are the
/// same product.
fn recursive<'w>(plan: &mut impl CholeskyPlan<'w>, columns: Tiles) -> Result<()> {
    if columns.len() <= plan.panel_tiles() {
        return plan.factor_panel(columns); //  A11 = L11 L11ᴴ,  L21 = A21 L11⁻ᴴ
    }
    let middle = columns.start + columns.len() / 2;
    let (left, right) = (columns.start..middle, middle..columns.end);
    recursive(plan, left.clone())?;
    plan.subtract(right.clone(), left)?; //    A22 -= L21 L21ᴴ
    recursive(plan, right)
}

fn blocked<'w>(plan: &mut impl CholeskyPlan<'w>, columns: Tiles) -> Result<()> {
    for panel in pieces(columns.clone(), plan.panel_tiles()) {
        plan.factor_panel(panel.clone())?;
        if panel.end < columns.end {
            plan.subtract(panel.end..columns.end, panel)?;
        }
    }
    Ok(())
}
