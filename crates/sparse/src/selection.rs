//! Choosing a format for a matrix: by name, from a profile, by predicted time, or by trying them.

use std::fmt::{self, Display};

use ferrolve_core::kernels::{Hardware, Product, SpmvKernels};
use ferrolve_core::{Csr, Result, Scalar};

use crate::format::{Keeping, Recipe};
use crate::profile::csr_bytes;
use crate::stopwatch::{Stopwatch, contenders, fastest};
use crate::{Analysis, Candidate, Depth, Features, Format, Offer, Offers, Tuned, has_model, predict};

/// Bytes of CSR that one thread takes through the analysis, or through a conversion, in a second.
const PASS_RATE: f64 = 3e9;
/// Threads add up less than linearly in a pass over memory.
const THREAD_SCALING: f64 = 0.7;
/// The seconds that each candidate is timed for when the caller asks for measurement.
const TRIAL_SECONDS: f64 = 0.01;

/// The share of its time by which the winner of a race is taken to lead, at least.
const LEAST_LEAD: f64 = 0.03;

/// What the caller has said about the choice.
#[derive(Clone, Copy, Debug, Default)]
pub struct Request {
    /// The format to use.
    pub format: Option<Format>,
    /// How many products will follow.
    pub products: Option<u64>,
    /// Whether to time the candidates rather than predict.
    pub measure: bool,
}

/// Why an operator has the format that it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reason {
    /// The caller named it.
    Named,
    /// A trained model predicts it to be the fastest.
    Model,
    /// There is no model for the device, and it moves the fewest bytes.
    Bytes,
    /// Too few entries line up on diagonals for anything but CSR to be considered.
    NoDiagonals,
    /// It was the fastest when the candidates were timed, during set-up.
    Measured,
    /// It was the fastest when this matrix was tuned.
    Remembered,
    /// A faster format would not pay for its set-up within the expected number of products.
    FewProducts,
    /// New values no longer allow the symmetric or dictionary layout that was chosen.
    ValuesChanged,
}

impl Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Named => "asked for by name",
            Self::Model => "predicted to be the fastest",
            Self::Bytes => "expected to be the fastest, by bytes moved",
            Self::NoDiagonals => "too few entries line up on diagonals to consider more than CSR",
            Self::Measured => "measured to be the fastest",
            Self::Remembered => "the fastest when this matrix was tuned",
            Self::FewProducts => "a conversion would not pay back in so few products",
            Self::ValuesChanged => "the new values need a plain layout",
        })
    }
}

/// A device, and what tuning has learned about it.
#[derive(Clone, Copy, Debug)]
pub struct Selector<'a> {
    /// The device.
    pub hardware: &'a Hardware,
    /// Its profile.
    pub tuned: &'a Tuned,
}

/// What a matrix offers, and what would be chosen if nothing were asked for.
#[derive(Debug)]
pub struct Survey {
    /// All of its features.
    pub features: Features,
    /// Every format.
    pub offers: Offers,
    /// The choice.
    pub choice: (Format, Reason),
}

/// A choice, with the analysis that new values on the same pattern can reuse.
#[derive(Debug)]
pub struct Selection {
    analysis: Analysis,
    /// As it was first made. Values that lose their symmetry may regain it.
    first: (Offer, Reason),
    /// What is in use.
    pub offer: Offer,
    /// Why.
    pub reason: Reason,
}

type Prepared<T, S> = (Selection, Box<dyn Product<T, S>>);

/// The first of the cheapest. CSR suits every matrix, so there is one.
fn cheapest(offers: &Offers, cost: impl Fn(&Offer) -> f64) -> &Offer {
    let suitable = offers.iter().filter_map(|(_, offer)| offer.as_ref().ok());
    suitable.min_by(|left, right| cost(left).total_cmp(&cost(right))).expect("CSR is never refused")
}

fn is_diagonal(format: Format) -> bool {
    matches!(format.recipe(), Recipe::Diagonals(..))
}

/// The bytes of a product in CSR, and the seconds of a pass over them on the host.
fn pass_over<T: Scalar>(a: &Csr<T>) -> (f64, f64) {
    let bytes = csr_bytes(a.rows(), a.cols(), a.nnz(), size_of::<T>()) as f64;
    (bytes, bytes / (PASS_RATE * (rayon::current_num_threads() as f64).powf(THREAD_SCALING)))
}

impl Selector<'_> {
    fn offer(&self, analysis: &Analysis, candidate: Candidate) -> Offer {
        let candidate = candidate.adapted(self.hardware, analysis);
        let (variant, correction) = self.tuned.kernel(self.hardware, analysis, &candidate);
        Offer { seconds: correction * predict(self.hardware, analysis, &candidate), variant, candidate }
    }

    pub(crate) fn offers(&self, analysis: &Analysis) -> Offers {
        let offer = |candidate| self.offer(analysis, candidate);
        Candidate::all(analysis).into_iter().map(|(format, found)| (format, found.map(offer))).collect()
    }

    /// Whether this many products could repay an analysis and a conversion, were the matrix to take no
    /// bytes at all afterwards.
    fn could_repay<T: Scalar>(&self, a: &Csr<T>, products: u64) -> bool {
        let (bytes, pass) = pass_over(a);
        let saved = (bytes - ((a.rows() + a.cols()) * size_of::<T>()) as f64) / self.hardware.bandwidth;
        products as f64 * saved > 2.0 * pass + self.hardware.compile_seconds
    }

    /// The profile's winner if it still suits the matrix, and otherwise the least predicted time.
    fn expected_best<T: Scalar>(&self, a: &Csr<T>, analysis: &Analysis, offers: &Offers) -> (Offer, Reason) {
        let remembered = self.tuned.winner(a, analysis).and_then(|(winner, variant, seconds)| {
            let offer = offers.iter().find(|(format, _)| *format == winner)?.1.as_ref().ok()?;
            Some((Offer { variant, seconds, ..offer.clone() }, Reason::Remembered))
        });
        remembered.unwrap_or_else(|| {
            let reason = match analysis.structure {
                None => Reason::NoDiagonals,
                Some(_) if has_model(self.hardware) => Reason::Model,
                Some(_) => Reason::Bytes,
            };
            (cheapest(offers, |offer| offer.seconds).clone(), reason)
        })
    }

    /// Chooses, and builds the product.
    pub fn prepare<K: SpmvKernels, T: Scalar>(
        &self,
        kernels: &K,
        a: &Csr<T>,
        request: Request,
    ) -> Result<Prepared<T, K::Space>> {
        let depth = match request {
            Request { format: Some(format), .. } if is_diagonal(format) => Depth::Full,
            Request { format: Some(_), .. } => Depth::Rows,
            Request { products: Some(products), .. } if !self.could_repay(a, products) => Depth::Rows,
            _ => Depth::Promising,
        };
        let analysis = Analysis::new(a, depth)?;
        let (offer, reason) = if let Some(format) = request.format {
            (self.offer(&analysis, Candidate::new(&analysis, format)?), Reason::Named)
        } else if depth == Depth::Rows {
            (cheapest(&self.offers(&analysis), |offer| offer.seconds).clone(), Reason::FewProducts)
        } else if request.measure {
            let mut stopwatch = Stopwatch::new(kernels, a, &analysis)?;
            let trials = contenders(&analysis, self.offers(&analysis));
            let (offer, product) =
                fastest(trials.into_iter().map(|offer| stopwatch.time(offer, TRIAL_SECONDS)))?;
            return Ok((Selection::new(analysis, offer, Reason::Measured), product));
        } else {
            self.worth_its_set_up(a, &analysis, request.products)
        };
        let product = kernels.prepare_product(a, offer.candidate.storage(&analysis), offer.variant)?;
        Ok((Selection::new(analysis, offer, reason), product))
    }

    /// The expected best, unless CSR would be through the products sooner. The analysis is paid for by now.
    fn worth_its_set_up<T: Scalar>(
        &self,
        a: &Csr<T>,
        analysis: &Analysis,
        products: Option<u64>,
    ) -> (Offer, Reason) {
        let offers = self.offers(analysis);
        let (best, reason) = self.expected_best(a, analysis, &offers);
        let Some(products) = products.filter(|_| is_diagonal(best.candidate.format)) else {
            return (best, reason);
        };
        let csr =
            cheapest(
                &offers,
                |offer| if is_diagonal(offer.candidate.format) { f64::MAX } else { offer.seconds },
            );
        // A remembered winner has beaten CSR, whatever is predicted of that.
        let least = if reason == Reason::Remembered { LEAST_LEAD * best.seconds } else { f64::MIN };
        if products as f64 * (csr.seconds - best.seconds).max(least)
            > pass_over(a).1 + self.hardware.compile_seconds
        {
            (best, reason)
        } else {
            (csr.clone(), Reason::FewProducts)
        }
    }

    /// Works out every format, also those that `prepare` would not look at, and makes its choice.
    pub fn survey<T: Scalar>(&self, a: &Csr<T>) -> Result<Survey> {
        let mut analysis = Analysis::new(a, Depth::Promising)?;
        let mut offers = self.offers(&analysis);
        let (best, reason) = self.expected_best(a, &analysis, &offers);
        if analysis.structure.is_none() {
            analysis = Analysis::new(a, Depth::Full)?;
            let unseen = offers.iter_mut().zip(self.offers(&analysis));
            unseen.filter(|(_, full)| is_diagonal(full.0)).for_each(|(offer, full)| *offer = full);
        }
        Ok(Survey { features: analysis.features, offers, choice: (best.candidate.format, reason) })
    }

    /// Builds the product for new values on the pattern that `selection` was made for. After a failure
    /// the selection still describes the old product.
    pub fn update<K: SpmvKernels, T: Scalar>(
        &self,
        kernels: &K,
        a: &Csr<T>,
        selection: &mut Selection,
    ) -> Result<Box<dyn Product<T, K::Space>>> {
        let Selection { analysis, first: (first, first_reason), .. } = selection;
        if let Recipe::Diagonals(_, keeping @ (Keeping::Mirrored | Keeping::Dictionary)) =
            first.candidate.format.recipe()
        {
            analysis.update_values(a, keeping == Keeping::Mirrored, keeping == Keeping::Dictionary);
        }
        let candidate = first.candidate.after_update(analysis)?;
        let (offer, reason) = if candidate.format == first.candidate.format {
            (Offer { candidate: candidate.adapted(self.hardware, analysis), ..*first }, *first_reason)
        } else if *first_reason != Reason::Named {
            // Plain values may make the same segments far worse than another format.
            (cheapest(&self.offers(analysis), |offer| offer.seconds).clone(), Reason::ValuesChanged)
        } else {
            (self.offer(analysis, candidate), Reason::ValuesChanged)
        };
        let storage = offer.candidate.storage(analysis);
        let product = kernels.prepare_product(a, storage, offer.variant)?;
        (selection.offer, selection.reason) = (offer, reason);
        Ok(product)
    }
}

impl Selection {
    fn new(analysis: Analysis, offer: Offer, reason: Reason) -> Self {
        Self { analysis, first: (offer.clone(), reason), offer, reason }
    }
}
