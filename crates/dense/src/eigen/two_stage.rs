//! The eigensolver for GPUs. A reduction in one stage spends half of its work on products with a vector, which are bound
//! by memory. This one reduces to a band by matrix products, and then chases bulges in cache.

use std::ops::Range;

use ferrolve_core::kernels::{Buffer, EigenKernels, Tridiagonal};
use ferrolve_core::{Dtype, Items, ItemsMut, Order, Part, Result, Scalar, View, ViewMut};

use super::band::Banded;
use super::{Batched, Eigensolver, Pairs, Triples, divide, singular};
use crate::general::even;

/// Reduction in two stages, bisection for values alone, and divide and conquer for vectors.
pub enum TwoStage {}

/// Z = Q Z, for the Q of the chase that left its reflectors in A. Z comes without its first row, which Q leaves alone.
///
/// The sweeps fall into groups, and the rows into blocks of the same size. Group g, from the last back, multiplies blocks
/// j and j + 1 by a square, for each j from g on. The products go to and fro between two matrices, so nothing is copied
/// between them: block j starts in the matrix of j's parity, and is in the other once its own square has been applied.
fn undo_chase<K: EigenKernels, T: Scalar>(
    kernels: &K,
    a: View<'_, T, K::Space>,
    mut z: ViewMut<'_, T, K::Space>,
) -> Result<()> {
    let (rows, cols) = (z.rows(), z.cols());
    let sweeps = kernels.eigen_sizes(T::DTYPE, a.rows()).sweeps;
    let (blocks, side) = (rows.div_ceil(sweeps), 2 * sweeps);
    let rows_of = |blocks: Range<usize>| blocks.start * sweeps..rows.min(blocks.end * sweeps);
    let mut odd = kernels.allocate(rows, cols, Order::ColumnMajor)?;
    for own in (1..blocks).step_by(2).map(|j| rows_of(j..j + 1)) {
        kernels.copy(z.view().block(own.clone(), 0..cols), odd.view_mut().block(own, 0..cols), Part::All)?;
    }

    // One group does not fill a GPU. The squares of this many take about as much room as A.
    let together = blocks.div_ceil(4).max(1);
    for first in (0..blocks).step_by(together).rev() {
        let groups = first..blocks.min(first + together);
        let by_sweep = a.reversed().rows_reversed().block(0..rows - first * sweeps, rows_of(groups.clone()));
        let squares = kernels.multiply_out(by_sweep, sweeps)?;
        let mut top = squares.view().rows();
        for group in groups.rev() {
            top -= (blocks - group) * side;
            for (j, top) in (group..blocks).zip((top..).step_by(side)) {
                let own = rows_of(j..j + 2);
                let square = squares.view().block(top..top + own.len(), 0..own.len());
                let (from, to) =
                    if j % 2 == 0 { (z.view(), odd.view_mut()) } else { (odd.view(), z.reborrow()) };
                even::overwrite(kernels, to.block(own.clone(), 0..cols), square, from.block(own, 0..cols))?;
            }
        }
    }

    (0..blocks).step_by(2).map(|j| rows_of(j..j + 1)).try_for_each(|own| {
        kernels.copy(odd.view().block(own.clone(), 0..cols), z.reborrow().block(own, 0..cols), Part::All)
    })
}

impl<K: EigenKernels> Eigensolver<K> for TwoStage {
    type Reflectors<T: Scalar> = Banded<K, T>;

    fn reduce<T: Scalar>(kernels: &K, a: K::Buffer<T>) -> Result<(Tridiagonal, Banded<K, T>)> {
        let mut banded = Banded::new(kernels, a)?;
        Ok((kernels.chase(Buffer::view_mut(&mut banded.a))?, banded))
    }

    fn values(kernels: &K, t: &Tridiagonal, indices: Range<usize>, dtype: Dtype) -> Result<Vec<f64>> {
        kernels.bisect(t, indices, dtype)
    }

    fn pairs<R: Scalar>(kernels: &K, t: &Tridiagonal, indices: Range<usize>) -> Result<Pairs<K, R>> {
        divide::pairs(kernels, t, indices)
    }

    fn transform<T: Scalar>(kernels: &K, q: Banded<K, T>, mut z: ViewMut<'_, T, K::Space>) -> Result<()> {
        undo_chase(kernels, q.a.view(), z.reborrow().split_rows(1).1)?;
        q.transform(kernels, z)
    }

    fn singular<T: Scalar>(kernels: &K, a: K::Buffer<T>, has_vectors: bool) -> Result<Triples<K, T>> {
        singular::by_eigenvalues::<Self, K, T>(kernels, a, has_vectors)
    }

    fn is_small(kernels: &K, dtype: Dtype, n: usize) -> bool {
        kernels.decomposes_at_once(dtype, n, 1)
    }

    fn items<T: Scalar>(
        kernels: &K,
        a: Items<'_, T, K::Space>,
        values: ViewMut<'_, T::Real, K::Space>,
        vectors: ItemsMut<'_, T, K::Space>,
    ) -> Result<Batched> {
        if !kernels.decomposes_at_once(T::DTYPE, a.first().rows(), a.count()) {
            return Ok(Batched::InTurn);
        }
        kernels.decompose_items(a, values, vectors).map(Batched::Done)
    }
}
