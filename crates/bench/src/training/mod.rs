//! Collecting the timings that selectors learn from: a CSV line for each matrix and distinct storage.

mod families;

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::time::Instant;

use ferrolve::Scalar;
use ferrolve_core::Csr;
use ferrolve_core::kernels::SpmvKernels;
use ferrolve_cpu::Cpu;
use ferrolve_cuda::Gpu;
use ferrolve_io::Source;
use ferrolve_sparse::{Analysis, Candidate, Depth, Offer, Stopwatch, inputs, moving_seconds};
use rayon::prelude::*;

use self::families::Sample;
use crate::{Result, Side, real_matrices, short_name, with_scalar};

#[derive(clap::Args)]
pub struct Arguments {
    device: Side,
    /// The CSV file to write.
    output: PathBuf,
    /// Matrices of each training family.
    #[arg(long, default_value_t = 44)]
    each: usize,
}

/// Where products are timed, and how far to go there.
#[derive(Clone, Copy)]
struct Site {
    gpu: Option<Gpu>,
    most_nnz: f64,
    /// A candidate is left out if it moves more than this, and more than three times what CSR does.
    most_bytes: usize,
    /// The seconds that each candidate is timed for.
    budget: f64,
    /// A neighbour on the machine can hold up a whole timing, so each is the least of this many, taken in turns.
    rounds: usize,
    /// How many matrices are generated, analysed and compiled for side by side, before any is timed.
    batch: usize,
}

/// One storage, under all of its names.
struct Contender {
    candidate: Candidate,
    names: Vec<&'static str>,
}

/// The columns of one line, by name.
type Line = Vec<(&'static str, String)>;
/// A matrix that is ready to be timed.
type Ready = Box<dyn FnOnce() -> ferrolve::Result<Vec<Line>> + Send>;

/// Four digits are more than a timing has.
fn brief(value: f64) -> String {
    format!("{value:.3e}").parse().unwrap_or(value).to_string()
}

fn contenders(analysis: &Analysis, site: Site) -> Vec<Contender> {
    let mut distinct: Vec<Contender> = Vec::new();
    let hardware = site.gpu.map_or_else(|| Cpu.hardware(), |gpu| gpu.hardware());
    for candidate in Candidate::all(analysis).into_iter().filter_map(|(_, candidate)| candidate.ok()) {
        let candidate = candidate.adapted(&hardware, analysis);
        let most =
            distinct.first().map_or(usize::MAX, |csr| site.most_bytes.max(3 * csr.candidate.footprint.bytes));
        let (name, storage) = (candidate.format.name(), candidate.storage(analysis));
        match distinct.iter().position(|known| known.candidate.storage(analysis) == storage) {
            Some(known) => distinct[known].names.push(name),
            None if candidate.footprint.bytes > most => {}
            None => distinct.push(Contender { candidate, names: vec![name] }),
        }
    }
    distinct
}

/// What selection would weigh; and, for a matrix that judges it, the formats that it would not look at.
fn fields<T: Scalar>(
    sample: &Sample,
    a: &Csr<T>,
    site: Site,
) -> ferrolve::Result<Vec<(Analysis, Vec<Contender>)>> {
    let analysis = Analysis::new(a, Depth::Promising)?;
    let (weighed, has_overlooked) = (contenders(&analysis, site), analysis.features.diagonal.is_none());
    let mut overlooked = None;
    if has_overlooked && sample.set != "training" {
        let full = Analysis::new(a, Depth::Full)?;
        let others = contenders(&full, site).split_off(weighed.len());
        overlooked = Some((full, others));
    }
    Ok([(analysis, weighed)].into_iter().chain(overlooked).collect())
}

fn time<K: SpmvKernels, T: Scalar>(
    kernels: &K,
    sample: &Sample,
    a: &Csr<T>,
    fields: Vec<(Analysis, Vec<Contender>)>,
    site: Site,
) -> ferrolve::Result<Vec<Line>> {
    let (hardware, mut lines) = (kernels.hardware(), Vec::new());
    for (field, (analysis, contenders)) in fields.into_iter().enumerate() {
        let mut stopwatch = Stopwatch::new(kernels, a, &analysis)?;
        let mut least = vec![f64::INFINITY; contenders.len()];
        for turn in 0..site.rounds * contenders.len() {
            let at = turn % contenders.len();
            let offer = Offer { candidate: contenders[at].candidate.clone(), variant: 0, seconds: 0.0 };
            least[at] = least[at].min(stopwatch.time(offer, site.budget)?.0.seconds);
        }
        for (Contender { candidate, names }, seconds) in contenders.into_iter().zip(least) {
            let facts = [
                ("set", sample.set.into()),
                ("family", sample.family.into()),
                ("matrix", short_name(&sample.source)),
                ("dtype", T::DTYPE.to_string()),
                ("nnz", a.nnz().to_string()),
                ("formats", names.join(" ")),
                ("weighed", u8::from(field == 0).to_string()),
                ("microseconds", brief(seconds * 1e6)),
                ("moving_microseconds", brief(moving_seconds(&hardware, &analysis, &candidate) * 1e6)),
            ];
            let inputs =
                inputs(&hardware, &analysis, &candidate).map(|(name, input)| (name, brief(input.into())));
            lines.push(facts.into_iter().chain(inputs).collect());
        }
    }
    Ok(lines)
}

fn prepare<T: Scalar>(sample: Sample, site: Site) -> ferrolve::Result<Ready> {
    let a = Source::open(&sample.source)?.sparse::<T>()?;
    let fields = fields(&sample, &a, site)?;
    let Some(gpu) = site.gpu else {
        return Ok(Box::new(move || time(&Cpu, &sample, &a, fields, site)));
    };
    fields.par_iter().try_for_each(|(analysis, contenders)| {
        let compile = |Contender { candidate, .. }: &Contender| {
            gpu.precompile_product(&a, candidate.storage(analysis), 0)
        };
        contenders.par_iter().with_max_len(1).try_for_each(compile)
    })?;
    Ok(Box::new(move || time(&gpu, &sample, &a, fields, site)))
}

pub fn run(arguments: &Arguments) -> Result<bool> {
    let site = match arguments.device {
        Side::Cpu => {
            Site { gpu: None, most_nnz: 1.5e7, most_bytes: 1 << 28, budget: 0.01, rounds: 9, batch: 1 }
        }
        Side::Cuda => Site {
            gpu: Some(Gpu::open(0)?),
            most_nnz: 5e7,
            most_bytes: 1 << 30,
            budget: 0.002,
            rounds: 1,
            batch: 24,
        },
    };
    let mut samples = families::generated(arguments.each, site.most_nnz);
    for source in real_matrices()? {
        samples.push(Sample { set: "real", family: "real", dtype: Source::open(&source)?.dtype(), source });
    }
    let (mut out, total, started) = (File::create(&arguments.output)?, samples.len(), Instant::now());
    let mut is_empty = true;
    while !samples.is_empty() {
        let batch: Vec<Sample> = samples.drain(..site.batch.min(samples.len())).collect();
        let ready = batch
            .into_par_iter()
            .with_max_len(1)
            .map(|sample| with_scalar!(sample.dtype, prepare(sample, site)));
        for time in ready.collect::<ferrolve::Result<Vec<_>>>()? {
            for line in time()? {
                let (names, values): (Vec<_>, Vec<_>) = line.into_iter().unzip();
                if std::mem::take(&mut is_empty) {
                    writeln!(out, "{}", names.join(","))?;
                }
                writeln!(out, "{}", values.join(","))?;
            }
        }
        eprint!(
            "\r{} of {total} matrices in {:.0} s",
            total - samples.len(),
            started.elapsed().as_secs_f64()
        );
    }
    eprintln!();
    Ok(true)
}
