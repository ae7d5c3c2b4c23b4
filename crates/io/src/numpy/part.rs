//! Reading some rows and columns of an npy array, a tile at a time, and seeking past the rest.

use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;

use ferrolve_core::{Csr, HostMatrix, Layout, Order, Part, Result, Scalar, View, memory, pieces};

use super::Npy;
use super::array::{self, Converter, RUN};
use crate::part::{Runs, Selection, describe_sparse};
use crate::{bad, number};

/// The most elements in a tile, and in one of its lines. A line is a row or a column, as the array is stored.
const TILE: usize = 1 << 19;
const TILE_LINE: usize = 1 << 14;
/// Up to this many unwanted bytes cost less to read than a seek and another read do.
const GAP: usize = 4 << 10;

/// Elements that are neighbours both in the file and in a tile.
#[derive(Clone, Copy)]
struct Span {
    stored: usize,
    in_tile: usize,
    len: usize,
}

impl Npy {
    pub fn dense_part<T: Scalar>(&self, part: &Selection) -> Result<HostMatrix<T>> {
        let mut matrix = part.zeros()?;
        self.for_each_tile(part, |rows, cols, tile| {
            matrix.view_mut().block(rows, cols).copy_from(tile, Part::All);
        })?;
        Ok(matrix)
    }

    /// Reads the rows twice, first to count, so that their zeros never take memory.
    pub fn sparse_rows<T: Scalar>(&self, rows: Range<usize>) -> Result<Csr<T>> {
        let (height, width) = (rows.len(), self.description.cols);
        let (part, what) = (Selection::block(rows, 0..width), describe_sparse::<T>(height, width));
        let mut offsets: Vec<usize> = memory::zeros(height as u128 + 1, &what)?;
        self.for_each_nonzero(&part, |row, _, _: T| offsets[row + 1] += 1)?;

        // The end of each row is set back to its start, and moves up as the row fills.
        let mut nnz = 0;
        offsets[1..].iter_mut().for_each(|end| (*end, nnz) = (nnz, nnz + *end));
        memory::check(nnz as u128 * (size_of::<u32>() + size_of::<T>()) as u128, &what)?;
        let (mut columns, mut values) =
            (memory::zeros(nnz as u128, &what)?, memory::zeros(nnz as u128, &what)?);
        let mut found = 0;
        self.for_each_nonzero(&part, |row, col, value| {
            let end = &mut offsets[row + 1];
            if *end < nnz {
                (columns[*end], values[*end]) = (col as u32, value);
            }
            (*end, found) = (*end + 1, found + 1);
        })?;
        if found != nnz {
            return Err(bad("the file changed while it was being read"));
        }
        Csr::new(height, width, offsets, columns, values)
    }

    /// Rows and columns count in the part. Within a row the columns rise.
    fn for_each_nonzero<T: Scalar>(
        &self,
        part: &Selection,
        mut visit: impl FnMut(usize, usize, T),
    ) -> Result<()> {
        self.for_each_tile(part, |rows, cols, tile: View<'_, T>| {
            for (i, row) in rows.enumerate() {
                let entries = cols.clone().enumerate().map(|(j, col)| (col, tile.at(i, j)));
                entries
                    .filter(|entry| entry.1 != T::default())
                    .for_each(|(col, value)| visit(row, col, value));
            }
        })
    }

    /// Visits each tile, with the rows and the columns that it has in the part.
    fn for_each_tile<T: Scalar>(
        &self,
        part: &Selection,
        mut visit: impl FnMut(Range<usize>, Range<usize>, View<'_, T>),
    ) -> Result<()> {
        if part.is_empty() {
            return Ok(());
        }
        let by_rows = self.header.order == Order::RowMajor;
        let (lines, along, stride) = if by_rows {
            (&part.rows, &part.cols, self.description.cols)
        } else {
            (&part.cols, &part.rows, self.description.rows)
        };
        let longest = along.len().min(TILE_LINE);
        let most_lines = lines.len().min(TILE / longest);
        let (mut reader, mut buffer) =
            (SpanReader::new::<T>(self)?, vec![T::default(); most_lines * longest]);
        for across in pieces(0..lines.len(), most_lines) {
            for within in pieces(0..along.len(), longest) {
                let (len, in_line) = (within.len(), self.spans(along, within.clone()));
                let spans = lines.at(across.clone()).enumerate().flat_map(|(at, line)| {
                    in_line.iter().map(move |&span| Span {
                        stored: line * stride + span.stored,
                        in_tile: at * len + span.in_tile,
                        ..span
                    })
                });
                reader.read(spans, &mut buffer)?;
                let (rows, cols) = if by_rows { (across.clone(), within) } else { (within, across.clone()) };
                let layout = Layout::contiguous(rows.len(), cols.len(), self.header.order);
                visit(rows, cols, View::new(&buffer, layout)?);
            }
        }
        Ok(())
    }

    /// Where a line keeps the indices at these positions, in the order of the file. No span exceeds [`RUN`].
    fn spans(&self, along: &Runs, positions: Range<usize>) -> Vec<Span> {
        if let (Some([count, height, _]), Order::ColumnMajor) = (self.batch_shape(), self.header.order) {
            // In Fortran order the item varies fastest. In a column of the stack, the row does.
            let span = |(in_tile, row)| Span { stored: row % height * count + row / height, in_tile, len: 1 };
            let mut spans: Vec<Span> = along.at(positions).enumerate().map(span).collect();
            spans.sort_unstable_by_key(|span| span.stored);
            return spans;
        }
        let (mut spans, mut in_tile) = (Vec::new(), 0);
        for run in along.runs_at(positions) {
            for piece in pieces(0..run.len(), RUN) {
                spans.push(Span { stored: run.start + piece.start, in_tile, len: piece.len() });
                in_tile += piece.len();
            }
        }
        spans
    }
}

/// Fetches spans that lie close together with one read.
struct SpanReader<'a> {
    npy: &'a Npy,
    /// `None` if the elements are stored just as they are wanted.
    converter: Option<Converter<'a>>,
    bytes: Vec<u8>,
}

impl<'a> SpanReader<'a> {
    fn new<T: Scalar>(npy: &'a Npy) -> Result<Self> {
        let header = &npy.header;
        let converter = if array::is_stored_as::<T>(header)? { None } else { Some(Converter::new(header)?) };
        Ok(Self { npy, converter, bytes: vec![0; RUN * header.size] })
    }

    /// The spans must rise.
    fn read<T: Scalar>(&mut self, spans: impl Iterator<Item = Span>, tile: &mut [T]) -> Result<()> {
        let (mut file, header) = (&self.npy.file, &self.npy.header);
        let (mut spans, mut close) = (spans.peekable(), Vec::new());
        while let Some(&Span { stored: start, .. }) = spans.peek() {
            let (mut end, gap) = (start, GAP / header.size);
            while let Some(span) =
                spans.next_if(|span| span.stored - end <= gap && span.stored + span.len - start <= RUN)
            {
                end = span.stored + span.len;
                close.push(span);
            }
            file.seek(SeekFrom::Start(header.data_start + start as u64 * header.size as u64)).map_err(bad)?;
            file.read_exact(&mut self.bytes[..(end - start) * header.size]).map_err(bad)?;
            for Span { stored, in_tile, len } in close.drain(..) {
                let bytes = &mut self.bytes[(stored - start) * header.size..][..len * header.size];
                let values = &mut tile[in_tile..][..len];
                match &mut self.converter {
                    Some(converter) => converter.convert(stored, bytes, values, number::narrow)?,
                    None => bytemuck::cast_slice_mut(values).copy_from_slice(bytes),
                }
            }
        }
        Ok(())
    }
}
