//! The eigensolver for GPUs. A reduction in one stage spends half of its work on products with a vector, which are bound
//! by memory. This one reduces to a band by matrix products, and then chases bulges in cache.

use std::ops::Range;

use ferrolve_core::kernels::{Buffer, EigenKernels, Tridiagonal};
use ferrolve_core::{Dtype, Items, ItemsMut, Part, Result, Scalar, View, ViewMut};

use super::band::Banded;
use super::{Batched, Eigensolver, Pairs, divide};
use crate::general::even;
use crate::svd::{self, Triples};

/// Reduction in two stages, bisection for values alone, and divide and conquer for vectors.
pub enum TwoStage {}

/// Z = Q Z, for the Q of the chase that left its reflectors in A.
fn undo_chase<K: EigenKernels, T: Scalar>(
    kernels: &K,
    a: View<'_, T, K::Space>,
    mut z: ViewMut<'_, T, K::Space>,
) -> Result<()> {
    let (n, cols) = (z.rows(), z.cols());
    let sweeps = kernels.eigen_sizes(T::DTYPE, n).sweeps;
    let by_sweep = a.reversed().rows_reversed();
    for first in (0..n - 1).step_by(sweeps).rev() {
        let squares = kernels
            .multiply_out(by_sweep.block(0..n - 1 - first, first..(n - 1).min(first + sweeps)), sweeps)?;
        for (top, square) in (first + 1..n).step_by(sweeps).zip((0..).step_by(2 * sweeps)) {
            let side = (2 * sweeps).min(n - top);
            let rows = z.reborrow().block(top..top + side, 0..cols);
            let product =
                even::product(kernels, squares.view().block(square..square + side, 0..side), rows.view())?;
            kernels.copy(product.view(), rows, Part::All)?;
        }
    }
    Ok(())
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
        undo_chase(kernels, q.a.view(), z.reborrow())?;
        q.transform(kernels, z)
    }

    fn singular<T: Scalar>(kernels: &K, a: K::Buffer<T>, has_vectors: bool) -> Result<Triples<K, T>> {
        svd::by_eigenvalues::<Self, K, T>(kernels, a, has_vectors)
    }

    fn items<T: Scalar>(
        kernels: &K,
        a: Items<'_, T, K::Space>,
        values: ViewMut<'_, T::Real, K::Space>,
        vectors: ItemsMut<'_, T, K::Space>,
    ) -> Result<Batched> {
        if !kernels.decomposes_at_once(a.first().rows(), a.count()) {
            return Ok(Batched::InTurn);
        }
        kernels.decompose_items(a, values, vectors).map(Batched::Done)
    }
}
