//! The result of a solve by sparse QR.

/// A checked solution. Â = A C is the matrix with its columns scaled to about equal length, and x = C y.
#[derive(Clone, Debug)]
pub struct Solved<X> {
    /// X. If several fit equally well, it is the shortest.
    pub x: X,
    /// The number of independent columns.
    pub rank: usize,
    /// The length of each column of B − A X.
    pub residual_norms: Vec<f64>,
    /// The largest ‖Âᴴ r‖ / (‖Â‖ (‖Â‖ ‖y‖ + ‖b‖)).
    pub backward_error: f64,
    /// An estimate of Â's first singular value over the last that counts.
    pub condition: f64,
    /// How much a backward error can grow in y: κ, and κ² times the residual's share. It is at least ‖Â‖ ‖y‖ / ‖b‖,
    /// which can be far more if the columns are both dependent and very uneven.
    pub sensitivity: f64,
    /// How much larger the relative error of x can be than that of y, if the columns are independent.
    pub magnification: f64,
}
