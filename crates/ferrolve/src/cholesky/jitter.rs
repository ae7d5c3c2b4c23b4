//! Retrying on a copy of the user's matrix, with a growing multiple of the identity added.

use ferrolve_core::{Part, View};
use ferrolve_dense::cholesky::raise_diagonal;

use crate::matrix::{Shared, with_view};
use crate::place::Home;
use crate::{ErrorKind, Matrix, MatrixRef, Result, Scalar};

fn duplicate<K: Home, T: Scalar>(kernels: &K, a: View<'_, T, K::Space>) -> Result<Matrix<T>> {
    kernels.duplicate(a, Part::All, a.layout().order()).map(K::own)
}

/// What `attempt` gives for the first of A, A + δ I, … that is positive definite, and that δ.
pub(crate) fn with_jitter<T: Scalar, R>(
    a: MatrixRef<'_, T>,
    mut attempt: impl FnMut(MatrixRef<'_, T>) -> Result<R>,
) -> Result<(R, f64)> {
    let refusal = match attempt(a) {
        Err(error) if error.kind() == ErrorKind::NotPositiveDefinite => error,
        outcome => return Ok((outcome?, 0.0)),
    };
    let mut copy = None;
    raise_diagonal(&a.diagonal().to_vec()?, refusal, |raised| {
        let shifted = match &mut copy {
            Some(copy) => copy,
            None => copy.insert(with_view!(a, |kernels, a| duplicate(&kernels, a))?),
        };
        shifted.view_mut().diagonal().copy_from(MatrixRef(Shared::Host(View::column(raised))))?;
        attempt(shifted.view())
    })
}
