//! Bunch and Kaufman's factorization, in panels, on faer's products.
//!
//! faer's own has no complex symmetric form, and its pivots cannot be put into LAPACK's storage.

use ferrolve_core::kernels::{Factors, LdlKernels, Operand, Pivot, ProductKernels, Symmetry, Update};
use ferrolve_core::{HostMatrix, Order, Part, Result, Scalar, View, ViewMut};

use crate::Cpu;
use crate::bridge::column;
use crate::general::each_column;

/// (1 + √17) / 8, which makes two small pivots let the entries grow as much as one block does.
const ALPHA: f64 = 0.640_388_203_202_207_6;

/// Each pivot reads the whole panel, which pays only if that makes a large update more efficient.
fn panel_width(rows: usize) -> usize {
    (rows / 32).next_power_of_two().clamp(16, 64).min(rows)
}

/// LAPACK's cheap measure of an entry.
#[inline]
fn size<T: Scalar>(entry: T) -> f64 {
    entry.to_c64().l1_norm()
}

/// The place and size of the first of the largest entries, leaving one out.
fn largest<T: Scalar>(entries: &[T], except: usize) -> (usize, f64) {
    const RUN: usize = 16;
    let (mut place, mut most) = (except, 0.0);
    let mut search = |first: usize, run: &[T]| {
        for (index, &entry) in (first..).zip(run) {
            if size(entry) > most && index != except {
                (place, most) = (index, size(entry));
            }
        }
        most
    };
    // Few runs hold a new record, and vectors rule the others out at once.
    pulp::Arch::new().dispatch(
        #[inline(always)]
        || {
            let ((runs, rest), mut record) = (entries.as_chunks::<RUN>(), 0.0);
            for (first, run) in (0..).step_by(RUN).zip(runs) {
                if run.iter().fold(false, |any, &entry| any | (size(entry) > record)) {
                    record = search(first, run);
                }
            }
            search(runs.len() * RUN, rest);
        },
    );
    (place, most)
}

/// What is left of the matrix. Its first `done` columns hold L, and have yet to update the others.
struct Panel<'a, T> {
    a: ViewMut<'a, T>,
    /// L D for those columns, and then the candidates for the next pivot.
    w: ViewMut<'a, T>,
    done: usize,
    symmetry: Symmetry,
}

/// The Y for which Yᴴ is Wᴴ, or Wᵀ.
fn partner<T: Scalar>(w: View<'_, T>, symmetry: Symmetry) -> View<'_, T> {
    if symmetry == Symmetry::Hermitian { w } else { w.conjugated() }
}

impl<T: Scalar> Panel<'_, T> {
    /// Puts an up-to-date column of the matrix into column `slot` of W, and returns its rows from `done` on.
    fn candidate(&mut self, col: usize, slot: usize) -> Result<&[T]> {
        let (n, k, symmetry) = (self.a.rows(), self.done, self.symmetry);
        let to = column(&mut self.w, slot);
        (k..col).for_each(|row| to[row] = symmetry.mirror(self.a[(col, row)]));
        to[col..].copy_from_slice(&column(&mut self.a, col)[col..]);
        if k > 0 {
            let (earlier, later) = self.w.reborrow().split_cols(slot);
            let row = partner(earlier.view().block(col..col + 1, 0..k), symmetry);
            let factors = Factors::new(Operand::all(self.a.view().block(k..n, 0..k)), Operand::all(row));
            Cpu.multiply(factors, later.block(k..n, 0..1), Part::All, Update::Subtract)?;
        }
        let to = column(&mut self.w, slot);
        if symmetry == Symmetry::Hermitian {
            to[col] = T::from_f64(to[col].to_c64().re);
        }
        Ok(&to[k..])
    }

    /// The rows of the next pivot, and the row that is to become its last.
    fn choose(&mut self) -> Result<(usize, usize)> {
        let k = self.done;
        let own = self.candidate(k, k)?;
        let (diagonal, (below, in_column)) = (size(own[0]), largest(own, 0));
        if below == 0 || diagonal >= ALPHA * in_column {
            return Ok((1, k));
        }
        let other = self.candidate(k + below, k + 1)?;
        let (other_diagonal, in_row) = (size(other[below]), largest(other, below).1);
        if diagonal >= ALPHA * in_column * (in_column / in_row) {
            return Ok((1, k));
        }
        if other_diagonal >= ALPHA * in_row {
            let (mut left, mut right) = self.w.reborrow().split_cols(k + 1);
            column(&mut left, k)[k..].copy_from_slice(&column(&mut right, 0)[k..]);
            return Ok((1, k + below));
        }
        Ok((2, k + below))
    }

    /// Exchanges two rows and their columns. The first is the pivot's last, whose column is in W already.
    fn exchange(&mut self, first: usize, second: usize) {
        let Self { a, w, done, symmetry } = self;
        a[(second, second)] = a[(first, first)];
        (first + 1..second).for_each(|i| a[(second, i)] = symmetry.mirror(a[(i, first)]));
        let (mut left, mut right) = a.reborrow().split_cols(second);
        column(&mut right, 0)[second + 1..].copy_from_slice(&column(&mut left, first)[second + 1..]);
        (0..*done).for_each(|col| column(a, col).swap(first, second));
        (0..=first).for_each(|col| column(w, col).swap(first, second));
    }

    /// L = W D⁻¹ for the next `rows` columns.
    fn eliminate(&mut self, rows: usize) -> Pivot {
        let (n, k) = (self.a.rows(), self.done);
        let (w, (mut left, mut right)) = (self.w.view(), self.a.reborrow().split_cols(k + 1));
        let entry = |i, j| w.at(k + i, k + j).to_c64();
        let pivot = if rows == 1 {
            Pivot::One(entry(0, 0))
        } else {
            Pivot::Two([entry(0, 0), entry(1, 0), entry(1, 1)])
        };
        let (below, first) =
            (|j| w.column_slice(k + rows..n, k + j).unwrap_or_default(), column(&mut left, k));
        match pivot.inverse(self.symmetry) {
            Pivot::One(inverse) => {
                // A pivot is zero only if its whole column is.
                let inverse = if w.at(k, k) == T::default() { T::default() } else { T::from_c64(inverse) };
                first[k + 1..].iter_mut().zip(below(0)).for_each(|(l, &w)| *l = w * inverse);
            }
            Pivot::Two(inverse) => {
                let [a, b, c] = inverse.map(T::from_c64);
                let (above, columns) = (self.symmetry.mirror(b), below(0).iter().zip(below(1)));
                first[k + 1] = T::default();
                for ((l0, l1), (&w0, &w1)) in
                    first[k + 2..].iter_mut().zip(&mut column(&mut right, 0)[k + 2..]).zip(columns)
                {
                    (*l0, *l1) = (w0 * a + w1 * b, w0 * above + w1 * c);
                }
            }
        }
        self.done += rows;
        pivot
    }

    /// A22 -= L21 D L21ᴴ
    fn update(self) -> Result<()> {
        let (n, k) = (self.a.rows(), self.done);
        let (l, rest) = self.a.split_rows(k).1.split_cols(k);
        let w = partner(self.w.view().block(k..n, 0..k), self.symmetry);
        Cpu.multiply(Factors::eliminating(l.view(), w), rest, Part::Lower, Update::Subtract)
    }
}

impl LdlKernels for Cpu {
    fn factor_ldl<T: Scalar>(
        &self,
        mut a: ViewMut<'_, T>,
        symmetry: Symmetry,
    ) -> Result<(Vec<usize>, Vec<Pivot>)> {
        let n = a.rows();
        let mut w = HostMatrix::zeros(n, panel_width(n) + 1, Order::ColumnMajor)?;
        // For each row, the one that it was exchanged with; for each column, where its panel ends.
        let (mut partners, mut ends, mut pivots) = (Vec::from_iter(0..n), Vec::new(), Vec::new());
        while ends.len() < n {
            let (first, width) = (ends.len(), w.view().cols());
            let (rest, w) = (a.reborrow().block(first..n, first..n), w.view_mut().block(first..n, 0..width));
            let mut panel = Panel { a: rest, w, done: 0, symmetry };
            while panel.done < panel_width(n - first) {
                let (rows, chosen) = panel.choose()?;
                let last = panel.done + rows - 1;
                if chosen != last {
                    panel.exchange(last, chosen);
                    partners[first + last] = first + chosen;
                }
                pivots.push(panel.eliminate(rows));
            }
            ends.resize(first + panel.done, first + panel.done);
            panel.update()?;
        }

        // The exchanges of later panels come last, so that each column is fetched once for them all.
        each_column(a, |col, mut l| {
            let l = column(&mut l, 0);
            (ends[col]..n).for_each(|row| l.swap(row, partners[row]));
        });
        let mut order = Vec::from_iter(0..n);
        (0..n).for_each(|row| order.swap(row, partners[row]));
        Ok((order, pivots))
    }

    fn multiply_blocks<T: Scalar>(&self, d: &[Pivot], symmetry: Symmetry, x: ViewMut<'_, T>) -> Result<()> {
        each_column(x, |_, mut x| {
            let mut row = 0;
            for &block in d {
                let first = x[(row, 0)].to_c64();
                match block {
                    Pivot::One(d) => x[(row, 0)] = T::from_c64(d * first),
                    Pivot::Two([a, b, c]) => {
                        let second = x[(row + 1, 0)].to_c64();
                        x[(row, 0)] = T::from_c64(a * first + symmetry.mirror(b) * second);
                        x[(row + 1, 0)] = T::from_c64(b * first + c * second);
                    }
                }
                row += block.rows();
            }
        });
        Ok(())
    }
}
