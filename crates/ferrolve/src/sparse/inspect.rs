//! What selection sees in a matrix, without building anything.

use ferrolve_core::kernels::SpmvKernels;
use ferrolve_sparse::{Offer, Selector, Survey};

use super::placement::place;
use super::{Features, Format, Reason, SparseMatrix};
use crate::place::with_kernels;
use crate::profile::Profile;
use crate::{Device, Result, Scalar};

/// What one product is expected to cost in some format.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Estimate {
    /// The bytes that it moves, with x read once and y written once.
    pub bytes: usize,
    /// Its predicted time.
    pub seconds: f64,
}

/// The structure of a matrix, and what each format would make of it on one device.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Inspection {
    /// Where an operator would run.
    pub device: Device,
    /// The numbers that describe the matrix.
    pub features: Features,
    /// Every format, in the order of [`Format::all`], with its cost or why it is refused.
    pub candidates: Vec<(Format, Result<Estimate>)>,
    /// The format that [`Operator::tuned`](super::Operator::tuned) would choose.
    pub format: Format,
    /// Why.
    pub reason: Reason,
    /// As in an [operator's report](super::OperatorReport::warnings).
    pub warnings: Vec<String>,
}

/// Analyses a matrix in full, and predicts the time of each format.
///
/// ```
/// use ferrolve::{Device, io::Source, sparse::inspect, tuning::Profile};
///
/// let a = Source::open("gallery:poisson2d:100")?.sparse::<f64>()?;
/// let found = inspect(&Device::cpu(), &a, &Profile::empty())?;
/// assert_eq!(found.features.diagonal.map(|diagonal| diagonal.diagonals), Some(5));
/// # Ok::<(), ferrolve::Error>(())
/// ```
pub fn inspect<T: Scalar>(device: &Device, a: &SparseMatrix<T>, profile: &Profile) -> Result<Inspection> {
    let survey = |place| {
        let hardware = with_kernels!(place, |kernels| kernels.hardware());
        let (tuned, warning) = profile.entry(&hardware);
        Ok((Selector { hardware: &hardware, tuned: &tuned }.survey(&a.csr)?, warning))
    };
    let ((Survey { features, offers, choice: (format, reason) }, warning), device, _) =
        place(device, a, None, survey).map_err(|error| error.during("inspect"))?;
    let estimate = |offer: Offer| Estimate { bytes: offer.candidate.footprint.bytes, seconds: offer.seconds };
    let candidates = offers.into_iter().map(|(format, offer)| (format, offer.map(estimate))).collect();
    Ok(Inspection { device, features, candidates, format, reason, warnings: warning.into_iter().collect() })
}
