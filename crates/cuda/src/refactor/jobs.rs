//! Deals columns out to the blocks of `refactor.cu`, and steps to the warps of `substitute.cu`.

use bytemuck::{Pod, Zeroable};
use ferrolve_core::{LuColumn, Step, Substitution};

use crate::sparse::{Sparse, TERMS};

/// The twin of `Job` in `refactor/refactor.cu`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Job {
    first: u32,
    end: u32,
    is_long: u32,
    spill: u32,
}

/// The jobs for columns in the order of `schedule`, where a block has `room` for that many entries. With them comes
/// the length of an item: the `entries` of its factors, then the columns that do not fit.
pub fn jobs(columns: &[LuColumn], schedule: &[u32], entries: usize, room: usize) -> (Vec<Job>, usize) {
    const WARPS: usize = Sparse::Refactor.warps();
    let (mut jobs, mut end) = (Vec::<Job>::new(), entries);
    for (at, &j) in (0..).zip(schedule) {
        let len = (columns[j as usize].end - columns[j as usize].start) as usize;
        let is_long = len > room / WARPS;
        match jobs.last_mut() {
            Some(job) if !is_long && job.is_long == 0 && at - job.first < WARPS as u32 => job.end += 1,
            _ => {
                let spill = if len > room { end as u32 } else { 0 };
                end += if len > room { len } else { 0 };
                jobs.push(Job { first: at, end: at + 1, is_long: is_long.into(), spill });
            }
        }
    }
    (jobs, end)
}

/// The twin of `Bundle` in `refactor/substitute.cu`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Bundle {
    first: u64,
    count: u32,
    lanes: u32,
}

/// Enough to ask for all terms at once, if a warp can.
fn lanes(step: &Step) -> usize {
    ((step.end - step.first) as usize).div_ceil(TERMS).next_power_of_two().min(32)
}

/// Sorts the steps of each level by their lanes, and bundles those that have the same, for groups of `width` items.
/// The lanes of a warp must not wait for each other, so no bundle spans two levels.
pub fn bundles(system: &mut Substitution, width: usize) -> Vec<Bundle> {
    let (mut bundles, mut first) = (Vec::new(), 0);
    for ends in system.levels.windows(2) {
        let steps = &mut system.steps[ends[0] as usize..ends[1] as usize];
        steps.sort_by_key(|step| std::cmp::Reverse(lanes(step)));
        for alike in steps.chunk_by(|one, other| lanes(one) == lanes(other)) {
            let (lanes, end) = (lanes(&alike[0]), first + alike.len() * width);
            bundles.extend((first..end).step_by(32 / lanes).map(|first| Bundle {
                first: first as u64,
                count: (end - first).min(32 / lanes) as u32,
                lanes: lanes as u32,
            }));
            first = end;
        }
    }
    bundles
}
