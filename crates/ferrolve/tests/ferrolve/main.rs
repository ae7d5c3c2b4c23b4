//! The tests of the library, from the kernels up to the public API.
//!
//! Each test body runs once for each device, in a module of that device's name: `cargo test gpu` selects
//! all that need a GPU.

use std::sync::RwLock;

/// Held for reading by every test of a device, and for writing by the one that uses up the GPU's memory.
static GPU_MEMORY: RwLock<()> = RwLock::new(());

/// Makes a `#[test]` of each function for each device, which `open` gives by name or skips.
macro_rules! on_devices {
    ($open:ty; $($device:ident),+; $tests:tt) => {
        $(on_devices!(@module $open, $device, $tests);)+
    };
    (@module $open:ty, $device:ident, [$($test:ident),+ $(,)?]) => {
        mod $device {
            use super::*;
            $(#[test]
            fn $test() {
                let _shared = crate::GPU_MEMORY.read();
                if let Some(device) = <$open>::$device() {
                    ferrolve_testkit::Cases::run(|cases| super::$test(&device, cases));
                }
            })+
        }
    };
}

mod api;
mod direct;
mod general;
mod iterative;
mod kernels;
mod sparse;
mod spectral;
mod stress;
