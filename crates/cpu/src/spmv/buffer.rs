//! The large arrays of a product, aligned to cache lines.

use std::ops::{Deref, DerefMut};

use bytemuck::{Pod, Zeroable};
use ferrolve_core::{Result, memory};
use rayon::prelude::*;

/// The bytes in a cache line.
pub const LINE: usize = 64;

/// What an allocation that is too large is called.
pub const WHAT: &str = "a sparse matrix prepared for products";

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Word(u64);

/// An array that starts on a cache line.
pub struct Buffer<T> {
    // Asking the allocator for the alignment would make it write the zeros, on one thread.
    words: Vec<Word>,
    skipped: usize,
    len: usize,
    element: std::marker::PhantomData<T>,
}

impl<T: Pod + Send + Sync> Buffer<T> {
    /// Zeros, whose pages are mapped by whichever thread first writes them.
    pub fn zeros(len: usize) -> Result<Self> {
        let bytes = len as u128 * size_of::<T>() as u128 + LINE as u128;
        let words: Vec<Word> = memory::zeros(bytes.div_ceil(size_of::<Word>() as u128), WHAT)?;
        let skipped = words.as_ptr().addr().wrapping_neg() % LINE;
        Ok(Self { words, skipped, len, element: std::marker::PhantomData })
    }

    /// A copy, made on all threads.
    pub fn copy_of(from: &[T]) -> Result<Self> {
        const TASK_BYTES: usize = 2 << 20;
        let (mut copy, task) = (Self::zeros(from.len())?, TASK_BYTES / size_of::<T>());
        copy.par_chunks_mut(task).zip(from.par_chunks(task)).for_each(|(to, from)| to.copy_from_slice(from));
        Ok(copy)
    }
}

impl<T: Pod> Deref for Buffer<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: `zeros` left room for `len` elements after the line boundary, and any bits are a `T`.
        unsafe { std::slice::from_raw_parts(self.words.as_ptr().byte_add(self.skipped).cast(), self.len) }
    }
}

impl<T: Pod> DerefMut for Buffer<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut self.words);
        bytemuck::cast_slice_mut(&mut bytes[self.skipped..][..self.len * size_of::<T>()])
    }
}

/// Cuts `whole` into consecutive parts of the given lengths, for threads to fill.
pub fn parts<T>(mut whole: &mut [T], lengths: impl Iterator<Item = usize>) -> Vec<&mut [T]> {
    lengths.map(|len| whole.split_off_mut(..len).expect("the parts fit in the whole")).collect()
}
