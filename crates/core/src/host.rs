//! A dense matrix that owns its host memory.

use crate::{Error, Layout, Order, Part, Result, Scalar, View, ViewMut, memory};

/// A contiguous matrix in host memory.
#[derive(Clone, Debug)]
pub struct HostMatrix<T> {
    data: Vec<T>,
    layout: Layout,
}

impl<T: Scalar> HostMatrix<T> {
    /// A matrix of zeros. A size that cannot fit is refused before allocating.
    pub fn zeros(rows: usize, cols: usize, order: Order) -> Result<Self> {
        let what = format_args!("a dense {rows} x {cols} {} matrix", T::DTYPE);
        Self::from_vec(memory::zeros(rows as u128 * cols as u128, what)?, rows, cols, order)
    }

    /// Takes over `rows * cols` values.
    pub fn from_vec(data: Vec<T>, rows: usize, cols: usize, order: Order) -> Result<Self> {
        if rows.checked_mul(cols) != Some(data.len()) {
            return Err(Error::invalid(format!(
                "{} values do not make a {rows} x {cols} matrix",
                data.len()
            )));
        }
        Ok(Self { data, layout: Layout::contiguous(rows, cols, order) })
    }

    /// A column-major matrix whose entry (i, j) is `entry(i, j)`.
    pub fn from_fn(rows: usize, cols: usize, mut entry: impl FnMut(usize, usize) -> T) -> Result<Self> {
        let mut matrix = Self::zeros(rows, cols, Order::ColumnMajor)?;
        for (col, values) in matrix.data.chunks_mut(rows.max(1)).enumerate() {
            values.iter_mut().enumerate().for_each(|(row, value)| *value = entry(row, col));
        }
        Ok(matrix)
    }

    /// A copy of `view`, stored in the given order.
    pub fn copy_of(view: View<'_, T>, order: Order) -> Result<Self> {
        let mut matrix = Self::zeros(view.rows(), view.cols(), order)?;
        matrix.view_mut().copy_from(view, Part::All);
        Ok(matrix)
    }

    /// The shape and strides.
    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// A shared view.
    pub fn view(&self) -> View<'_, T> {
        // SAFETY: the layout is contiguous over exactly `data`.
        unsafe { View::from_raw(self.data.as_ptr(), self.layout) }
    }

    /// An exclusive view.
    pub fn view_mut(&mut self) -> ViewMut<'_, T> {
        // SAFETY: the layout is contiguous over exactly `data`.
        unsafe { ViewMut::from_raw(self.data.as_mut_ptr(), self.layout) }
    }

    /// The values, in storage order.
    pub fn as_slice(&self) -> &[T] {
        &self.data
    }

    /// The values, in storage order.
    pub fn as_mut_slice(&mut self) -> &mut [T] {
        &mut self.data
    }

    /// The values, in storage order.
    pub fn into_vec(self) -> Vec<T> {
        self.data
    }
}
