//! Jacobi's rotations, with threads over the pairs of columns.

use ferrolve_core::kernels::{JacobiKernels, Rotation, pairs, rounds};
use ferrolve_core::{Arrangement, ItemsMut, Result, Scalar, ViewMut};
use rayon::prelude::*;

use crate::Cpu;
use crate::bridge::column;

/// Fewer entries than this are not worth a thread.
const TASK_ENTRIES: usize = 1 << 15;

/// M = M J. `finish` then gets each pair of columns, while they are in cache. Returns the column that sat out, if one did.
fn rotate_columns<'a, T: Scalar>(
    m: ViewMut<'a, T>,
    rotations: &[Rotation<T>],
    finish: impl Fn(&Rotation<T>, [&mut [T]; 2]) + Sync,
) -> Option<ViewMut<'a, T>> {
    let (n, per_task) = (m.cols(), TASK_ENTRIES.div_ceil(2 * m.rows()));
    let mut columns: Vec<_> = ItemsMut::new(m, n, Arrangement::SideBySide).each().map(Some).collect();
    let mut take = |col: usize| columns[col].take().expect("a column is in one pair");
    let pairs: Vec<_> = rotations.iter().map(|rotation| rotation.pair.map(&mut take)).collect();
    pairs.into_par_iter().zip(rotations).with_min_len(per_task).for_each(|([mut x, mut y], rotation)| {
        let (x, y) = (column(&mut x, 0), column(&mut y, 0));
        pulp::Arch::new().dispatch(
            #[inline(always)]
            || x.iter_mut().zip(&mut *y).for_each(|(x, y)| [*x, *y] = rotation.applied([*x, *y])),
        );
        finish(rotation, [x, y]);
    });
    columns.into_iter().flatten().next()
}

/// x = Jᴴ x.
fn rotate_rows<T: Scalar>(x: &mut [T], rotations: &[Rotation<T>]) {
    for rotation @ &Rotation { pair: [p, q], .. } in rotations {
        [x[p], x[q]] = rotation.conjugated().applied([x[p], x[q]]);
    }
}

impl JacobiKernels for Cpu {
    fn sweep<T: Scalar>(&self, mut a: ViewMut<'_, T>, mut v: ViewMut<'_, T>, negligible: f64) -> Result<()> {
        for round in 0..rounds(a.rows()) {
            let rotations: Vec<_> =
                pairs(a.rows(), round).map(|pair| Rotation::new(a.view(), pair, negligible)).collect();
            let idle = rotate_columns(a.reborrow(), &rotations, |own, [x, y]| {
                let ([p, q], zero) = (own.pair, T::default());
                rotate_rows(x, &rotations);
                rotate_rows(y, &rotations);
                ([x[p], y[q]], x[q], y[p]) = (own.diagonal, zero, zero);
            });
            idle.into_iter().for_each(|mut idle| rotate_rows(column(&mut idle, 0), &rotations));
            if v.rows() > 0 {
                rotate_columns(v.reborrow(), &rotations, |_, _| ());
            }
        }
        Ok(())
    }
}
