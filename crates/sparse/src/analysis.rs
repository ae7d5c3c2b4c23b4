//! One parallel pass over a CSR matrix, which finds all that formats and their selection need.
//!
//! Each task takes a run of rows through every question while it is in cache: row lengths, the diagonals
//! of each hack of 32 rows, symmetry, and repeated rows. Builders then work on hacks, not entries.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use ferrolve_core::kernels::Mirror;
use ferrolve_core::{Csr, Dictionary, Dtype, Error, HACK, Result, Scalar};
use rayon::prelude::*;

use crate::features::{DiagonalFeatures, Features, Moments};
use crate::repeats::Repeats;
use crate::symmetry::Symmetry;
use crate::tally::{Tally, add_up, tally};

/// The most rows to a task, and about how many entries it gets where rows are long. Nothing found depends on
/// the number of threads.
const RUN: usize = 64 * HACK;
const RUN_ENTRIES: usize = 1 << 14;
/// Hacks that are looked at to judge whether a matrix has diagonals at all.
const SAMPLES: usize = 64;
/// An entry counts as lined up when this many rows of its hack share its offset.
const LINED_UP: u32 = 8;
/// Below this share of such entries, no diagonal format can save bytes.
const HOPELESS: f64 = 0.4;

/// How far to look.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    /// Row lengths alone, which is enough for CSR.
    Rows,
    /// Everything, unless a sample shows that the matrix has no diagonals to speak of.
    Promising,
    /// Everything.
    Full,
}

fn hack_rows(hack: usize, rows: usize) -> Range<usize> {
    hack * HACK..rows.min((hack + 1) * HACK)
}

/// The share of entries that are lined up, in a sample of hacks.
fn sample<T: Scalar>(a: &Csr<T>) -> f64 {
    const LONGEST: usize = 1 << 11;
    let hacks = a.rows().div_ceil(HACK);
    let count = |sample: usize| {
        // Steps of the golden ratio fall in step with no grid.
        let hack = if hacks <= SAMPLES {
            sample
        } else {
            ((sample as f64 * 0.618_033_988_75 + 0.5).fract() * hacks as f64) as usize
        };
        let (mut rows, mut tallies) = (hack_rows(hack, a.rows()), Vec::new());
        while rows.len() > 2 * LINED_UP as usize
            && a.row_offsets()[rows.end] - a.row_offsets()[rows.start] > LONGEST
        {
            rows.end -= 1;
        }
        let enough = LINED_UP.min(rows.len() as u32);
        tally(a, rows, &mut tallies);
        let entries = |least| {
            tallies
                .iter()
                .filter(|tally| tally.entries >= least)
                .fold(0.0, |sum, tally| sum + f64::from(tally.entries))
        };
        // Each hack has one vote, so that a dense row in the sample does not speak for the matrix.
        if tallies.is_empty() { 1.0 } else { entries(enough) / entries(0) }
    };
    let votes: Vec<f64> = (0..hacks.min(SAMPLES)).into_par_iter().with_min_len(2).map(count).collect();
    votes.iter().sum::<f64>() / votes.len().max(1) as f64
}

/// The diagonals of each hack in a run of rows, and of the whole run.
#[derive(Debug, Default)]
struct Run {
    tallies: Vec<Tally>,
    starts: Vec<usize>,
    total: Vec<Tally>,
}

impl Run {
    fn new<T: Scalar>(a: &Csr<T>, rows: Range<usize>) -> Self {
        let (mut run, mut one) = (Self { starts: vec![0], ..Self::default() }, Vec::new());
        for hack in rows.start / HACK..rows.end.div_ceil(HACK) {
            tally(a, hack_rows(hack, a.rows()), &mut one);
            run.tallies.extend_from_slice(&one);
            run.starts.push(run.tallies.len());
        }
        add_up((1..run.starts.len()).map(|end| run.hack(end - 1)), &mut one);
        Self { total: one, ..run }
    }

    fn hack(&self, hack: usize) -> &[Tally] {
        &self.tallies[self.starts[hack]..self.starts[hack + 1]]
    }
}

/// Where the entries lie.
#[derive(Debug)]
pub(crate) struct Structure {
    runs: Vec<Run>,
    /// The logarithm of the hacks in a run.
    run_bits: u32,
    /// Over the whole matrix.
    pub diagonals: Vec<Tally>,
}

impl Structure {
    /// The diagonals of one hack.
    pub fn hack(&self, hack: usize) -> &[Tally] {
        self.runs[hack >> self.run_bits].hack(hack & ((1 << self.run_bits) - 1))
    }
}

/// What is known of a matrix.
#[derive(Debug)]
pub struct Analysis {
    /// The numbers that describe it.
    pub features: Features,
    /// Its scalar type.
    pub dtype: Dtype,
    pub(crate) structure: Option<Structure>,
    pub(crate) mirror: Option<Mirror>,
    pub(crate) dictionary: Option<Dictionary>,
}

/// The questions about values, which tasks drop as soon as any of them has found the answer to be no.
struct ValueQuestions {
    symmetry: Symmetry,
    repeats_little: AtomicBool,
    /// Whether a sample finds few distinct rows. It is taken when a run by itself does not.
    repeats_afar: OnceLock<bool>,
}

impl ValueQuestions {
    fn new<T: Scalar>(a: &Csr<T>, mirror: bool, dictionary: bool) -> Self {
        Self {
            symmetry: Symmetry::new(a, mirror),
            repeats_little: AtomicBool::new(!dictionary),
            repeats_afar: OnceLock::new(),
        }
    }

    fn ask<T: Scalar>(&self, a: &Csr<T>, rows: Range<usize>) -> Option<Repeats> {
        self.symmetry.check(a, rows.clone());
        // It takes some hundreds of rows to see that they do not repeat, so one short run speaks for the next.
        let is_asked = rows.start.is_multiple_of(RUN) && !self.repeats_little.load(Relaxed);
        let is_patient = || *self.repeats_afar.get_or_init(|| Repeats::are_likely(a));
        let repeats =
            is_asked.then(|| Repeats::find(a, rows.start..a.rows().min(rows.start + RUN), is_patient))?;
        self.repeats_little.fetch_or(repeats.is_none(), Relaxed);
        repeats
    }

    fn answers<T: Scalar>(
        self,
        a: &Csr<T>,
        repeats: Vec<Option<Repeats>>,
    ) -> (Option<Mirror>, Option<Dictionary>) {
        let repeats = (!self.repeats_little.into_inner()).then(|| repeats.into_iter().flatten().collect());
        (self.symmetry.verdict(), repeats.and_then(|repeats| Repeats::merge(a, repeats)))
    }
}

/// The rows of a task: a power of two, from a hack up to `RUN`.
fn run_rows<T: Scalar>(a: &Csr<T>) -> usize {
    (RUN_ENTRIES * a.rows() / a.nnz().max(1)).next_power_of_two().clamp(HACK, RUN)
}

fn runs<T: Scalar>(a: &Csr<T>) -> impl IndexedParallelIterator<Item = Range<usize>> {
    let (rows, run) = (a.rows(), run_rows(a));
    (0..rows).into_par_iter().step_by(run).map(move |first| first..rows.min(first + run))
}

impl Analysis {
    /// Looks at a matrix.
    pub fn new<T: Scalar>(a: &Csr<T>, depth: Depth) -> Result<Self> {
        let (rows, cols) = (a.rows(), a.cols());
        if rows.max(cols) > i32::MAX as usize - RUN {
            return Err(Error::invalid(format!(
                "a {rows} x {cols} matrix is beyond the limit of 2^31 - {RUN} rows or columns"
            )));
        }
        let lined_up = sample(a);
        let thorough = depth == Depth::Full || depth == Depth::Promising && lined_up >= HOPELESS;
        let questions = ValueQuestions::new(a, thorough, thorough);
        let look = |rows: Range<usize>| {
            let lengths =
                Moments::of(a.row_offsets()[rows.start..=rows.end].windows(2).map(|pair| pair[1] - pair[0]));
            (lengths, (thorough.then(|| Run::new(a, rows.clone())), questions.ask(a, rows)))
        };
        let (lengths, (runs, repeats)): (Vec<_>, (Vec<_>, Vec<_>)) = runs(a).map(look).unzip();

        let (mirror, dictionary) = questions.answers(a, repeats);
        let structure = thorough.then(|| {
            let (runs, mut diagonals) = (runs.into_iter().flatten().collect::<Vec<_>>(), Vec::new());
            add_up(runs.iter().map(|run| &run.total[..]), &mut diagonals);
            Structure { runs, run_bits: (run_rows(a) / HACK).ilog2(), diagonals }
        });
        let lengths = lengths.into_iter().fold(Moments::default(), Moments::join);
        let diagonal = structure.as_ref().map(|structure| {
            let lone = |run: &Run| run.tallies.iter().filter(|tally| tally.entries == 1).count();
            let scatter_points = structure.runs.par_iter().map(lone).sum();
            DiagonalFeatures::new(rows, &structure.diagonals, scatter_points)
        });
        let mut analysis = Self {
            features: Features::new(a, lengths, lined_up, diagonal),
            dtype: T::DTYPE,
            structure,
            mirror,
            dictionary,
        };
        analysis.note_values();
        Ok(analysis)
    }

    /// Looks again at the values alone, for a matrix with the same pattern. Only what is asked about can hold.
    pub fn update_values<T: Scalar>(&mut self, a: &Csr<T>, mirror: bool, dictionary: bool) {
        let questions = ValueQuestions::new(a, mirror, dictionary);
        let repeats = runs(a).map(|rows| questions.ask(a, rows)).collect();
        (self.mirror, self.dictionary) = questions.answers(a, repeats);
        self.note_values();
    }

    fn note_values(&mut self) {
        if let Some(diagonal) = &mut self.features.diagonal {
            diagonal.symmetric = self.mirror.is_some();
            diagonal.distinct_rows = self.dictionary.as_ref().map(|dictionary| dictionary.examples.len());
        }
    }
}
