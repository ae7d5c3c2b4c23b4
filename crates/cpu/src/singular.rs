//! Singular values and vectors, by faer.

use faer::Col;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::svd::{ComputeSvdVectors, svd, svd_scratch};
use ferrolve_core::{Error, ErrorKind, HostMatrix, Order, Result, Scalar, View, ViewMut};

use crate::bridge::{exclusive, factoring_parallelism, instantiated, shared};

instantiated! {
    fn singular(a: View, u: ViewMut;) -> Option<Vec<f64>> {
        let (n, par) = (a.rows(), factoring_parallelism::<T>(a.rows().saturating_pow(3)));
        let needs = svd_scratch::<T>(n, n, ComputeSvdVectors::Thin, ComputeSvdVectors::No, par, Default::default());
        let (mut values, mut scratch) = (Col::<T>::zeros(n), MemBuffer::try_new(needs).ok()?);
        let (a, stack) = (shared(a).0, MemStack::new(&mut scratch));
        svd(a, values.as_diagonal_mut(), Some(exclusive(u)), None, par, stack, Default::default()).ok()?;
        Some(values.iter().map(|value| value.to_c64().re).collect())
    }
}

/// The singular values of a square matrix, largest first, and its left singular vectors.
pub fn left_singular<T: Scalar>(a: &HostMatrix<T>) -> Result<(Vec<f64>, HostMatrix<T>)> {
    let mut u = HostMatrix::zeros(a.view().rows(), a.view().rows(), Order::ColumnMajor)?;
    let failure =
        || Error::new(ErrorKind::Inaccurate, "the singular values that decide the rank were not found");
    Ok((singular(a.view(), u.view_mut()).ok_or_else(failure)?, u))
}
