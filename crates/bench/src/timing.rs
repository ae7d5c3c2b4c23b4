//! How often a measurement is repeated, and what is kept of it.

use std::time::Instant;

use crate::Result;

/// The medians of several contestants, each of which runs once and returns its seconds.
///
/// They take turns, so that a drifting clock or a busy neighbour meets them all. The first round warms up,
/// and the others go on for `budget` seconds, at least 3 and at most 51 times.
pub fn medians<const N: usize>(
    budget: f64,
    mut contestants: [&mut dyn FnMut() -> Result<f64>; N],
) -> Result<[f64; N]> {
    let mut times = [const { Vec::new() }; N];
    contestants.iter_mut().try_for_each(|run| run().map(drop))?;
    let started = Instant::now();
    while times[0].len() < 3 || times[0].len() < 51 && started.elapsed().as_secs_f64() < budget {
        for (run, times) in contestants.iter_mut().zip(&mut times) {
            times.push(run()?);
        }
    }
    Ok(times.map(|mut times| {
        times.sort_by(f64::total_cmp);
        times[times.len() / 2]
    }))
}

/// The wall-clock seconds of some work.
pub fn seconds(work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let started = Instant::now();
    work()?;
    Ok(started.elapsed().as_secs_f64())
}
