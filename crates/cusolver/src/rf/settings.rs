//! A cusolverRf handle's settings.

/// What a program can set. The algorithms and the fast mode are only remembered.
#[derive(Clone, Copy)]
pub(super) struct Settings {
    /// 0 for compressed rows, and 1 for columns.
    pub format: i32,
    /// `cusolverRfUnitDiagonal_t`
    pub diagonal: i32,
    pub zero: f64,
    pub boost: f64,
    pub algorithms: [i32; 2],
    pub fast_mode: i32,
}

impl Default for Settings {
    fn default() -> Self {
        Self { format: 0, diagonal: 0, zero: 0.0, boost: 0.0, algorithms: [0, 1], fast_mode: 0 }
    }
}

impl Settings {
    pub fn has_ones_in_u(self) -> bool {
        self.diagonal % 2 == 1
    }

    pub fn stores_ones(self) -> bool {
        self.diagonal < 2
    }
}
