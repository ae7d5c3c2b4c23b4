//! Graphs whose vertices and edges each stand for several, and their coarsening.

use ferrolve_core::Result;
use rayon::prelude::*;

use super::super::lists::{Lists, NONE, TASK, filled, scramble};

pub(super) struct Weighted {
    pub lists: Lists,
    /// The number of vertices that each stands for.
    pub weights: Vec<u32>,
    /// Their sum.
    pub total: u32,
    /// The number of edges that each entry of `lists` stands for. Empty where all are 1.
    strengths: Vec<u32>,
}

impl Weighted {
    pub fn new(lists: Lists, weights: Vec<u32>) -> Self {
        Self { lists, total: weights.iter().sum(), weights, strengths: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.weights.len()
    }

    pub fn weight_of(&self, vertices: &[u32]) -> usize {
        vertices.iter().map(|&vertex| self.weights[vertex as usize] as usize).sum()
    }

    /// The neighbours of a vertex, each with the strength of its edge.
    #[inline]
    fn edges(&self, vertex: usize) -> impl Iterator<Item = (usize, u32)> {
        let entries = self.lists.of(vertex).iter().zip(self.lists.offsets[vertex] as usize..);
        entries.map(|(&neighbour, at)| (neighbour as usize, self.strengths.get(at).copied().unwrap_or(1)))
    }

    /// Merges pairs of neighbours that weigh at most `heaviest` together. Returns the smaller graph, and the place
    /// of each vertex in it.
    pub fn coarsened(&self, heaviest: u32, seed: u32) -> Result<(Self, Vec<u32>)> {
        let (mut places, mut pairs) = (filled(self.len(), NONE)?, Vec::with_capacity(self.len()));
        for vertex in 0..self.len() {
            if places[vertex] != NONE {
                continue;
            }
            // The strongest edge for its weight keeps the merged vertices round. The low bits break ties.
            let (room, mut best) = (heaviest.saturating_sub(self.weights[vertex]), 0);
            let mut mate = vertex;
            let salt = scramble(seed ^ vertex as u32) | 1;
            for (neighbour, strength) in self.edges(vertex) {
                let weight = self.weights[neighbour];
                let rating =
                    (strength as f32 / weight as f32).to_bits() | (neighbour as u32).wrapping_mul(salt) >> 24;
                let rating = rating * u32::from((places[neighbour] == NONE) & (weight <= room));
                mate = if rating > best { neighbour } else { mate };
                best = best.max(rating);
            }
            (places[vertex], places[mate]) = (pairs.len() as u32, pairs.len() as u32);
            pairs.push([vertex as u32, mate as u32]);
        }
        let runs = pairs.par_chunks(TASK);
        let runs = runs.map_init(|| vec![NONE; pairs.len()], |slots, run| self.merged(run, &places, slots));
        Ok((Self::joined(runs.collect()), places))
    }

    /// The coarse vertices for a run of pairs. `slots` remembers where each neighbour was last put, and is all
    /// `NONE` between calls.
    fn merged(&self, pairs: &[[u32; 2]], places: &[u32], slots: &mut [u32]) -> Self {
        let most = pairs.iter().flatten().map(|&vertex| self.lists.of(vertex as usize).len()).sum::<usize>();
        let (mut entries, mut strengths) = (vec![0; most + 1], vec![0; most + 1]);
        let (mut offsets, mut weights) =
            (Vec::with_capacity(pairs.len() + 1), Vec::with_capacity(pairs.len()));
        let mut end = 0;
        offsets.push(0);
        for pair in pairs {
            let members = &pair[..1 + usize::from(pair[0] != pair[1])];
            let (start, own) = (end, places[pair[0] as usize]);
            // Edges within the pair go to entry `most`, which is cut off.
            slots[own as usize] = most as u32;
            for &member in members {
                for (neighbour, strength) in self.edges(member as usize) {
                    let place = places[neighbour];
                    let slot = slots[place as usize] as usize;
                    let is_new = (place != own) & (slot.wrapping_sub(start) >= end - start);
                    let slot = std::hint::select_unpredictable(is_new, end, slot);
                    (entries[slot], slots[place as usize]) = (place, slot as u32);
                    strengths[slot] += strength;
                    end += usize::from(is_new);
                }
            }
            offsets.push(end as u32);
            weights.push(self.weight_of(members) as u32);
        }
        entries.truncate(end);
        strengths.truncate(end);
        entries.iter().for_each(|&place| slots[place as usize] = NONE);
        pairs.iter().for_each(|pair| slots[places[pair[0] as usize] as usize] = NONE);
        Self { strengths, ..Self::new(Lists { offsets, entries }, weights) }
    }

    /// Runs of vertices, end to end.
    fn joined(runs: Vec<Self>) -> Self {
        let join = |mut all: Self, run: Self| {
            let start = all.lists.entries.len() as u32;
            all.lists.offsets.extend(run.lists.offsets[1..].iter().map(|end| start + end));
            all.lists.entries.extend(run.lists.entries);
            all.strengths.extend(run.strengths);
            all.weights.extend(run.weights);
            Self { total: all.total + run.total, ..all }
        };
        let empty = || Self::new(Lists { offsets: vec![0], entries: Vec::new() }, Vec::new());
        runs.into_iter().reduce(join).unwrap_or_else(empty)
    }
}
