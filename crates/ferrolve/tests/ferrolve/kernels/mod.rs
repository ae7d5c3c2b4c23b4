//! The kernel traits and the algorithms over them, on every back end.

mod breakdown;
mod factor;
mod rig;
mod tensor_cores;
mod transfer;
mod triangular;
