//! What the test binaries share. This crate is never published.

pub mod needs;
