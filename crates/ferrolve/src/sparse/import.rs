//! Checking CSR arrays that someone else made, with any index type, and bringing them into order.

use std::fmt::Display;

use ferrolve_core::Csr;
use ferrolve_core::memory::{self, converted};
use rayon::prelude::*;

use crate::{Device, Error, MatrixRef, Result, Scalar};

/// Entries, or rows, to a task.
const CHUNK: usize = 1 << 14;
const WHAT: &str = "a sparse matrix";

pub(super) mod sealed {
    pub trait Sealed: bytemuck::Pod {
        /// The index. A negative one comes out as 2⁶³ or more, and so fails every bound.
        fn widened(self) -> u64;
    }
}

/// An integer that CSR arrays may hold: `i32`, `u32`, `i64`, `u64`, `isize` or `usize`. The trait is sealed.
pub trait SparseIndex: sealed::Sealed + Display + Send + Sync {}

macro_rules! indices {
    ($($type:ty),*) => {$(
        impl sealed::Sealed for $type {
            #[inline]
            fn widened(self) -> u64 {
                self as u64
            }
        }
        impl SparseIndex for $type {}
    )*};
}

indices!(i32, u32, i64, u64, isize, usize);

fn check_shape((rows, cols): (usize, usize)) -> Result<()> {
    if rows.max(cols) <= u32::MAX as usize {
        return Ok(());
    }
    Err(Error::invalid(format!("a sparse matrix has fewer than 2^32 rows and columns, not {rows} x {cols}")))
}

fn checked_offsets<P: SparseIndex>(offsets: &[P], rows: usize, nnz: usize) -> Result<Vec<usize>> {
    let is_amiss = |pair: &[P]| !(pair[0].widened()..=nnz as u64).contains(&pair[1].widened());
    let fault = if offsets.len() != rows + 1 {
        format!("{rows} rows need {} row offsets, but there are {}", rows + 1, offsets.len())
    } else if offsets[0].widened() != 0 {
        format!("row_offsets[0] is {}, but must be 0; indices count from 0", offsets[0])
    } else if let Some(row) = offsets.par_windows(2).with_min_len(CHUNK).position_first(is_amiss) {
        let (start, end) = (offsets[row], offsets[row + 1]);
        format!("row {row} runs from offset {start} to {end}, but offsets must rise from 0 to {nnz}")
    } else if offsets[rows].widened() != nnz as u64 {
        format!("row_offsets[{rows}] is {}, but there are {nnz} entries", offsets[rows])
    } else {
        return converted(offsets, WHAT, |offset| offset.widened() as usize);
    };
    Err(Error::invalid(fault))
}

fn check_columns<I: SparseIndex>(columns: &[I], offsets: &[usize], cols: usize) -> Result<()> {
    let is_outside = |col: &I| col.widened() >= cols as u64;
    let Some(entry) = columns.par_iter().with_min_len(CHUNK).position_first(is_outside) else {
        return Ok(());
    };
    let row = offsets.partition_point(|&start| start <= entry) - 1;
    Err(Error::invalid(format!(
        "columns[{entry}], in row {row}, is {}, but the matrix has {cols} columns, counted from 0",
        columns[entry]
    )))
}

/// Most arrays are in order, which one copy and one check confirm. Others get a second look.
fn assemble<T: Scalar, P: SparseIndex, I: SparseIndex>(
    shape: (usize, usize),
    offsets: &[P],
    columns: &[I],
    values: &[T],
) -> Result<Csr<T>> {
    let (narrow_offsets, (narrow_columns, own_values)) = rayon::join(
        || converted(offsets, WHAT, |offset| usize::try_from(offset.widened()).unwrap_or(usize::MAX)),
        || {
            rayon::join(
                || converted(columns, WHAT, |col| col.widened().min(u32::MAX.into()) as u32),
                || converted(values, WHAT, |value| value),
            )
        },
    );
    Csr::new(shape.0, shape.1, narrow_offsets?, narrow_columns?, own_values?)
        .or_else(|_| put_in_order(shape, offsets, columns, values))
}

fn put_in_order<T: Scalar, P: SparseIndex, I: SparseIndex>(
    (rows, cols): (usize, usize),
    offsets: &[P],
    columns: &[I],
    values: &[T],
) -> Result<Csr<T>> {
    if columns.len() != values.len() {
        return Err(Error::invalid(format!(
            "there are {} columns for {} values",
            columns.len(),
            values.len()
        )));
    }
    let offsets = checked_offsets(offsets, rows, values.len())?;
    check_columns(columns, &offsets, cols)?;
    memory::check(values.len() as u128 * size_of::<(u32, u32, T)>() as u128, WHAT)?;
    let run = |first: usize| {
        let entries = |row: usize| (offsets[row]..offsets[row + 1]).map(move |entry| (row as u32, entry));
        let places = (first..rows.min(first + CHUNK)).flat_map(entries);
        places.map(|(row, entry)| (row, columns[entry].widened() as u32, values[entry])).collect()
    };
    let runs = (0..rows).into_par_iter().step_by(CHUNK).map(run).collect();
    Csr::from_runs(rows, cols, runs, None)
}

pub(super) fn from_host<T: Scalar, P: SparseIndex, I: SparseIndex>(
    shape: (usize, usize),
    offsets: &[P],
    columns: &[I],
    values: &[T],
) -> Result<Csr<T>> {
    check_shape(shape)?;
    assemble(shape, offsets, columns, values)
}

/// # Safety
/// As for `SparseMatrix::from_device_csr`.
pub(super) unsafe fn from_device<T: Scalar, P: SparseIndex, I: SparseIndex>(
    device: &Device,
    shape: (usize, usize),
    nnz: usize,
    offsets: *const P,
    columns: *const I,
    values: *const T,
) -> Result<Csr<T>> {
    check_shape(shape)?;
    // SAFETY: the caller vouches for these very lengths.
    let (offsets, columns, values) = unsafe {
        (
            download_indices(device, offsets, shape.0 + 1)?,
            download_indices(device, columns, nnz)?,
            download(device, values, nnz)?,
        )
    };
    assemble(shape, &offsets, &columns, &values)
}

/// # Safety
/// `len` values must be readable at this device address.
unsafe fn download<T: Scalar>(device: &Device, address: *const T, len: usize) -> Result<Vec<T>> {
    if address.is_null() && len > 0 {
        return Err(Error::invalid(format!("an array of {len} elements has a null address")));
    }
    // SAFETY: the caller vouches for the memory.
    unsafe { MatrixRef::from_device_ptr(device, address, (len, 1), (1, 0)) }?.to_vec()
}

/// Transfers keep every bit, so indices travel as the real type of their size.
///
/// # Safety
/// As for [`download`].
pub(super) unsafe fn download_indices<I: SparseIndex>(
    device: &Device,
    address: *const I,
    len: usize,
) -> Result<Vec<I>> {
    // SAFETY: the same bytes are read.
    unsafe {
        if size_of::<I>() == size_of::<f32>() {
            download::<f32>(device, address.cast(), len).map(bytemuck::cast_vec)
        } else {
            download::<f64>(device, address.cast(), len).map(bytemuck::cast_vec)
        }
    }
}

/// Refuses a matrix whose entries are not at the places of `known`'s, and names the first that differs.
pub(super) fn check_pattern<T: Scalar>(known: &Csr<T>, given: &Csr<T>) -> Result<()> {
    fn equal<V: PartialEq + Sync>(left: &[V], right: &[V]) -> bool {
        left.len() == right.len() && left.par_chunks(CHUNK).zip(right.par_chunks(CHUNK)).all(|(a, b)| a == b)
    }
    let [shape, other] = [known, given].map(|a| (a.rows(), a.cols()));
    if shape != other {
        let message =
            format!("the matrix was {} x {}, and is now {} x {}", shape.0, shape.1, other.0, other.1);
        return Err(Error::invalid(message + "; make a new operator"));
    }
    if equal(known.row_offsets(), given.row_offsets()) && equal(known.columns(), given.columns()) {
        return Ok(());
    }
    let first_extra = |a: &Csr<T>, b: &Csr<T>| {
        a.triplets().find(|&(row, col, _)| b.row(row).0.binary_search(&(col as u32)).is_err())
    };
    let fault = match (first_extra(given, known), first_extra(known, given)) {
        (Some((row, col, _)), _) => format!("entry ({row}, {col}) is outside the analysed pattern"),
        (_, Some((row, col, _))) => format!("entry ({row}, {col}) of the analysed pattern is missing"),
        (None, None) => return Ok(()),
    };
    Err(Error::invalid(fault + "; make a new operator, or store zeros where entries come and go"))
}
