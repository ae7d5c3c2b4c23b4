//! Timing the dense block sizes of a GPU, and its crossover with the CPU.

use std::time::Instant;

use ferrolve_core::kernels::{Backend, Buffer, CholeskyKernels, CholeskyPlan};
use ferrolve_core::{HostMatrix, Order, Part, View, ViewMut};
use ferrolve_cuda::Gpu;
use ferrolve_dense::cholesky::{self, OnHost, Schedule};

use crate::profile::blocks::{Blocks, Crossover, Sizes, smoothed};
use crate::{Device, ErrorKind, Precision, Result, Scalar, c32, c64};

/// For real types. Complex ones get half of each, which is the same work for the tensor cores.
const ORDERS: [usize; 7] = [2048, 3072, 4096, 6144, 8192, 12288, 16384];
const PANELS: [usize; 5] = [1024, 2048, 4096, 8192, 16384];
const LEAVES: [usize; 4] = [256, 512, 1024, 2048];
const LEAVES_FROM: usize = 8192;
const BLOCKS: [usize; 4] = [256, 512, 1024, 2048];
const SMALL_ORDERS: [usize; 11] = [64, 96, 128, 192, 256, 384, 512, 768, 1024, 1536, 2048];
/// No larger order is timed once a factorization takes so many seconds. Each order costs about 60 of them, which on a
/// card with little FP64 would come to many minutes.
const LONGEST: f64 = 0.1;

/// How often `measure` reports progress, at most.
pub(super) const STEPS: usize = 4 * (ORDERS.len() + 1);

/// The least seconds of a few runs. The first, which may compile, does not count.
fn least(mut run: impl FnMut() -> Result<f64>) -> Result<f64> {
    const RUNS: usize = 3;
    run()?;
    (0..RUNS).try_fold(f64::INFINITY, |least, _| Ok(least.min(run()?)))
}

fn seconds(gpu: &Gpu, work: impl FnOnce() -> Result<()>) -> Result<f64> {
    gpu.synchronize()?;
    let started = Instant::now();
    work()?;
    gpu.synchronize()?;
    Ok(started.elapsed().as_secs_f64())
}

/// The least seconds, and the choice that took them.
fn fastest(choices: &[usize], mut run: impl FnMut(usize) -> Result<f64>) -> Result<(f64, usize)> {
    let times =
        choices.iter().map(|&choice| Ok((least(|| run(choice))?, choice))).collect::<Result<Vec<_>>>()?;
    Ok(times.into_iter().min_by(|left, right| left.0.total_cmp(&right.0)).unwrap_or_default())
}

/// A positive definite matrix whose entries have no structure, since a GPU multiplies zeros faster.
fn sample<T: Scalar>(n: usize) -> Result<HostMatrix<T>> {
    let noise: Vec<T> = (0..2 * n).map(|k| T::from_c64(c64::cis((k as f64).powi(2)))).collect();
    HostMatrix::from_fn(n, n, |i, j| if i == j { T::from_f64(n as f64) } else { noise[i + j] })
}

/// The best panel, leaf and block for one matrix, and the seconds of its factorization. `work` is as large.
fn winners<T: Scalar>(gpu: Gpu, a: View<'_, T>, mut work: ViewMut<'_, T>) -> Result<([usize; 3], f64)> {
    let (n, original) = (a.rows(), gpu.upload(a, Part::Lower)?);
    let mut l = gpu.allocate(n, n, Order::ColumnMajor)?;
    // Panels that are wider than the matrix are all the same.
    let (factoring, panel) = fastest(&PANELS[..=PANELS.partition_point(|&panel| panel < n)], |panel| {
        let mut gpu = gpu;
        gpu.profile.set_panel(T::DTYPE, panel);
        gpu.copy(original.view(), l.view_mut(), Part::Lower)?;
        seconds(&gpu, || {
            let mut plan = gpu.plan_cholesky(l.view_mut(), Precision::Full, None)?;
            cholesky::factor(&mut plan, Schedule::Recursive).map(|()| drop(plan.into_status()))
        })
    })?;
    // Below that order the inverse caps its leaves, so it cannot tell the candidates apart.
    let leaves = if n < LEAVES_FROM {
        &[gpu.profile.leaf_rows]
    } else {
        &LEAVES[..LEAVES.partition_point(|&leaf| 8 * leaf <= n)]
    };
    let (_, leaf) = fastest(leaves, |leaf| {
        let mut gpu = gpu;
        gpu.profile.leaf_rows = leaf;
        seconds(&gpu, || cholesky::inverse(&gpu, l.view()).map(drop))
    })?;
    let (_, block) = fastest(&BLOCKS, |block| {
        work.copy_from(a, Part::Lower);
        seconds(&gpu, || {
            cholesky::streamed(&gpu, &mut OnHost::Overwritten(work.reborrow()), l.view_mut(), block).map(drop)
        })
    })?;
    Ok(([panel, leaf, block], factoring))
}

/// What `measure` finds at each order, as far as the card has room and time.
fn within_reach<R>(orders: &[usize], mut measure: impl FnMut(usize) -> Result<(R, f64)>) -> Result<Vec<R>> {
    let mut all = Vec::new();
    for &n in orders {
        let (found, seconds) = match measure(n) {
            Err(error) if error.kind() == ErrorKind::OutOfMemory => break,
            outcome => outcome?,
        };
        all.push(found);
        if seconds > LONGEST {
            break;
        }
    }
    Ok(all)
}

/// The least order from which the GPU always wins, from host to host.
fn crossover<T: Scalar>(gpu: Gpu, a: View<'_, T>, mut work: ViewMut<'_, T>) -> Result<usize> {
    let mut gpu_wins = |n: usize| {
        let mut time = |device: Device| {
            least(|| {
                let mut work = work.reborrow().block(0..n, 0..n);
                work.copy_from(a.block(0..n, 0..n), Part::Lower);
                let work = crate::MatrixMut(crate::matrix::Exclusive::Host(work));
                Ok(device
                    .cholesky_in_place(work, &Default::default(), None)?
                    .finish()?
                    .report()
                    .time
                    .as_secs_f64())
            })
        };
        Ok(time(Device::on(gpu))? < time(Device::cpu())?)
    };
    let wins = smoothed(&SMALL_ORDERS.into_iter().map(&mut gpu_wins).collect::<Result<Vec<_>>>()?);
    let first = wins.iter().rposition(|wins| !wins).map_or(0, |last_loss| last_loss + 1);
    Ok(SMALL_ORDERS.get(first).copied().unwrap_or(2 * SMALL_ORDERS[first.saturating_sub(1)]))
}

fn measure_type<T: Scalar>(gpu: Gpu, found: &mut Blocks, progress: &mut dyn FnMut(&str)) -> Result<()> {
    let (dtype, orders) =
        (T::DTYPE.to_string(), ORDERS.map(|n| if T::DTYPE.is_complex() { n / 2 } else { n }));
    let largest = orders[orders.len() - 1];
    progress(&format!("CPU against GPU, {dtype}"));
    let (a, mut work) = (sample::<T>(largest)?, HostMatrix::zeros(largest, largest, Order::ColumnMajor)?);
    found
        .crossovers
        .push(Crossover { dtype: dtype.clone(), order: crossover(gpu, a.view(), work.view_mut())? });

    let all = within_reach(&orders, |n| {
        progress(&format!("block sizes, {dtype}, n = {n}"));
        winners(gpu, a.view().block(0..n, 0..n), work.view_mut().block(0..n, 0..n))
    })?;
    let [panels, leaves, blocks] =
        [0, 1, 2].map(|kind| smoothed(&all.iter().map(|best| best[kind]).collect::<Vec<_>>()));
    let sizes = |at: usize| Sizes {
        dtype: dtype.clone(),
        order: orders[at],
        panel: panels[at],
        leaf: leaves[at],
        block: blocks[at],
    };
    found.sizes.extend((0..all.len()).map(sizes));
    Ok(())
}

/// Times every type. `progress` is told what comes next.
pub(super) fn measure(gpu: Gpu, progress: &mut dyn FnMut(&str)) -> Result<Blocks> {
    let mut found = Blocks::default();
    for measure in [measure_type::<f32>, measure_type::<f64>, measure_type::<c32>, measure_type::<c64>] {
        measure(gpu, &mut found, progress)?;
    }
    gpu.release_memory()?;
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Error;

    #[test]
    fn a_slow_or_small_card_is_timed_at_the_first_orders_alone() {
        let at_speed =
            |flops: f64| within_reach(&ORDERS, |n| Ok((n, (n as f64).powi(3) / 3.0 / flops))).unwrap();
        assert_eq!(at_speed(40e12), ORDERS);
        assert_eq!(at_speed(0.5e12), [2048, 3072, 4096, 6144]);

        let failing = |kind| {
            within_reach(&ORDERS, |n| if n < 4096 { Ok((n, 0.0)) } else { Err(Error::new(kind, "no")) })
        };
        assert_eq!(failing(ErrorKind::OutOfMemory).unwrap(), [2048, 3072]);
        assert_eq!(failing(ErrorKind::DeviceFailure).unwrap_err().kind(), ErrorKind::DeviceFailure);
    }
}
