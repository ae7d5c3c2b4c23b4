//! The values of a table's cells, and the evidence of which decimal mark the file uses.

use ferrolve_core::{Result, c64};

use crate::bad_line;
use crate::number::{self, quoted};

/// How programs spell a value that is missing. Such a cell is never taken for a name.
const MISSING: [&str; 12] = [
    "na", "n/a", "null", "none", "missing", "#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!",
    "#null!",
];

/// Whether a cell holds words, rather than a number or a failed attempt at one.
pub fn is_text(cell: &str) -> bool {
    let lead = cell.chars().find(|letter| letter.is_alphanumeric());
    let is_phrase =
        || cell.split(' ').skip(1).any(|word| word.chars().filter(|c| c.is_alphabetic()).count() > 3);
    let is_rule = cell.len() > 2 && cell.chars().all(|letter| matches!(letter, '-' | '=' | '_'));
    (is_rule || lead.is_some_and(char::is_alphabetic) || is_phrase())
        && parse(cell).is_none()
        && !MISSING.iter().any(|word| word.eq_ignore_ascii_case(cell))
}

pub fn is_number(cell: &str) -> bool {
    parse(cell).is_some()
}

/// The real part, and the imaginary part if one is spelled out.
fn parse(cell: &str) -> Option<(f64, Option<f64>)> {
    let plain = |cell: &str| match number::real(cell.as_bytes()) {
        Some(real) => Some((real, None)),
        None => number::complex(cell).map(|value| (value.re, Some(value.im))),
    };
    plain(cell).or_else(|| plain(&cell.replace(',', ".").replace('−', "-")))
}

/// The values so far, row after row.
#[derive(Default)]
pub struct Values {
    real: Vec<f64>,
    /// Empty until the first complex cell.
    imaginary: Vec<f64>,
    points: Option<Mark>,
    commas: Option<Mark>,
}

/// The first use of a point or a comma within a number.
struct Mark {
    line: usize,
    cell: String,
    /// Whether every use so far could be a thousands separator instead.
    could_group: bool,
}

impl Values {
    pub fn push(&mut self, cell: &str, line: usize, delimiter: u8) -> Result<(), String> {
        if cell.is_empty() {
            return Err("the field is empty; write 0 for a zero".into());
        }
        let (real, imaginary) = parse(cell).ok_or_else(|| number::refusal(cell.as_bytes()))?;
        if delimiter == b',' && matches!(cell.as_bytes(), [b'0', b'0'..=b'9', ..]) {
            return Err(format!(
                "the leading zero of {} suggests that the comma before it is part of a number; use decimal points \
                 and no thousands separators",
                quoted(cell.as_bytes())
            ));
        }
        for (symbol, mark) in [('.', &mut self.points), (',', &mut self.commas)] {
            if let Some((whole, rest)) = cell.split_once(symbol) {
                let mark = mark.get_or_insert_with(|| Mark { line, cell: cell.into(), could_group: true });
                mark.could_group = mark.could_group && could_group(whole, rest);
            }
        }
        if imaginary.is_some() || self.is_complex() {
            self.imaginary.resize(self.real.len(), 0.0);
            self.imaginary.push(imaginary.unwrap_or(0.0));
        }
        self.real.push(real);
        Ok(())
    }

    /// Refuses marks that may not be decimal ones, or warns where the delimiter makes it likely that they are.
    pub fn check_decimal_marks(&self, delimiter: u8) -> Result<Option<String>> {
        let remedy = "use decimal points and no thousands separators";
        let shown = |mark: &Mark| quoted(mark.cell.as_bytes());
        match (&self.points, &self.commas) {
            (Some(point), Some(comma)) => Err(bad_line(
                comma.line,
                format!(
                    "{} has a comma, but {} on line {} a point; {remedy}",
                    shown(comma),
                    shown(point),
                    point.line
                ),
            )),
            (Some(mark), None) | (None, Some(mark)) if mark.could_group && delimiter == b';' => {
                Ok(Some(format!(
                    "line {}: {} was read as a decimal fraction, not as thousands",
                    mark.line,
                    shown(mark)
                )))
            }
            (None, Some(comma)) if comma.could_group => Err(bad_line(
                comma.line,
                format!("{} could be thousands or a decimal fraction; {remedy}", shown(comma)),
            )),
            _ => Ok(None),
        }
    }

    pub fn has_decimal_marks(&self) -> bool {
        self.points.is_some() || self.commas.is_some()
    }

    pub fn is_complex(&self) -> bool {
        !self.imaginary.is_empty()
    }

    pub fn at(&self, entry: usize) -> c64 {
        c64::new(self.real[entry], self.imaginary.get(entry).copied().unwrap_or(0.0))
    }

    pub fn drop_first_column(&mut self, cols: usize) {
        for parts in [&mut self.real, &mut self.imaginary] {
            let mut columns = (0..cols).cycle();
            parts.retain(|_| columns.next() != Some(0));
        }
    }
}

/// Whether the digits on either side of a mark are those of a number such as 12,345.
fn could_group(whole: &str, rest: &str) -> bool {
    let whole = whole.trim_start_matches(['+', '-', '−']);
    (1..=3).contains(&whole.len())
        && !whole.starts_with('0')
        && rest.len() == 3
        && rest.bytes().all(|byte| byte.is_ascii_digit())
}
