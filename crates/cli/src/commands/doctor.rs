//! `ferrolve doctor`: what was found, what is missing, and a real solve on each device as proof.

use std::fmt::Display;
use std::io;
use std::path::{self, Path};

use ferrolve::inside::ones;
use ferrolve::io::Source;
use ferrolve::tuning::{Profile, ProfileStatus};
use ferrolve::{Device, Dtype, Environment, ErrorKind, GpuInfo, Method, NvrtcInfo, Report, Scalar};
use indicatif::HumanBytes;
use serde_json::{Value, json};

use crate::failure::Result;
use crate::progress;
use crate::scalar::{Type, with_scalar};
use crate::summary::Summary;

/// Several tiles wide, so that it takes the kernels that a large matrix takes.
const TRIAL: &str = "gallery:matern:512";

/// Fails if the device that was asked for does not work. For `auto` that is the CPU, which is all it needs.
pub fn run(asked: ferrolve::Result<Device>, dtype: Option<Type>, summary: &mut Summary) -> Result<()> {
    // A missing GPU is what the report explains, but a misspelt one is bad usage.
    if let Err(error) = &asked
        && error.kind() == ErrorKind::InvalidArgument
    {
        return Err(error.clone().into());
    }
    let found = progress::show("looking for GPUs", Environment::probe);
    summary.text("version", env!("CARGO_PKG_VERSION"));
    summary.field("device", asked.as_ref().ok().map(Device::to_string));
    summary.field("method", Method::Cholesky.to_string());
    add_libraries(&found, summary);
    add_cache(found.cache.as_deref(), summary);

    let candidates = [Candidate::cpu(&found)].into_iter().chain(found.gpus.iter().map(Candidate::gpu));
    let trials: Vec<_> = candidates.map(|candidate| candidate.try_out(dtype.unwrap_or(Type::F32))).collect();
    let devices: Vec<_> = trials.iter().map(|trial| trial.add_to(summary)).collect();
    summary.field("devices", devices);
    add_profile(&trials, summary);
    if trials[0].outcome.is_ok() && trials[1..].iter().all(|gpu| gpu.outcome.is_err()) {
        summary.append("No GPU is usable, so everything runs on the CPU, which needs nothing more.\n".into());
    }

    let asked = asked?.to_string();
    let needed = trials.iter().find(|trial| trial.candidate.label == asked).unwrap_or(&trials[0]);
    needed.outcome.clone()?;
    Ok(())
}

fn release((major, minor): (u32, u32)) -> String {
    format!("{major}.{minor}")
}

/// The line and the fields for something that was found, or else why not.
fn finding(found: Result<(String, Value), impl Display>, verdict: &str) -> (String, Value) {
    found.unwrap_or_else(|why| (format!("{verdict}: {why}"), json!({ "error": why.to_string() })))
}

fn add_libraries(found: &Environment, summary: &mut Summary) {
    let driver = found.driver.clone().map(release);
    let driver = driver.map(|cuda| (format!("supports CUDA {cuda}"), json!({ "version": cuda })));
    let nvrtc = found.nvrtc.clone().map(|NvrtcInfo { version, path, .. }| {
        let (version, path) = (release(version), path.display().to_string());
        (format!("{version}, {path}"), json!({ "version": version, "path": path }))
    });
    for (key, library) in [("driver", driver), ("nvrtc", nvrtc)] {
        let (line, fields) = finding(library, "unavailable");
        summary.line(key, line);
        summary.field(key, fields);
    }
}

/// Whether files can be made in the folder or, if it is yet to be made, where it would go. Leaves nothing.
fn check_writable(folder: &Path) -> io::Result<()> {
    let folder = path::absolute(folder)?;
    tempfile::tempfile_in(folder.ancestors().find(|folder| folder.exists()).unwrap_or(&folder)).map(drop)
}

fn add_cache(folder: Option<&Path>, summary: &mut Summary) {
    const REMEDY: &str =
        "each run on a GPU compiles its kernels until FERROLVE_CACHE names a writable folder";
    let writable = folder.is_some_and(|folder| check_writable(folder).is_ok());
    let folder = folder.map(|folder| folder.display().to_string());
    let line = match &folder {
        Some(folder) if writable => format!("{folder}, writable"),
        Some(folder) => format!("{folder}, not writable; {REMEDY}"),
        None => format!("none; {REMEDY}"),
    };
    summary.line("cache", line);
    summary.field("cache", json!({ "path": folder, "writable": writable }));
}

fn add_profile(trials: &[Trial], summary: &mut Summary) {
    let profile = Profile::user();
    let usable =
        trials.iter().filter(|trial| trial.outcome.is_ok()).flat_map(|trial| &trial.candidate.device);
    let (mut words, mut entries, mut is_complete) = (Vec::new(), Vec::new(), true);
    for device in usable {
        let ProfileStatus { hardware, has_model, is_tuned, warning, .. } = profile.status(device);
        let basis = if has_model { "a trained model" } else { "bytes moved" };
        words.push(if is_tuned { format!("{device} is tuned") } else { format!("{device} goes by {basis}") });
        entries.push(json!({
            "device": device.to_string(), "hardware": hardware, "has_model": has_model, "is_tuned": is_tuned,
            "warning": warning,
        }));
        is_complete &= is_tuned;
        warning.into_iter().for_each(|warning| summary.warn(warning));
    }
    let path = profile.path().map(|path| path.display().to_string());
    summary.line("profile", format_args!("{}; {}", path.as_deref().unwrap_or("none"), words.join(", ")));
    if !is_complete && path.is_some() {
        summary.line("", "optional: `ferrolve tune` fits sparse products to this machine, in about a minute");
    }
    summary.field("profile", json!({ "path": path, "devices": entries }));
}

/// A device that the machine seems to have.
struct Candidate {
    /// `cpu` or `cuda:N`.
    label: String,
    description: String,
    fields: Value,
    device: ferrolve::Result<Device>,
}

impl Candidate {
    fn cpu(&Environment { threads, memory, .. }: &Environment) -> Self {
        let plural = if threads == 1 { "" } else { "s" };
        let free = memory.map_or(String::new(), |bytes| format!(", {} available", HumanBytes(bytes)));
        Self {
            label: "cpu".into(),
            description: format!("{threads} thread{plural}{free}"),
            fields: json!({ "threads": threads, "memory": memory }),
            device: Ok(Device::cpu()),
        }
    }

    fn gpu(GpuInfo { ordinal, name, capability, memory, device, .. }: &GpuInfo) -> Self {
        let capability = release(*capability);
        Self {
            label: format!("cuda:{ordinal}"),
            description: format!("{name}, compute capability {capability}, {}", HumanBytes(*memory)),
            fields: json!({ "name": name, "capability": capability, "memory": memory }),
            device: device.clone(),
        }
    }

    fn try_out(self, dtype: Type) -> Trial {
        let outcome = progress::show(&format!("trying {}", self.label), || {
            self.device.clone().and_then(|device| with_scalar!(dtype, solve(&device)))
        });
        Trial { candidate: self, outcome }
    }
}

fn solve<T: Scalar>(device: &Device) -> ferrolve::Result<(Dtype, Report)> {
    let a = Source::open(TRIAL)?.dense::<T>()?;
    Ok((T::DTYPE, device.solve(&a, &ones::right_hand_side(&a)?)?.report))
}

/// How a device fared with a checked solve.
struct Trial {
    candidate: Candidate,
    outcome: ferrolve::Result<(Dtype, Report)>,
}

impl Trial {
    /// Adds its lines, and returns its entry in `devices`.
    fn add_to(&self, summary: &mut Summary) -> Value {
        let Candidate { label, description, fields, .. } = &self.candidate;
        let solved = self.outcome.as_ref().map(|(dtype, Report { kernels, backward_error, .. })| {
            let error = backward_error.unwrap_or(f64::NAN);
            (
                format!("works: solved in {dtype} with backward error {error:.1e}; kernels: {kernels}"),
                json!({ "dtype": dtype.to_string(), "kernels": kernels, "backward_error": error }),
            )
        });
        let (line, outcome) = finding(solved, "unusable");
        summary.line(label, description);
        summary.line("", line);
        let heading = json!({ "device": label, "usable": self.outcome.is_ok() });
        let parts = [&heading, fields, &outcome].into_iter().filter_map(Value::as_object);
        Value::Object(parts.flat_map(Clone::clone).collect())
    }
}
