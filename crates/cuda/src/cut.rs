//! Chooses how a general product runs: what its tiles read, and how its sums are cut up.
//!
//! The times are an H100's. On other cards mostly the ratios matter.

use ferrolve_core::Dtype;

use crate::catalog::{Operands, tile};
use crate::profile::Profile;

/// Queueing one operation, or the gap that it leaves on the card.
const LAUNCH: f64 = 3e-6;
/// What a block spends before and after its sum.
const BLOCK: f64 = 4e-6;
const BYTES_PER_SECOND: f64 = 2e12;

/// The size of a product, in tiles.
#[derive(Clone, Copy)]
pub(crate) struct Work {
    pub dtype: Dtype,
    /// Those of the result.
    pub tiles: usize,
    /// The tile rows of the operands that differ.
    pub tile_rows: usize,
    /// Their tile columns.
    pub depth: usize,
}

/// One way to run it. Each launch takes `splits` shares of the columns side by side.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Cut {
    pub operands: Operands,
    /// The tile columns that one block sums.
    pub share: usize,
    pub splits: usize,
}

impl Work {
    fn tile_bytes(self) -> usize {
        tile(self.dtype).pow(2) * self.dtype.bytes()
    }

    /// Even shares, as deep as the profile allows. There are none if it has no room to pack them.
    fn cut(self, operands: Operands, splits: usize, profile: &Profile) -> Option<Cut> {
        let room = profile.most_packed_bytes / (self.tile_rows * splits * self.tile_bytes());
        let deepest = profile.deepest_sum.min(if operands == Operands::Direct { usize::MAX } else { room });
        let share = self
            .depth
            .div_ceil(splits * self.depth.div_ceil(splits * Some(deepest).filter(|&tiles| tiles > 0)?));
        Some(Cut { operands, share, splits: splits.min(self.depth.div_ceil(share)) })
    }

    fn seconds(self, Cut { operands, share, splits }: Cut, multiprocessors: usize) -> f64 {
        // For one tile of the sum: its time, and the launches and the passes over the operands that prepare it.
        let (tile, launches, passes) = match operands {
            Operands::Direct => (if self.dtype.is_single() { 11e-6 } else { 14e-6 }, 1.0, 0.0),
            Operands::Double => (9.5e-6, 4.0, 2.0),
            Operands::Half | Operands::Split => (2.9e-6, 10.0, 3.5),
        };
        let tile = if self.dtype.is_complex() { tile / 2.0 } else { tile };
        let moving = |tiles: usize| (tiles * self.tile_bytes()) as f64 / BYTES_PER_SECOND;
        let sums = (self.tiles * splits).div_ceil(multiprocessors) as f64 * (BLOCK + share as f64 * tile);
        let combining = if splits > 1 { 2.0 * LAUNCH + moving(self.tiles * (8 + splits)) } else { 0.0 };
        let runs = self.depth.div_ceil(share * splits) as f64;
        runs * (launches * LAUNCH + sums + combining) + passes * moving(self.tile_rows * self.depth)
    }

    /// The quickest cut, given the packed operands that are to be had.
    pub fn quickest(self, packed: Option<Operands>, profile: &Profile, multiprocessors: usize) -> Cut {
        let most_splits = (4 * multiprocessors / self.tiles).clamp(1, self.depth);
        let best = |operands| {
            let cuts = (1..=most_splits).filter_map(|splits| self.cut(operands, splits, profile));
            cuts.map(|cut| (self.seconds(cut, multiprocessors), cut)).min_by(|a, b| a.0.total_cmp(&b.0))
        };
        let direct = best(Operands::Direct).expect("direct products need no room");
        packed.and_then(best).filter(|packed| profile.always_packs || packed.0 < direct.0).unwrap_or(direct).1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn quickest(rows: usize, cols: usize, depth: usize, profile: &Profile) -> Cut {
        let work = Work { dtype: Dtype::F32, tiles: rows * cols, tile_rows: rows + cols, depth };
        work.quickest(Some(Operands::Split), profile, 132)
    }

    #[test]
    fn large_products_are_packed_and_few_tiles_are_split() {
        let profile = Profile::default();
        assert_eq!(quickest(64, 64, 100, &profile), Cut { operands: Operands::Split, share: 50, splits: 1 });
        assert_eq!(quickest(4, 1, 1, &profile), Cut { operands: Operands::Direct, share: 1, splits: 1 });
        assert!(quickest(1, 1, 128, &profile).splits >= 64);
        assert_eq!(
            quickest(64, 64, 100, &Profile { most_packed_bytes: 0, ..profile }).operands,
            Operands::Direct
        );
    }
}
