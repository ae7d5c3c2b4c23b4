//! What a profile says about dense factorizations on one GPU.

use serde::{Deserialize, Serialize};

use crate::Dtype;

/// The best block sizes, in columns, near one order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Sizes {
    pub dtype: String,
    pub order: usize,
    /// Of a panel of the recursive factorization.
    pub panel: usize,
    /// Of a leaf of the recursive solve and inverse.
    pub leaf: usize,
    /// Of a panel that is streamed from the host.
    pub block: usize,
}

/// The least order from which the GPU factors a host matrix sooner than the CPU does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Crossover {
    pub dtype: String,
    pub order: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Blocks {
    pub sizes: Vec<Sizes>,
    pub crossovers: Vec<Crossover>,
}

impl Blocks {
    pub fn is_empty(&self) -> bool {
        self.sizes.is_empty() && self.crossovers.is_empty()
    }

    pub fn is_plausible(&self) -> bool {
        const MOST: usize = 1 << 20;
        let numbers = self.sizes.iter().flat_map(|sizes| [sizes.order, sizes.panel, sizes.leaf, sizes.block]);
        numbers
            .chain(self.crossovers.iter().map(|crossover| crossover.order))
            .all(|number| (1..=MOST).contains(&number))
    }

    /// The entry that is nearest to `n`, unless none is within a factor of 1.5.
    pub fn near(&self, dtype: Dtype, n: usize) -> Option<&Sizes> {
        let distance = |sizes: &&Sizes| sizes.order.max(n) as f64 / sizes.order.min(n) as f64;
        let of_type =
            self.sizes.iter().filter(|sizes| distance(sizes) <= 1.5 && sizes.dtype == dtype.to_string());
        of_type.min_by(|left, right| distance(left).total_cmp(&distance(right)))
    }

    pub fn crossover(&self, dtype: Dtype) -> Option<usize> {
        self.crossovers
            .iter()
            .find(|crossover| crossover.dtype == dtype.to_string())
            .map(|crossover| crossover.order)
    }
}

/// Replaces each winner by the mode of itself and its two neighbours. Where all three differ, it stays.
pub(crate) fn smoothed<V: Copy + PartialEq>(winners: &[V]) -> Vec<V> {
    let mode = |at: usize| match (at.checked_sub(1).map(|before| winners[before]), winners.get(at + 1)) {
        (Some(before), Some(&after)) if before == after => after,
        _ => winners[at],
    };
    (0..winners.len()).map(mode).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn smoothing_removes_a_lone_winner_and_keeps_a_trend() {
        assert_eq!(smoothed(&[1, 1, 4, 1, 2, 2, 4, 8]), [1, 1, 1, 1, 2, 2, 4, 8]);
    }

    #[test]
    fn an_order_gets_the_nearest_entry_of_its_type() {
        let sizes = |order| Sizes { dtype: "f32".into(), order, panel: order, leaf: 1, block: 1 };
        let blocks = Blocks { sizes: vec![sizes(1000), sizes(2000)], crossovers: Vec::new() };
        let panels = [0, 600, 1400, 1500, 3001].map(|n| blocks.near(Dtype::F32, n).map(|sizes| sizes.panel));
        assert_eq!(panels, [None, None, Some(1000), Some(2000), None]);
        assert_eq!(blocks.near(Dtype::F64, 1000), None);
    }
}
