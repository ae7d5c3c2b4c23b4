//! The formats, by name. A new one takes a builder and a line of `FORMATS`.

use std::fmt::{self, Debug, Display};
use std::str::FromStr;

use ferrolve_core::{Error, Result, Segments};

use crate::analysis::{Analysis, Structure};
use crate::builders::{adaptive, crsd, dia, drm, hdc, hdia};

pub(crate) type Builder = fn(&Analysis, &Structure) -> Segments;

/// How values are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Keeping {
    Plain,
    Mirrored,
    Dictionary,
}

#[derive(Clone, Copy)]
pub(crate) enum Recipe {
    Rows,
    Balanced,
    Diagonals(Builder, Keeping),
}

/// Where two are expected to be equally fast, the earlier is chosen.
const FORMATS: &[(&str, Recipe)] = &[
    ("csr", Recipe::Rows),
    ("csr-balanced", Recipe::Balanced),
    ("dia", Recipe::Diagonals(dia, Keeping::Plain)),
    ("hdc", Recipe::Diagonals(hdc, Keeping::Plain)),
    ("dia-adaptive", Recipe::Diagonals(adaptive, Keeping::Plain)),
    ("crsd", Recipe::Diagonals(crsd, Keeping::Plain)),
    ("hdia", Recipe::Diagonals(hdia, Keeping::Plain)),
    ("drm", Recipe::Diagonals(drm, Keeping::Plain)),
    ("dia-symmetric", Recipe::Diagonals(dia, Keeping::Mirrored)),
    ("hdc-symmetric", Recipe::Diagonals(hdc, Keeping::Mirrored)),
    ("dia-dictionary", Recipe::Diagonals(dia, Keeping::Dictionary)),
    ("hdc-dictionary", Recipe::Diagonals(hdc, Keeping::Dictionary)),
    ("crsd-dictionary", Recipe::Diagonals(crsd, Keeping::Dictionary)),
];

/// A way to store a sparse matrix for products. It parses from its name, such as `dia` or `hdc-symmetric`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Format(usize);

impl Format {
    /// Every format.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..FORMATS.len()).map(Self)
    }

    /// Its name.
    pub fn name(self) -> &'static str {
        FORMATS[self.0].0
    }

    pub(crate) fn recipe(self) -> Recipe {
        FORMATS[self.0].1
    }

    /// The format with the same structure and plain values.
    pub(crate) fn plain(self) -> Self {
        let base = ["-symmetric", "-dictionary"].iter().find_map(|suffix| self.name().strip_suffix(suffix));
        base.and_then(|base| base.parse().ok()).unwrap_or(self)
    }
}

impl Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl Debug for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::all().find(|format| format.name().eq_ignore_ascii_case(name)).ok_or_else(|| {
            let names = Self::all().map(Self::name).collect::<Vec<_>>().join(", ");
            Error::invalid(format!("`{name}` is not a sparse format; the formats are {names}"))
        })
    }
}
