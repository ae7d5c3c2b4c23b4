//! A short cut for the ordinary decimal numbers that fill large files.
//!
//! A general parser spends most of its time on mispredicted branches: the sign, the number of digits, the
//! exponent. This one reads eight bytes at a time without them, and declines whatever it is not sure of.

use std::hint::select_unpredictable;

/// The largest power of ten, either way, for which twice 5^q fits in 128 bits.
const REACH: usize = 54;
/// At index q + `REACH`: p and e with p 2^e ≤ 10^q < (p + 1) 2^e, and the top bit of p set.
const POWERS: [(u64, i32); 2 * REACH + 1] = powers();
const TENS: [u64; 9] = [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];

/// The value of the digits that `bytes` start with, and how many there are.
#[inline(always)]
pub fn leading_digits(bytes: [u8; 8]) -> (u64, usize) {
    const EACH: u64 = 0x0101_0101_0101_0101;
    let lanes = u64::from_le_bytes(bytes) ^ (EACH * 0x30);
    let above_nine = (((lanes & (EACH * 0x7f)) + EACH * 0x76) | lanes) & (EACH * 0x80);
    let len = above_nine.trailing_zeros() / 8;
    // Shifting the rest out brings in leading zeros. Neighbours then merge into 2, 4 and 8 digits.
    let ones = lanes.unbounded_shl(64 - 8 * len);
    let twos = (ones.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (twos.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    (fours.wrapping_mul(10_000 << 32 | 1) >> 32, len as usize)
}

/// The correctly rounded number of the form `-1.25e-3` that `text` starts with, and its length.
#[inline(always)]
pub fn prefix(text: &[u8]) -> Option<(f64, usize)> {
    let text = text.first_chunk::<48>()?;
    let negative = text[0] == b'-';
    let start = usize::from(negative);
    let (mut mantissa, whole) = match text[start..] {
        [digit @ b'0'..=b'9', b'.', ..] => (u64::from(digit - b'0'), 1),
        _ => digits_at(text, start).filter(|digits| (1..8).contains(&digits.1))?,
    };
    let (mut len, mut decimals) = (start + whole, 0);
    if text[len] == b'.' {
        // Sixteen decimals are common and more are rare, so only the latter cost a branch.
        let first = digits_at(text, len + 1)?;
        (mantissa, decimals) = (mantissa * TENS[first.1] + first.0, first.1);
        if first.1 == 8 {
            let second = digits_at(text, len + 9)?;
            (mantissa, decimals) = (append(mantissa, second)?, 8 + second.1);
            if text[len + 1 + decimals].is_ascii_digit() {
                let third = digits_at(text, len + 17).filter(|digits| digits.1 < 8)?;
                (mantissa, decimals) = (append(mantissa, third)?, 16 + third.1);
            }
        }
        len += 1 + decimals;
    }

    let marked = matches!(text[len] | 0x20, b'd' | b'e');
    let (minus, signed) = (text[len + 1] == b'-', matches!(text[len + 1], b'+' | b'-'));
    let [first, second, third] = text[len + 1 + usize::from(signed)..].first_chunk()?.map(|byte| byte ^ b'0');
    if marked & ((first > 9) | (second <= 9) & (third <= 9)) {
        return None;
    }
    let exponent =
        select_unpredictable(second > 9, i64::from(first), 10 * i64::from(first) + i64::from(second));
    let exponent = exponent * i64::from(marked) * (1 - 2 * i64::from(minus));
    len += usize::from(marked) * (2 + usize::from(signed) + usize::from(second <= 9));
    let magnitude = scale(mantissa, exponent - decimals as i64)?;
    Some((f64::from_bits(magnitude.to_bits() | u64::from(negative) << 63), len))
}

#[inline(always)]
fn digits_at(text: &[u8], at: usize) -> Option<(u64, usize)> {
    Some(leading_digits(*text.get(at..)?.first_chunk()?))
}

#[inline(always)]
fn append(number: u64, (digits, len): (u64, usize)) -> Option<u64> {
    number.checked_mul(TENS[len])?.checked_add(digits)
}

/// mantissa · 10^exponent, unless it is too near a rounding boundary for 64 bits of the power to decide.
#[inline(always)]
fn scale(mantissa: u64, exponent: i64) -> Option<f64> {
    let &(power, binary) = POWERS.get(usize::try_from(exponent + REACH as i64).ok()?)?;
    if mantissa == 0 {
        return Some(0.0);
    }
    let shift = mantissa.leading_zeros();
    // The exact product lies in [low, low + 2). Rounding is monotonic, so ends that agree settle it.
    let low = ((u128::from(mantissa << shift) * u128::from(power)) >> 66) as i64;
    let unit = f64::from_bits(((1023 + 66 + binary - shift as i32) as u64) << 52);
    (low as f64 == (low + 2) as f64).then_some(low as f64 * unit)
}

const fn powers() -> [(u64, i32); 2 * REACH + 1] {
    let mut table = [(0, 0); 2 * REACH + 1];
    let mut q = 0;
    while q <= REACH {
        let five = 5u128.pow(q as u32);
        // Long division of 1 by 5^q, until the quotient has 64 bits.
        let (mut quotient, mut remainder, mut steps) = (0u64, 1, 0);
        while quotient >> 63 == 0 {
            let bit = 2 * remainder >= five;
            (quotient, steps) = (quotient << 1 | bit as u64, steps + 1);
            remainder = 2 * remainder - bit as u128 * five;
        }
        table[REACH - q] = (quotient, -steps - q as i32);
        let zeros = five.leading_zeros();
        table[REACH + q] = ((five << zeros >> 64) as u64, 64 - zeros as i32 + q as i32);
        q += 1;
    }
    table
}
