//! The tree of fronts as kernels take it.

use crate::launch::Argument;

/// The twin of `Tree` in `fronts/tree.cuh`.
#[repr(C)]
pub(super) struct TreeArgument {
    /// The nodes, children, borders, places, order and starts of the updates.
    pub structure: [u64; 6],
    pub panels: u64,
    pub updates: u64,
    pub statuses: u64,
    pub failure: u64,
}

impl Argument for TreeArgument {}
