//! What iterative solvers need of a GPU beside the product: fused passes, graphs, and substitution.

mod program;
mod sweeps;

use ferrolve_core::kernels::{Backend, KrylovKernels, Recording, Sweeps};
use ferrolve_core::pass::{Pass, Register};
use ferrolve_core::{Csr, Order, Result, Scalar, View, ViewMut, c64};

use crate::catalog::{Kernel, Routine, WORKERS};
use crate::context::{Gpu, OnGpu};
use crate::memory::DeviceMatrix;

/// The text that `krylov/pass.cu` is compiled with, for a pass over this many vectors.
pub fn pass_codelets(pass: &Pass, vectors: usize) -> String {
    program::translate(pass, vectors).0
}

impl Gpu {
    /// Enough to keep memory busy, and few enough that the last one soon has all their sums.
    fn most_pass_blocks(&self) -> usize {
        4 * self.properties().multiprocessors
    }

    /// The end of a board is where blocks send their sums.
    fn mail_len(&self) -> usize {
        self.most_pass_blocks() * Pass::MOST_SUMS
    }
}

impl KrylovKernels for Gpu {
    const QUEUES: bool = true;

    fn board(&self, registers: usize) -> Result<DeviceMatrix<c64>> {
        self.zeros(registers.max(Register::free(0).0) + self.mail_len(), 1, Order::ColumnMajor)
    }

    fn run_pass<T: Scalar>(
        &self,
        pass: &Pass,
        written: &mut [ViewMut<'_, T, OnGpu>],
        read: &[View<'_, T, OnGpu>],
        mut board: ViewMut<'_, c64, OnGpu>,
    ) -> Result<()> {
        let count = written.len() + read.len();
        pass.check(written.len(), count);
        let (text, mut bindings) = program::translate(pass, count);
        let (rows, registers) =
            (written.first().map_or_else(|| read[0].rows(), ViewMut::rows), board.rows() - self.mail_len());
        let address = |vector: View<'_, T, OnGpu>| {
            assert!(vector.is_column_of(rows));
            vector.origin() as u64
        };
        let addresses = written.iter().map(|x| address(x.view())).chain(read.iter().map(|&x| address(x)));
        bindings.vectors.iter_mut().zip(addresses).for_each(|(bound, address)| *bound = address);
        assert!(bindings.registers.iter().all(|&register| (register as usize) < registers));
        (bindings.board, bindings.rows) = (board.origin() as u64, rows as u64);
        bindings.mail = board.origin().wrapping_add(registers) as u64;
        let function = self.function(Kernel::of::<T>(Routine::Pass), &text)?;
        let blocks = rows.div_ceil(WORKERS).clamp(1, self.most_pass_blocks());
        // SAFETY: the lengths and the registers are asserted, and the pass writes only the exclusive vectors.
        unsafe { self.launch_function(function, blocks, [&bindings]) }
    }

    fn record(&self, queue: &mut dyn FnMut() -> Result<()>) -> Option<Box<dyn Recording>> {
        Some(Box::new(self.capture(queue).ok()?))
    }

    fn prepare_sweeps<T: Scalar>(&self, factors: Csr<T>) -> Result<Box<dyn Sweeps<T, OnGpu>>> {
        Ok(Box::new(sweeps::Triangles::new(self, &factors)?))
    }
}
