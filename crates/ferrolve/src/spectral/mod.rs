//! Eigenvalues of Hermitian matrices, and singular values of any.

mod batch;
mod eigh;
mod options;
mod svd;

pub use batch::EighBatch;
pub use eigh::Eigh;
pub use options::{EighOptions, JacobiOptions};
pub use svd::{Svd, SvdOptions};

use crate::Scalar;
use crate::device::Job;

/// Decomposing this many matrices of one order.
fn job<T: Scalar>(n: usize, count: usize, has_vectors: bool) -> Job {
    // A CPU reduces a matrix at a fraction of the speed at which it multiplies, which the first term makes up for.
    let (n, count, vectors) = (n as f64, count as f64, f64::from(has_vectors));
    Job {
        dtype: T::DTYPE,
        products: count * n.powi(3) * (2.0 + 2.0 * vectors),
        traffic: count * n * n * (1.0 + vectors),
    }
}

fn narrowed<T: Scalar>(values: &[f64]) -> Vec<T::Real> {
    values.iter().copied().map(T::Real::from_f64).collect()
}
