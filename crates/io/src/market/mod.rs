//! Matrix Market files: from the stream of parsed entries to a whole matrix.

mod blocks;
mod body;
mod header;
mod write;

use std::collections::HashSet;
use std::fs::File;

use ferrolve_core::{Csr, Dtype, HostMatrix, Order, Result, Scalar, memory};
use rayon::prelude::*;

use self::blocks::Blocks;
use self::header::{Field, Header, Symmetry};
pub use self::write::{write_array, write_coordinate};
use crate::matrix::{Description, Matrix, mirror};
use crate::{bad, bad_line};

/// Row and column, from 0, and the value.
type Triplet<T> = (u32, u32, T);

/// A file whose header has been read.
pub struct Market {
    header: Header,
    blocks: Blocks,
}

impl Market {
    pub fn open(file: File, len: Option<u64>) -> Result<Self> {
        let mut blocks = Blocks::new(file)?;
        let header = Header::read(&mut blocks)?;
        // The shortest entry is a digit and a line end.
        if let Some(len) = len.filter(|&len| header.entries as u64 / 2 > blocks.most_text_in(len)) {
            let entries = header.entries;
            let cause = format!("the header promises {entries} entries, too many for a file of {len} bytes");
            return Err(bad_line(header.lines, cause));
        }
        Ok(Self { header, blocks })
    }

    pub fn describe(&self) -> Description {
        let Header { rows, cols, coordinate, vector, field, .. } = self.header;
        let dtype = if field == Field::Complex { Dtype::C64 } else { Dtype::F64 };
        Description { rows, cols, dtype, sparse: coordinate, vector }
    }

    pub fn warnings(&self) -> Vec<String> {
        let warning =
            "the banner says \"pattern\", so every entry was read as 1; make it \"real\" to use the values";
        Vec::from_iter((self.header.field == Field::PatternWithValues).then(|| warning.into()))
    }

    pub fn read<T: Scalar>(self) -> Result<Matrix<T>> {
        if self.header.coordinate {
            self.read_coordinate().map(Matrix::Sparse)
        } else {
            self.read_array().map(Matrix::Dense)
        }
    }

    fn read_coordinate<T: Scalar>(self) -> Result<Csr<T>> {
        let Header { rows, cols, field, symmetry, entries, .. } = self.header;
        let copies = if symmetry == Symmetry::General { 1 } else { 2 };
        let each = size_of::<Triplet<T>>() + copies * (size_of::<u32>() + size_of::<T>());
        memory::check(entries as u128 * each as u128, format_args!("reading {entries} entries"))?;

        let mut runs: Vec<Vec<Triplet<T>>> = Vec::new();
        // One run for each thread that will sort. Long runs get huge pages, which fault far less.
        let run_len = entries.div_ceil(rayon::current_num_threads());
        let store = |mut parsed: &[Triplet<T>]| {
            while !parsed.is_empty() {
                if let Some(run) = runs.last_mut().filter(|run| run.len() < run_len) {
                    let fitting;
                    (fitting, parsed) = parsed.split_at(parsed.len().min(run_len - run.len()));
                    run.extend_from_slice(fitting);
                } else {
                    let mut run = memory::zeros(run_len as u128, format_args!("reading {entries} entries"))?;
                    run.clear();
                    runs.push(run);
                }
            }
            Ok(())
        };
        let vector = self.header.vector;
        body::read(
            self.blocks,
            &self.header,
            #[inline(always)]
            |line| {
                let row = line.index("row", rows)?;
                let col = if vector { 0 } else { line.index("column", cols)? };
                Ok((row, col, line.value(field)?))
            },
            store,
        )?;
        if symmetry != Symmetry::General {
            check_one_of_each_pair(&runs)?;
        }
        Csr::from_runs(rows, cols, runs, symmetry.reflection())
    }

    fn read_array<T: Scalar>(self) -> Result<HostMatrix<T>> {
        let Header { rows, cols, field, symmetry, .. } = self.header;
        let mut matrix = HostMatrix::zeros(rows, cols, Order::ColumnMajor)?;
        let columns = matrix.as_mut_slice().chunks_mut(rows.max(1)).enumerate();
        let mut places = columns.flat_map(|(col, column)| &mut column[symmetry.first_row(col)..]);
        let store = |run: &[T]| {
            run.iter().zip(&mut places).for_each(|(&value, place)| *place = value);
            Ok(())
        };
        body::read(
            self.blocks,
            &self.header,
            #[inline(always)]
            |line| line.value(field),
            store,
        )?;

        match symmetry {
            Symmetry::General => {}
            Symmetry::Hermitian => mirror(matrix.view_mut(), |lower| lower.adjoint()),
            Symmetry::Symmetric | Symmetry::Skew => mirror(matrix.view_mut(), |lower| lower.transposed()),
        }
        if symmetry == Symmetry::Skew {
            for (col, column) in matrix.as_mut_slice().chunks_mut(rows.max(1)).enumerate() {
                column[..col].iter_mut().for_each(|value| *value = -*value);
            }
        }
        Ok(matrix)
    }
}

/// Refuses a full matrix under a symmetric banner, whose entries would otherwise be doubled.
fn check_one_of_each_pair<T: Scalar>(runs: &[Vec<Triplet<T>>]) -> Result<()> {
    let places = runs.par_iter().flat_map_iter(|run| run.iter().map(|&(row, col, _)| (row, col)));
    let (upper, lower) =
        (places.clone().filter(|(row, col)| row < col), places.filter(|(row, col)| row > col));
    if !runs.par_iter().any(|run| run.iter().any(|(row, col, _)| row < col)) {
        return Ok(());
    }
    let lower: HashSet<_> = lower.collect();
    upper.find_first(|&(row, col)| lower.contains(&(col, row))).map_or(Ok(()), |(row, col)| {
        let (row, col) = (row + 1, col + 1);
        Err(bad(format_args!(
            "the banner implies one triangle from the other, but both ({row}, {col}) and ({col}, {row}) are \
             listed; if the file holds the whole matrix, change the banner to \"general\""
        )))
    })
}
