//! Backward errors, by products in FP64 that share no code with the solvers.

use std::hash::{DefaultHasher, Hash, Hasher};

use ferrolve::c64;

use crate::Result;

/// Random sign vectors for one estimate of a Frobenius norm. Rounding errors have high rank, so a few
/// give it to within some per cent.
const PROBES: u64 = 8;

/// What multiplies a vector, made from a lower triangle M. The numbers are those of `gpu/oracle.cu`.
#[derive(Clone, Copy, PartialEq)]
pub enum Reading {
    Lower = 0,
    Adjoint = 1,
    /// The Hermitian matrix whose lower triangle M is.
    Hermitian = 2,
    /// That matrix, with each entry replaced by its squared magnitude.
    Squares = 3,
    Diagonal = 4,
}

/// A lower triangle, wherever it is stored.
pub trait Triangle {
    fn order(&self) -> usize;
    fn times(&self, reading: Reading, x: &[c64]) -> Result<Vec<c64>>;
}

fn scale(d: &[f64], x: &[c64]) -> Vec<c64> {
    x.iter().zip(d).map(|(x, d)| x * d).collect()
}

fn square_sum(x: impl IntoIterator<Item = c64>) -> f64 {
    x.into_iter().map(|x| x.norm_sqr()).sum()
}

/// A fixed vector of random signs.
pub fn signs(n: usize, seed: u64) -> Vec<c64> {
    let sign = |i: usize| {
        let mut hasher = DefaultHasher::new();
        (seed, i).hash(&mut hasher);
        if hasher.finish().is_multiple_of(2) { c64::ONE } else { -c64::ONE }
    };
    (0..n).map(sign).collect()
}

/// The D that gives D A D a unit diagonal, so that small rows count too, and ‖D A D‖ in the Frobenius norm.
fn equilibrate(a: &impl Triangle) -> Result<(Vec<f64>, f64)> {
    let d: Vec<f64> =
        a.times(Reading::Diagonal, &vec![c64::ONE; a.order()])?.iter().map(|a| a.re.sqrt().recip()).collect();
    let squares: Vec<c64> = d.iter().map(|d| c64::from(d * d)).collect();
    let norm = a
        .times(Reading::Squares, &squares)?
        .iter()
        .zip(&squares)
        .map(|(sum, d)| sum.re * d.re)
        .sum::<f64>()
        .sqrt();
    Ok((d, norm))
}

/// ‖D (L Lᴴ − A) D‖ / ‖D A D‖ in the Frobenius norm.
pub fn factor_error(a: &impl Triangle, l: &impl Triangle) -> Result<f64> {
    let (d, norm) = equilibrate(a)?;
    let mut sum = 0.0;
    for seed in 0..PROBES {
        let z = scale(&d, &signs(d.len(), seed));
        let (exact, factored) =
            (a.times(Reading::Hermitian, &z)?, l.times(Reading::Lower, &l.times(Reading::Adjoint, &z)?)?);
        sum += square_sum((0..d.len()).map(|i| (factored[i] - exact[i]) * d[i]));
    }
    Ok((sum / PROBES as f64).sqrt() / norm)
}

/// ‖D (b − A x)‖ / (‖D A D‖ ‖D⁻¹ x‖).
pub fn solve_error(a: &impl Triangle, x: &[c64], b: &[c64]) -> Result<f64> {
    let ((d, norm), product) = (equilibrate(a)?, a.times(Reading::Hermitian, x)?);
    let residual = square_sum((0..d.len()).map(|i| (b[i] - product[i]) * d[i]));
    Ok((residual / square_sum(x.iter().zip(&d).map(|(x, d)| x / d))).sqrt() / norm)
}

/// That error for x = X z, where X is the inverse and z has random signs.
pub fn inverse_error(a: &impl Triangle, inverse: &impl Triangle) -> Result<f64> {
    let z: Vec<c64> = signs(a.order(), 0).iter().zip(equilibrate(a)?.0).map(|(sign, d)| sign / d).collect();
    solve_error(a, &inverse.times(Reading::Hermitian, &z)?, &z)
}
