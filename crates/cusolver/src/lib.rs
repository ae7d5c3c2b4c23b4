//! `libferrolve_cusolver.so`: Ferrolve behind cuSOLVER's C interface. docs/cusolver.md is its manual.
//!
//! # Safety
//! Every export trusts its pointers as far as cuSOLVER's documentation lets it. That trust is placed in `arrays`, whose
//! types are made only from an export's own arguments.
#![cfg(target_os = "linux")]

mod arrays;
mod call;
mod csr;
mod dn;
mod enums;
mod export;
mod handles;
mod real;
mod rf;
mod sp;
mod version;
