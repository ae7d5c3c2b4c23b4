//! The `name=value` fields of a gallery name, and the numbers in it.

use std::fmt::Debug;
use std::ops::RangeInclusive;
use std::str::FromStr;

use ferrolve_core::{Error, Result};

/// Options that a family takes one by one. What it leaves is a mistake.
pub struct Options<'a> {
    given: Vec<(&'a str, &'a str)>,
    asked: Vec<&'static str>,
}

impl<'a> Options<'a> {
    /// Splits a name into its plain words and its options.
    pub fn split(spec: &'a str) -> (Vec<&'a str>, Self) {
        let given = spec.split(':').filter_map(|field| field.split_once('=')).collect();
        (spec.split(':').filter(|field| !field.contains('=')).collect(), Self { given, asked: Vec::new() })
    }

    /// The last value given for `name`.
    pub fn take(&mut self, name: &'static str) -> Option<&'a str> {
        self.asked.push(name);
        self.given.extract_if(.., |(given, _)| *given == name).last().map(|(_, value)| value)
    }

    pub fn number<N>(&mut self, name: &'static str, range: RangeInclusive<N>, default: N) -> Result<N>
    where
        N: FromStr + PartialOrd + Debug,
    {
        self.take(name).map_or(Ok(default), |word| within(range, word, name))
    }

    /// Refuses any option that `family` has not asked for.
    pub fn finish(self, family: &str) -> Result<()> {
        self.given.first().map_or(Ok(()), |(name, _)| {
            Err(Error::invalid(format!(
                "{family} has no option {name:?}; it takes {}",
                self.asked.join(", ")
            )))
        })
    }
}

pub fn whole<N: FromStr>(word: &str, what: &str) -> Result<N> {
    word.parse().map_err(|_| Error::invalid(format!("{what} must be a whole number, not {word:?}")))
}

pub fn within<N: FromStr + PartialOrd + Debug>(
    range: RangeInclusive<N>,
    word: &str,
    what: &str,
) -> Result<N> {
    word.parse().ok().filter(|number| range.contains(number)).ok_or_else(|| {
        let (least, most) = range.into_inner();
        Error::invalid(format!("{what} must be a number from {least:?} to {most:?}, not {word:?}"))
    })
}

/// Refuses an order that a column index cannot hold.
pub fn check_order(n: usize) -> Result<()> {
    let too_large = |_| Error::invalid(format!("the matrix would have over {} rows", u32::MAX));
    u32::try_from(n).map(drop).map_err(too_large)
}
