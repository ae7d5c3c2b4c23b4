//! Solves with sparse LU factors: the system that `substitute.cu` reads, and its launch.

use ferrolve_core::kernels::{Backend, Buffer};
use ferrolve_core::{Part, Result, Scalar, Substitution, View, ViewMut};

use super::jobs::bundles;
use super::{Factors, FactorsArgument};
use crate::catalog::sparse::Sparse;
use crate::catalog::{Kernel, Routine};
use crate::context::{Gpu, OnGpu};
use crate::launch::{Argument, MatrixArgument};
use crate::memory::Allocation;
use crate::relay::Relay;

/// The twin of `System` in `refactor/substitute.cu`.
#[repr(C)]
struct SystemArgument {
    /// The bundles, the steps and the terms.
    arrays: [u64; 3],
    /// The order and scales of the right-hand side, then of the solution.
    sides: [[u64; 2]; 2],
    count: u32,
    is_adjoint: i32,
}

impl Argument for SystemArgument {}

/// Both substitutions with the matrix, or with its adjoint.
pub struct System {
    argument: SystemArgument,
    _arrays: [Allocation; 3],
}

impl System {
    /// For groups of `width` items. The arrays of its `sides` must outlive it.
    pub fn new(
        gpu: &Gpu,
        mut system: Substitution,
        width: usize,
        sides: [[u64; 2]; 2],
        is_adjoint: bool,
    ) -> Result<Self> {
        let bundles = bundles(&mut system, width);
        let arrays =
            [gpu.upload_slice(&bundles)?, gpu.upload_slice(&system.steps)?, gpu.upload_slice(&system.terms)?];
        let argument = SystemArgument {
            arrays: arrays.each_ref().map(|array| array.address),
            sides,
            count: bundles.len() as u32,
            is_adjoint: is_adjoint.into(),
        };
        Ok(Self { argument, _arrays: arrays })
    }

    /// # Safety
    /// The factors must be those that it was made for, and have a column for each of B and X. `relay` must be a
    /// [`Relay`] in which nothing has been sent, with room for 2 n unknowns for each column of whole groups.
    pub unsafe fn launch<T: Scalar>(
        &self,
        gpu: &Gpu,
        factors: FactorsArgument,
        b: View<'_, T, OnGpu>,
        x: ViewMut<'_, T, OnGpu>,
        relay: u64,
    ) -> Result<()> {
        let blocks =
            (self.argument.count as usize).div_ceil(Sparse::Substitute.warps()) * factors.groups as usize;
        let (kernel, unknowns) =
            (Kernel::of::<T>(Routine::Sparse(Sparse::Substitute)), relay + Relay::HEAD_BYTES as u64);
        let (b, x) = (MatrixArgument::all(b)?, MatrixArgument::all(x.view())?);
        // SAFETY: the caller's promise, and the kernel writes only X and the relay.
        unsafe { gpu.launch(kernel, blocks, [&factors, &self.argument, &b, &x, &unknowns, &relay]) }
    }
}

impl Factors {
    /// Made on first use, since few callers need both.
    fn system(&self, is_adjoint: bool) -> Result<&System> {
        let kept = &self.systems[usize::from(is_adjoint)];
        if let Some(system) = kept.get() {
            return Ok(system);
        }
        let [rows, cols] = self.sides.each_ref().map(|side| side.each_ref().map(|array| array.address));
        let (steps, sides) = (
            Substitution::new(&self.pattern, is_adjoint)?,
            if is_adjoint { [cols, rows] } else { [rows, cols] },
        );
        let system = System::new(&self.gpu, steps, 1 << self.argument.shift, sides, is_adjoint)?;
        Ok(kept.get_or_init(|| system))
    }

    /// X = A⁻¹ X or A⁻ᴴ X. Each call has a relay of its own, so calls may overlap.
    pub(super) fn solve<T: Scalar>(&self, is_adjoint: bool, x: ViewMut<'_, T, OnGpu>) -> Result<()> {
        let (gpu, n, system) = (&self.gpu, self.pattern.columns.len(), self.system(is_adjoint)?);
        assert!(T::DTYPE == self.dtype && x.rows() == n && (self.count == 1 || self.count == x.cols()));
        if x.layout().is_empty() {
            return Ok(());
        }
        // The right-hand sides of a lone item are groups that share its factors.
        let factors = match self.count {
            1 => FactorsArgument { step: 0, groups: x.cols() as i32, ..self.argument },
            _ => self.argument,
        };
        // Entries are read and written in different orders, so one could be overwritten before it is read.
        let copy = gpu.duplicate(x.view(), Part::All, x.layout().order())?;
        let relay = Relay::new(gpu, T::DTYPE, 2 * n * ((factors.groups as usize) << factors.shift))?;
        // SAFETY: the shapes are asserted, and the relay is new.
        unsafe { system.launch(gpu, factors, copy.view(), x, relay.ticket()) }
    }
}
