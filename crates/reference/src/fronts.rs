//! The twin of sparse Cholesky on a GPU: it climbs by levels, in their shared room, and leaves fronts wider than a tile to
//! the dense kernels.

use std::sync::Arc;

use ferrolve_core::kernels::{Breakdown, FrontKernels, FrontPlan, LargeFront};
use ferrolve_core::{Front, Fronts, Host, Layout, Levels, Order, Result, Scalar, View, ViewMut, c64};

use crate::Reference;

struct Plan<T> {
    fronts: Arc<Fronts>,
    levels: Levels,
    widest: usize,
    panels: Vec<T>,
    room: Vec<T>,
    breakdown: Option<Breakdown>,
}

impl<T: Scalar> Plan<T> {
    /// An entry of a front's lower triangle, which is in its panel or in its update.
    fn entry(&mut self, index: usize, row: usize, col: usize) -> &mut T {
        let (front, update) = (&self.fronts.nodes[index], self.levels.updates[index] as usize);
        let width = front.width as usize;
        match col.checked_sub(width) {
            None => &mut self.panels[front.panel as usize + col * front.height() + row],
            Some(col) => &mut self.room[update + col * front.border as usize + row - width],
        }
    }

    fn assemble(&mut self, index: usize, front: &Front) {
        self.room[self.levels.updates[index] as usize..][..front.update_len()].fill(T::default());
        let fronts = self.fronts.clone();
        for &child in fronts.children_of(front) {
            let below = fronts.nodes[child as usize];
            let (places, width) = (&fronts.places[below.border_range()], below.width as usize);
            for (row, col) in (0..places.len()).flat_map(|row| (0..=row).map(move |col| (row, col))) {
                let value = *self.entry(child as usize, width + row, width + col);
                *self.entry(index, places[row] as usize, places[col] as usize) += value;
            }
        }
    }

    fn factor(&mut self, index: usize, front: &Front) {
        for k in 0..front.width as usize {
            let (value, column) = (self.entry(index, k, k).to_c64().re, front.first as usize + k);
            if !(value > 0.0 && value.is_finite()) && self.breakdown.is_none_or(|first| column < first.column)
            {
                self.breakdown = Some(Breakdown { column, value });
            }
            *self.entry(index, k, k) = T::from_f64(value);
            for row in k..front.height() {
                *self.entry(index, row, k) = *self.entry(index, row, k) / T::from_f64(value.sqrt());
                for col in k + 1..=row {
                    let product = *self.entry(index, row, k) * self.entry(index, col, k).conjugate();
                    *self.entry(index, row, col) -= product;
                }
            }
        }
    }

    /// Each column of L, as its entries and their rows of A.
    fn columns(&self) -> Vec<Vec<(usize, c64)>> {
        let column = |front: &Front, k: usize| {
            let values = self.panels[front.panel_range()][k * front.height()..].iter().map(|l| l.to_c64());
            self.fronts
                .rows_of(front)
                .map(|row| self.fronts.order[row] as usize)
                .zip(values)
                .skip(k)
                .collect()
        };
        self.fronts
            .nodes
            .iter()
            .flat_map(|front| (0..front.width as usize).map(move |k| column(front, k)))
            .collect()
    }
}

/// The block of `len` entries at `start`, out of what is left of an array from `*taken` on.
fn take<'a, T>(rest: &mut &'a mut [T], taken: &mut usize, start: usize, len: usize) -> &'a mut [T] {
    let skipped = start - std::mem::replace(taken, start + len);
    &mut rest.split_off_mut(..skipped + len).expect("the blocks of a level ascend")[skipped..]
}

impl<T: Scalar> FrontPlan<T, Host> for Plan<T> {
    fn load(&mut self, values: View<'_, T>) -> Result<()> {
        self.breakdown = None;
        self.panels.fill(T::default());
        self.room.fill(T::from_f64(f64::NAN));
        for (entry, target) in self.fronts.targets.iter().enumerate() {
            if let Some((place, is_mirrored)) = target.get() {
                self.panels[place] = if is_mirrored { values.conjugated() } else { values }.at(entry, 0);
            }
        }
        Ok(())
    }

    fn levels(&self) -> usize {
        self.levels.fronts.len()
    }

    fn eliminate(&mut self, level: usize) -> Result<Vec<LargeFront<'_, T, Host>>> {
        let mut large = Vec::new();
        for index in self.levels.fronts[level].clone().into_iter().map(|index| index as usize) {
            let front = self.fronts.nodes[index];
            self.assemble(index, &front);
            if front.width as usize > self.widest {
                large.push((index, front))
            } else {
                self.factor(index, &front)
            }
        }
        let (mut panels, mut room, mut taken) = (&mut self.panels[..], &mut self.room[..], [0, 0]);
        let views = |(index, front): (usize, Front)| {
            let (width, border) = (front.width as usize, front.border as usize);
            let panel = take(&mut panels, &mut taken[0], front.panel as usize, front.panel_range().len());
            let update =
                take(&mut room, &mut taken[1], self.levels.updates[index] as usize, front.update_len());
            Ok(LargeFront {
                first: front.first as usize,
                panel: ViewMut::new(panel, Layout::contiguous(width + border, width, Order::ColumnMajor))?,
                update: ViewMut::new(update, Layout::contiguous(border, border, Order::ColumnMajor))?,
            })
        };
        large.into_iter().map(views).collect()
    }

    fn finish(&mut self) -> Result<Option<Breakdown>> {
        Ok(self.breakdown)
    }

    fn solve(&self, mut x: ViewMut<'_, T>) -> Result<()> {
        let columns = self.columns();
        for col in 0..x.cols() {
            let mut y: Vec<c64> = (0..x.rows()).map(|row| x[(row, col)].to_c64()).collect();
            for ((own, diagonal), below) in columns.iter().map(|column| (column[0], &column[1..])) {
                y[own] /= diagonal.re;
                below.iter().for_each(|&(row, l)| y[row] = y[row] - l * y[own]);
            }
            for ((own, diagonal), below) in columns.iter().rev().map(|column| (column[0], &column[1..])) {
                y[own] = below.iter().fold(y[own], |sum, &(row, l)| sum - l.conj() * y[row]) / diagonal.re;
            }
            y.into_iter().enumerate().for_each(|(row, y)| x[(row, col)] = T::from_c64(y));
        }
        Ok(())
    }

    fn diagonal(&self) -> Result<Vec<T>> {
        Ok(self.fronts.diagonal_places().map(|place| self.panels[place]).collect())
    }

    fn panels(&self) -> Result<Vec<T>> {
        Ok(self.panels.clone())
    }
}

impl FrontKernels for Reference {
    fn plan_fronts<T: Scalar>(&self, fronts: &Arc<Fronts>) -> Result<Box<dyn FrontPlan<T, Host>>> {
        let levels = Levels::of(&fronts.nodes);
        let (panels, room) = (vec![T::default(); fronts.entries()], vec![T::default(); levels.room]);
        Ok(Box::new(Plan {
            fronts: fronts.clone(),
            levels,
            widest: self.tile,
            panels,
            room,
            breakdown: None,
        }))
    }
}
