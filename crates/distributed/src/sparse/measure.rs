//! The checks of a system whose rows are spread over the ranks, and of its solution.

use std::ops::Range;

use ferrolve_core::{Csr, Error, ErrorKind, Result, Scalar, c64, not_finite_at};
use ferrolve_dense::general::largest;

use crate::Peers;

/// Refuses a NaN or an infinity among these entries of a rank, whose rows start at `first`.
pub fn check_finite<T: Scalar>(
    what: &str,
    first: usize,
    mut entries: impl Iterator<Item = (usize, usize, T)>,
) -> Result<()> {
    entries
        .find(|(.., value)| !value.to_c64().is_finite())
        .map_or(Ok(()), |(row, col, _)| Err(not_finite_at(what, first + row, col)))
}

fn largest_of_all(peers: &dyn Peers, own: f64) -> f64 {
    largest(peers.gather_all(own.to_bits()).into_iter().map(f64::from_bits))
}

/// ‖aᵢ‖₁ for each row.
pub fn row_norms<T: Scalar>(a: &Csr<T>) -> Vec<f64> {
    (0..a.rows()).map(|row| a.row(row).1.iter().map(|value| value.magnitude()).sum()).collect()
}

/// The largest |b − A x|ᵢ / (‖aᵢ‖₁ ‖x‖∞ + |bᵢ|) of any rank, given its rows of each.
pub fn backward_error<T: Scalar>(peers: &dyn Peers, norms: &[f64], [x, product, b]: [&[T]; 3]) -> f64 {
    let size = largest_of_all(peers, largest(x.iter().map(|x| x.magnitude())));
    let error = |((norm, &product), &b): ((&f64, &T), &T)| match (b - product).magnitude() {
        0.0 => 0.0,
        residual => residual / (norm * size + b.magnitude()),
    };
    largest_of_all(peers, largest(norms.iter().zip(product).zip(b).map(error)))
}

/// Refuses a matrix for which uᴴ (A v) is not (A u)ᴴ v, with two vectors that have no structure. `multiply` gives this
/// rank's `rows` of a product.
pub fn check_hermitian<T: Scalar>(
    peers: &dyn Peers,
    rows: Range<usize>,
    norms: &[f64],
    multiply: impl Fn(&[T]) -> Result<Vec<T>>,
) -> Result<()> {
    /// In units of ε, and of the length of the rows' norms. It is far above what rounding leaves.
    const ALLOWED: f64 = 1000.0;
    let [u, v] = [0.3, 0.7].map(|rate: f64| {
        rows.clone().map(|i| T::from_c64(c64::cis(rate * (i as f64).powi(2)))).collect::<Vec<T>>()
    });
    let (au, av, unit) =
        (multiply(&u)?, multiply(&v)?, largest_of_all(peers, largest(norms.iter().copied())));
    let term = |i: usize| {
        u[i].to_c64().conj() * (av[i].to_c64() / unit) - (au[i].to_c64() / unit).conj() * v[i].to_c64()
    };
    let mut sums: [c64; 2] =
        [(0..rows.len()).map(term).sum(), norms.iter().map(|norm| c64::from((norm / unit).powi(2))).sum()];
    peers.sum(&mut sums);
    if sums[0].norm() > ALLOWED * T::DTYPE.epsilon() * sums[1].re.sqrt() {
        let kind = if T::DTYPE.is_complex() { "Hermitian" } else { "symmetric" };
        let message = format!(
            "the matrix is not {kind}, as cg needs; use gmres or bicgstab, or have only one triangle read"
        );
        return Err(Error::new(ErrorKind::NotHermitian, message));
    }
    Ok(())
}
