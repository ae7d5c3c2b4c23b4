//! Deals columns out to the blocks of `refactor.cu`, and steps to the warps of `substitute.cu`.

use bytemuck::{Pod, Zeroable};
use ferrolve_core::{LuColumn, Step, Substitution};

use crate::catalog::sparse::{Sparse, TERMS};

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_columns_take_a_block_and_those_that_do_not_fit_spill_apart() {
        let lengths = [[2; 9].as_slice(), &[3, 2, 17, 16, 20]].concat();
        let columns: Vec<_> = lengths.iter().map(|&end| LuColumn { end, ..LuColumn::zeroed() }).collect();
        let (jobs, len) = jobs(&columns, &Vec::from_iter(0..14), 100, 16);
        let expected = [
            [0, 8, 0, 0],
            [8, 9, 0, 0],
            [9, 10, 1, 0],
            [10, 11, 0, 0],
            [11, 12, 1, 100],
            [12, 13, 1, 0],
            [13, 14, 1, 117],
        ];
        assert_eq!((bytemuck::cast_slice::<_, [u32; 4]>(&jobs), len), (&expected[..], 137));
    }

    /// A warp whose lanes waited for each other would hang the card.
    #[test]
    fn bundles_cover_all_pairs_and_stay_in_their_levels() {
        let steps = [0, 500, 3, 9, 1, 1, 40, 0, 2].map(|end| Step { end, ..Step::zeroed() });
        for width in [1, 8, 32] {
            let mut system =
                Substitution { steps: steps.to_vec(), levels: vec![0, 5, 6, 9], terms: Vec::new() };
            let mut next = 0;
            for Bundle { first, count, lanes } in bundles(&mut system, width) {
                let level = |pair: u64| {
                    system.levels.partition_point(|&start| u64::from(start) <= pair / width as u64)
                };
                assert!(first == next && (1..=32).contains(&(count * lanes)));
                next += u64::from(count);
                assert_eq!(level(first), level(next - 1));
            }
            assert_eq!(next as usize, steps.len() * width);
        }
    }
}
