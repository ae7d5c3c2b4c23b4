//! What the test binaries share. This crate is never published.
//!
//! Matrices are made and judged in `c64`, with the type under test as a value, so that this code is
//! compiled once rather than for each scalar type and device.

mod cases;
pub mod matrices;
pub mod needs;
pub mod ratios;
mod stored;
pub mod wide;

pub use cases::{Cases, Verdict};
pub use ferrolve_core::{Dtype, c32, c64};
pub use stored::{Padding, Storage, Stored};
pub use wide::Wide;

/// The four scalar types.
pub const DTYPES: [Dtype; 4] = [Dtype::F32, Dtype::F64, Dtype::C32, Dtype::C64];
/// The two that are made of `f32`.
pub const SINGLES: [Dtype; 2] = [Dtype::F32, Dtype::C32];

/// Evaluates `body` with `T` as the scalar type that `dtype` names.
#[macro_export]
macro_rules! with_scalar {
    ($dtype:expr, $T:ident => $body:expr) => {
        match $dtype {
            $crate::Dtype::F32 => {
                type $T = f32;
                $body
            }
            $crate::Dtype::F64 => {
                type $T = f64;
                $body
            }
            $crate::Dtype::C32 => {
                type $T = $crate::c32;
                $body
            }
            _ => {
                type $T = $crate::c64;
                $body
            }
        }
    };
}
