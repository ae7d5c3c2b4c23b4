//! The four scalar types in vectors, and the hints to the cache that pulp lacks.

use bytemuck::Pod;
use ferrolve_core::{Scalar, c32, c64};
use pulp::Simd;

/// A scalar that kernels compute with, a vector at a time.
pub trait Element: Scalar {
    /// As many as fill a register.
    type Vector<S: Simd>: Pod;

    /// The same value in every lane.
    fn splat<S: Simd>(self, simd: S) -> Self::Vector<S>;

    /// a x + sum.
    fn mul_add<S: Simd>(
        simd: S,
        a: Vector<Self, S>,
        x: Vector<Self, S>,
        sum: Vector<Self, S>,
    ) -> Vector<Self, S>;

    /// ā x + sum.
    fn conj_mul_add<S: Simd>(
        simd: S,
        a: Vector<Self, S>,
        x: Vector<Self, S>,
        sum: Vector<Self, S>,
    ) -> Vector<Self, S>;
}

pub type Vector<T, S> = <T as Element>::Vector<S>;

macro_rules! element {
    ($scalar:ty, $vector:ident, $splat:ident, $mul_add:ident, $conj_mul_add:ident) => {
        impl Element for $scalar {
            type Vector<S: Simd> = S::$vector;

            #[inline(always)]
            fn splat<S: Simd>(self, simd: S) -> S::$vector {
                simd.$splat(self)
            }

            #[inline(always)]
            fn mul_add<S: Simd>(simd: S, a: S::$vector, x: S::$vector, sum: S::$vector) -> S::$vector {
                simd.$mul_add(a, x, sum)
            }

            #[inline(always)]
            fn conj_mul_add<S: Simd>(simd: S, a: S::$vector, x: S::$vector, sum: S::$vector) -> S::$vector {
                simd.$conj_mul_add(a, x, sum)
            }
        }
    };
}

element!(f32, f32s, splat_f32s, mul_add_e_f32s, mul_add_e_f32s);
element!(f64, f64s, splat_f64s, mul_add_e_f64s, mul_add_e_f64s);
element!(c32, c32s, splat_c32s, mul_add_e_c32s, conj_mul_add_e_c32s);
element!(c64, c64s, splat_c64s, mul_add_e_c64s, conj_mul_add_e_c64s);

/// The elements in a vector.
pub const fn lanes<T: Element, S: Simd>() -> usize {
    size_of::<Vector<T, S>>() / size_of::<T>()
}

/// Reads a vector, at any alignment.
///
/// # Safety
/// A vector's worth of elements must be valid to read at `from`.
#[inline(always)]
pub unsafe fn load<T: Element, S: Simd>(from: *const T) -> Vector<T, S> {
    // SAFETY: the caller's promise.
    unsafe { from.cast::<Vector<T, S>>().read_unaligned() }
}

/// Writes a vector to the start of `to`.
#[inline(always)]
pub fn store<T: Element, S: Simd>(to: &mut [T], vector: Vector<T, S>) {
    to[..lanes::<T, S>()].copy_from_slice(bytemuck::cast_slice(&[vector]));
}

/// Copies whole, aligned cache lines to memory, without first reading them into the cache.
///
/// # Safety
/// The thread must call [`end_streaming`] before `to` is used again.
#[inline(always)]
pub unsafe fn stream<T: Element, S: Simd>(_: S, from: &[T], to: &mut [T]) {
    #[cfg(target_arch = "x86_64")]
    if size_of::<S::f64s>() >= size_of::<std::arch::x86_64::__m256>() {
        use std::arch::x86_64::{__m256, _mm256_loadu_ps, _mm256_stream_ps};
        let lanes = size_of::<__m256>() / size_of::<T>();
        assert!(to.as_ptr().cast::<__m256>().is_aligned() && to.len().is_multiple_of(lanes));
        for (to, from) in to.chunks_exact_mut(lanes).zip(from.chunks_exact(lanes)) {
            // SAFETY: vectors this wide prove AVX, each chunk is one vector, and `to` is aligned.
            unsafe { _mm256_stream_ps(to.as_mut_ptr().cast(), _mm256_loadu_ps(from.as_ptr().cast())) };
        }
        return;
    }
    to.copy_from_slice(from);
}

/// Orders this thread's streamed stores before all that it does next.
#[inline(always)]
pub fn end_streaming() {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has SSE.
    unsafe {
        std::arch::x86_64::_mm_sfence();
    }
}
