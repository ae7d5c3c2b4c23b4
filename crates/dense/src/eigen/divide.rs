//! T = Z Λ Zᵀ by divide and conquer (Cuppen 1981), with all the merges of a level side by side.
//!
//! Cutting T in two leaves diag(T₁, T₂) + ρ u uᵀ. In the halves' eigenvectors that is D + ρ z zᵀ, where z is made of the last
//! row of Z₁ and the first of Z₂. The blocks of a level are stacked in one matrix, as wide as the largest of them.

use std::ops::Range;

use ferrolve_core::kernels::{Buffer, EigenKernels, Outcome, Tridiagonal};
use ferrolve_core::{Arrangement, HostMatrix, Items, ItemsMut, Order, Part, Result, Scalar};

use super::deflation::Deflated;
use super::{Pairs, not_converged};
use crate::general::{blocks, even};

/// The eigenpairs of the blocks that T falls into when it is cut every `leaf` rows.
fn leaves<K: EigenKernels, R: Scalar>(kernels: &K, t: &Tridiagonal, leaf: usize) -> Result<Pairs<K, R>> {
    let n = t.order();
    let entry = |row: usize, col: usize| match row % leaf {
        own if own == col + 1 => t.left[row],
        own if own == col => {
            let cut = |is_cut: bool, entry: f64| if is_cut { entry.abs() } else { 0.0 };
            t.diagonal[row] - cut(own == 0, t.left[row]) - cut(own + 1 == leaf, t.right(row))
        }
        _ => 0.0,
    };
    let a = HostMatrix::from_fn(n, leaf, |row, col| R::from_f64(entry(row, col)))?;
    let (a, mut z) = (kernels.upload(a.view(), Part::All)?, kernels.zeros(n, leaf, Order::ColumnMajor)?);
    let mut values = kernels.allocate::<R::Real>(n, 1, Order::ColumnMajor)?;
    let whole = n - n % leaf;
    for (rows, side) in
        [(0..whole, leaf), (whole..n, n - whole)].into_iter().filter(|(rows, _)| !rows.is_empty())
    {
        let count = rows.len() / side;
        let outcomes = kernels.decompose_items(
            Items::new(a.view().block(rows.clone(), 0..side), count, Arrangement::Stacked),
            values.view_mut().block(rows.clone(), 0..1).reshaped(side, count, Order::ColumnMajor),
            ItemsMut::new(z.view_mut().block(rows, 0..side), count, Arrangement::Stacked),
        )?;
        if outcomes.iter().any(|&outcome| outcome != Outcome::Found) {
            return Err(not_converged());
        }
    }
    Ok((blocks::entries(kernels, values.view())?.iter().map(|value| value.re).collect(), z))
}

/// Merges each pair of blocks. If that leaves only one, it keeps only the `wanted` eigenpairs.
fn merge<K: EigenKernels, R: Scalar>(
    kernels: &K,
    t: &Tridiagonal,
    (d, halves): Pairs<K, R>,
    wanted: Range<usize>,
) -> Result<Pairs<K, R>> {
    let (n, half, halves) = (t.order(), halves.view().cols(), halves.view());
    // Where each begins, is cut and ends. The last may have no second half, and then only deflates.
    let merges =
        || (0..n).step_by(2 * half).map(|first| [first, n.min(first + half), n.min(first + 2 * half)]);
    let edges: Vec<usize> = merges().flat_map(|[_, cut, _]| [cut - 1, cut.min(n - 1)]).collect();
    let edges = kernels.to_host(kernels.gather_rows(halves, &edges)?.view())?;
    let (tolerance, mut poles) = (2.0 * R::DTYPE.epsilon() * t.norm(), Vec::new());
    let deflate = |(index, [first, cut, end]): (usize, [usize; 3])| {
        let (rho, edge) = (t.right(cut - 1), |side, col| edges.view().at(2 * index + side, col).to_c64().re);
        let z = (0..cut - first)
            .map(|col| edge(0, col))
            .chain((0..end - cut).map(|col| edge(1, col) * rho.signum()));
        Deflated::new(&d[first..end], &z.collect::<Vec<_>>(), rho.abs(), tolerance, &mut poles)
    };
    let deflated: Vec<Deflated> = merges().enumerate().map(deflate).collect();
    let roots = kernels.solve_secular(&poles)?;
    let (rows, columns): (Vec<_>, Vec<_>) = deflated.into_iter().map(|merge| merge.solved(&roots)).unzip();
    let columns = &columns.concat()[if n <= 2 * half { wanted } else { 0..n }];

    let width = columns.len().min(2 * half);
    let [u, z] = [(); 2].map(|()| kernels.allocate::<R>(n, width, Order::ColumnMajor));
    let (mut u, mut z) = (u?, z?);
    kernels.write_merges(&rows.concat(), columns, 2 * half, u.view_mut())?;
    for [first, cut, end] in merges() {
        let cols = 0..width.min(end - first);
        // Z = diag(Z₁, Z₂) U
        for rows in [first..cut, cut..end].into_iter().filter(|rows| !rows.is_empty()) {
            let (own, u) =
                (halves.block(rows.clone(), 0..rows.len()), u.view().block(rows.clone(), cols.clone()));
            even::overwrite(kernels, z.view_mut().block(rows, cols.clone()), own, u)?;
        }
    }
    Ok((columns.iter().map(|column| column.origin + column.offset).collect(), z))
}

/// Some eigenpairs, counted from the least, in a real type.
pub fn pairs<K: EigenKernels, R: Scalar>(
    kernels: &K,
    t: &Tridiagonal,
    wanted: Range<usize>,
) -> Result<Pairs<K, R>> {
    let n = t.order();
    let leaf = kernels.eigen_sizes(R::DTYPE, n).leaf.min(n);
    let mut level = leaves::<K, R>(kernels, t, leaf)?;
    if leaf == n {
        return Ok((
            level.0[wanted.clone()].to_vec(),
            blocks::copy(kernels, level.1.view().block(0..n, wanted))?,
        ));
    }
    for _ in 0..n.div_ceil(leaf).next_power_of_two().ilog2() {
        level = merge(kernels, t, level, wanted.clone())?;
    }
    Ok(level)
}
