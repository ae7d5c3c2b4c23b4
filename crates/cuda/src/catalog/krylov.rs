//! The catalog's entries for `kernels/krylov`.

use ferrolve_core::pass::{LOG_LEN, Pass};

/// The most numbers that a pass is launched with.
pub const MOST_CONSTANTS: usize = 12;
/// The most registers of the board that it names.
pub const MOST_REGISTERS: usize = 18;

/// What `pass.cu` shares with its launcher.
pub const CONSTANTS: [(&str, usize); 4] = [
    ("MOST_CONSTANTS", MOST_CONSTANTS),
    ("MOST_REGISTERS", MOST_REGISTERS),
    ("MOST_VECTORS", Pass::MOST_VECTORS),
    ("LOG_LEN", LOG_LEN),
];
