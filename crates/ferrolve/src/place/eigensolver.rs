//! The CPU's eigensolver, whose steps are faer's.

use std::ops::Range;

use ferrolve_core::kernels::Tridiagonal;
use ferrolve_core::{HostMatrix, Items, ItemsMut, ViewMut};
use ferrolve_cpu::{Cpu, Reflectors, Singular, tridiagonal_pairs};
use ferrolve_dense::eigen::Triples;
use ferrolve_dense::eigen::{Batched, Eigensolver, Pairs, not_converged};
use rayon::prelude::*;

use crate::{Dtype, Order, Result, Scalar};

pub(crate) enum ByFaer {}

impl Eigensolver<Cpu> for ByFaer {
    type Reflectors<T: Scalar> = Reflectors<T>;

    fn reduce<T: Scalar>(_: &Cpu, a: HostMatrix<T>) -> Result<(Tridiagonal, Reflectors<T>)> {
        Reflectors::reduce(a)
    }

    fn values(_: &Cpu, t: &Tridiagonal, indices: Range<usize>, _: Dtype) -> Result<Vec<f64>> {
        /// Bisection takes about this many times as long for each value as the QR iteration does.
        const SLOWER: usize = 16;
        if indices.len() * SLOWER <= t.order() {
            return Ok(indices.into_par_iter().map(|index| t.bisect(index)).collect());
        }
        let mut none = HostMatrix::<f64>::zeros(t.order(), 0, Order::ColumnMajor)?;
        Ok(tridiagonal_pairs(none.view_mut(), t)?.ok_or_else(not_converged)?[indices].to_vec())
    }

    fn pairs<R: Scalar>(_: &Cpu, t: &Tridiagonal, indices: Range<usize>) -> Result<Pairs<Cpu, R>> {
        let (n, mut z) = (t.order(), HostMatrix::zeros(t.order(), t.order(), Order::ColumnMajor)?);
        let values = tridiagonal_pairs(z.view_mut(), t)?.ok_or_else(not_converged)?[indices.clone()].to_vec();
        Ok((
            values,
            if indices.len() == n {
                z
            } else {
                HostMatrix::copy_of(z.view().block(0..n, indices), Order::ColumnMajor)?
            },
        ))
    }

    fn transform<T: Scalar>(_: &Cpu, q: Reflectors<T>, z: ViewMut<'_, T>) -> Result<()> {
        q.apply(z);
        Ok(())
    }

    fn singular<T: Scalar>(_: &Cpu, a: HostMatrix<T>, has_vectors: bool) -> Result<Triples<Cpu, T>> {
        let Singular { values, vectors, fell_back } = Singular::of(&a, has_vectors)?;
        Ok(Triples { values, vectors, fell_back })
    }

    fn items<T: Scalar>(
        _: &Cpu,
        _: Items<'_, T>,
        _: ViewMut<'_, T::Real>,
        _: ItemsMut<'_, T>,
    ) -> Result<Batched> {
        Ok(Batched::OnThreads)
    }
}
