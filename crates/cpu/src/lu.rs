//! LU on the CPU: faer factors the whole matrix.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::lu::partial_pivoting::factor::{lu_in_place, lu_in_place_scratch};
use ferrolve_core::kernels::LuKernels;
use ferrolve_core::{Result, Scalar, ViewMut};

use crate::Cpu;
use crate::bridge::{exclusive, factoring_parallelism, instantiated};

instantiated! {
    fn factor(a: ViewMut;) -> Vec<usize> {
        let n = a.rows();
        let (par, mut order, mut inverse) = (factoring_parallelism::<T>(n.saturating_pow(3)), vec![0; n], vec![0; n]);
        let mut scratch = MemBuffer::new(lu_in_place_scratch::<usize, T>(n, n, par, Default::default()));
        lu_in_place(exclusive(a), &mut order, &mut inverse, par, MemStack::new(&mut scratch), Default::default());
        order
    }
}

impl LuKernels for Cpu {
    fn factor_lu<T: Scalar>(&self, a: ViewMut<'_, T>) -> Result<Vec<usize>> {
        Ok(factor(a))
    }
}
