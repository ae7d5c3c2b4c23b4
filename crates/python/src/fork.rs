//! Working in a process that Python has forked.

use std::sync::atomic::{AtomicBool, Ordering};

use pyo3::prelude::*;

static IS_FORKED: AtomicBool = AtomicBool::new(false);

#[pyfunction]
pub fn after_fork() {
    IS_FORKED.store(true, Ordering::Relaxed);
    do_without_lost_threads();
}

/// A fork leaves rayon's threads behind, and work would wait for them for ever. After one, this thread becomes a pool of one.
pub fn do_without_lost_threads() {
    if IS_FORKED.load(Ordering::Relaxed) && rayon::current_thread_index().is_none() {
        std::mem::forget(rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build());
    }
}
