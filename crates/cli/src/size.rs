//! An amount of memory, as people type it.

/// Powers of 1000 or of 1024.
const PREFIXES: [&str; 4] = ["k", "m", "g", "t"];

/// The bytes of `4GiB`, `500 MB` or `1.5g`. A bare prefix is binary. A bare number is refused, since whoever
/// types 4 does not mean bytes.
pub fn parse(text: &str) -> Result<usize, String> {
    let text = text.trim().to_ascii_lowercase();
    let number = text.trim_end_matches(char::is_alphabetic);
    let unit = &text[number.len()..];
    let prefixed = |(prefix, power)| match unit.strip_prefix(prefix)? {
        "b" => Some(1000f64.powi(power)),
        "ib" | "i" | "" => Some(1024f64.powi(power)),
        _ => None,
    };
    let scale = if unit == "b" { Some(1.0) } else { PREFIXES.into_iter().zip(1..).find_map(prefixed) };
    match scale.zip(number.trim().parse::<f64>().ok()).map(|(scale, number)| scale * number) {
        Some(bytes) if bytes >= 1.0 => Ok(bytes as usize),
        _ => Err("expected a positive size with a unit, such as 4GiB or 500MB".into()),
    }
}
