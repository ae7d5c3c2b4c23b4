//! A matrix as text for a terminal: whole if it is small, and otherwise its corners.

use ferrolve::{Matrix, MatrixRef, Result, Scalar};

/// Above this many rows or columns, only `EDGE` at each end are shown.
const MOST_ROWS: usize = 20;
const MOST_COLS: usize = 6;
const EDGE: usize = 3;

/// The indices that are shown, with `None` for the gap.
fn shown(len: usize, most: usize) -> Vec<Option<usize>> {
    if len <= most {
        return (0..len).map(Some).collect();
    }
    (0..EDGE).map(Some).chain([None]).chain((len - EDGE..len).map(Some)).collect()
}

/// The fewest digits that read back as the same value, after a minus sign or the room for one.
fn number<T: Scalar>(value: T) -> String {
    let part = |part: f64, plus: char| {
        let (sign, size) = (if part.is_sign_negative() { '-' } else { plus }, part.abs());
        if T::DTYPE.is_single() { format!("{sign}{:?}", size as f32) } else { format!("{sign}{size:?}") }
    };
    let value = value.to_c64();
    let real = part(value.re, ' ');
    if T::DTYPE.is_complex() { format!("{real}{}j", part(value.im, '+')) } else { real }
}

/// The matrix under a heading, with a hint if any of it is left out.
pub fn titled<T: Scalar>(title: &str, x: &Matrix<T>) -> Result<String> {
    with_hint(title, "-o FILE writes all of it", x.view())
}

/// The same, with another hint.
pub fn with_hint<T: Scalar>(title: &str, hint: &str, x: MatrixRef<'_, T>) -> Result<String> {
    let (rows, cols) = (shown(x.rows(), MOST_ROWS), shown(x.cols(), MOST_COLS));
    let mut lines = vec![String::new(); rows.len()];
    for &col in &cols {
        let cell = |row: &Option<usize>| match row.zip(col) {
            Some((row, col)) => x.get(row, col).map(number),
            None => Ok(" ...".into()),
        };
        let cells = rows.iter().map(cell).collect::<Result<Vec<_>>>()?;
        let width = cells.iter().map(String::len).max().unwrap_or(0);
        lines.iter_mut().zip(cells).for_each(|(line, cell)| *line += &format!(" {cell:width$}"));
    }
    let heading = if rows.contains(&None) || cols.contains(&None) {
        format!("{title} ({} x {}; {hint})", x.rows(), x.cols())
    } else {
        title.into()
    };
    Ok(lines.iter().fold(heading + "\n", |text, line| text + line.trim_end() + "\n"))
}
