//! Timing every candidate in every variant, and boiling that down to the entries of a profile.

use std::collections::BTreeMap;

use ferrolve_core::kernels::{Hardware, SpmvKernels};
use ferrolve_core::{Csr, Result, Scalar};

use crate::profile::{csr_bytes, fingerprint, kind, size_class, small_bytes};
use crate::stopwatch::{Stopwatch, contenders, fastest};
use crate::{Analysis, Depth, KernelEntry, MatrixEntry, Offer, Selector, Tuned};

/// The seconds that each variant is timed for.
const TRIAL_SECONDS: f64 = 0.02;
/// A variant must take less than this share of the default's time to replace it.
const CLEAR_WIN: f64 = 0.98;
/// A candidate that is this many times slower than the best says nothing about close choices.
const OUT_OF_THE_RACE: f64 = 2.0;

/// A candidate's predicted time, and its measured time in each variant.
struct Entrant {
    offer: Offer,
    storage: &'static str,
    seconds: Vec<f64>,
}

/// The default variant, unless another clearly takes less.
fn best_variant(seconds: &[f64]) -> usize {
    let handicapped = |variant: usize| seconds[variant] * if variant == 0 { CLEAR_WIN } else { 1.0 };
    (0..seconds.len()).min_by(|&left, &right| handicapped(left).total_cmp(&handicapped(right))).unwrap_or(0)
}

/// Every contender for one matrix, timed.
pub struct Race {
    entrants: Vec<Entrant>,
    size: &'static str,
    fingerprint: String,
    /// The fastest, with its measured time.
    pub winner: Offer,
    /// What is chosen without a profile, with its measured time.
    pub untuned: Offer,
}

impl Race {
    /// Times them.
    pub fn run<K: SpmvKernels, T: Scalar>(kernels: &K, a: &Csr<T>) -> Result<Self> {
        let (hardware, analysis) = (kernels.hardware(), Analysis::new(a, Depth::Promising)?);
        let offers = Selector { hardware: &hardware, tuned: &Tuned::default() }.offers(&analysis);
        let (mut stopwatch, mut entrants) = (Stopwatch::new(kernels, a, &analysis)?, Vec::new());
        let enter = |offer: Offer| {
            let time =
                |variant| Ok(stopwatch.time(Offer { variant, ..offer.clone() }, TRIAL_SECONDS)?.0.seconds);
            let seconds = (0..hardware.variants).map(time).collect::<Result<Vec<_>>>()?;
            let variant = best_variant(&seconds);
            let timed = Offer { variant, seconds: seconds[variant], ..offer.clone() };
            entrants.push(Entrant { storage: kind(offer.candidate.storage(&analysis)), offer, seconds });
            Ok((timed, ()))
        };
        let (winner, ()) = fastest(contenders(&analysis, offers).into_iter().map(enter))?;
        let favourite =
            entrants.iter().min_by(|left, right| left.offer.seconds.total_cmp(&right.offer.seconds));
        let favourite = favourite.expect("there is a winner");
        let untuned = Offer { seconds: favourite.seconds[0], ..favourite.offer.clone() };
        let (size, fingerprint) = (size_class(&hardware, &analysis), fingerprint(a, &analysis));
        Ok(Self { entrants, size, fingerprint, winner, untuned })
    }

    /// What to remember of this very matrix.
    pub fn matrix_entry(&self, name: &str) -> MatrixEntry {
        let Offer { ref candidate, variant, seconds } = self.winner;
        let (fingerprint, format) = (self.fingerprint.clone(), candidate.format.to_string());
        MatrixEntry { fingerprint, name: name.into(), format, variant, seconds }
    }

    /// What some races say of other matrices: for each kind of storage and size class, the best variant, and
    /// the geometric mean of its measured over its predicted time.
    pub fn kernel_entries(races: &[Self]) -> Vec<KernelEntry> {
        let mut groups = BTreeMap::<_, Vec<&Entrant>>::new();
        for race in races {
            let is_close = |entrant: &&Entrant| entrant.seconds[0] <= OUT_OF_THE_RACE * race.winner.seconds;
            for entrant in race.entrants.iter().filter(is_close) {
                groups.entry((entrant.storage, race.size)).or_default().push(entrant);
            }
        }
        let entry = |((storage, size), group): ((&str, &str), Vec<&Entrant>)| {
            let mean_ratio = |variant: usize| {
                let logarithms =
                    group.iter().map(|entrant| (entrant.seconds[variant] / entrant.offer.seconds).ln());
                (logarithms.sum::<f64>() / group.len() as f64).exp()
            };
            let ratios: Vec<f64> = (0..group[0].seconds.len()).map(mean_ratio).collect();
            let variant = best_variant(&ratios);
            KernelEntry { storage: storage.into(), size: size.into(), variant, correction: ratios[variant] }
        };
        groups.into_iter().map(entry).collect()
    }
}

/// Gallery matrices that between them take every kind of storage through every size class, in f64.
pub fn samples(hardware: &Hardware) -> Vec<String> {
    /// Enough to leave any cache behind without taking long to generate.
    const MOST_BYTES: usize = 1 << 30;
    let sizes =
        [small_bytes(hardware) / 2, hardware.cache_bytes / 2, MOST_BYTES.min(4 * hardware.cache_bytes)];
    let of_size = |bytes: usize| {
        let rows = |row_length: usize| bytes / csr_bytes(1, 1, row_length, size_of::<f64>());
        let stencil = |points: usize, options: &str| {
            let side = (rows(points) as f64).cbrt() as usize;
            format!("gallery:stencil:{side}x{side}x{side}:points={points}:{options}")
        };
        [
            stencil(7, "values=symmetric"),
            stencil(27, "values=constant"),
            stencil(7, "holes=0.1"),
            format!("gallery:mesh:{}:degree=15", rows(15)),
            format!("gallery:powerlaw:{}:degree=12", rows(12)),
        ]
    };
    sizes.into_iter().flat_map(of_size).collect()
}
