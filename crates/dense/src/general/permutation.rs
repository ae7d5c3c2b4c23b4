//! Permutations, each as the list of the rows of A that make up P A.

/// That of Pᵀ.
pub fn inverse(order: &[usize]) -> Vec<usize> {
    let mut places = vec![0; order.len()];
    order.iter().enumerate().for_each(|(place, &row)| places[row] = place);
    places
}

/// For each row in turn, the later one to exchange it with, or itself. This is LAPACK's form.
pub fn exchanges(order: &[usize]) -> Vec<usize> {
    let mut rows = Vec::from_iter(0..order.len());
    let mut places = rows.clone();
    let exchange = |(place, &wanted): (usize, &usize)| {
        let from = places[wanted];
        places.swap(wanted, rows[place]);
        rows.swap(place, from);
        from
    };
    order.iter().enumerate().map(exchange).collect()
}

/// det P.
pub fn sign(order: &[usize]) -> f64 {
    exchanges(order)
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
