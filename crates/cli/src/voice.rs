//! Messages on stderr, and whether this process prints at all.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};

static IS_SILENT: AtomicBool = AtomicBool::new(false);

/// Makes this process print nothing, because another speaks for it.
pub fn fall_silent() {
    IS_SILENT.store(true, Ordering::Relaxed);
}

pub fn is_silent() -> bool {
    IS_SILENT.load(Ordering::Relaxed)
}

/// Prints a message on stderr. If that fails, there is nowhere left to say so.
pub fn tell(level: &str, message: impl Display) {
    if !is_silent() {
        let _ = writeln!(io::stderr(), "{level}: {message}");
    }
}
