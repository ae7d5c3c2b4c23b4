//! Ferrolve's kernel traits on CUDA. The driver and NVRTC are loaded at run time, so building needs no
//! toolkit and the same binary runs without a GPU.
//!
//! This crate is internal and changes without notice. Depend on `ferrolve`.

mod along;
mod backend;
mod batch;
mod cache;
mod catalog;
mod cholesky;
mod context;
mod cut;
mod driver;
mod eigen;
mod fronts;
mod function;
mod general;
mod graph;
mod hermitian;
mod krylov;
mod lapack;
mod launch;
mod ldl;
mod link;
mod loan;
mod lu;
mod memory;
mod nvrtc;
mod parcel;
mod pinned;
mod pool;
mod product;
mod profile;
mod qr;
mod refactor;
mod relay;
mod slab;
mod sources;
mod spmv;
mod staging;
mod streams;
mod triangular;

pub use cache::cache_folder;
pub use catalog::{Kernel, Leaf, PORTABLE_SHARED_BYTES, Target};
pub use context::{Current, Gpu, OnGpu};
pub use driver::{Properties, driver_version, gpus, has_no_gpu};
pub use krylov::pass_codelets;
pub use loan::Usage;
pub use memory::DeviceMatrix;
pub use nvrtc::{Compiled, Nvrtc};
pub use profile::Profile;
