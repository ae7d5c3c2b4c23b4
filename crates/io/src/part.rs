//! Which rows and columns of a matrix are wanted, and how they are cut from a matrix in memory.

use std::ops::Range;

use ferrolve_core::{Csr, Error, HostMatrix, Order, Result, Scalar, View, ViewMut, memory, pieces};
use rayon::prelude::*;

/// About this many entries of a sparse matrix are generated at a time, on their way into a dense part.
pub const BATCH_ENTRIES: usize = 1 << 20;

/// A rising list of indices, held as runs. An index counts in the whole matrix, and its position in the list.
#[derive(Clone, Default, PartialEq)]
pub struct Runs {
    /// Each with the position of its first index. None is empty, and no two touch.
    runs: Vec<(usize, Range<usize>)>,
    len: usize,
}

impl Runs {
    /// A caller's runs of the `count` rows or columns, as `axis` calls them.
    pub fn checked(runs: &[Range<usize>], count: usize, axis: &str) -> Result<Self> {
        let mut reached = 0;
        for run in runs {
            if run.start > run.end || run.end > count {
                return Err(Error::invalid(format!("{axis} {run:?} are not a run within 0..{count}")));
            }
            if !run.is_empty() && run.start < std::mem::replace(&mut reached, run.end) {
                return Err(Error::invalid(format!(
                    "{axis} {run:?} start before the end of the previous run; list the runs in ascending \
                     order, without overlap"
                )));
            }
        }
        Ok(Self::union(runs.iter().cloned()))
    }

    /// The indices in any of these runs, whose starts must not fall.
    pub fn union(runs: impl IntoIterator<Item = Range<usize>>) -> Self {
        let mut all = Self::default();
        for run in runs.into_iter().filter(|run| !run.is_empty()) {
            match all.runs.last_mut() {
                Some((_, last)) if run.start <= last.end => {
                    all.len += run.end.saturating_sub(last.end);
                    last.end = last.end.max(run.end);
                }
                _ => {
                    all.runs.push((all.len, run.clone()));
                    all.len += run.len();
                }
            }
        }
        all
    }

    pub fn one(run: Range<usize>) -> Self {
        Self::union([run])
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn runs(&self) -> impl Iterator<Item = Range<usize>> {
        self.runs.iter().map(|(_, run)| run.clone())
    }

    /// The first run, which is empty if there is none.
    pub fn first(&self) -> Range<usize> {
        self.runs().next().unwrap_or(0..0)
    }

    /// The runs of the indices at these positions.
    pub fn runs_at(&self, positions: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let Range { start, end } = positions;
        let skipped = self.runs.partition_point(|(first, run)| first + run.len() <= start);
        let reached = self.runs[skipped..].iter().take_while(move |(first, _)| *first < end);
        reached.map(move |(first, run)| {
            run.start + start.saturating_sub(*first)..run.start + run.len().min(end - first)
        })
    }

    /// The indices at these positions.
    pub fn at(&self, positions: Range<usize>) -> impl Iterator<Item = usize> {
        self.runs_at(positions).flatten()
    }

    pub fn indices(&self) -> impl Iterator<Item = usize> {
        self.runs().flatten()
    }

    #[inline]
    pub fn position(&self, index: usize) -> Option<usize> {
        let (first, run) = self.runs.get(self.runs.partition_point(|(_, run)| run.end <= index))?;
        Some(first + index.checked_sub(run.start)?)
    }

    #[inline]
    pub fn contains(&self, index: usize) -> bool {
        self.position(index).is_some()
    }

    /// `of` each index, worked out on all threads.
    pub fn table<V: Clone + Default + Send>(&self, of: impl Fn(usize) -> V + Sync) -> Result<Vec<V>> {
        const TASK: usize = 1 << 12;
        let bytes = self.len as u128 * size_of::<V>() as u128;
        memory::check(bytes, format_args!("a table for {} rows or columns", self.len))?;
        let mut table = vec![V::default(); self.len];
        table.par_chunks_mut(TASK).zip(pieces(0..self.len, TASK).collect::<Vec<_>>()).for_each(
            |(out, piece)| {
                self.at(piece).enumerate().for_each(|(offset, index)| out[offset] = of(index));
            },
        );
        Ok(table)
    }
}

/// The entries that lie in some rows and some columns.
pub struct Selection {
    pub rows: Runs,
    pub cols: Runs,
}

impl Selection {
    pub fn block(rows: Range<usize>, cols: Range<usize>) -> Self {
        Self { rows: Runs::one(rows), cols: Runs::one(cols) }
    }

    pub fn is_empty(&self) -> bool {
        self.rows.len() == 0 || self.cols.len() == 0
    }

    /// A column-major matrix with a place for each entry.
    pub fn zeros<T: Scalar>(&self) -> Result<HostMatrix<T>> {
        HostMatrix::zeros(self.rows.len(), self.cols.len(), Order::ColumnMajor)
    }

    pub fn cut_dense<T: Scalar>(&self, whole: View<'_, T>) -> Result<HostMatrix<T>> {
        let mut part = self.zeros()?;
        if !self.is_empty() {
            let columns = part.as_mut_slice().par_chunks_mut(self.rows.len());
            columns.zip(self.cols.table(|col| col)?).for_each(|(column, col)| {
                self.rows.indices().enumerate().for_each(|(at, row)| column[at] = whole.at(row, col));
            });
        }
        Ok(part)
    }

    pub fn cut_sparse<T: Scalar>(&self, whole: &Csr<T>) -> Result<HostMatrix<T>> {
        let mut part = self.zeros()?;
        self.spread(self.rows.indices().map(|row| whole.row(row)), part.view_mut());
        Ok(part)
    }

    /// The part of a sparse matrix of which `generate` gives any rows, `batch` of them at a time.
    pub fn spread_batches<T: Scalar>(
        &self,
        batch: usize,
        generate: impl Fn(&Runs) -> Result<Csr<T>>,
    ) -> Result<HostMatrix<T>> {
        let mut part = self.zeros()?;
        for positions in pieces(0..self.rows.len(), batch) {
            let rows = generate(&Runs::union(self.rows.runs_at(positions.clone())))?;
            let out = part.view_mut().block(positions, 0..self.cols.len());
            self.spread((0..rows.rows()).map(|row| rows.row(row)), out);
        }
        Ok(part)
    }

    /// Puts what each compressed row has in the wanted columns into a row of `out`.
    fn spread<'a, T: Scalar>(
        &self,
        rows: impl Iterator<Item = (&'a [u32], &'a [T])>,
        mut out: ViewMut<'_, T>,
    ) {
        for (row, (columns, values)) in rows.enumerate() {
            for (&col, &value) in columns.iter().zip(values) {
                if let Some(col) = self.cols.position(col as usize) {
                    out[(row, col)] = value;
                }
            }
        }
    }
}

/// A run of the rows of a sparse matrix.
pub fn cut_rows<T: Scalar>(whole: Csr<T>, rows: Range<usize>) -> Result<Csr<T>> {
    if rows.len() == whole.rows() {
        return Ok(whole);
    }
    let what = describe_sparse::<T>(rows.len(), whole.cols());
    let offsets = &whole.row_offsets()[rows.start..=rows.end];
    let entries = offsets[0]..offsets[rows.len()];
    Csr::new(
        rows.len(),
        whole.cols(),
        memory::converted(offsets, &what, |offset| offset - entries.start)?,
        memory::converted(&whole.columns()[entries.clone()], &what, |col| col)?,
        memory::converted(&whole.values()[entries], &what, |value| value)?,
    )
}

/// What a refusal of memory calls a sparse matrix.
pub fn describe_sparse<T: Scalar>(rows: usize, cols: usize) -> String {
    format!("a sparse {rows} x {cols} {} matrix", T::DTYPE)
}
