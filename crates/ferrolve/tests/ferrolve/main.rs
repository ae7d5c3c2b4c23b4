//! The tests of dense Cholesky, from the kernels up to the public API.
//!
//! Each test body runs once for each device, in a module of that device's name: `cargo test gpu` selects
//! all that need a GPU.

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
                if let Some(device) = <$open>::$device() {
                    ferrolve_testkit::Cases::run(|cases| super::$test(&device, cases));
                }
            })+
        }
    };
}

mod kernels;
