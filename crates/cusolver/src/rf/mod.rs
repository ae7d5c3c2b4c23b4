//! cusolverRf's exports. It has no stream, and works on the default one.

mod arrays;
mod extract;
mod settings;
mod state;
mod system;

use std::ptr;

use ferrolve::compat::Queue;

use self::settings::Settings;
use self::state::{RF, with_system};
use self::system::System;
use crate::arrays::{Dense, count, put};
use crate::call::{Call, Outcome, require};
use crate::csr::Csr;
use crate::export::export;
use crate::handles::{Handle, has_a_device, queue_on};

fn queue() -> Outcome<Queue> {
    queue_on(ptr::null_mut())
}

fn set(call: &Call<'_>, handle: Handle, is_valid: bool, change: impl FnOnce(&mut Settings)) -> Outcome {
    RF.set(call, handle, |rf| require(is_valid, "setting").map(|()| change(&mut rf.settings)))
}

fn settings(handle: Handle) -> Outcome<Settings> {
    RF.with(handle, |rf| Ok(rf.settings))
}

export!("cusolverRfCreate", (handle: *mut Handle) |call| RF.create(call, handle, has_a_device));
export!("cusolverRfDestroy", (handle: Handle) |call| RF.destroy(call, handle));

export!("cusolverRfSetMatrixFormat", (handle: Handle, format: i32, diagonal: i32)
    |call| set(call, handle, matches!((format, diagonal), (0..=1, 0..=3)), |to| (to.format, to.diagonal) = (format, diagonal)));
export!("cusolverRfGetMatrixFormat", (handle: Handle, format: *mut i32, diagonal: *mut i32)
    |_call| settings(handle).and_then(|now| put(format, now.format, "format").and(put(diagonal, now.diagonal, "diagonal"))));
export!("cusolverRfSetNumericProperties", (handle: Handle, zero: f64, boost: f64)
    |call| set(call, handle, zero >= 0.0 && boost >= 0.0, |to| (to.zero, to.boost) = (zero, boost)));
export!("cusolverRfGetNumericProperties", (handle: Handle, zero: *mut f64, boost: *mut f64)
    |_call| settings(handle).and_then(|now| put(zero, now.zero, "zero").and(put(boost, now.boost, "boost"))));
export!("cusolverRfSetAlgs", (handle: Handle, factoring: i32, solving: i32)
    |call| set(call, handle, matches!((factoring, solving), (0..=2, 1..=3)), |to| to.algorithms = [factoring, solving]));
export!("cusolverRfGetAlgs", (handle: Handle, factoring: *mut i32, solving: *mut i32)
    |_call| settings(handle).and_then(|now| put(factoring, now.algorithms[0], "factoring").and(put(solving, now.algorithms[1], "solving"))));
export!("cusolverRfSetResetValuesFastMode", (handle: Handle, mode: i32)
    |call| set(call, handle, matches!(mode, 0..=1), |to| to.fast_mode = mode));
export!("cusolverRfGetResetValuesFastMode", (handle: Handle, mode: *mut i32) |_call| put(mode, settings(handle)?.fast_mode, "mode"));
export!("cusolverRfGetNumericBoostReport", (handle: Handle, report: *mut i32)
    |_call| with_system(handle, |system, _| put(report, system.is_boosted.into(), "report")));

macro_rules! export_setup {
    ($symbol:literal, $memory:expr) => {
        export!($symbol, (n: i32, nnz: i32, offsets: *const i32, columns: *const i32, values: *const f64,
                nnz_l: i32, offsets_l: *const i32, columns_l: *const i32, values_l: *const f64,
                nnz_u: i32, offsets_u: *const i32, columns_u: *const i32, values_u: *const f64,
                p: *const i32, q: *const i32, handle: Handle)
            |_call| RF.with(handle, |rf| {
                let a = Csr { shape: [n, n], nnz, offsets, columns, values };
                let l = Csr { nnz: nnz_l, offsets: offsets_l, columns: columns_l, values: values_l, ..a };
                let u = Csr { nnz: nnz_u, offsets: offsets_u, columns: columns_u, values: values_u, ..a };
                rf.system = None;
                rf.system = Some(System::new([queue()?, $memory], [a, l, u], [p, q], rf.settings)?);
                Ok(())
            }));
    };
}

export_setup!("cusolverRfSetupHost", Queue::HOST);
export_setup!("cusolverRfSetupDevice", queue()?);

export!("cusolverRfAnalyze", (handle: Handle) |_call| with_system(handle, |_, _| Ok(())));
export!("cusolverRfResetValues", (n: i32, nnz: i32, offsets: *const i32, columns: *const i32, values: *const f64, p: *const i32,
        q: *const i32, handle: Handle)
    |_call| with_system(handle, |system, _| system.reset(Csr { shape: [n, n], nnz, offsets, columns, values })));
export!("cusolverRfRefactor", (handle: Handle) |_call| with_system(handle, |system, settings| {
    system.refactor(settings).and_then(|()| extract::refresh(system))
}));
export!("cusolverRfSolve", (handle: Handle, p: *const i32, q: *const i32, nrhs: i32, temp: *mut f64, ldt: i32, x: *mut f64, ldx: i32)
|_call| with_system(handle, |system, _| {
    system.solve(Dense::new(x, [0, 0, ldx.into()], ["x", "n", "nrhs", "ldx"]), count(nrhs, "nrhs")?)
}));
