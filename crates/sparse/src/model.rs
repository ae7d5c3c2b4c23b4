//! Predicting the time of a candidate: bytes over bandwidth, times what a trained model says of the rest.

use std::sync::LazyLock;

use ferrolve_core::kernels::{Hardware, Storage, Values};

use crate::trees::Trees;
use crate::{Analysis, Candidate};

static H100: LazyLock<Trees> = LazyLock::new(|| Trees::parse(include_str!("../models/h100.txt")));
static XEON: LazyLock<Trees> = LazyLock::new(|| Trees::parse(include_str!("../models/xeon.txt")));

/// Each model, with a word of the names of the hardware that it serves.
static MODELS: [(&str, &LazyLock<Trees>); 4] =
    [("NVIDIA H100", &H100), ("NVIDIA H200", &H100), ("XEON", &XEON), ("EPYC", &XEON)];

fn model(hardware: &str) -> Option<&'static Trees> {
    let hardware = hardware.to_ascii_uppercase();
    MODELS.iter().find(|(word, _)| hardware.contains(word)).map(|(_, trees)| &***trees)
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

/// The share of places at which a sequence changes.
fn changes(sequence: &[u32]) -> f64 {
    sequence.chunk_by(u32::eq).count().saturating_sub(1) as f64 / sequence.len().max(1) as f64
}

/// In a sample of a dictionary's codes, the share of rows that end a run of equal ones, and the share that
/// lie in runs too short to fill a vector.
fn code_runs(codes: &[u16]) -> (f64, f64) {
    const WINDOW: usize = 256;
    const WINDOWS: usize = 61;
    const SHORT: usize = 8;
    let windows = codes.chunks(WINDOW).step_by((codes.len() / WINDOW / WINDOWS) | 1);
    let lengths = windows.flat_map(|window| window.chunk_by(u16::eq)).map(<[u16]>::len);
    let (runs, short, rows) = lengths.fold((0, 0, 0), |(runs, short, rows), length| {
        (runs + 1, short + if length < SHORT { length } else { 0 }, rows + length)
    });
    (f64::from(runs) / rows.max(1) as f64, short as f64 / rows.max(1) as f64)
}

/// What a model is told of a candidate, by name. Its name is not among them, so a new format needs no
/// new model, and two names for one storage get one prediction.
pub fn inputs(hardware: &Hardware, analysis: &Analysis, candidate: &Candidate) -> [(&'static str, f32); 33] {
    let (features, footprint, storage) =
        (&analysis.features, candidate.footprint, candidate.storage(analysis));
    let (segments, values) = match storage {
        Storage::Diagonals(segments, values) => (Some(segments), Some(values)),
        Storage::Rows | Storage::Balanced => (None, None),
    };
    let dictionary = if let Some(Values::Dictionary(words)) = values { Some(words) } else { None };
    let (run_ends, in_short_runs) = dictionary.map_or((0.0, 0.0), |words| code_runs(&words.codes));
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
        ("pattern_changes", segments.map_or(0.0, |segments| changes(&segments.pattern_of))),
        ("log_distinct_rows", log(dictionary.map_or(0, |words| words.examples.len()))),
        ("code_changes", run_ends),
        ("in_short_runs", in_short_runs),
    ]
    .map(|(name, input)| (name, input as f32))
}

#[cfg(test)]
mod tests {
    use ferrolve_core::Csr;

    use super::*;
    use crate::Depth;

    /// Each model with the timings that it was trained on.
    fn shipped() -> impl Iterator<Item = (String, String)> {
        let read = |name: &str, extension: &str| {
            std::fs::read_to_string(format!("{}/models/{name}.{extension}", env!("CARGO_MANIFEST_DIR")))
                .unwrap()
        };
        ["h100", "xeon"].into_iter().map(move |name| (read(name, "txt"), read(name, "csv")))
    }

    #[test]
    fn the_models_were_trained_on_these_inputs() {
        let a = Csr::new(1, 1, vec![0, 1], vec![0], vec![1.0]).unwrap();
        let analysis = Analysis::new(&a, Depth::Full).unwrap();
        let hardware = Hardware {
            name: String::new(),
            is_gpu: false,
            bandwidth: 1.0,
            latency: 0.0,
            cache_bytes: 1,
            compile_seconds: 0.0,
            variants: 1,
        };
        let csr = Candidate::new(&analysis, "csr".parse().unwrap()).unwrap();
        let names = inputs(&hardware, &analysis, &csr).map(|(name, _)| name);
        for (model, timings) in shipped() {
            assert_eq!(model.lines().find(|line| !line.starts_with('#')), Some(&*names.join(" ")));
            assert!(timings.lines().next().unwrap().ends_with(&names.join(",")));
        }
    }

    /// This reads stored timings, and times nothing.
    #[test]
    fn the_models_choose_well_on_matrices_that_they_never_saw() {
        for (model, timings) in shipped() {
            let trees = Trees::parse(&model);
            let unseen = timings.lines().skip(1).filter(|line| !line.starts_with("training,"));
            let lines: Vec<Vec<&str>> = unseen.map(|line| line.split(',').collect()).collect();
            // The predicted time of a storage, unless selection overlooks it, and the measured one.
            let times = |line: &Vec<&str>| {
                let numbers: Vec<f32> = line[6..].iter().map(|number| number.parse().unwrap()).collect();
                let [weighed, measured, moving, inputs @ ..] = &numbers[..] else { panic!("{line:?}") };
                (f64::from(moving / weighed) * trees.sum(inputs).exp2(), f64::from(*measured))
            };
            let loss = |storages: &[Vec<&str>]| {
                let chosen =
                    storages.iter().map(times).min_by(|left, right| left.0.total_cmp(&right.0)).unwrap();
                chosen.1 / storages.iter().map(|line| times(line).1).fold(f64::MAX, f64::min) - 1.0
            };
            let losses: Vec<f64> = lines.chunk_by(|left, right| left[2] == right[2]).map(loss).collect();
            let mean = losses.iter().sum::<f64>() / losses.len() as f64;
            assert!(losses.len() > 100 && mean <= 0.04, "{mean} over {} matrices", losses.len());
        }
    }
}
