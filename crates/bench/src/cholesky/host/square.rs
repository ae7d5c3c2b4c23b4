//! A column-major square matrix in pageable host memory, and the products that check it.

use ferrolve::io::Source;
use ferrolve::{MatrixMut, Order, Scalar, c64};
use ferrolve_core::{Layout, Part, View, ViewMut, memory};
use rayon::prelude::*;

use crate::Result;
use crate::cholesky::case::Case;
use crate::cholesky::check::{Reading, Triangle};

pub struct Square<T> {
    values: Vec<T>,
    start: usize,
    n: usize,
}

impl<T: Scalar> Square<T> {
    /// The gallery's matrix.
    pub fn generate(case: &Case) -> Result<Self> {
        let matrix =
            Source::open(format!("gallery:{:?}:{}", case.family, case.n).to_lowercase())?.dense::<T>()?;
        let values = matrix.as_slice().filter(|_| matrix.order() == Order::ColumnMajor);
        let mut square = Self::zeros(case.n)?;
        let from = View::new(values.ok_or("the gallery is column-major")?, square.layout())?;
        square.view_mut().copy_from(from, Part::Lower);
        Ok(square)
    }

    /// It starts on a cache line, as the peers like it.
    pub fn zeros(n: usize) -> Result<Self> {
        const LINE: usize = 64;
        let values: Vec<T> = memory::zeros((n * n + LINE) as u128, "a matrix")?;
        Ok(Self { start: values.as_ptr().addr().wrapping_neg() % LINE / size_of::<T>(), values, n })
    }

    fn layout(&self) -> Layout {
        Layout::contiguous(self.n, self.n, Order::ColumnMajor)
    }

    pub fn view(&self) -> View<'_, T> {
        View::new(&self.values[self.start..], self.layout()).expect("the values hold the matrix")
    }

    fn view_mut(&mut self) -> ViewMut<'_, T> {
        let layout = self.layout();
        ViewMut::new(&mut self.values[self.start..], layout).expect("the values hold the matrix")
    }

    /// Becomes a copy of the other's lower triangle, and lends its values.
    pub fn reset(&mut self, to: &Self) -> &mut [T] {
        self.view_mut().copy_from(to.view(), Part::Lower);
        &mut self.values[self.start..][..self.n * self.n]
    }

    /// The same, for the public API.
    pub fn fresh(&mut self, to: &Self) -> Result<MatrixMut<'_, T>> {
        Ok(MatrixMut::from_slice(self.reset(to), to.n, to.n, Order::ColumnMajor)?)
    }

    /// Adds what one column gives to the product.
    fn add_column(&self, j: usize, reading: Reading, x: &[c64], y: &mut [c64]) {
        let read = |value: &T| {
            if reading == Reading::Squares { value.to_c64().norm_sqr().into() } else { value.to_c64() }
        };
        let column = &self.values[self.start + j * self.n..][j..self.n];
        let mut own = read(&column[0]) * x[j];
        if !matches!(reading, Reading::Diagonal | Reading::Adjoint) {
            column[1..].iter().zip(&mut y[j + 1..]).for_each(|(value, y)| *y += read(value) * x[j]);
        }
        if !matches!(reading, Reading::Diagonal | Reading::Lower) {
            // Short sums keep the check's own rounding below that of a factor in FP64.
            let runs = column[1..].chunks(64).zip(x[j + 1..].chunks(64));
            own += runs
                .map(|(run, x)| run.iter().zip(x).map(|(a, x)| read(a).conj() * x).sum::<c64>())
                .sum::<c64>();
        }
        y[j] += own;
    }
}

impl<T: Scalar> Triangle for Square<T> {
    fn order(&self) -> usize {
        self.n
    }

    fn times(&self, reading: Reading, x: &[c64]) -> Result<Vec<c64>> {
        const STRIP: usize = 256;
        let strip = |first: usize| {
            let mut y = vec![c64::ZERO; self.n];
            (first..self.n.min(first + STRIP)).for_each(|j| self.add_column(j, reading, x, &mut y));
            y
        };
        let add = |left: Vec<c64>, right: Vec<c64>| {
            left.iter().zip(right).map(|(left, right)| left + right).collect()
        };
        Ok((0..self.n)
            .into_par_iter()
            .step_by(STRIP)
            .with_max_len(1)
            .map(strip)
            .reduce_with(add)
            .unwrap_or_default())
    }
}
