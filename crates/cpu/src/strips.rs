//! The Cholesky factor of a small block, found one strip of rows at a time.
//!
//! A strip is copied so that each of its columns fills one cache line, whatever the matrix's strides. Four columns at a
//! time then stay in registers while all earlier ones are subtracted, so multiplications bound the work. Nothing above
//! the diagonal is read or written.

use std::marker::PhantomData;

use ferrolve_core::{Dtype, Scalar, ViewMut, c32, c64};
use pulp::{Arch, Simd, WithSimd};

use crate::bridge::column;

/// The order of the largest block.
pub const LARGEST: usize = 128;
/// The columns that are found together.
const GROUP: usize = 4;
/// The lines that are kept on the stack, since an aligned allocation takes as long as a tiny factorization.
const FEW_LINES: usize = 48;

/// What a [`Line`] is made of.
trait Real: Scalar + PartialOrd {
    fn root(self) -> Self;

    /// y += x · factor
    fn add_multiple<S: Simd>(simd: S, y: &mut [Self], x: &[Self], factor: Self);

    /// y = (x − y) · factor
    fn subtract_and_scale<S: Simd>(simd: S, y: &mut [Self], x: &[Self], factor: Self);
}

macro_rules! real {
    ($real:ty, $vectors:ident, $vectors_mut:ident, $splat:ident, $mul_add:ident, $sub:ident, $mul:ident) => {
        impl Real for $real {
            #[inline(always)]
            fn root(self) -> Self {
                self.sqrt()
            }

            #[inline(always)]
            fn add_multiple<S: Simd>(simd: S, y: &mut [Self], x: &[Self], factor: Self) {
                let ((y, y_rest), (x, x_rest)) = (S::$vectors_mut(y), S::$vectors(x));
                for (y, &x) in y.iter_mut().zip(x) {
                    *y = simd.$mul_add(x, simd.$splat(factor), *y);
                }
                // Half a line is too short for the widest vectors.
                for (y, x) in y_rest.iter_mut().zip(x_rest) {
                    *y = x.mul_add(factor, *y);
                }
            }

            #[inline(always)]
            fn subtract_and_scale<S: Simd>(simd: S, y: &mut [Self], x: &[Self], factor: Self) {
                // No vector is longer than a line, so none of it is left.
                for (y, &x) in S::$vectors_mut(y).0.iter_mut().zip(S::$vectors(x).0) {
                    *y = simd.$mul(simd.$sub(x, *y), simd.$splat(factor));
                }
            }
        }
    };
}
real!(f32, as_simd_f32s, as_mut_simd_f32s, splat_f32s, mul_add_e_f32s, sub_f32s, mul_f32s);
real!(f64, as_simd_f64s, as_mut_simd_f64s, splat_f64s, mul_add_e_f64s, sub_f64s, mul_f64s);

/// One column of a strip: `N` real numbers, or the real parts of half as many and then their imaginary parts.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Line<T, R, const N: usize>([R; N], PhantomData<T>);

impl<T: Scalar, R: Real, const N: usize> Line<T, R, N> {
    const ROWS: usize = N * size_of::<R>() / size_of::<T>();

    #[inline(always)]
    fn zero() -> Self {
        Self([R::default(); N], PhantomData)
    }

    /// The real and imaginary parts of an entry.
    #[inline(always)]
    fn parts(&self, row: usize) -> [R; 2] {
        [self.0[row], if T::DTYPE.is_complex() { self.0[Self::ROWS + row] } else { R::default() }]
    }

    #[inline(always)]
    fn get(&self, row: usize) -> T {
        let [re, im] = self.parts(row);
        T::from_c64(c64::new(re.to_c64().re, im.to_c64().re))
    }

    #[inline(always)]
    fn set(&mut self, row: usize, value: T) {
        let value = value.to_c64();
        self.0[row] = R::from_f64(value.re);
        if T::DTYPE.is_complex() {
            self.0[Self::ROWS + row] = R::from_f64(value.im);
        }
    }

    /// self += x · conj(re + i im)
    #[inline(always)]
    fn add_product(&mut self, simd: impl Simd, x: &Self, [re, im]: [R; 2]) {
        R::add_multiple(simd, &mut self.0, &x.0, re);
        if T::DTYPE.is_complex() {
            let ((to_re, to_im), (x_re, x_im)) = (self.0.split_at_mut(N / 2), x.0.split_at(N / 2));
            R::add_multiple(simd, to_re, x_im, im);
            R::add_multiple(simd, to_im, x_re, -im);
        }
    }

    /// Where the strip that holds this row starts, if each strip ends at the diagonal and the next one follows.
    #[inline(always)]
    fn start(row: usize) -> usize {
        let strips = row / Self::ROWS;
        Self::ROWS * strips * (strips + 1) / 2
    }

    /// Copies the lower triangle's rows from `top` on into a strip.
    #[inline(always)]
    fn load(a: &mut ViewMut<'_, T>, top: usize, strip: &mut [Self]) {
        let (end, whole) = Self::extent(a, top);
        for (col, line) in strip[..whole].iter_mut().enumerate() {
            // A local line cannot overlap the matrix, which lets the rows move as vectors.
            let (entries, mut local) = (&column(a, col)[top..][..Self::ROWS], Self::zero());
            (0..Self::ROWS).for_each(|row| local.set(row, entries[row]));
            *line = local;
        }
        for (col, line) in strip[..end].iter_mut().enumerate().skip(whole) {
            (top.max(col)..end).for_each(|row| line.set(row - top, a[(row, col)]));
        }
    }

    #[inline(always)]
    fn store(a: &mut ViewMut<'_, T>, top: usize, strip: &[Self]) {
        let (end, whole) = Self::extent(a, top);
        for (col, &line) in strip[..whole].iter().enumerate() {
            let entries = &mut column(a, col)[top..][..Self::ROWS];
            (0..Self::ROWS).for_each(|row| entries[row] = line.get(row));
        }
        for (col, line) in strip[..end].iter().enumerate().skip(whole) {
            (top.max(col)..end).for_each(|row| a[(row, col)] = line.get(row - top));
        }
    }

    /// The row at which a strip ends, and how many of its columns are whole lines in the matrix too.
    #[inline(always)]
    fn extent(a: &ViewMut<'_, T>, top: usize) -> (usize, usize) {
        let end = a.rows().min(top + Self::ROWS);
        (end, if end == top + Self::ROWS && a.layout().row_stride == 1 { top } else { 0 })
    }

    /// Σₖ xₖ conj(lⱼₖ), for the group of rows j that starts at `lane` of the strip `l`.
    #[inline(always)]
    fn sums(simd: impl Simd, x: &[Self], l: &[Self], lane: usize) -> [Self; GROUP] {
        assert!(lane <= Self::ROWS - GROUP);
        let mut sums = [Self::zero(); GROUP];
        for (x, l) in x.iter().zip(l) {
            for (j, sum) in sums.iter_mut().enumerate() {
                sum.add_product(simd, x, l.parts(lane + j));
            }
        }
        sums
    }

    /// X = X L⁻ᴴ, where L is the strips `above`, and `reciprocals` are those of its diagonal.
    #[inline(always)]
    fn substitute(simd: impl Simd, above: &[Self], reciprocals: &[R], x: &mut [Self]) {
        for (group, reciprocals) in reciprocals.as_chunks::<GROUP>().0.iter().enumerate() {
            let first = group * GROUP;
            let (l, lane) = (&above[Self::start(first)..][..first + GROUP], first % Self::ROWS);
            let (found, x) = x[..first + GROUP].split_at_mut(first);
            let mut sums = Self::sums(simd, found, l, lane);
            for j in 0..GROUP {
                for k in 0..j {
                    let earlier = sums[k];
                    sums[j].add_product(simd, &earlier, l[first + k].parts(lane + j));
                }
                R::subtract_and_scale(simd, &mut sums[j].0, &x[j].0, reciprocals[j]);
            }
            x.copy_from_slice(&sums);
        }
    }

    /// Finds the columns of a strip from `top` on, which cross the diagonal. Fails with the column of a bad pivot.
    #[inline(always)]
    fn pivot(simd: impl Simd, reciprocals: &mut [R], strip: &mut [Self], top: usize) -> Result<(), usize> {
        for first in (top..strip.len()).step_by(GROUP) {
            let ((found, x), lane) = (strip[..first + GROUP].split_at_mut(first), first % Self::ROWS);
            let mut sums = Self::sums(simd, found, found, lane);
            for j in 0..GROUP {
                let (mut sum, row) = (sums[j], lane + j);
                let square = x[j].0[row] - sum.0[row];
                if !(square > R::default() && square < R::from_f64(f64::INFINITY)) {
                    return Err(first + j);
                }
                let root = square.root();
                reciprocals[first + j] = R::from_f64(1.0) / root;
                R::subtract_and_scale(simd, &mut sum.0, &x[j].0, reciprocals[first + j]);
                x[j] = sum;
                for (later, own) in sums.iter_mut().enumerate().skip(j + 1) {
                    own.add_product(simd, &sum, x[j].parts(lane + later));
                }
                x[j].set(row, T::from_c64(root.to_c64()));
            }
        }
        Ok(())
    }
}

/// A block to factor in lines of `N` numbers.
struct Block<'a, T, R, const N: usize>(ViewMut<'a, T>, PhantomData<R>);

impl<T: Scalar, R: Real, const N: usize> WithSimd for Block<'_, T, R, N> {
    type Output = Result<(), usize>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let (n, mut a, height) = (self.0.rows(), self.0, Line::<T, R, N>::ROWS);
        let (len, zero) = (Line::<T, R, N>::start(n.next_multiple_of(height)), Line::<T, R, N>::zero());
        let lines: &mut [_] = if len <= FEW_LINES { &mut [zero; FEW_LINES] } else { &mut vec![zero; len] };
        let mut reciprocals = [R::default(); LARGEST];
        for top in (0..n).step_by(height) {
            let (above, rest) = lines.split_at_mut(Line::<T, R, N>::start(top));
            let strip = &mut rest[..n.next_multiple_of(GROUP).min(top + height)];
            Line::load(&mut a, top, strip);
            // The identity fills up the last group.
            (n..strip.len()).for_each(|col| strip[col].set(col - top, T::from_f64(1.0)));
            Line::substitute(simd, above, &reciprocals[..top], strip);
            let outcome = Line::pivot(simd, &mut reciprocals, strip, top);
            Line::store(&mut a, top, strip);
            outcome?;
        }
        Ok(())
    }
}

/// Overwrites the lower triangle of `a` with L, or fails with the column of the first bad pivot. The rows down to that
/// one are then final to its left. The diagonal's imaginary parts are ignored, and become zero.
pub fn factor_block<T: Scalar>(a: ViewMut<'_, T>) -> Result<(), usize> {
    match T::DTYPE {
        Dtype::F32 => Arch::new().dispatch(Block::<f32, f32, 16>(a.cast(), PhantomData)),
        Dtype::F64 => Arch::new().dispatch(Block::<f64, f64, 8>(a.cast(), PhantomData)),
        Dtype::C32 => Arch::new().dispatch(Block::<c32, f32, 16>(a.cast(), PhantomData)),
        _ => Arch::new().dispatch(Block::<c64, f64, 8>(a.cast(), PhantomData)),
    }
}
