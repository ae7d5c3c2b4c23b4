//! Runs the real executable, as a user would. `FERROLVE_BIN` names another one to test.

mod convert;
mod devices;
mod factor;
mod failures;
mod harness;
mod matrices;
mod solve;
mod sparse;
mod usage;
