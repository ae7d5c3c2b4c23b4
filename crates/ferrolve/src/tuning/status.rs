//! What a profile holds for one device.

use ferrolve_core::kernels::SpmvKernels;
use ferrolve_sparse::Tuned;

use crate::Device;
use crate::place::with_kernels;
use crate::profile::Profile;

/// What the choice of formats on one device rests on.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ProfileStatus {
    /// The name of the hardware, which models and profiles are kept under.
    pub hardware: String,
    /// Whether Ferrolve ships a trained model for it. Without one, bytes moved decide.
    pub has_model: bool,
    /// Whether the profile has measurements of it.
    pub is_tuned: bool,
    /// Why a profile that exists is of no use for it.
    pub warning: Option<String>,
}

impl Profile {
    /// What it holds for a device. [`Device::auto`] stands for the first GPU, if there is one.
    pub fn status(&self, device: &Device) -> ProfileStatus {
        let hardware = with_kernels!(device.memory(), |kernels| kernels.hardware());
        let (tuned, warning) = self.entry(&hardware);
        let (has_model, is_tuned) = (ferrolve_sparse::has_model(&hardware), *tuned != Tuned::default());
        ProfileStatus { hardware: hardware.name, has_model, is_tuned, warning }
    }
}
