//! What stands behind each cusolverRf handle.

use super::settings::Settings;
use super::system::System;
use crate::call::{Fault, Outcome, Status};
use crate::handles::{Handle, Table};

#[derive(Default)]
pub(super) struct Rf {
    pub settings: Settings,
    pub system: Option<System>,
}

pub(super) static RF: Table<Rf> = Table::new();

/// Works on the system that we have set up. Any other is the real library's.
pub(super) fn with_system<R>(
    handle: Handle,
    work: impl FnOnce(&mut System, Settings) -> Outcome<R>,
) -> Outcome<R> {
    const NONE: Fault = Fault::Declined(Status::NOT_INITIALIZED, "we have set up no system on this handle");
    RF.with(handle, |rf| work(rf.system.as_mut().ok_or(NONE)?, rf.settings))
}
