//! The diagonal formats, each a policy that says which diagonals each segment stores.

use std::collections::HashMap;

use ferrolve_core::{HACK, Patterns, Segments};

use crate::analysis::{Analysis, Structure, Tally, add_up};
use crate::candidate::structure_bytes;

/// The height of segments wherever a format does not say otherwise: a thread block's rows.
const TALL: usize = 8 * HACK;

/// Cuts the rows into segments, and asks `choose` for the offsets of each, given its number.
fn segments(analysis: &Analysis, height: usize, mut choose: impl FnMut(usize, &mut Vec<i32>)) -> Segments {
    let (mut patterns, mut known) = (Patterns::default(), HashMap::<Vec<i32>, u32>::new());
    let (mut offsets, mut last) = (Vec::new(), None);
    let pattern_of = (0..analysis.features.rows.div_ceil(height)).map(|segment| {
        offsets.clear();
        choose(segment, &mut offsets);
        let seen =
            last.filter(|&last| patterns.get(last) == offsets).or_else(|| known.get(&offsets).copied());
        *last.insert(seen.unwrap_or_else(|| *known.entry(offsets.clone()).or_insert(patterns.push(&offsets))))
    });
    Segments { height, pattern_of: pattern_of.collect(), patterns, order: None, left_out: 0 }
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
    keep: impl Fn(usize, usize) -> bool,
) -> Segments {
    let (rows, mut tallies, mut left_out) = (analysis.features.rows, Vec::new(), 0);
    let built = segments(analysis, height, |segment, offsets| {
        let (first, end) = (segment * height, rows.min((segment + 1) * height));
        add_up((first / HACK..end.div_ceil(HACK)).map(|hack| structure.hack(hack)), &mut tallies);
        for tally in &tallies {
            if keep(tally.entries as usize, end - first) {
                offsets.push(tally.offset);
            } else {
                left_out += tally.entries as usize;
            }
        }
    });
    Segments { left_out, ..built }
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
    one_list(analysis, structure, |tally| tally.entries as usize * (value + size_of::<u32>()) >= rows * value)
}

/// BRCSD-I: the list changes only where a diagonal enters or leaves the matrix.
fn brcsd_1(analysis: &Analysis, structure: &Structure) -> Segments {
    let (rows, cols, all) = (analysis.features.rows, analysis.features.cols as i64, &structure.diagonals);
    segments(analysis, TALL, |segment, offsets| {
        let (first, last) = ((segment * TALL) as i64, rows.min((segment + 1) * TALL) as i64 - 1);
        let position = |offset: i64| all.partition_point(|tally| i64::from(tally.offset) < offset);
        offsets.extend(all[position(-last)..position(cols - first)].iter().map(|tally| tally.offset));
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
    let mut merged = Vec::new();
    for window in order.chunks_exact_mut(WINDOW) {
        if window.iter().all(|&segment| load(&[segment]) == load(&window[..1])) {
            continue;
        }
        for size in (0..(TALL / HACK).ilog2()).map(|round| 1 << round) {
            let mut groups: Vec<&[u32]> = window.chunks(size).collect();
            groups.sort_by_cached_key(|group| load(group));
            merged.clear();
            let pairs = groups.iter().zip(groups.iter().rev()).take(groups.len() / 2);
            pairs.for_each(|(light, heavy)| merged.extend(light.iter().chain(*heavy)));
            window.copy_from_slice(&merged);
        }
    }
    Segments { order: (!order.is_sorted()).then_some(order), ..built }
}

/// After CRSD (Sun et al. 2011): short runs of zeros are filled, a segment without entries breaks the
/// diagonal, and scatter points go to the remainder.
pub(crate) fn crsd(analysis: &Analysis, structure: &Structure) -> Segments {
    /// A diagonal with no more than one entry in this many rows is scatter.
    const SCATTER: usize = 8;
    own_lists(analysis, structure, 4 * HACK, |entries, rows| entries * SCATTER > rows)
}
