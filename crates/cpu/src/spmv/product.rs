//! A product, whatever its storage: checks the vectors, runs the tiles, and times itself.

use std::time::Instant;

use ferrolve_core::kernels::Product;
use ferrolve_core::{Csr, Host, Result, View, ViewMut, c64};
use pulp::{Arch, Simd, WithSimd};

use super::dots::Dots;
use super::kernel::Kernel;
use super::output::{Output, streams};
use super::schedule::{Schedule, Share};
use crate::simd::Element;

/// A kernel with all that it takes to run it.
pub struct Tiled<K> {
    kernel: K,
    schedule: Schedule,
    rows: usize,
    cols: usize,
    streaming: bool,
    arch: Arch,
}

impl<K> Tiled<K> {
    /// `kernel` must have been made from `a`.
    pub fn boxed<T: Element>(a: &Csr<T>, kernel: K, variant: usize) -> Box<dyn Product<T, Host>>
    where
        K: Kernel<T>,
    {
        let (rows, cols, loads) = (a.rows(), a.cols(), kernel.loads());
        let bytes = loads.iter().map(|load| load.bytes).sum::<usize>() + (rows + cols) * size_of::<T>();
        let (schedule, streaming) = (Schedule::new(&loads, size_of::<T>()), streams(variant, bytes));
        Box::new(Self { kernel, schedule, rows, cols, streaming, arch: Arch::new() })
    }
}

/// One thread's part of a product.
struct Job<'a, T, K> {
    product: &'a Tiled<K>,
    share: Share<'a>,
    alpha: T,
    x: &'a [T],
    beta: T,
    y: &'a mut [T],
    dots: Option<&'a Dots>,
}

impl<T: Element, K: Kernel<T>> WithSimd for Job<'_, T, K> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        assert_eq!(self.x.len(), self.product.cols);
        let mut output = Output::new(self.alpha, self.beta, self.y, self.product.streaming);
        for tile in self.share {
            let (index, rows) = (tile.index, tile.rows.clone());
            // SAFETY: the length of x was just checked.
            unsafe { self.product.kernel.sum(simd, tile, self.x, output.sums()) };
            if let Some(dots) = self.dots {
                dots.add(self.product.arch, index, &self.x[rows.clone()], &output.sums()[..rows.len()]);
            }
            output.write(simd, rows.len());
        }
    }
}

impl<K> Tiled<K> {
    fn run<T: Element>(&self, alpha: T, x: &[T], beta: T, y: &mut [T], dots: Option<&Dots>)
    where
        K: Kernel<T>,
    {
        assert_eq!((y.len(), x.len()), (self.rows, self.cols), "the lengths of y and x");
        self.schedule
            .run(y, &|share, y| self.arch.dispatch(Job { product: self, share, alpha, x, beta, y, dots }));
    }
}

impl<T: Element, K: Kernel<T>> Product<T, Host> for Tiled<K> {
    fn apply(&self, alpha: T, x: View<'_, T>, beta: T, y: ViewMut<'_, T>) -> Result<()> {
        self.run(alpha, x.into_slice(), beta, y.into_slice(), None);
        Ok(())
    }

    fn apply_and_dots(&self, x: View<'_, T>, y: ViewMut<'_, T>, dots: ViewMut<'_, c64>) -> Result<bool> {
        let parts = Dots::new(self.schedule.tiles());
        self.run(T::from_f64(1.0), x.into_slice(), T::default(), y.into_slice(), Some(&parts));
        dots.into_slice().copy_from_slice(&parts.totals());
        Ok(true)
    }

    fn seconds(&self, x: View<'_, T>, mut y: ViewMut<'_, T>, budget: f64) -> Result<f64> {
        least_seconds(budget, &mut || self.apply(T::from_f64(1.0), x, T::default(), y.reborrow()))
    }
}

/// The time of one call in the fastest of many short batches, since a neighbour can only slow one down.
fn least_seconds(budget: f64, call: &mut dyn FnMut() -> Result<()>) -> Result<f64> {
    /// Long enough to read the clock, and short enough to fit between two interruptions.
    const BATCH_SECONDS: f64 = 1e-4;
    const FEWEST_BATCHES: usize = 3;
    let (start, mut least, mut calls, mut batches) = (Instant::now(), f64::INFINITY, 1, 0);
    while batches < FEWEST_BATCHES || start.elapsed().as_secs_f64() < budget {
        let batch = Instant::now();
        (0..calls).try_for_each(|_| call())?;
        let seconds = batch.elapsed().as_secs_f64();
        if seconds < BATCH_SECONDS.min(budget / 8.0) {
            calls *= 2;
        } else {
            (least, batches) = (least.min(seconds / f64::from(calls)), batches + 1);
        }
    }
    Ok(least)
}
