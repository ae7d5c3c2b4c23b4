//! Permutations, scalings and reductions, on rayon.

use ferrolve_core::kernels::{GeneralKernels, Norm};
use ferrolve_core::{HostMatrix, Order, Result, Scalar, View, ViewMut};
use rayon::prelude::*;

use crate::Cpu;
use crate::bridge::{instantiated, shared, vectorized, widened};

/// Fewer entries than this are not worth a thread.
const TASK_ENTRIES: usize = 1 << 15;
/// The columns of a row-major matrix that one task reduces.
const STRIP: usize = 256;
/// Sums that are kept apart, so that they fill a vector register.
const LANES: usize = 8;

instantiated! {
    /// The 2-norm. faer keeps it from overflowing only if its entries are several, and contiguous.
    pub fn length(column: View;) -> f64 {
        match (column.rows(), column.layout().row_stride) {
            (1, _) => column.at(0, 0).magnitude(),
            (0, _) | (_, 1) => widened::<T>(shared(column).0.norm_l2()),
            (rows, _) => length(View::column(&(0..rows).map(|row| column.at(row, 0)).collect::<Vec<_>>())),
        }
    }
}

instantiated! {
    /// Whether the rows or the columns are contiguous, and every entry is finite. This is far quicker than a norm.
    pub fn is_surely_finite(a: View;) -> bool {
        /// Another thread would take a matrix up to this size out of this one's cache.
        const CACHED_ENTRIES: usize = 1 << 21;
        let a = if a.layout().order() == Order::RowMajor { a.transposed() } else { a };
        let is_finite = |column: &[T]| {
            let zero = T::default();
            pulp::Arch::new().dispatch(#[inline(always)] || column.iter().fold(true, |all, &x| all & (x * zero == zero)))
        };
        let columns = (0..a.cols()).into_par_iter().with_min_len(CACHED_ENTRIES.div_ceil(a.rows().max(1)));
        columns.all(|col| a.column_slice(0..a.rows(), col).is_some_and(is_finite))
    }
}

/// The columns of a task.
fn columns_per_task(rows: usize) -> usize {
    TASK_ENTRIES.div_ceil(rows.max(1))
}

/// Calls `work` with each column and its number, on all threads if there are many entries.
pub fn each_column<T: Scalar>(a: ViewMut<'_, T>, work: impl Fn(usize, ViewMut<'_, T>) + Sync) {
    fn halves<T: Scalar>(
        mut a: ViewMut<'_, T>,
        first: usize,
        work: &(impl Fn(usize, ViewMut<'_, T>) + Sync),
    ) {
        let (rows, cols) = (a.rows(), a.cols());
        if cols <= columns_per_task(rows) {
            return (0..cols).for_each(|col| work(first + col, a.reborrow().block(0..rows, col..col + 1)));
        }
        let (left, right) = a.split_cols(cols / 2);
        rayon::join(|| halves(left, first, work), || halves(right, first + cols / 2, work));
    }
    halves(a, 0, &work);
}

/// |x|, by way of `hypot` only where the square is out of range.
#[inline]
fn magnitude<T: Scalar>(x: T) -> f64 {
    let square = x.to_c64().norm_sqr();
    if T::DTYPE.is_complex() && square.is_normal() { square.sqrt() } else { x.magnitude() }
}

#[inline(always)]
fn at(scales: Option<&[f64]>, i: usize) -> f64 {
    scales.map_or(1.0, |scales| scales[i])
}

/// Adds the magnitudes of a row, times `scale`, to the norms of their columns.
#[inline(always)]
fn reduce_row<T: Scalar>(row: View<'_, T>, scale: f64, norms: &mut [f64], add: impl Fn(f64, f64) -> f64) {
    let step = |norm: &mut f64, entry: T| *norm = add(*norm, scale * magnitude(entry));
    match row.transposed().column_slice(0..norms.len(), 0) {
        Some(run) => norms.iter_mut().zip(run).for_each(|(norm, &entry)| step(norm, entry)),
        None => norms.iter_mut().enumerate().for_each(|(col, norm)| step(norm, row.at(0, col))),
    }
}

#[inline(always)]
fn reduce_column<T: Scalar>(
    column: View<'_, T>,
    scales: Option<&[f64]>,
    add: impl Fn(f64, f64) -> f64,
) -> f64 {
    let runs = column.column_slice(0..column.rows(), 0).unwrap_or_default().as_chunks::<LANES>().0;
    let mut lanes = [0.0; LANES];
    for (index, run) in runs.iter().enumerate() {
        let scales = scales.map_or([1.0; LANES], |scales| scales.as_chunks().0[index]);
        lanes = std::array::from_fn(|i| add(lanes[i], scales[i] * magnitude(run[i])));
    }
    let rest = (runs.len() * LANES..column.rows()).map(|row| at(scales, row) * magnitude(column.at(row, 0)));
    lanes.into_iter().chain(rest).fold(0.0, add)
}

fn reduce_columns<T: Scalar>(
    a: View<'_, T>,
    scales: Option<&[f64]>,
    add: impl Fn(f64, f64) -> f64 + Sync,
) -> Vec<f64> {
    let (rows, mut norms) = (a.rows(), vec![0.0; a.cols()]);
    if a.cols() > 1 && a.layout().order() == Order::RowMajor {
        let strips = norms.par_chunks_mut(STRIP).with_min_len(columns_per_task(rows).div_ceil(STRIP));
        strips.enumerate().for_each(|(strip, norms)| {
            let cols = strip * STRIP..strip * STRIP + norms.len();
            vectorized(
                #[inline(always)]
                || {
                    for row in 0..rows {
                        reduce_row(a.block(row..row + 1, cols.clone()), at(scales, row), norms, &add);
                    }
                },
            );
        });
        return norms;
    }
    norms.par_iter_mut().enumerate().with_min_len(columns_per_task(rows)).for_each(|(col, norm)| {
        *norm = vectorized(
            #[inline(always)]
            || reduce_column(a.block(0..rows, col..col + 1), scales, &add),
        );
    });
    norms
}

/// A new matrix, of which `fill` is given each column and its number.
fn filled<T: Scalar>(
    rows: usize,
    cols: usize,
    fill: impl Fn(usize, &mut [T]) + Sync,
) -> Result<HostMatrix<T>> {
    let mut matrix = HostMatrix::zeros(rows, cols, Order::ColumnMajor)?;
    each_column(matrix.view_mut(), |col, to| fill(col, to.into_slice()));
    Ok(matrix)
}

/// Writes the entries of a column, times the scales of their rows and then `scale`.
#[inline(always)]
fn convert_column<T: Scalar, U: Scalar>(from: View<'_, T>, rows: Option<&[f64]>, scale: f64, to: &mut [U]) {
    let scaled = |entry: T, of_row: f64| U::from_c64(entry.to_c64() * of_row * scale);
    match (from.column_slice(0..to.len(), 0), rows) {
        (Some(from), Some(rows)) => {
            let pairs = from.iter().zip(&rows[..from.len()]);
            to.iter_mut().zip(pairs).for_each(|(to, (&entry, &of_row))| *to = scaled(entry, of_row));
        }
        (Some(from), None) => to.iter_mut().zip(from).for_each(|(to, &entry)| *to = scaled(entry, 1.0)),
        (None, _) => {
            to.iter_mut().enumerate().for_each(|(row, to)| *to = scaled(from.at(row, 0), at(rows, row)))
        }
    }
}

impl GeneralKernels for Cpu {
    fn gather_rows<T: Scalar>(&self, a: View<'_, T>, order: &[usize]) -> Result<HostMatrix<T>> {
        filled(order.len(), a.cols(), |col, to| {
            to.iter_mut().zip(order).for_each(|(to, &row)| *to = a.at(row, col))
        })
    }

    fn scale<T: Scalar>(&self, a: ViewMut<'_, T>, rows: Option<&[f64]>, cols: Option<&[f64]>) -> Result<()> {
        each_column(a, |col, mut a| {
            for row in 0..a.rows() {
                a[(row, 0)] = T::from_c64(a[(row, 0)].to_c64() * at(rows, row) * at(cols, col));
            }
        });
        Ok(())
    }

    fn column_norms<T: Scalar>(&self, a: View<'_, T>, rows: Option<&[f64]>, norm: Norm) -> Result<Vec<f64>> {
        // `f64::max` would hide a NaN.
        let larger = |most: f64, next: f64| if next > most || next.is_nan() { next } else { most };
        Ok(match norm {
            Norm::One => reduce_columns(a, rows, |sum, next| sum + next),
            Norm::Max => reduce_columns(a, rows, larger),
        })
    }

    fn column_lengths<T: Scalar>(&self, a: View<'_, T>) -> Result<Vec<f64>> {
        let columns = (0..a.cols()).into_par_iter().with_min_len(columns_per_task(a.rows()));
        Ok(columns.map(|col| length(a.block(0..a.rows(), col..col + 1))).collect())
    }

    fn convert<T: Scalar, U: Scalar>(
        &self,
        a: View<'_, T>,
        rows: Option<&[f64]>,
        cols: Option<&[f64]>,
    ) -> Result<HostMatrix<U>> {
        filled(a.rows(), a.cols(), |col, to| {
            let from = a.block(0..a.rows(), col..col + 1);
            vectorized(
                #[inline(always)]
                || convert_column(from, rows, at(cols, col), to),
            );
        })
    }

    fn is_symmetric<T: Scalar>(&self, a: View<'_, T>) -> Result<bool> {
        Ok((0..a.cols()).into_par_iter().all(|j| (j + 1..a.rows()).all(|i| a.at(i, j) == a.at(j, i))))
    }
}
