//! One format, worked out for one matrix: whether it can be used, and what it would move.

use std::sync::{Arc, LazyLock};

use ferrolve_core::kernels::{Hardware, Storage, Values};
use ferrolve_core::{Error, HACK, Patterns, Result, Segments};
use rayon::prelude::*;

use crate::analysis::Analysis;
use crate::builders::{INDEX, structure_bytes};
use crate::format::{Format, Keeping, Recipe};

/// A format is refused when it would store more than this many values for each entry,
const MOST_PADDING: usize = 32;
/// beyond this many, which harm nobody.
const FREE_SLOTS: usize = 1 << 16;

/// What a product in some format has to read and write.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Footprint {
    /// All that one product moves, with x read once and y written once.
    pub bytes: usize,
    /// Products with a value on a stored diagonal, padding included.
    pub slots: usize,
    /// The most diagonals in a segment.
    pub widest: usize,
    /// The share of those products that have code of their own.
    pub compiled: f64,
    /// How many patterns do.
    pub codelets: usize,
}

/// A format that suits a matrix.
#[derive(Clone, Debug)]
pub struct Candidate {
    /// Its name.
    pub format: Format,
    /// Its cost.
    pub footprint: Footprint,
    segments: Option<Arc<Segments>>,
    /// Whether it is a dictionary on a device that has no use for its segments.
    has_whole_rows: bool,
}

/// A candidate, as it would run on one device.
#[derive(Clone, Debug)]
pub struct Offer {
    /// What would run.
    pub candidate: Candidate,
    /// Which variant of its kernel.
    pub variant: usize,
    /// The time of one product.
    pub seconds: f64,
}

/// Every format, with its offer or why it is refused, in the order of `Format::all`.
pub type Offers = Vec<(Format, Result<Offer>)>;

static NO_SEGMENTS: LazyLock<Segments> = LazyLock::new(|| Segments {
    height: HACK,
    patterns: Patterns::default(),
    pattern_of: Vec::new(),
    order: None,
    left_out: 0,
});

impl Candidate {
    /// Works out one format, or says why the matrix does not suit it. Nothing of its size is allocated.
    pub fn new(analysis: &Analysis, format: Format) -> Result<Self> {
        Self::on(analysis, format, build(analysis, format))
    }

    /// The same for every format, in the order of `Format::all`.
    pub fn all(analysis: &Analysis) -> Vec<(Format, Result<Self>)> {
        let plain: Vec<_> = Format::all().filter(|format| format.plain() == *format).collect();
        let family = |&base: &Format| {
            let segments = build(analysis, base);
            let members = Format::all().filter(|format| format.plain() == base);
            members.map(|format| (format, Self::on(analysis, format, segments.clone()))).collect::<Vec<_>>()
        };
        let mut all: Vec<_> = plain.par_iter().with_max_len(1).flat_map_iter(family).collect();
        all.sort_by_key(|(format, _)| Format::all().position(|known| known == *format));
        all
    }

    /// The same structure after the values have changed: in the same format if they still allow it, and
    /// otherwise with plain values.
    pub fn after_update(&self, analysis: &Analysis) -> Result<Self> {
        Self::on(analysis, self.format, self.segments.clone())
            .or_else(|_| Self::on(analysis, self.format.plain(), self.segments.clone()))
    }

    fn on(analysis: &Analysis, format: Format, segments: Option<Arc<Segments>>) -> Result<Self> {
        let refuse =
            |why: String| Error::invalid(format!("the format {format} does not suit this matrix: {why}"));
        let (features, value) = (&analysis.features, analysis.dtype.bytes());
        let vectors = (features.rows + features.cols) * value;
        let Recipe::Diagonals(_, keeping) = format.recipe() else {
            let bytes = vectors + features.nnz * (value + INDEX) + (features.rows + 1) * INDEX;
            return Ok(Self {
                format,
                footprint: Footprint { bytes, ..Footprint::default() },
                segments: None,
                has_whole_rows: false,
            });
        };
        let segments =
            segments.ok_or_else(|| refuse("too few of its entries line up on diagonals".into()))?;

        let check_padding = |stored: usize| {
            let times = stored / features.nnz.max(1);
            let why = || {
                format!(
                    "padding would make it {times} times as large, and the limit is {MOST_PADDING}; use hdc, crsd or csr"
                )
            };
            if stored <= MOST_PADDING * features.nnz + FREE_SLOTS {
                Ok(stored * value)
            } else {
                Err(refuse(why()))
            }
        };
        let slots = segments.slots();
        let plain = check_padding(slots)?;
        let values = match keeping {
            Keeping::Plain => plain,
            Keeping::Mirrored => {
                analysis.mirror.ok_or_else(|| refuse("it is not exactly symmetric or Hermitian".into()))?;
                segments.patterns.all().iter().filter(|&&offset| offset >= 0).count()
                    * segments.pattern_of.len()
                    * segments.height
                    * value
            }
            Keeping::Dictionary => {
                let dictionary = analysis
                    .dictionary
                    .as_ref()
                    .ok_or_else(|| refuse("its rows repeat too little".into()))?;
                features.rows * dictionary.code_bytes()
                    + check_padding(dictionary.examples.len() * segments.diagonals().len())?
            }
        };
        let remainder = match segments.left_out {
            0 => 0,
            entries => {
                entries * (value + INDEX)
                    + entries.min(features.rows) * INDEX
                    + features.rows / HACK * 2 * INDEX
            }
        };

        let width = |pattern: u32| segments.patterns.span(pattern).len();
        let codelets = segments.codelets();
        let compiled: usize =
            codelets.iter().map(|&(pattern, uses)| width(pattern) * uses * segments.height).sum();
        let footprint = Footprint {
            bytes: vectors + values + remainder + structure_bytes(&segments),
            slots,
            widest: (0..segments.patterns.count() as u32).map(width).max().unwrap_or(0),
            compiled: if slots == 0 { 1.0 } else { compiled as f64 / slots as f64 },
            codelets: codelets.len(),
        };
        Ok(Self { format, footprint, segments: Some(segments), has_whole_rows: false })
    }

    /// As one device runs it. On a CPU every dictionary is the same product: whole rows, in runs of one code.
    pub fn adapted(self, hardware: &Hardware, analysis: &Analysis) -> Self {
        let (Storage::Diagonals(_, Values::Dictionary(words)), false) =
            (self.storage(analysis), hardware.is_gpu)
        else {
            return self;
        };
        let (features, value) = (&analysis.features, analysis.dtype.bytes());
        let runs = 1 + words
            .codes
            .iter()
            .zip(words.codes.iter().skip(1))
            .filter(|(code, next)| code != next)
            .count();
        let entries = (words.examples.len() as f64 * features.row_mean) as usize;
        let bytes = (features.rows + features.cols) * value + runs * INDEX + entries * (value + INDEX);
        let footprint = Footprint {
            bytes,
            slots: features.nnz,
            widest: features.longest_row,
            compiled: 1.0,
            codelets: 0,
        };
        Self { footprint, has_whole_rows: true, ..self }
    }

    /// What to ask a back end for. Candidates with equal storage are the same product under two names.
    pub fn storage<'a>(&'a self, analysis: &'a Analysis) -> Storage<'a> {
        const CHECKED: &str = "a candidate is used with the analysis that it came from";
        let keeping = match self.format.recipe() {
            Recipe::Rows => return Storage::Rows,
            Recipe::Balanced => return Storage::Balanced,
            Recipe::Diagonals(_, keeping) => keeping,
        };
        let values = match keeping {
            Keeping::Plain => Values::Plain,
            Keeping::Mirrored => Values::Mirrored(analysis.mirror.expect(CHECKED)),
            Keeping::Dictionary => Values::Dictionary(analysis.dictionary.as_ref().expect(CHECKED)),
        };
        let segments =
            if self.has_whole_rows { &NO_SEGMENTS } else { self.segments.as_deref().expect(CHECKED) };
        Storage::Diagonals(segments, values)
    }
}

fn build(analysis: &Analysis, format: Format) -> Option<Arc<Segments>> {
    match format.recipe() {
        Recipe::Diagonals(builder, _) => {
            analysis.structure.as_ref().map(|structure| Arc::new(builder(analysis, structure)))
        }
        _ => None,
    }
}
