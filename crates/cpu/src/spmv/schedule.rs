//! Which thread sums which tiles: shares of equal cost, first estimated and then measured.
//!
//! The early products time each tile, and its least time becomes its cost. Costs only say where to cut, so
//! products that run at once may read them while they change.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use super::kernel::{Load, Tile};

/// The products that are timed. The first also meets cold caches, and any may be interrupted.
const TIMED_PRODUCTS: u32 = 4;
/// The least work that is worth waking a thread for, in nanoseconds.
const LEAST_SHARE: u64 = 25_000;
/// Long products are cut finer, so that a thread that is held up has its work taken over.
const MOST_SHARES_A_THREAD: u64 = 8;
const LEAST_SPARE_SHARE: u64 = 100_000;

/// What a core gets through in a nanosecond, for the estimate.
const BYTES_A_NANOSECOND: usize = 40;
const TERM_BYTES_A_NANOSECOND: usize = 150;

pub struct Schedule {
    /// The first row of each tile, and the end of the last.
    starts: Vec<u32>,
    /// The nanoseconds of all tiles before each, and of all.
    cost_before: Vec<AtomicU64>,
    /// The least nanoseconds that each tile has taken.
    times: Vec<AtomicU32>,
    timed_products: AtomicU32,
}

impl Schedule {
    pub fn new(loads: &[Load], value_bytes: usize) -> Self {
        let (mut starts, mut cost_before) = (vec![0], vec![AtomicU64::new(0)]);
        let (mut rows, mut cost) = (0, 0);
        for load in loads {
            let moving = (load.bytes + 2 * load.rows * value_bytes) / BYTES_A_NANOSECOND;
            cost += moving.max(load.terms * value_bytes / TERM_BYTES_A_NANOSECOND) as u64;
            rows += load.rows as u32;
            starts.push(rows);
            cost_before.push(cost.into());
        }
        let times = loads.iter().map(|_| u32::MAX.into()).collect();
        Self { starts, cost_before, times, timed_products: 0.into() }
    }

    pub fn tiles(&self) -> usize {
        self.times.len()
    }

    /// Calls `work` on shares that hold each tile once, each with its rows of `y`.
    pub fn run<T: Send>(&self, y: &mut [T], work: &(dyn Fn(Share<'_>, &mut [T]) + Sync)) {
        let tiles = self.tiles();
        let cost = self.cost_before[tiles].load(Relaxed);
        // A product that is far too small to share need not be measured either.
        let timed = cost >= LEAST_SHARE / 4 && self.timed_products.load(Relaxed) < TIMED_PRODUCTS;
        self.divide(Share { schedule: self, tiles: 0..tiles, timed, clock: None }, shares(cost), y, work);
        if timed && self.timed_products.fetch_add(1, Relaxed) > 0 {
            let mut cost = 0;
            for (time, after) in self.times.iter().zip(&self.cost_before[1..]) {
                cost += u64::from(time.load(Relaxed));
                after.store(cost, Relaxed);
            }
        }
    }

    fn divide<T: Send>(
        &self,
        whole: Share<'_>,
        shares: u64,
        y: &mut [T],
        work: &(dyn Fn(Share<'_>, &mut [T]) + Sync),
    ) {
        if shares <= 1 || whole.tiles.len() <= 1 {
            return work(whole, y);
        }
        let (Range { start, end }, left_shares) = (whole.tiles, shares / 2);
        let cut = self.cut(start..end, left_shares as f64 / shares as f64);
        let (left, right) = y.split_at_mut((self.starts[cut] - self.starts[start]) as usize);
        rayon::join(
            || self.divide(Share { tiles: start..cut, ..whole }, left_shares, left, work),
            || self.divide(Share { tiles: cut..end, ..whole }, shares - left_shares, right, work),
        );
    }

    /// The boundary inside `tiles` that has about `fraction` of their cost before it.
    fn cut(&self, tiles: Range<usize>, fraction: f64) -> usize {
        let before = |tile: usize| self.cost_before[tile].load(Relaxed) as f64;
        let wanted = before(tiles.start) + fraction * (before(tiles.end) - before(tiles.start));
        let inner = &self.cost_before[tiles.start + 1..tiles.end - 1];
        tiles.start + 1 + inner.partition_point(|cost| (cost.load(Relaxed) as f64) < wanted)
    }
}

/// Into how many shares to cut a product of this many nanoseconds.
fn shares(cost: u64) -> u64 {
    if cost < 2 * LEAST_SHARE {
        return 1;
    }
    match rayon::current_num_threads() as u64 {
        1 => 1,
        threads if cost < threads * LEAST_SHARE => cost / LEAST_SHARE,
        threads => threads * (cost / threads / LEAST_SPARE_SHARE).clamp(1, MOST_SHARES_A_THREAD),
    }
}

/// Consecutive tiles. In an early product, the time from one to the next is noted as its cost.
pub struct Share<'a> {
    schedule: &'a Schedule,
    tiles: Range<usize>,
    timed: bool,
    clock: Option<Instant>,
}

impl Share<'_> {
    #[cold]
    fn lap(&mut self) {
        let now = Instant::now();
        if let Some(then) = self.clock.replace(now) {
            let nanoseconds = (now - then).as_nanos().try_into().unwrap_or(u32::MAX);
            self.schedule.times[self.tiles.start - 1].fetch_min(nanoseconds, Relaxed);
        }
    }
}

impl Iterator for Share<'_> {
    type Item = Tile;

    #[inline(always)]
    fn next(&mut self) -> Option<Tile> {
        if self.timed {
            self.lap();
        }
        let (index, starts) = (self.tiles.next()?, &self.schedule.starts);
        Some(Tile { index, rows: starts[index] as usize..starts[index + 1] as usize })
    }
}
