//! Sparse products: every format on every back end, then the operator, its choice and its profile.

mod choice;
mod formats;
mod matrix;
mod operator;
mod profile;
pub mod support;
