//! From the sums of a tile to y: y = α s + β y, past the cache when y would not stay there anyway.

use pulp::Simd;

use super::buffer::LINE;
use super::hardware::cache_bytes;
use super::kernel::TILE;
use crate::simd::{Element, end_streaming, stream};

/// Variant 0 streams y when a product overflows the cache, 1 never does, and 2 always does.
pub const VARIANTS: usize = 3;

/// Whether a product that moves this many bytes should write y past the cache.
pub fn streams(variant: usize, bytes: usize) -> bool {
    match variant {
        1 => false,
        2 => true,
        _ => bytes > cache_bytes(),
    }
}

/// Room for a line of the narrowest type.
const CARRY: usize = LINE / size_of::<f32>();

/// A tile's sums, after the end of the last tile's.
#[repr(C, align(64))]
struct Sums<T>([T; CARRY + TILE]);

/// Writes a stretch of y from front to back, a tile at a time.
pub struct Output<'a, T: Element> {
    sums: Sums<T>,
    /// Results that wait for the rest of their line, since streaming part of a line is slow.
    carried: usize,
    /// What is still to be written.
    y: &'a mut [T],
    alpha: T,
    beta: T,
    streaming: bool,
}

impl<'a, T: Element> Output<'a, T> {
    #[inline(always)]
    pub fn new(alpha: T, beta: T, y: &'a mut [T], streaming: bool) -> Self {
        // A complex y may be aligned to its parts only, and then no element starts a line.
        let streaming = streaming && beta == T::default() && y.as_ptr().addr().is_multiple_of(size_of::<T>());
        Self { sums: Sums([T::default(); CARRY + TILE]), carried: 0, y, alpha, beta, streaming }
    }

    /// Where the next tile's sums go.
    #[inline(always)]
    pub fn sums(&mut self) -> &mut [T; TILE] {
        self.sums.0.last_chunk_mut().expect("there is room for a tile")
    }

    /// Takes the first `rows` sums as those of the next rows.
    #[inline(always)]
    pub fn write<S: Simd>(&mut self, simd: S, rows: usize) {
        let (alpha, beta, sums) = (self.alpha, self.beta, &mut self.sums.0[CARRY..CARRY + rows]);
        if alpha != T::from_f64(1.0) {
            sums.iter_mut().for_each(|sum| *sum = alpha * *sum);
        }
        if self.streaming {
            return self.stream(simd, rows);
        }
        let y = take(&mut self.y, rows);
        if beta == T::default() {
            y.copy_from_slice(sums);
        } else {
            y.iter_mut().zip(sums).for_each(|(y, sum)| *y = *sum + beta * *y);
        }
    }

    #[inline(always)]
    fn stream<S: Simd>(&mut self, simd: S, rows: usize) {
        let mut ready = &self.sums.0[CARRY - self.carried..CARRY + rows];
        let to_line = self.y.as_ptr().addr().wrapping_neg() % LINE / size_of::<T>();
        if to_line > 0 {
            let head;
            (head, ready) = ready.split_at(to_line.min(ready.len()));
            take(&mut self.y, head.len()).copy_from_slice(head);
        }
        self.carried = ready.len() % (LINE / size_of::<T>());
        let lines = &ready[..ready.len() - self.carried];
        if !lines.is_empty() {
            // SAFETY: these rows of y stay borrowed, and untouched, until `drop` ends the streaming.
            unsafe { stream(simd, lines, take(&mut self.y, lines.len())) };
        }
        self.sums.0.copy_within(rows..rows + CARRY, 0);
    }
}

impl<T: Element> Drop for Output<'_, T> {
    fn drop(&mut self) {
        if self.streaming {
            end_streaming();
            self.y[..self.carried].copy_from_slice(&self.sums.0[CARRY - self.carried..CARRY]);
        }
    }
}

#[inline(always)]
fn take<'a, T>(y: &mut &'a mut [T], rows: usize) -> &'a mut [T] {
    y.split_off_mut(..rows).expect("the tiles add up to y")
}
