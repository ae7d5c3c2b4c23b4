//! The order in which tile columns are factored and subtracted.

use ferrolve_core::kernels::{CholeskyPlan, Status, Tiles};
use ferrolve_core::{Error, ErrorKind, Result};

/// How the work is cut up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Schedule {
    /// Halve the columns until they make one panel. Half of all flops fall to one product of depth n/2.
    #[default]
    Recursive,
    /// The textbook right-looking loop over panels, whose products are all one panel deep.
    Blocked,
}

/// Runs every step of the plan. Its status says whether the matrix was positive definite.
pub fn factor<'w>(plan: &mut impl CholeskyPlan<'w>, schedule: Schedule) -> Result<()> {
    match (schedule, plan.tiles()) {
        (_, 0) => Ok(()),
        (Schedule::Recursive, tiles) => recursive(plan, 0..tiles),
        (Schedule::Blocked, _) => blocked(plan),
    }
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

fn blocked<'w>(plan: &mut impl CholeskyPlan<'w>) -> Result<()> {
    let (tiles, width) = (plan.tiles(), plan.panel_tiles());
    for start in (0..tiles).step_by(width) {
        let end = tiles.min(start + width);
        plan.factor_panel(start..end)?;
        if end < tiles {
            plan.subtract(end..tiles, start..end)?;
        }
    }
    Ok(())
}

/// Waits for a factorization of order `n`, and turns a breakdown into its error.
pub fn check(status: &dyn Status, n: usize) -> Result<()> {
    let Some(breakdown) = status.read()? else { return Ok(()) };
    let (pivot, value) = (breakdown.column + 1, breakdown.value);
    let error = if value.is_finite() {
        let cause = format!("the matrix is not positive definite (pivot {pivot} of {n} is {value:.1e})");
        Error::new(ErrorKind::NotPositiveDefinite, format!("{cause}; add a multiple of the identity"))
    } else {
        let cause = "holds a NaN or an infinity, or is so far from positive definite that it overflowed";
        Error::new(
            ErrorKind::NotFinite,
            format!("pivot {pivot} of {n} is {value}: that row of the matrix {cause}"),
        )
    };
    Err(error.at_pivot(pivot))
}
