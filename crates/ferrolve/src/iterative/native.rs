//! Our own operators and preconditioners, as a back end's solver takes them.

use ferrolve_cpu::Cpu;
use ferrolve_cuda::Gpu;
use ferrolve_sparse::precondition::Prepared;

use crate::Scalar;
use crate::place::Placed;

/// One of our own maps. Users cannot name this type, and so cannot make one.
pub struct Native<'a, T: Scalar>(pub(super) Placed<&'a dyn Prepared<Cpu, T>, &'a dyn Prepared<Gpu, T>>);

impl<'a, T: Scalar> Native<'a, T> {
    pub(crate) fn of<C, G>(
        placed: &'a Placed<C, G>,
        on_cpu: fn(&'a C) -> &'a dyn Prepared<Cpu, T>,
        on_gpu: fn(&'a G) -> &'a dyn Prepared<Gpu, T>,
    ) -> Self {
        Self(match placed {
            Placed::Cpu(kept) => Placed::Cpu(on_cpu(kept)),
            Placed::Cuda(gpu, kept) => Placed::Cuda(*gpu, on_gpu(kept)),
        })
    }
}
