//! Intervals and shifts, as they are typed.

use std::str::FromStr;

use ferrolve::c64;

/// `LOW:HIGH`, of which either may be left out.
#[derive(Clone, Copy, Debug)]
pub struct Bounds<N>(pub Option<N>, pub Option<N>);

impl<N: FromStr> FromStr for Bounds<N> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (low, high) =
            text.split_once(':').ok_or("give two bounds with a colon between them, such as 0:10")?;
        let bound = |text: &str| {
            let number = Some(text.trim()).filter(|text| !text.is_empty());
            number
                .map(|number| number.parse().map_err(|_| format!("`{number}` cannot be a bound here")))
                .transpose()
        };
        Ok(Self(bound(low)?, bound(high)?))
    }
}

/// A real or complex number, whose imaginary unit is i or j.
pub fn parse_shift(text: &str) -> Result<c64, String> {
    let shift = text.trim().trim_matches(['(', ')']).to_ascii_lowercase().parse::<c64>().ok();
    shift
        .filter(|shift| shift.is_finite())
        .ok_or_else(|| "expected a finite number, such as 2.5, -1e-3 or 1+2i".into())
}
