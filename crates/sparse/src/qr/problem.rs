//! The scaled problem Â y = b̂, and the check of its solution.
//!
//! The columns of Â = A C and of b̂ have lengths between 1 and 2, so that the rank does not depend on their units and
//! nothing overflows. The scales are powers of two, and are kept as exponents because they may be out of range.

use ferrolve_core::kernels::Precision;
use ferrolve_core::{
    Csr, Dtype, Error, ErrorKind, HostMatrix, Order, Result, Scalar, c32, c64, memory, not_finite_at,
};
use ferrolve_dense::accuracy::{Roundoff, magnification};
use ferrolve_dense::general::largest;
use ferrolve_dense::general::scaling::{exponent, shifted};
use ferrolve_dense::least_squares::{Spectrum, default_tolerance};
use ferrolve_dense::triangular::Form;
use rayon::prelude::*;

use super::Solved;
use super::vectors::{Double, length, product, spectral_norm, start, subtract};

/// Right-hand sides of any type.
#[derive(Clone, Copy)]
pub struct Sides<'a> {
    pub rows: usize,
    pub cols: usize,
    pub entry: &'a (dyn Fn(usize, usize) -> c64 + Sync),
}

/// X, with entry (i, j) as yᵢⱼ 2^(`lifts[j]` − `powers[i]`).
pub struct Scaled {
    pub y: HostMatrix<c64>,
    pub powers: Vec<i32>,
    pub lifts: Vec<i32>,
}

/// What gives y from b̂.
pub type Inverse<'a, W> = &'a (dyn Fn(Vec<W>) -> Vec<W> + Sync);

/// The lengths that judge one solution.
#[derive(Clone, Copy, Default)]
struct Quality {
    /// ‖r‖.
    residual: f64,
    /// ‖r‖ / (‖Â‖ ‖y‖ + ‖b̂‖).
    share: f64,
    /// ‖Â‖ ‖y‖ / ‖b̂‖.
    growth: f64,
    backward_error: f64,
}

/// A finite matrix, scaled.
pub struct Problem<W> {
    /// Â.
    pub a: Csr<W>,
    /// Each column of A is that of Â times two to this power.
    pub powers: Vec<i32>,
    /// ‖Â‖₂.
    largest: f64,
    /// The singular values of Â up to this count as zero.
    pub threshold: f64,
    /// The caller's type.
    dtype: Dtype,
}

/// ⌊log₂⌋ of the length of each of `cols` columns, from entries that come with their column.
fn length_exponents(cols: usize, entries: impl Iterator<Item = (usize, c64)> + Clone) -> Vec<i32> {
    let (mut sizes, mut squares) = (vec![0.0f64; cols], vec![0.0; cols]);
    entries.clone().for_each(|(col, z)| sizes[col] = sizes[col].max(z.re.abs()).max(z.im.abs()));
    entries.for_each(|(col, z)| squares[col] += shifted(z, -exponent(sizes[col])).norm_sqr());
    let power =
        |(size, squares): (f64, f64)| if size == 0.0 { 0 } else { exponent(size) + exponent(squares.sqrt()) };
    sizes.into_iter().zip(squares).map(power).collect()
}

impl<W: Double> Problem<W> {
    pub fn new(a: &Csr<c64>, dtype: Dtype, tolerance: Option<f64>) -> Result<Self> {
        /// Just short of the length of a column, so that only a matrix of zeros has rank 0.
        const MOST_THRESHOLD: f64 = 0.999;
        let tolerance = tolerance.unwrap_or(default_tolerance(dtype, a.rows(), a.cols()));
        if !(0.0..1.0).contains(&tolerance) {
            return Err(Error::invalid(format!(
                "the rank tolerance is {tolerance}, but must be at least 0 and below 1"
            )));
        }
        if let Some((row, col, _)) = a.triplets().find(|(_, _, value)| !value.is_finite()) {
            return Err(not_finite_at("the matrix", row, col));
        }
        let powers = length_exponents(a.cols(), a.triplets().map(|(_, col, value)| (col, value)));
        let a = converted(a, |col, value| W::from_c64(shifted(value, -powers[col])))?;
        let largest = spectral_norm(start(a.rows(), 0), &mut |form, x| product(&a, form, &x)).0.max(1.0);
        Ok(Self { a, powers, largest, threshold: (tolerance * largest).min(MOST_THRESHOLD), dtype })
    }

    /// C⁻¹ for these columns, up to the factor that centres it in the range.
    pub fn sizes(&self, columns: impl Iterator<Item = usize>) -> Vec<f64> {
        const RANGE: i32 = 1000;
        let ends = [self.powers.iter().min(), self.powers.iter().max()];
        let middle = ends.into_iter().flatten().sum::<i32>() / 2;
        columns.map(|col| 2f64.powi((self.powers[col] - middle).clamp(-RANGE, RANGE))).collect()
    }

    /// Whether C is a multiple of the identity.
    pub fn is_even(&self) -> bool {
        self.powers.windows(2).all(|pair| pair[0] == pair[1])
    }

    /// From the least singular value that counts, and the norm of what was dropped.
    pub fn spectrum(&self, rank: usize, least: f64, dropped: f64) -> Spectrum {
        let condition = if rank == 0 { 1.0 } else { largest([self.largest / least, 1.0]) };
        Spectrum { rank, largest: self.largest, condition, dropped: dropped / self.largest }
    }

    pub fn check_sides(&self, b: Sides<'_>) -> Result<()> {
        let (rows, cols) = (self.a.rows(), self.a.cols());
        if b.rows == rows {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "the matrix is {rows} x {cols}, but the right-hand side has {} rows",
            b.rows
        )))
    }

    /// Gives `solve` each column of b̂.
    fn each_column(
        &self,
        b: Sides<'_>,
        solve: &(dyn Fn(Vec<W>) -> (Vec<W>, Quality) + Sync),
    ) -> Result<(Scaled, Vec<Quality>)> {
        let mut y = HostMatrix::zeros(self.a.cols(), b.cols, Order::ColumnMajor)?;
        let mut rest = y.as_mut_slice();
        let columns: Vec<_> = (0..b.cols).map_while(|_| rest.split_off_mut(..self.a.cols())).collect();
        let solve = |(col, y): (usize, &mut [c64])| {
            let entries = (0..b.rows).map(|row| (b.entry)(row, col));
            if let Some(row) = entries.clone().position(|entry| !entry.is_finite()) {
                return Err(not_finite_at("the right-hand side", row, col));
            }
            let lift = length_exponents(1, entries.clone().map(|entry| (0, entry)))[0];
            let (found, quality) = solve(entries.map(|entry| W::from_c64(shifted(entry, -lift))).collect());
            y.iter_mut().zip(found).for_each(|(y, found)| *y = self.rounded(found).to_c64());
            if y.iter().all(|y| y.is_finite()) {
                return Ok((lift, quality));
            }
            let message = format!(
                "the solution is too large for {}; scale the system, or raise the rank tolerance",
                self.dtype
            );
            Err(Error::new(ErrorKind::Inaccurate, message))
        };
        let found: Vec<_> = columns.into_par_iter().enumerate().map(solve).collect();
        let (lifts, qualities) = found.into_iter().collect::<Result<_>>()?;
        Ok((Scaled { y, powers: self.powers.clone(), lifts }, qualities))
    }

    fn rounded(&self, value: W) -> W {
        if self.dtype.is_single() { W::from_c64(c32::from_c64(value.to_c64()).to_c64()) } else { value }
    }

    /// b̂ − Â y, and how good y is.
    fn measure(&self, y: &[W], b: &[W]) -> (Vec<W>, Quality) {
        let mut r = b.to_vec();
        subtract(&mut r, W::from_f64(1.0), &product(&self.a, Form::Plain, y));
        let (of_y, of_b) = (self.largest * length(y), length(b).max(f64::MIN_POSITIVE));
        let size = of_y + of_b;
        let (residual, gradient) = (length(&r), length(&product(&self.a, Form::Adjoint, &r)));
        (
            r,
            Quality {
                residual,
                share: residual / size,
                growth: of_y / of_b,
                backward_error: gradient / size / self.largest,
            },
        )
    }

    /// Solves, and refines as long as that halves the backward error, which uneven columns can leave large.
    fn refined(&self, inverse: Inverse<'_, W>, b: Vec<W>) -> (Vec<W>, Quality) {
        const MOST_STEPS: usize = 8;
        let mut y = inverse(b.clone());
        let (mut r, mut quality) = self.measure(&y, &b);
        for _ in 0..MOST_STEPS {
            if quality.backward_error <= self.dtype.epsilon() {
                break;
            }
            let next: Vec<W> = inverse(r).into_iter().zip(&y).map(|(step, &y)| y + step).collect();
            let measured = self.measure(&next, &b);
            if largest([measured.1.backward_error]) > quality.backward_error / 2.0 {
                break;
            }
            (y, (r, quality)) = (next, measured);
        }
        if self.dtype.is_single() {
            y.iter_mut().for_each(|y| *y = self.rounded(*y));
            quality = self.measure(&y, &b).1;
        }
        (y, quality)
    }

    pub fn solve(&self, inverse: Inverse<'_, W>, b: Sides<'_>) -> Result<Scaled> {
        Ok(self.each_column(b, &|b| (inverse(b), Quality::default()))?.0)
    }

    /// Solves, and checks the answer.
    pub fn least_squares(
        &self,
        inverse: Inverse<'_, W>,
        spectrum: Spectrum,
        b: Sides<'_>,
    ) -> Result<Solved<Scaled>> {
        let Spectrum { rank, condition, dropped, .. } = spectrum;
        let (x, qualities) = self.each_column(b, &|b| self.refined(inverse, b))?;
        let backward_error = largest(qualities.iter().map(|quality| quality.backward_error));
        // What was cut off with the dead columns is no fault.
        Roundoff::new(self.dtype, Precision::Full)
            .accept(backward_error - dropped, b.rows.max(self.a.cols()))?;

        let unscaled = |(quality, &lift): (&Quality, &i32)| shifted(quality.residual.into(), lift).re;
        let residual_norms = qualities.iter().zip(&x.lifts).map(unscaled).collect();
        let share = largest(qualities.iter().map(|quality| quality.share));
        let growths = qualities.iter().map(|quality| quality.growth);
        let sensitivity = largest(growths.chain([condition * (1.0 + condition * share)]));
        let magnification = if rank == self.a.cols() { self.magnification(&x.y) } else { 1.0 };
        Ok(Solved { x, rank, residual_norms, backward_error, condition, sensitivity, magnification })
    }

    /// The largest ‖y‖∞ max cᵢ / ‖C y‖∞ over the columns of Y, but at least 1.
    fn magnification(&self, y: &HostMatrix<c64>) -> f64 {
        let sizes = self.sizes(0..self.a.cols());
        let of_column = |y: &[c64]| {
            magnification(&y.iter().zip(&sizes).map(|(y, size)| y / size).collect::<Vec<_>>(), &sizes)
        };
        largest(y.as_slice().chunks(sizes.len().max(1)).map(of_column).chain([1.0]))
    }
}

/// The matrix of the same pattern whose values are `convert(col, value)`.
pub(super) fn converted<A: Scalar, B: Scalar>(
    a: &Csr<A>,
    convert: impl Fn(usize, c64) -> B,
) -> Result<Csr<B>> {
    let mut values = memory::zeros(a.nnz() as u128, "a copy of a sparse matrix")?;
    for ((to, &col), value) in values.iter_mut().zip(a.columns()).zip(a.values()) {
        *to = convert(col as usize, value.to_c64());
    }
    Csr::new(a.rows(), a.cols(), a.row_offsets().to_vec(), a.columns().to_vec(), values)
}
