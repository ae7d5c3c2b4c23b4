//! A batch: one view, cut into equal matrices.

use std::ops::Range;

use rayon::prelude::*;

use crate::{Host, Scalar, View, ViewMut};

/// How the items of a batch lie in the matrix that holds them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arrangement {
    /// One below another.
    Stacked,
    /// One to the right of another.
    SideBySide,
}

/// Shared views of `count` matrices, each `step` elements after the one before.
#[derive(Debug)]
pub struct Items<'a, T, S = Host> {
    first: View<'a, T, S>,
    count: usize,
    step: isize,
}

/// The same, exclusive.
#[derive(Debug)]
pub struct ItemsMut<'a, T, S = Host>(Items<'a, T, S>, std::marker::PhantomData<&'a mut T>);

impl<T, S> Clone for Items<'_, T, S> {
    fn clone(&self) -> Self {
        *self
    }
}
impl<T, S> Copy for Items<'_, T, S> {}

impl<'a, T: Scalar, S> Items<'a, T, S> {
    /// Cuts `whole` into `count` parts. Panics unless that leaves nothing over.
    pub fn new(whole: View<'a, T, S>, count: usize, arrangement: Arrangement) -> Self {
        if arrangement == Arrangement::SideBySide {
            return Self::new(whole.transposed(), count, Arrangement::Stacked).map(View::transposed);
        }
        let rows = whole.rows().checked_div(count).unwrap_or(0);
        assert_eq!(rows * count, whole.rows());
        Self { first: whole.block(0..rows, 0..whole.cols()), count, step: whole.layout().offset(rows, 0) }
    }

    /// Private, because `relabel` has to stay within the item.
    fn map(self, relabel: impl FnOnce(View<'a, T, S>) -> View<'a, T, S>) -> Self {
        Self { first: relabel(self.first), ..self }
    }

    /// The number of items.
    pub fn count(self) -> usize {
        self.count
    }

    /// Elements from one item to the next.
    pub fn step(self) -> isize {
        self.step
    }

    /// The first item, whose layout all share.
    pub fn first(self) -> View<'a, T, S> {
        self.first
    }

    /// One item. Panics beyond the last.
    pub fn item(self, index: usize) -> View<'a, T, S> {
        assert!(index < self.count);
        let origin = self.first.origin().wrapping_offset((index as isize).wrapping_mul(self.step));
        // SAFETY: every item is a block of the view that was cut up.
        let item = unsafe { View::from_raw(origin, self.first.layout()) };
        if self.first.is_conjugated() { item.conjugated() } else { item }
    }

    /// Some of the items, of which there must be one.
    pub fn range(self, some: Range<usize>) -> Self {
        assert!(!some.is_empty() && some.end <= self.count);
        Self { first: self.item(some.start), count: some.len(), ..self }
    }

    /// Each item's complex conjugate.
    pub fn conjugated(self) -> Self {
        self.map(View::conjugated)
    }

    /// Each item's transpose.
    pub fn transposed(self) -> Self {
        self.map(View::transposed)
    }

    /// Each item with its rows and columns last first.
    pub fn reversed(self) -> Self {
        self.map(View::reversed)
    }
}

impl<'a, T: Scalar, S> ItemsMut<'a, T, S> {
    /// Cuts `whole` into `count` parts. Panics unless that leaves nothing over.
    pub fn new(whole: ViewMut<'a, T, S>, count: usize, arrangement: Arrangement) -> Self {
        Self::over(Items::new(whole.into_view(), count, arrangement))
    }

    fn over(items: Items<'a, T, S>) -> Self {
        Self(items, std::marker::PhantomData)
    }

    /// Shared views, for as long as this is borrowed.
    pub fn view(&self) -> Items<'_, T, S> {
        self.0
    }

    /// The same, for a shorter time.
    pub fn reborrow(&mut self) -> ItemsMut<'_, T, S> {
        ItemsMut::over(self.0)
    }

    /// Each item's transpose.
    pub fn transposed(self) -> Self {
        Self::over(self.0.transposed())
    }

    /// Each item with its rows last first.
    pub fn rows_reversed(self) -> Self {
        Self::over(self.0.map(View::rows_reversed))
    }

    /// The same items, under another name for their type. Panics if it is another type.
    pub fn cast<U: Scalar>(self) -> ItemsMut<'a, U, S> {
        let Items { first, count, step } = self.0;
        ItemsMut::over(Items { first: first.cast(), count, step })
    }

    /// # Safety
    /// No item may be taken twice.
    unsafe fn take(&self, index: usize) -> ViewMut<'a, T, S> {
        let item = self.0.item(index);
        // SAFETY: the items are disjoint blocks of an exclusive view.
        unsafe { ViewMut::from_raw(item.origin().cast_mut(), item.layout()) }
    }

    /// The items, in order.
    pub fn each(self) -> impl Iterator<Item = ViewMut<'a, T, S>> {
        // SAFETY: each index comes once.
        (0..self.0.count).map(move |index| unsafe { self.take(index) })
    }

    /// The items, for all threads.
    pub fn each_in_parallel(self) -> impl IndexedParallelIterator<Item = ViewMut<'a, T, S>> {
        // SAFETY: each index comes once.
        (0..self.0.count).into_par_iter().map(move |index| unsafe { self.take(index) })
    }
}
