//! Cholesky of small items, as many at once as a vector has lanes.
//!
//! The lower triangles are copied, column after column, into vectors that hold the same entry of several items. No lane
//! is then idle at the diagonal, and no item waits for its own roots. The copying bounds the work.

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};
use ferrolve_core::{Dtype, ItemsMut, Scalar, ViewMut};
use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use crate::bridge::instantiated;
use crate::simd::{Element, Vector, lanes};

/// The rows of a column whose sums stay in registers together.
const ROWS: usize = 8;
const MOST_LANES: usize = 16;

/// Larger triangles outgrow the nearest cache, and are faster one at a time.
pub fn suit_lanes(dtype: Dtype, n: usize) -> bool {
    n <= if dtype.is_complex() { 24 } else { 48 }
}

/// Σₖ lᵢₖ conj(lⱼₖ), for the rows i from `top` on. Rows past the last read the next column, and mean nothing.
#[inline(always)]
fn sums<T: Element, S: Simd>(
    simd: S,
    l: &[Vector<T, S>],
    n: usize,
    (top, j): (usize, usize),
) -> [Vector<T, S>; ROWS] {
    let (mut sums, mut row_zero) = ([Zeroable::zeroed(); ROWS], 0);
    for k in 0..j {
        let (factor, run) = (l[row_zero + j], &l[row_zero + top..][..ROWS]);
        for (sum, &entry) in sums.iter_mut().zip(run) {
            *sum = T::conj_mul_add(simd, factor, entry, *sum);
        }
        row_zero += n - k - 1;
    }
    sums
}

/// Replaces squares by their roots. Returns the reciprocals of those, and a bit for each lane whose square is no pivot.
#[inline(always)]
fn take_roots<T: Element, S: Simd>(pivots: &mut [T]) -> (Vector<T, S>, u32) {
    let (mut reciprocals, mut failed) = ([Zeroable::zeroed()], 0);
    for (lane, (pivot, reciprocal)) in
        pivots.iter_mut().zip(cast_slice_mut::<_, T>(&mut reciprocals)).enumerate()
    {
        let square = pivot.to_c64().re;
        failed |= u32::from(!(square > 0.0 && square < f64::INFINITY)) << lane;
        *pivot = T::from_f64(square.sqrt());
        *reciprocal = T::from_f64(pivot.to_c64().re.recip());
    }
    (reciprocals[0], failed)
}

/// Overwrites the triangles with L, and returns a bit for each lane that has met a bad pivot.
#[inline(always)]
fn factor<T: Element, S: Simd>(simd: S, l: &mut [Vector<T, S>], n: usize) -> u32 {
    let (minus_one, mut diagonal, mut failed) = (T::from_f64(-1.0).splat(simd), 0, 0);
    for j in 0..n {
        let end = diagonal + n - j;
        for top in (j..n).step_by(ROWS) {
            let sums = sums::<T, S>(simd, l, n, (top, j));
            for (entry, sum) in l[diagonal + top - j..end].iter_mut().zip(sums) {
                *entry = T::mul_add(simd, minus_one, sum, *entry);
            }
        }
        let (pivots, below) = l[diagonal..end].split_at_mut(1);
        let (reciprocals, bad) = take_roots::<T, S>(cast_slice_mut(pivots));
        for entry in below {
            *entry = T::mul_add(simd, reciprocals, *entry, Zeroable::zeroed());
        }
        (diagonal, failed) = (end, failed | bad);
    }
    failed
}

/// Some numbered items of one batch.
struct Task<'a, T>(Vec<(usize, ViewMut<'a, T>)>);

impl<T: Element> WithSimd for Task<'_, T> {
    /// The numbers of those that are left as they were.
    type Output = Vec<usize>;

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) -> Vec<usize> {
        let (layout, width, mut left) = (self.0[0].1.layout(), lanes::<T, S>(), Vec::new());
        let n = layout.rows;
        assert!(width <= MOST_LANES && layout.cols == n);
        let mut offsets = Vec::with_capacity(n * (n + 1) / 2);
        (0..n).for_each(|j| offsets.extend((j..n).map(|i| layout.offset(i, j))));
        let mut l = vec![Vector::<T, S>::zeroed(); offsets.len() + ROWS];
        for group in self.0.chunks_mut(width) {
            // Spare lanes repeat the last item.
            let last = group.len() - 1;
            let origins: [*mut T; MOST_LANES] = std::array::from_fn(|lane| group[lane.min(last)].1.origin());
            for (vector, &offset) in l.iter_mut().zip(&offsets) {
                let mut gathered = [Zeroable::zeroed()];
                for (to, origin) in cast_slice_mut::<_, T>(&mut gathered).iter_mut().zip(&origins) {
                    // SAFETY: the items of a batch share their layout, so this is an entry of one that the task holds.
                    *to = unsafe { *origin.offset(offset) };
                }
                [*vector] = gathered;
            }
            let failed = factor::<T, S>(simd, &mut l, n);
            for (lane, (&(item, _), origin)) in group.iter().zip(origins).enumerate() {
                if failed >> lane & 1 == 1 {
                    left.push(item);
                    continue;
                }
                for (vector, &offset) in cast_slice::<_, T>(&l).chunks_exact(width).zip(&offsets) {
                    // SAFETY: as above, and the task's views are exclusive.
                    unsafe { *origin.offset(offset) = vector[lane] };
                }
            }
        }
        left
    }
}

fn in_tasks<T: Element>(a: ItemsMut<'_, T>, per_task: usize) -> Vec<usize> {
    let tasks = a.each_in_parallel().enumerate().chunks(per_task.next_multiple_of(MOST_LANES));
    tasks.flat_map_iter(|items| Arch::new().dispatch(Task(items))).collect()
}

instantiated! {
    /// Overwrites each lower triangle with L. Items with a bad pivot are left as they were, and are listed in order.
    pub fn factor_in_lanes(a: ItemsMut; per_task: usize) -> Vec<usize> {
        match T::DTYPE {
            Dtype::F32 => in_tasks::<f32>(a.cast(), per_task),
            Dtype::F64 => in_tasks::<f64>(a.cast(), per_task),
            Dtype::C32 => in_tasks::<ferrolve_core::c32>(a.cast(), per_task),
            _ => in_tasks::<ferrolve_core::c64>(a.cast(), per_task),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cmp::Ordering;
    use std::ops::Range;

    use bytemuck::bytes_of;
    use ferrolve_core::{Arrangement, HostMatrix, Order, Part, c32, c64};

    use super::*;
    use crate::cholesky::factor_whole;

    /// Diagonally dominant, unless its number leaves 3 of 7. What must not be read is NaN.
    fn entry<T: Scalar>(n: usize, item: usize, (i, j): (usize, usize)) -> T {
        let faults =
            [(0.0, n - 1), (-1.0, n - 1), (f64::INFINITY, n - 1), (f64::INFINITY, 0), (f64::NAN, n / 2)];
        let (fault, col) = faults[item % faults.len()];
        T::from_c64(match i.cmp(&j) {
            _ if item % 7 == 3 && (i, j) == (n - 1, col) => fault.into(),
            Ordering::Less => c64::new(f64::NAN, f64::NAN),
            Ordering::Equal => c64::new((n + item) as f64, f64::NAN),
            Ordering::Greater => c64::cis((i * i + 3 * j + item) as f64),
        })
    }

    fn stack<T: Scalar>(n: usize, items: Range<usize>) -> HostMatrix<T> {
        HostMatrix::from_fn(n * items.len(), n, |i, j| entry(n, items.start + i / n, (i % n, j))).unwrap()
    }

    fn agrees_with_one_at_a_time<T: Scalar>(n: usize, order: Order, is_reversed: bool) {
        const COUNT: usize = 2 * MOST_LANES + 5;
        let mut room = HostMatrix::zeros(n * COUNT, n, order).unwrap();
        let mut all = if is_reversed { room.view_mut().reversed() } else { room.view_mut() };
        all.copy_from(stack::<T>(n, 0..COUNT).view(), Part::All);
        let left = factor_in_lanes(ItemsMut::new(all.reborrow(), COUNT, Arrangement::Stacked), 1);
        assert_eq!(left, Vec::from_iter((3..COUNT).step_by(7)), "{} {n}", T::DTYPE);
        for item in 0..COUNT {
            let [mut alone, mut wanted] = [(); 2].map(|()| stack::<T>(n, item..item + 1));
            factor_in_lanes(ItemsMut::new(alone.view_mut(), 1, Arrangement::Stacked), 1);
            if !left.contains(&item) {
                assert!(factor_whole(&mut wanted.view_mut()).is_none());
            }
            let allowed = 4.0 * T::DTYPE.epsilon() * ((n + item) as f64).sqrt();
            for (i, j) in (0..n * n).map(|at| (at % n, at / n)) {
                let (found, wanted) = (all[(item * n + i, j)], wanted.view().at(i, j));
                let is = |other: T| bytes_of(&found) == bytes_of(&other);
                assert!(is(wanted) || (found - wanted).magnitude() < allowed, "{} {n} {item}", T::DTYPE);
                assert!(is(alone.view().at(i, j)), "{} {n}: item {item} depends on others", T::DTYPE);
            }
        }
    }

    #[test]
    fn each_lane_is_factored_as_if_alone_or_is_left_as_it_was() {
        for n in (1..=2 * ROWS + 1).chain([24, 48]) {
            for order in [Order::ColumnMajor, Order::RowMajor] {
                for is_reversed in [false, true] {
                    agrees_with_one_at_a_time::<f32>(n, order, is_reversed);
                    agrees_with_one_at_a_time::<f64>(n, order, is_reversed);
                    agrees_with_one_at_a_time::<c32>(n, order, is_reversed);
                    agrees_with_one_at_a_time::<c64>(n, order, is_reversed);
                }
            }
        }
    }
}
