//! A factorization that reveals the rank.
//!
//! Heath's test sees a dependence only if it shows in a pivot, and so can leave a singular R₁₁. Inverse iteration finds
//! the vectors that R₁₁ nearly annihilates. The column with the largest share in such a vector depends on the others
//! (Foster 1986; Chan 1987), so the matrix is factored again without it.

use ferrolve_core::{Csr, Result, cheap_size, memory, quotient};
use ferrolve_dense::general::permutation;
use ferrolve_dense::triangular::Form;

use super::Analysis;
use super::factor::Factor;
use super::shortest::Shortest;
use super::triangle::least_singular;
use super::vectors::{Double, dot, length, product, start, subtract};

/// The most columns to set aside between two factorizations.
const BATCH: usize = 32;
/// How many times it is worth factoring again, when the choice of independent rows or columns is itself wanted.
pub const THOROUGH: usize = 32;
/// The same when only a solution is wanted, which [`Independent`] also leads to.
pub const QUICK: usize = 2;

/// Factors A, and estimates the least singular value of R₁₁. That reaches `threshold`, unless factoring `rounds` more
/// times was not enough.
pub fn reveal<W: Double>(
    analysis: &Analysis,
    a: &Csr<W>,
    threshold: f64,
    rounds: usize,
) -> Result<(Factor<W>, f64)> {
    let (mut values, mut is_aside) = (a.values().to_vec(), vec![false; a.cols()]);
    for round in 0..=rounds {
        let mut factor = Factor::new(analysis, &values, threshold)?;
        let (least, vector) = least_singular(&factor.r, start(factor.rank(), 0), &|_| {});
        if least >= threshold || rounds == 0 {
            if round > 0 {
                put_back(&mut factor, a, &is_aside)?;
            }
            return Ok((factor, least));
        }
        let dependent = pivots(null_vectors(&factor.r, vector, threshold));
        if dependent.is_empty() {
            break;
        }
        dependent.into_iter().for_each(|place| is_aside[factor.permutation[place]] = true);
        let aside = values.iter_mut().zip(a.columns()).filter(|(_, col)| is_aside[**col as usize]);
        aside.for_each(|(value, _)| *value = W::default());
    }
    reveal(analysis, a, threshold, 0)
}

/// The independent rows of an R whose R₁₁ stayed singular.
///
/// Among many dependent columns, those that come first can be an exponentially bad basis, and mending it takes round
/// after round. But R has the singular values of A whatever the basis, and few rows too many. So Rᴴ P = Q S is factored.
pub struct Independent<W> {
    /// Those rows.
    pub rows: Csr<W>,
    pub factor: Factor<W>,
    /// What gives S⁺.
    pub inverse: Shortest<W>,
}

impl<W: Double> Independent<W> {
    pub fn new(Factor { r, dropped, .. }: &Factor<W>, threshold: f64) -> Result<Self> {
        // What was dropped has moved the singular values. Its Frobenius norm is a loose bound, hence the cap.
        let threshold = threshold + dropped.min(4.0 * threshold);
        let adjoint = r.adjoint()?;
        let (factor, _) = reveal(&Analysis::of(&adjoint, None)?, &adjoint, threshold, THOROUGH)?;
        let live = factor.permutation[..factor.rank()].iter().map(|&row| r.row(row));
        let entries = live.enumerate().flat_map(|(row, (columns, values))| {
            columns.iter().zip(values).map(move |(&col, &value)| (row, col as usize, value))
        });
        let rows = Csr::from_triplets(factor.rank(), r.cols(), entries)?;
        Ok(Self { rows, inverse: Shortest::new(&factor.r, vec![1.0; r.rows()])?, factor })
    }

    /// The right-hand side of those rows, once c is projected onto the range of R, as S⁺ S Pᵀ c.
    pub fn reduce(&self, c: &[W]) -> Vec<W> {
        let Factor { r: s, permutation, .. } = &self.factor;
        let mut c: Vec<W> = permutation.iter().map(|&row| c[row]).collect();
        if s.rows() < s.cols() {
            c = self.inverse.solve(s, product(s, Form::Plain, &c));
        }
        c.truncate(s.rows());
        c
    }
}

/// Orthonormal vectors that R₁₁ shrinks to `threshold` or less, given a candidate for the first.
fn null_vectors<W: Double>(r: &Csr<W>, mut candidate: Vec<W>, threshold: f64) -> Vec<Vec<W>> {
    let is_null = |v: &[W]| {
        let padded = [v, &vec![W::default(); r.cols() - v.len()]].concat();
        length(&product(r, Form::Plain, &padded)) < threshold * length(v)
    };
    let mut found: Vec<Vec<W>> = Vec::new();
    while found.len() < BATCH.min(r.rows() - 1) && is_null(&candidate) {
        found.push(candidate);
        // Gram and Schmidt's projection is orthogonal to rounding once it is repeated.
        let project = |x: &mut [W]| found.iter().chain(&found).for_each(|v| subtract(x, dot(v, x), v));
        let mut first = start(r.rows(), found.len());
        project(&mut first);
        candidate = least_singular(r, first, &project).1;
        // If an earlier vector is far nearer to null, the projection may have left only its rounding errors.
        if found.iter().any(|v| dot(v, &candidate).magnitude() > f64::EPSILON.sqrt()) {
            break;
        }
    }
    found
}

/// The rows that Gaussian elimination with partial pivoting picks from these columns.
fn pivots<W: Double>(mut vectors: Vec<Vec<W>>) -> Vec<usize> {
    let (mut rows, mut rest) = (Vec::new(), &mut vectors[..]);
    while let Some(v) = rest.split_off_first_mut() {
        let row =
            (0..v.len()).fold(0, |most, i| if cheap_size(v[i]) > cheap_size(v[most]) { i } else { most });
        for other in &mut *rest {
            let multiplier = quotient(other[row], v[row]);
            subtract(other, multiplier, v);
        }
        rows.push(row);
    }
    rows
}

/// Gives R the columns that were set aside, as Qᴴ a.
fn put_back<W: Double>(factor: &mut Factor<W>, a: &Csr<W>, is_aside: &[bool]) -> Result<()> {
    let (adjoint, places, mut added) = (a.adjoint()?, permutation::inverse(&factor.permutation), Vec::new());
    let aside: Vec<usize> = (0..a.cols()).filter(|&col| is_aside[col]).collect();
    let bytes = aside.len() as u128 * factor.rank() as u128 * size_of::<(usize, usize, W)>() as u128;
    memory::check(bytes, "the dependent columns of a sparse QR factorization")?;
    for col in aside {
        let (mut column, (rows, values)) = (vec![W::default(); a.rows()], adjoint.row(col));
        rows.iter().zip(values).for_each(|(&row, value)| column[row as usize] = value.conjugate());
        let (inside, outside) = factor.split(column);
        factor.dropped = factor.dropped.hypot(length(&outside));
        let entries = inside.into_iter().enumerate().filter(|(_, value)| *value != W::default());
        added.extend(entries.map(|(row, value)| (row, places[col], value)));
    }
    factor.r = Csr::from_triplets(factor.rank(), a.cols(), factor.r.triplets().chain(added))?;
    Ok(())
}
