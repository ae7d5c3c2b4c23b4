//! The values of A, where a back end can read them.

use ferrolve_core::kernels::Backend;
use ferrolve_core::{Order, Part, Result, Scalar, View};

/// Two columns, so that new values take no new memory, and refused ones lose nothing.
pub struct Values<K: Backend, T: Scalar> {
    /// Those that the factors are of.
    pub current: K::Buffer<T>,
    /// Where the caller puts those that are to be factored next.
    pub incoming: K::Buffer<T>,
}

impl<K: Backend, T: Scalar> Values<K, T> {
    pub(crate) fn new(kernels: &K, values: &[T]) -> Result<Self> {
        let current = kernels.upload(View::column(values), Part::All)?;
        Ok(Self { current, incoming: kernels.allocate(values.len(), 1, Order::ColumnMajor)? })
    }

    pub(crate) fn accept(&mut self) {
        std::mem::swap(&mut self.current, &mut self.incoming);
    }
}
