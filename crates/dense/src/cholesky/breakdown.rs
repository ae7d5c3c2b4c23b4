//! Turning a pivot that failed into an error that tells the user what to do.

use ferrolve_core::kernels::{Backend, Breakdown, Status};
use ferrolve_core::{Error, ErrorKind, Result, Scalar, View};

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
