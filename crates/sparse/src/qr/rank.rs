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
use super::triangle::least_singular;
use super::vectors::{Double, dot, length, product, start, subtract};

/// The most columns to set aside between two factorizations.
const BATCH: usize = 32;
/// The most times to factor again. What is missed after that shows in the condition.
const ROUNDS: usize = 32;

/// Factors A so that the singular values of R₁₁ exceed `threshold`, and estimates the least of them.
pub fn reveal<W: Double>(analysis: &Analysis, a: &Csr<W>, threshold: f64) -> Result<(Factor<W>, f64)> {
    let (mut values, mut is_aside, mut round) = (a.values().to_vec(), vec![false; a.cols()], 0);
    loop {
        let mut factor = Factor::new(analysis, &values, threshold)?;
        let (least, vector) = least_singular(&factor.r, start(factor.rank(), 0), &|_| {});
        let is_in_doubt = least <= threshold && round < ROUNDS;
        let dependent =
            pivots(if is_in_doubt { null_vectors(&factor.r, vector, threshold) } else { Vec::new() });
        if dependent.is_empty() {
            if round > 0 {
                put_back(&mut factor, a, &is_aside)?;
            }
            return Ok((factor, least));
        }
        dependent.into_iter().for_each(|place| is_aside[factor.permutation[place]] = true);
        let aside = values.iter_mut().zip(a.columns()).filter(|(_, col)| is_aside[**col as usize]);
        aside.for_each(|(value, _)| *value = W::default());
        round += 1;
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
