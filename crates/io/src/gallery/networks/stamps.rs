//! The terms that the parts of a network add to its matrix.

/// The number of an unknown and of its equation. A given quantity, such as the voltage of ground, has none.
pub(super) type Unknown = Option<u32>;

/// Terms that add up to the matrix.
pub(super) struct Stamps(pub Vec<(u32, u32, f64)>);

impl Stamps {
    pub fn add(&mut self, row: Unknown, col: Unknown, value: f64) {
        self.0.extend(row.zip(col).map(|(row, col)| (row, col, value)));
    }
}

/// A number from `least` to `most` whose logarithm is uniform if `uniform` is.
pub(super) fn spread((least, most): (f64, f64), uniform: f64) -> f64 {
    least * (most / least).powf(uniform)
}
