//! A table of observations, whose columns are read one by one. Those that are not asked for may hold anything.

use std::borrow::Cow;
use std::fs::File;
use std::path::Path;

use ferrolve_core::{Error, Result, Scalar, c64};

use super::cells::{Values, is_number, is_text};
use super::rows::{Row, Rows};
use super::{counts_from_zero, doubt_total, read_text};
use crate::number::{self, quoted};
use crate::{bad, bad_line};

/// Delimited text that has been parsed column by column.
pub struct Columns {
    file: String,
    names: Vec<String>,
    /// The numbers of each, or its first fault.
    columns: Vec<Result<Values>>,
    /// For each, how many of its cells are numbers, and how many are other things.
    tallies: Vec<[usize; 2]>,
    /// The line that each row came from.
    lines: Vec<usize>,
    warnings: Vec<String>,
}

impl Columns {
    /// Reads the whole file, whatever its extension.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let file = path.as_ref().display().to_string();
        let text = File::open(path).map_err(bad).and_then(|opened| {
            let len = opened.metadata().map_err(bad)?.len();
            read_text(opened, Some(len))
        });
        text.and_then(|text| Self::parse(&file, Rows::new(&without_certificate(text.as_str()))))
            .map_err(|error| error.during(&file))
    }

    fn parse(file: &str, mut rows: Rows<'_>) -> Result<Self> {
        let (last, typical, delimiter) = (rows.last_with_a_digit(), rows.fullest(), rows.delimiter());
        let (mut headings, mut has_names) = (Vec::new(), false);
        let first = loop {
            let row = rows.next().ok_or_else(|| bad("the file holds no rows of numbers"))?;
            // Below the names, a number makes a row one of data, whatever stands beside it.
            let is_as_wide = row.fields == typical.fields;
            if is_data(&row, &typical)
                || has_names && is_as_wide && row.cells.iter().any(|cell| is_number(cell))
            {
                break row;
            }
            has_names |=
                is_as_wide && row.cells.len() == row.fields && row.cells.iter().all(|cell| is_text(cell));
            headings.push(row);
        };
        let columns = (0..first.fields).map(|_| Ok(Values::default())).collect();
        let (tallies, (names, lines, warnings)) = (vec![[0; 2]; first.fields], Default::default());
        let mut table = Self { file: file.into(), names, columns, tallies, lines, warnings };
        let mut width = table.push(&first, &first, delimiter)?;
        for row in rows {
            width = width.max(table.push(&row, &first, delimiter)?);
        }

        let total = doubt_total(&last, table.lines[table.rows() - 1]);
        table.warnings.extend(total.map(|doubt| format!("{file}: {doubt}")));

        // Titles are narrower than the names, and units come below them.
        let names =
            headings.iter().rev().max_by_key(|row| (row.end().min(width), row.fields == first.fields));
        let names = names.filter(|names| names.end() + 1 >= width || names.fields == first.fields);
        table.columns.truncate(width.max(names.map_or(0, Row::end)));
        match names {
            Some(names) => table.take_names(names, &first)?,
            None if first.cells.iter().any(|cell| is_text(cell)) || counts_from_zero(&first.cells) => {
                table.warn(first.line, "this row was read as data, since no row above it names the columns");
            }
            None => {}
        }
        for row in headings.iter().filter(|row| row.cells.iter().any(|cell| !is_text(cell) && cell.len() > 1))
        {
            if names.is_none_or(|names| names.line != row.line) {
                table.warn(row.line, "skipped as a title");
            }
        }
        for column in &mut table.columns {
            match column.as_ref().map(|values| values.check_decimal_marks(delimiter)) {
                Ok(Ok(Some(doubt))) => table.warnings.push(format!("{file}: {doubt}")),
                Ok(Err(error)) => *column = Err(error),
                _ => {}
            }
        }
        Ok(table)
    }

    fn warn(&mut self, line: usize, doubt: &str) {
        self.warnings.push(format!("{}: line {line}: {doubt}", self.file));
    }

    /// Adds a row, and gives the number of columns that it reaches.
    fn push(&mut self, row: &Row, first: &Row, delimiter: u8) -> Result<usize> {
        if row.fields != first.fields {
            let cause =
                format!("this row has {} fields, but line {} has {}", row.fields, first.line, first.fields);
            return Err(bad_line(row.line, cause));
        }
        for (col, column) in self.columns.iter_mut().enumerate() {
            let cell = if matches!(row.field(col), "" | "NA") { "NaN" } else { row.field(col) };
            let pushed = column.as_mut().map_or(Ok(()), |values| values.push(cell, row.line, delimiter));
            if !cell.eq_ignore_ascii_case("nan") {
                let is_number = column.is_ok() && pushed.is_ok() || is_number(cell);
                self.tallies[col][usize::from(!is_number)] += 1;
            }
            if let Err(cause) = pushed {
                *column = Err(bad(format_args!("line {}, field {}: {cause}", row.line, col + 1)));
            }
        }
        self.lines.push(row.line);
        Ok(row.end())
    }

    fn take_names(&mut self, names: &Row, first: &Row) -> Result<()> {
        let (named, width) = (names.end(), self.cols());
        if named > width {
            return Err(bad_line(names.line, format_args!("there are {named} names for {width} columns")));
        }
        self.names = (0..width).map(|col| names.field(col).into()).collect();
        if named == width || names.fields == first.fields {
            return Ok(());
        }
        // R leaves out the name above its row names, which are words or count from 1.
        let counts =
            |values: &Values| (0..self.rows()).all(|row| values.at(row) == c64::from(row as f64 + 1.0));
        let reading = if is_text(first.field(0)) || self.columns[0].as_ref().is_ok_and(counts) {
            self.names.rotate_right(1);
            "the first column was taken for row names"
        } else {
            "they were matched by position, from the left, and may not fit"
        };
        self.warn(names.line, &format!("there are {named} names for {width} columns; {reading}"));
        Ok(())
    }

    /// The number of observations.
    pub fn rows(&self) -> usize {
        self.lines.len()
    }

    /// The number of columns, of numbers or not.
    pub fn cols(&self) -> usize {
        self.columns.len()
    }

    /// The name of a column, if it has one.
    pub fn name(&self, col: usize) -> Option<&str> {
        self.names.get(col).map(String::as_str).filter(|name| !name.is_empty())
    }

    /// Doubts about how the file was understood.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The one column with this name, or failing that with this name in another letter case.
    pub fn position(&self, name: &str) -> Result<usize> {
        let named = || (0..self.cols()).filter_map(|col| Some((col, self.name(col)?)));
        let mut found: Vec<_> = named().filter(|(_, known)| *known == name).collect();
        if found.is_empty() {
            found.extend(named().filter(|(_, known)| known.to_lowercase() == name.to_lowercase()));
        }
        let known: Vec<_> = named().map(|(_, known)| quoted(known.as_bytes())).collect();
        let cause = match found[..] {
            [(col, _)] => return Ok(col),
            [] if known.is_empty() => format!("no column is named {name:?}; the table has no row of names"),
            [] => format!("no column is named {name:?}; the names are {}", known.join(", ")),
            _ => format!("{} columns are named {name:?}", found.len()),
        };
        Err(Error::invalid(cause).during(&self.file))
    }

    /// Whether a column has numbers in at least half of the cells that are filled, and in one at least.
    pub fn is_numeric(&self, col: usize) -> bool {
        col < self.cols() && self.tallies[col][0] >= self.tallies[col][1].max(1)
    }

    /// The line that a row came from.
    pub fn line(&self, row: usize) -> Option<usize> {
        self.lines.get(row).copied()
    }

    /// Puts the file, and the column's name if it has one, in front of an error.
    fn in_column(&self, col: usize, error: Error) -> Error {
        let name = self.name(col).map(|name| format!("column {}", quoted(name.as_bytes())));
        name.into_iter().fold(error, Error::during).during(&self.file)
    }

    /// The numbers of a column, counted from 0, with `None` for an empty cell, an `NA` or a NaN.
    pub fn column_with_gaps<T: Scalar>(&self, col: usize) -> Result<Vec<Option<T>>> {
        let narrow = |values: &Values, row| {
            let value = Some(values.at(row)).filter(|value| !value.is_nan());
            value.map(number::narrow).transpose().map_err(|why| bad_line(self.lines[row], why))
        };
        let column = match self.columns.get(col) {
            Some(Ok(values)) => (0..self.rows()).map(|row| narrow(values, row)).collect(),
            Some(Err(fault)) => Err(fault.clone()),
            None => Err(Error::invalid(format!("the table has only {} columns", self.cols()))),
        };
        column.map_err(|error| self.in_column(col, error))
    }

    /// The same, where a gap is an error.
    pub fn column<T: Scalar>(&self, col: usize) -> Result<Vec<T>> {
        let gap = |line| {
            let cause = "the value is missing; fill it in, or delete the row";
            self.in_column(col, bad(format_args!("line {line}, field {}: {cause}", col + 1)))
        };
        let cells = self.column_with_gaps(col)?.into_iter().zip(&self.lines);
        cells.map(|(cell, line)| cell.ok_or_else(|| gap(line))).collect()
    }
}

/// One of NIST's reference sets has a page of certified values, and then its names after `Data:`.
fn without_certificate(text: &str) -> Cow<'_, str> {
    match text.rsplit_once("\nData:").filter(|_| text.starts_with("NIST/ITL StRD")) {
        Some((page, table)) => ("\n".repeat(page.split('\n').count()) + table).into(),
        None => text.into(),
    }
}

/// Whether a row has values, good or bad, rather than words in the columns where a typical one has numbers.
fn is_data(row: &Row, typical: &Row) -> bool {
    let cells = (0..typical.end()).filter(|&col| is_number(typical.field(col))).map(|col| row.field(col));
    let (words, values): (Vec<_>, Vec<_>) =
        cells.filter(|cell| !matches!(*cell, "" | "-")).partition(|cell| is_text(cell));
    let is_title = row.fields != typical.fields && is_text(&row.cells[0]);
    let is_index_header =
        row.indent == typical.indent + 1 && row.cells.len() > 1 && counts_from_zero(&row.cells);
    values.len() >= words.len().max(1) && !is_title && !is_index_header
}
