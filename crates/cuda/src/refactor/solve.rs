//! Solves with sparse LU factors: the system that `substitute.cu` reads, and its launch.

use ferrolve_core::kernels::{Backend, Buffer};
use ferrolve_core::{Part, Result, Scalar, Substitution, ViewMut};

use super::jobs::bundles;
use super::{Factors, FactorsArgument};
use crate::catalog::{Kernel, Routine};
use crate::context::OnGpu;
use crate::launch::{Argument, MatrixArgument};
use crate::memory::Allocation;
use crate::sparse::{Relay, Sparse};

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

impl Factors {
    /// Made on first use, since few callers need both.
    fn system(&self, is_adjoint: bool) -> Result<&System> {
        let kept = &self.systems[usize::from(is_adjoint)];
        if let Some(system) = kept.get() {
            return Ok(system);
        }
        let (gpu, mut system) = (&self.gpu, Substitution::new(&self.pattern, is_adjoint)?);
        let bundles = bundles(&mut system, 1 << self.argument.shift);
        let arrays =
            [gpu.upload_slice(&bundles)?, gpu.upload_slice(&system.steps)?, gpu.upload_slice(&system.terms)?];
        let [rows, cols] = self.sides.each_ref().map(|side| side.each_ref().map(|array| array.address));
        let argument = SystemArgument {
            arrays: arrays.each_ref().map(|array| array.address),
            sides: if is_adjoint { [cols, rows] } else { [rows, cols] },
            count: bundles.len() as u32,
            is_adjoint: is_adjoint.into(),
        };
        Ok(kept.get_or_init(|| System { argument, _arrays: arrays }))
    }

    /// X = A⁻¹ X or A⁻ᴴ X. Each call has a relay of its own, so calls may overlap.
    pub(super) fn solve<T: Scalar>(&self, is_adjoint: bool, x: ViewMut<'_, T, OnGpu>) -> Result<()> {
        let (gpu, x, n) = (&self.gpu, x.view(), self.pattern.columns.len());
        assert!(T::DTYPE == self.dtype && x.rows() == n && (self.count == 1 || self.count == x.cols()));
        if x.layout().is_empty() {
            return Ok(());
        }
        let (system, solution) = (&self.system(is_adjoint)?.argument, MatrixArgument::all(x)?);
        // The right-hand sides of a lone item are groups that share its factors.
        let factors = match self.count {
            1 => FactorsArgument { step: 0, groups: x.cols() as i32, ..self.argument },
            _ => self.argument,
        };
        // Entries are read and written in different orders, so one could be overwritten before it is read.
        let copy = gpu.duplicate(x, Part::All, x.layout().order())?;
        let columns = (factors.groups as usize) << factors.shift;
        let relay = Relay::new(gpu, T::DTYPE, 2 * n * columns)?;
        let blocks = (system.count as usize).div_ceil(Sparse::Substitute.warps()) * factors.groups as usize;
        let (kernel, given) =
            (Kernel::of::<T>(Routine::Sparse(Sparse::Substitute)), MatrixArgument::all(copy.view())?);
        // SAFETY: the shapes are asserted, and the kernel writes only `x` and the relay.
        unsafe {
            gpu.launch(
                kernel,
                blocks,
                [&factors, system, &given, &solution, &relay.scalars(), &relay.ticket()],
            )
        }
    }
}
