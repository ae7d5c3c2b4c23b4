//! Numbers as text spells them, and their conversion to the type that the caller asked for.

use ferrolve_core::{Scalar, c64};

use crate::decimal;

/// The number at the start of `text`, and its length. Fortran's `D` exponent is understood.
///
/// A number too large for `f64` is not one: only a spelled-out infinity is infinite.
#[inline(always)]
pub fn prefix(text: &[u8]) -> Option<(f64, usize)> {
    decimal::prefix(text).or_else(|| general_prefix(text))
}

fn general_prefix(text: &[u8]) -> Option<(f64, usize)> {
    let (value, len) = fast_float2::parse_partial::<f64, _>(text).ok()?;
    if matches!(text.get(len), Some(b'd' | b'D')) {
        return fortran_prefix(text, len);
    }
    (!value.is_infinite() || text[len - 1].is_ascii_alphabetic()).then_some((value, len))
}

/// Scaling the parsed mantissa would round twice, so the number is spelled again with an `e`.
#[cold]
fn fortran_prefix(text: &[u8], marker: usize) -> Option<(f64, usize)> {
    let exponent = text[marker + 1..].iter().take_while(|byte| matches!(byte, b'0'..=b'9' | b'+' | b'-'));
    let mut spelled = text[..=marker + exponent.count()].to_vec();
    spelled[marker] = b'e';
    prefix(&spelled)
}

/// The real number that is the whole of `text`.
pub fn real(text: &[u8]) -> Option<f64> {
    prefix(text).filter(|found| found.1 == text.len()).map(|found| found.0)
}

/// The complex number that is the whole of `text`: `2j`, `1+2j`, `(1+2j)` or `1 - 2i`.
pub fn complex(text: &str) -> Option<c64> {
    let bare = text.strip_prefix('(').and_then(|inner| inner.strip_suffix(')')).unwrap_or(text);
    let parts = bare.strip_suffix(['i', 'j', 'I', 'J'])?.as_bytes();
    let (first, len) = prefix(parts)?;
    match parts[len..].trim_ascii_start() {
        [] => Some(c64::new(0.0, first)),
        [b'+', second @ ..] => Some(c64::new(first, real(second.trim_ascii_start())?)),
        [b'-', second @ ..] => Some(c64::new(first, -real(second.trim_ascii_start())?)),
        _ => None,
    }
}

/// Why `word` is not a number.
#[cold]
pub fn refusal(word: &[u8]) -> String {
    let in_range = word.iter().map(|&byte| if matches!(byte, b'd' | b'D') { b'e' } else { byte });
    if fast_float2::parse::<f64, _>(in_range.collect::<Vec<_>>()).is_ok() {
        return format!("{} is too large for f64", quoted(word));
    }
    let hint = if word.contains(&b',') { "; write a decimal point and no thousands separators" } else { "" };
    format!("{} is not a number{hint}", quoted(word))
}

/// A piece of a file, short and printable enough for a message.
pub fn quoted(word: &[u8]) -> String {
    const LONGEST: usize = 40;
    let shown = String::from_utf8_lossy(&word[..word.len().min(LONGEST)]);
    format!("{shown:?}{}", if word.len() > LONGEST { "..." } else { "" })
}

/// `value` rounded to `T`, unless that would lose more than its last digits.
#[inline(always)]
pub fn narrow<T: Scalar>(value: c64) -> Result<T, String> {
    let narrowed = T::from_c64(value);
    let overflows = |wide: f64, narrow: f64| wide.is_finite() && narrow.is_infinite();
    let back = narrowed.to_c64();
    let drops_imaginary = !T::DTYPE.is_complex() && value.im != 0.0;
    if drops_imaginary || overflows(value.re, back.re) || overflows(value.im, back.im) {
        return Err(loss::<T>(value));
    }
    Ok(narrowed)
}

#[cold]
fn loss<T: Scalar>(value: c64) -> String {
    let dtype = T::DTYPE;
    if dtype.is_complex() {
        format!("{value:e} is too large for {dtype}; read it as c64")
    } else if value.im == 0.0 {
        format!("{:e} is too large for {dtype}; read it as f64", value.re)
    } else {
        format!("{value:e} is complex, which {dtype} cannot hold; read it as c32 or c64")
    }
}
