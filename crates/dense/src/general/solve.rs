//! The checked solve of a square system: equilibrate, factor, and refine until the residual is rounding error.

use ferrolve_core::kernels::{Buffer, GeneralKernels, Held, Norm};
use ferrolve_core::{Error, HostMatrix, Part, Result, Scalar, View, c64};

use super::mixer::Mixer;
use super::scaling::{Scales, exponent, normalizer, restore, shifted};
use super::{Factored, blocks, condition, largest};
use crate::accuracy::{Quality, magnification};
use crate::norm::chirp;
use crate::triangular::Form;

/// R A C, whose rows and columns have entries of about 1.
pub struct System<'a, K: GeneralKernels, T: Scalar> {
    /// A itself if it is borrowed, and otherwise R A C.
    a: Held<'a, T, K>,
    scales: Scales,
    norm: f64,
}

/// A solution, and what its residuals show. D is C⁻¹.
pub struct Solved<T> {
    /// X.
    pub x: HostMatrix<T>,
    /// Its backward error is that of the equilibrated system.
    pub quality: Quality,
    /// The backward error with one more right-hand side counted, which has a share of every singular vector.
    pub worst_error: f64,
    /// A lower bound on the condition of the equilibrated system.
    pub condition_bound: f64,
    /// The corrections that were made.
    pub steps: usize,
}

fn sum<T: Scalar>(column: &[T]) -> f64 {
    column.iter().map(|entry| entry.magnitude()).sum()
}

impl<'a, K: GeneralKernels, T: Scalar> System<'a, K, T> {
    /// A borrowed matrix is copied only if its own entries could spoil a residual.
    pub fn new(kernels: &K, a: Held<'a, T, K>, scales: Scales) -> Result<Self> {
        let a = blocks::in_columns(kernels, a)?;
        if matches!(a, Held::Borrowed(_)) && !T::DTYPE.is_single() && scales.are_moderate() {
            return Ok(Self { norm: scales.norm(kernels, a.view())?, a, scales });
        }
        let a = blocks::scaled(kernels, a, Some(&scales.rows), Some(&scales.cols))?;
        let norm = largest(kernels.column_norms(a.view(), None, Norm::One)?);
        Ok(Self { a: Held::Owned(a), scales, norm })
    }

    /// A copy of R A C in the type `U`, to be factored.
    pub fn matrix<U: Scalar>(&self, kernels: &K) -> Result<K::Buffer<U>> {
        match &self.a {
            Held::Borrowed(a) => kernels.convert(*a, Some(&self.scales.rows), Some(&self.scales.cols)),
            Held::Owned(a) => kernels.convert(a.view(), None, None),
        }
    }

    /// B − R A C Y.
    fn residual(&self, kernels: &K, y: View<'_, T>, b: View<'_, T, K::Space>) -> Result<K::Buffer<T>> {
        let (mut y, Scales { rows, cols }) = (kernels.upload(y, Part::All)?, &self.scales);
        let Held::Borrowed(a) = self.a else { return blocks::residual(kernels, self.a.view(), y.view(), b) };
        let reciprocals: Vec<f64> = rows.iter().map(|scale| scale.recip()).collect();
        let mut r = kernels.convert(b, Some(&reciprocals), None)?;
        kernels.scale(y.view_mut(), Some(cols), None)?;
        blocks::subtract(kernels, r.view_mut(), a, y.view())?;
        kernels.scale(r.view_mut(), Some(rows), None).map(|()| r)
    }

    /// Estimates its condition from its factors.
    pub fn condition<U: Scalar>(&self, kernels: &K, factors: &impl Factored<K, U>) -> Result<f64> {
        let ones = vec![1.0; self.scales.rows.len()];
        condition(kernels, factors, &Scales { rows: ones.clone(), cols: ones }, self.norm)
    }

    /// R B with each column brought near 1, then a chirp; and the powers of two that did that.
    fn right_hand_sides(&self, b: View<'_, T>) -> Result<(HostMatrix<T>, Vec<i32>)> {
        let (n, rows, chirp) = (b.rows(), &self.scales.rows, chirp(b.rows()));
        // Exponents are added, because rᵢ bᵢ may itself be out of range.
        let power = |col: usize| {
            let sizes =
                (0..n).map(|row| (b.at(row, col).magnitude(), rows[row])).filter(|(size, _)| *size > 0.0);
            -sizes.map(|(size, scale)| exponent(size) + exponent(scale)).max().unwrap_or(0)
        };
        let powers: Vec<i32> = (0..b.cols()).map(power).collect();
        let entry = |row: usize, col: usize| match powers.get(col) {
            Some(power) => shifted(b.at(row, col).to_c64(), exponent(rows[row]) + power),
            None => chirp[row],
        };
        Ok((HostMatrix::from_fn(n, b.cols() + 1, |row, col| T::from_c64(entry(row, col)))?, powers))
    }

    /// Solves for a finite B with at least one row, by the factors of [`matrix`](Self::matrix) in the type `U`.
    /// It refines while that halves the backward error, and until that is `goal`.
    pub fn solve<U: Scalar>(
        &self,
        kernels: &K,
        factors: &impl Factored<K, U>,
        b: View<'_, T>,
        goal: f64,
    ) -> Result<Solved<T>> {
        const MOST_STEPS: usize = 30;
        /// Mixing keeps every step on the host.
        const MOST_MIXED: usize = 32;
        /// The steps in a row that it gets to learn a direction in.
        const PATIENCE: usize = 3;
        let (n, cols) = (b.rows(), b.cols());
        let (b, powers) = self.right_hand_sides(b)?;
        let rhs = kernels.upload(b.view(), Part::All)?;
        // Y + A⁻¹ R. Each column of R is brought near 1, where the narrower type holds it.
        let corrected = |y: Option<&HostMatrix<T>>, r: View<'_, T, K::Space>| {
            let lifts: Vec<f64> =
                kernels.column_norms(r, None, Norm::Max)?.into_iter().map(normalizer).collect();
            let step = factors.solve(
                kernels,
                Form::Plain,
                kernels.convert::<T, U>(r, None, Some(&lifts))?.view(),
            )?;
            let step = kernels.to_host(step.view())?;
            HostMatrix::from_fn(n, cols + 1, |row, col| {
                let before = y.map_or(c64::ZERO, |y| y.view().at(row, col).to_c64());
                T::from_c64(before + step.view().at(row, col).to_c64() / lifts[col])
            })
        };
        let measured = |y: HostMatrix<T>| {
            let r = self.residual(kernels, y.view(), rhs.view())?;
            let sizes =
                y.as_slice().chunks(n).zip(b.as_slice().chunks(n)).map(|(y, b)| self.norm * sum(y) + sum(b));
            let norms = kernels.column_norms(r.view(), None, Norm::One)?;
            let errors: Vec<f64> =
                norms.into_iter().zip(sizes).map(|(r, size)| if r == 0.0 { r } else { r / size }).collect();
            Ok::<_, Error>((y, r, errors))
        };
        let worst = |errors: &[f64]| largest(errors.iter().copied());

        let (mut y, mut r, mut errors) = measured(corrected(None, rhs.view())?)?;
        // Factors of a narrower type can be so far off along a few singular vectors that plain steps stall.
        let mut mixer = (U::DTYPE != T::DTYPE && cols < MOST_MIXED).then(|| Mixer::new(cols + 1));
        let (mut best, mut steps, mut stalls) = ((y.clone(), errors.clone()), 0, 0);
        while worst(&best.1) > goal && steps < MOST_STEPS {
            if let Some(mixer) = &mut mixer {
                let mut residual = kernels.to_host(r.view())?;
                mixer.improve(&mut y, &mut residual);
                r = kernels.upload(residual.view(), Part::All)?;
            }
            ((y, r, errors), steps) = (measured(corrected(Some(&y), r.view())?)?, steps + 1);
            let (before, after) = (worst(&best.1), worst(&errors));
            if after < before {
                best = (y.clone(), errors);
            }
            stalls = if after <= before / 2.0 { 0 } else { stalls + 1 };
            let is_rounding = before <= T::DTYPE.epsilon() * (n as f64).sqrt();
            if stalls > if mixer.is_some() && !is_rounding && after.is_finite() { PATIENCE } else { 0 } {
                break;
            }
        }
        let (y, errors) = best;

        let x = restore(&y, cols, |row, col| exponent(self.scales.cols[row]) - powers[col])?;
        let d: Vec<f64> = self.scales.cols.iter().map(|scale| scale.recip()).collect();
        let magnification = x.as_slice().chunks(n).map(|x| magnification(x, &d)).fold(1.0, f64::max);
        Ok(Solved {
            x,
            quality: Quality { backward_error: worst(&errors[..cols]), magnification },
            worst_error: worst(&errors),
            condition_bound: self.norm * sum(&y.as_slice()[cols * n..]) / sum(&b.as_slice()[cols * n..]),
            steps,
        })
    }
}

/// The backward error, after equilibration, of one solve by the factors of A itself; and its condition then.
pub fn probe<K: GeneralKernels, T: Scalar>(
    kernels: &K,
    a: View<'_, T, K::Space>,
    factors: &impl Factored<K, T>,
    scales: &Scales,
) -> Result<(f64, f64)> {
    let upload = |values: Vec<c64>| {
        kernels.upload(View::column(&values.into_iter().map(T::from_c64).collect::<Vec<_>>()), Part::All)
    };
    let size = |v: &K::Buffer<T>, scales: &[f64]| {
        Ok::<_, Error>(kernels.column_norms(v.view(), Some(scales), Norm::One)?[0])
    };
    // The solution is a chirp once scaled, which keeps both it and B in range.
    let x = upload(chirp(a.rows()).iter().zip(&scales.cols).map(|(y, scale)| y * scale).collect())?;
    let b = blocks::product(kernels, a, x.view())?;
    let x = factors.solve(kernels, Form::Plain, b.view())?;
    let r = size(&blocks::residual(kernels, a, x.view(), b.view())?, &scales.rows)?;
    let (norm, d) =
        (scales.norm(kernels, a)?, scales.cols.iter().map(|scale| scale.recip()).collect::<Vec<_>>());
    let error = if r == 0.0 { r } else { largest([r / (norm * size(&x, &d)? + size(&b, &scales.rows)?)]) };
    Ok((error, condition(kernels, factors, scales, norm)?))
}
