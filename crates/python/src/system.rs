//! The machine, files, tuning and the command.

use std::ffi::OsString;
use std::path::PathBuf;

use ferrolve::Environment;
use ferrolve::io::{self, Source};
use ferrolve::tuning::{Profile, Tuner};
use pyo3::prelude::*;

use crate::array::Array;
use crate::exception::Raised;
use crate::options::dtype_named;
use crate::place::Place;
use crate::scalar::with_scalar;
use crate::sparse_matrix::Sparse;
use crate::value::{Value, record, tuple};
use crate::watch::Watch;

#[pyfunction]
pub fn environment(py: Python<'_>) -> Raised {
    Place::cpu().run(py, &[], &mut |_| {
        let found = Environment::probe();
        let problems = [found.driver.as_ref().err(), found.nvrtc.as_ref().err()];
        let gpus = found.gpus.iter().map(|gpu| {
            record!(Gpu {
                device: format!("cuda:{}", gpu.ordinal),
                name: &gpu.name,
                capability: gpu.capability,
                memory: gpu.memory,
                problem: gpu.device.as_ref().err().map(Value::text),
            })
        });
        let nvrtc = found.nvrtc.as_ref().ok();
        Ok(record!(Environment {
            threads: found.threads,
            memory: found.memory,
            driver: found.driver.as_ref().ok().copied(),
            nvrtc: nvrtc.map(|nvrtc| nvrtc.version),
            nvrtc_path: nvrtc.map(|nvrtc| nvrtc.path.as_path()),
            gpus: Value::each(gpus),
            cache: found.cache.as_deref(),
            problems: Value::each(problems.into_iter().flatten().map(Value::text)),
        }))
    })
}

#[pyfunction]
pub fn release_memory(py: Python<'_>, place: &Place) -> Raised {
    place.run(py, &[], &mut |device| {
        // Memory that is freed on another stream comes back only once that has got there.
        place.gpu().map_or(Ok(()), crate::streams::wait_for_all)?;
        device.release_memory().map(|()| Value::None)
    })
}

/// The matrix, its shape as an array, and any doubts about the file.
#[pyfunction]
pub fn read(py: Python<'_>, name: PathBuf, dtype: Option<&str>, sparse: Option<bool>) -> Raised {
    let dtype = dtype.map(dtype_named).transpose()?;
    Place::cpu().run(py, &[], &mut |_| {
        let source = Source::open_batch(&name)?;
        let shape = match source.batch_shape() {
            Some(shape) => Value::each(shape),
            None if source.is_vector() => tuple!(source.rows()),
            None => tuple!(source.rows(), source.cols()),
        };
        let warnings = Value::each(source.warnings());
        let matrix: Value = with_scalar!(dtype.unwrap_or(source.dtype()), T => {
            if sparse.unwrap_or(source.is_sparse()) { source.sparse::<T>()?.into() } else { source.dense::<T>()?.into() }
        });
        Ok(tuple!(matrix, shape, warnings))
    })
}

/// Writes a matrix as an array of one, two or three dimensions.
#[pyfunction]
pub fn write(py: Python<'_>, path: PathBuf, a: &Array, shape: Vec<usize>) -> Raised {
    a.place().cloned().unwrap_or_else(Place::cpu).run(py, &[a], &mut |device| {
        with_scalar!(a.dtype()?, T => match shape[..] {
            [_] => io::write_vector(&path, a.view::<T>(device)?),
            [count, rows, cols] => io::write_batch(&path, a.view::<T>(device)?, [count, rows, cols]),
            _ => io::write(&path, a.view::<T>(device)?),
        })?;
        Ok(Value::None)
    })
}

/// Writes stacked Cholesky factors as one array of this shape.
#[pyfunction]
pub fn write_factors(py: Python<'_>, path: PathBuf, l: &Array, shape: Vec<usize>) -> Raised {
    l.place().cloned().unwrap_or_else(Place::cpu).run(py, &[l], &mut |device| {
        with_scalar!(l.dtype()?, T => io::write_cholesky_batch(&path, &l.view::<T>(device)?.to_host()?, &shape))?;
        Ok(Value::None)
    })
}

#[pyfunction]
pub fn write_sparse(py: Python<'_>, path: PathBuf, a: &Sparse) -> Raised {
    Place::cpu().run(py, &[], &mut |_| {
        with_scalar!(a.dtype, T => io::write_sparse(&path, a.typed::<T>()?)).map(|()| Value::None)
    })
}

#[pyfunction]
pub fn profile_status(py: Python<'_>, place: &Place, path: Option<PathBuf>) -> Raised {
    place.run(py, &[], &mut |device| {
        let profile = path.as_ref().map_or_else(Profile::user, Profile::open);
        let status = profile.status(device);
        Ok(record!(ProfileStatus {
            path: profile.path(),
            hardware: status.hardware,
            has_model: status.has_model,
            is_tuned: status.is_tuned,
            warning: status.warning,
        }))
    })
}

/// Times the named matrices, or the device if there are none. After an exception nothing is saved.
#[pyfunction]
pub fn tune(
    py: Python<'_>,
    place: &Place,
    matrices: Option<Vec<(String, Py<Sparse>)>>,
    path: Option<PathBuf>,
    progress: Option<Py<PyAny>>,
) -> Raised {
    let watch = Watch::new(None);
    let outcome = place.run(py, &[], &mut |device| {
        let (mut tuner, mut findings) = (path.as_ref().map_or_else(Tuner::new, Tuner::at)?, Vec::new());
        let tell = |done: usize, total: usize, activity: &str| {
            watch.call(|py| {
                progress.iter().try_for_each(|progress| progress.call1(py, (done, total, activity)).map(drop))
            })
        };
        if matrices.is_none() {
            tuner.tune_device(device, |step| _ = tell(step.done, step.total, step.activity))?;
        }
        let matrices = matrices.as_deref().unwrap_or_default();
        for (done, (name, a)) in matrices.iter().enumerate() {
            if tell(done, matrices.len(), name).is_none() {
                break;
            }
            let found =
                with_scalar!(a.get().dtype, T => tuner.tune_matrix(device, name, a.get().typed::<T>()?))?;
            findings.push(record!(TunedMatrix {
                format: found.format.name(),
                seconds: found.seconds,
                untuned_format: found.untuned_format.name(),
                untuned_seconds: found.untuned_seconds,
            }));
        }
        if watch.call(|_| Ok(())).is_some() {
            tuner.save()?;
        }
        Ok(Value::Tuple(findings))
    });
    watch.finish(py, outcome)
}

#[pyfunction]
pub fn run_command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| ferrolve_cli::run(arguments))
}
