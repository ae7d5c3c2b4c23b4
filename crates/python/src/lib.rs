//! `ferrolve._native`, the private half of the Python package.
//!
//! It sees only matrices that came by DLPack, each with the stream that its owner works on. Kinds of array, batch
//! dimensions and everything that users name are in `python/ferrolve`, and `_native.pyi` there types this module.

mod array;
mod dense;
mod dense_factors;
mod dlpack;
mod exception;
mod fork;
mod handle;
mod iterative;
mod operator;
mod options;
mod place;
mod reports;
mod sparse;
mod sparse_factors;
mod spectral;
mod streams;
mod system;
mod table;
mod value;
mod watch;

/// Evaluates the body with `$T` standing for the scalar type of a `Dtype`. It returns an error for any other.
macro_rules! with_scalar {
    ($dtype:expr, $T:ident => $body:expr) => {
        $crate::with_scalar!(@each $dtype, $T, $body, F32 f32, F64 f64, C32 ferrolve::c32, C64 ferrolve::c64)
    };
    (@each $dtype:expr, $T:ident, $body:expr, $($name:ident $type:ty),+) => {
        match $dtype {
            $(ferrolve::Dtype::$name => {
                type $T = $type;
                $body
            })+
            other => return Err($crate::exception::invalid(format!("{other} is not supported")).into()),
        }
    };
}
pub(crate) use with_scalar;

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
        sparse::{Sparse, eigenpair_near, sparse_least_squares, sparse_solve},
        sparse_factors::{analyze, factor_analyzed, refactor_batch, sparse_cholesky, sparse_lu, sparse_qr},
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
