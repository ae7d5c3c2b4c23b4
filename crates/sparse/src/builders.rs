//! The diagonal formats, each a policy that says which diagonals each segment stores.

use std::hash::BuildHasher;

use ferrolve_core::{HACK, Patterns, Segments};
use foldhash::HashMap;
use rayon::prelude::*;

use crate::analysis::{Analysis, Structure};
use crate::tally::{Tally, add_up};

/// The height of segments wherever a format does not say otherwise: a thread block's rows.
const TALL: usize = 8 * HACK;

/// The bytes of an index or an offset.
pub(crate) const INDEX: usize = size_of::<u32>();

/// The bytes that say where the values of the segments belong.
pub(crate) fn structure_bytes(segments: &Segments) -> usize {
    let directory = if segments.patterns.count() > 1 { 4 * INDEX * segments.pattern_of.len() } else { 0 };
    directory + INDEX * segments.patterns.all().len()
}

/// What one task found for consecutive segments.
#[derive(Default)]
struct Stretch {
    /// A list for each run of segments that have the same,
    lists: Patterns,
    /// with its hash and the length of the run.
    runs: Vec<(u64, usize)>,
    left_out: usize,
}

/// Cuts the rows into segments, and asks `choose` for the offsets of each, given its number and some room
/// to work in. It returns how many entries they leave out.
fn segments(
    analysis: &Analysis,
    height: usize,
    choose: impl Fn(usize, &mut Vec<Tally>, &mut Vec<i32>) -> usize + Sync,
) -> Segments {
    const ENTRIES_TO_A_TASK: usize = 1 << 16;
    let (count, hasher) = (analysis.features.rows.div_ceil(height), foldhash::fast::RandomState::default());
    let task = (ENTRIES_TO_A_TASK * count / analysis.features.nnz.max(1)).max(1);
    let stretch = |first: usize| {
        let (mut found, mut room, mut offsets) = (Stretch::default(), Vec::new(), Vec::new());
        for segment in first..count.min(first + task) {
            offsets.clear();
            found.left_out += choose(segment, &mut room, &mut offsets);
            match found.runs.last_mut() {
                Some((_, run)) if found.lists.get(found.lists.count() as u32 - 1) == offsets => *run += 1,
                _ => {
                    found.lists.push(&offsets);
                    found.runs.push((hasher.hash_one(&offsets), 1));
                }
            }
        }
        found
    };
    let stretches: Vec<Stretch> = (0..count).into_par_iter().step_by(task).map(stretch).collect();

    let (mut patterns, mut pattern_of) = (Patterns::default(), Vec::with_capacity(count));
    let mut known = HashMap::<u64, u32>::default();
    for Stretch { lists, runs, .. } in &stretches {
        for (list, &(hash, run)) in (0..).map(|list| lists.get(list)).take(runs.len()).zip(runs) {
            let seen = *known.entry(hash).or_insert_with(|| patterns.push(list));
            let pattern = if patterns.get(seen) == list { seen } else { patterns.push(list) };
            pattern_of.extend(std::iter::repeat_n(pattern, run));
        }
    }
    let left_out = stretches.iter().map(|stretch| stretch.left_out).sum();
    Segments { height, patterns, pattern_of, order: None, left_out }
}

/// Segments that all store the diagonals of the matrix that `keep` accepts.
fn one_list(analysis: &Analysis, structure: &Structure, keep: impl Fn(Tally) -> bool) -> Segments {
    let (kept, rest): (Vec<Tally>, Vec<Tally>) = structure.diagonals.iter().partition(|&&tally| keep(tally));
    let mut patterns = Patterns::default();
    let pattern = patterns.push(&kept.iter().map(|tally| tally.offset).collect::<Vec<_>>());
    let (pattern_of, left_out) = (
        vec![pattern; analysis.features.rows.div_ceil(TALL)],
        rest.iter().map(|tally| tally.entries as usize).sum(),
    );
    Segments { height: TALL, patterns, pattern_of, order: None, left_out }
}

/// Segments that each store their own diagonals, if `keep` accepts their entries among that many rows.
fn own_lists(
    analysis: &Analysis,
    structure: &Structure,
    height: usize,
    keep: impl Fn(usize, usize) -> bool + Sync,
) -> Segments {
    segments(analysis, height, |segment, tallies, offsets| {
        let (first, end) = (segment * height, analysis.features.rows.min((segment + 1) * height));
        add_up((first / HACK..end.div_ceil(HACK)).map(|hack| structure.hack(hack)), tallies);
        let mut left_out = 0;
        for tally in tallies {
            if keep(tally.entries as usize, end - first) {
                offsets.push(tally.offset);
            } else {
                left_out += tally.entries as usize;
            }
        }
        left_out
    })
}

/// DIA (Bell and Garland 2009): one list of all diagonals.
pub(crate) fn dia(analysis: &Analysis, structure: &Structure) -> Segments {
    one_list(analysis, structure, |_| true)
}

/// HDIA (Barbieri et al. 2015): a list for each hack of 32 rows.
pub(crate) fn hdia(analysis: &Analysis, structure: &Structure) -> Segments {
    own_lists(analysis, structure, HACK, |_, _| true)
}

/// After HDC (Yang et al. 2014): the diagonals whose padding costs no more than their indices would.
pub(crate) fn hdc(analysis: &Analysis, structure: &Structure) -> Segments {
    let (value, rows) = (analysis.dtype.bytes(), analysis.features.rows);
    one_list(analysis, structure, |tally| tally.entries as usize * (value + INDEX) >= rows * value)
}

/// BRCSD-I: the list changes only where a diagonal enters or leaves the matrix.
fn brcsd_1(analysis: &Analysis, structure: &Structure) -> Segments {
    let (rows, cols, all) = (analysis.features.rows, analysis.features.cols as i64, &structure.diagonals);
    segments(analysis, TALL, |segment, _, offsets| {
        let (first, last) = ((segment * TALL) as i64, rows.min((segment + 1) * TALL) as i64 - 1);
        let position = |offset: i64| all.partition_point(|tally| i64::from(tally.offset) < offset);
        offsets.extend(all[position(-last)..position(cols - first)].iter().map(|tally| tally.offset));
        0
    })
}

/// After DIA-Adaptive (Gao et al. 2021): whichever of DIA, BRCSD-I and BRCSD-II has the fewest bytes.
/// BRCSD-II is a list for each fixed block of rows.
pub(crate) fn adaptive(analysis: &Analysis, structure: &Structure) -> Segments {
    let (whole, second) = (dia(analysis, structure), own_lists(analysis, structure, TALL, |_, _| true));
    // BRCSD-I never stores less than II, so it can win only on its lists, and only when they are short.
    let first = (whole.slots() <= 2 * second.slots()).then(|| brcsd_1(analysis, structure));
    let bytes = |segments: &Segments| {
        segments.slots().saturating_mul(analysis.dtype.bytes()) + structure_bytes(segments)
    };
    first
        .into_iter()
        .chain([second])
        .fold(whole, |best, other| if bytes(&other) < bytes(&best) { other } else { best })
}

/// After DRM (Wang et al. 2024): HDIA's segments, merged light with heavy until thread blocks carry level
/// loads. Merging stays within windows, so that neighbours still share their part of x in cache.
pub(crate) fn drm(analysis: &Analysis, structure: &Structure) -> Segments {
    const WINDOW: usize = 256;
    let built = hdia(analysis, structure);
    let load =
        |group: &[u32]| group.iter().map(|&segment| built.offsets_of(segment as usize).len()).sum::<usize>();
    let mut order: Vec<u32> = (0..built.pattern_of.len() as u32).collect();
    order.par_chunks_exact_mut(WINDOW).for_each_init(Vec::new, |merged: &mut Vec<u32>, window| {
        if window.iter().all(|&segment| load(&[segment]) == load(&window[..1])) {
            return;
        }
        for size in (0..(TALL / HACK).ilog2()).map(|round| 1 << round) {
            let mut groups: Vec<&[u32]> = window.chunks(size).collect();
            groups.sort_by_cached_key(|group| load(group));
            merged.clear();
            let pairs = groups.iter().zip(groups.iter().rev()).take(groups.len() / 2);
            pairs.for_each(|(light, heavy)| merged.extend(light.iter().chain(*heavy)));
            window.copy_from_slice(merged);
        }
    });
    Segments { order: (!order.is_sorted()).then_some(order), ..built }
}

/// After CRSD (Sun et al. 2011): short runs of zeros are filled, a segment without entries breaks the
/// diagonal, and scatter points go to the remainder.
pub(crate) fn crsd(analysis: &Analysis, structure: &Structure) -> Segments {
    /// A diagonal with no more than one entry in this many rows is scatter.
    const SCATTER: usize = 8;
    own_lists(analysis, structure, 4 * HACK, |entries, rows| entries * SCATTER > rows)
}
