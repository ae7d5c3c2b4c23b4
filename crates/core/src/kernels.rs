//! The kernel traits.
