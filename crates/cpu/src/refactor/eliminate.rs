//! Left-looking elimination on a known pattern, through one dense column.
//!
//! Most columns of a circuit have a few entries, so the time goes to loops' ends and to scattered updates. Runs of long
//! columns with the same rows are summed with vectors first, and scattered once.

use std::sync::Arc;

use ferrolve_core::kernels::Health;
use ferrolve_core::{LuColumn, LuInput, LuPattern, Scalar, View, ViewMut, Witness, cheap_size, quotient};

use crate::bridge::{column, instantiated, vectorized};

/// The columns that one pass over a run takes.
const GROUP: usize = 4;
/// The least rows below a run.
const LEAST_ROWS: usize = 8;

/// A pattern whose indices have been found to be in range.
pub struct Checked {
    pattern: Arc<LuPattern>,
    /// For each column, how many from it on have rows that nest, each with one fewer.
    runs: Vec<u8>,
}

impl Checked {
    pub fn new(pattern: Arc<LuPattern>) -> Self {
        let (LuPattern { columns, rows, inputs, row_scales, .. }, n) = (&*pattern, pattern.columns.len());
        let is_sound = |c: &LuColumn| {
            [c.start, c.upper, c.pivot].is_sorted() && c.pivot < c.end && c.end as usize <= rows.len()
        };
        assert!(columns.iter().all(is_sound) && row_scales.len() == n);
        assert!(rows.iter().chain(inputs.iter().map(|input| &input.row)).all(|&row| (row as usize) < n));
        assert!(columns.iter().all(|column| inputs.get(column.inputs()).is_some()));
        assert!(inputs.iter().all(|input| (input.source as usize) < inputs.len()));
        let mut runs = vec![1u8; n];
        for k in (1..n).rev() {
            let from_pivot = &rows[columns[k].pivot as usize..columns[k].end as usize];
            if from_pivot.len() > LEAST_ROWS && rows[columns[k - 1].of_l()] == *from_pivot {
                runs[k - 1] = runs[k].saturating_add(1);
            }
        }
        Self { pattern, runs }
    }

    pub fn get(&self) -> &LuPattern {
        &self.pattern
    }

    /// x[row] −= factor · entry, over some entries.
    ///
    /// # Safety
    /// The range must be a column's own, `entries` as long as the pattern's rows, and x as long as its columns.
    #[inline(always)]
    pub unsafe fn subtract<T: Scalar>(
        &self,
        x: &mut [T],
        entries: &[T],
        range: std::ops::Range<usize>,
        factor: T,
    ) {
        for entry in range {
            // SAFETY: `new` has checked the ranges and the rows.
            unsafe {
                let row = *self.pattern.rows.get_unchecked(entry) as usize;
                *x.get_unchecked_mut(row) -= *entries.get_unchecked(entry) * factor;
            }
        }
    }
}

#[inline(always)]
pub fn scaled<T: Scalar>(value: T, scale: f64) -> T {
    T::from_c64(value.to_c64() * scale)
}

/// Subtracts the run of columns from `first` on, whose own rows are the next of x, and leaves their multipliers there.
#[inline(never)]
fn subtract_run<T: Scalar>(
    pattern: &LuPattern,
    entries: &[T],
    first: usize,
    len: usize,
    x: &mut [T],
    sums: &mut [T],
) {
    vectorized(
        #[inline(always)]
        || {
            let run = &pattern.columns[first..first + len];
            let (rows, own) = (&pattern.rows[run[len - 1].of_l()], &mut x[first..first + len]);
            for (k, column) in run.iter().enumerate() {
                let factor = own[k];
                own[k + 1..].iter_mut().zip(&entries[column.of_l()]).for_each(|(x, &l)| *x -= l * factor);
            }
            let (sums, below) = (&mut sums[..rows.len()], |c: &LuColumn| {
                &entries[..c.end as usize][c.end as usize - rows.len()..]
            });
            let ((groups, rest), (factors, last_factors)) =
                (run.as_chunks::<GROUP>(), own.as_chunks::<GROUP>());
            sums.fill(T::default());
            for ([a, b, c, d], u) in groups.iter().zip(factors) {
                let terms = below(a).iter().zip(below(b)).zip(below(c).iter().zip(below(d)));
                for (sum, ((&a, &b), (&c, &d))) in sums.iter_mut().zip(terms) {
                    *sum += (a * u[0] + b * u[1]) + (c * u[2] + d * u[3]);
                }
            }
            for (column, &factor) in rest.iter().zip(last_factors) {
                sums.iter_mut().zip(below(column)).for_each(|(sum, &l)| *sum += l * factor);
            }
            rows.iter().zip(&*sums).for_each(|(&row, &sum)| x[row as usize] -= sum);
        },
    );
}

/// The larger, with no care for NaN.
#[inline(always)]
fn larger(most: f64, size: f64) -> f64 {
    if size > most { size } else { most }
}

/// One item. The first half of `scratch` is zero before and after.
fn refactor_item<T: Scalar>(
    checked: &Checked,
    a: &[T],
    entries: &mut [T],
    scratch: &mut [T],
    boost: f64,
) -> Health {
    let pattern = checked.get();
    let LuPattern { columns, rows, inputs, row_scales, col_scales, .. } = pattern;
    let ((x, sums), mut health, mut growth) = (scratch.split_at_mut(columns.len()), Health::default(), 0.0);
    assert!(entries.len() == rows.len() && a.len() == inputs.len());
    for (j, (column, &col_scale)) in columns.iter().zip(col_scales).enumerate() {
        let (mut of_a, mut of_u, mut of_l) = (0.0, 0.0, 0.0);
        // SAFETY: `Checked` has found every range, row and source to be within the lengths that are asserted above.
        unsafe {
            let take = |x: &mut [T], entry: usize| {
                std::mem::take(x.get_unchecked_mut(*rows.get_unchecked(entry) as usize))
            };
            for &LuInput { source, row } in inputs.get_unchecked(column.inputs()) {
                let value = scaled(
                    scaled(*a.get_unchecked(source as usize), *row_scales.get_unchecked(row as usize)),
                    col_scale,
                );
                (*x.get_unchecked_mut(row as usize), of_a) = (value, larger(of_a, cheap_size(value)));
            }
            for entry in column.start as usize..column.upper as usize {
                *entries.get_unchecked_mut(entry) = take(x, entry);
            }
            let mut entry = column.upper as usize;
            while entry < column.pivot as usize {
                let k = *rows.get_unchecked(entry) as usize;
                let len = usize::from(*checked.runs.get_unchecked(k)).min(j - k);
                if len < GROUP {
                    let u = take(x, entry);
                    (*entries.get_unchecked_mut(entry), of_u) = (u, larger(of_u, cheap_size(u)));
                    checked.subtract(x, entries, columns.get_unchecked(k).of_l(), u);
                    entry += 1;
                    continue;
                }
                subtract_run(pattern, entries, k, len, x, sums);
                for (to, u) in
                    entries[entry..entry + len].iter_mut().zip(x[k..].iter_mut().map(std::mem::take))
                {
                    (*to, of_u) = (u, larger(of_u, cheap_size(u)));
                }
                entry += len;
            }

            let (mut pivot, least) = (take(x, column.pivot as usize), boost * of_a);
            if cheap_size(pivot) <= least {
                pivot = raised(pivot, least, columns.len() - j, &mut health);
            }
            *entries.get_unchecked_mut(column.pivot as usize) = pivot;
            for entry in column.of_l() {
                let l = quotient(take(x, entry), pivot);
                (*entries.get_unchecked_mut(entry), of_l) = (l, larger(of_l, cheap_size(l)));
            }
            (growth, of_u) = (larger(growth, of_l), larger(of_u, cheap_size(pivot)));
        }
        health.largest = larger(health.largest, of_a);
        if of_u > growth * of_a {
            growth = of_u / of_a;
        }
    }
    let size = |(&Witness { source, col }, scale): (&Witness, &f64)| {
        a.get(source as usize).map_or(0.0, |&value| cheap_size(value) * scale * col_scales[col as usize])
    };
    let smallest = pattern
        .witnesses
        .iter()
        .zip(row_scales)
        .map(size)
        .fold(f64::INFINITY, |least, size| if size < least { size } else { least });
    // Whatever is not finite in A stays so in the factors.
    let is_finite = vectorized(
        #[inline(always)]
        || entries.iter().fold(true, |all, &entry| all & (cheap_size(entry) <= f64::MAX)),
    );
    Health { growth: if is_finite { growth } else { f64::NAN }, shrinkage: smallest.recip(), ..health }
}

/// A pivot of at most `least`, raised to that. This, or a zero with `rest` columns from it on, is recorded.
#[cold]
fn raised<T: Scalar>(pivot: T, least: f64, rest: usize, health: &mut Health) -> T {
    let size = cheap_size(pivot);
    if size < least {
        health.boosted += 1;
        return if size == 0.0 {
            T::from_f64(least)
        } else {
            scaled(quotient(pivot, T::from_f64(size)), least)
        };
    }
    if size == 0.0 {
        health.from_zero = health.from_zero.max(rest as u32);
    }
    pivot
}

instantiated! {
    /// Each column of `values` into that of `factors`, on as many threads as `scratch` has columns.
    pub fn refactor(values: View, factors: ViewMut, scratch: ViewMut; pattern: &Checked, boost: f64, health: &mut [Health]) -> () {
        let (mut factors, mut scratch, all) = (factors, scratch, 0..values.rows());
        if scratch.cols() > 1 {
            let half = scratch.cols() / 2;
            let items = health.len() * half / scratch.cols();
            let (factors, scratch, health) = (factors.split_cols(items), scratch.split_cols(half), health.split_at_mut(items));
            rayon::join(
                || refactor(values.block(all.clone(), 0..items), factors.0, scratch.0, pattern, boost, health.0),
                || refactor(values.block(all.clone(), items..values.cols()), factors.1, scratch.1, pattern, boost, health.1),
            );
        } else if scratch.rows() > 0 {
            for (item, health) in health.iter_mut().enumerate() {
                let (x, room) = column(&mut scratch, 0).split_at_mut(2 * pattern.get().columns.len());
                let a = values.column_slice(all.clone(), item).unwrap_or_else(|| {
                    room.iter_mut().enumerate().for_each(|(entry, to)| *to = values.at(entry, item));
                    room
                });
                *health = refactor_item(pattern, a, column(&mut factors, item), x, boost);
            }
        }
    }
}
