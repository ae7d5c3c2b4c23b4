//! Predicting the time of a candidate.

use ferrolve_core::kernels::{Hardware, Storage};

use crate::{Analysis, Candidate};

/// Whether predictions for this device come from a trained model, rather than from bytes moved.
pub fn has_model(_hardware: &Hardware) -> bool {
    false
}

/// The seconds that one product is expected to take.
pub fn predict(hardware: &Hardware, analysis: &Analysis, candidate: &Candidate) -> f64 {
    // Work that is split by rows lasts as long as its longest row.
    let features = &analysis.features;
    let is_skewed = features.longest_row as f64 > 8.0 * features.row_mean + 64.0;
    let penalty = if is_skewed && candidate.storage(analysis) == Storage::Rows { 2.0 } else { 1.0 };
    hardware.latency + penalty * candidate.footprint.bytes as f64 / hardware.bandwidth
}
