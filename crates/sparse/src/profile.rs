//! What tuning has learned about one device, as it is stored and as selection looks it up.
//!
//! Nothing here can change a result beyond rounding: a name that is not known is passed over, a back end
//! ignores a variant that it lacks, and a remembered format is still checked against the matrix.

use ferrolve_core::kernels::{Hardware, Storage, Values};
use ferrolve_core::{Csr, Scalar};
use serde::{Deserialize, Serialize};

use crate::{Analysis, Candidate, Format};

/// The kind of a storage, which is what decides the kernel.
pub(crate) fn kind(storage: Storage<'_>) -> &'static str {
    match storage {
        Storage::Rows => "rows",
        Storage::Balanced => "balanced",
        Storage::Diagonals(_, Values::Plain) => "diagonals",
        Storage::Diagonals(_, Values::Mirrored(_)) => "symmetric",
        Storage::Diagonals(_, Values::Dictionary(_)) => "dictionary",
    }
}

/// The bytes that a product moves in CSR.
pub(crate) fn csr_bytes(rows: usize, cols: usize, nnz: usize, value: usize) -> usize {
    (rows + cols) * value + nnz * (value + size_of::<u32>()) + rows * size_of::<u32>()
}

/// The most bytes in CSR of a `small` matrix, whose time is mostly latency.
pub(crate) fn small_bytes(hardware: &Hardware) -> usize {
    hardware.cache_bytes / 16
}

/// The size class of a matrix. It goes by CSR, so that all candidates for one matrix share it.
pub(crate) fn size_class(hardware: &Hardware, analysis: &Analysis) -> &'static str {
    let features = &analysis.features;
    match csr_bytes(features.rows, features.cols, features.nnz, analysis.dtype.bytes()) {
        bytes if bytes <= small_bytes(hardware) => "small",
        bytes if bytes <= hardware.cache_bytes => "cached",
        _ => "large",
    }
}

/// Names a matrix by its type, its shape, a sample of its pattern, and the value layouts that it allows.
/// Profiles hold these, so the recipe must not change.
pub(crate) fn fingerprint<T: Scalar>(a: &Csr<T>, analysis: &Analysis) -> String {
    const SAMPLES: usize = 256;
    const FNV_BASIS: u64 = 0xcbf2_9ce4_8422_2325;
    const FNV_PRIME: u64 = 0x100_0000_01b3;
    let spread = |len: usize| (0..len).step_by(len.div_ceil(SAMPLES).max(1));
    let words = [usize::from(analysis.mirror.is_some()), usize::from(analysis.dictionary.is_some())]
        .into_iter()
        .chain(spread(a.rows()).map(|row| a.row_offsets()[row]))
        .chain(spread(a.nnz()).map(|entry| a.columns()[entry] as usize));
    let hash = words.fold(FNV_BASIS, |hash, word| (hash ^ word as u64).wrapping_mul(FNV_PRIME));
    format!("{}-{}x{}-{}-{hash:016x}", T::DTYPE, a.rows(), a.cols(), a.nnz())
}

/// How one kind of storage runs in one size class.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KernelEntry {
    /// `rows`, `balanced`, `diagonals`, `symmetric` or `dictionary`.
    pub storage: String,
    /// `small`, `cached` or `large`.
    pub size: String,
    /// The fastest variant.
    pub variant: usize,
    /// Its measured time over the predicted one.
    pub correction: f64,
}

/// The fastest way to multiply by one matrix.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MatrixEntry {
    /// Which matrix.
    pub fingerprint: String,
    /// What the user called it.
    pub name: String,
    /// The name of the format.
    pub format: String,
    /// The variant of its kernel.
    pub variant: usize,
    /// The time of one product.
    pub seconds: f64,
}

/// The sparse part of one device's profile. The default changes nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tuned {
    /// By kind of storage and size class.
    #[serde(default)]
    pub kernels: Vec<KernelEntry>,
    /// By fingerprint.
    #[serde(default)]
    pub matrices: Vec<MatrixEntry>,
}

impl Tuned {
    /// Whether every number could have been measured.
    pub fn is_plausible(&self) -> bool {
        self.kernels.iter().all(|entry| entry.correction.is_normal() && entry.correction > 0.0)
            && self.matrices.iter().all(|entry| entry.seconds >= 0.0)
    }

    /// Takes in later findings, and keeps what they do not speak of.
    pub fn absorb(&mut self, later: Self) {
        for entry in later.kernels {
            self.kernels.retain(|old| (&old.storage, &old.size) != (&entry.storage, &entry.size));
            self.kernels.push(entry);
        }
        for entry in later.matrices {
            self.matrices.retain(|old| old.fingerprint != entry.fingerprint);
            self.matrices.push(entry);
        }
    }

    /// The variant to run a candidate with, and the factor for its predicted time.
    pub(crate) fn kernel(
        &self,
        hardware: &Hardware,
        analysis: &Analysis,
        candidate: &Candidate,
    ) -> (usize, f64) {
        let (storage, size) = (kind(candidate.storage(analysis)), size_class(hardware, analysis));
        let class = self.kernels.iter().filter(|entry| entry.size == size);
        if let Some(entry) = class.clone().find(|entry| entry.storage == storage) {
            return (entry.variant, entry.correction);
        }
        // A kind that was not timed is taken to be off by as much as the others, lest it win by default.
        let logarithms: f64 = class.clone().map(|entry| entry.correction.ln()).sum();
        (0, (logarithms / class.count().max(1) as f64).exp())
    }

    /// The format and variant that were fastest for this matrix, and their time.
    pub(crate) fn winner<T: Scalar>(&self, a: &Csr<T>, analysis: &Analysis) -> Option<(Format, usize, f64)> {
        let wanted = (!self.matrices.is_empty()).then(|| fingerprint(a, analysis))?;
        let entry = self.matrices.iter().find(|entry| entry.fingerprint == wanted)?;
        Some((entry.format.parse().ok()?, entry.variant, entry.seconds))
    }
}
