//! What the sparse tests share: matrices, and the plain product that all others must equal.

use ferrolve::io::Source;
use ferrolve::{Matrix, Operator, Scalar, SparseMatrix, c64};
use ferrolve_testkit::{Verdict, ensure};

pub fn gallery<T: Scalar>(spec: &str) -> SparseMatrix<T> {
    Source::open(format!("gallery:{spec}")).and_then(Source::sparse).unwrap()
}

/// Small whole numbers, none of them zero, that follow no short period.
pub fn vector<T: Scalar>(len: usize, seed: usize) -> Vec<T> {
    let entry = |i: usize| ((i + seed) as f64 * 0.618_033_988_75).fract();
    (0..len)
        .map(|i| T::from_c64(c64::new(1.0 + (9.0 * entry(i)).floor(), (5.0 * entry(3 * i)).floor() - 2.0)))
        .collect()
}

/// α A x + β y in the widest type, with how far rounding may move each row.
pub struct Expected(Vec<(c64, f64)>);

impl Expected {
    pub fn new<T: Scalar>(
        entries: impl Iterator<Item = (usize, usize, T)>,
        alpha: T,
        x: &[T],
        beta: T,
        y: &[T],
    ) -> Self {
        let start = |y: &T| if beta == T::default() { c64::ZERO } else { beta.to_c64() * y.to_c64() };
        let mut rows: Vec<_> = y.iter().map(start).map(|start| (start, start.l1_norm(), 4.0)).collect();
        for (row, col, value) in entries {
            let (term, (sum, size, count)) = (alpha.to_c64() * value.to_c64() * x[col].to_c64(), rows[row]);
            rows[row] = (sum + term, size + term.l1_norm(), count + 1.0);
        }
        let least = if T::DTYPE.is_single() { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
        let slack = |size: f64, count: f64| 4.0 * f64::sqrt(count) * (T::DTYPE.epsilon() * size + least);
        Self(rows.into_iter().map(|(sum, size, count)| (sum, slack(size, count))).collect())
    }

    pub fn check<T: Scalar>(&self, y: &[T]) -> Verdict {
        ensure!(y.len() == self.0.len(), "y has {} rows, not {}", y.len(), self.0.len());
        for (row, (y, (exact, slack))) in y.iter().zip(&self.0).enumerate() {
            ensure!((y.to_c64() - exact).l1_norm() <= *slack, "row {row} is {y:?}, not {exact}");
        }
        Ok(())
    }
}

/// Requires that `op` multiplies host vectors as a matrix with these entries does.
pub fn multiplies_as<T: Scalar>(
    op: &Operator<T>,
    entries: impl Iterator<Item = (usize, usize, T)>,
) -> Verdict {
    let (x, mut y) = (vector(op.cols(), 1), Matrix::from_fn(op.rows(), 1, |_, _| T::from_f64(f64::NAN))?);
    op.apply(&x, &mut y)?;
    let y = y.to_vec()?;
    Expected::new(entries, T::from_f64(1.0), &x, T::default(), &y).check(&y)
}
