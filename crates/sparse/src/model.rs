//! Predicting the time of a candidate: bytes over bandwidth, times what a trained model says of the rest.

use std::sync::LazyLock;

use ferrolve_core::kernels::{Hardware, Storage, Values};

use crate::trees::Trees;
use crate::{Analysis, Candidate};

static H100: LazyLock<Trees> = LazyLock::new(|| Trees::parse(include_str!("../models/h100.txt")));
static EPYC: LazyLock<Trees> = LazyLock::new(|| Trees::parse(include_str!("../models/epyc.txt")));

/// Each model, with the start of the names of the hardware that it serves.
static MODELS: [(&str, &LazyLock<Trees>); 2] = [("NVIDIA H100", &H100), ("AMD EPYC", &EPYC)];

fn model(hardware: &str) -> Option<&'static Trees> {
    MODELS.iter().find(|(name, _)| hardware.starts_with(name)).map(|(_, trees)| &***trees)
}

/// Whether predictions for this device come from a trained model, rather than from bytes moved.
pub fn has_model(hardware: &Hardware) -> bool {
    model(&hardware.name).is_some()
}

/// The seconds that a candidate's bytes take to move. It is the whole prediction where there is no model.
pub fn moving_seconds(hardware: &Hardware, analysis: &Analysis, candidate: &Candidate) -> f64 {
    // Work that is split by rows lasts as long as its longest row.
    let features = &analysis.features;
    let is_skewed = features.longest_row as f64 > 8.0 * features.row_mean + 64.0;
    let penalty = if is_skewed && candidate.storage(analysis) == Storage::Rows { 2.0 } else { 1.0 };
    hardware.latency + penalty * candidate.footprint.bytes as f64 / hardware.bandwidth
}

/// The seconds that one product is expected to take.
pub fn predict(hardware: &Hardware, analysis: &Analysis, candidate: &Candidate) -> f64 {
    let factor =
        |trees: &Trees| trees.sum(&inputs(hardware, analysis, candidate).map(|input| input.1)).exp2();
    moving_seconds(hardware, analysis, candidate) * model(&hardware.name).map_or(1.0, factor)
}

/// What a model is told of a candidate, by name. Its name is not among them, so a new format needs no
/// new model, and two names for one storage get one prediction.
pub fn inputs(hardware: &Hardware, analysis: &Analysis, candidate: &Candidate) -> [(&'static str, f32); 30] {
    let (features, footprint, storage) =
        (&analysis.features, candidate.footprint, candidate.storage(analysis));
    let (segments, values) = match storage {
        Storage::Diagonals(segments, values) => (Some(segments), Some(values)),
        Storage::Rows | Storage::Balanced => (None, None),
    };
    let distinct_rows = if let Some(Values::Dictionary(words)) = values { words.examples.len() } else { 0 };
    let diagonal = features.diagonal.as_ref();

    let flag = |holds: bool| f64::from(u8::from(holds));
    let log = |count: usize| (count.max(1) as f64).log2();
    let log_ratio = |count: usize, per: usize| log(count) - log(per);
    let share = |count: usize| count as f64 / features.nnz.max(1) as f64;
    let (value, cache) = (analysis.dtype.bytes(), hardware.cache_bytes);
    [
        ("is_rows", flag(storage == Storage::Rows)),
        ("is_balanced", flag(storage == Storage::Balanced)),
        ("is_plain", flag(values == Some(Values::Plain))),
        ("is_mirrored", flag(matches!(values, Some(Values::Mirrored(_))))),
        ("is_reordered", flag(segments.is_some_and(|segments| segments.order.is_some()))),
        ("is_complex", flag(analysis.dtype.is_complex())),
        ("value_bytes", value as f64),
        ("log_rows", log(features.rows)),
        ("log_nnz", log(features.nnz)),
        ("log_row_mean", log_ratio(features.nnz, features.rows)),
        ("row_variation", features.row_deviation / features.row_mean.max(1.0)),
        ("log_longest_row", log(features.longest_row)),
        ("log_longest_share", log_ratio(features.longest_row, features.nnz)),
        ("lined_up", features.lined_up),
        ("log_diagonals", log(diagonal.map_or(0, |found| found.diagonals))),
        ("fill", diagonal.map_or(0.0, |found| found.fill)),
        ("diagonal_variation", diagonal.map_or(0.0, |found| found.variance.sqrt() / found.mean.max(1.0))),
        ("log_reach_in_caches", log_ratio(diagonal.map_or(0, |found| found.largest_offset) * value, cache)),
        ("scatter_share", share(diagonal.map_or(0, |found| found.scatter_points))),
        ("log_bytes_in_caches", log_ratio(footprint.bytes, cache)),
        (
            "log_terms_per_byte",
            log_ratio(segments.map_or(features.nnz, |s| footprint.slots + s.left_out), footprint.bytes),
        ),
        ("padding", share(footprint.slots)),
        ("left_out_share", share(segments.map_or(0, |segments| segments.left_out))),
        (
            "log_longest_remainder",
            log(segments.map_or(0, |_| features.longest_row.saturating_sub(footprint.widest))),
        ),
        ("log_widest", log(footprint.widest)),
        ("log_height", log(segments.map_or(0, |segments| segments.height))),
        ("log_patterns", log(segments.map_or(0, |segments| segments.patterns.count()))),
        ("compiled", footprint.compiled),
        ("codelets", footprint.codelets as f64),
        ("log_distinct_rows", log(distinct_rows)),
    ]
    .map(|(name, input)| (name, input as f32))
}
