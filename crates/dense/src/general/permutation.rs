//! Permutations, each as the list of the rows of A that make up P A.

use ferrolve_core::kernels::exchanges_to;

/// That of Pᵀ.
pub fn inverse(order: &[usize]) -> Vec<usize> {
    let mut places = vec![0; order.len()];
    order.iter().enumerate().for_each(|(place, &row)| places[row] = place);
    places
}

/// det P.
pub fn sign(order: &[usize]) -> f64 {
    exchanges_to(order)
        .into_iter()
        .enumerate()
        .fold(1.0, |sign, (row, with)| if row == with { sign } else { -sign })
}

/// The order that puts the largest first.
pub fn descending(sizes: &[f64]) -> Vec<usize> {
    let mut order = Vec::from_iter(0..sizes.len());
    order.sort_by(|&i, &j| sizes[j].total_cmp(&sizes[i]));
    order
}
