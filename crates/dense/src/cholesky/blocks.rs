//! The steps of a blocked factorization, on the general kernels. The streamed and hybrid drivers share them.

use ferrolve_core::kernels::{Breakdown, DenseKernels, Factors, Status, Update};
use ferrolve_core::{Part, Result, Scalar, View, ViewMut};

use crate::triangular::{self, Form};

/// The statuses of the diagonal blocks, each with its first column, in order.
#[derive(Default)]
pub struct BlockStatuses(Vec<(usize, Box<dyn Status>)>);

impl BlockStatuses {
    /// Waits for them, which frees their workspaces, and says whether any failed.
    pub fn settle(&mut self) -> Result<bool> {
        let breakdown = self.read()?;
        self.0 = vec![(0, Box::new(breakdown))];
        Ok(breakdown.is_some())
    }

    /// A11 = L11 L11ᴴ, for the diagonal block at `column`.
    pub fn factor_diagonal<K: DenseKernels, T: Scalar>(
        &mut self,
        kernels: &K,
        block: ViewMut<'_, T, K::Space>,
        column: usize,
    ) -> Result<()> {
        self.0.push((column, super::overwrite(kernels, block)?));
        Ok(())
    }

    /// The same, and then the rows below it.
    pub fn factor_panel<K: DenseKernels, T: Scalar>(
        &mut self,
        kernels: &K,
        panel: ViewMut<'_, T, K::Space>,
        column: usize,
    ) -> Result<()> {
        let width = panel.cols();
        let (mut diagonal, below) = panel.split_rows(width);
        self.factor_diagonal(kernels, diagonal.reborrow(), column)?;
        solve_below(kernels, diagonal.view(), below)
    }
}

impl Status for BlockStatuses {
    fn read(&self) -> Result<Option<Breakdown>> {
        for (first, status) in &self.0 {
            if let Some(Breakdown { column, value }) = status.read()? {
                return Ok(Some(Breakdown { column: first + column, value }));
            }
        }
        Ok(None)
    }
}

/// L21 = A21 L11⁻ᴴ, which transposed is conj(L11) L21ᵀ = A21ᵀ.
pub fn solve_below<K: DenseKernels, T: Scalar>(
    kernels: &K,
    diagonal: View<'_, T, K::Space>,
    below: ViewMut<'_, T, K::Space>,
) -> Result<()> {
    triangular::solve(kernels, diagonal.conjugated(), Form::Plain, below.transposed())
}

/// Subtracts finished columns from a trapezoid with the same rows, whose top lies on the diagonal.
pub fn subtract<K: DenseKernels, T: Scalar>(
    kernels: &K,
    done: View<'_, T, K::Space>,
    trapezoid: ViewMut<'_, T, K::Space>,
) -> Result<()> {
    if done.layout().is_empty() {
        return Ok(());
    }
    let top = done.block(0..trapezoid.cols(), 0..done.cols());
    kernels.multiply(Factors::eliminating(done, top), trapezoid, Part::Lower, Update::Subtract)
}
