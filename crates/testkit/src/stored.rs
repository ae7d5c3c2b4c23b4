//! A matrix laid out inside a larger buffer of NaNs, which shows up stray reads and stray writes.

use std::fmt::{self, Display};
use std::ops::Range;

use ferrolve_core::{Dtype, Layout, Order, Part, Scalar, View, ViewMut, c64};

use crate::wide::{self, Wide};
use crate::{Verdict, ensure, with_scalar};

/// What surrounds a matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Padding {
    /// Nothing, so that a memory checker sees any overrun.
    Tight,
    /// An odd leading dimension and an odd offset, which defeat vector loads.
    Odd,
    /// A leading dimension and an offset that allow vector loads whatever the size.
    Aligned,
}

/// How a matrix lies in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Storage(pub Order, pub Padding);

impl Storage {
    /// Column-major, with no gaps.
    pub const PLAIN: Self = Self(Order::ColumnMajor, Padding::Tight);
    /// Every kind.
    pub const ALL: [Self; 6] = [
        Self::PLAIN,
        Self(Order::RowMajor, Padding::Odd),
        Self(Order::ColumnMajor, Padding::Aligned),
        Self(Order::RowMajor, Padding::Tight),
        Self(Order::ColumnMajor, Padding::Odd),
        Self(Order::RowMajor, Padding::Aligned),
    ];

    /// Each kind in turn, for tests that cannot afford all of them in every case.
    pub fn turn(turn: usize) -> Self {
        Self::ALL[turn % Self::ALL.len()]
    }
}

impl Display for Storage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}/{:?}", self.0, self.1)
    }
}

/// One part of a matrix, in its own scalar type, with NaN everywhere else.
#[derive(Clone, PartialEq)]
pub struct Stored {
    /// The scalar type.
    pub dtype: Dtype,
    part: Part,
    order: Order,
    /// The buffer as a column-major matrix, of which ours or its transpose is the block `rows` × `cols`.
    frame: Layout,
    rows: Range<usize>,
    cols: Range<usize>,
    words: Vec<u64>,
}

impl Stored {
    /// Signalling NaNs. A quiet one would come out of `x -= y` with the same bits, and hide that write.
    fn sentinel(dtype: Dtype) -> u64 {
        if dtype.is_single() { 0x7fa0_beef_7fa0_beef } else { 0x7ff4_0000_0000_beef }
    }

    /// Lays out `part` of `a`.
    pub fn new(dtype: Dtype, a: &Wide, part: Part, Storage(order, padding): Storage) -> Self {
        let (rows, cols) = if order == Order::ColumnMajor { a.shape() } else { (a.ncols(), a.nrows()) };
        let (top, height, margin) = match padding {
            Padding::Tight => (0, rows, 0),
            Padding::Odd => (2, (rows + 3) | 1, 1),
            Padding::Aligned => (0, (rows + 1).next_multiple_of(32), 1),
        };
        let frame = Layout::contiguous(height, cols + 2 * margin, Order::ColumnMajor);
        let words = vec![Self::sentinel(dtype); (frame.rows * frame.cols * dtype.bytes()).div_ceil(8)];
        let mut stored =
            Self { dtype, part, order, frame, rows: top..top + rows, cols: margin..margin + cols, words };
        stored.write(a);
        stored
    }

    fn write(&mut self, a: &Wide) {
        let part = self.part;
        with_scalar!(self.dtype, T => {
            let mut view = self.view_mut::<T>();
            for j in 0..a.ncols() {
                part.rows_of(j, a.nrows()).for_each(|i| view[(i, j)] = T::from_c64(a[(i, j)]));
            }
        });
    }

    /// The stored part, with zeros elsewhere.
    pub fn read(&self) -> Wide {
        with_scalar!(self.dtype, T => {
            let view = self.view::<T>();
            wide::from_fn(view.rows(), view.cols(), |i, j| {
                if self.part.rows_of(j, view.rows()).contains(&i) { view.at(i, j).to_c64() } else { c64::ZERO }
            })
        })
    }

    /// The stored part, provided that everything around it still has its bits.
    pub fn checked(&self) -> Verdict<Wide> {
        let part = if self.order == Order::ColumnMajor { self.part } else { self.part.transposed() };
        let (bytes, size) = (bytemuck::cast_slice::<u64, u8>(&self.words), self.dtype.bytes());
        let sentinels = [Self::sentinel(self.dtype); 2];
        let sentinel = &bytemuck::bytes_of(&sentinels)[..size];
        for col in 0..self.frame.cols {
            let own = if self.cols.contains(&col) {
                part.rows_of(col - self.cols.start, self.rows.len())
            } else {
                0..0
            };
            for row in (0..self.rows.start + own.start).chain(self.rows.start + own.end..self.frame.rows) {
                ensure!(
                    &bytes[(col * self.frame.rows + row) * size..][..size] == sentinel,
                    "a stray write at ({row}, {col}) of the buffer, in which the matrix is {:?} x {:?}",
                    self.rows,
                    self.cols
                );
            }
        }
        Ok(self.read())
    }

    /// The whole buffer.
    pub fn frame<T: Scalar>(&self) -> View<'_, T> {
        assert_eq!(T::DTYPE, self.dtype);
        View::new(bytemuck::cast_slice(&self.words), self.frame).expect("the buffer holds its frame")
    }

    /// The whole buffer.
    pub fn frame_mut<T: Scalar>(&mut self) -> ViewMut<'_, T> {
        assert_eq!(T::DTYPE, self.dtype);
        ViewMut::new(bytemuck::cast_slice_mut(&mut self.words), self.frame)
            .expect("the buffer holds its frame")
    }

    /// The matrix inside a copy of the buffer.
    pub fn within<'a, T: Scalar, S>(&self, frame: View<'a, T, S>) -> View<'a, T, S> {
        let block = frame.block(self.rows.clone(), self.cols.clone());
        if self.order == Order::ColumnMajor { block } else { block.transposed() }
    }

    /// The matrix inside a copy of the buffer.
    pub fn within_mut<'a, T: Scalar, S>(&self, frame: ViewMut<'a, T, S>) -> ViewMut<'a, T, S> {
        let block = frame.block(self.rows.clone(), self.cols.clone());
        if self.order == Order::ColumnMajor { block } else { block.transposed() }
    }

    /// The matrix.
    pub fn view<T: Scalar>(&self) -> View<'_, T> {
        self.within(self.frame())
    }

    /// The matrix.
    pub fn view_mut<T: Scalar>(&mut self) -> ViewMut<'_, T> {
        let place = Self { rows: self.rows.clone(), cols: self.cols.clone(), words: Vec::new(), ..*self };
        place.within_mut(self.frame_mut())
    }

    /// The buffer from the matrix's first entry on, and the matrix's layout in it.
    pub fn values_mut<T: Scalar>(&mut self) -> (&mut [T], Layout) {
        let (first, layout) =
            (self.frame.offset(self.rows.start, self.cols.start), self.view::<T>().layout());
        (&mut bytemuck::cast_slice_mut(&mut self.words)[first as usize..], layout)
    }
}
