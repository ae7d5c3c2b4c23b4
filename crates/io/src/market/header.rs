//! The banner and the size line of a Matrix Market file.

use ferrolve_core::{Result, Scalar};

use super::blocks::{Blocks, SPARE_ROOM};
use crate::number::quoted;
use crate::{bad_line, text};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Field {
    Real,
    Complex,
    Pattern,
    /// A pattern whose entries have values all the same, as in some of SuiteSparse's graphs.
    PatternWithValues,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Symmetry {
    General,
    Symmetric,
    Hermitian,
    Skew,
}

impl Symmetry {
    /// What makes entry (j, i) of entry (i, j).
    pub fn reflection<T: Scalar>(self) -> Option<fn(T) -> T> {
        match self {
            Self::General => None,
            Self::Symmetric => Some(|value| value),
            Self::Hermitian => Some(T::conjugate),
            Self::Skew => Some(T::neg),
        }
    }

    /// The first row that an array file lists in this column.
    pub fn first_row(self, col: usize) -> usize {
        match self {
            Self::General => 0,
            Self::Symmetric | Self::Hermitian => col,
            Self::Skew => col + 1,
        }
    }
}

pub struct Header {
    pub vector: bool,
    pub coordinate: bool,
    pub field: Field,
    pub symmetry: Symmetry,
    pub rows: usize,
    pub cols: usize,
    /// How many entries the body lists.
    pub entries: usize,
    /// How many lines come before the body.
    pub lines: usize,
}

impl Header {
    /// Reads the header, and leaves `blocks` at the start of the body.
    pub fn read(blocks: &mut Blocks) -> Result<Self> {
        let (mut banner, mut number, mut bytes) = (None::<Self>, 0, 0);
        while let Some(block) = blocks.next().map_err(|cause| bad_line(number + 1, cause))? {
            let mut rest = &block[..];
            while !rest.is_empty() {
                let line;
                (line, rest) = text::split_line(rest);
                number += 1;
                let line = line.trim_ascii();
                if line.is_empty() || banner.is_some() && line.starts_with(b"%") {
                    continue;
                }
                let line = String::from_utf8_lossy(line).to_ascii_lowercase();
                let words: Vec<&str> = line.split_ascii_whitespace().collect();
                let Some(header) = banner else {
                    banner = Some(Self::from_banner(&words).map_err(|cause| bad_line(number, cause))?);
                    continue;
                };
                blocks.put_back(rest);
                let valued = header.field == Field::Pattern && words_in_first_entry(rest) > 2;
                let field = if valued { Field::PatternWithValues } else { header.field };
                return Self { field, lines: number, ..header }
                    .sized(&words)
                    .map_err(|cause| bad_line(number, cause));
            }
            bytes += block.len() as u64;
            if bytes > SPARE_ROOM {
                return Err(bad_line(
                    number,
                    format_args!("no size line in the first {} MiB", SPARE_ROOM >> 20),
                ));
            }
        }
        let cause = if banner.is_some() { "the file ends before its size line" } else { "the file is empty" };
        Err(bad_line(number.max(1), cause))
    }

    fn from_banner(words: &[&str]) -> Result<Self, String> {
        let ["%%matrixmarket" | "%matrixmarket", object, format, field, symmetry] = *words else {
            return Err("expected a banner such as \"%%MatrixMarket matrix coordinate real general\"".into());
        };
        let vector = choose(object, &[("matrix", false), ("vector", true)])?;
        let coordinate = choose(format, &[("coordinate", true), ("array", false)])?;
        let fields = [
            ("real", Field::Real),
            ("double", Field::Real),
            ("integer", Field::Real),
            ("unsigned-integer", Field::Real),
            ("complex", Field::Complex),
            ("pattern", Field::Pattern),
        ];
        let symmetries = [
            ("general", Symmetry::General),
            ("symmetric", Symmetry::Symmetric),
            ("hermitian", Symmetry::Hermitian),
            ("skew-symmetric", Symmetry::Skew),
        ];
        let (field, symmetry) = (choose(field, &fields)?, choose(symmetry, &symmetries)?);
        if vector && symmetry != Symmetry::General {
            return Err("a vector can only be \"general\"".into());
        }
        if !coordinate && field == Field::Pattern {
            return Err("a pattern needs the coordinate format".into());
        }
        Ok(Self { vector, coordinate, field, symmetry, rows: 0, cols: 0, entries: 0, lines: 0 })
    }

    fn sized(self, words: &[&str]) -> Result<Self, String> {
        let size =
            |word: &&str| word.parse().map_err(|_| format!("{} is not a size", quoted(word.as_bytes())));
        let sizes: Vec<usize> = words.iter().map(size).collect::<Result<_, _>>()?;
        let (rows, cols, listed) = match (self.vector, self.coordinate, &sizes[..]) {
            (false, true, &[rows, cols, entries]) => (rows, cols, Some(entries)),
            (false, false, &[rows, cols]) => (rows, cols, None),
            (true, true, &[rows, entries]) => (rows, 1, Some(entries)),
            (true, false, &[rows]) => (rows, 1, None),
            _ => {
                let shape = if self.vector { "the length" } else { "the rows and columns" };
                let count = if self.coordinate { ", then the number of entries" } else { " alone" };
                return Err(format!("the size line should give {shape}{count}"));
            }
        };
        if self.symmetry != Symmetry::General && rows != cols {
            return Err(format!("the banner's symmetry needs a square matrix, not {rows} x {cols}"));
        }
        let too_large = || format!("{rows} x {cols} is too large; the limit is {} either way", u32::MAX);
        u32::try_from(rows.max(cols)).map_err(|_| too_large())?;
        let implied = || match self.symmetry {
            Symmetry::General => rows.checked_mul(cols),
            Symmetry::Symmetric | Symmetry::Hermitian => Some(rows.checked_mul(rows.checked_add(1)?)? / 2),
            Symmetry::Skew => Some(rows.checked_mul(rows.saturating_sub(1))? / 2),
        };
        Ok(Self { rows, cols, entries: listed.or_else(implied).ok_or_else(too_large)?, ..self })
    }
}

fn words_in_first_entry(body: &[u8]) -> usize {
    let words = |line: &[u8]| {
        let words = line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
        words.take_while(|word| word[0] != b'%').count()
    };
    body.split(text::is_line_end).map(words).find(|&count| count > 0).unwrap_or(0)
}

fn choose<V: Copy>(word: &str, choices: &[(&str, V)]) -> Result<V, String> {
    choices.iter().find(|choice| choice.0 == word).map(|choice| choice.1).ok_or_else(|| {
        let names: Vec<&str> = choices.iter().map(|choice| choice.0).collect();
        format!("the banner says {} where one of {} belongs", quoted(word.as_bytes()), names.join(", "))
    })
}
