//! Cholesky and the sparse product on many processes, written once over the kernel traits and over [`Peers`].
//!
//! All that takes a [`Grid`] is *collective*: every rank calls it, in the same order, and it fails on all or on none.
//!
//! This crate is internal and changes without notice. Depend on `ferrolve-mpi`.

mod collect;
mod cyclic;
pub mod dense;
mod failure;
mod grid;
mod lockstep;
mod peers;
pub mod sparse;

pub use cyclic::{Cyclic, Deal};
pub use failure::{agree, check_alike};
use ferrolve_core::kernels::{GeneralKernels, KrylovKernels, ParcelKernels};
use ferrolve_core::{Result, Scalar};
pub use grid::Grid;
pub use peers::{Peers, Pending, Request, Wire};

/// All that is asked of a rank's back end.
pub trait RankKernels: GeneralKernels + KrylovKernels + ParcelKernels {
    /// Waits for all earlier work, so that the network may write a parcel.
    fn vacate<T: Scalar>(&self, parcel: &mut Self::Parcel<T>) -> Result<()> {
        self.dispatch(parcel, 0..0)
    }
}

impl<K: GeneralKernels + KrylovKernels + ParcelKernels> RankKernels for K {}
