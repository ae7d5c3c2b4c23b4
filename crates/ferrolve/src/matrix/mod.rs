//! Dense matrices, owned and borrowed, on the host or on a GPU.

mod borrowed;
mod convert;
mod owned;

pub(crate) use borrowed::{Exclusive, Shared, layout, on_host, with_view};
pub use borrowed::{MatrixMut, MatrixRef};
pub use owned::Matrix;
pub(crate) use owned::Storage;
