//! Deals the fronts of each level out to the blocks of `assemble.cu` and `eliminate.cu`.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use ferrolve_core::{Front, Levels};

use crate::catalog::sparse::{SMALL, TINY};

/// The twin of `Share` in `fronts/assemble.cu`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Share {
    front: u32,
    begin: u32,
    end: u32,
}

/// The twin of `FrontTile` in `fronts/eliminate.cu`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct FrontTile {
    front: u32,
    i: u32,
    j: u32,
    counters: u32,
}

impl FrontTile {
    /// Sorts the tiles of panels column by column, except that a diagonal tile and its left neighbour come as early
    /// as they can. Each still comes after all that it waits for.
    fn stage(&self) -> u32 {
        match self.i - self.j {
            0 => 3 * self.j,
            1 => 3 * self.j + 2,
            _ => 3 * self.j + 4,
        }
    }
}

/// The work of one level.
pub struct Level {
    pub shares: Range<usize>,
    /// How many of those, from the first, take a block rather than a warp.
    pub for_blocks: usize,
    pub tiles: Range<usize>,
    /// The fronts that are assembled, and left to the dense kernels.
    pub large: Vec<u32>,
}

/// The work of all levels.
pub struct Schedule {
    pub levels: Vec<Level>,
    pub shares: Vec<Share>,
    pub tiles: Vec<FrontTile>,
    /// The ticket, and one for each tile row.
    pub counters: usize,
}

impl Schedule {
    /// Fronts of more than `most_products` multiplications are large, unless a block can hold them.
    pub fn new(nodes: &[Front], levels: &Levels, tile: usize, most_products: f64) -> Self {
        let mut schedule = Self { levels: Vec::new(), shares: Vec::new(), tiles: Vec::new(), counters: 1 };
        for fronts in &levels.fronts {
            let with_height = |heights: Range<usize>| {
                let fronts = fronts.iter().map(|&index| (index, &nodes[index as usize]));
                fronts.filter(move |(_, front)| heights.contains(&front.height()))
            };
            let first = schedule.shares.len();
            schedule.shares.extend(with_height(TINY + 1..usize::MAX).flat_map(shares));
            let for_blocks = schedule.shares.len() - first;
            schedule.shares.extend(with_height(0..TINY + 1).flat_map(shares));

            let (large, medium): (Vec<_>, Vec<_>) =
                with_height(SMALL + 1..usize::MAX).partition(|(_, front)| front.products() > most_products);
            let tiles = schedule.add_tiles(&medium, tile as u32);
            let large = large.into_iter().map(|(index, _)| index).collect();
            schedule.levels.push(Level { shares: first..schedule.shares.len(), for_blocks, tiles, large });
        }
        schedule
    }

    /// All panels advance together, and the updates, for which nothing waits, follow.
    fn add_tiles(&mut self, fronts: &[(u32, &Front)], tile: u32) -> Range<usize> {
        let (first, mut updates) = (self.tiles.len(), Vec::new());
        for &(index, front) in fronts {
            let (top, counters) = (front.width.div_ceil(tile), self.counters as u32);
            let side = top + front.border.div_ceil(tile);
            let column = |j| (j..side).map(move |i| FrontTile { front: index, i, j, counters });
            self.tiles.extend((0..top).flat_map(column));
            updates.extend((top..side).flat_map(column));
            self.counters += side as usize;
        }
        self.tiles[first..].sort_by_key(FrontTile::stage);
        self.tiles.append(&mut updates);
        first..self.tiles.len()
    }
}

/// A small front whole, or else runs of columns that are long enough to pay for finding the children's.
fn shares((index, front): (u32, &Front)) -> impl Iterator<Item = Share> + use<> {
    const ENTRIES: usize = 4096;
    const LEAST_COLUMNS: usize = 4;
    let height = front.height();
    let run = if height <= SMALL { SMALL } else { (ENTRIES / height).max(LEAST_COLUMNS) };
    let share =
        move |begin: usize| Share { front: index, begin: begin as u32, end: height.min(begin + run) as u32 };
    (0..height).step_by(run).map(share)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    /// A tile that came before one that it waits for could hang the card.
    #[test]
    fn each_tile_comes_once_and_after_those_that_it_reads() {
        let shapes = [(1, 64), (64, 1), (65, 130), (300, 0), (200, 257), (20, 44), (900, 900)];
        let nodes =
            shapes.map(|(width, border)| Front { width, border, parent: u32::MAX, ..Front::zeroed() });
        let schedule = Schedule::new(&nodes, &Levels::of(&nodes), 64, 1e8);
        assert_eq!(schedule.levels[0].large, [6]);

        let mut done = HashSet::new();
        for &FrontTile { front, i, j, .. } in &schedule.tiles {
            let top = nodes[front as usize].width.div_ceil(64);
            let earlier = (0..j.min(top)).flat_map(|k| [(front, i, k), (front, j, k)]);
            let diagonal = (j < top && i > j).then_some((front, j, j));
            assert!(earlier.chain(diagonal).all(|tile| done.contains(&tile)), "{front}: ({i}, {j})");
            assert!(done.insert((front, i, j)));
        }
        assert_eq!(done.len(), [2, 2, 5, 5, 9].iter().map(|side| side * (side + 1) / 2).sum());
    }
}
