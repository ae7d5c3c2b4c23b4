//! Climbs the tree of fronts on all threads.
//!
//! Threads take whole subtrees, and whichever finishes a front's last child goes on with that front. Children are added
//! in their own order, so the bits do not depend on who does what.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};

use faer::Accum;
use faer::linalg::matmul::triangular::BlockStructure::{Rectangular, TriangularLower};
use ferrolve_core::kernels::Breakdown;
use ferrolve_core::{Front, Fronts, Layout, Order, Result, Scalar, ViewMut, memory};
use rayon::prelude::*;

use crate::bridge::{instantiated, parallelism, vectorized, whole_mut};
use crate::cholesky::{factor_whole, substitute};
use crate::product::multiply;

/// Panels up to this wide are not worth a call of the dense kernels.
const NARROW: usize = 16;
/// Nor are updates of up to this many multiplications.
const FEW_PRODUCTS: usize = 1024;
/// What a front costs besides its arithmetic, in multiplications.
const OVERHEAD: f64 = 5e3;

/// What is handed from the thread that eliminates a front to the one that assembles its parent.
struct Slot<'a, T> {
    panel: &'a mut [T],
    update: Vec<T>,
}

/// Adds a child's update to its parent's panel and update.
#[inline(always)]
fn extend_add<T: Scalar>(front: &Front, [panel, update]: [&mut [T]; 2], places: &[u32], from: &[T]) {
    let (width, height, side) = (front.width as usize, front.height(), places.len());
    // The last rows of a child are mostly a run of its parent's.
    let run = (1..side).rfind(|&row| places[row - 1] + 1 != places[row]).unwrap_or(0);
    for (col, &place) in places.iter().enumerate() {
        let (to, top) = match (place as usize).checked_sub(width) {
            None => (&mut panel[place as usize * height..][..height], 0),
            Some(col) => (&mut update[col * (height - width)..][..height - width], width),
        };
        let (from, run) = (&from[col * side..][..side], run.max(col));
        places[col..run].iter().zip(&from[col..run]).for_each(|(&row, &x)| to[row as usize - top] += x);
        to[places[run] as usize - top..].iter_mut().zip(&from[run..]).for_each(|(to, &x)| *to += x);
    }
}

/// y −= Σ columnₖ[row..] conj(columnₖ[row]), over the columns of a panel.
#[inline(always)]
fn subtract_columns<T: Scalar>(y: &mut [T], columns: &[T], height: usize, row: usize) {
    for column in columns.chunks_exact(height) {
        let factor = column[row].conjugate();
        y.iter_mut().zip(&column[row..]).for_each(|(y, &x)| *y -= x * factor);
    }
}

/// A narrow panel, left-looking.
#[inline(always)]
fn factor_narrow<T: Scalar>(panel: &mut [T], height: usize) -> Option<Breakdown> {
    for col in 0..panel.len() / height {
        let (done, rest) = panel.split_at_mut(col * height);
        let column = &mut rest[col..height];
        subtract_columns(column, done, height, col);
        let pivot = column[0].to_c64().re;
        if !(pivot > 0.0 && pivot.is_finite()) {
            return Some(Breakdown { column: col, value: pivot });
        }
        let inverse = T::from_f64(pivot.sqrt().recip());
        column.iter_mut().for_each(|entry| *entry = *entry * inverse);
        column[0] = T::from_f64(pivot.sqrt());
    }
    None
}

/// Factors the panel of an assembled front, and subtracts it from the update.
#[inline(always)]
fn factor<T: Scalar>(front: &Front, panel: &mut [T], update: &mut [T]) -> Result<Option<Breakdown>> {
    let (width, height, border) = (front.width as usize, front.height(), front.border as usize);
    let layout = Layout::contiguous(height, width, Order::ColumnMajor);
    let breakdown = if width <= NARROW {
        factor_narrow(panel, height)
    } else {
        let (mut top, below) = ViewMut::new(panel, layout)?.split_rows(width);
        let breakdown = factor_whole(&mut top); // A11 = L11 L11ᴴ
        substitute(top.view(), below, parallelism(width * width * border / 2).degree()); // L21 = A21 L11⁻ᴴ
        breakdown
    };
    // U −= L21 L21ᴴ
    if width * border * border / 2 <= FEW_PRODUCTS {
        for col in 0..border {
            subtract_columns(&mut update[col * border..][col..border], panel, height, width + col);
        }
    } else {
        let below = ViewMut::new(panel, layout)?.into_view().block(width..height, 0..width);
        let update = ViewMut::new(update, Layout::contiguous(border, border, Order::ColumnMajor))?;
        multiply(
            update,
            below,
            below.adjoint(),
            [TriangularLower, Rectangular, Rectangular],
            Accum::Add,
            -1.0,
        );
    }
    Ok(breakdown.map(|local| Breakdown { column: front.first as usize + local.column, ..local }))
}

/// The largest subtrees that are a small share of the work, and the leaves that are not. The costliest come first.
fn subtrees(nodes: &[Front]) -> Vec<Range<usize>> {
    const TASKS_PER_THREAD: usize = 8;
    const LEAST_TASK: f64 = 1e6;
    let (mut works, mut starts) = (vec![0.0; nodes.len()], (0..nodes.len()).collect::<Vec<_>>());
    let mut total = 0.0;
    for (index, front) in nodes.iter().enumerate() {
        works[index] += front.products() + OVERHEAD;
        total += front.products() + OVERHEAD;
        if let Some(parent) = Some(front.parent as usize).filter(|&parent| parent < nodes.len()) {
            (works[parent], starts[parent]) =
                (works[parent] + works[index], starts[parent].min(starts[index]));
        }
    }
    let most = (total / (TASKS_PER_THREAD * rayon::current_num_threads()) as f64).max(LEAST_TASK);
    let is_whole = |index: usize| index < nodes.len() && (works[index] <= most || starts[index] == index);
    let mut roots: Vec<usize> = (0..nodes.len())
        .filter(|&index| is_whole(index) && !is_whole(nodes[index].parent as usize))
        .collect();
    roots.sort_by(|&one, &other| works[other].total_cmp(&works[one]));
    roots.into_iter().map(|root| starts[root]..root + 1).collect()
}

struct Climb<'a, T> {
    fronts: &'a Fronts,
    slots: Vec<Mutex<Slot<'a, T>>>,
    /// The children that each front above the subtrees still waits for.
    pending: Vec<AtomicU32>,
}

impl<'a, T: Scalar> Climb<'a, T> {
    fn slot(&self, front: usize) -> std::sync::MutexGuard<'_, Slot<'a, T>> {
        self.slots[front].lock().expect("no thread panics with a slot")
    }

    fn front(&self, index: usize) -> Result<Option<Breakdown>> {
        let (fronts, front) = (self.fronts, &self.fronts.nodes[index]);
        let panel = std::mem::take(&mut self.slot(index).panel);
        let mut update = memory::zeros(front.update_len() as u128, "a front of the sparse factor")?;
        let breakdown = vectorized(
            #[inline(always)]
            || {
                for &child in fronts.children_of(front) {
                    let places = &fronts.places[fronts.nodes[child as usize].border_range()];
                    let from = std::mem::take(&mut self.slot(child as usize).update);
                    extend_add(front, [&mut *panel, &mut update], places, &from);
                }
                factor(front, panel, &mut update)
            },
        );
        self.slot(index).update = update;
        breakdown
    }

    /// A subtree, and then each ancestor that waited only for it. A breakdown leaves its ancestors waiting.
    fn from(&self, subtree: Range<usize>) -> Result<Option<Breakdown>> {
        let parent_if_last = |&index: &usize| {
            let parent = self.fronts.nodes[index].parent as usize;
            (self.pending.get(parent)?.fetch_sub(1, Ordering::AcqRel) == 1).then_some(parent)
        };
        let mut last = subtree.end - 1;
        let ancestors = std::iter::from_fn(|| parent_if_last(&last).inspect(|&parent| last = parent));
        subtree.chain(ancestors).find_map(|index| self.front(index).transpose()).transpose()
    }
}

instantiated! {
    /// Turns panels that hold the entries of A into those of L, or finds the first column that fails.
    pub fn eliminate(panels: ViewMut; fronts: &Fronts) -> Result<Option<Breakdown>> {
        let mut rest = whole_mut(panels);
        let slot = |front: &Front| {
            let panel = rest.split_off_mut(..front.panel_range().len()).expect("the panels follow each other");
            Mutex::new(Slot { panel, update: Vec::new() })
        };
        let pending = fronts.nodes.iter().map(|front| AtomicU32::new(front.end_child - front.first_child)).collect();
        let climb = Climb { fronts, slots: fronts.nodes.iter().map(slot).collect(), pending };
        let first = |one: Option<Breakdown>, other| Ok(one.into_iter().chain(other).min_by_key(|failure| failure.column));
        subtrees(&fronts.nodes).into_iter().par_bridge().map(|subtree| climb.from(subtree)).try_reduce(|| None, first)
    }
}
