//! Chooses how a general product runs: the size of its tiles, what they read, and how its sums are cut up.
//!
//! The times are an H100's. On other cards mostly the ratios matter.

use ferrolve_core::{Dtype, Part};

use crate::catalog::{Operands, tile};
use crate::profile::Profile;

/// Queueing one operation, or the gap that it leaves on the card.
const LAUNCH: f64 = 3e-6;
/// What a block spends before and after its sum.
const BLOCK: f64 = 4e-6;
const BYTES_PER_SECOND: f64 = 2e12;

/// The size of a product.
#[derive(Clone, Copy)]
pub(crate) struct Work {
    pub dtype: Dtype,
    pub rows: usize,
    pub cols: usize,
    /// What is wanted of the result.
    pub part: Part,
    /// The tile rows of the operands that differ.
    pub tile_rows: usize,
    /// Their columns.
    pub depth: usize,
}

/// One way to run it. Each launch takes `splits` shares of the columns side by side.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Cut {
    pub operands: Operands,
    /// Whether tiles have half the usual side.
    pub narrow: bool,
    /// The columns that one block sums.
    pub share: usize,
    pub splits: usize,
}

impl Work {
    fn side(self, narrow: bool) -> usize {
        tile(self.dtype) >> usize::from(narrow)
    }

    /// Even shares, as deep as the profile allows. There are none if it has no room to pack them.
    fn cut(self, (operands, narrow): (Operands, bool), splits: usize, profile: &Profile) -> Option<Cut> {
        let side = tile(self.dtype);
        let room = profile.most_packed_bytes / (self.tile_rows * splits * side * side * self.dtype.bytes());
        let deepest = profile.deepest_sum.min(if operands == Operands::Direct { usize::MAX } else { room });
        let runs = self.depth.div_ceil(splits * side * Some(deepest).filter(|&tiles| tiles > 0)?);
        let share = self.depth.div_ceil(splits * runs).next_multiple_of(self.side(narrow));
        Some(Cut { operands, narrow, share, splits: splits.min(self.depth.div_ceil(share)) })
    }

    fn seconds(self, Cut { operands, narrow, share, splits }: Cut, waves: usize) -> f64 {
        // For one tile of the sum: its time, and the launches and the passes over the operands that prepare it.
        let (time, launches, passes) = match operands {
            Operands::Direct => (if self.dtype.is_single() { 11e-6 } else { 14e-6 }, 1.0, 0.0),
            Operands::Double => (9.5e-6, 4.0, 2.0),
            Operands::Half | Operands::Split => (2.9e-6, 10.0, 3.5),
        };
        let side = tile(self.dtype);
        let block =
            BLOCK + (share as f64 / side as f64) * if self.dtype.is_complex() { time / 2.0 } else { time };
        // A narrow block has a quarter of the work, and needs company to keep a multiprocessor busy.
        let sums = block * if narrow { 0.15 + 0.3 * waves as f64 } else { waves as f64 };
        let moving = |entries: usize| (entries * self.dtype.bytes()) as f64 / BYTES_PER_SECOND;
        let combining =
            if splits > 1 { 2.0 * LAUNCH + moving(self.rows * self.cols * (8 + splits)) } else { 0.0 };
        let runs = self.depth.div_ceil(share * splits) as f64;
        runs * (launches * LAUNCH + sums + combining) + passes * moving(self.tile_rows * side * self.depth)
    }

    /// The quickest cut, given the packed operands that are to be had.
    pub fn quickest(self, packed: Option<Operands>, profile: &Profile, multiprocessors: usize) -> Cut {
        let best = |kind @ (_, narrow)| {
            let [down, across, deep] =
                [self.rows, self.cols, self.depth].map(|n| n.div_ceil(self.side(narrow)));
            let tiles: usize = (0..across).map(|col| self.part.rows_of(col, down).len()).sum();
            let cuts = (1..=(4 * multiprocessors / tiles).clamp(1, deep))
                .filter_map(|splits| self.cut(kind, splits, profile));
            cuts.map(|cut| (self.seconds(cut, (tiles * cut.splits).div_ceil(multiprocessors)), cut))
                .min_by(|a, b| a.0.total_cmp(&b.0))
        };
        let kinds = [
            packed.map(|operands| (operands, false)),
            Some((Operands::Direct, false)),
            (!self.dtype.is_complex()).then_some((Operands::Direct, true)),
        ];
        let mut cuts = kinds.into_iter().flatten().filter_map(best);
        let chosen = if profile.always_large { cuts.next() } else { cuts.min_by(|a, b| a.0.total_cmp(&b.0)) };
        chosen.expect("direct products need no room").1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn quickest(rows: usize, cols: usize, depth: usize, profile: &Profile) -> Cut {
        let tile_rows = (rows + cols) / 128;
        let work = Work { dtype: Dtype::F32, rows, cols, part: Part::All, tile_rows, depth };
        work.quickest(Some(Operands::Split), profile, 132)
    }

    #[test]
    fn large_products_are_packed_and_few_tiles_are_narrowed_or_split() {
        let profile = Profile::default();
        let whole = |operands, narrow, share| Cut { operands, narrow, share, splits: 1 };
        assert_eq!(quickest(8192, 8192, 12800, &profile), whole(Operands::Split, false, 6400));
        assert_eq!(quickest(512, 128, 128, &profile), whole(Operands::Direct, true, 128));
        assert!(quickest(128, 128, 16384, &profile).splits >= 32);
        let cramped = Profile { most_packed_bytes: 0, ..profile };
        assert_eq!(quickest(8192, 8192, 12800, &cramped), whole(Operands::Direct, false, 6400));
    }
}
