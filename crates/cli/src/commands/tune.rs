//! `ferrolve tune`.

use ferrolve::tuning::{TunedMatrix, Tuner};
use ferrolve::{Device, Environment, Scalar};
use serde_json::{Value, json};

use crate::args::Tune;
use crate::failure::Result;
use crate::input::Input;
use crate::progress;
use crate::scalar::{Type, with_scalar};
use crate::summary::{Summary, brief_time};

pub fn run(args: &Tune, device: &Device, dtype: Option<Type>, summary: &mut Summary) -> Result<()> {
    let mut tuner = Tuner::new()?;
    let inputs = args.matrices.iter().map(|path| Input::open(path, summary)).collect::<Result<Vec<_>>>()?;
    // `auto` may come to use either.
    let devices: Vec<Device> = match device.to_string().as_str() {
        "auto" => {
            let gpu = Device::cuda(0);
            if let Some(error) = gpu.as_ref().err().filter(|_| !Environment::probe().gpus.is_empty()) {
                summary.warn(format_args!("only the CPU is tuned: {error}"));
            }
            [Device::cpu()].into_iter().chain(gpu.ok()).collect()
        }
        _ => vec![device.clone()],
    };

    for device in devices.iter().filter(|_| inputs.is_empty()) {
        let bar = progress::Bar::new(device);
        summary.timed("tune", || {
            tuner.tune_device(device, |step| bar.show(step.done, step.total, step.activity))
        })?;
    }
    let mut results = Vec::new();
    for input in inputs {
        let dtype = dtype.unwrap_or(Type::holding(&[input.source.dtype()]));
        results.extend(with_scalar!(dtype, tune_matrix(&mut tuner, &devices, input, summary))?);
    }
    let profile = tuner.save()?;

    summary.field("device", device.to_string());
    summary.field("method", "tune");
    let hardware = |device: &Device| {
        let name = profile.status(device).hardware;
        summary.line(&device.to_string(), &name);
        json!({ "device": device.to_string(), "hardware": name })
    };
    let devices: Vec<Value> = devices.iter().map(hardware).collect();
    summary.field("devices", devices);
    let (lines, entries): (String, Vec<Value>) = results.into_iter().unzip();
    summary.field("matrices", entries);
    summary.append(lines);
    summary.conclude(profile.path());
    Ok(())
}

/// A line of the report and an entry of the JSON, for each device.
fn tune_matrix<T: Scalar>(
    tuner: &mut Tuner,
    devices: &[Device],
    input: Input,
    summary: &mut Summary,
) -> Result<Vec<(String, Value)>> {
    let (name, a) = (input.name.clone(), input.read_sparse::<T>(summary)?);
    let tune = |device: &Device| {
        let TunedMatrix { format, seconds, untuned_format, untuned_seconds, .. } =
            summary.stage("tune", &format!("timing {name} on {device}"), || {
                tuner.tune_matrix(device, &name, &a)
            })?;
        let (time, before) = (brief_time(seconds), brief_time(untuned_seconds));
        let entry = json!({
            "matrix": name, "dtype": T::DTYPE.to_string(), "device": device.to_string(), "format": format.name(),
            "seconds": seconds, "untuned_format": untuned_format.name(), "untuned_seconds": untuned_seconds,
        });
        Ok((
            format!("{name} on {device}: {format}, {time} a product (untuned: {untuned_format}, {before})\n"),
            entry,
        ))
    };
    devices.iter().map(tune).collect()
}
