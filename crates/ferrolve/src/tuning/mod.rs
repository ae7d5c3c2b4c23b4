//! The optional step after installing: measuring this machine, so that later choices fit it.
//!
//! A [`Tuner`] times kernels, and stores what it finds in a [`Profile`].

mod dense;
mod status;
mod tuner;

pub use status::ProfileStatus;
pub use tuner::{Progress, TunedMatrix, Tuner};

pub use crate::profile::Profile;
