//! Our views as faer's, and faer's generics instantiated once, here.

use std::mem::MaybeUninit;
use std::ptr;

use faer::dyn_stack::{MemStack, StackReq};
use faer::{Conj, MatMut, MatRef, Par};
use ferrolve_core::{Result, Scalar, View, ViewMut, memory};

/// Defines a function over any `Scalar` whose body is compiled in this crate, once for each of the
/// four types. A plain generic function would compile faer again in every crate that calls it.
///
/// The arguments before the semicolon are views of `T`.
macro_rules! instantiated {
    ($(#[$doc:meta])* $visibility:vis fn $name:ident($($view:ident: $kind:ident),*; $($arg:ident: $type:ty),*) -> $output:ty $body:block) => {
        $(#[$doc])*
        $visibility fn $name<T: Scalar>($($view: $kind<'_, T>,)* $($arg: $type),*) -> $output {
            use ferrolve_core::{Dtype, c32, c64};
            fn body<T: Scalar + faer::traits::ComplexField>($($view: $kind<'_, T>,)* $($arg: $type),*) -> $output $body
            #[inline(never)]
            fn in_f32($($view: $kind<'_, f32>,)* $($arg: $type),*) -> $output { body($($view,)* $($arg),*) }
            #[inline(never)]
            fn in_f64($($view: $kind<'_, f64>,)* $($arg: $type),*) -> $output { body($($view,)* $($arg),*) }
            #[inline(never)]
            fn in_c32($($view: $kind<'_, c32>,)* $($arg: $type),*) -> $output { body($($view,)* $($arg),*) }
            #[inline(never)]
            fn in_c64($($view: $kind<'_, c64>,)* $($arg: $type),*) -> $output { body($($view,)* $($arg),*) }
            match T::DTYPE {
                Dtype::F32 => in_f32($($view.cast(),)* $($arg),*),
                Dtype::F64 => in_f64($($view.cast(),)* $($arg),*),
                Dtype::C32 => in_c32($($view.cast(),)* $($arg),*),
                _ => in_c64($($view.cast(),)* $($arg),*),
            }
        }
    };
}
pub(crate) use instantiated;

/// The stored entries, and whether to conjugate them.
pub fn shared<T: Scalar>(view: View<'_, T>) -> (MatRef<'_, T>, Conj) {
    let layout = view.layout();
    // SAFETY: a host view makes the same promises about the same entries.
    let matrix = unsafe {
        MatRef::from_raw_parts(view.origin(), layout.rows, layout.cols, layout.row_stride, layout.col_stride)
    };
    (matrix, if view.is_conjugated() { Conj::Yes } else { Conj::No })
}

pub fn exclusive<T: Scalar>(mut view: ViewMut<'_, T>) -> MatMut<'_, T> {
    let layout = view.layout();
    // SAFETY: an exclusive host view makes the same promises about the same entries.
    unsafe {
        MatMut::from_raw_parts_mut(
            view.origin(),
            layout.rows,
            layout.cols,
            layout.row_stride,
            layout.col_stride,
        )
    }
}

/// A column of a matrix whose columns are contiguous.
#[inline]
pub fn column<'a, T: Scalar>(a: &'a mut ViewMut<'_, T>, col: usize) -> &'a mut [T] {
    exclusive(a.reborrow())
        .col_mut(col)
        .try_as_col_major_mut()
        .expect("columns are contiguous")
        .as_slice_mut()
}

/// A view that is one contiguous column, as a slice.
pub fn whole_mut<T: Scalar>(a: ViewMut<'_, T>) -> &mut [T] {
    exclusive(a).col_mut(0).try_as_col_major_mut().expect("the column is contiguous").as_slice_mut()
}

/// The columns, so many at a time.
pub fn column_groups<T: Scalar>(mut rest: ViewMut<'_, T>, width: usize) -> Vec<ViewMut<'_, T>> {
    let mut groups = Vec::new();
    while rest.cols() > 0 {
        let width = width.min(rest.cols());
        let (group, others) = rest.split_cols(width);
        groups.push(group);
        rest = others;
    }
    groups
}

/// Runs plain loops with the widest vectors that this processor has. Only what is inlined into `work` gains.
#[inline(always)]
pub fn vectorized<R>(work: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(work)
}

/// A workspace of faer's that is as large as matrices are, and so is refused like them if it cannot fit.
pub struct Scratch(Vec<f64>);

impl Scratch {
    pub fn new(needs: StackReq) -> Result<Self> {
        let words = needs.unaligned_bytes_required().div_ceil(size_of::<f64>());
        memory::zeros(words as u128, format_args!("the workspace")).map(Self)
    }

    pub fn stack(&mut self) -> &mut MemStack {
        // SAFETY: faer writes only numbers there, and the contents are never read from here.
        MemStack::new_any(unsafe { &mut *(ptr::from_mut(&mut self.0[..]) as *mut [MaybeUninit<f64>]) })
    }
}

/// One of faer's real numbers.
pub fn widened<T: Scalar + faer::traits::ComplexField>(real: faer::traits::Real<T>) -> f64 {
    T::from_real_impl(&real).to_c64().re
}

/// All threads of the current pool, unless the job is over before they would wake.
pub fn parallelism(multiplications: usize) -> Par {
    threads_if(multiplications >= 1 << 20)
}

/// The same for a factorization, which wakes them for every panel and so needs far more work to gain:
/// Cholesky breaks even near order 1200 in f32 and 900 in f64.
pub fn factoring_parallelism<T: Scalar>(multiplications: usize) -> Par {
    let cost_in_f32 = if T::DTYPE.is_complex() { 4 } else { 1 } * if T::DTYPE.is_single() { 1 } else { 2 };
    threads_if(multiplications.saturating_mul(cost_in_f32) >= 1 << 28)
}

fn threads_if(is_large: bool) -> Par {
    if is_large && rayon::current_num_threads() > 1 { Par::rayon(0) } else { Par::Seq }
}
