//! `ferrolve._native`, the private half of the Python package.
//!
//! It sees only matrices that came by DLPack, each with the stream that its owner works on. Kinds of array, batch
//! dimensions and everything that users name are in `python/ferrolve`, and `_native.pyi` there types this module.

mod array;
mod array_methods;
mod dense;
mod dense_factors;
mod dlpack;
mod exception;
mod fork;
mod handle;
mod handle_methods;
mod iterative;
mod join;
mod operand;
mod operator;
mod options;
mod place;
mod reports;
mod run;
mod scalar;
mod sparse;
mod sparse_factors;
mod sparse_matrix;
mod spectral;
mod streams;
mod system;
mod table;
mod value;
mod watch;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        array::Array,
        dense::{fit, least_squares, qr_triangle, solve, solve_batch},
        dense_factors::{cholesky, cholesky_batch, ldl, lu, qr},
        fork::after_fork,
        handle::Handle,
        iterative::{iterate, preconditioner},
        operator::{inspect, operator},
        place::Place,
        sparse::{eigenpair_near, sparse_least_squares, sparse_solve},
        sparse_factors::{analyze, factor_analyzed, refactor_batch, sparse_cholesky, sparse_lu, sparse_qr},
        sparse_matrix::Sparse,
        spectral::{eigh, eigh_batch, svd},
        system::{
            environment, profile_status, read, release_memory, run_command, tune, write, write_factors,
            write_sparse,
        },
        table::Table,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
