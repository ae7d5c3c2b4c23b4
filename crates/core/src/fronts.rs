//! The structure of a sparse Cholesky factor: a tree of dense fronts.
//!
//! A front has `width` columns of L and a *border*, the later rows that they reach. Its *panel* holds those columns,
//! and its *update* is what they and their descendants subtract from the border's lower triangle. Both are column-major.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

/// One node of the tree. `Front` in `fronts/tree.cuh` is its twin.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Front {
    /// Where its panel starts among the factor's values.
    pub panel: u64,
    /// Where its border starts in [`Fronts::borders`] and [`Fronts::places`].
    pub below: u64,
    /// Its first column.
    pub first: u32,
    /// The number of its columns.
    pub width: u32,
    /// The rows of its border.
    pub border: u32,
    /// A later front, or `u32::MAX` at a root.
    pub parent: u32,
    /// Where its children start in [`Fronts::children`].
    pub first_child: u32,
    /// Where they end.
    pub end_child: u32,
}

impl Front {
    /// Its columns of L.
    #[inline]
    pub fn columns(&self) -> Range<usize> {
        self.first as usize..self.first as usize + self.width as usize
    }

    /// The rows of its panel.
    #[inline]
    pub fn height(&self) -> usize {
        self.width as usize + self.border as usize
    }

    /// Its panel, among the factor's values.
    #[inline]
    pub fn panel_range(&self) -> Range<usize> {
        self.panel as usize..self.panel as usize + self.height() * self.width as usize
    }

    /// Its border, in [`Fronts::borders`] and [`Fronts::places`].
    #[inline]
    pub fn border_range(&self) -> Range<usize> {
        self.below as usize..self.below as usize + self.border as usize
    }

    /// The size of its update, as a whole square.
    #[inline]
    pub fn update_len(&self) -> usize {
        (self.border as usize).pow(2)
    }

    /// The multiplications that eliminate it.
    pub fn products(&self) -> f64 {
        ((self.height() as f64).powi(3) - f64::from(self.border).powi(3)) / 6.0
    }
}

/// The place of an entry of A in the factor. `spread.cu` reads the same bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Target(u64);

impl Target {
    /// For an entry in the triangle that is not read.
    pub const IGNORED: Self = Self(u64::MAX);

    /// An entry `is_mirrored` if reordering took it across the diagonal.
    pub fn new(place: usize, is_mirrored: bool) -> Self {
        Self(2 * place as u64 + u64::from(is_mirrored))
    }

    /// The place, and whether the entry is to be conjugated.
    #[inline]
    pub fn get(self) -> Option<(usize, bool)> {
        (self != Self::IGNORED).then_some(((self.0 / 2) as usize, self.0 % 2 == 1))
    }
}

/// The fronts of L, where L Lᴴ is A with its rows and columns in `order`.
#[derive(Debug)]
pub struct Fronts {
    /// The row of A that each row of L is.
    pub order: Vec<u32>,
    /// Each subtree is a run that ends in its root.
    pub nodes: Vec<Front>,
    /// The children of each front, ascending.
    pub children: Vec<u32>,
    /// The rows of each border, ascending.
    pub borders: Vec<u32>,
    /// For each of those, its row in the parent's panel.
    pub places: Vec<u32>,
    /// For each stored entry of A.
    pub targets: Vec<Target>,
}

impl Fronts {
    /// The values of all panels.
    pub fn entries(&self) -> usize {
        self.nodes.last().map_or(0, |front| front.panel_range().end)
    }

    /// The children of a front.
    pub fn children_of(&self, front: &Front) -> &[u32] {
        &self.children[front.first_child as usize..front.end_child as usize]
    }

    /// The rows of L that a front's panel holds.
    pub fn rows_of(&self, front: &Front) -> impl Iterator<Item = usize> + Clone {
        front.columns().chain(self.borders[front.border_range()].iter().map(|&row| row as usize))
    }

    /// Where each diagonal entry of L is.
    pub fn diagonal_places(&self) -> impl Iterator<Item = usize> {
        self.nodes.iter().flat_map(|front| front.panel_range().step_by(front.height() + 1))
    }
}

/// The fronts by their distance from a root, farthest first, so that each level needs only the updates of the one before.
#[derive(Debug)]
pub struct Levels {
    /// The fronts of each level, ascending.
    pub fronts: Vec<Vec<u32>>,
    /// Where each front's update starts in the room. Levels take turns at its two ends.
    pub updates: Vec<u64>,
    /// The size of that room.
    pub room: usize,
}

impl Levels {
    /// Only the sizes and parents of the fronts are read.
    pub fn of(nodes: &[Front]) -> Self {
        let mut depths = vec![0u32; nodes.len()];
        for (index, front) in nodes.iter().enumerate().rev() {
            depths[index] = depths.get(front.parent as usize).map_or(0, |depth| depth + 1);
        }
        let count = depths.iter().max().map_or(0, |&deepest| deepest as usize + 1);
        let (mut fronts, mut sizes, mut updates) =
            (vec![Vec::new(); count], vec![0usize; count + 1], Vec::new());
        for (index, (front, &depth)) in nodes.iter().zip(&depths).enumerate() {
            let level = count - 1 - depth as usize;
            fronts[level].push(index as u32);
            updates.push(sizes[level] as u64);
            sizes[level] = sizes[level].saturating_add(front.update_len());
        }
        let room = sizes.windows(2).map(|pair| pair[0].saturating_add(pair[1])).max().unwrap_or(0);
        for (level, fronts) in fronts.iter().enumerate().skip(1).step_by(2) {
            fronts.iter().for_each(|&front| updates[front as usize] += (room - sizes[level]) as u64);
        }
        Self { fronts, updates, room }
    }
}
