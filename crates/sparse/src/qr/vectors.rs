//! Operations on vectors, in the two types that sparse QR computes in.

use faer::traits::ComplexField;
use ferrolve_core::{Csr, Scalar, c64};
use ferrolve_dense::general::largest;
use ferrolve_dense::general::scaling::normalizer;
use ferrolve_dense::norm::chirp;
use ferrolve_dense::triangular::Form;

/// `f64` or `c64`.
pub trait Double: Scalar + ComplexField {
    /// The product with a real number.
    fn times(self, factor: f64) -> Self;
}

impl Double for f64 {
    #[inline(always)]
    fn times(self, factor: f64) -> Self {
        self * factor
    }
}

impl Double for c64 {
    #[inline(always)]
    fn times(self, factor: f64) -> Self {
        self * factor
    }
}

/// xᴴ y. Sums are taken in three stages, so that the error of a million terms is that of a thousand.
#[inline(always)]
pub fn dot<W: Double>(x: &[W], y: &[W]) -> W {
    const LANES: usize = 8;
    const RUN: usize = 128 * LANES;
    let mut total = W::default();
    for (x, y) in x.chunks(RUN).zip(y.chunks(RUN)) {
        let ((x, x_tail), (y, y_tail)) = (x.as_chunks::<LANES>(), y.as_chunks::<LANES>());
        let mut sums = [W::default(); LANES];
        for (x, y) in x.iter().zip(y) {
            for lane in 0..LANES {
                sums[lane] += x[lane].conjugate() * y[lane];
            }
        }
        let tail = x_tail.iter().zip(y_tail).fold(W::default(), |sum, (x, &y)| sum + x.conjugate() * y);
        total += sums.into_iter().fold(tail, |sum, lane| sum + lane);
    }
    total
}

/// y -= s x.
#[inline(always)]
pub fn subtract<W: Double>(y: &mut [W], s: W, x: &[W]) {
    y.iter_mut().zip(x).for_each(|(y, &x)| *y -= s * x);
}

#[inline(always)]
pub fn scale<W: Double>(x: &mut [W], factor: f64) {
    x.iter_mut().for_each(|x| *x = x.times(factor));
}

/// ‖x‖₂, without needless overflow or underflow.
pub fn length<W: Double>(x: &[W]) -> f64 {
    let squares = dot(x, x).to_c64().re;
    if (1e-280..f64::INFINITY).contains(&squares) {
        return squares.sqrt();
    }
    let unit = normalizer(largest(x.iter().map(|x| x.magnitude())));
    let x: Vec<W> = x.iter().map(|x| x.times(unit)).collect();
    dot(&x, &x).to_c64().re.sqrt() / unit
}

/// A x or Aᴴ x.
pub fn product<W: Double>(a: &Csr<W>, form: Form, x: &[W]) -> Vec<W> {
    let rows = (0..a.rows()).map(|row| a.row(row));
    if form == Form::Plain {
        return rows.map(|(columns, values)| row_times(columns, values, x)).collect();
    }
    let mut y = vec![W::default(); a.cols()];
    for ((columns, values), &x) in rows.zip(x) {
        columns.iter().zip(values).for_each(|(&col, value)| y[col as usize] += value.conjugate() * x);
    }
    y
}

pub fn row_times<W: Double>(columns: &[u32], values: &[W], x: &[W]) -> W {
    columns.iter().zip(values).fold(W::default(), |sum, (&col, &value)| sum + value * x[col as usize])
}

/// A vector without structure. Each `seed` below `len` gives another.
pub fn start<W: Double>(len: usize, seed: usize) -> Vec<W> {
    let mut x: Vec<W> = chirp(len).into_iter().map(W::from_c64).collect();
    x.rotate_left(seed.min(len));
    x
}

/// Estimates ‖M‖₂ from below by the power method, and its left singular vector, from a start for that.
/// An overflow gives infinity.
pub fn spectral_norm<W: Double>(
    mut x: Vec<W>,
    apply: &mut dyn FnMut(Form, Vec<W>) -> Vec<W>,
) -> (f64, Vec<W>) {
    /// The estimate is at least the tenth root of the start's share in that vector.
    const PRODUCTS: usize = 10;
    let normalize = |x: &mut [W]| {
        let size = length(x);
        scale(x, size.max(f64::MIN_POSITIVE).recip());
        size
    };
    let mut size = normalize(&mut x);
    for form in [Form::Adjoint, Form::Plain].into_iter().cycle().take(PRODUCTS) {
        x = apply(form, x);
        size = normalize(&mut x);
    }
    (largest([size]), x)
}
