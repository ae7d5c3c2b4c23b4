//! Solves with incomplete factors, by the kernel that solves with complete ones.

use ferrolve_core::kernels::Sweeps;
use ferrolve_core::{Csr, Error, Result, Scalar, Substitution, View, ViewMut};

use crate::context::{Gpu, OnGpu};
use crate::memory::Allocation;
use crate::refactor::{FactorsArgument, MOST_ENTRIES, System};
use crate::relay::Relay;

pub struct Triangles {
    gpu: Gpu,
    system: System,
    factors: FactorsArgument,
    /// The entries, and an order and scales that change nothing.
    _arrays: [Allocation; 3],
}

impl Triangles {
    pub fn new<T: Scalar>(gpu: &Gpu, factors: &Csr<T>) -> Result<Self> {
        if factors.nnz() > MOST_ENTRIES {
            return Err(Error::invalid(format!(
                "{} entries are beyond the GPU's limit of 2^32",
                factors.nnz()
            )));
        }
        let count =
            |first: usize, out: &mut [u32]| (first as u32..).zip(out).for_each(|(row, out)| *out = row);
        let entries = gpu.upload_slice(factors.values())?;
        let order = gpu.upload_with(factors.rows(), count)?;
        let scales = gpu.upload_with(factors.rows(), |_, out: &mut [f64]| out.fill(1.0))?;
        Ok(Self {
            gpu: *gpu,
            system: System::new(
                gpu,
                Substitution::of_rows(factors)?,
                1,
                [[order.address, scales.address]; 2],
                false,
            )?,
            factors: FactorsArgument {
                entries: entries.address,
                step: 0,
                n: factors.rows() as i32,
                groups: 1,
                shift: 0,
            },
            _arrays: [entries, order, scales],
        })
    }
}

impl<T: Scalar> Sweeps<T, OnGpu> for Triangles {
    fn room(&self) -> usize {
        Relay::HEAD_BYTES / size_of::<T>() + 2 * self.factors.n as usize
    }

    fn solve(
        &self,
        b: View<'_, T, OnGpu>,
        x: ViewMut<'_, T, OnGpu>,
        mut room: ViewMut<'_, T, OnGpu>,
    ) -> Result<()> {
        let (n, len, relay) = (self.factors.n as usize, Sweeps::<T, OnGpu>::room(self), room.origin() as u64);
        assert!(b.is_column_of(n) && x.view().is_column_of(n) && room.view().is_column_of(len));
        // SAFETY: the lengths are asserted, and the room and x are exclusive.
        unsafe {
            self.gpu.fill_at(relay, len * size_of::<T>(), 0xff)?;
            self.system.launch(&self.gpu, self.factors, b, x, relay)
        }
    }
}
