//! Retrying with a growing multiple of the identity added.

use ferrolve_core::{Part, View};

use crate::matrix::Shared;
use crate::place::{Home, with_view};
use crate::{Error, ErrorKind, Matrix, MatrixRef, Result, Scalar};

/// The multiples of the mean diagonal entry that are tried. Single precision starts at `FIRST_SINGLE`.
const LADDER: [f64; 11] = [1e-12, 1e-11, 1e-10, 1e-9, 1e-8, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2];
const FIRST_SINGLE: usize = 6;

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
    let diagonal = a.diagonal().to_vec()?;
    let mean: f64 = diagonal.iter().map(|a| a.to_c64().re / diagonal.len() as f64).sum();
    if mean <= 0.0 {
        return Err(refusal);
    }
    let mut shifted = with_view!(a, |kernels, a| duplicate(&kernels, a))?;
    let (ladder, mut jitter) = (&LADDER[if T::DTYPE.is_single() { FIRST_SINGLE } else { 0 }..], 0.0);
    for share in ladder {
        jitter = share * mean;
        let raised: Vec<T> = diagonal.iter().map(|&a| a + T::from_f64(jitter)).collect();
        shifted.view_mut().diagonal().copy_from(MatrixRef(Shared::Host(View::column(&raised))))?;
        match attempt(shifted.view()) {
            Err(error) if error.kind() == ErrorKind::NotPositiveDefinite => {}
            outcome => return Ok((outcome?, jitter)),
        }
    }
    let pivot = refusal.pivot().unwrap_or(0);
    let message = format!(
        "the matrix is not positive definite (pivot {pivot} of {}), even with {jitter:.1e} added to its diagonal",
        diagonal.len()
    );
    Err(Error::new(ErrorKind::NotPositiveDefinite, message).at_pivot(pivot))
}
