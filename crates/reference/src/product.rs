//! The twin of the general product, which in single precision scales and splits as a GPU does.

use ferrolve_core::kernels::{Balance, Factors, Operand, Precision, ProductKernels, Update};
use ferrolve_core::{Dtype, Host, Part, Result, Scalar, ViewMut, c64};

use crate::Reference;
use crate::split::{Split, scale_for};

/// The rows of an operand, with column k multiplied by `balance(k)`.
fn rows<T: Scalar>(operand: &Operand<'_, T, Host>, balance: impl Fn(usize) -> f64) -> Vec<Vec<c64>> {
    let Operand { view, part } = *operand;
    let length = |i: usize| if part == Part::Lower { view.cols().min(i + 1) } else { view.cols() };
    (0..view.rows()).map(|i| (0..length(i)).map(|k| view.at(i, k).to_c64() * balance(k)).collect()).collect()
}

/// A row's scale, and its scaled entries.
fn split(row: &[c64]) -> (f64, Vec<Split>) {
    let scale = scale_for(row.iter().map(c64::norm_sqr).fold(0.0, f64::max));
    (scale, row.iter().map(|value| Split::new(value * scale, Precision::Full)).collect())
}

impl ProductKernels for Reference {
    fn multiply<T: Scalar>(
        &self,
        Factors { x, y, balance, .. }: Factors<'_, T, Host>,
        mut c: ViewMut<'_, T>,
        part: Part,
        update: Update,
    ) -> Result<()> {
        assert!(x.view.cols() > 0 && x.view.cols() == y.view.cols());
        assert_eq!((x.view.rows(), y.view.rows()), (c.rows(), c.cols()));
        let size = |k| match balance {
            Balance::Even => 1.0,
            Balance::Given(balance) => balance.at(k, 0).magnitude(),
            Balance::Measured => {
                (0..c.rows()).map(|i| x.view.at(i, k).magnitude()).fold(f32::MIN_POSITIVE.into(), f64::max)
            }
        };
        let power = |k| if T::DTYPE.is_single() { size(k).log2().floor().exp2() } else { 1.0 };
        let powers: Vec<f64> = (0..x.view.cols()).map(power).collect();
        let (x, y) = (rows(&x, |k| 1.0 / powers[k]), rows(&y, |k| powers[k]));
        let [split_x, split_y] = [&x, &y].map(|rows| rows.iter().map(|row| split(row)).collect::<Vec<_>>());
        for j in 0..c.cols() {
            for i in part.rows_of(j, c.rows()) {
                let product = if T::DTYPE.is_single() {
                    let ((x_scale, x), (y_scale, y)) = (&split_x[i], &split_y[j]);
                    x.iter().zip(y).map(|(x, y)| x.times_conjugate(*y)).sum::<c64>() / x_scale / y_scale
                } else {
                    x[i].iter().zip(&y[j]).map(|(x, y)| x * y.conj()).sum()
                };
                c[(i, j)] = T::from_c64(if update == Update::Subtract {
                    c[(i, j)].to_c64() - product
                } else {
                    product
                });
            }
        }
        Ok(())
    }

    fn leaf_rows(&self, _: Dtype, cols: usize) -> usize {
        if cols < self.tile { usize::MAX } else { self.tile * self.panel_tiles }
    }
}
