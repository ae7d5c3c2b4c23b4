//! The version that a program is told: the real library's if that is in the process, and otherwise ours.

use crate::arrays::put;
use crate::call::Fault;
use crate::export::export;
use crate::handles::tell_them;

/// The release whose interface this is: major, minor and patch.
const VERSION: [i32; 3] = [12, 0, 4];

export!("cusolverGetProperty", (kind: i32, value: *mut i32) |call| match tell_them(call)? {
    true => Ok(()),
    false => put(value, *VERSION.get(kind as usize).ok_or(Fault::Argument("kind"))?, "value"),
});
export!("cusolverGetVersion", (version: *mut i32) |call| match tell_them(call)? {
    true => Ok(()),
    false => put(version, VERSION[0] * 1000 + VERSION[1] * 100 + VERSION[2], "version"),
});
