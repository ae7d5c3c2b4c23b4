//! The twin of Jacobi's rotations.

use ferrolve_core::kernels::{JacobiKernels, Rotation, pairs, rounds};
use ferrolve_core::{Result, Scalar, ViewMut};

use crate::Reference;

/// M = M J.
fn rotate<T: Scalar>(mut m: ViewMut<'_, T>, rotation: Rotation<T>) {
    let [p, q] = rotation.pair;
    (0..m.rows()).for_each(|i| [m[(i, p)], m[(i, q)]] = rotation.applied([m[(i, p)], m[(i, q)]]));
}

impl JacobiKernels for Reference {
    fn sweep<T: Scalar>(&self, mut a: ViewMut<'_, T>, mut v: ViewMut<'_, T>, negligible: f64) -> Result<()> {
        let n = a.rows();
        for pair @ [p, q] in (0..rounds(n)).flat_map(|round| pairs(n, round)) {
            let rotation = Rotation::new(a.view(), pair, negligible);
            rotate(v.reborrow(), rotation);
            rotate(a.reborrow(), rotation);
            rotate(a.reborrow().transposed(), rotation.conjugated());
            ([a[(p, p)], a[(q, q)]], a[(p, q)], a[(q, p)]) = (rotation.diagonal, T::default(), T::default());
        }
        Ok(())
    }
}
