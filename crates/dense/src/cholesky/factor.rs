//! The order in which tile columns are factored and subtracted.

use ferrolve_core::kernels::{Backend, Breakdown, CholeskyPlan, Status, Tiles};
use ferrolve_core::{Error, ErrorKind, Result, Scalar, View, pieces};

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

/// Waits for a factorization of order `n`, and turns a breakdown into its error.
pub fn check(status: &dyn Status, n: usize) -> Result<()> {
    status.read()?.map_or(Ok(()), |breakdown| Err(explain(breakdown, n, false)))
}

/// The same for a matrix that is known to be finite.
pub fn check_finite_matrix(status: &dyn Status, n: usize) -> Result<()> {
    status.read()?.map_or(Ok(()), |breakdown| Err(explain(breakdown, n, true)))
}

/// The same when `a` still holds the lower triangle that was factored.
pub fn check_against<K: Backend, T: Scalar>(
    kernels: &K,
    status: &dyn Status,
    a: View<'_, T, K::Space>,
) -> Result<()> {
    let Some(breakdown) = status.read()? else { return Ok(()) };
    // The rows above are finite, or their own pivots would have failed.
    let k = breakdown.column;
    let row = kernels.to_host(a.block(k..k + 1, 0..k + 1))?;
    Err(explain(breakdown, a.rows(), row.as_slice().iter().all(|a| a.to_c64().is_finite())))
}

/// The error for a breakdown.
///
/// |lᵢⱼ| ≤ √aᵢᵢ in a positive definite matrix, so a finite one that overflows is not.
pub fn explain(Breakdown { column, value }: Breakdown, n: usize, is_finite: bool) -> Error {
    let pivot = column + 1;
    let error = if is_finite || value.is_finite() {
        let outcome = if value.is_finite() { format!("is {value:.1e}") } else { "overflowed".into() };
        let cause = format!("the matrix is not positive definite (pivot {pivot} of {n} {outcome})");
        Error::new(ErrorKind::NotPositiveDefinite, format!("{cause}; add a multiple of the identity"))
    } else {
        let cause = "holds a NaN or an infinity, or is so far from positive definite that it overflowed";
        Error::new(
            ErrorKind::NotFinite,
            format!("pivot {pivot} of {n} is {value}: that row of the matrix {cause}"),
        )
    };
    error.at_pivot(pivot)
}
