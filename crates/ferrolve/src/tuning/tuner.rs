//! Measuring a device, and the user's own matrices on it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ferrolve_core::Csr;
use ferrolve_core::kernels::SpmvKernels;
use ferrolve_io::Source;
use ferrolve_sparse::{Race, Tuned, samples};

use super::{Profile, dense};
use crate::place::with_kernels;
use crate::profile::blocks::Blocks;
use crate::profile::{add, prepare, user_path};
use crate::sparse::Format;
use crate::{Device, Error, Result, Scalar, SparseMatrix};

/// How far [`Tuner::tune_device`] has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// The steps that are done.
    pub done: usize,
    /// The most steps that there can be. A slow or small GPU leaves some out.
    pub total: usize,
    /// What is measured next.
    pub activity: &'a str,
}

/// What timing found for one matrix.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TunedMatrix {
    /// The fastest format.
    pub format: Format,
    /// The seconds of a product in it.
    pub seconds: f64,
    /// The format that is chosen without a profile.
    pub untuned_format: Format,
    /// The seconds of a product in that.
    pub untuned_seconds: f64,
}

/// Times sparse formats, kernel variants and dense block sizes, and adds the findings to a profile.
///
/// Nothing is stored before [`save`](Self::save). [`Device::auto`] stands for the first GPU, if there is one.
///
/// ```
/// use ferrolve::{Device, Operator, OperatorOptions, io::Source, tuning::Tuner};
///
/// let a = Source::open("gallery:poisson2d:50")?.sparse::<f64>()?;
/// let path = std::env::temp_dir().join(format!("profile-{}.json", std::process::id()));
/// let mut tuner = Tuner::at(&path)?; // or Tuner::new(), for the profile that is used by default
/// let found = tuner.tune_matrix(&Device::cpu(), "my grid", &a)?;
/// let options = OperatorOptions::new().profile(tuner.save()?);
/// assert_eq!(Operator::with_options(&Device::cpu(), &a, &options)?.format(), found.format);
/// # std::fs::remove_file(path).unwrap();
/// # Ok::<(), ferrolve::Error>(())
/// ```
#[derive(Debug)]
pub struct Tuner {
    path: PathBuf,
    /// By the name of the hardware, and whether it is a GPU.
    findings: BTreeMap<(String, bool), (Tuned, Blocks)>,
}

impl Tuner {
    /// Adds to [the user's profile](Profile::user).
    pub fn new() -> Result<Self> {
        let nowhere = "tune: there is no place for a profile; name a file in FERROLVE_PROFILE";
        Self::at(user_path().ok_or_else(|| Error::invalid(nowhere))?)
    }

    /// Adds to the profile in this file. A damaged one is replaced, and kept with `.damaged` added to its name.
    /// One that cannot be written, is from a later release or is no profile at all is an error now, before any
    /// long work.
    pub fn at(path: impl AsRef<Path>) -> Result<Self> {
        prepare(path.as_ref()).map_err(|error| error.during("tune"))?;
        Ok(Self { path: path.as_ref().into(), findings: BTreeMap::new() })
    }

    /// Times generated matrices of several shapes and sizes, which takes about a minute. Later operators run
    /// the kernel variants that won, and their predicted times are corrected by the measured ones. On a GPU,
    /// later factorizations also take the block sizes that won, and `auto` its crossover with the CPU.
    pub fn tune_device(&mut self, device: &Device, mut progress: impl FnMut(Progress<'_>)) -> Result<()> {
        let place = device.memory();
        let hardware = with_kernels!(place, |kernels| kernels.hardware());
        let (samples, mut done) = (samples(&hardware), 0);
        let total = samples.len() + place.gpu().map_or(0, |_| dense::STEPS);
        let mut announce = |activity: &str| {
            progress(Progress { done, total, activity });
            done += 1;
        };
        let run = |sample: &String| {
            announce(sample);
            race(device, &Source::open(sample)?.sparse::<f64>()?)
        };
        let races = samples.iter().map(run).collect::<Result<Vec<_>>>();
        let kernels = Race::kernel_entries(&races.map_err(|error| error.during("tune"))?);
        let found = self.findings.entry((hardware.name, hardware.is_gpu)).or_default();
        found.0.absorb(Tuned { kernels, ..Tuned::default() });
        if let Some(gpu) = place.gpu() {
            found.1 = dense::measure(gpu, &mut announce).map_err(|error| error.during("tune"))?;
        }
        Ok(())
    }

    /// Times one matrix. Later operators recognize it by its type, pattern, symmetry and repeated rows, and
    /// take the winner. The name is only for people who read the profile.
    pub fn tune_matrix<T: Scalar>(
        &mut self,
        device: &Device,
        name: &str,
        a: &SparseMatrix<T>,
    ) -> Result<TunedMatrix> {
        let hardware = with_kernels!(device.memory(), |kernels| kernels.hardware());
        let race = race(device, &a.csr).map_err(|error| error.during("tune"))?;
        let matrices = vec![race.matrix_entry(name)];
        self.findings
            .entry((hardware.name, hardware.is_gpu))
            .or_default()
            .0
            .absorb(Tuned { matrices, ..Tuned::default() });
        Ok(TunedMatrix {
            format: race.winner.candidate.format,
            seconds: race.winner.seconds,
            untuned_format: race.untuned.candidate.format,
            untuned_seconds: race.untuned.seconds,
        })
    }

    /// Adds the findings to what the file holds by now, and replaces it in one step.
    pub fn save(self) -> Result<Profile> {
        add(&self.path, self.findings).map_err(|error| error.during("tune"))
    }
}

fn race<T: Scalar>(device: &Device, a: &Csr<T>) -> Result<Race> {
    with_kernels!(device.memory(), |kernels| Race::run(&kernels, a))
}
