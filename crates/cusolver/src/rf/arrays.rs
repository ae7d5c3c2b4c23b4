//! The arrays of factors that a cusolverRf handle keeps for its caller.

use ferrolve::Matrix;

/// A matrix in compressed rows, whose offsets and indices are kept as floats.
pub struct Arrays {
    pub offsets: Matrix<f32>,
    pub indices: Matrix<f32>,
    pub values: Matrix<f64>,
}

/// What has been handed out.
#[derive(Default)]
pub struct Extracts {
    /// Those of L, U, both bundled, and the same on the device.
    /// They stay where they are, since programs keep their addresses.
    pub arrays: [Option<Arrays>; 4],
    /// Whether any has been asked for.
    pub are_wanted: bool,
}
