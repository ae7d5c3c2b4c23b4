//! Splitting delimited text into rows of trimmed cells.

use std::cmp::Reverse;

use csv::{ReaderBuilder, StringRecordsIntoIter};

use super::cells::is_number;
use crate::text;

/// A row that is neither blank nor a comment.
pub struct Row {
    pub line: usize,
    /// How many empty cells come first.
    pub indent: usize,
    /// From the first cell that is not empty to the last.
    pub cells: Vec<String>,
    /// How many cells there are, with the empty ones at both ends.
    pub fields: usize,
}

impl Row {
    /// The cell in a column of the file, which may be empty.
    pub fn field(&self, col: usize) -> &str {
        col.checked_sub(self.indent).and_then(|cell| self.cells.get(cell)).map_or("", String::as_str)
    }

    /// The number of columns up to the last cell that is not empty.
    pub fn end(&self) -> usize {
        self.indent + self.cells.len()
    }

    fn empty(line: usize) -> Self {
        Self { line, indent: 0, cells: vec![String::new()], fields: 1 }
    }
}

pub struct Rows<'a> {
    records: StringRecordsIntoIter<&'a [u8]>,
    delimiter: u8,
    /// The last few lines with a digit in them, from the end. Titles come first, so these are the surest sample of
    /// the data.
    samples: Vec<&'a str>,
    /// The text from the start of line number `line`.
    uncounted: &'a [u8],
    line: usize,
    len: usize,
}

/// The last line speaks for the file, except where the lines before it show a mark to be part of a note.
fn delimiter_of(sample: &str, lines: &[&str]) -> u8 {
    let unquoted = |line: &str| line.trim().split('"').step_by(2).collect::<String>();
    let uses = |mark: u8| lines.iter().filter(|line| unquoted(line).contains(char::from(mark))).count();
    // The comma comes last, because beside any of the others it is a decimal mark.
    let marks = b";\t|,".iter().copied().filter(|&mark| unquoted(sample).contains(char::from(mark)));
    let most = marks.clone().map(uses).max().unwrap_or(0);
    let blank = if sample.contains('\t') && !unquoted(sample).contains(' ') { b'\t' } else { b' ' };
    marks.into_iter().find(|&mark| 2 * uses(mark) >= most).unwrap_or(blank)
}

impl<'a> Rows<'a> {
    pub fn new(text: &'a str) -> Self {
        const SAMPLES: usize = 32;
        let lines = text.rsplit(['\n', '\r']).filter(|line| !line.trim().is_empty() && !is_comment(line));
        let last: Vec<_> = lines.clone().take(SAMPLES).collect();
        let with_digits = lines.filter(|line| line.contains(|letter: char| letter.is_ascii_digit()));
        let mut samples: Vec<_> = with_digits.take(SAMPLES).collect();
        if samples.is_empty() {
            samples.push(last.first().copied().unwrap_or_default());
        }
        let delimiter = delimiter_of(samples[0], &last);
        Self { samples, ..Self::split(text, delimiter) }
    }

    fn split(text: &'a str, delimiter: u8) -> Self {
        let reader = ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .delimiter(delimiter)
            .from_reader(text.as_bytes());
        let records = reader.into_records();
        Self { records, delimiter, samples: Vec::new(), uncounted: text.as_bytes(), line: 1, len: text.len() }
    }

    pub fn delimiter(&self) -> u8 {
        self.delimiter
    }

    fn sampled(&self) -> impl Iterator<Item = Row> {
        self.samples.iter().map(|line| Rows::split(line, self.delimiter).next().unwrap_or(Row::empty(0)))
    }

    pub fn last_with_a_digit(&self) -> Row {
        self.sampled().next().unwrap_or(Row::empty(0))
    }

    /// Of the last few rows that are as wide as that one, the latest with the most numbers.
    pub fn fullest(&self) -> Row {
        let (fields, numbers) = (self.last_with_a_digit().fields, |row: &Row| {
            row.cells.iter().filter(|cell| is_number(cell)).count()
        });
        let as_wide = self.sampled().filter(|row| row.fields == fields);
        as_wide.min_by_key(|row| Reverse(numbers(row))).unwrap_or(Row::empty(0))
    }

    /// The line of the record that the parser began at `offset`. Its own count leaves out blank lines and CRs.
    fn line_at(&mut self, offset: usize) -> usize {
        while let Some(first) = self.uncounted.first() {
            if self.len - self.uncounted.len() >= offset && !text::is_line_end(first) {
                break;
            }
            (self.uncounted, self.line) = (text::split_line(self.uncounted).1, self.line + 1);
        }
        self.line
    }
}

impl Iterator for Rows<'_> {
    type Item = Row;

    fn next(&mut self) -> Option<Row> {
        loop {
            let record =
                self.records.next()?.expect("text in memory, with rows of any length, always splits");
            let line = self.line_at(record.position().map_or(0, |position| position.byte() as usize));
            // This is how a single column spells a missing value.
            if record.len() == 1 && record[0].is_empty() {
                return Some(Row::empty(line));
            }
            // The parser takes a quote after a space, as in `1, "2"`, for part of the cell.
            let cells = record.iter().map(|cell| cell.trim().trim_matches('"').trim());
            let mut cells: Vec<String> =
                cells.filter(|cell| self.delimiter != b' ' || !cell.is_empty()).map(String::from).collect();
            let Some(last) = cells.iter().rposition(|cell| !cell.is_empty()) else { continue };
            let fields = cells.len();
            cells.truncate(last + 1);
            let indent = cells.iter().take_while(|cell| cell.is_empty()).count();
            cells.drain(..indent);
            if !is_comment(&String::from_utf8_lossy(&self.uncounted[..self.uncounted.len().min(2)])) {
                return Some(Row { line, indent, cells, fields });
            }
        }
    }
}

/// The space tells a comment, as `numpy.savetxt` writes it, from a spreadsheet's `#N/A`.
fn is_comment(line: &str) -> bool {
    line.starts_with("# ") || line.trim_end() == "#"
}
