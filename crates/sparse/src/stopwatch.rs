//! Timing candidates on a device.

use ferrolve_core::kernels::{Buffer, Product, SpmvKernels};
use ferrolve_core::{Csr, Error, ErrorKind, HostMatrix, Order, Part, Result, Scalar};

use crate::{Analysis, Offer, Offers};

/// A candidate that moves this many times the bytes of CSR cannot win, and may not even fit.
const HOPELESS: usize = 3;

/// An offer with its measured time, and the product that was timed.
pub type Timed<T, S> = (Offer, Box<dyn Product<T, S>>);

/// The offers that are worth timing. Of several names for one storage, the first stands for all.
pub(crate) fn contenders(analysis: &Analysis, offers: Offers) -> Vec<Offer> {
    let mut distinct: Vec<Offer> = Vec::new();
    for offer in offers.into_iter().filter_map(|(_, offer)| offer.ok()) {
        let (bytes, storage) = (offer.candidate.footprint.bytes, offer.candidate.storage(analysis));
        if distinct.first().is_none_or(|csr| bytes <= HOPELESS * csr.candidate.footprint.bytes)
            && distinct.iter().all(|known| known.candidate.storage(analysis) != storage)
        {
            distinct.push(offer);
        }
    }
    distinct
}

/// The first of the fastest, keeping no other product alive. Those that lack the memory drop out.
pub(crate) fn fastest<P>(trials: impl Iterator<Item = Result<(Offer, P)>>) -> Result<(Offer, P)> {
    let mut best: Result<(Offer, P)> = Err(Error::invalid("there is no candidate to time"));
    for trial in trials {
        match (trial, &best) {
            (Err(error), _) if error.kind() != ErrorKind::OutOfMemory => return Err(error),
            (Ok(timed), Ok(leader)) if timed.0.seconds < leader.0.seconds => best = Ok(timed),
            (_, Ok(_)) => {}
            (trial, Err(_)) => best = trial,
        }
    }
    best
}

/// A matrix, and vectors to time its products with.
pub struct Stopwatch<'a, K: SpmvKernels, T: Scalar> {
    kernels: &'a K,
    a: &'a Csr<T>,
    analysis: &'a Analysis,
    x: K::Buffer<T>,
    y: K::Buffer<T>,
}

impl<'a, K: SpmvKernels, T: Scalar> Stopwatch<'a, K, T> {
    /// Allocates the vectors.
    pub fn new(kernels: &'a K, a: &'a Csr<T>, analysis: &'a Analysis) -> Result<Self> {
        // Untouched zeros would all be one page of memory, and so always in cache.
        let ones = HostMatrix::from_fn(a.cols(), 1, |_, _| T::from_f64(1.0))?;
        let (x, y) =
            (kernels.upload(ones.view(), Part::All)?, kernels.zeros(a.rows(), 1, Order::ColumnMajor)?);
        Ok(Self { kernels, a, analysis, x, y })
    }

    /// Builds the product of an offer, and runs it for about `budget` seconds.
    pub fn time(&mut self, offer: Offer, budget: f64) -> Result<Timed<T, K::Space>> {
        let storage = offer.candidate.storage(self.analysis);
        let product = self.kernels.prepare_product(self.a, storage, offer.variant)?;
        let seconds = product.seconds(self.x.view(), self.y.view_mut(), budget)?;
        Ok((Offer { seconds, ..offer }, product))
    }
}
