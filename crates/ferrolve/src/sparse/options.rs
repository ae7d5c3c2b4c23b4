//! What can be asked of an operator's set-up, and what it says about itself.

use std::time::Duration;

use ferrolve_sparse::Request;

use super::{Format, Reason};
use crate::profile::Profile;

/// How to set up an [`Operator`](super::Operator). The default predicts the fastest format.
///
/// ```
/// use ferrolve::{Device, Operator, OperatorOptions, SparseMatrix};
///
/// let a = SparseMatrix::from_triplets((2, 3), [(0, 0, 1.0), (0, 1, 2.0), (1, 2, 3.0)])?;
/// let options = OperatorOptions::new().format("hdia".parse()?).adjoint();
/// let op = Operator::with_options(&Device::cpu(), &a, &options)?;
/// let mut y = [0.0; 3];
/// op.apply(&[1.0, 10.0], &mut y)?;
/// assert_eq!((y, op.format().name()), ([1.0, 2.0, 30.0], "hdia"));
/// # Ok::<(), ferrolve::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct OperatorOptions {
    pub(super) request: Request,
    pub(crate) adjoint: bool,
    profile: Option<Profile>,
}

impl OperatorOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Uses this format, whatever else is asked for. If it does not suit the matrix, set-up fails and says why.
    pub fn format(mut self, format: Format) -> Self {
        self.request.format = Some(format);
        self
    }

    /// Makes the operator Aᴴ, the conjugate transpose, rather than A. Set-up then transposes the
    /// matrix, so that products are as fast as any others.
    pub fn adjoint(self) -> Self {
        Self { adjoint: true, ..self }
    }

    /// Says how many products will follow. If they would not repay analysing and converting the matrix
    /// and compiling its kernel, it stays in CSR.
    pub fn expected_products(mut self, products: u64) -> Self {
        self.request.products = Some(products);
        self
    }

    /// Builds and times each candidate now, instead of predicting. This takes a conversion and some
    /// milliseconds for each, and a close race may end differently from run to run. That cost is not
    /// weighed against [`expected_products`](Self::expected_products).
    pub fn measure(mut self) -> Self {
        self.request.measure = true;
        self
    }

    /// Uses this profile in place of [the user's](Profile::user).
    pub fn profile(self, profile: Profile) -> Self {
        Self { profile: Some(profile), ..self }
    }

    pub(super) fn chosen_profile(&self) -> Profile {
        self.profile.clone().unwrap_or_else(Profile::user)
    }
}

/// How an operator was set up, or last updated.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct OperatorReport {
    /// Why it has its format.
    pub reason: Reason,
    /// The bytes that one product moves.
    pub bytes: usize,
    /// The seconds that one product should take, with its vectors on the operator's device.
    pub product_seconds: f64,
    /// From the call until the operator was ready, with any analysis, conversion, transfer and compiling.
    pub time: Duration,
    /// Why it is not on the GPU that [`Device::auto`](crate::Device::auto) would have liked, if so.
    pub fallback: Option<String>,
    /// What may have cost speed, such as a profile that could not be used. Its user should see these.
    pub warnings: Vec<String>,
}
