//! The optional step after installing: measuring this machine, so that later choices fit it.
//!
//! A [`Tuner`] times kernels, and stores what it finds in a [`Profile`].

mod blocks;
mod dense;
mod profile;
mod tuner;

pub use profile::{Profile, ProfileStatus};
pub use tuner::{Progress, TunedMatrix, Tuner};
